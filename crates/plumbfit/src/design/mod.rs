//! A formula bound to a table's columns: the recipe that turns rows into a model's columns.
//!
//! Numeric terms are *dense* columns. A term with factors is never spread into indicators: it is a
//! few *families*, each with a column for every *cell* (combination of levels), of which a row
//! fills just one. Which cells become coefficients is left to the [`Coding`](crate::coding::Coding).

mod bind;
mod block;
mod expand;
mod program;
mod screen;

pub(crate) use block::{Block, Fault};
use program::Program;
pub(crate) use program::Value;
pub(crate) use screen::Tally;

use crate::{
    Formula, Note, NoteKind, Options, Result,
    source::{Column, Missing, Request, Schema},
    words,
};

#[derive(Debug, Clone)]
pub(crate) struct Design {
    /// The table's columns that the design mentions. With the formula, they are enough to bind it again.
    pub columns: Vec<Column>,
    program: Program,
    pub intercept: bool,
    pub terms: Vec<Term>,
    pub factors: Vec<Factor>,
    /// The columns that are read as levels.
    labels: Vec<Column>,
    /// The sets of factors whose levels combine into cells.
    pub groupings: Vec<Vec<usize>>,
    pub families: Vec<Family>,
    /// The numeric predictors, then the responses.
    pub dense: Vec<Numeric>,
    pub responses: usize,
    /// How many of the program's inputs the predictors read; they come first.
    pub predictor_inputs: usize,
    weights: Option<Numeric>,
    frequency: Option<Numeric>,
}

/// One computed column of numbers.
#[derive(Debug, Clone)]
pub(crate) struct Numeric {
    pub label: String,
    pub value: Value,
}

#[derive(Debug, Clone)]
pub(crate) struct Factor {
    pub label: String,
    pub reference: Option<String>,
    /// Whether the formula or the table says that this is a factor.
    pub is_declared: bool,
    origin: Origin,
}

#[derive(Debug, Clone, Copy)]
enum Origin {
    /// An index into `Design::labels`.
    Column(usize),
    Computed(Value),
}

/// A column for each cell of a grouping: the cell's indicator, times `multiplier` if there is one.
#[derive(Debug, Clone)]
pub(crate) struct Family {
    pub grouping: usize,
    pub multiplier: Option<Numeric>,
}

/// Each combination of its numeric pieces' columns, the first varying fastest, is the next of
/// `Design::families` if the term has a factor, and otherwise of `Design::dense`.
#[derive(Debug, Clone)]
pub(crate) struct Term {
    pub pieces: Vec<Piece>,
}

#[derive(Debug, Clone)]
pub(crate) enum Piece {
    Numbers(Vec<String>),
    /// With `contrasts`, the reference level has no column.
    Factor {
        index: usize,
        contrasts: bool,
    },
}

/// Which of a model's columns, besides the predictors, a pass reads.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Roles {
    pub response: bool,
    pub weights: bool,
    pub frequency: bool,
}

impl Roles {
    pub const ALL: Self = Self { response: true, weights: true, frequency: true };
    pub const NONE: Self = Self { response: false, weights: false, frequency: false };
}

impl Design {
    pub fn bind(formula: &Formula, schema: &Schema, options: &Options, roles: Roles) -> Result<Self> {
        bind::formula(formula, schema, options, roles)
    }

    /// The columns that are read as numbers.
    pub fn inputs(&self) -> &[Column] {
        self.program.inputs()
    }

    pub fn is_weighted(&self) -> bool {
        self.weights.is_some() || self.frequency.is_some()
    }

    /// Whether `value` comes from data that was rounded to `f32`.
    pub fn is_single(&self, value: Value) -> bool {
        self.program.is_single(value)
    }

    /// The names of the columns that a pass reads: the numbers, then the labels.
    pub fn field_names(&self) -> impl Iterator<Item = &str> {
        self.inputs().iter().chain(&self.labels).map(|column| column.name.as_str())
    }

    pub fn request(&self, missing: &Missing) -> Request {
        let width = self.inputs().len().max(self.dense.len());
        Request {
            numbers: self.inputs().to_vec(),
            labels: self.labels.clone(),
            copies: Vec::new(),
            missing: missing.clone(),
            block_rows: match width {
                ..=4096 => 256,
                _ => 32,
            },
            // Merging costs about as much as summing a few hundred rows, or meeting each level once.
            part_rows: if self.factors.is_empty() { (8 * self.dense.len()).min(8192) } else { 32_768 },
        }
    }

    /// Says which columns held something other than plain numbers.
    pub fn conversion_notes(&self) -> Vec<Note> {
        let mut groups = indexmap::IndexMap::<_, Vec<_>>::new();
        for column in self.inputs() {
            groups.entry(column.conversion).or_default().push(&column.name);
        }
        let note = |(conversion, names): (Option<&str>, Vec<&String>)| {
            let verb = if names.len() == 1 { "holds" } else { "hold" };
            Some(Note::new(NoteKind::Units, format!("{} {verb} {}.", words::names(names), conversion?)))
        };
        groups.into_iter().filter_map(note).collect()
    }
}

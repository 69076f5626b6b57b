//! A formula bound to a table's columns: the recipe that turns rows into a model's columns.
//!
//! Numeric terms are *dense* columns. A term with factors is never spread into indicators: it is a
//! few *families*, each with a column for every *cell* (combination of levels), of which a row
//! fills just one. Which cells become coefficients is left to the [`Coding`](crate::coding::Coding).

pub(crate) mod bind;
mod block;
mod expand;
mod learned;
mod program;
mod screen;
mod split;
mod tally;

pub(crate) use block::{Block, Fault};
pub(crate) use learned::{Learned, Lesson};
use std::{collections::BTreeMap, ops::Range, sync::Arc};

use program::Program;
pub(crate) use program::Value;
pub(crate) use split::{Holdout, Segment, Split};
pub(crate) use tally::Tally;

use serde::{Deserialize, Serialize};

use crate::{
    Error, Formula, Note, NoteKind, Options, Result,
    source::{Column, Missing, Request, Schema, Source, spellings::Spellings},
    words,
};

/// The rows that stay in cache while a kernel goes over them again and again.
pub(crate) const BLOCK_ROWS: usize = 256;

/// A group's value in each column of `--by`. Without that option, there is one group, whose key is empty.
pub(crate) type Key = Vec<String>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Design {
    /// The table's columns that the design mentions. With the formula, they are enough to bind it again.
    pub columns: Vec<Column>,
    program: Program,
    pub intercept: bool,
    pub terms: Vec<Term>,
    pub factors: Vec<Factor>,
    /// The columns that are read as levels.
    labels: Vec<Column>,
    /// By the names of some of them.
    pub spellings: BTreeMap<String, Arc<Spellings>>,
    /// The sets of factors whose levels combine into cells.
    pub groupings: Vec<Vec<usize>>,
    pub families: Vec<Family>,
    /// The numeric predictors, then the responses.
    pub dense: Vec<Numeric>,
    pub responses: usize,
    /// The grouping of a classifier's response, which is the last factor and no dense column.
    pub classes: Option<usize>,
    /// Whether its blocks have weights even where the data has none.
    is_reweighted: bool,
    /// How many of `labels` are predictors; they come first.
    predictor_labels: usize,
    /// How many of the program's inputs the predictors read; they come first.
    pub predictor_inputs: usize,
    weights: Option<Numeric>,
    frequency: Option<Numeric>,
    /// The `labels` of `--by`.
    keys: Range<usize>,
    /// Whether its blocks are sorted by them.
    sorts_groups: bool,
    /// The one of `--cluster`, if it is read, and whether its levels are told apart or only checked for gaps.
    cluster: Option<usize>,
    tells_clusters: bool,
    /// The one of `--fold-column`, if it is read.
    fold_column: Option<usize>,
    /// Which of `columns` only an option mentions.
    reserved: Vec<bool>,
    /// Whether missing predictors are filled in.
    fills: bool,
    /// The inputs without which a row is dropped even so: those of the response and the weights.
    required: Vec<usize>,
}

/// One computed column of numbers.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Numeric {
    pub label: String,
    pub value: Value,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Factor {
    pub label: String,
    pub reference: Option<String>,
    /// Whether the formula or the table says that this is a factor.
    pub is_declared: bool,
    origin: Origin,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
enum Origin {
    /// An index into `Design::labels`.
    Column(usize),
    Computed(Value),
}

/// A column for each cell of a grouping: the cell's indicator, times `multiplier` if there is one.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Family {
    pub grouping: usize,
    pub multiplier: Option<Numeric>,
}

/// Each combination of its numeric pieces' columns, the first varying fastest, is the next of
/// `Design::families` if the term has a factor, and otherwise of `Design::dense`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Term {
    pub label: String,
    /// In order. One term contains another if it has all of its variables.
    pub variables: Vec<usize>,
    pub pieces: Vec<Piece>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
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
    /// The columns of folds and clusters.
    pub training: bool,
    /// Those of `--by`.
    pub keys: bool,
}

impl Roles {
    pub const ALL: Self = Self { response: true, weights: true, frequency: true, training: true, keys: true };
    /// Of other rows than the fit's, whose response is known.
    pub const KNOWN: Self = Self { training: false, ..Self::ALL };
    pub const KEYS: Self = Self { keys: true, ..Self::NONE };
    pub const NONE: Self = Self { response: false, weights: false, frequency: false, training: false, keys: false };
}

impl Design {
    pub fn bind(
        formula: &Formula,
        schema: &Schema,
        options: &Options,
        learned: &Learned,
        roles: Roles,
    ) -> Result<Self> {
        match bind::formula(formula, schema, options, learned, roles)? {
            (design, lessons) if lessons.is_empty() => Ok(design),
            (_, lessons) => Err(Error::data(format!("`{}` has not seen the data", lessons[0].call.label))),
        }
    }

    /// Fails on the mistakes that show without reading any rows.
    pub fn check(formula: &Formula, schema: &Schema, options: &Options) -> Result<()> {
        bind::formula(formula, schema, options, &Learned::default(), Roles::ALL).map(drop)
    }

    /// This design, which was bound from these, for other data. Of the `wanted` weights it reads those that `source` has.
    pub fn for_new_data(
        &self,
        formula: &Formula,
        options: &Options,
        learned: &Learned,
        source: &dyn Source,
        wanted: Roles,
    ) -> Result<(Self, Vec<Note>)> {
        let mut notes = Vec::new();
        let mut has = |wanted: bool, column: &Option<String>| {
            let Some(name) = column.as_ref().filter(|_| wanted) else { return false };
            let present = source.schema().find(name).is_ok();
            if !present {
                notes.push(Note::new(
                    NoteKind::Weights,
                    format!(
                        "The fit was weighted by `{name}`, which {} lacks, so each of its rows has weight 1.",
                        source.name()
                    ),
                ));
            }
            present
        };
        let roles = Roles {
            weights: has(wanted.weights, &options.weights),
            frequency: has(wanted.frequency, &options.frequency),
            training: wanted.training
                && [&options.fold_column, &options.cluster]
                    .into_iter()
                    .flatten()
                    .all(|name| source.schema().find(name).is_ok()),
            ..wanted
        };
        let design = Self::bind(formula, &self.columns.iter().cloned().collect(), options, learned, roles)?;
        let changes = design.inputs().iter().filter_map(|column| learned.change_of_unit(&column.name, source.schema()));
        notes.extend(
            changes.map(|change| Note::new(NoteKind::Units, format!("{change}. Check that they are on one scale."))),
        );
        Ok((Self { spellings: self.spellings.clone(), ..design }, notes))
    }

    /// The design whose terms and responses are a table's first columns, as they are. A column of
    /// weights may follow them, and then one of folds.
    pub fn of_columns(schema: &Schema, [terms, responses]: [usize; 2], intercept: bool, weighted: bool) -> Self {
        let mut design = Self { responses, predictor_inputs: terms, ..Self::empty(intercept) };
        design.dense = (0..terms + responses).map(|position| design.column(schema, position)).collect();
        design.terms = vec![Term {
            label: String::new(),
            variables: Vec::new(),
            pieces: vec![Piece::Numbers(design.dense[..terms].iter().map(|column| column.label.clone()).collect())],
        }];
        design.weights = weighted.then(|| design.column(schema, terms + responses));
        design.labels.extend(schema.columns().get(terms + responses + usize::from(weighted)).cloned());
        design.fold_column = design.labels.first().map(|_| 0);
        design
    }

    /// A design that reads only what `values` and the frequencies need, and what `values` are in it.
    pub fn computing_only(&self, values: impl Iterator<Item = Value>) -> (Self, Vec<Value>) {
        let (mut design, mut copied) = (Self::empty(false), foldhash::HashMap::default());
        let mut copy = |value| self.program.copy_into(&mut design.program, value, &mut copied);
        let values = values.map(&mut copy).collect();
        design.frequency =
            self.frequency.clone().map(|frequency| Numeric { value: copy(frequency.value), ..frequency });
        (design, values)
    }

    /// Whether a numeric column is the indicator of a missing value.
    pub fn is_indicator(&self, value: Value) -> bool {
        self.program.is_indicator(value)
    }

    /// The columns that are read as numbers.
    pub fn inputs(&self) -> &[Column] {
        self.program.inputs()
    }

    /// The inputs that `value` is computed from.
    pub fn sources(&self, value: Value) -> Vec<usize> {
        self.program.sources(value)
    }

    pub fn is_weighted(&self) -> bool {
        self.weights.is_some() || self.frequency.is_some() || self.is_reweighted
    }

    /// The same, for blocks that are given [other weights](Block::reweigh).
    pub fn reweighted(&self) -> Self {
        Self { is_reweighted: true, ..self.clone() }
    }

    /// The same, for blocks that tell each row's [cluster](Block::clusters).
    pub fn clustered(&self) -> Self {
        Self { tells_clusters: true, ..self.clone() }
    }

    /// The same, for blocks that stay in order and tell each row's [group](Block::groups).
    pub fn unsorted(&self) -> Self {
        Self { sorts_groups: false, ..self.clone() }
    }

    /// The same, but it also drops the rows that `other` does.
    pub fn requiring(mut self, other: &Self) -> Self {
        if !self.fills {
            other.inputs().iter().for_each(|column| self.program.require(column));
            let new: Vec<Column> =
                other.labels.iter().filter(|column| !self.labels.contains(column)).cloned().collect();
            self.labels.extend(new);
        }
        self
    }

    /// Has later rows spell the truths or dates of `column` as these `levels` do.
    pub fn spell<'a>(&mut self, column: &Column, levels: impl Iterator<Item = &'a String> + Clone) {
        self.spellings.extend(
            Spellings::of(levels, column.kind.is_numeric()).map(|spellings| (column.name.clone(), Arc::new(spellings))),
        );
    }

    pub fn is_grouped(&self) -> bool {
        !self.keys.is_empty()
    }

    /// The columns of `--by`.
    pub fn key_columns(&self) -> &[Column] {
        &self.labels[self.keys.clone()]
    }

    pub fn fold_column(&self) -> Option<&Column> {
        self.fold_column.map(|label| &self.labels[label])
    }

    /// The columns that the formula mentions.
    pub fn formula_columns(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().zip(&self.reserved).filter_map(|(column, &is_reserved)| (!is_reserved).then_some(column))
    }

    /// The column that a factor is read from, unless it is computed.
    pub fn column_of(&self, factor: usize) -> Option<&Column> {
        if let Origin::Column(label) = self.factors[factor].origin { Some(&self.labels[label]) } else { None }
    }

    /// Whether `value` comes from data that was rounded to `f32`.
    pub fn is_single(&self, value: Value) -> bool {
        self.program.is_single(value)
    }

    /// The names of the columns that a pass reads: the numbers, then the labels.
    pub fn field_names(&self) -> impl Iterator<Item = &str> {
        self.inputs().iter().chain(&self.labels).map(|column| column.name.as_str())
    }

    pub fn request(&self, missing: &Missing, split: Option<Split>, rows: Option<u64>) -> Request {
        const GROUPED_CELLS: usize = 6 << 20;
        let width = self.inputs().len().max(self.dense.len());
        // Each fold's share of a block should still be long enough for the kernel.
        let folds = match split {
            Some(Split::Dealt { count, .. }) => count.min(16),
            Some(Split::Column) => 8,
            None => 1,
        };
        // Merging costs about as much as summing a few hundred rows, or meeting each level once.
        let mut part_rows = if self.factors.is_empty() { (8 * folds * self.dense.len()).min(8192) } else { 32_768 };
        let mut block_rows = if width > 4096 { 32 } else { BLOCK_ROWS * folds.div_ceil(2) };
        // There may be very many groups or clusters, and each should have several rows in a part.
        if self.is_grouped() && !self.sorts_groups {
            part_rows = 1 << 21;
        } else if self.is_grouped() {
            let most = GROUPED_CELLS / (self.program.width() + self.labels.len() + 2);
            block_rows = most.min(rows.map_or(most, |rows| rows as usize)).max(1).next_multiple_of(block_rows);
            part_rows = block_rows;
        } else if self.tells_clusters {
            part_rows = 1 << 18;
        }
        Request {
            numbers: self.inputs().to_vec(),
            labels: self.labels.clone(),
            copies: Vec::new(),
            missing: missing.clone(),
            block_rows,
            part_rows,
            most_part_rows: usize::MAX,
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

//! Chooses a model's columns once the levels are known: their order, the reference levels, and the names.

use std::ops::Range;

use foldhash::{HashMap, fast::RandomState};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::{
    Error, Note, NoteKind, Result,
    design::{Design, Factor, Piece, Term},
    source::Labels,
    summary::{self, Cells},
    words,
};

/// A factor's levels, the reference first, each with its share of the training weight.
type Levels = IndexMap<String, f64, RandomState>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Coding {
    /// Of the columns; the intercept is none of them.
    pub names: Vec<String>,
    /// The column of each of the design's dense predictors.
    pub dense: Vec<usize>,
    /// By term: its columns.
    pub terms: Vec<Range<usize>>,
    /// By factor.
    pub levels: Vec<Levels>,
    /// By family.
    layouts: Vec<Layout>,
    /// Of the response; empty unless it is a class.
    classes: Levels,
}

/// A family's columns form a grid with an axis for each factor.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Layout {
    term: usize,
    first: usize,
    axes: Vec<Axis>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Axis {
    factor: usize,
    stride: usize,
    /// 1 if the reference level has no column.
    skipped: usize,
}

impl Coding {
    /// With `every_level`, as under a penalty, no level is a reference.
    pub fn new(design: &Design, cells: &[Cells], every_level: bool, limit: usize) -> Result<Self> {
        let levels: Vec<Levels> = (0..design.factors.len()).map(|factor| levels_of(design, cells, factor)).collect();
        summary::check_size(design, limit, |grouping| {
            design.groupings[grouping].iter().fold(1, |cells, &factor| cells.saturating_mul(levels[factor].len()))
        })?;
        let response = design.classes.map(|grouping| design.groupings[grouping][0]);
        let classes = response.map(|factor| levels[factor].clone()).unwrap_or_default();
        let mut coding =
            Self { names: Vec::new(), dense: Vec::new(), terms: Vec::new(), levels, layouts: Vec::new(), classes };
        design.terms.iter().for_each(|term| coding.add(design, term, every_level));
        Ok(coding)
    }

    /// Fails on levels that are likely a mistake in the whole of the data, though a shard or a group may have them.
    pub fn check(&self, design: &Design) -> Result<()> {
        for (factor, levels) in design.factors.iter().zip(&self.levels) {
            refuse_numbers_as_text(factor, levels)?;
            if let Some(reference) = factor.reference.as_ref().filter(|reference| find(levels, reference).is_none()) {
                let known = words::list(levels.keys().map(|level| words::quoted(level)));
                return Err(Error::data(format!(
                    "`{}` has no level {} to be the reference; its levels are {known}",
                    factor.label,
                    words::quoted(reference)
                )));
            }
        }
        match design.classes.zip(self.classes.first()).filter(|_| self.classes.len() == 1) {
            Some((grouping, (class, _))) => Err(Error::data(format!(
                "`{}` is {} in every row, and a classifier needs two classes or more",
                design.factors[design.groupings[grouping][0]].label,
                words::quoted(class)
            ))),
            None => Ok(()),
        }
    }

    pub fn classes(&self) -> &Levels {
        &self.classes
    }

    /// Appends a term's columns. As in R, its first piece varies fastest.
    fn add(&mut self, design: &Design, term: &Term, every_level: bool) {
        let (mut names, mut firsts, mut axes) = (vec![String::new()], vec![self.names.len()], Vec::new());
        for (position, piece) in term.pieces.iter().enumerate() {
            let stride = names.len();
            let labels = match *piece {
                Piece::Numbers(ref labels) => {
                    firsts = (0..labels.len())
                        .flat_map(|index| firsts.iter().map(move |first| first + index * stride))
                        .collect();
                    labels.clone()
                }
                Piece::Factor { index, contrasts } => {
                    let contrasts = contrasts && !every_level;
                    axes.push(Axis { factor: index, stride, skipped: contrasts.into() });
                    self.levels[index]
                        .keys()
                        .skip(contrasts.into())
                        .map(|level| format!("{}[{level}]", design.factors[index].label))
                        .collect()
                }
            };
            let joint = if position == 0 { "" } else { ":" };
            names =
                labels.iter().flat_map(|label| names.iter().map(move |name| format!("{name}{joint}{label}"))).collect();
        }
        self.terms.push(self.names.len()..self.names.len() + names.len());
        self.names.extend(names);
        if axes.is_empty() {
            self.dense.extend(firsts);
        } else {
            self.layouts.extend(firsts.into_iter().map(|first| Layout {
                term: self.terms.len() - 1,
                first,
                axes: axes.clone(),
            }));
        }
    }

    /// The columns of the term that a family belongs to.
    pub fn term_of(&self, family: usize) -> Range<usize> {
        self.terms[self.layouts[family].term].clone()
    }

    /// The column that a family's cell fills, unless it has a reference level or one that the fit never saw.
    pub fn column(&self, family: usize, key: &[String]) -> Option<usize> {
        let is_known =
            self.layouts[family].axes.iter().zip(key).all(|(axis, level)| self.levels[axis.factor].contains_key(level));
        is_known.then(|| self.columns(family, key).first().map(|&(column, _)| column))?
    }

    /// The columns that a family's cell fills, with their shares. That is one column, or none for
    /// a reference level; a level that the fit never saw stands for the average over all that it did.
    pub fn columns(&self, family: usize, key: &[String]) -> Vec<(usize, f64)> {
        let layout = &self.layouts[family];
        let mut columns = vec![(layout.first, 1.0)];
        for (axis, level) in layout.axes.iter().zip(key) {
            let levels = &self.levels[axis.factor];
            let shares = levels
                .get_index_of(level)
                .map_or_else(|| levels.values().copied().enumerate().collect(), |index| vec![(index, 1.0)]);
            let steps = shares
                .into_iter()
                .filter_map(|(index, share)| Some((index.checked_sub(axis.skipped)? * axis.stride, share)));
            columns = steps
                .flat_map(|(step, share)| columns.iter().map(move |&(column, so_far)| (column + step, so_far * share)))
                .collect();
        }
        columns
    }

    /// Points out levels that are probably one level, typed in two ways.
    pub fn notes(&self, design: &Design) -> Vec<Note> {
        let note = |(factor, levels): (&Factor, &Levels)| {
            let mut first_spelling = HashMap::default();
            let twins = words::list(levels.keys().filter_map(|level| {
                let letters = level.trim_end().trim_end_matches('.').nfkc().filter(|letter| !letter.is_whitespace());
                let first =
                    *first_spelling.entry(letters.flat_map(char::to_lowercase).collect::<String>()).or_insert(level);
                (first != level).then(|| format!("{} beside {}", words::quoted(level), words::quoted(first)))
            }));
            let message = format!(
                "`{}` has levels that differ only in case, spacing, a full stop or the form of a letter, and each has its own coefficient: {twins}.",
                factor.label
            );
            (!twins.is_empty()).then(|| Note::new(NoteKind::Levels, message))
        };
        design.factors.iter().zip(&self.levels).filter_map(note).collect()
    }
}

pub(crate) fn as_number(level: &str) -> Option<f64> {
    level.parse().ok().filter(|number: &f64| number.is_finite())
}

fn levels_of(design: &Design, cells: &[Cells], index: usize) -> Levels {
    let mut groupings = design.groupings.iter().zip(cells);
    let (axis, cells) = groupings
        .find_map(|(factors, cells)| Some((factors.iter().position(|&other| other == index)?, cells)))
        .expect("every factor is in a term");
    let total: f64 = cells.values().sum();
    let mut levels = Levels::default();
    for (key, weight) in cells {
        *levels.entry(key[axis].clone()).or_default() += weight / total;
    }
    let filler = levels.swap_remove_entry(Labels::FILLER);
    levels.sort_keys();
    if levels.keys().all(|level| as_number(level).is_some()) {
        levels.sort_by(|a, _, b, _| as_number(a).partial_cmp(&as_number(b)).expect("both are finite"));
    }
    levels.extend(filler);
    if let Some(position) = design.factors[index].reference.as_ref().and_then(|reference| find(&levels, reference)) {
        levels.move_index(position, 0);
    }
    levels
}

/// The level that is spelled so, or is the same number.
fn find(levels: &Levels, wanted: &str) -> Option<usize> {
    let by_value = |number: f64| levels.keys().position(|level| as_number(level) == Some(number));
    levels.get_index_of(wanted).or_else(|| by_value(as_number(wanted)?))
}

/// A column of numbers that came as text would otherwise get a coefficient for each number.
fn refuse_numbers_as_text(factor: &Factor, levels: &Levels) -> Result<()> {
    let is_code = |level: &String| matches!(level.as_bytes(), [b'0', b'0'..=b'9', ..]);
    let share: f64 = levels.iter().filter(|(level, _)| as_number(level.trim()).is_some()).map(|(_, share)| share).sum();
    if factor.is_declared || share <= 0.5 || levels.keys().any(is_code) {
        return Ok(());
    }
    let name = &factor.label;
    let others =
        words::list(levels.keys().filter(|level| as_number(level.trim()).is_none()).map(|level| words::quoted(level)));
    let what = if others.is_empty() { "all numbers".into() } else { format!("numbers, apart from {others}") };
    Err(Error::data(format!(
        "column `{name}` is text, but its cells are {what}. Make it a column of numbers, or write `factor({name})` if they are levels."
    )))
}

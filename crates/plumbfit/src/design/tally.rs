//! The counts and ranges that a pass keeps beside its own work.

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Design, Key};
use crate::{Error, Note, NoteKind, words};

/// What a pass met on its way.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// All rows but the empty ones.
    pub read: u64,
    pub empty: u64,
    /// Rows dropped for a missing value.
    pub incomplete: u64,
    /// The missing cells of each column, in the order of [`Design::field_names`].
    pub missing: Vec<u64>,
    /// The least and greatest value of each numeric input, over the rows that count.
    pub ranges: Vec<[f64; 2]>,
    /// Σw·x and Σw for each of them. Format 1 of the model file has none.
    #[serde(default)]
    pub sums: Vec<[f64; 2]>,
    /// `incomplete`, by the key of `--by`.
    #[serde(default, with = "indexmap::map::serde_seq")]
    pub incomplete_by_group: IndexMap<Key, u64, RandomState>,
    /// The source's notes on its parts.
    #[serde(skip)]
    pub remarks: Vec<Note>,
}

pub(super) fn widen(range: &mut [f64; 2], other: [f64; 2]) {
    *range = [range[0].min(other[0]), range[1].max(other[1])];
}

/// Sums stay finite, so that they can be saved.
pub(super) fn add_sums(sums: &mut [f64; 2], more: [f64; 2]) {
    *sums = [0, 1].map(|at| f64::MAX.min(sums[at] + more[at]).max(f64::MIN));
}

impl Tally {
    pub fn new(design: &Design) -> Self {
        let ranges = vec![[f64::MAX, f64::MIN]; design.inputs().len()];
        Self {
            read: 0,
            empty: 0,
            incomplete: 0,
            missing: vec![0; design.field_names().count()],
            ranges,
            sums: vec![[0.0; 2]; design.inputs().len()],
            incomplete_by_group: IndexMap::default(),
            remarks: Vec::new(),
        }
    }

    /// Whether this could have come from a pass through `design`.
    pub fn fits(&self, design: &Design) -> bool {
        self.ranges.len() == design.inputs().len()
            && [0, self.ranges.len()].contains(&self.sums.len())
            && self.missing.len() == design.field_names().count()
            && self.incomplete <= self.read
    }

    pub fn add(&mut self, other: &Self) {
        self.read = self.read.saturating_add(other.read);
        self.empty = self.empty.saturating_add(other.empty);
        self.remarks.extend(other.remarks.iter().take(MOST_REMARKS.saturating_sub(self.remarks.len())).cloned());
        self.incomplete = self.incomplete.saturating_add(other.incomplete);
        self.missing.iter_mut().zip(&other.missing).for_each(|(count, &more)| *count = count.saturating_add(more));
        self.ranges.iter_mut().zip(&other.ranges).for_each(|(range, &other)| widen(range, other));
        if other.sums.is_empty() {
            self.sums.clear();
        }
        self.sums.iter_mut().zip(&other.sums).for_each(|(sums, &more)| add_sums(sums, more));
        for (key, rows) in &other.incomplete_by_group {
            let count = self.incomplete_by_group.entry(key.clone()).or_default();
            *count = count.saturating_add(*rows);
        }
    }

    /// The weighted mean of an input, if it is known.
    pub fn mean(&self, input: usize) -> Option<f64> {
        let ([sum, weight], [least, greatest]) = (*self.sums.get(input)?, self.ranges[input]);
        (weight > 0.0).then(|| (sum / weight).max(least).min(greatest))
    }

    /// The columns whose gaps are `filled`, or those whose gaps drop a row, with their counts, the emptiest first.
    fn emptiest(&self, design: &Design, filled: bool) -> String {
        let gaps = design.field_names().zip(self.missing.iter().copied()).enumerate();
        let mut columns: Vec<(&str, u64)> = gaps
            .filter(|&(field, (_, count))| count > 0 && design.is_filled(field) == filled)
            .map(|(_, gaps)| gaps)
            .collect();
        columns.sort_by_key(|&(name, count)| (std::cmp::Reverse(count), name));
        columns.dedup();
        words::list(columns.into_iter().map(|(name, count)| format!("`{name}` ({count})")))
    }

    /// Says which rows were passed over or dropped, and which cells were filled in.
    pub fn notes(&self, design: &Design) -> impl Iterator<Item = Note> + use<> {
        self.remarks.clone().into_iter().chain(self.missing_note(design))
    }

    fn missing_note(&self, design: &Design) -> Option<Note> {
        let mut sentences = Vec::new();
        if self.incomplete > 0 {
            sentences.push(format!(
                "Dropped {} of {} for missing values in {}.",
                self.incomplete,
                words::count(self.read, "row"),
                self.emptiest(design, false)
            ));
        }
        if self.incomplete > self.read / 2 && !design.fills {
            sentences.push(format!("That is most of the data. {WAY_OUT}"));
        }
        let filled = self.emptiest(design, true);
        if !filled.is_empty() {
            sentences.push(format!("Filled in the missing values of {filled}: a number with its mean, and a factor with the level (missing)."));
        }
        (!sentences.is_empty()).then(|| Note::new(NoteKind::Missing, sentences.join(" ")))
    }

    /// Per-row output has no row for an empty one, which a user who pastes it beside the input must know.
    pub fn empty_rows_note(&self) -> Option<Note> {
        let message = format!(
            "Passed over {} of the input, for which the output has none.",
            words::count(self.empty, "empty row")
        );
        (self.empty > 0).then(|| Note::new(NoteKind::Skipped, message))
    }

    /// Why no row counted.
    pub fn nothing_to_fit(&self, design: &Design) -> Error {
        Error::data(if self.read == 0 {
            "there are no rows to fit".into()
        } else if self.incomplete == self.read {
            format!(
                "no row is complete. The columns with the most missing values are {}. {WAY_OUT}",
                self.emptiest(design, false)
            )
        } else {
            "every complete row has a weight of zero".into()
        })
    }
}

/// A folder of files may have the same remark for each.
const MOST_REMARKS: usize = 10;

const WAY_OUT: &str = "Leave the emptiest columns out of the formula, or pass --on-missing fill.";

impl Design {
    /// Whether a gap in one of [`Self::field_names`] is filled in.
    pub(super) fn is_filled(&self, field: usize) -> bool {
        self.fills
            && field
                .checked_sub(self.inputs().len())
                .map_or(!self.required.contains(&field), |label| label < self.predictor_labels)
    }
}

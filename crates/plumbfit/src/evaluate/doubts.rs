//! Counts the rows whose predictions deserve a note.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    Note, NoteKind, Unseen,
    design::{Block, Design, Key, Value},
    kernel, words,
};

#[derive(Default, Serialize, Deserialize)]
pub struct Doubts {
    /// By input: the rows outside its training range.
    outside: BTreeMap<usize, u64>,
    /// By factor: some of the levels that the fit never saw.
    unseen_levels: BTreeMap<usize, BTreeSet<String>>,
    pub unseen_rows: u64,
    /// Rows whose own class the fit never saw.
    pub unseen_classes: u64,
    /// Rows without a prediction for any other reason.
    pub incomputable: u64,
    /// Rows of a group that has no fit, and the first such key.
    pub groupless: u64,
    unfitted_key: Option<Key>,
}

impl Doubts {
    pub fn check_ranges(&mut self, ranges: &[[f64; 2]], block: &Block<'_>) {
        for (input, &[least, greatest]) in ranges.iter().take(block.design.predictor_inputs).enumerate() {
            let values = block.value(Value::Input(input)).hi;
            if kernel::finite_range(values).is_none_or(|[low, high]| low < least || high > greatest) {
                *self.outside.entry(input).or_default() +=
                    values.iter().filter(|&&value| value < least || value > greatest).count() as u64;
            }
        }
    }

    pub fn meet_unseen(&mut self, factor: usize, level: String) {
        // The first in order, not the first met, so that the note is the same however the rows are split.
        const REMEMBERED: usize = 8;
        let levels = self.unseen_levels.entry(factor).or_default();
        levels.insert(level);
        if levels.len() > REMEMBERED {
            levels.pop_last();
        }
    }

    pub fn meet_groupless(&mut self, rows: usize, key: impl FnOnce() -> Key) {
        self.groupless += rows as u64;
        self.unfitted_key.get_or_insert_with(key);
    }

    pub fn add(&mut self, other: Self) {
        self.groupless += other.groupless;
        self.unfitted_key = self.unfitted_key.take().or(other.unfitted_key);
        other.outside.into_iter().for_each(|(input, rows)| *self.outside.entry(input).or_default() += rows);
        for (factor, levels) in other.unseen_levels {
            levels.into_iter().for_each(|level| self.meet_unseen(factor, level));
        }
        self.unseen_rows += other.unseen_rows;
        self.incomputable += other.incomputable;
        self.unseen_classes += other.unseen_classes;
    }

    pub fn notes(&self, design: &Design, ranges: &[[f64; 2]], unseen: Unseen) -> Vec<Note> {
        let mut notes = Vec::new();
        if self.incomputable > 0 {
            let message = format!(
                "No result for {} with a value that is missing, or that the formula cannot compute with.",
                words::count(self.incomputable, "row")
            );
            notes.push(Note::new(NoteKind::Missing, message));
        }
        if self.unseen_rows > 0 {
            let levels = |(&factor, levels): (&usize, &BTreeSet<String>)| {
                format!(
                    "{} in `{}`",
                    words::list(levels.iter().map(|level| words::quoted(level))),
                    design.factors[factor].label
                )
            };
            let rows = format!(
                "{} with a level that the fit never saw, such as {}",
                words::count(self.unseen_rows, "row"),
                self.unseen_levels.iter().map(levels).collect::<Vec<_>>().join("; ")
            );
            let message = match unseen {
                Unseen::Empty => {
                    format!(
                        "No result for {rows}. In a prediction or a score, --unseen average gives them the average over the known levels."
                    )
                }
                Unseen::Average => format!("Used the average over the known levels for {rows}."),
            };
            notes.push(Note::new(NoteKind::UnseenLevel, message));
        }
        if let Some(key) = &self.unfitted_key {
            let (rows, name) = (words::count(self.groupless, "row"), words::quoted(&key.join(",")));
            notes.push(Note::new(
                NoteKind::UnseenLevel,
                format!("No result for {rows} of groups that have no fit, such as {name}."),
            ));
        }
        if self.unseen_classes > 0 {
            let rows = words::count(self.unseen_classes, "row");
            notes.push(Note::new(
                NoteKind::UnseenLevel,
                format!("Counted as wrong {rows} of a class that the fit never saw. Check its spelling."),
            ));
        }
        let outside = words::list(self.outside.iter().filter(|&(_, &rows)| rows > 0).map(|(&input, &rows)| {
            let [least, greatest] = ranges[input].map(words::number);
            format!(
                "`{}` in {} (fitted from {least} to {greatest})",
                design.inputs()[input].name,
                words::count(rows, "row")
            )
        }));
        if !outside.is_empty() {
            notes.push(Note::new(
                NoteKind::Extrapolation,
                format!("Outside the training range, where the model may not hold: {outside}."),
            ));
        }
        notes
    }
}

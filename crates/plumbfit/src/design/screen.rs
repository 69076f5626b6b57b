//! Which rows of a block count: the incomplete and the weightless are dropped, and the impossible refused.

use serde::{Deserialize, Serialize};

use super::{Block, Design, Fault, Numeric, Origin, Value};
use crate::{Note, NoteKind, OnMissing, kernel, source::Labels, words};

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
}

fn widen(range: &mut [f64; 2], other: [f64; 2]) {
    *range = [range[0].min(other[0]), range[1].max(other[1])];
}

impl Tally {
    pub fn new(design: &Design) -> Self {
        let ranges = vec![[f64::MAX, f64::MIN]; design.inputs().len()];
        Self { read: 0, empty: 0, incomplete: 0, missing: vec![0; design.field_names().count()], ranges }
    }

    /// Whether this could have come from a pass through `design`.
    pub fn fits(&self, design: &Design) -> bool {
        self.ranges.len() == design.inputs().len()
            && self.missing.len() == design.field_names().count()
            && self.incomplete <= self.read
    }

    pub fn add(&mut self, other: &Self) {
        self.read += other.read;
        self.empty += other.empty;
        self.incomplete += other.incomplete;
        self.missing.iter_mut().zip(&other.missing).for_each(|(count, more)| *count += more);
        self.ranges.iter_mut().zip(&other.ranges).for_each(|(range, &other)| widen(range, other));
    }

    /// The columns with missing cells and their counts, the emptiest first.
    pub fn emptiest(&self, design: &Design) -> String {
        let mut columns: Vec<(&str, u64)> =
            design.field_names().zip(self.missing.iter().copied()).filter(|&(_, count)| count > 0).collect();
        columns.sort_by_key(|&(name, count)| (std::cmp::Reverse(count), name));
        columns.dedup();
        words::list(columns.into_iter().map(|(name, count)| format!("`{name}` ({count})")))
    }

    pub fn missing_note(&self, design: &Design) -> Option<Note> {
        let way_out = if self.incomplete > self.read / 2 {
            " That is most of the data: leave the emptiest columns out of the formula."
        } else {
            ""
        };
        let message = format!(
            "Dropped {} of {} for missing values in {}.{way_out}",
            self.incomplete,
            words::count(self.read, "row"),
            self.emptiest(design)
        );
        (self.incomplete > 0).then(|| Note::new(NoteKind::Missing, message))
    }
}

impl Block<'_> {
    /// Drops the rows that do not count, and evaluates the rest, which are then all finite.
    pub fn screen(
        &mut self,
        on_missing: OnMissing,
        tally: &mut Tally,
        ranges: &mut Vec<[f64; 2]>,
    ) -> Result<(), Fault> {
        if !(self.measure(ranges) && self.has_plain_weights(ranges) && self.has_every_level()) {
            self.drop_rows(on_missing, tally)?;
            self.measure(ranges);
        }
        tally.ranges.iter_mut().zip(ranges).for_each(|(range, other)| widen(range, *other));
        self.evaluate();
        self.check_computed()?;
        self.weigh()
    }

    /// Finds the range of each input, and returns whether all are finite.
    fn measure(&self, ranges: &mut Vec<[f64; 2]>) -> bool {
        kernel::finite_ranges(ranges, &self.batch.numbers, self.rows)
    }

    fn weight_inputs(&self) -> impl Iterator<Item = usize> + use<> {
        let input = |weights: &Option<Numeric>| match weights.as_ref()?.value {
            Value::Input(index) => Some(index),
            Value::Step(_) => None,
        };
        input(&self.design.weights).into_iter().chain(input(&self.design.frequency))
    }

    fn has_plain_weights(&self, ranges: &[[f64; 2]]) -> bool {
        self.weight_inputs().all(|input| ranges[input][0] > 0.0)
    }

    fn has_every_level(&self) -> bool {
        self.batch
            .labels
            .iter()
            .all(|labels| labels.codes.iter().fold(true, |all, &code| all & (code != Labels::MISSING)))
    }

    fn drop_rows(&mut self, on_missing: OnMissing, tally: &mut Tally) -> Result<(), Fault> {
        let (design, rows) = (self.design, self.rows);
        let mut dropped = vec![false; rows];
        let (in_numbers, in_labels) = tally.missing.split_at_mut(design.inputs().len());
        for (input, count) in in_numbers.iter_mut().enumerate() {
            *count += mark(&mut dropped, self.batch.numbers.column(input, rows), f64::is_nan);
        }
        for (labels, count) in self.batch.labels.iter().zip(in_labels) {
            *count += mark(&mut dropped, &labels.codes, |code| code == Labels::MISSING);
        }
        if let (OnMissing::Error, Some(row)) = (on_missing, dropped.iter().position(|&dropped| dropped)) {
            let numbers = (0..design.inputs().len()).map(|input| self.batch.numbers.column(input, rows)[row].is_nan());
            let holes = numbers.chain(self.batch.labels.iter().map(|labels| labels.codes[row] == Labels::MISSING));
            let names =
                words::names(design.field_names().zip(holes).filter_map(|(name, is_hole)| is_hole.then_some(name)));
            return Err(Fault { row, message: format!("the value of {names} is missing (NaN)") });
        }
        tally.incomplete += dropped.iter().filter(|&&dropped| dropped).count() as u64;
        for input in self.weight_inputs() {
            let weights = self.batch.numbers.column(input, rows);
            if let Some(row) = weights.iter().position(|&weight| weight < 0.0) {
                let message = format!(
                    "column `{}` holds weights, which cannot be negative, but this one is {}",
                    design.inputs()[input].name,
                    words::number(weights[row])
                );
                return Err(Fault { row, message });
            }
            mark(&mut dropped, weights, |weight| weight == 0.0);
        }

        self.kept.extend((0..rows).filter(|&row| !dropped[row]));
        self.rows = self.kept.len();
        for labels in &mut self.batch.labels {
            keep(&mut labels.codes, &self.kept);
            labels.codes.truncate(self.rows);
        }
        for (input, column) in design.inputs().iter().enumerate() {
            let values = self.batch.numbers.column_mut(input, rows);
            keep(values, &self.kept);
            if let Some(row) = first_not_finite(&values[..self.rows]) {
                let message = format!(
                    "column `{}` is infinite here ({1}). Fix it, or pass --missing {1}.",
                    column.name, values[row]
                );
                return Err(Fault { row: self.kept[row], message });
            }
        }
        Ok(())
    }

    fn check_computed(&self) -> Result<(), Fault> {
        let design = self.design;
        let numbers = design.dense.iter().chain(design.families.iter().filter_map(|family| family.multiplier.as_ref()));
        let levels = design.factors.iter().filter_map(|factor| {
            if let Origin::Computed(value) = factor.origin { Some((&factor.label, value)) } else { None }
        });
        for (label, value) in numbers
            .map(|numeric| (&numeric.label, numeric.value))
            .chain(levels)
            .filter(|(_, value)| matches!(value, Value::Step(_)))
        {
            if let Some(row) = first_not_finite(self.value(value).hi) {
                let cause = |input: usize| {
                    format!(
                        "`{}` is {}",
                        design.inputs()[input].name,
                        words::number(self.value(Value::Input(input)).hi[row])
                    )
                };
                let causes = words::list(design.program.sources(value).into_iter().map(cause));
                let place = if causes.is_empty() { causes } else { format!(" where {causes}") };
                let message = format!("`{label}` is not a finite number{place}. Remove such rows, or change the term.");
                return Err(Fault { row: self.original_row(row), message });
            }
        }
        Ok(())
    }

    fn weigh(&mut self) -> Result<(), Fault> {
        if let (Some(column), Some(counts)) = (&self.design.frequency, self.frequencies())
            && let Some(row) = counts.iter().position(|&count| (count as u64) as f64 != count)
        {
            let message = format!(
                "column `{}` counts rows, but this count is {}. For weights of any size, use --weights.",
                column.label,
                words::number(counts[row])
            );
            return Err(Fault { row: self.original_row(row), message });
        }
        if self.design.is_weighted() {
            let mut weights = std::mem::take(&mut self.weights);
            weights.clear();
            weights.resize(self.rows, 1.0);
            for factors in self.inverse_variances().into_iter().chain(self.frequencies()) {
                weights.iter_mut().zip(factors).for_each(|(weight, factor)| *weight *= factor);
            }
            self.weights = weights;
        }
        Ok(())
    }
}

/// Marks the rows whose cell passes `test`, and counts them.
fn mark<T: Copy>(marks: &mut [bool], cells: &[T], test: impl Fn(T) -> bool) -> u64 {
    let mut count = 0;
    for (mark, &cell) in marks.iter_mut().zip(cells) {
        *mark |= test(cell);
        count += u64::from(test(cell));
    }
    count
}

fn keep<T: Copy>(cells: &mut [T], kept: &[usize]) {
    for (row, &original) in kept.iter().enumerate() {
        cells[row] = cells[original];
    }
}

fn first_not_finite(values: &[f64]) -> Option<usize> {
    if kernel::finite_range(values).is_some() { None } else { values.iter().position(|value| !value.is_finite()) }
}

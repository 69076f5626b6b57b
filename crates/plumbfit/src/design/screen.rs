//! Which rows of a block count: the incomplete and the weightless are dropped, and the impossible refused.

use super::{
    Block, Fault, Holdout, Origin, Split, Tally, Value,
    tally::{add_sums, widen},
};
use crate::{
    OnMissing,
    kernel::{self, Extent},
    source::Labels,
    words,
};

impl Block<'_> {
    /// Drops the rows that do not count, and evaluates the rest, which are then all finite.
    pub fn screen(
        &mut self,
        on_missing: OnMissing,
        split: Option<Split>,
        holdout: Option<Holdout<'_>>,
        tally: &mut Tally,
        extents: &mut Vec<Extent>,
    ) -> Result<(), Fault> {
        let is_clean = self.find_extents(extents)
            && self.design.weight_inputs().into_iter().all(|input| extents[input].range[0] > 0.0);
        if !(is_clean && self.has_every_level()) {
            self.drop_rows(on_missing, tally)?;
            self.measure(extents)?;
        }
        tally.ranges.iter_mut().zip(&*extents).for_each(|(range, extent)| widen(range, extent.range));
        holdout.into_iter().for_each(|holdout| self.select(holdout));
        self.sort(split);
        self.evaluate();
        self.check_computed()?;
        self.weigh()?;
        let weight =
            self.weights().map_or(self.rows as f64, |weights| kernel::dot_rounded(weights, &vec![1.0; weights.len()]));
        for (input, (sums, extent)) in tally.sums.iter_mut().zip(extents).enumerate() {
            add_sums(sums, self.input_sums(input, extent.sum, weight));
        }
        Ok(())
    }

    /// Σw·x and Σw over the rows that have the input. `plain` is Σx, and `weight` that of all rows.
    fn input_sums(&self, input: usize, plain: f64, weight: f64) -> [f64; 2] {
        let values = self.batch.numbers.column(input, self.rows);
        match self.weights() {
            None if plain.is_finite() => [plain, weight],
            Some(weights) if plain.is_finite() => [kernel::dot_rounded(values, weights), weight],
            weights => (values.iter().enumerate().filter(|(_, value)| !value.is_nan()))
                .map(|(row, value)| (weights.map_or(1.0, |weights| weights[row]), value))
                .fold([0.0; 2], |[sum, total], (weight, value)| [sum + weight * value, total + weight]),
        }
    }

    /// Whether every input is finite.
    fn find_extents(&self, extents: &mut Vec<Extent>) -> bool {
        let numbers = &self.batch.numbers;
        kernel::finite_extents(extents, &mut (0..numbers.count()).map(|input| numbers.column(input, self.rows)))
    }

    /// Finds the extent of each input, passing over the gaps that will be filled.
    fn measure(&self, extents: &mut Vec<Extent>) -> Result<(), Fault> {
        if self.find_extents(extents) {
            return Ok(());
        }
        extents.clear();
        for (input, column) in self.design.inputs().iter().enumerate() {
            let values = self.batch.numbers.column(input, self.rows);
            let with_gaps = || match values.iter().position(|value| value.is_infinite()) {
                None => Ok(values
                    .iter()
                    .fold([f64::MAX, f64::MIN], |[low, high], &value| [low.min(value), high.max(value)])),
                Some(row) => {
                    let message = format!(
                        "column `{}` is infinite here ({1}). Fix it, or pass --missing {1}.",
                        column.name, values[row]
                    );
                    Err(Fault { row: self.original_row(row), message })
                }
            };
            extents.push(Extent { range: kernel::finite_range(values).map_or_else(with_gaps, Ok)?, sum: f64::NAN });
        }
        Ok(())
    }

    fn has_every_level(&self) -> bool {
        self.batch
            .labels
            .iter()
            .all(|labels| labels.codes.iter().fold(true, |all, &code| all & (code != Labels::MISSING)))
    }

    fn drop_rows(&mut self, on_missing: OnMissing, tally: &mut Tally) -> Result<(), Fault> {
        let (design, rows) = (self.design, self.rows);
        // A row is dropped if its mark is not zero.
        let (mut dropped, mut filled) = (vec![0.0; rows], vec![0.0; rows]);
        let (in_numbers, in_labels) = tally.missing.split_at_mut(design.inputs().len());
        for (input, count) in in_numbers.iter_mut().enumerate() {
            *count += kernel::mark_nan(
                if design.is_filled(input) { &mut filled } else { &mut dropped },
                self.batch.numbers.column(input, rows),
            );
        }
        for (labels, count) in self.batch.labels.iter().zip(in_labels) {
            *count += mark(&mut dropped, &labels.codes, |code| code == Labels::MISSING);
        }
        if let (OnMissing::Error, Some(row)) = (on_missing, dropped.iter().position(|&mark| mark > 0.0)) {
            let numbers = (0..design.inputs().len()).map(|input| self.batch.numbers.column(input, rows)[row].is_nan());
            let holes = numbers.chain(self.batch.labels.iter().map(|labels| labels.codes[row] == Labels::MISSING));
            let names =
                words::names(design.field_names().zip(holes).filter_map(|(name, is_hole)| is_hole.then_some(name)));
            return Err(Fault { row, message: format!("the value of {names} is missing (NaN)") });
        }
        tally.incomplete += dropped.iter().filter(|&&mark| mark > 0.0).count() as u64;
        let groups = self.groups().into_iter().flatten().zip(&dropped).filter(|&(_, &mark)| mark > 0.0);
        for group in groups.map(|(&group, _)| group).collect::<Vec<_>>() {
            *tally.incomplete_by_group.entry(self.group_key(group)).or_default() += 1;
        }
        for input in design.weight_inputs() {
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

        // Each row is written, and the next overwrites it unless it is kept: gaps fall too much at random for a branch.
        self.kept.resize(rows, 0);
        self.rows = dropped.iter().enumerate().fold(0, |count, (row, &mark)| {
            self.kept[count] = row;
            count + usize::from(mark == 0.0)
        });
        self.kept.truncate(self.rows);
        self.batch.pick(&self.kept);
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
        self.multiply_weights();
        Ok(())
    }
}

/// Marks the rows whose cell passes `test`, and counts them.
fn mark<T: Copy>(marks: &mut [f64], cells: &[T], test: impl Fn(T) -> bool) -> u64 {
    let mut count = 0;
    for (mark, &cell) in marks.iter_mut().zip(cells) {
        *mark += f64::from(test(cell));
        count += u64::from(test(cell));
    }
    count
}

fn first_not_finite(values: &[f64]) -> Option<usize> {
    if kernel::finite_range(values).is_some() { None } else { values.iter().position(|value| !value.is_finite()) }
}

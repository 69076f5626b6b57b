//! Reads a design's columns into memory, for a [`Wide`](super::Wide) problem.

use indexmap::IndexSet;

use super::Column;
use crate::{
    Error, Result,
    coding::Coding,
    design::{Block, Design, Segment, Split, Tally},
    limits,
    pass::{Flow, Pass},
    solve::{check_magnitude, check_weights},
    summary::{Cells, Census, merge_cells},
};

/// Rows in memory.
#[derive(Default)]
pub struct Collected {
    /// By dense column, and by family: each row's value or multiplier.
    dense: Vec<Vec<f64>>,
    multipliers: Vec<Vec<f64>>,
    /// By grouping: the cells, and each row's index in them.
    pub cells: Vec<Cells>,
    places: Vec<Vec<u32>>,
    pub weights: Vec<f64>,
    /// Each row's index in `folds`, if there are any.
    pub fold_of_row: Vec<u32>,
    pub folds: IndexSet<String>,
    /// Later rows than these are for validation only.
    pub training_rows: usize,
    /// See [`Summary`](crate::summary::Summary).
    pub count: u64,
    pub log_weights: f64,
}

impl Collected {
    fn new(design: &Design) -> Self {
        let (dense, multipliers) = (vec![Vec::new(); design.dense.len()], vec![Vec::new(); design.families.len()]);
        Self {
            dense,
            multipliers,
            cells: vec![Cells::default(); design.groupings.len()],
            places: vec![Vec::new(); design.groupings.len()],
            ..Self::default()
        }
    }

    pub fn read<'a>(pass: &'a Pass<'a>) -> Result<(Self, Tally)> {
        let mut all = Self::new(pass.design);
        let tally = pass.run(
            || (),
            |(), blocks| {
                let (mut part, mut census) = (Self::new(pass.design), Census::default());
                while let Some(block) = blocks.next()? {
                    part.add_block(block, &mut census, pass.split);
                }
                Ok(part)
            },
            |part| {
                (all.count, all.log_weights) =
                    (all.count.saturating_add(part.count), all.log_weights + part.log_weights);
                all.append(part).map(|()| Flow::Continue)
            },
        )?;
        if all.count == 0 {
            return Err(tally.nothing_to_fit(pass.design).at(pass.source.name()));
        }
        check_weights(all.weights.iter().sum::<f64>() / all.count as f64)?;
        let families = all.multipliers.iter().zip(&pass.design.families);
        let multiplied = families.filter_map(|(values, family)| Some((values, family.multiplier.as_ref()?)));
        for (values, column) in all.dense.iter().zip(&pass.design.dense).chain(multiplied) {
            check_magnitude(values.iter().fold(0.0, |most, value| value.abs().max(most)), &column.label)?;
        }
        all.training_rows = all.weights.len();
        Ok((all, tally))
    }

    fn add_block(&mut self, block: &Block<'_>, census: &mut Census, split: Option<Split>) {
        let design = block.design;
        self.dense
            .iter_mut()
            .zip(&design.dense)
            .for_each(|(values, column)| values.extend(block.value(column.value).hi));
        for (values, family) in self.multipliers.iter_mut().zip(&design.families) {
            values.extend(
                family
                    .multiplier
                    .as_ref()
                    .map_or_else(|| vec![1.0; block.rows], |multiplier| block.value(multiplier.value).hi.to_vec()),
            );
        }
        census.count(block, &mut self.cells);
        self.places.iter_mut().zip(&census.rows).for_each(|(places, rows)| places.extend(rows));
        self.weights.extend(block.weights_or_ones().iter());
        for (split, Segment { fold, rows, .. }) in split.into_iter().cycle().zip(&block.segments) {
            self.fold_of_row.extend(std::iter::repeat_n(
                self.folds.insert_full(block.fold_name(split, *fold)).0 as u32,
                rows.len(),
            ));
        }
        (self.count, self.log_weights) =
            (self.count.saturating_add(block.counted_rows()), self.log_weights + block.log_weights());
    }

    /// Appends the rows of `more`, without counting them as training rows.
    pub fn append(&mut self, more: Self) -> Result<()> {
        if (self.weights.len() + more.weights.len()).saturating_mul(self.dense.len() + 2 * self.multipliers.len())
            > limits::WIDE_CELLS
        {
            return Err(Error::data(format!(
                "with {} columns the rows must be held in memory, and they exceed {} numbers. Use fewer columns or rows.",
                self.dense.len(),
                limits::WIDE_CELLS
            )));
        }
        self.dense
            .iter_mut()
            .chain(&mut self.multipliers)
            .zip(more.dense.iter().chain(&more.multipliers))
            .for_each(|(values, more)| values.extend(more));
        for ((cells, places), (more_cells, more_places)) in
            self.cells.iter_mut().zip(&mut self.places).zip(more.cells.into_iter().zip(more.places))
        {
            let moved = merge_cells(cells, more_cells);
            places.extend(more_places.into_iter().map(|place| moved[place as usize]));
        }
        let moved: Vec<u32> = more.folds.into_iter().map(|name| self.folds.insert_full(name).0 as u32).collect();
        self.fold_of_row.extend(more.fold_of_row.into_iter().map(|fold| moved[fold as usize]));
        self.weights.extend(more.weights);
        Ok(())
    }

    /// Takes out the coded columns and the responses.
    pub fn take_columns(&mut self, design: &Design, coding: &Coding) -> (Vec<Column>, Vec<Column>) {
        let mut columns = vec![Column::sparse(0); coding.names.len()];
        let mut dense = std::mem::take(&mut self.dense).into_iter().zip(&design.dense).map(|(values, column)| Column {
            rows: None,
            values,
            is_indicator: design.is_indicator(column.value),
        });
        coding.dense.iter().zip(dense.by_ref()).for_each(|(&place, column)| columns[place] = column);
        for (index, (family, multipliers)) in design.families.iter().zip(&self.multipliers).enumerate() {
            let homes: Vec<Option<usize>> =
                self.cells[family.grouping].keys().map(|key| coding.column(index, key)).collect();
            for (row, (&place, &multiplier)) in self.places[family.grouping].iter().zip(multipliers).enumerate() {
                if let Some(home) = homes[place as usize] {
                    columns[home].push(row, multiplier);
                    columns[home].is_indicator = family.multiplier.is_none();
                }
            }
        }
        (columns, dense.collect())
    }
}

//! Adds blocks of rows to a summary.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Census, Summary, family_pairs};
use crate::{
    Result,
    design::{BLOCK_ROWS, Block, Design},
    double::{Double, Doubles, Slice, SliceMut, Symmetric},
    kernel::{self, Columns, LANES},
};

/// How the products of dense columns are summed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kernel {
    /// In `f64`; right for well-conditioned data.
    Fast,
    /// In double-double, at about a quarter of the speed.
    Exact,
}

/// How many blocks are added up in `f64`, which bounds the growth of their rounding.
const BLOCKS_PER_FLUSH: usize = 40;

/// The summary of one part, as it grows.
pub struct Accumulator {
    kernel: Kernel,
    summary: Summary,
    weight: Double,
    blocks: usize,
    /// Earlier blocks' products. The fast kernel adds the latest to the summary's high parts.
    settled: Option<Symmetric>,
    census: Census,
}

/// The working space of an [`Accumulator`], which one thread reuses.
pub struct Scratch {
    /// The shifted slots, high and low parts.
    plain: [Columns; 2],
    /// The same, times the weights.
    weighted: [Columns; 2],
    /// The weighted slots row by row, for adding to cells.
    rows: Doubles,
    products: [Doubles; 2],
    zeros: Vec<f64>,
}

impl Scratch {
    pub fn new(design: &Design, kernel: Kernel, rows: usize) -> Self {
        let rows = if design.is_grouped() { rows.min(BLOCK_ROWS) } else { rows };
        let slots = design.dense.len() + 1;
        let columns = |needed: bool| {
            [needed, needed && kernel == Kernel::Exact]
                .map(|needed| Columns::zeros(if needed { slots } else { 0 }, rows))
        };
        let sparse_rows = if design.families.is_empty() { 0 } else { rows };
        Self {
            plain: columns(true),
            weighted: columns(design.is_weighted()),

            rows: Doubles::zeros(sparse_rows * slots.next_multiple_of(LANES)),

            products: [Doubles::zeros(sparse_rows), Doubles::zeros(sparse_rows)],
            zeros: vec![0.0; rows],
        }
    }

    /// The slots, times the weights if there are any.
    fn left(&self) -> &[Columns; 2] {
        if self.weighted[0].count() > 0 { &self.weighted } else { &self.plain }
    }
}

fn wide([hi, lo]: &mut [Columns; 2], slot: usize, rows: usize) -> SliceMut<'_> {
    SliceMut { hi: hi.column_mut(slot, rows), lo: lo.column_mut(slot, rows) }
}

impl Accumulator {
    pub fn new(design: &Design, kernel: Kernel) -> Self {
        Self {
            kernel,
            summary: Summary::empty(design),
            weight: Double::ZERO,
            blocks: 0,
            settled: None,
            census: Census::default(),
        }
    }

    /// Adds some `rows` of a block, which may be long if it is sorted by group. One `census` then serves all the groups.
    pub fn add_run(
        &mut self,
        block: &mut Block<'_>,
        rows: Range<usize>,
        scratch: &mut Scratch,
        census: &mut Census,
    ) -> Result<()> {
        if !block.design.is_grouped() {
            block.focus(rows);
            return self.add(block, scratch);
        }
        census.forget();
        std::mem::swap(&mut self.census, census);
        for start in rows.clone().step_by(scratch.zeros.len()) {
            block.focus(start..rows.end.min(start + scratch.zeros.len()));
            self.add(block, scratch)?;
        }
        std::mem::swap(&mut self.census, census);
        Ok(())
    }

    pub fn add(&mut self, block: &Block<'_>, scratch: &mut Scratch) -> Result<()> {
        if self.summary.rows == 0 {
            for (shift, column) in self.summary.shift[1..].iter_mut().zip(&block.design.dense) {
                *shift = central_value(block.value(column.value).hi);
            }
        }
        self.summary.rows = self.summary.rows.saturating_add(block.counted_rows());
        self.summary.log_weights += block.log_weights();
        self.weight +=
            block.weights().map_or(Double::from(block.rows as f64), |hi| kernel::sum(Slice { hi, lo: &scratch.zeros }));
        self.load(block, scratch);

        let (left, right, padded) = (scratch.left(), &scratch.plain, block.rows.next_multiple_of(LANES));
        let crossed = self.summary.shift.len() - block.design.responses;
        match self.kernel {
            Kernel::Fast => kernel::add_products(&mut self.summary.dense.0.hi, &left[0], &right[0], padded, crossed),
            Kernel::Exact => {
                kernel::add_exact_products(&mut self.summary.dense, left.each_ref(), right.each_ref(), padded, crossed)
            }
        }

        self.blocks += 1;
        if self.kernel == Kernel::Fast && self.blocks.is_multiple_of(BLOCKS_PER_FLUSH) {
            let settled = self.settled.get_or_insert_with(|| Symmetric::zeros(self.summary.shift.len()));
            kernel::drain(settled.0.all_mut(), &mut self.summary.dense.0.hi);
        }
        if !block.design.groupings.is_empty() {
            self.census.count(block, &mut self.summary.cells);
            self.summary.grow(block.design)?;
        }
        if !block.design.families.is_empty() {
            self.add_families(block, scratch);
            self.add_pairs(block, scratch);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Summary {
        if let Some(mut settled) = self.settled {
            kernel::drain(settled.0.all_mut(), &mut self.summary.dense.0.hi);
            self.summary.dense = settled;
        }
        // The total weight must equal the sum over any factor's levels to every digit.
        self.summary.dense.set(0, 0, self.weight);
        if self.kernel == Kernel::Fast {
            (1..self.summary.shift.len())
                .for_each(|slot| self.summary.rounded[slot] = self.summary.dense.get(slot, slot).0);
        }
        self.summary
    }

    /// Fills the slots with the block's shifted columns, padded with zeros to whole vectors.
    fn load(&self, block: &Block<'_>, scratch: &mut Scratch) {
        let Scratch { plain, weighted, zeros, .. } = scratch;
        let rows = block.rows;
        plain[0].column_mut(0, rows).fill(1.0);
        for (slot, column) in (1..).zip(&block.design.dense) {
            match self.kernel {
                Kernel::Fast => kernel::shift_rounded(
                    plain[0].column_mut(slot, rows),
                    block.value(column.value),
                    self.summary.shift[slot].into(),
                ),
                Kernel::Exact => {
                    kernel::shift(wide(plain, slot, rows), block.value(column.value), self.summary.shift[slot])
                }
            }
        }
        if let Some(weights) = block.weights() {
            for slot in 0..plain[0].count() {
                let hi = plain[0].column(slot, rows);
                match self.kernel {
                    Kernel::Fast => kernel::multiply_rounded(weighted[0].column_mut(slot, rows), hi, weights),
                    Kernel::Exact => kernel::multiply(
                        wide(weighted, slot, rows),
                        Slice { hi, lo: plain[1].column(slot, rows) },
                        Slice { hi: weights, lo: zeros },
                    ),
                }
            }
        }
        if !rows.is_multiple_of(LANES) {
            for columns in plain.iter_mut().chain(weighted) {
                (0..columns.count())
                    .for_each(|slot| columns.column_mut(slot, rows.next_multiple_of(LANES))[rows..].fill(0.0));
            }
        }
    }

    fn add_families(&mut self, block: &Block<'_>, scratch: &mut Scratch) {
        let (width, mut rows) = (self.summary.width(), std::mem::take(&mut scratch.rows));
        for (target, columns) in [&mut rows.hi, &mut rows.lo].into_iter().zip(scratch.left()) {
            kernel::transpose(target, width, columns.values(), columns.stride(), [columns.count(), block.rows]);
        }
        for (family, sums) in block.design.families.iter().zip(&mut self.summary.with_dense) {
            let multipliers = family.multiplier.as_ref().map(|multiplier| block.value(multiplier.value));
            kernel::add_rows_to_cells(sums, &self.census.rows[family.grouping], multipliers, &rows, width);
        }
        scratch.rows = rows;
    }

    fn add_pairs(&mut self, block: &Block<'_>, scratch: &mut Scratch) {
        let (design, rows) = (block.design, block.rows);
        for ((first, second), pairs) in family_pairs(design).zip(&mut self.summary.pairs) {
            let (first, second) = (&design.families[first], &design.families[second]);
            let same_cell = first.grouping == second.grouping;
            let cells = self.census.rows[first.grouping]
                .iter()
                .zip(&self.census.rows[second.grouping])
                .map(|(&a, &b)| (a, if same_cell { 0 } else { b }));
            let multipliers =
                [first, second].into_iter().filter_map(|family| Some(block.value(family.multiplier.as_ref()?.value)));
            let mut factors = multipliers.chain(block.weights().map(|hi| Slice { hi, lo: &scratch.zeros[..rows] }));
            let Some(mut product) = factors.next() else {
                // Counts are exact in the high part alone.
                cells.for_each(|(a, b)| pairs.at(a, b).0 += 1.0);
                continue;
            };
            for (factor, room) in factors.zip(&mut scratch.products) {
                kernel::multiply(room.slice_mut(0, rows), product, factor);
                product = room.slice(0, rows);
            }
            cells.enumerate().for_each(|(row, (a, b))| *pairs.at(a, b) += product.get(row));
        }
    }
}

/// Of a few spread-out values, the one nearest their mean. As a shift, a value of the column
/// itself turns a constant column into exact zeros, and keeps whole numbers whole.
fn central_value(values: &[f64]) -> f64 {
    let sample = || values.iter().copied().step_by(values.len().div_ceil(32));
    let mean = sample().sum::<f64>() / sample().len() as f64;
    sample().fold(values[0], |best, value| if (value - mean).abs() < (best - mean).abs() { value } else { best })
}

//! A table of any length, reduced to its weighted sums of products.
//!
//! XᵀX is a sum of one outer product per row, so summaries add: over threads, files and machines.
//! Dense columns are summed about a *shift* near their mean, which keeps an offset such as a
//! timestamp's from eating their digits. Everything that involves a level is summed in double-double.

mod accumulate;
mod accuracy;
mod cells;
mod collect;
mod narrow;
mod pairs;
mod restrict;
mod saved;
mod sparse;

pub(crate) use accumulate::{Accumulator, Kernel, Scratch};
pub(crate) use accuracy::MARGIN;
pub(crate) use cells::{Cells, Census, CountCells, check_size, merge_cells};
pub(crate) use collect::{Summaries, Summarize, Sums, check_room, solve_accurately, solve_even_without_rows, total_of};
pub(crate) use narrow::SumNarrowGroups;
use pairs::Pairs;
pub(crate) use restrict::Embedding;
pub(crate) use saved::SavedSummary;

use serde::{Deserialize, Serialize};

use crate::{
    Result,
    design::Design,
    double::{Double, Doubles, Slice, Symmetric},
    kernel, limits,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Summary {
    /// The rows that count, each as often as its frequency says.
    pub rows: u64,
    /// Σ ln w over the inverse variances, for the likelihood.
    pub log_weights: f64,
    /// What is subtracted from each of the *slots*: a column of ones, then the design's dense columns.
    pub shift: Vec<f64>,
    /// Σ w·uᵢuⱼ over the shifted slots. No fit needs the product of two different responses, so that has no meaning here.
    pub dense: Symmetric,
    /// For each slot, the part of its sum of squares that the fast kernel added. Its rounding errors scale with this.
    pub rounded: Vec<f64>,
    /// By grouping.
    pub cells: Vec<Cells>,
    /// By family: for each cell, Σ w·v·uⱼ over the slots, where v is the family's multiplier.
    with_dense: Vec<Doubles>,
    /// Σ w·v·v′ for each pair of families, in the order of [`family_pairs`].
    pairs: Vec<Pairs>,
}

/// The pairs of families whose products need a table. An indicator's square is in `with_dense` already.
fn family_pairs(design: &Design) -> impl Iterator<Item = (usize, usize)> {
    let pairs = (0..design.families.len()).flat_map(|first| (0..=first).map(move |second| (first, second)));
    pairs.filter(|&(first, second)| first != second || design.families[first].multiplier.is_some())
}

impl Summary {
    pub fn empty(design: &Design) -> Self {
        let slots = design.dense.len() + 1;
        Self {
            rows: 0,
            log_weights: 0.0,
            shift: vec![0.0; slots],
            dense: Symmetric::zeros(slots),
            rounded: vec![0.0; slots],
            cells: vec![Cells::default(); design.groupings.len()],
            with_dense: vec![Doubles::default(); design.families.len()],
            pairs: family_pairs(design).map(|_| Pairs::default()).collect(),
        }
    }

    /// The total weight.
    pub fn weight(&self) -> Double {
        self.dense.get(0, 0)
    }

    /// The same, with its rounding known to be harmless.
    pub fn trusted(mut self) -> Self {
        self.rounded.fill(0.0);
        self
    }

    pub fn mean(&self, slot: usize) -> f64 {
        self.shift[slot] + (self.dense.get(slot, 0) / self.weight()).0
    }

    /// The kernel for another pass over the same rows: the one that these sums needed.
    pub fn kernel(&self) -> Kernel {
        if self.rounded.iter().any(|&rounded| rounded > 0.0) { Kernel::Fast } else { Kernel::Exact }
    }

    /// The length of a cell's row in `with_dense`, padded to whole vectors.
    fn width(&self) -> usize {
        self.shift.len().next_multiple_of(kernel::LANES)
    }

    /// The products of one cell of a family with the slots.
    pub fn with_dense(&self, family: usize, cell: usize) -> Slice<'_> {
        self.with_dense[family].slice(cell * self.width(), self.shift.len())
    }

    /// Visits the product of each two (family, cell) columns that share a row.
    pub fn for_each_pair(&self, design: &Design, mut visit: impl FnMut((usize, usize), (usize, usize), Double)) {
        for (index, family) in design.families.iter().enumerate().filter(|(_, family)| family.multiplier.is_none()) {
            (0..self.cells[family.grouping].len())
                .for_each(|cell| visit((index, cell), (index, cell), self.with_dense(index, cell).get(0)));
        }
        for ((first, second), pairs) in family_pairs(design).zip(&self.pairs) {
            let same_cell = design.families[first].grouping == design.families[second].grouping;
            pairs.iter().for_each(|(a, b, sum)| {
                visit((first, a as usize), (second, if same_cell { a } else { b } as usize), sum)
            });
        }
    }

    /// How many columns it has sums for.
    fn columns(&self, design: &Design) -> usize {
        design.dense.len() + design.families.iter().map(|family| self.cells[family.grouping].len()).sum::<usize>()
    }

    /// Gives each new cell its row of sums.
    fn make_room(&mut self, design: &Design) {
        let width = self.width();
        design
            .families
            .iter()
            .zip(&mut self.with_dense)
            .for_each(|(family, sums)| sums.resize(self.cells[family.grouping].len() * width));
    }

    /// The same, unless there are now too many.
    fn grow(&mut self, design: &Design) -> Result<()> {
        check_size(design, limits::COEFFICIENTS, |grouping| self.cells[grouping].len()).map(|()| self.make_room(design))
    }

    /// Adds the rows of `other`, a summary of the same design.
    pub fn merge(&mut self, design: &Design, mut other: Self) -> Result<()> {
        if other.rows == 0 {
            return Ok(());
        }
        if self.rows == 0 {
            *self = other;
            return Ok(());
        }
        self.rows = self.rows.saturating_add(other.rows);
        self.log_weights += other.log_weights;
        self.rounded.iter_mut().zip(&other.rounded).for_each(|(rounded, more)| *rounded += more);

        let delta: Doubles = other
            .shift
            .iter()
            .zip(&self.shift)
            .map(|(&theirs, &ours)| Double::from(theirs) - Double::from(ours))
            .collect();
        let sums: Doubles = (0..delta.len()).map(|slot| other.dense.get(slot, 0)).collect();
        self.dense.add_translated(&other.dense, sums.all(), other.weight(), delta.all());

        let places: Vec<Vec<u32>> = self
            .cells
            .iter_mut()
            .zip(std::mem::take(&mut other.cells))
            .map(|(cells, more)| merge_cells(cells, more))
            .collect();
        self.grow(design)?;
        let width = self.width();
        for (index, family) in design.families.iter().enumerate() {
            for (cell, &place) in places[family.grouping].iter().enumerate() {
                let (theirs, start) = (other.with_dense(index, cell), place as usize * width);
                kernel::add_scaled(self.with_dense[index].slice_mut(start, width), Double::ONE, theirs);
                kernel::add_scaled(self.with_dense[index].slice_mut(start, width), theirs.get(0), delta.all());
            }
        }
        for ((first, second), (ours, theirs)) in family_pairs(design).zip(self.pairs.iter_mut().zip(&other.pairs)) {
            let (first, second) = (design.families[first].grouping, design.families[second].grouping);
            for (a, b, sum) in theirs.iter() {
                *ours.at(places[first][a as usize], if first == second { 0 } else { places[second][b as usize] }) +=
                    sum;
            }
        }
        Ok(())
    }
}

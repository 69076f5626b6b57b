//! A summary as the model file holds it.

use serde::{Deserialize, Serialize};

use super::{Cells, Summary, family_pairs, pairs::Listed};
use crate::{
    design::Design,
    double::{Doubles, Symmetric},
};

#[derive(Serialize, Deserialize)]
pub struct SavedSummary {
    rows: u64,
    log_weights: f64,
    shift: Vec<f64>,
    dense: Symmetric,
    rounded: Vec<f64>,
    /// By family: a row of slots for each cell.
    with_dense: Vec<Doubles>,
    /// By pair of families.
    pairs: Vec<Listed>,
}

impl SavedSummary {
    pub fn new(summary: &Summary, design: &Design) -> Self {
        let unpadded = |family: usize| {
            let cells = 0..summary.cells[design.families[family].grouping].len();
            cells.flat_map(|cell| summary.with_dense(family, cell).iter()).collect()
        };
        Self {
            rows: summary.rows,
            log_weights: summary.log_weights,
            shift: summary.shift.clone(),
            dense: summary.dense.clone(),
            rounded: summary.rounded.clone(),

            with_dense: (0..design.families.len()).map(unpadded).collect(),
            pairs: summary.pairs.iter().cloned().map(Listed::from).collect(),
        }
    }

    /// The summary, unless its shape is not that of `design`.
    pub fn restore(self, design: &Design, cells: &[Cells]) -> Option<Summary> {
        let slots = design.dense.len() + 1;
        let fits = self.rows > 0
            && [self.shift.len(), self.rounded.len()] == [slots; 2]
            && self.dense.0.has_len(Symmetric::start(slots))
            && self.with_dense.len() == design.families.len()
            && self.pairs.len() == family_pairs(design).count();
        let empty = fits.then(|| Summary::empty(design))?;
        let mut summary = Summary {
            rows: self.rows,
            log_weights: self.log_weights,
            shift: self.shift,
            dense: self.dense,
            rounded: self.rounded,
            cells: cells.to_vec(),
            ..empty
        };
        summary.grow(design).ok()?;
        let width = summary.width();
        let count = |family: usize| summary.cells[design.families[family].grouping].len();
        for (family, (sums, saved)) in summary.with_dense.iter_mut().zip(self.with_dense).enumerate() {
            saved.has_len(count(family) * slots).then_some(())?;
            saved.iter().enumerate().for_each(|(at, sum)| sums.set(at / slots * width + at % slots, sum));
        }
        for ((first, second), (pairs, saved)) in family_pairs(design).zip(summary.pairs.iter_mut().zip(self.pairs)) {
            *pairs = saved
                .iter()
                .all(|&(a, b, ..)| (a as usize) < count(first) && (b as usize) < count(second))
                .then(|| saved.into())?;
        }
        Some(summary)
    }
}

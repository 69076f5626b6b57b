//! Whether the fast kernel's rounding can matter.
//!
//! Its sums are off by about 1e-16 of their columns' lengths. A solution magnifies that by the
//! inverse of the least eigenvalue of the columns' correlations, so a floor under that eigenvalue
//! is a floor under the digits.

use faer::{Mat, Par, linalg::triangular_solve::solve_lower_triangular_in_place};

use super::Summary;
use crate::{
    Control, Result,
    design::Design,
    kernel::{cholesky, mirror_upper},
};

/// The least eigenvalue that is allowed, which leaves about eleven digits.
pub const MARGIN: f64 = 1e-4;

impl Summary {
    /// Whether the dense predictors, together with any one response, are that far from dependent.
    pub(super) fn dense_columns_are_apart(&self, design: &Design, control: Control<'_>) -> Result<bool> {
        let square = |slot: usize| self.dense.get(slot, slot).0;
        // A constant column is exactly zero once shifted, so it has no rounding to magnify.
        let slots: Vec<usize> = (1..self.shift.len()).filter(|&slot| square(slot) != 0.0).collect();
        let scales: Vec<f64> = slots.iter().map(|&slot| square(slot).sqrt().recip()).collect();
        let means: Vec<f64> = slots
            .iter()
            .zip(&scales)
            .map(|(&slot, scale)| self.dense.get(slot, 0).0 * scale / self.weight().0.sqrt())
            .collect();
        let product = |row: &[f64], i: usize, j: usize| row[slots[j]] * scales[i] * scales[j] - means[i] * means[j];
        let diagonal = |i: usize| {
            let own = product(self.dense.row(slots[i]).hi, i, i);
            // The last term covers the rounding of the centring.
            own - MARGIN * own.max(self.rounded[slots[i]] / square(slots[i])) - 1e-12
        };
        let size = slots.partition_point(|&slot| slot < self.shift.len() - design.responses);
        let mut matrix = Mat::zeros(size, size);
        for (i, &slot) in slots[..size].iter().enumerate() {
            let (row, target) = (self.dense.row(slot).hi, matrix.col_as_slice_mut(i));
            (0..i).for_each(|j| target[j] = product(row, i, j));
            target[i] = diagonal(i);
        }
        mirror_upper(&mut matrix);
        let Some(factor) = cholesky(matrix, control)? else { return Ok(false) };
        let mut across =
            Mat::from_fn(size, slots.len() - size, |j, at| product(self.dense.row(slots[size + at]).hi, size + at, j));
        solve_lower_triangular_in_place(factor.as_ref(), across.as_mut(), Par::Seq);
        Ok((size..)
            .zip(across.col_iter())
            .all(|(response, explained)| explained.squared_norm_l2() < diagonal(response)))
    }
}

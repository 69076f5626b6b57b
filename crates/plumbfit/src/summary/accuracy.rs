//! Whether the fast kernel's rounding can matter.
//!
//! Its sums are off by about 1e-16 of their columns' lengths. A solution magnifies that by the
//! inverse of the least eigenvalue of the columns' correlations, so a floor under that eigenvalue
//! is a floor under the digits.

use faer::Mat;

use super::Summary;
use crate::solve::{cholesky, mirror_upper};

/// The least eigenvalue that is allowed, which leaves about eleven digits.
pub const MARGIN: f64 = 1e-4;

impl Summary {
    /// Whether the dense columns, the responses among them, are that far from dependent.
    pub(super) fn dense_columns_are_apart(&self) -> bool {
        let square = |slot: usize| self.dense.get(slot, slot).0;
        // A constant column is exactly zero once shifted, so it has no rounding to magnify.
        let slots: Vec<usize> = (1..self.shift.len()).filter(|&slot| square(slot) != 0.0).collect();
        let scales: Vec<f64> = slots.iter().map(|&slot| square(slot).sqrt().recip()).collect();
        let means: Vec<f64> = slots
            .iter()
            .zip(&scales)
            .map(|(&slot, scale)| self.dense.get(slot, 0).0 * scale / self.weight().0.sqrt())
            .collect();
        let mut matrix = Mat::zeros(slots.len(), slots.len());
        for (i, &slot) in slots.iter().enumerate() {
            let (row, target) = (self.dense.row(slot).hi, matrix.col_as_slice_mut(i));
            (0..=i).for_each(|j| target[j] = row[slots[j]] * scales[i] * scales[j] - means[i] * means[j]);
            // The last term covers the rounding of the centring just above.
            target[i] -= MARGIN * target[i].max(self.rounded[slot] / square(slot)) + 1e-12;
        }
        mirror_upper(&mut matrix);
        cholesky(matrix).is_some()
    }
}

//! Products with a symmetric matrix of double-doubles.

use super::{add_scaled, dot, multiply};
use crate::double::{Double, Doubles, Slice, Symmetric};

impl Symmetric {
    /// The leading block of the matrix times `x`.
    pub fn times(&self, x: Slice<'_>) -> Doubles {
        let mut product = Doubles::zeros(x.len());
        for i in 0..x.len() {
            product.set(i, dot(self.row(i), x.first(i + 1)));
            add_scaled(product.slice_mut(0, i), x.get(i), self.row(i).first(i));
        }
        product
    }

    /// xᵀ·M·x, for the leading block M of the matrix.
    pub fn quadratic(&self, x: Slice<'_>) -> Double {
        // Whole rows are added, diagonal included, which counts that twice in all.
        let (mut half, mut diagonal) = (Doubles::zeros(x.len()), Doubles::zeros(x.len()));
        for (i, value) in x.iter().enumerate().filter(|(_, value)| value.0 != 0.0) {
            add_scaled(half.slice_mut(0, i + 1), value, self.row(i));
            diagonal.set(i, self.get(i, i));
        }
        let mut twice = Doubles::zeros(x.len());
        multiply(twice.all_mut(), diagonal.all(), x);
        dot(half.all(), x) * Double::from(2.0) - dot(twice.all(), x)
    }

    /// Adds Σw·(u + δ)(u + δ)ᵀ, given `other` = Σw·uuᵀ, `sums` = Σw·u and `weight` = Σw.
    pub fn add_translated(&mut self, other: &Self, sums: Slice<'_>, weight: Double, delta: Slice<'_>) {
        let mut moved = sums.to_owned();
        add_scaled(moved.all_mut(), weight, delta);
        for i in 0..sums.len() {
            add_scaled(self.row_mut(i), Double::ONE, other.row(i));
            add_scaled(self.row_mut(i), delta.get(i), moved.slice(0, i + 1));
            add_scaled(self.row_mut(i), sums.get(i), delta.first(i + 1));
        }
    }
}

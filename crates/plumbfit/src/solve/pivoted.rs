//! Cholesky in double-double, taking next the column that has most left beside its own rounding.
//!
//! In their given order, neighbours such as a spectrum's wavelengths give pivots that are mostly rounding, behind which
//! what later columns add cannot be seen.

use faer::Mat;

use super::Products;
use crate::{
    Control, Result,
    double::{Double, Doubles},
    kernel,
};

/// The share of its length that a chosen column must add. With less, slopes would cancel beyond the digits of `f64`.
const LEAST_SHARE: f64 = 1e-10;

struct Factor {
    /// In the order in which they were taken.
    kept: Vec<usize>,
    /// Of each column and response, along what each of the kept columns added.
    coordinates: Vec<Doubles>,
    /// The squares of what is left.
    left: Vec<Double>,
}

/// It goes on while some column has more left than its `floor`.
fn factor(products: &Products, floor: impl Fn(usize) -> f64, control: Control<'_>) -> Result<Factor> {
    let all = 0..products.responses().end;
    let mut coordinates = vec![Doubles::default(); all.len()];
    let mut left: Vec<Double> = all.map(|j| products.gram.get(j, j)).collect();
    let floors: Vec<f64> = (0..products.size).map(floor).collect();
    let (mut open, mut kept): (Vec<usize>, _) = ((0..products.size).collect(), Vec::new());
    loop {
        control.carry_on()?;
        let clearance = |j: usize| left[j].0.sqrt() / floors[j];
        open.retain(|&j| clearance(j) > 1.0);
        let Some(at) = (0..open.len()).rev().max_by(|&a, &b| clearance(open[a]).total_cmp(&clearance(open[b]))) else {
            break;
        };
        let pivot = open.remove(at);
        let length = left[pivot].sqrt();
        let inverse = Double::ONE / length;
        for j in open.iter().copied().chain(products.responses()) {
            let entry =
                (products.gram.get(j, pivot) - kernel::dot(coordinates[j].all(), coordinates[pivot].all())) * inverse;
            coordinates[j].extend([entry]);
            left[j] -= entry * entry;
        }
        coordinates[pivot].extend([length]);
        kept.push(pivot);
    }
    Ok(Factor { kept, coordinates, left })
}

/// Columns that span all the others, and are as far from dependent as may be; in their given order.
pub fn choose(products: &Products, control: Control<'_>) -> Result<Vec<usize>> {
    let floor = |j: usize| (4.0 * products.rounding(j, &[], &[])).max(LEAST_SHARE * products.square(j).sqrt());
    let mut kept = factor(products, floor, control)?.kept;
    kept.sort_unstable();
    Ok(kept)
}

/// The columns and responses in an orthonormal basis of the columns' span. And each response's RSS.
pub fn square_root(products: &Products, control: Control<'_>) -> Result<(Mat<f64>, Vec<f64>)> {
    let Factor { kept, coordinates, left } = factor(products, |j| products.rounding(j, &[], &[]), control)?;
    let rest = |response: usize| {
        let mut slopes = coordinates[response].hi.clone();
        for (i, &column) in kept.iter().enumerate().rev() {
            let slope = slopes[i] / coordinates[column].hi[i];
            kernel::add_scaled_rounded(&mut slopes[..i], -slope, &coordinates[column].hi[..i]);
            slopes[i] = slope;
        }
        let residual = left[response].0.sqrt();
        let is_real = residual > products.rounding(response, &kept, &slopes) || products.is_visible(response, residual);
        if is_real { left[response].0 } else { 0.0 }
    };
    let root = Mat::from_fn(kept.len(), left.len(), |i, j| coordinates[j].hi.get(i).copied().unwrap_or(0.0));
    Ok((root, products.responses().map(rest).collect()))
}

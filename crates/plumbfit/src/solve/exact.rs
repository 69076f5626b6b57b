//! G = L·D·Lᵀ in double-double, one column at a time, dropping each that depends on earlier ones.

use faer::Mat;

use super::{Products, Regression, Root, Solution};
use crate::{
    Control, Result,
    double::{Double, Doubles, Slice, Symmetric},
    kernel,
};

/// The factors of a positive definite matrix, which grows by a row and a column at a time.
#[derive(Default)]
pub struct Factors {
    /// L, with D in place of its diagonal of ones.
    triangle: Symmetric,
    inverse_pivots: Doubles,
}

/// What the factors make of a new column.
pub struct Border {
    /// Its row of L.
    row: Doubles,
    /// G⁻¹ times its products with the earlier columns.
    pub solved: Doubles,
    /// Its entry of D.
    pub pivot: Double,
}

impl Factors {
    /// Works out the column whose `products` with the earlier ones, and whose `square`, are given.
    pub fn border(&self, mut products: Doubles, square: Double) -> Border {
        let size = products.len();
        let below = |i: usize| -> Slice<'_> { self.triangle.row(i).first(i) };
        for i in 0..size {
            products.set(i, products.get(i) - kernel::dot(below(i), products.slice(0, i)));
        }
        let mut row = Doubles::zeros(size);
        kernel::multiply(row.all_mut(), products.all(), self.inverse_pivots.all());
        let mut solved = row.clone();
        for i in (0..size).rev() {
            let known = -solved.get(i);
            kernel::add_scaled(solved.slice_mut(0, i), known, below(i));
        }
        Border { pivot: square - kernel::dot(row.all(), products.all()), row, solved }
    }

    pub fn push(&mut self, border: &Border) {
        self.triangle.0.extend(border.row.iter().chain([border.pivot]));
        self.inverse_pivots.extend([Double::ONE / border.pivot]);
    }
}

/// Borders each column and response in turn. `visit` also learns whether its residuals are within
/// rounding; a column whose residuals are not is kept. The kept columns are returned.
fn eliminate(
    products: &Products,
    control: Control<'_>,
    mut visit: impl FnMut(usize, Border, bool),
) -> Result<Vec<usize>> {
    let (mut factors, mut kept) = (Factors::default(), Vec::new());
    for column in 0..products.responses().end {
        control.carry_on()?;
        let mut border = factors.border(
            kept.iter().map(|&other| products.gram.get(column, other)).collect(),
            products.gram.get(column, column),
        );
        let is_exact = border.pivot.0.max(0.0).sqrt() <= products.rounding(column, &kept, &border.solved.hi);
        if is_exact {
            border.pivot = Double::ZERO;
        } else if column < products.size {
            factors.push(&border);
            kept.push(column);
        }
        visit(column, border, is_exact);
    }
    Ok(kept)
}

pub fn solve(products: &Products, control: Control<'_>) -> Result<Solution> {
    let (mut dependent, mut responses) = (Vec::new(), Vec::new());
    // The rows of D^-½·L⁻¹: each is a kept column less its regression on the earlier ones.
    let mut inverse = Symmetric::default();
    let kept = eliminate(products, control, |column, border, is_exact| {
        if column < products.size && !is_exact {
            let scale = Double::ONE / border.pivot.sqrt();
            inverse.0.extend(border.solved.iter().map(|slope| -slope * scale).chain([scale]));
        } else {
            let regression = Regression { column, slopes: border.solved, left_over: border.pivot, is_exact };
            if column < products.size { dependent.push(regression) } else { responses.push(regression) }
        }
    })?;
    let part = |values: &[f64]| {
        Mat::from_fn(kept.len(), kept.len(), |i, j| if j <= i { values[Symmetric::start(i) + j] } else { 0.0 })
    };
    let root = Root::new(part(&inverse.0.hi), Some(part(&inverse.0.lo)));
    Ok(Solution { kept, dependent, responses, root })
}

/// √D·Lᵀ: the columns and responses in an orthonormal basis of the columns' span. And each response's RSS.
pub fn square_root(products: &Products, control: Control<'_>) -> Result<(Mat<f64>, Vec<f64>)> {
    let (mut rows, mut lengths, mut rest) = (Vec::new(), Vec::new(), Vec::new());
    eliminate(products, control, |column, Border { mut row, pivot, .. }, is_exact| {
        if column >= products.size {
            rest.push(pivot.0);
        } else if !is_exact {
            row.hi.push(1.0);
            lengths.push(pivot.0.sqrt());
        }
        rows.push(row.hi);
    })?;
    Ok((Mat::from_fn(lengths.len(), rows.len(), |i, j| rows[j].get(i).map_or(0.0, |share| share * lengths[i])), rest))
}

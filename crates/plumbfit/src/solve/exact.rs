//! G = L·D·Lᵀ in double-double, one column at a time, dropping each that depends on earlier ones.

use faer::Mat;

use super::{Loss, Products, Regression, Root, Solution};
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

/// With `chosen` columns, which must be in order, no others are kept.
pub fn solve(products: &Products, chosen: Option<&[usize]>, control: Control<'_>) -> Result<Solution> {
    let is_spare =
        |column: usize| column < products.size && chosen.is_some_and(|chosen| chosen.binary_search(&column).is_err());
    let mut order: Vec<usize> = (0..products.responses().end).collect();
    order[..products.size].sort_by_key(|&column| is_spare(column));
    let (mut factors, mut kept, mut dependent, mut responses) =
        (Factors::default(), Vec::new(), Vec::new(), Vec::new());
    // The rows of D^-½·L⁻¹: each is a kept column less its regression on the earlier ones.
    let mut inverse = Symmetric::default();
    for column in order {
        control.carry_on()?;
        let border = factors.border(
            kept.iter().map(|&other| products.gram.get(column, other)).collect(),
            products.gram.get(column, column),
        );
        let residual = border.pivot.0.max(0.0).sqrt();
        let is_exact = is_spare(column) || residual <= products.rounding(column, &kept, &border.solved.hi);
        if column < products.size && !is_exact {
            let scale = Double::ONE / border.pivot.sqrt();
            inverse.0.extend(border.solved.iter().map(|slope| -slope * scale).chain([scale]));
            factors.push(&border);
            kept.push(column);
        } else {
            let left_over = if is_exact { Double::ZERO } else { border.pivot };
            // What is left is known only to the rounding of the squares that cancelled.
            let blur = f64::EPSILON * products.reach(&kept, &border.solved.hi);
            let loss = match is_exact && products.is_visible(column, residual.max(blur)) {
                false => Loss::None,
                true if residual > 4.0 * blur => Loss::Certain,
                true => Loss::Possible,
            };
            let regression = Regression { column, slopes: border.solved, left_over, is_exact, loss };
            if column < products.size { dependent.push(regression) } else { responses.push(regression) }
        }
    }
    let part = |values: &[f64]| {
        Mat::from_fn(kept.len(), kept.len(), |i, j| if j <= i { values[Symmetric::start(i) + j] } else { 0.0 })
    };
    let root = Root::new(part(&inverse.0.hi), Some(part(&inverse.0.lo)));
    dependent.sort_by_key(|regression| regression.column);
    Ok(Solution { kept, dependent, responses, root, is_pivoted: chosen.is_some() })
}

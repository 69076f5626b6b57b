//! The columns for coordinate descent as their cross-products, where a step costs O(p) whatever the number of rows.

use faer::Mat;

use super::lasso::Coordinates;
use crate::kernel;

pub struct Gram<'a> {
    pub products: &'a Mat<f64>,
    /// Xᵀy and yᵀy.
    pub across: Vec<f64>,
    pub total: f64,
    pub correlations: Vec<f64>,
}

impl Coordinates for Gram<'_> {
    fn size(&self) -> usize {
        self.across.len()
    }

    fn square(&self, j: usize) -> f64 {
        self.products[(j, j)]
    }

    fn products(&self, columns: &[usize], others: &[Option<usize>]) -> Vec<Vec<f64>> {
        let of = |j: usize| others.iter().map(|other| other.map_or(0.0, |i| self.products[(i, j)])).collect();
        columns.iter().copied().map(of).collect()
    }

    fn step_cost(&self, _: usize) -> usize {
        self.size()
    }

    fn product_cost(&self, _: usize, count: usize) -> usize {
        4 * count
    }

    fn correlation(&self, j: usize) -> f64 {
        self.correlations[j]
    }

    fn advance(&mut self, j: usize, step: f64) {
        kernel::add_scaled_rounded(&mut self.correlations, -step, self.products.col_as_slice(j));
    }

    fn refresh(&mut self, slopes: &[f64]) -> f64 {
        self.correlations.clone_from(&self.across);
        slopes.iter().enumerate().filter(|&(_, &slope)| slope != 0.0).for_each(|(j, &slope)| self.advance(j, slope));
        self.total - kernel::dot_rounded(slopes, &self.across) - kernel::dot_rounded(slopes, &self.correlations)
    }
}

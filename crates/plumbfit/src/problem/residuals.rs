//! The columns for coordinate descent as they are, where a step costs as much as the column has entries.

use super::{
    lasso::{Coordinates, Descent},
    view::{PANEL_WIDTH, View},
};
use crate::kernel::dot_rounded as dot;

/// About half of a core's own cache.
const CACHED_ENTRIES: usize = 64_000;

/// From this many entering columns on, dense ones go through matrix products.
const MANY_COLUMNS: usize = 12;

impl View<'_> {
    fn pays_to_multiply(&self, count: usize) -> bool {
        self.is_dense && count >= MANY_COLUMNS
    }

    /// As [`Coordinates::products`].
    fn products_by_panels(&self, columns: &[usize], others: &[Option<usize>]) -> Vec<Vec<f64>> {
        let mut weighted = self.panel(columns.iter().copied());
        for at in 0..columns.len() {
            weighted.col_as_slice_mut(at).iter_mut().zip(&self.weights).for_each(|(value, weight)| *value *= weight);
        }
        let mut products = vec![vec![0.0; others.len()]; columns.len()];
        let filled: Vec<(usize, usize)> = others.iter().enumerate().filter_map(|(at, &i)| Some((at, i?))).collect();
        for some in filled.chunks(PANEL_WIDTH) {
            let block = self.panel(some.iter().map(|&(_, i)| i)).transpose() * &weighted;
            for (products, block) in products.iter_mut().zip(block.col_iter()) {
                some.iter().zip(block.iter()).for_each(|(&(at, _), &product)| products[at] = product);
            }
        }
        products
    }

    /// See [`top`](super::lasso::top).
    pub fn top(&self, response: usize, positive: bool) -> f64 {
        Descent::new(self.residuals(response)).top(positive)
    }

    pub fn residuals(&self, response: usize) -> Residuals<'_> {
        Residuals { view: self, response, weighted: Vec::new(), sum: 0.0 }
    }
}

pub struct Residuals<'a> {
    view: &'a View<'a>,
    response: usize,
    /// w·r, without the centring of the steps since the last refresh; and its sum, which makes up for that.
    weighted: Vec<f64>,
    sum: f64,
}

impl Coordinates for Residuals<'_> {
    fn size(&self) -> usize {
        self.view.means.len()
    }

    fn square(&self, j: usize) -> f64 {
        self.view.squares[j]
    }

    fn products(&self, columns: &[usize], others: &[Option<usize>]) -> Vec<Vec<f64>> {
        if self.view.pays_to_multiply(columns.len()) {
            return self.view.products_by_panels(columns, others);
        }
        let View { wide, weights, weight, means, factors, squares, .. } = self.view;
        let mut products = vec![vec![0.0; others.len()]; columns.len()];
        // As many as stay in cache are written out in full, and each of the others is read once for them all.
        let together = (CACHED_ENTRIES / weights.len()).max(1);
        for (columns, products) in columns.chunks(together).zip(products.chunks_mut(together)) {
            let mut weighted = vec![vec![0.0; weights.len()]; columns.len()];
            for (&j, weighted) in columns.iter().zip(&mut weighted) {
                wide.columns[j].for_each(|row, value| weighted[row] = weights[row] * value);
            }
            for (at, i) in others.iter().enumerate().filter_map(|(at, &i)| Some((at, i?))) {
                for ((&j, weighted), products) in columns.iter().zip(&weighted).zip(&mut *products) {
                    let centred = wide.columns[i].dot(weighted) - weight * means[i] * means[j];
                    products[at] = if i == j { squares[j] } else { factors[i] * factors[j] * centred };
                }
            }
        }
        products
    }

    fn step_cost(&self, j: usize) -> usize {
        2 * self.view.wide.columns[j].values.len() + 16
    }

    fn product_cost(&self, j: usize, count: usize) -> usize {
        self.step_cost(j) * if self.view.pays_to_multiply(count) { 2 + count / 24 } else { count.div_ceil(6) }
    }

    fn correlation(&self, j: usize) -> f64 {
        self.view.factors[j] * (self.view.wide.columns[j].dot(&self.weighted) - self.view.means[j] * self.sum)
    }

    fn advance(&mut self, j: usize, step: f64) {
        let (step, weights, column) = (step * self.view.factors[j], &self.view.weights, &self.view.wide.columns[j]);
        if column.rows.is_some() {
            column.for_each(|row, value| self.weighted[row] -= step * weights[row] * value);
        } else {
            self.weighted
                .iter_mut()
                .zip(weights)
                .zip(&column.values)
                .for_each(|((target, weight), value)| *target -= step * weight * value);
        }
        self.sum -= step * self.view.weight * self.view.means[j];
    }

    fn refresh(&mut self, slopes: &[f64]) -> f64 {
        let errors = self.view.errors(self.response, slopes);
        self.weighted = self.view.weighted(&errors);
        self.sum = self.weighted.iter().sum();
        dot(&self.weighted, &errors)
    }
}

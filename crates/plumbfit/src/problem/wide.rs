//! A problem with too many columns for their cross-products, held in memory column by column.

use std::sync::OnceLock;

use super::{
    Fit, Problem, Rule, Visit,
    dual::Dual,
    lasso::{Descent, Ending},
    row_products::RowProducts,
    view::View,
};
use crate::{
    Control, Result,
    double::Double,
    kernel, limits,
    solve::{Intercept, Linear},
};

/// Up to this many rows, their products with each other may outnumber the columns' entries.
const DUAL_ROWS: usize = 2_500;

#[derive(Debug, Clone, Default)]
pub struct Column {
    /// The rows that `values` belong to, if not all.
    pub rows: Option<Vec<u32>>,
    pub values: Vec<f64>,
    pub is_indicator: bool,
}

impl Column {
    pub fn sparse(room: usize) -> Self {
        Self { rows: Some(Vec::with_capacity(room)), values: Vec::with_capacity(room), is_indicator: false }
    }

    pub fn push(&mut self, row: usize, value: f64) {
        self.rows.iter_mut().for_each(|rows| rows.push(row as u32));
        self.values.push(value);
    }

    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(usize, f64)) {
        match &self.rows {
            Some(rows) => rows.iter().zip(&self.values).for_each(|(&row, &value)| visit(row as usize, value)),
            None => self.values.iter().enumerate().for_each(|(row, &value)| visit(row, value)),
        }
    }

    pub fn dot(&self, other: &[f64]) -> f64 {
        match &self.rows {
            Some(rows) => {
                // Separate sums do not wait for each other.
                let ((rows, last_rows), (values, last)) = (rows.as_chunks::<4>(), self.values.as_chunks::<4>());
                let add = |mut sums: [f64; 4], (rows, values): (&[u32], &[f64])| {
                    sums.iter_mut()
                        .zip(rows)
                        .zip(values)
                        .for_each(|((sum, &row), value)| *sum += value * other[row as usize]);
                    sums
                };
                let sums = rows.iter().zip(values).fold([0.0; 4], |sums, (rows, values)| add(sums, (rows, values)));
                add(sums, (last_rows, last)).iter().sum()
            }
            None => kernel::dot_rounded(&self.values, other),
        }
    }

    pub fn add_to(&self, target: &mut [f64], factor: f64) {
        if self.rows.is_some() {
            self.for_each(|row, value| target[row] += factor * value)
        } else {
            kernel::add_scaled_rounded(target, factor, &self.values)
        }
    }

    /// The mean, and the sum of squares about it, under `weights` that sum to `total`.
    pub fn moments(&self, weights: &[f64], total: f64) -> (f64, f64) {
        let mean = self.dot(weights) / total;
        let (mut square, mut listed) = (0.0, 0.0);
        self.for_each(|row, value| {
            (square, listed) = (square + weights[row] * (value - mean).powi(2), listed + weights[row])
        });
        let square = square + if self.rows.is_some() { (total - listed).max(0.0) * mean * mean } else { 0.0 };
        // What is below the rounding of the mean is no variation.
        (mean, if square > 1e-26 * total * mean * mean { square } else { 0.0 })
    }
}

pub struct Wide {
    /// Less their `shifts`. A column of ones is the last, if the intercept is one.
    pub(super) columns: Vec<Column>,
    pub(super) responses: Vec<Column>,
    /// Of the columns, then the responses. With a free intercept, they keep offsets from costing digits.
    pub(super) shifts: Vec<f64>,
    pub(super) scales: Vec<f64>,
    weights: Vec<f64>,
    /// Each row's fold.
    pub(super) fold_of_row: Vec<u32>,
    folds: usize,
    /// The rows from this one on are for validation only, and are the one fold.
    pub(super) training_rows: usize,
    rows: u64,
    pub log_weights: f64,
    pub intercept: Intercept,
    pub(super) dual: OnceLock<Dual>,
}

impl Wide {
    pub fn new(
        mut columns: Vec<Column>,
        mut responses: Vec<Column>,
        rows: &super::Collected,
        intercept: Intercept,
        standardize: bool,
    ) -> Self {
        if intercept == Intercept::Column {
            columns.push(Column { rows: None, values: vec![1.0; rows.weights.len()], is_indicator: true });
        }
        let first = rows.weights.iter().position(|&weight| weight > 0.0).unwrap_or(0);
        let shift = |column: &mut Column| {
            let shift = if intercept == Intercept::Free && column.rows.is_none() { column.values[first] } else { 0.0 };
            column.values.iter_mut().for_each(|value| *value -= shift);
            shift
        };
        let shifts = columns.iter_mut().chain(&mut responses).map(shift).collect();
        let (weights, fold_of_row, folds) = (rows.weights.clone(), rows.fold_of_row.clone(), rows.folds.len());
        let mut wide = Self {
            columns,
            responses,
            shifts,
            scales: Vec::new(),
            weights,
            fold_of_row,
            folds,
            training_rows: rows.training_rows,
            rows: rows.count,
            log_weights: rows.log_weights,
            intercept,
            dual: OnceLock::new(),
        };
        let weights = wide.weights_without(None);
        let total = weights.iter().sum();
        let scale = |column: &Column| {
            let square = if standardize { column.moments(&weights, total).1 } else { 0.0 };
            super::scale(standardize, column.is_indicator, square == 0.0, (square / total).sqrt())
        };
        wide.scales = wide.columns.iter().map(scale).collect();
        wide
    }

    fn is_apart(&self) -> bool {
        self.training_rows < self.weights.len()
    }

    fn is_in(&self, fold: usize, row: usize) -> bool {
        if self.is_apart() { row >= self.training_rows } else { self.fold_of_row[row] as usize == fold }
    }

    fn masked(&self, keeps: impl Fn(usize) -> bool) -> Vec<f64> {
        self.weights.iter().enumerate().map(|(row, &weight)| if keeps(row) { weight } else { 0.0 }).collect()
    }

    pub(super) fn weights_without(&self, fold: Option<usize>) -> Vec<f64> {
        self.masked(|row| row < self.training_rows && fold.is_none_or(|fold| !self.is_in(fold, row)))
    }

    fn weights_of(&self, fold: Option<usize>) -> Vec<f64> {
        fold.map_or_else(|| self.weights_without(None), |fold| self.masked(|row| self.is_in(fold, row)))
    }

    pub fn dual(&self, control: Control<'_>) -> Result<&Dual> {
        self.dual.get().map_or_else(|| self.dual_of(&View::new(self, None, control), control), Ok)
    }

    /// The same, given the view of all the training rows.
    fn dual_of(&self, view: &View<'_>, control: Control<'_>) -> Result<&Dual> {
        self.dual.get().map_or_else(|| Dual::new(view, control).map(|dual| self.dual.get_or_init(|| dual)), Ok)
    }

    pub(super) fn entries(&self) -> usize {
        self.columns.iter().map(|column| column.values.len()).sum()
    }

    /// Whether ridge goes through the rows' products with each other, and not by conjugate gradients.
    pub(super) fn prefers_dual(&self) -> bool {
        let (rows, entries) = (self.training_rows, self.entries());
        // A few passes over sparse columns cost less than the eigenvalues of a few hundred rows.
        rows <= DUAL_ROWS && rows.pow(3) <= 2_000 * entries.max(50_000)
            || rows <= limits::WIDE_ROWS && rows * rows <= entries
    }

    /// Whether a factor of those products for each of `lambdas` costs less than their eigenvalues.
    fn prefers_factors(&self, view: &View<'_>, lambdas: &[f64]) -> bool {
        lambdas.len() <= 8 && self.prefers_dual() && self.dual.get().is_none() && Dual::can_resolve(view)
    }

    /// As [`Summed::leave_one_out`](super::Summed::leave_one_out).
    pub fn leave_one_out(&self, lambdas: &[f64], control: Control<'_>) -> Result<Vec<f64>> {
        let view = View::new(self, None, control);
        if self.prefers_factors(&view, lambdas)
            && let Some(sums) = RowProducts::new(&view, control)?.leave_one_out(&view, lambdas, control)?
        {
            return Ok(sums);
        }
        Ok(self.dual_of(&view, control)?.leave_one_out(lambdas))
    }
}

impl Problem for Wide {
    fn size(&self) -> usize {
        self.columns.len()
    }

    fn responses(&self) -> usize {
        self.responses.len()
    }

    fn rows(&self) -> u64 {
        self.rows
    }

    fn folds(&self) -> usize {
        if self.is_apart() { 1 } else { self.folds }
    }

    fn fold_weight(&self, fold: Option<usize>) -> f64 {
        self.weights_of(fold).iter().sum()
    }

    fn mean_square(&self) -> f64 {
        View::new(self, None, Control::default().alone()).squares.iter().sum::<f64>() / self.size() as f64
    }

    fn top(&self, response: usize, positive: bool) -> f64 {
        View::new(self, None, Control::default().alone()).top(response, positive)
    }

    fn variation(&self, fold: Option<usize>, response: usize, centred: bool) -> f64 {
        let (weights, total) = (self.weights_of(fold), self.fold_weight(fold));
        match (centred, self.responses[response].moments(&weights, total)) {
            (true, (_, 0.0)) => f64::NAN,
            (true, (_, square)) => square,
            (false, (mean, square)) => square + total * (mean + self.shifts[self.size() + response]).powi(2),
        }
    }

    fn squared_error(&self, fold: Option<usize>, response: usize, linear: &Linear) -> f64 {
        let mut errors = self.responses[response].values.clone();
        let mut offset = linear.intercept - Double::from(self.shifts[self.size() + response]);
        for ((column, &slope), &shift) in
            self.columns.iter().zip(&linear.slopes.hi).zip(&self.shifts).filter(|((_, slope), _)| **slope != 0.0)
        {
            column.add_to(&mut errors, -slope);
            offset += Double::from(slope) * Double::from(shift);
        }
        errors.iter().zip(self.weights_of(fold)).map(|(error, weight)| weight * (error - offset.0).powi(2)).sum()
    }

    fn solve(&self, rule: Rule, lambda: f64, control: Control<'_>) -> Result<Vec<Fit>> {
        let mut fits = Vec::new();
        if rule.is_smooth(&[lambda]) {
            self.path(rule, &[lambda], None, control, &mut |_, _, fit| fits.push(fit))?;
            return Ok(fits);
        }
        let view = View::new(self, None, control);
        for response in 0..self.responses() {
            let (mut descent, penalty) = (Descent::new(view.residuals(response)), rule.penalty(lambda, view.weight));
            let ending = descent.solve(penalty, control)?;
            descent.polish(penalty, control)?;
            fits.push(Fit { linear: view.linear(response, &descent.slopes), ending });
        }
        Ok(fits)
    }

    fn path(
        &self,
        rule: Rule,
        lambdas: &[f64],
        without: Option<usize>,
        control: Control<'_>,
        visit: Visit<'_>,
    ) -> Result<()> {
        let view = View::new(self, without, control);
        if let [lambda] = *lambdas
            && rule.is_smooth(lambdas)
            && self.prefers_factors(&view, lambdas)
            && let Some(all) =
                RowProducts::new(&view, control)?.solve(&view, rule.penalty(lambda, view.weight).l2, control)?
        {
            for (response, slopes) in all.iter().enumerate() {
                visit(response, 0, Fit { linear: view.linear(response, slopes), ending: Ending::direct(true) });
            }
            return Ok(());
        }
        let has_dual = (without.is_none() || self.is_apart())
            && (self.prefers_dual() || self.dual.get().is_some())
            && Dual::can_resolve(&view);
        for response in 0..self.responses() {
            let mut descent = (!rule.is_smooth(lambdas)).then(|| Descent::new(view.residuals(response)));
            let mut slopes = vec![0.0; self.size()];
            for (index, &lambda) in lambdas.iter().enumerate() {
                let penalty = rule.penalty(lambda, view.weight);
                let ending = if let Some(descent) = &mut descent {
                    descent.solve(penalty, control).inspect(|_| slopes.clone_from(&descent.slopes))?
                } else if has_dual {
                    Ending::direct(self.dual_of(&view, control)?.solve(&view, response, penalty.l2, &mut slopes))
                } else {
                    Ending::direct(view.conjugate_gradients(response, penalty.l2, &mut slopes)?)
                };
                visit(response, index, Fit { linear: view.linear(response, &slopes), ending });
            }
        }
        Ok(())
    }

    fn held_out(&self, rule: Rule, lambdas: &[f64], control: Control<'_>) -> Result<Vec<Vec<f64>>> {
        if !(rule.is_smooth(lambdas) && self.prefers_dual() && lambdas.iter().all(|&lambda| lambda > 0.0))
            || self.is_apart()
            || !Dual::can_resolve(&View::new(self, None, control))
        {
            return super::refit_each_fold(self, rule, lambdas, control);
        }
        let dual = self.dual(control)?;
        control.map(self.folds, self.training_rows.pow(3), |fold| {
            let weight = self.weight() - self.fold_weight(Some(fold));
            Ok(dual.held_out(
                |row| self.is_in(fold, row),
                &lambdas.iter().map(|&lambda| rule.penalty(lambda, weight).l2).collect::<Vec<_>>(),
            ))
        })
    }
}

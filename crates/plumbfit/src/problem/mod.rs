//! Penalised least squares: [`ridge`] and the [`lasso`], on data made ready as [`Summed`] products, or as the [`Wide`] columns themselves.

mod active;
mod collect;
mod dual;
mod gram;
pub(crate) mod lasso;
mod residuals;
pub(crate) mod ridge;
mod row_products;
mod short;
mod summed;
mod view;
mod wide;

pub(crate) use collect::Collected;
use lasso::{Ending, Penalty};
pub use short::Purpose;
pub(crate) use short::is_short;
pub(crate) use summed::{Shrinkage, Summed};
pub(crate) use wide::{Column, Wide};

use crate::{Control, Result, solve::Linear};

/// What a penalty λ stands for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rule {
    pub(crate) l1_ratio: f64,
    /// Whether λ weighs against the mean squared error, and not the sum.
    is_per_row: bool,
    pub(crate) positive: bool,
}

impl Rule {
    /// RSS + λ Σ βⱼ²
    pub const RIDGE: Self = Self { l1_ratio: 0.0, is_per_row: false, positive: false };

    /// RSS / 2N + λ (r Σ |βⱼ| + (1 − r)/2 Σ βⱼ²), where r is `l1_ratio` and N the total weight.
    pub fn elastic_net(l1_ratio: f64) -> Self {
        Self { l1_ratio, is_per_row: true, positive: false }
    }

    /// The same, but if `positive` no slope may be negative.
    #[must_use]
    pub fn positive(self, positive: bool) -> Self {
        Self { positive, ..self }
    }

    pub(crate) fn penalty(self, lambda: f64, weight: f64) -> Penalty {
        let lambda = if self.is_per_row { lambda * weight } else { lambda };
        Penalty { l1: lambda * self.l1_ratio, l2: lambda * (1.0 - self.l1_ratio), positive: self.positive }
    }

    /// Whether linear equations give the solution at each of `lambdas`.
    fn is_smooth(self, lambdas: &[f64]) -> bool {
        !self.positive && (self.l1_ratio == 0.0 || lambdas == [0.0])
    }
}

pub(crate) struct Fit {
    pub linear: Linear,
    pub ending: Ending,
}

/// Called with a response, the index of a penalty, and its fit.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(usize, usize, Fit);

/// A fold is a set of held-out rows. `None` in its place means all the training rows.
pub(crate) trait Problem: Sync {
    /// The columns that have a penalty.
    fn size(&self) -> usize;
    fn responses(&self) -> usize;
    fn rows(&self) -> u64;
    fn folds(&self) -> usize;
    fn fold_weight(&self, fold: Option<usize>) -> f64;

    fn weight(&self) -> f64 {
        self.fold_weight(None)
    }

    /// The mean, over the scaled columns, of their sums of squares.
    fn mean_square(&self) -> f64;

    /// The least l₁ at which every slope is zero.
    fn top(&self, response: usize, positive: bool) -> f64;

    /// A response's sum of squares, about its mean if `centred`; NaN if it is constant.
    fn variation(&self, fold: Option<usize>, response: usize, centred: bool) -> f64;

    /// Σ w(y − ŷ)²
    fn squared_error(&self, fold: Option<usize>, response: usize, linear: &Linear) -> f64;

    /// The fit of each response to all training rows, to full precision.
    fn solve(&self, rule: Rule, lambda: f64, control: Control<'_>) -> Result<Vec<Fit>>;

    /// The fits for falling `lambdas` to the rows that do not belong to the fold `without`.
    fn path(
        &self,
        rule: Rule,
        lambdas: &[f64],
        without: Option<usize>,
        control: Control<'_>,
        visit: Visit<'_>,
    ) -> Result<()>;

    /// For each fold: its squared error, for each response and then each of `lambdas`.
    fn held_out(&self, rule: Rule, lambdas: &[f64], control: Control<'_>) -> Result<Vec<Vec<f64>>> {
        refit_each_fold(self, rule, lambdas, control)
    }
}

fn refit_each_fold(
    problem: &(impl Problem + ?Sized),
    rule: Rule,
    lambdas: &[f64],
    control: Control<'_>,
) -> Result<Vec<Vec<f64>>> {
    control.map(problem.folds(), problem.size().pow(2) * (problem.size() + lambdas.len()), |fold| {
        let mut errors = vec![f64::NAN; problem.responses() * lambdas.len()];
        let mut measure = |response: usize, index: usize, fit: Fit| {
            errors[response * lambdas.len() + index] = problem.squared_error(Some(fold), response, &fit.linear)
        };
        problem.path(rule, lambdas, Some(fold), control, &mut measure)?;
        Ok(errors)
    })
}

/// sⱼ: a column's standard deviation, or 1 where that would not make it comparable with others.
pub(crate) fn scale(standardize: bool, is_indicator: bool, is_constant: bool, deviation: f64) -> f64 {
    if standardize && !is_indicator && !is_constant { deviation } else { 1.0 }
}

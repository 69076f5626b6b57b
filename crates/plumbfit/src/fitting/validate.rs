//! Errors on held-out rows, and the penalty that they choose.

use super::{HeldOut, Job, Outcome, Point, Scheme};
use crate::{
    Error, Folds, Result,
    coding::Coding,
    design::{Design, Split},
    models::{bare_coefficients, penalized},
    problem::Problem,
    report::defined,
    words,
};

impl Job<'_> {
    pub(super) fn split(&self) -> Option<Split> {
        if let Scheme::Folds(split) = self.scheme { Some(split) } else { None }
    }

    /// Fails unless `folds` that have rows, of `rows` in all, can validate a fit as asked.
    pub(super) fn check_folds(&self, folds: usize, rows: u64) -> Result<()> {
        match (self.scheme, self.options.folds) {
            (Scheme::Folds(_), Some(Folds::Count(count))) if count as u64 > rows => Err(Error::data(format!(
                "--folds {count} is more than the {} there are. Use fewer, or --folds loo.",
                words::count(rows, "row")
            ))),
            (Scheme::Folds(_), _) if folds < 2 => {
                Err(Error::data("validation needs rows in at least two folds, and these are all in one"))
            }
            _ => Ok(()),
        }
    }

    /// The root of the mean of the folds' squared `errors`, for each candidate.
    pub(super) fn pooled(problem: &dyn Problem, errors: &[Vec<f64>]) -> Vec<f64> {
        let weight: f64 = (0..problem.folds()).map(|fold| problem.fold_weight(Some(fold))).sum();
        (0..errors.first().map_or(0, Vec::len))
            .map(|at| (errors.iter().map(|errors| errors[at]).sum::<f64>() / weight).sqrt())
            .collect()
    }

    /// The validation error of each of `lambdas`. `leave_one_out` gives their squared errors.
    pub(super) fn errors(
        &self,
        problem: &dyn Problem,
        lambdas: &[f64],
        leave_one_out: impl Fn(&[f64]) -> Result<Vec<f64>>,
    ) -> Result<Vec<f64>> {
        Ok(match self.scheme {
            Scheme::None => vec![f64::NAN; lambdas.len()],
            Scheme::LeaveOneOut => {
                leave_one_out(lambdas)?.into_iter().map(|sum| (sum / problem.weight()).sqrt()).collect()
            }
            Scheme::Folds(_) | Scheme::Apart(_) => {
                Self::pooled(problem, &problem.held_out(penalized::rule(self.options), lambdas, self.control)?)
            }
        })
    }

    /// Ridge, the lasso or the elastic net.
    pub(super) fn penalize(
        &self,
        problem: &dyn Problem,
        design: &Design,
        coding: &Coding,
        leave_one_out: impl Fn(&[f64]) -> Result<Vec<f64>>,
    ) -> Result<Outcome> {
        self.fit_best(problem, design, coding, self.search(problem, leave_one_out)?)
    }

    pub(super) fn search(
        &self,
        problem: &dyn Problem,
        leave_one_out: impl Fn(&[f64]) -> Result<Vec<f64>>,
    ) -> Result<penalized::Curve> {
        penalized::search(problem, self.options, |lambdas| self.errors(problem, lambdas, &leave_one_out))
    }

    pub(super) fn fit_best(
        &self,
        problem: &dyn Problem,
        design: &Design,
        coding: &Coding,
        curve: penalized::Curve,
    ) -> Result<Outcome> {
        let (has_intercept, options) = (design.intercept, self.options);
        let best = penalized::best(curve.iter().map(|&(_, error)| error)).or((curve.len() == 1).then_some(0));
        let best =
            best.ok_or_else(|| Error::data("no penalty can be validated on so few rows. Give one with --penalty."))?;
        let mut estimate = penalized::estimate(problem, coding, has_intercept, curve[best].0, options, self.control)?;
        estimate.notes.extend(penalized::edge_note(options, &curve, best));
        let mut points = Vec::new();
        if self.traces_penalty {
            let lambdas: Vec<f64> = curve.iter().map(|&(lambda, _)| lambda).collect();
            problem.path(penalized::rule(options), &lambdas, None, self.control, &mut |_, index, fit| {
                let train = defined((problem.squared_error(None, 0, &fit.linear) / problem.weight()).sqrt());
                points.push(Point {
                    value: lambdas[index],
                    train,
                    validation: defined(curve[index].1),
                    coefficients: bare_coefficients(coding, has_intercept, &fit.linear),
                });
            })?;
        }
        let held_out = HeldOut::rmse(curve[best].1);
        estimate.history.search = curve;
        Ok(Outcome { estimate, held_out, points })
    }
}

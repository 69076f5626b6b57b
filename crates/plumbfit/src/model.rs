//! A fitted model.

use std::sync::{Arc, OnceLock};

use arrow_array::{ArrayRef, Float64Array, RecordBatch, UInt64Array};

use crate::{
    Control, Error, Method, Options, Report, Result, Solver, Transformer,
    design::Tally,
    models::{History, Spread, Uncertainty},
    solve::{Linear, Products},
    summary::Summary,
};

/// A fitted model. It holds sums over the training rows, but none of the rows.
#[derive(Debug, Clone)]
pub struct Model {
    pub(crate) transformer: Transformer,
    /// Absent where there were too many columns to sum their products.
    pub(crate) summary: Option<Summary>,
    pub(crate) tally: Tally,
    /// As in [`Estimate`](crate::models::Estimate).
    pub(crate) functions: Vec<Linear>,
    pub(crate) history: History,
    pub(crate) uncertainty: Option<Uncertainty>,
    /// After loading, it is worked out when it is first needed.
    pub(crate) spread: OnceLock<Spread>,
    pub(crate) report: Report,
}

impl Model {
    /// The coefficients, their tests, the measures of fit and the notes.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The options that it was fitted with.
    pub fn options(&self) -> &Options {
        &self.transformer.options
    }

    /// What turns rows into this model's columns.
    pub fn transformer(&self) -> &Transformer {
        &self.transformer
    }

    /// The `epoch`, the `loss` and each coefficient after it, if [`Options::trace`] was set. It is not saved.
    ///
    /// The loss is the RSS plus any penalty; for the perceptron, the epoch's mistakes.
    pub fn trace(&self) -> Option<RecordBatch> {
        let trace = Some(&self.history.trace).filter(|trace| !trace.is_empty())?;
        let column = |values: Vec<f64>| Arc::new(Float64Array::from(values)) as ArrayRef;
        let epochs = Arc::new(UInt64Array::from_iter_values(1..=trace.len() as u64)) as ArrayRef;
        let weights = self.report.coefficients.iter().enumerate().map(|(at, coefficient)| {
            (coefficient.label(), column(trace.iter().map(|(_, weights)| weights[at]).collect()))
        });
        let columns = [("epoch".into(), epochs), ("loss".into(), column(self.losses()))].into_iter().chain(weights);
        Some(RecordBatch::try_from_iter(columns).expect("columns of one length"))
    }

    /// The column `loss` of the [trace](Self::trace).
    pub fn losses(&self) -> Vec<f64> {
        self.history.trace.iter().map(|&(loss, _)| loss).collect()
    }

    /// How often the perceptron corrected each row that it used, for each of its functions, if
    /// [`Options::count_updates`] was set. The textbook weights are Σ count·y·x. They are not saved.
    pub fn update_counts(&self) -> &[Vec<u32>] {
        &self.history.update_counts
    }

    pub(crate) fn spread(&self, control: Control<'_>) -> Result<&Spread> {
        if let Some(spread) = self.spread.get() {
            return Ok(spread);
        }
        let (Some(uncertainty), Some(summary)) = (&self.uncertainty, &self.summary) else {
            return Err(Error::data(match self.report.method {
                _ if self.report.solver != Solver::Exact => "a fit by descent has no intervals or standard errors; --solver exact gives them".into(),
                method if method.classifies() => "a classifier has no covariances, nor intervals for its predictions".into(),
                Method::Ols | Method::Bayes if self.summary.is_some() => "this model has no estimate of its noise, so it gives no intervals".into(),
                Method::Bayes => "with so many more columns than rows, intervals would need the training rows, which a model does not keep".into(),
                method => format!("a {method} fit has no intervals or standard errors; --method bayes shrinks too, and gives them"),
            }));
        };
        let spread =
            uncertainty.spread(Products::new(&self.transformer.design, summary, &self.transformer.coding)?, control)?;
        Ok(self.spread.get_or_init(|| spread))
    }

    /// For each coefficient with a standard error, its place among the intercept and the slopes.
    fn places(&self) -> Vec<Option<usize>> {
        (usize::from(!self.transformer.design.intercept)..)
            .zip(&self.report.coefficients)
            .map(|(place, coefficient)| coefficient.std_error.map(|_| place))
            .collect()
    }

    /// The covariances of the coefficients, row by row in the order of the report; NaN for those without a standard error.
    pub fn covariance(&self, control: Control<'_>) -> Result<Vec<Vec<f64>>> {
        let (covariance, places) = (self.spread(control)?.covariance(), self.places());
        Ok(places
            .iter()
            .map(|&i| places.iter().map(|&j| i.zip(j).map_or(f64::NAN, |at| covariance[at])).collect())
            .collect())
    }

    /// Random sets of coefficients, from the distribution that their intervals come from: for `bayes`, the posterior.
    pub fn draw(&self, count: usize, seed: u64, control: Control<'_>) -> Result<Vec<Vec<f64>>> {
        let places = self.places();
        let moved = |departures: Vec<f64>| {
            let moved = self
                .report
                .coefficients
                .iter()
                .zip(&places)
                .map(|(coefficient, &place)| Some(coefficient.estimate? + departures[place?]));
            control.carry_on().map(|()| moved.map(|value| value.unwrap_or(f64::NAN)).collect())
        };
        self.spread(control)?.draws(seed).take(count).map(moved).collect()
    }
}

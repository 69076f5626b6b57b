//! A fitted model.

use std::sync::{Arc, OnceLock};

use arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray, UInt64Array, builder::Float64Builder};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::DataType;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::{
    Control, Error, Interval, Method, Options, Report, Result, Solver, Transformer,
    coding::Coding,
    design::{Design, Key, Tally},
    limits,
    models::{History, Spread, Uncertainty},
    online::Progress,
    solve::{Linear, Products},
    summary::Summary,
};

/// A fitted model. It holds sums over the training rows, but none of the rows.
#[derive(Debug, Clone)]
pub struct Model {
    pub(crate) transformer: Transformer,
    pub(crate) tally: Tally,
    /// One for each of the report's groups, or one alone with an empty key.
    pub(crate) fits: Fits,
    pub(crate) history: History,
    pub(crate) report: Report,
}

pub(crate) type Fits = IndexMap<Key, Solved, RandomState>;

/// What predictions, intervals and updates need of one fit.
#[derive(Debug, Clone)]
pub(crate) struct Solved {
    pub coding: Arc<Coding>,
    /// Absent where there were no rows, or the method does not sum products. Logistic regression's is its information.
    pub summary: Option<Summary>,
    /// As in [`Estimate`](crate::models::Estimate); none if there were too few rows.
    pub functions: Vec<Linear>,
    pub uncertainty: Option<Uncertainty>,
    /// It is worked out when it is first needed.
    pub spread: OnceLock<Box<Spread>>,
    /// Of SGD and the perceptron.
    pub progress: Option<Box<Progress>>,
}

impl Solved {
    /// If the fit has an estimate of its noise.
    pub fn spread(&self, design: &Design, control: Control<'_>) -> Result<Option<&Spread>> {
        if let (None, Some(uncertainty), Some(summary)) = (self.spread.get(), &self.uncertainty, &self.summary) {
            let spread = uncertainty.spread(Products::new(design, summary, &self.coding)?, control)?;
            self.spread.get_or_init(|| Box::new(spread));
        }
        Ok(self.spread.get().map(|spread| &**spread))
    }
}

impl Model {
    /// The coefficients, their tests, the measures of fit and the notes.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The report, without the rest.
    pub fn into_report(self) -> Report {
        self.report
    }

    /// The options that it was fitted with.
    pub fn options(&self) -> &Options {
        &self.transformer.options
    }

    /// The formula that it was fitted with.
    pub fn formula(&self) -> &crate::Formula {
        &self.transformer.formula
    }

    /// What turns rows into this model's columns.
    pub fn transformer(&self) -> &Transformer {
        &self.transformer
    }

    /// The coefficients of every group in one long table: the keys, then `name`, `estimate`, `std_error`, `statistic`,
    /// `p_value`, `lower` and `upper`. A key is a column of numbers if it was one in the data.
    pub fn coefficient_table(&self) -> RecordBatch {
        let mut columns: Vec<(&str, ArrayRef)> = Vec::new();
        let rows = || self.report.each().flat_map(|fit| &fit.coefficients);
        let owners = self
            .report
            .groups
            .iter()
            .zip(0..)
            .flat_map(|(group, index)| std::iter::repeat_n(index, group.fit.coefficients.len()));
        let owners = UInt64Array::from_iter_values(owners);
        for (at, column) in self.transformer.design.key_columns().iter().enumerate() {
            let keys: StringArray =
                self.fits.keys().map(|key| Some(&key[at]).filter(|value| !value.is_empty())).collect();
            let is_code = keys.iter().flatten().any(|key| matches!(key.as_bytes(), [b'0', b'0'..=b'9', ..]));
            let strictly = CastOptions { safe: false, ..CastOptions::default() };
            let mut kinds =
                [DataType::Int64, DataType::Float64].into_iter().filter(|_| column.kind.is_numeric() && !is_code);
            let keys = kinds
                .find_map(|kind| cast_with_options(&keys, &kind, &strictly).ok())
                .unwrap_or_else(|| Arc::new(keys));
            columns.push((&column.name, arrow_select::take::take(&keys, &owners, None).expect("indices of groups")));
        }
        columns
            .push(("name", Arc::new(StringArray::from_iter_values(rows().map(|row| &row.name).collect::<Vec<_>>()))));
        let mut numbers: [_; 6] = std::array::from_fn(|_| Float64Builder::with_capacity(owners.len()));
        for row in rows() {
            let values = [row.estimate, row.std_error, row.statistic, row.p_value, row.lower, row.upper];
            numbers.iter_mut().zip(values).for_each(|(column, value)| column.append_option(value));
        }
        let names = ["estimate", "std_error", "statistic", "p_value", "lower", "upper"];
        columns.extend(names.into_iter().zip(numbers.map(|mut column| Arc::new(column.finish()) as ArrayRef)));
        // A key may be called `name`.
        let own = columns.len() - names.len() - 1;
        let label = |at: usize, name: &str| {
            if at < own && columns[own..].iter().any(|&(other, _)| other == name) {
                format!("{name}_key")
            } else {
                name.into()
            }
        };
        RecordBatch::try_from_iter(
            columns.iter().enumerate().map(|(at, (name, array))| (label(at, name), array.clone())),
        )
        .expect("columns of one length")
    }

    /// The `epoch`, the `loss` and each coefficient after it, if [`Options::trace`] was set. It is not saved.
    ///
    /// The loss is the RSS plus any penalty; for the perceptron, the epoch's mistakes.
    pub fn trace(&self) -> Option<RecordBatch> {
        let trace = Some(&self.history.trace).filter(|trace| !trace.is_empty())?;
        let column = |values: Vec<f64>| Arc::new(Float64Array::from(values)) as ArrayRef;
        let epochs = Arc::new(UInt64Array::from_iter_values(1..=trace.len() as u64)) as ArrayRef;
        let weights = self.report.coefficients.iter().enumerate().map(|(at, coefficient)| {
            let label = Some(coefficient.label()).filter(|label| label != "epoch" && label != "loss");
            (
                label.unwrap_or_else(|| coefficient.label() + "_coefficient"),
                column(trace.iter().map(|(_, weights)| weights[at]).collect()),
            )
        });
        let columns = [("epoch".into(), epochs), ("loss".into(), column(self.losses()))].into_iter().chain(weights);
        Some(RecordBatch::try_from_iter(columns).expect("columns of one length"))
    }

    /// The column `loss` of the [trace](Self::trace); for logistic regression, the objective at each step.
    pub fn losses(&self) -> Vec<f64> {
        self.history.losses.clone()
    }

    /// The coefficients after each epoch of the [trace](Self::trace).
    pub fn iterates(&self) -> impl Iterator<Item = &[f64]> {
        self.history.trace.iter().map(|(_, weights)| &weights[..])
    }

    /// How often the perceptron corrected each row that it used, for each of its functions, if
    /// [`Options::count_updates`] was set. The textbook weights are Σ count·y·x. They are not saved.
    pub fn update_counts(&self) -> &[Vec<u32>] {
        &self.history.update_counts
    }

    /// Each fit with its report: those of the groups, or the only one.
    pub(crate) fn each_fit(&mut self) -> impl Iterator<Item = (&mut Solved, &mut Report)> {
        let reports: Vec<&mut Report> = if self.report.by.is_empty() {
            vec![&mut self.report]
        } else {
            self.report.groups.iter_mut().map(|group| &mut group.fit).collect()
        };
        self.fits.values_mut().zip(reports)
    }

    /// The fit, unless there is one for each group.
    pub(crate) fn only(&self) -> Option<&Solved> {
        self.fits.get(&[][..])
    }

    /// Whether its predictions can have this kind of interval.
    pub fn has_intervals(&self, interval: Interval) -> bool {
        self.require_intervals(interval).is_ok()
    }

    pub(crate) fn require_intervals(&self, interval: Interval) -> Result<()> {
        let has_any = self.fits.values().any(|fit| fit.uncertainty.is_some());
        Err(Error::data(match self.report.method {
            Method::Logistic if has_any && interval == Interval::Prediction => "a class has no prediction interval; --interval confidence gives one for its probability".into(),
            _ if has_any => return Ok(()),
            _ if self.report.solver != Solver::Exact => "a fit by descent has no intervals or standard errors; --solver exact gives them".into(),
            method if method.classifies() => "this classifier has no covariances, nor intervals for its predictions. Logistic regression has them for two classes, if it converges without a penalty.".into(),
            Method::Bayes if self.fits.values().any(|fit| fit.summary.is_none() && !fit.functions.is_empty()) => "with so many more columns than rows, intervals would need the training rows, which a model does not keep".into(),
            Method::Ols | Method::Bayes => "this model has no estimate of its noise, so it gives no intervals".into(),
            method => format!("a {method} fit has no intervals or standard errors; --method bayes shrinks too, and gives them"),
        }))
    }

    fn spread(&self, control: Control<'_>) -> Result<&Spread> {
        self.require_intervals(Interval::Confidence)?;
        let fit = self.only().ok_or_else(|| {
            Error::data("each group has covariances of its own; fit one group's rows alone to get them")
        })?;
        Ok(fit.spread(&self.transformer.design, control)?.expect("it has intervals"))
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
        if count.saturating_mul(places.len()) > limits::DRAWN_NUMBERS {
            let message = format!(
                "{count} draws make more than {} numbers. Draw fewer at a time, each with its own seed.",
                limits::DRAWN_NUMBERS
            );
            return Err(Error::usage(message));
        }
        let moved = |departures: Vec<f64>| {
            let moved = self
                .report
                .coefficients
                .iter()
                .zip(&places)
                .map(|(coefficient, &place)| Some(coefficient.estimate? + departures[place?]));
            control.carry_on().map(|()| moved.map(|value| value.unwrap_or(f64::NAN)).collect())
        };
        self.spread(control)?.draws(seed)?.take(count).map(moved).collect()
    }
}

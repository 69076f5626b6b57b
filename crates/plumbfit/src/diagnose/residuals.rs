//! Each row's residual e, its leverage h, and how much it moves the fit.
//!
//! With r = e√w / (σ√(1 − h)), the externally studentized residual is r√((df − 1) / (df − r²)), and Cook's distance is
//! r²h / (K(1 − h)). In logistic regression σ² is the row's own p(1 − p), and r is not rescaled.

use super::variance::Scatter;
use crate::{
    Control, Error, Method, Model, Note, NoteKind, PredictOptions, Result, RowSink, Rows,
    apply::{Classes, Evaluator, Leverages, Predictor, Predictors, Stream},
    design::{Block, Roles},
    double::Double,
    kernel,
    source::Source,
};

/// Whether a leverage is 1, to the rounding of the sums.
pub fn is_lone(hat: f64) -> bool {
    hat > 1.0 - 1e-9
}

/// Of the rows of one block; NaN for a row that has none.
pub struct Residuals {
    /// For a classifier, the probability of the second class.
    pub fitted: Vec<f64>,
    pub values: Vec<f64>,
    /// p(1 − p), for a classifier.
    variances: Option<Vec<f64>>,
}

/// A residual beside the others.
#[derive(Clone, Copy)]
pub struct Influence {
    /// e√w / σ
    pub scaled: f64,
    /// r; without leverages, the same as `scaled`.
    pub standardized: f64,
    pub leverage: f64,
    pub cooks_distance: f64,
    df: f64,
}

impl Influence {
    pub fn studentized(&self) -> f64 {
        self.standardized * ((1.0 - self.df.recip()) / (1.0 - self.standardized * self.standardized / self.df)).sqrt()
    }
}

impl Residuals {
    /// A classifier must have two classes. `evaluator` has seen the block.
    pub fn new(predictor: &Predictor<'_>, block: &Block<'_>, evaluator: &mut Evaluator<'_>) -> Self {
        let mut linear = evaluator.fitted(block, &predictor.functions[0]);
        if block.design.classes.is_none() {
            let fitted = linear.hi.clone();
            kernel::add_scaled(linear.all_mut(), -Double::ONE, block.response());
            linear.hi.iter_mut().for_each(|value| *value = 0.0 - *value);
            return Self { fitted, values: linear.hi, variances: None };
        }
        let chances: Vec<[f64; 2]> =
            linear.hi.iter().map(|&score| [score, -score].map(|score| (1.0 + score.exp()).recip())).collect();
        let residual = |(&[first, second], &class): (&[f64; 2], &u32)| {
            [-second, first].get(class as usize).copied().unwrap_or(f64::NAN)
        };
        Self {
            fitted: chances.iter().map(|chances| chances[1]).collect(),
            values: chances.iter().zip(Classes::default().of(block, &predictor.coding)).map(residual).collect(),
            variances: Some(chances.iter().map(|[first, second]| first * second).collect()),
        }
    }

    /// For a classifier that has none.
    pub fn none(rows: usize) -> Self {
        Self { fitted: vec![f64::NAN; rows], values: vec![f64::NAN; rows], variances: None }
    }

    /// Each row's leverage; for a repeated row, that of one copy.
    pub fn hats(&self, leverages: &Leverages<'_>, block: &Block<'_>, evaluator: &Evaluator<'_>) -> Vec<f64> {
        let mut hats = leverages.of(block, evaluator);
        for weights in block.inverse_variances().into_iter().chain(self.variances.as_deref()) {
            hats.iter_mut().zip(weights).for_each(|(hat, weight)| *hat *= weight);
        }
        hats
    }

    /// A row of leverage 1 has no residual, which is much cheaper to look for.
    pub fn may_have_lone_rows(&self, leverages: &Leverages<'_>, block: &Block<'_>) -> bool {
        let (weights, least) = (block.inverse_variances(), 1e-14 * leverages.spread.noise);
        self.values
            .iter()
            .enumerate()
            .any(|(row, value)| value * value * weights.map_or(1.0, |weights| weights[row]) < least)
    }

    /// For each row, where the noise is `sigma`.
    pub fn influences(
        &self,
        sigma: f64,
        predictor: &Predictor<'_>,
        block: &Block<'_>,
        evaluator: &Evaluator<'_>,
    ) -> impl Iterator<Item = Influence> {
        let spread = predictor
            .leverages
            .as_ref()
            .map(|leverages| (leverages.spread.df, (leverages.spread.rank() as f64).recip()));
        let (hats, weights) = (
            predictor.leverages.as_ref().map(|leverages| self.hats(leverages, block, evaluator)),
            block.inverse_variances(),
        );
        let ((df, share), unit) = (spread.unwrap_or((f64::NAN, f64::NAN)), sigma.recip());
        self.values.iter().enumerate().map(move |(row, value)| {
            let precision = match (weights, &self.variances) {
                (None, None) => 1.0,
                (weights, variances) => (weights.map_or(1.0, |weights| weights[row])
                    / variances.as_ref().map_or(1.0, |variances| variances[row]))
                .sqrt(),
            };
            let (scaled, hat) =
                (value * precision * unit, hats.as_ref().map_or(f64::NAN, |hats| hats[row] + 0.0 * value));
            let stretch = if is_lone(hat) { f64::NAN } else { (1.0 - hat).recip() };
            let standardized = if hats.is_some() { scaled * stretch.sqrt() } else { scaled };
            Influence {
                scaled,
                standardized,
                leverage: if is_lone(hat) { 1.0 } else { hat },
                df,
                cooks_distance: standardized * standardized * hat * stretch * share,
            }
        })
    }
}

/// What residuals are measured against, for each fit: the mean response, and σ.
pub type Scales = Vec<[f64; 2]>;

impl Model {
    /// For each training row: `fitted` and `residual`, and for least squares and logistic regression `leverage`,
    /// `studentized` and `cooks_distance`. The columns that are kept come first.
    pub fn residuals(&self, source: &dyn Source, options: &PredictOptions, control: Control<'_>) -> Result<Rows> {
        Rows::collect(|sink| self.residuals_into(source, options, control, sink))
    }

    /// Streams the same into `sink`, and returns the notes.
    pub fn residuals_into(
        &self,
        source: &dyn Source,
        options: &PredictOptions,
        control: Control<'_>,
        sink: &impl RowSink,
    ) -> Result<Vec<Note>> {
        options.check_for("residuals")?;
        if !self.has_residuals() {
            return Err(Error::data(
                "of the classifiers, only logistic regression with two classes has residuals; `predict` gives each row's class",
            ));
        }
        let (predictors, scales, mut scatter) =
            (&self.diagnosers(options, control)?, self.scales(), Scatter::default());
        let names = &["fitted", "residual", "leverage", "studentized", "cooks_distance"]
            [..if self.has_leverages() { 5 } else { 2 }];
        let stream = Stream {
            transformer: &self.transformer,
            predictors,
            source,
            options,
            roles: Roles::ALL,
            classes: &[],
            control,
        };
        let mut notes = stream.run_adding(
            names,
            sink,
            |block, (fit, predictor), evaluator, results, scatter: &mut Scatter| {
                let mut residuals = Residuals::new(predictor, block, evaluator);
                for row in
                    (0..block.rows).filter(|&row| block.lacks_label(row) || block.count_and_weight(row)[1].is_nan())
                {
                    residuals.values[row] = f64::NAN;
                }
                let incomplete = residuals
                    .values
                    .iter()
                    .zip(&residuals.fitted)
                    .filter(|(value, fitted)| value.is_nan() && !fitted.is_nan());
                evaluator.doubts.incomputable += incomplete.count() as u64;
                results[0]
                    .extend(residuals.fitted.iter().zip(&residuals.values).map(|(fitted, value)| fitted + 0.0 * value));
                results[1].extend(&residuals.values);
                scatter.add_block(block, &residuals, scales[fit]);
                if let [_, _, leverage, studentized, cooks_distance] = results {
                    for row in residuals.influences(scales[fit][1], predictor, block, evaluator) {
                        leverage.push(row.leverage);
                        studentized.push(row.studentized());
                        cooks_distance.push(row.cooks_distance);
                    }
                }
            },
            |more| scatter.add(&more),
        )?;
        notes.extend(self.residual_notes(&scatter));
        Ok(notes)
    }

    pub(super) fn has_residuals(&self) -> bool {
        !self.report.method.classifies()
            || self.report.method == Method::Logistic
                && self.transformer.coding.classes().len() == 2
                && self.fits[0].functions.len() == 1
    }

    fn has_leverages(&self) -> bool {
        self.report.method != Method::Bayes && self.has_intervals(crate::Interval::Confidence)
    }

    pub(super) fn diagnosers(&self, options: &PredictOptions, control: Control<'_>) -> Result<Predictors<'_>> {
        self.predictors(options.unseen, self.has_leverages(), control)
    }

    pub(super) fn scales(&self) -> Scales {
        let scale = |(fit, report): (&crate::model::Solved, &crate::Report)| {
            let noise = (fit.uncertainty.as_ref().map(|uncertainty| uncertainty.noise))
                .or(report.rss.map(|rss| rss / report.rows as f64))
                .or(fit.progress.as_ref().map(|progress| progress.error));
            let mean = fit.summary.as_ref().map_or(0.0, |summary| summary.mean(summary.shift.len() - 1));
            [mean, if report.method.classifies() { 1.0 } else { noise.map_or(f64::NAN, f64::sqrt) }]
        };
        self.fits.values().zip(self.report.each()).map(scale).collect()
    }

    pub(super) fn residual_notes(&self, scatter: &Scatter) -> impl Iterator<Item = Note> {
        let fitted = self.fits.values().zip(self.report.each()).filter(|(fit, _)| !fit.functions.is_empty());
        let (rows, rss) = fitted.fold((0.0, Some(0.0)), |(rows, rss), (_, report)| {
            (rows + report.rows as f64, rss.zip(report.rss).map(|(a, b)| a + b))
        });
        let is_training =
            scatter.rows == rows && rss.is_none_or(|rss| rss == 0.0 || (scatter.rss - rss).abs() <= 1e-6 * rss);
        let is_transformed = self.inverse(&PredictOptions { original_scale: true, ..Default::default() }).is_ok();
        let other = format!(
            "The model was fitted to other rows than these {}, or to other values, so measures of their influence do not apply.",
            scatter.rows
        );
        let other = (!is_training && self.has_leverages()).then(|| Note::new(NoteKind::OtherRows, other));
        other
            .into_iter()
            .chain((!self.report.method.classifies()).then(|| scatter.note(self.options(), is_transformed)).flatten())
    }
}

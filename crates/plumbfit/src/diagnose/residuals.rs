//! A residual for each row, and the notes on them all.

use super::variance::Scatter;
use crate::{
    Control, Error, Method, Model, Note, NoteKind, PredictOptions, Result, RowSink, Rows,
    apply::{Predictors, Residuals, Stream},
    design::Roles,
    source::Source,
};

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
                // Zero times a residual that is NaN spoils its fitted value too.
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

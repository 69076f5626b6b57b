//! How well a model predicts rows whose response is known.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{CountMistakes, Predictors, original::Inverse};
use crate::{
    Control, Error, Interval, Method, Model, OnMissing, PredictOptions, Result, Score,
    design::{Block, Design, Roles},
    double::Double,
    evaluate::Doubts,
    kernel,
    pass::{Blocks, Pass},
    reduce::Reduction,
    report::defined,
    source::Source,
};

#[derive(Default, Serialize, Deserialize)]
pub struct Errors {
    /// With frequencies counted.
    rows: f64,
    covered: f64,
    unpredicted: u64,
    weight: f64,
    squared: f64,
    absolute: f64,
    /// Σw·d and Σw·d², where d is the response less a value near its mean.
    moments: [f64; 2],
    center: Option<f64>,
}

impl Errors {
    pub fn rmse(&self) -> f64 {
        (self.squared / self.weight).sqrt()
    }

    /// `errors` are NaN where `fitted` is, and `outside` lists the rows that their intervals miss.
    fn add_block(
        &mut self,
        block: &Block<'_>,
        fitted: &[f64],
        mut errors: Vec<f64>,
        outside: &[usize],
        inverse: Option<&Inverse>,
    ) {
        let count = |row: usize| block.frequencies().map_or(1.0, |counts| counts[row]);
        let (mut observed, mut weights) = (Cow::Borrowed(block.response().hi), block.weights_or_ones());
        if let Some(inverse) = inverse {
            observed = observed.iter().map(|&value| inverse.apply(value)).collect();
            errors = observed.iter().zip(fitted).map(|(observed, &fitted)| observed - inverse.apply(fitted)).collect();
        }
        let (mut rows, mut unpredicted) = (block.counted_rows() as f64, 0);
        if kernel::finite_range(fitted).is_none() {
            for row in (0..block.rows).filter(|&row| fitted[row].is_nan()) {
                (errors[row], weights.to_mut()[row]) = (0.0, 0.0);
                (rows, unpredicted) = (rows - count(row), unpredicted + 1);
            }
        }
        let (center, covered) = (observed[0], rows - outside.iter().map(|&row| count(row)).sum::<f64>());
        let [weight, squared, absolute, first, second] = kernel::error_sums(&errors, &observed, center, &weights);
        self.add(&Self {
            rows,
            covered,
            unpredicted,
            weight,
            squared,
            absolute,
            moments: [first, second],
            center: Some(center),
        });
    }

    pub fn add(&mut self, other: &Self) {
        let Some(center) = other.center else { return };
        let (delta, [first, second]) = (center - *self.center.get_or_insert(center), other.moments);
        self.moments[0] += first + delta * other.weight;
        self.moments[1] += second + delta * (2.0 * first + delta * other.weight);
        self.rows += other.rows;
        self.covered += other.covered;
        self.unpredicted += other.unpredicted;
        self.weight += other.weight;
        self.squared += other.squared;
        self.absolute += other.absolute;
    }

    /// The response's sum of squares about its mean.
    fn variation(&self) -> f64 {
        let [first, second] = self.moments.map(Double::from);
        (second - first * first / Double::from(self.weight)).0
    }
}

/// Adds up a regression's [`Errors`].
#[derive(Serialize, Deserialize)]
pub struct CountErrors<'a> {
    pub predictors: Predictors<'a>,
    /// The level of the prediction intervals, for predictors that have leverages.
    pub confidence: f64,
    pub inverse: Option<Inverse>,
}

impl Reduction for CountErrors<'_> {
    const NAME: &'static str = "count errors";
    type Total = (Errors, Doubts);
    type Scratch = ();

    fn empty(&self, _: &Design) -> Self::Total {
        Default::default()
    }

    fn read(&self, (): &mut (), blocks: &mut Blocks<'_, '_>) -> Result<Self::Total> {
        let (mut walk, mut errors) = (self.predictors.walk(), Errors::default());
        while let Some(block) = blocks.next()? {
            walk.through(block, |block, (_, predictor), evaluator| {
                let (fitted, mut misses) =
                    (evaluator.fitted(block, &predictor.functions[0]), block.response().to_owned());
                kernel::add_scaled(misses.all_mut(), -Double::ONE, fitted.all());
                let outside = predictor
                    .leverages
                    .as_ref()
                    .map(|leverages| leverages.outside(&misses.hi, self.confidence, block, evaluator));
                errors.add_block(block, &fitted.hi, misses.hi, &outside.unwrap_or_default(), self.inverse.as_ref());
                Ok(())
            })?;
        }
        Ok((errors, walk.evaluator.doubts))
    }

    fn merge(&self, _: &Design, total: &mut Self::Total, next: Self::Total) -> Result<()> {
        total.0.add(&next.0);
        total.1.add(next.1);
        Ok(())
    }
}

impl Model {
    /// Scores the predictions of the complete rows of `source`, with the fit's weights if `source` has them.
    pub fn score(&self, source: &dyn Source, options: &PredictOptions, control: Control<'_>) -> Result<Score> {
        options.check()?;
        if options.interval.is_some() || options.std_error || !options.keep.is_empty() {
            return Err(Error::usage("--interval, --std-error and --keep belong to predictions, not to a score"));
        }
        let confidence = options.confidence.unwrap_or(self.options().level());
        options.confidence.map(|_| self.require_intervals(Interval::Prediction)).transpose()?;
        let (has_intervals, inverse) = (self.has_intervals(Interval::Prediction), self.inverse(options)?);
        let (design, mut notes) = self.transformer.design_for(source, Roles::KNOWN)?;
        let pass = Pass::new(source, &design, self.transformer.missing(options), Some(OnMissing::Drop), control)
            .in_long_blocks();
        let (predictors, ranges) = (self.predictors(options.unseen, has_intervals, control)?, &self.tally.ranges);
        let (score, tally, doubts) = if self.report.method.classifies() {
            let ((mistakes, doubts), tally) = pass.reduce(&CountMistakes(predictors))?;
            let score = Score {
                rows: mistakes.rows,
                rows_dropped: mistakes.unpredicted,
                error_rate: defined(mistakes.wrong / mistakes.weight),
                cross_entropy: defined(mistakes.surprise / mistakes.weight)
                    .filter(|_| self.report.method == Method::Logistic),
                ..Score::default()
            };
            (score, tally, doubts)
        } else {
            let ((errors, doubts), tally) = pass.reduce(&CountErrors { predictors, confidence, inverse })?;
            let score = Score {
                rows: errors.rows as u64,
                rows_dropped: errors.unpredicted,
                rmse: defined(errors.rmse()),
                mae: defined(errors.absolute / errors.weight),
                r_squared: defined(1.0 - errors.squared / errors.variation()),
                coverage: has_intervals.then(|| errors.covered / errors.rows),
                ..Score::default()
            };
            (score, tally, doubts)
        };
        notes.extend(tally.notes(&design).chain(doubts.notes(&design, ranges, options.unseen)));
        if score.rows == 0 {
            let reasons: String = notes.iter().map(|note| format!(" {}", note.message)).collect();
            return Err(Error::data(format!("there are no rows to score.{reasons}")).at(source.name()));
        }
        Ok(Score { rows_dropped: tally.incomplete + doubts.groupless + score.rows_dropped, confidence, notes, ..score })
    }
}

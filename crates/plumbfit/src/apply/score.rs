//! How well a model predicts rows whose response is known.

use super::{Mistakes, doubts::Doubts, evaluate::Evaluator, leverage::Margins};
use crate::{
    Control, Error, Interval, Method, Model, OnMissing, PredictOptions, Result, Score, Unseen,
    coding::Coding,
    design::{Block, Roles, Tally},
    double::{Double, Doubles},
    pass::{Flow, Pass},
    report::defined,
    solve::Linear,
    source::Source,
};

#[derive(Default)]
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
    /// Of `linear` on the rows of `pass`, with what the pass met and what it doubts. Values outside any `ranges` are among those.
    pub fn count<'a>(
        pass: &'a Pass<'a>,
        coding: &Coding,
        linear: &Linear,
        unseen: Unseen,
        margins: Option<&Margins>,
        ranges: &[[f64; 2]],
    ) -> Result<(Self, Tally, Doubts)> {
        let (mut total, mut doubts) = (Self::default(), Doubts::default());
        let tally = pass.run(
            || (),
            |(), blocks| {
                let (mut errors, mut evaluator) = (Self::default(), Evaluator::new(coding, unseen));
                while let Some(block) = blocks.next()? {
                    evaluator.see(block);
                    evaluator.doubts.check_ranges(ranges, block);
                    let margins = margins.map(|margins| {
                        margins.std_errors(block, &evaluator).iter().map(|error| margins.critical * error).collect()
                    });
                    errors.add_block(block, &evaluator.fitted(block, linear), margins);
                }
                Ok((errors, evaluator.doubts))
            },
            |(errors, more)| {
                total.add(&errors);
                doubts.add(more);
                Ok(Flow::Continue)
            },
        )?;
        Ok((total, tally, doubts))
    }

    pub fn rmse(&self) -> f64 {
        (self.squared / self.weight).sqrt()
    }

    fn add_block(&mut self, block: &Block<'_>, fitted: &Doubles, margins: Option<Vec<f64>>) {
        let response = block.response();
        let mut errors = Self { center: Some(response.hi[0]), ..Self::default() };
        for row in 0..block.rows {
            let error = (response.get(row) - fitted.get(row)).0;
            if error.is_nan() {
                errors.unpredicted += 1;
                continue;
            }
            let [count, weight] = block.count_and_weight(row);
            let deviation = response.hi[row] - response.hi[0];
            errors.rows += count;
            errors.covered += count * f64::from(margins.as_ref().is_some_and(|margins| error.abs() <= margins[row]));
            errors.weight += weight;
            errors.squared += weight * error * error;
            errors.absolute += weight * error.abs();
            errors.moments =
                [errors.moments[0] + weight * deviation, errors.moments[1] + weight * deviation * deviation];
        }
        self.add(&errors);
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

impl Model {
    /// Scores the predictions of the complete rows of `source`, with the fit's weights if `source` has them.
    pub fn score(&self, source: &dyn Source, options: &PredictOptions, control: Control<'_>) -> Result<Score> {
        options.check()?;
        if options.interval.is_some() || options.std_error || !options.keep.is_empty() {
            return Err(Error::usage("--interval, --std-error and --keep belong to predictions, not to a score"));
        }
        let confidence = options.confidence.unwrap_or(self.options().level());
        let has_intervals = self.uncertainty.is_some() || options.confidence.is_some();
        let margins =
            has_intervals.then(|| Margins::new(self, Interval::Prediction, options.confidence, control)).transpose()?;
        let (design, mut notes) = self.transformer.design_for(source, Roles::ALL)?;
        let pass = Pass::new(source, &design, self.transformer.missing(options), Some(OnMissing::Drop), control);
        let (coding, ranges) = (&self.transformer.coding, &self.tally.ranges);
        let (score, tally, doubts) = if self.report.method.classifies() {
            let (mistakes, tally, doubts) = Mistakes::count(&pass, coding, &self.functions, options.unseen)?;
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
            let (errors, tally, doubts) =
                Errors::count(&pass, coding, &self.functions[0], options.unseen, margins.as_ref(), ranges)?;
            let score = Score {
                rows: errors.rows as u64,
                rows_dropped: errors.unpredicted,
                rmse: defined(errors.rmse()),
                mae: defined(errors.absolute / errors.weight),
                r_squared: defined(1.0 - errors.squared / errors.variation()),
                coverage: margins.map(|_| errors.covered / errors.rows),
                ..Score::default()
            };
            (score, tally, doubts)
        };
        notes.extend(tally.notes(&design).chain(doubts.notes(&design, ranges, options.unseen)));
        if score.rows == 0 {
            let reasons: String = notes.iter().map(|note| format!(" {}", note.message)).collect();
            return Err(Error::data(format!("there are no rows to score.{reasons}")).at(source.name()));
        }
        Ok(Score { rows_dropped: tally.incomplete + score.rows_dropped, confidence, notes, ..score })
    }
}

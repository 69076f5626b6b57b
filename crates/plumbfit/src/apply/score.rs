//! How well a model predicts rows whose response is known.

use super::{doubts::Doubts, evaluate::Evaluator, leverage::Margins};
use crate::{
    Control, Error, Interval, Model, OnMissing, PredictOptions, Result, Score,
    design::{Block, Roles},
    double::{Double, Doubles},
    pass::{Flow, Pass},
    report::defined,
    source::Source,
};

#[derive(Default)]
struct Errors {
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
    fn add_block(&mut self, block: &Block<'_>, fitted: &Doubles, margins: Option<Vec<f64>>) {
        let response = block.response();
        let mut errors = Self { center: Some(response.hi[0]), ..Self::default() };
        for row in 0..block.rows {
            let error = (response.get(row) - fitted.get(row)).0;
            if error.is_nan() {
                errors.unpredicted += 1;
                continue;
            }
            let [count, weight] =
                [block.frequencies(), block.weights()].map(|weights| weights.map_or(1.0, |weights| weights[row]));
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

    fn add(&mut self, other: &Self) {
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
        let (mut errors, mut doubts) = (Errors::default(), Doubts::default());
        let pass = Pass::new(source, &design, self.transformer.missing(options), Some(OnMissing::Drop), control);
        let tally = pass.run(
            || (),
            |(), blocks| {
                let (mut errors, mut evaluator) =
                    (Errors::default(), Evaluator::new(&self.transformer.coding, options.unseen));
                while let Some(block) = blocks.next()? {
                    evaluator.see(block);
                    evaluator.doubts.check_ranges(&self.tally.ranges, block);
                    let margins = margins.as_ref().map(|margins| {
                        margins.std_errors(block, &evaluator).iter().map(|error| margins.critical * error).collect()
                    });
                    errors.add_block(block, &evaluator.fitted(block, &self.linear), margins);
                }
                Ok((errors, evaluator.doubts))
            },
            |(more_errors, more_doubts)| {
                errors.add(&more_errors);
                doubts.add(more_doubts);
                Ok(Flow::Continue)
            },
        )?;
        notes.extend(tally.notes(&design).chain(doubts.notes(&design, &self.tally.ranges, options.unseen)));
        if errors.rows == 0.0 {
            let reasons: String = notes.iter().map(|note| format!(" {}", note.message)).collect();
            return Err(Error::data(format!("there are no rows to score.{reasons}")).at(source.name()));
        }
        Ok(Score {
            rows: errors.rows as u64,
            rows_dropped: tally.incomplete + errors.unpredicted,
            rmse: (errors.squared / errors.weight).sqrt(),
            mae: errors.absolute / errors.weight,
            r_squared: defined(1.0 - errors.squared / errors.variation()),
            coverage: margins.map(|_| errors.covered / errors.rows),
            confidence,
            notes,
        })
    }
}

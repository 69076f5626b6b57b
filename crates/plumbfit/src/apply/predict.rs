//! A prediction for each row.

use super::{RowSink, Rows, leverage::Margins, rows::Stream, winner};
use crate::{
    Control, Error, Interval, Method, Model, Note, PredictOptions, Result, design::Roles,
    models::logistic::probabilities, source::Source,
};

impl Model {
    /// Predicts each row of `source`, into memory. The columns are those that are kept, `prediction`,
    /// and with an interval `lower` and `upper`. Logistic regression adds `probability`, or `probability[CLASS]` for each.
    pub fn predict(&self, source: &dyn Source, options: &PredictOptions, control: Control<'_>) -> Result<Rows> {
        Rows::collect(|sink| self.predict_into(source, options, control, sink))
    }

    /// Streams the prediction of each row of `source` into `sink`, and returns the notes.
    pub fn predict_into(
        &self,
        source: &dyn Source,
        options: &PredictOptions,
        control: Control<'_>,
        sink: &impl RowSink,
    ) -> Result<Vec<Note>> {
        options.check()?;
        if options.confidence.is_some() && options.interval.is_none() {
            return Err(Error::usage("--confidence is the level of an interval; ask for one with --interval"));
        }
        let interval = options.interval.or(options.std_error.then_some(Interval::Confidence));
        let margins = interval.map(|interval| Margins::new(self, interval, options.confidence, control)).transpose()?;
        if self.report.method.classifies() {
            return self.classify(source, options, control, sink);
        }
        let wanted = [
            ("prediction", true),
            ("lower", options.interval.is_some()),
            ("upper", options.interval.is_some()),
            ("std_error", options.std_error),
        ];
        let names: Vec<&str> = wanted.into_iter().filter_map(|(name, is_wanted)| is_wanted.then_some(name)).collect();
        let roles = Roles { weights: interval == Some(Interval::Prediction), ..Roles::NONE };
        Stream {
            transformer: &self.transformer,
            ranges: &self.tally.ranges,
            source,
            options,
            roles,
            classes: &[],
            control,
        }
        .run(&names, sink, |block, evaluator, results| {
            let fitted = evaluator.fitted(block, &self.functions[0]).hi;
            evaluator.doubts.check_ranges(&self.tally.ranges, block);
            results[0].extend(&fitted);
            let Some(margins) = &margins else { return };
            let errors = margins.std_errors(block, evaluator);
            for (result, &name) in results.iter_mut().zip(&names).skip(1) {
                let reach = if name == "lower" { -margins.critical } else { margins.critical };
                result.extend(fitted.iter().zip(&errors).map(|(fitted, error)| {
                    if name == "std_error" { error + 0.0 * fitted } else { fitted + reach * error }
                }));
            }
        })
    }

    fn classify(
        &self,
        source: &dyn Source,
        options: &PredictOptions,
        control: Control<'_>,
        sink: &impl RowSink,
    ) -> Result<Vec<Note>> {
        let classes: Vec<&str> = self.transformer.coding.classes().keys().map(String::as_str).collect();
        let chances: Vec<String> = match (self.report.method, classes.len()) {
            (Method::Logistic, 2) => vec!["probability".into()],
            (Method::Logistic, _) => classes.iter().map(|class| format!("probability[{class}]")).collect(),
            _ => Vec::new(),
        };
        let names: Vec<&str> = ["prediction"].into_iter().chain(chances.iter().map(String::as_str)).collect();
        let (ranges, count) = (&self.tally.ranges, classes.len());
        let stream = Stream {
            transformer: &self.transformer,
            ranges,
            source,
            options,
            roles: Roles::NONE,
            classes: &classes,
            control,
        };
        stream.run(&names, sink, |block, evaluator, results| {
            evaluator.doubts.check_ranges(ranges, block);
            for scores in evaluator.scores(block, &self.functions, count).chunks_mut(count) {
                let gap = 0.0 * scores[count - 1];
                results[0].push(winner(scores) as f64 + gap);
                if !chances.is_empty() {
                    probabilities(scores, 0);
                }
                results[1..]
                    .iter_mut()
                    .zip(&scores[count - chances.len()..])
                    .for_each(|(result, chance)| result.push(chance + gap));
            }
        })
    }
}

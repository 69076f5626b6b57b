//! A prediction for each row.

use super::{RowSink, Rows, Stream};
use crate::{
    Control, Error, Interval, Method, Model, Note, PredictOptions, Result, design::Roles, kernel, source::Source,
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
        interval.map(|interval| self.require_intervals(interval)).transpose()?;
        let (predictors, inverse) =
            (&self.predictors(options.unseen, interval.is_some(), control)?, self.inverse(options)?);
        let classes: Vec<&str> = self.transformer.coding.classes().keys().map(String::as_str).collect();
        let chances: Vec<String> = match (self.report.method, classes.len()) {
            (Method::Logistic, 2) => vec!["probability".into()],
            (Method::Logistic, _) => classes.iter().map(|class| format!("probability[{class}]")).collect(),
            _ => Vec::new(),
        };
        let mut names: Vec<&str> = ["prediction"].into_iter().chain(chances.iter().map(String::as_str)).collect();
        let first_margin = names.len();
        names.extend(
            options
                .interval
                .into_iter()
                .flat_map(|_| ["lower", "upper"])
                .chain(options.std_error.then_some("std_error")),
        );

        // From the linear function to what the user is given.
        let link = |value: f64| match &inverse {
            _ if !classes.is_empty() => (1.0 + (-value).exp()).recip(),
            Some(inverse) => inverse.apply(value),
            None => value,
        };
        let (confidence, roles) = (
            options.confidence.unwrap_or(self.options().level()),
            Roles { weights: interval == Some(Interval::Prediction), ..Roles::KEYS },
        );
        let stream =
            Stream { transformer: &self.transformer, predictors, source, options, roles, classes: &classes, control };
        stream.run(&names, sink, |block, predictor, evaluator, results| {
            let (own, margins) = results.split_at_mut(first_margin);
            let fitted = if classes.is_empty() {
                let fitted = evaluator.fitted(block, &predictor.functions[0]).hi;
                if inverse.is_some() {
                    own[0].extend(fitted.iter().map(|&value| link(value)))
                } else {
                    own[0].extend(&fitted)
                }
                fitted
            } else {
                classify(evaluator.scores(block, &predictor.functions, classes.len()), block.rows, own)
            };
            let Some((interval, leverages)) = interval.zip(predictor.leverages.as_ref()) else { return };
            let (errors, critical) =
                (leverages.std_errors(interval, block, evaluator), leverages.spread.critical(confidence));
            for (result, &name) in margins.iter_mut().zip(&names[first_margin..]) {
                let rows = fitted.iter().zip(&errors);
                match name {
                    "lower" => result.extend(rows.map(|(fitted, error)| link(fitted - critical * error))),
                    "upper" => result.extend(rows.map(|(fitted, error)| link(fitted + critical * error))),
                    _ if classes.is_empty() => result.extend(rows.map(|(fitted, error)| error + 0.0 * fitted)),
                    _ => result.extend(rows.map(|(&fitted, error)| error * link(fitted) * link(-fitted))),
                }
            }
        })
    }
}

/// Appends each row's class, and the probabilities of as many of the last classes as there are further `results`.
/// It returns the last class's scores.
fn classify(mut scores: Vec<f64>, rows: usize, results: &mut [Vec<f64>]) -> Vec<f64> {
    let (winners, chances) = results.split_first_mut().expect("the first is the class");
    let last = scores[scores.len() - rows..].to_vec();
    winners.extend(kernel::winners(&scores, rows));
    if !chances.is_empty() {
        kernel::probabilities(&mut scores, &mut vec![0.0; rows]);
    }
    chances.iter_mut().rev().zip(scores.rchunks(rows)).for_each(|(result, chances)| result.extend(chances));
    last
}

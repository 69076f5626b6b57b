//! What the iterative methods report.

use super::{Estimate, History};
use crate::{
    Classifier, Details, Iteration, Method, Note, NoteKind, Options, Penalized,
    coding::Coding,
    online::{Function, Run},
    solve::Linear,
    words,
};

/// Of least squares or ridge.
pub fn details(options: &Options, penalty: f64) -> Details {
    let penalized = Penalized {
        penalty,
        l1_ratio: 0.0,
        standardized: options.standardize,
        penalized_intercept: options.penalize_intercept,
    };
    if options.method == Method::Ridge { Details::Penalized(penalized) } else { Details::Plain {} }
}

pub fn classifier(coding: &Coding, error_rate: f64) -> Classifier {
    Classifier {
        classes: coding.classes().keys().cloned().collect(),
        error_rate,
        cross_entropy: None,
        updates: None,
        log_likelihood: None,
        aic: None,
        penalty: None,
    }
}

pub fn note(Iteration { converged, epochs }: Iteration, is_perceptron: bool) -> Option<Note> {
    let epochs = words::count(epochs, "epoch");
    let message = if is_perceptron {
        format!(
            "In {epochs} no pass was free of mistakes, so these columns may not separate the classes. Add terms, raise --epochs, or use --method logistic."
        )
    } else {
        format!("Stopped after {epochs}, before the loss had settled. Raise --epochs.")
    };
    (!converged).then(|| Note::new(NoteKind::NotConverged, message))
}

/// From one run, or one for each class. `linear` turns a run's function into the model's.
pub fn estimate(
    coding: &Coding,
    has_intercept: bool,
    runs: &[Run],
    linear: impl Fn(&Function) -> Linear,
    details: Details,
) -> Estimate {
    let iteration = Iteration {
        converged: runs.iter().all(|run| run.converged),
        epochs: runs.iter().map(|run| run.epochs as u64).max().unwrap_or(0),
    };
    let epoch = |epoch: usize| {
        // A class that is already separated stays as it ended.
        let points = runs.iter().filter_map(|run| run.trace.get(epoch).or(run.trace.last()));
        let weights = points
            .clone()
            .map(|(_, function)| linear(function))
            .flat_map(|linear| has_intercept.then_some(linear.intercept.0).into_iter().chain(linear.slopes.hi));
        (points.map(|(loss, _)| loss).sum(), weights.collect())
    };
    let trace: Vec<(f64, Vec<f64>)> =
        (0..runs.iter().map(|run| run.trace.len()).max().unwrap_or(0)).map(epoch).collect();
    Estimate {
        iteration: Some(iteration),
        notes: note(iteration, matches!(details, Details::Classifier(_))).into_iter().collect(),
        history: History { losses: trace.iter().map(|&(loss, _)| loss).collect(), trace, ..History::default() },
        ..Estimate::new(coding, has_intercept, runs.iter().map(|run| linear(&run.function)).collect(), details)
    }
}

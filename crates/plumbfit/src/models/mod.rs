//! The methods of estimation, a file each, and what they all produce.

mod anova;
pub(crate) mod bayes;
pub(crate) mod descent;
mod evidence;
pub(crate) mod iterated;
pub(crate) mod likelihood;
pub(crate) mod logistic;
pub(crate) mod ols;
pub(crate) mod penalized;
mod spread;

pub(crate) use spread::{Sandwich, Spread, Uncertainty};

use crate::{
    Iteration, Metric, Note, NoteKind, TermTest,
    coding::Coding,
    online::Progress,
    report::{Coefficient, Details, defined},
    solve::Linear,
};

/// What a method makes of the data.
#[derive(Debug, Clone)]
pub(crate) struct Estimate {
    /// One for a regression. Of classes, each has one, unless the first has zero.
    pub functions: Vec<Linear>,
    pub uncertainty: Option<Uncertainty>,
    /// It follows from `uncertainty` and the summary, but the method has it at hand.
    pub spread: Option<Spread>,
    pub coefficients: Vec<Coefficient>,
    pub anova: Vec<TermTest>,
    pub rss: Option<f64>,
    pub r_squared: Option<f64>,
    pub details: Details,
    pub iteration: Option<Iteration>,
    pub history: History,
    pub progress: Option<Box<Progress>>,
    pub notes: Vec<Note>,
}

/// What a fit went through. It is not saved.
#[derive(Debug, Clone, Default)]
pub(crate) struct History {
    /// After each epoch: the loss and the coefficients.
    pub trace: Vec<(f64, Vec<f64>)>,
    /// The loss after each epoch or Newton step, if that is known.
    pub losses: Vec<f64>,
    /// Each penalty that was tried, with its validation error.
    pub search: Vec<(f64, f64)>,
    /// By function, then row.
    pub update_counts: Vec<Vec<u32>>,
}

impl Estimate {
    /// With bare coefficients, and nothing else.
    pub fn new(coding: &Coding, has_intercept: bool, functions: Vec<Linear>, details: Details) -> Self {
        let classes = coding.classes();
        let of_function = |(index, linear): (usize, &Linear)| {
            let class =
                (classes.len() > 2).then(|| classes.get_index(index + classes.len() - functions.len())).flatten();
            bare_coefficients(coding, has_intercept, linear)
                .into_iter()
                .map(move |bare| Coefficient { class: class.map(|(class, _)| class.clone()), ..bare })
        };
        let coefficients = functions.iter().enumerate().flat_map(of_function).collect();
        let (uncertainty, spread, anova, rss, r_squared, iteration, history, progress, notes) = Default::default();
        Self {
            functions,
            uncertainty,
            spread,
            coefficients,
            anova,
            rss,
            r_squared,
            details,
            iteration,
            history,
            progress,
            notes,
        }
    }

    /// In place of a fit that cannot be made, for this `reason`.
    pub fn unfitted(coding: &Coding, has_intercept: bool, reason: &str) -> Self {
        let nothing = Linear { intercept: f64::NAN.into(), slopes: vec![f64::NAN; coding.names.len()].into() };
        Self {
            coefficients: bare_coefficients(coding, has_intercept, &nothing),
            notes: vec![Note::new(
                NoteKind::Unfitted,
                format!("No fit: {reason}{}", if reason.ends_with(['.', '?']) { "" } else { "." }),
            )],
            ..Self::new(coding, has_intercept, Vec::new(), Details::Plain {})
        }
    }

    /// On the training rows, whose total weight is `weight`.
    pub fn error(&self, metric: Metric, weight: f64) -> Option<f64> {
        match (&self.details, metric) {
            (Details::Classifier(classifier), Metric::CrossEntropy) => classifier.cross_entropy,
            (Details::Classifier(classifier), _) => Some(classifier.error_rate),
            _ => defined((self.rss? / weight).sqrt()),
        }
    }
}

/// The table of a method that gives estimates alone.
pub(crate) fn bare_coefficients(coding: &Coding, has_intercept: bool, linear: &Linear) -> Vec<Coefficient> {
    let intercept = has_intercept.then_some((Coefficient::INTERCEPT, linear.intercept.0));
    let all =
        intercept.into_iter().chain(coding.names.iter().map(String::as_str).zip(linear.slopes.hi.iter().copied()));
    all.map(|(name, estimate)| Coefficient {
        name: name.to_owned(),
        estimate: defined(estimate + 0.0),
        ..Coefficient::default()
    })
    .collect()
}

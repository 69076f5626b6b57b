//! The methods of estimation, a file each, and what they all produce.

pub(crate) mod bayes;
mod evidence;
pub(crate) mod lasso;
pub(crate) mod ols;
pub(crate) mod penalized;
pub(crate) mod ridge;
mod spread;

pub(crate) use spread::{Spread, Uncertainty};

use crate::{
    Note,
    coding::Coding,
    report::{Coefficient, Details, defined},
    solve::Linear,
};

/// What a method makes of the data.
#[derive(Debug, Clone)]
pub(crate) struct Estimate {
    pub linear: Linear,
    pub uncertainty: Option<Uncertainty>,
    /// It follows from `uncertainty` and the summary, but the method has it at hand.
    pub spread: Option<Spread>,
    pub coefficients: Vec<Coefficient>,
    pub rss: f64,
    pub r_squared: Option<f64>,
    pub details: Details,
    pub notes: Vec<Note>,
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

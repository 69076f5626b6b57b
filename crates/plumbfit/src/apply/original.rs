//! From a logged or rooted response back to its own units.

use serde::{Deserialize, Serialize};

use crate::{
    Error, Model, PredictOptions, Result,
    formula::{Arithmetic, Operator},
};

/// Undoes the response's arithmetic. Every step rises, so medians and bounds stay medians and bounds.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Inverse(Vec<Step>);

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
enum Step {
    /// Of a logarithm to this base; `None` for e.
    Exponential(Option<f64>),
    ExpMinusOne,
    /// Of a root, which is never negative.
    Power(f64),
    Add(f64),
    Multiply(f64),
}

fn constant(value: &Arithmetic) -> Option<f64> {
    match value {
        Arithmetic::Number(number) => Some(*number),
        Arithmetic::Binary(Operator::Divide, left, right) => Some(constant(left)? / constant(right)?),
        _ => None,
    }
}

/// What undoes the outermost operation, and what that was applied to.
fn peel(value: &Arithmetic) -> Option<(Step, &Arithmetic)> {
    Some(match value {
        Arithmetic::Call(function, inner) => match function.name() {
            "log" => (Step::Exponential(None), inner),
            "log2" => (Step::Exponential(Some(2.0)), inner),
            "log10" => (Step::Exponential(Some(10.0)), inner),
            "log1p" => (Step::ExpMinusOne, inner),
            "sqrt" => (Step::Power(2.0), inner),
            _ => return None,
        },
        Arithmetic::Binary(operator, left, right) => match (operator, constant(left), constant(right)) {
            (Operator::Add, Some(number), _) => (Step::Add(-number), right),
            (Operator::Add, _, Some(number)) => (Step::Add(-number), left),
            (Operator::Subtract, _, Some(number)) => (Step::Add(number), left),
            (Operator::Multiply, Some(number), _) if number > 0.0 => (Step::Multiply(number.recip()), right),
            (Operator::Multiply, _, Some(number)) if number > 0.0 => (Step::Multiply(number.recip()), left),
            (Operator::Divide, _, Some(number)) if number > 0.0 => (Step::Multiply(number), left),
            (Operator::Power, _, Some(number)) if number > 0.0 && number < 1.0 => (Step::Power(number.recip()), left),
            _ => return None,
        },
        _ => return None,
    })
}

impl Inverse {
    pub fn apply(&self, value: f64) -> f64 {
        self.0.iter().fold(value, |value, step| match *step {
            Step::Exponential(base) => base.map_or_else(|| value.exp(), |base| base.powf(value)),
            Step::ExpMinusOne => value.exp_m1(),
            Step::Power(exponent) => value.clamp(0.0, f64::INFINITY).powf(exponent),
            Step::Add(number) => value + number,
            Step::Multiply(number) => value * number,
        })
    }
}

impl Model {
    /// If `options` ask for the original scale.
    pub(crate) fn inverse(&self, options: &PredictOptions) -> Result<Option<Inverse>> {
        let Some(response) = self.transformer.formula.response.as_ref().filter(|_| options.original_scale) else {
            return Ok(None);
        };
        let (steps, inners): (Vec<Step>, Vec<_>) =
            std::iter::successors(peel(&response.value), |(_, inner)| peel(inner)).unzip();
        if !matches!(inners.last(), Some(Arithmetic::Column { .. })) || self.report.method.classifies() {
            return Err(Error::data(format!(
                "--original-scale undoes a logarithm or a root of one column, such as `log(y + 1)`, and the response is `{}`",
                response.label
            )));
        }
        Ok(Some(Inverse(steps)))
    }
}

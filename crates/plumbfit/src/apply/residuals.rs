//! Each row's residual e, its leverage h, and how much it moves the fit.
//!
//! With r = e√w / (σ√(1 − h)), the externally studentized residual is r√((df − 1) / (df − r²)), and Cook's distance is
//! r²h / (K(1 − h)). In logistic regression σ² is the row's own p(1 − p), and r is not rescaled.

use super::{Leverages, Predictor};
use crate::{
    design::Block,
    double::Double,
    evaluate::{Classes, Evaluator},
    kernel,
};

/// Whether a leverage is 1, to the rounding of the sums.
pub fn is_lone(hat: f64) -> bool {
    hat > 1.0 - 1e-9
}

/// Of the rows of one block; NaN for a row that has none.
pub struct Residuals {
    /// For a classifier, the probability of the second class.
    pub fitted: Vec<f64>,
    pub values: Vec<f64>,
    /// p(1 − p), for a classifier.
    variances: Option<Vec<f64>>,
}

/// A residual beside the others.
#[derive(Clone, Copy)]
pub struct Influence {
    /// e√w / σ
    pub scaled: f64,
    /// r; without leverages, the same as `scaled`.
    pub standardized: f64,
    pub leverage: f64,
    pub cooks_distance: f64,
    df: f64,
}

impl Influence {
    pub fn studentized(&self) -> f64 {
        self.standardized * ((1.0 - self.df.recip()) / (1.0 - self.standardized * self.standardized / self.df)).sqrt()
    }
}

impl Residuals {
    /// A classifier must have two classes. `evaluator` has seen the block.
    pub fn new(predictor: &Predictor<'_>, block: &Block<'_>, evaluator: &mut Evaluator<'_>) -> Self {
        let mut linear = evaluator.fitted(block, &predictor.functions[0]);
        if block.design.classes.is_none() {
            let fitted = linear.hi.clone();
            kernel::add_scaled(linear.all_mut(), -Double::ONE, block.response());
            // A plain minus would make -0 of 0.
            linear.hi.iter_mut().for_each(|value| *value = 0.0 - *value);
            return Self { fitted, values: linear.hi, variances: None };
        }
        let chances: Vec<[f64; 2]> =
            linear.hi.iter().map(|&score| [score, -score].map(|score| (1.0 + score.exp()).recip())).collect();
        let residual = |(&[first, second], &class): (&[f64; 2], &u32)| {
            [-second, first].get(class as usize).copied().unwrap_or(f64::NAN)
        };
        Self {
            fitted: chances.iter().map(|chances| chances[1]).collect(),
            values: chances.iter().zip(Classes::default().of(block, &predictor.coding)).map(residual).collect(),
            variances: Some(chances.iter().map(|[first, second]| first * second).collect()),
        }
    }

    /// For a classifier that has none.
    pub fn none(rows: usize) -> Self {
        Self { fitted: vec![f64::NAN; rows], values: vec![f64::NAN; rows], variances: None }
    }

    /// Each row's leverage; for a repeated row, that of one copy.
    pub fn hats(&self, leverages: &Leverages<'_>, block: &Block<'_>, evaluator: &Evaluator<'_>) -> Vec<f64> {
        let mut hats = leverages.of(block, evaluator);
        for weights in block.inverse_variances().into_iter().chain(self.variances.as_deref()) {
            hats.iter_mut().zip(weights).for_each(|(hat, weight)| *hat *= weight);
        }
        hats
    }

    /// A row of leverage 1 has no residual, which is much cheaper to look for.
    pub fn may_have_lone_rows(&self, leverages: &Leverages<'_>, block: &Block<'_>) -> bool {
        let (weights, least) = (block.inverse_variances(), 1e-14 * leverages.spread.noise);
        self.values
            .iter()
            .enumerate()
            .any(|(row, value)| value * value * weights.map_or(1.0, |weights| weights[row]) < least)
    }

    /// For each row, where the noise is `sigma`.
    pub fn influences(
        &self,
        sigma: f64,
        predictor: &Predictor<'_>,
        block: &Block<'_>,
        evaluator: &Evaluator<'_>,
    ) -> impl Iterator<Item = Influence> {
        let spread = predictor
            .leverages
            .as_ref()
            .map(|leverages| (leverages.spread.df, (leverages.spread.rank() as f64).recip()));
        let (hats, weights) = (
            predictor.leverages.as_ref().map(|leverages| self.hats(leverages, block, evaluator)),
            block.inverse_variances(),
        );
        let ((df, share), unit) = (spread.unwrap_or((f64::NAN, f64::NAN)), sigma.recip());
        self.values.iter().enumerate().map(move |(row, value)| {
            let precision = match (weights, &self.variances) {
                (None, None) => 1.0,
                (weights, variances) => (weights.map_or(1.0, |weights| weights[row])
                    / variances.as_ref().map_or(1.0, |variances| variances[row]))
                .sqrt(),
            };
            // Zero times a residual that is NaN spoils its leverage too.
            let (scaled, hat) =
                (value * precision * unit, hats.as_ref().map_or(f64::NAN, |hats| hats[row] + 0.0 * value));
            let stretch = if is_lone(hat) { f64::NAN } else { (1.0 - hat).recip() };
            let standardized = if hats.is_some() { scaled * stretch.sqrt() } else { scaled };
            Influence {
                scaled,
                standardized,
                leverage: if is_lone(hat) { 1.0 } else { hat },
                df,
                cooks_distance: standardized * standardized * hat * stretch * share,
            }
        })
    }
}

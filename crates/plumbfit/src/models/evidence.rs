//! The probability of the responses, with the coefficients integrated out.
//!
//! With prior variance T², noise variance S² and λ = S²/T², in N dimensions:
//!
//! −2 ln p(y) = N ln 2πS² + Σ ln(1 + dᵢ/λ) + Q/S², where Q = rest + Σ uᵢ²·λ/(dᵢ + λ),
//!
//! dᵢ are the eigenvalues of the scaled columns' products and uᵢ the response's projections.

use std::f64::consts::TAU;

pub struct Evidence {
    pub values: Vec<f64>,
    pub projections: Vec<f64>,
    pub rest: f64,
    pub dimensions: f64,
}

/// The two variances, and the log of the evidence for them.
#[derive(Debug, Clone, Copy)]
pub struct Peak {
    pub noise: f64,
    pub prior: f64,
    pub log_evidence: f64,
}

impl Evidence {
    fn misfit(&self, penalty: f64) -> f64 {
        self.rest
            + self
                .values
                .iter()
                .zip(&self.projections)
                .map(|(value, projection)| projection * projection / (1.0 + value / penalty))
                .sum::<f64>()
    }

    fn at(&self, noise: f64, penalty: f64) -> Peak {
        let determinant: f64 = self.values.iter().map(|value| (value / penalty).ln_1p()).sum();
        Peak {
            noise,
            prior: noise / penalty,
            log_evidence: -0.5 * (self.dimensions * (TAU * noise).ln() + determinant + self.misfit(penalty) / noise),
        }
    }

    /// The global maximum over whichever of the `noise` and `prior` variances is not given.
    pub fn maximize(&self, noise: Option<f64>, prior: Option<f64>) -> Peak {
        let without_prior = self.at(noise.unwrap_or(self.misfit(f64::INFINITY) / self.dimensions), f64::INFINITY);
        if prior == Some(0.0) || self.values.is_empty() {
            return Peak { prior: prior.unwrap_or(0.0), ..without_prior };
        }
        if let (Some(noise), Some(prior)) = (noise, prior) {
            return self.at(noise, noise / prior);
        }
        // Whichever is unknown follows from λ, so the search has one dimension.
        let at = |log_penalty: f64| {
            let penalty = log_penalty.exp();
            self.at(
                noise.or(prior.map(|prior| prior * penalty)).unwrap_or_else(|| self.misfit(penalty) / self.dimensions),
                penalty,
            )
        };
        let greatest = self.values.iter().copied().fold(0.0, f64::max).ln();
        let centre = prior.map_or(greatest, |prior| (without_prior.noise / prior).ln().max(greatest - 80.0));
        let lowest = centre.min(greatest) - 100.0;
        let best = highest(lowest, centre.max(greatest) + 30.0, 0.25, |log_penalty| at(log_penalty).log_evidence);
        let (peak, floor) = (at(best.max(lowest)), at(lowest));
        let matches = |other: Peak| other.log_evidence >= peak.log_evidence - 1e-9 || peak.log_evidence.is_nan();
        if prior.is_none() && matches(without_prior) {
            without_prior
        } else if noise.is_none() && matches(floor) {
            let scaled: f64 = self
                .values
                .iter()
                .zip(&self.projections)
                .map(|(value, projection)| projection * projection / value)
                .sum();
            let is_unbounded = (self.values.len() as f64) < self.dimensions;
            Peak {
                noise: 0.0,
                prior: prior.unwrap_or(scaled / self.values.len() as f64),
                log_evidence: if is_unbounded { f64::INFINITY } else { floor.log_evidence },
            }
        } else {
            peak
        }
    }
}

/// Where `height` is greatest from `low` to `high`: the best point of a grid, refined by golden sections.
pub fn highest(low: f64, high: f64, step: f64, mut height: impl FnMut(f64) -> f64) -> f64 {
    let grid = (0..=((high - low) / step) as usize).map(|index| low + index as f64 * step);
    let (mut best, mut top) = grid
        .map(|place| (place, height(place)))
        .fold((low, f64::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best });
    let (mut left, mut right) = (best - step, best + step);
    while right - left > 1e-7 {
        let probe = best + 0.381_966 * if right - best > best - left { right - best } else { left - best };
        let probed = height(probe);
        let (inner, outer) = if probed > top { (probe, best) } else { (best, probe) };
        if outer > inner {
            right = outer
        } else {
            left = outer
        }
        (best, top) = (inner, top.max(probed));
    }
    best
}

//! Whether the noise's variance changes with the fitted value.
//!
//! The squared residuals u are regressed on the fitted value and its square. Under even variance N·R² is χ², whatever
//! the noise's distribution (Koenker). With millions of rows any trifle passes that test, so the change must also be large.

use crate::{Method, Note, NoteKind, Options, apply::Residuals, design::Block, distribution, words};

const LEVEL: f64 = 0.01;

/// The least standard deviation of the predicted u, over its mean, that is worth a note.
const MATERIAL: f64 = 0.15;

/// Sums over rows. The fitted values are in units of σ, about their fit's mean response, and then less `origin`.
#[derive(Default)]
pub struct Scatter {
    /// With frequencies counted.
    pub rows: f64,
    pub rss: f64,
    origin: Option<f64>,
    /// Σdᵏ, Σu·dᵏ and Σu².
    powers: [f64; 5],
    crossed: [f64; 3],
    fourth: f64,
}

struct Unevenness {
    p: f64,
    /// Whether the variance rises on the whole, and whether that is most of its change.
    rises: bool,
    is_steady: bool,
}

/// The sums of the powers of d + `delta`, from those of d.
fn moved<const N: usize>(mut sums: [f64; N], delta: f64) -> [f64; N] {
    for first in 1..N {
        (first..N).rev().for_each(|power| sums[power] += delta * sums[power - 1]);
    }
    sums
}

impl Scatter {
    pub fn add_block(&mut self, block: &Block<'_>, residuals: &Residuals, [mean, sigma]: [f64; 2]) {
        let (mut sums, unit) = (Self::default(), sigma.recip());
        let (counts, weights) = (block.frequencies(), block.inverse_variances());
        for (row, (fitted, value)) in residuals.fitted.iter().zip(&residuals.values).enumerate() {
            let [count, weight] = [counts, weights].map(|column| column.map_or(1.0, |column| column[row]));
            if value.is_nan() || weight <= 0.0 {
                continue;
            }
            (sums.rows, sums.rss) = (sums.rows + count, sums.rss + count * weight * value * value);
            if sigma > 0.0 {
                let (place, u) = ((fitted - mean) * unit, weight * (value * unit).powi(2));
                let d = place - *sums.origin.get_or_insert(place);
                let powers = [1.0, d, d * d, d * d * d, d * d * (d * d)].map(|power| count * power);
                (0..5).for_each(|k| sums.powers[k] += powers[k]);
                (0..3).for_each(|k| sums.crossed[k] += u * powers[k]);
                sums.fourth += count * u * u;
            }
        }
        self.add(&sums);
    }

    pub fn add(&mut self, other: &Self) {
        (self.rows, self.rss, self.fourth) = (self.rows + other.rows, self.rss + other.rss, self.fourth + other.fourth);
        let Some(origin) = other.origin else { return };
        let delta = origin - *self.origin.get_or_insert(origin);
        self.powers.iter_mut().zip(moved(other.powers, delta)).for_each(|(sum, more)| *sum += more);
        self.crossed.iter_mut().zip(moved(other.crossed, delta)).for_each(|(sum, more)| *sum += more);
    }

    /// If the variance is clearly uneven.
    fn test(&self) -> Option<Unevenness> {
        let (rows, shift) = (self.powers[0], -self.powers[1] / self.powers[0]);
        let ([_, _, second, third, fourth], [mean, linear, square]) =
            (moved(self.powers, shift).map(|sum| sum / rows), moved(self.crossed, shift).map(|sum| sum / rows));
        // The square, less its regression on 1 and d.
        let (bend, bend_variance) =
            (square - mean * second - linear * third / second, fourth - second * second - third * third / second);
        let (sloped, has_bend) = (linear * linear / second, bend_variance > 1e-9 * fourth);
        let explained = sloped + if has_bend { bend * bend / bend_variance } else { 0.0 };
        let p = distribution::chi_squared_upper(
            rows * explained / (self.fourth / rows - mean * mean),
            1.0 + f64::from(has_bend),
        );
        (second > 1e-12 && p < LEVEL && explained.sqrt() > MATERIAL * mean).then_some(Unevenness {
            p,
            rises: linear > 0.0,
            is_steady: sloped > 0.5 * explained,
        })
    }

    pub fn note(&self, options: &Options, is_transformed: bool) -> Option<Note> {
        let Unevenness { p, rises, is_steady } = self.test()?;
        let change = match (is_steady, rises) {
            (false, _) => "changes with",
            (_, true) => "grows with",
            (_, false) => "shrinks with",
        };
        let p = if p < 1e-10 { "below 1e-10".into() } else { words::rounded(p, 2) };
        let cure = match (options.weights.is_some(), rises && !is_transformed) {
            (true, _) => "Check the weights, and look for outliers",
            (false, true) => "Fit the logarithm of the response, or give --weights",
            (false, false) => "Look for outliers and missing terms, or give --weights",
        };
        let advice = match options.method {
            _ if options.is_robust() => {
                format!("The standard errors allow for that, but prediction intervals do not. {cure}.")
            }
            Method::Ols if !options.descends() => format!(
                "So the standard errors and intervals are off. {cure}; or for standard errors that allow for it, pass --se hc3."
            ),
            _ => format!("{cure}."),
        };
        Some(Note::new(
            NoteKind::Heteroskedastic,
            format!("The residuals' spread {change} the fitted value (p {p}). {advice}"),
        ))
    }
}

//! `fourier(x, period, order)`: sin(2πkx / period) and then its cosine, for k from 1 to `order`.

use std::f64::consts::TAU;

use super::{Arguments, Basis, Expansion, Needs, Values};
use crate::limits;

pub struct Fourier;

fn settings(arguments: &Arguments) -> Result<Vec<f64>, String> {
    match (arguments.positive("period")?, arguments.whole("order", 0, limits::BASIS_COLUMNS / 2)?) {
        (Some(period), Some(order)) => Ok(vec![period, order as f64]),
        _ => Err("it needs a period and an order, as in `fourier(day, 365.25, 2)`".into()),
    }
}

impl Basis for Fourier {
    fn name(&self) -> &str {
        "fourier"
    }

    fn parameters(&self) -> &[&str] {
        &["period", "order"]
    }

    fn needs(&self, arguments: &Arguments) -> Result<Needs, String> {
        settings(arguments).map(|_| Needs::Nothing)
    }

    fn learn(&self, arguments: &Arguments, _: &Values) -> Result<Vec<f64>, String> {
        settings(arguments)
    }

    fn expansion(&self, learned: &[f64]) -> Option<Expansion> {
        let &[period, order] = learned else { return None };
        Some(Expansion::new((order as usize).checked_mul(2)?, move |x, columns| {
            // The remainder is exact, so a timestamp's phase keeps all its digits.
            let phase = x % period;
            for (harmonic, pair) in (1..).zip(columns.chunks_exact_mut(2)) {
                let (sin, cos) = sin_cos_of_turns(f64::from(harmonic) * phase / period);
                pair.copy_from_slice(&[sin, cos]);
            }
        }))
    }
}

/// Exact at quarter turns. The sine of half a period would otherwise be a column of rounding errors, and get a coefficient.
fn sin_cos_of_turns(turns: f64) -> (f64, f64) {
    let quarters = (4.0 * turns).round();
    let (sin, cos) = (TAU * (turns - quarters / 4.0)).sin_cos();
    [(sin, cos), (cos, -sin), (-sin, -cos), (-cos, sin)][(quarters as i64).rem_euclid(4) as usize]
}

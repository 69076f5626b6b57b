//! `rbf(x, count)`: Gaussian bumps exp(−(x − centre)² / 2·width²).
//!
//! The centres are spread evenly over the range, ends included, and the width is their spacing.

use super::{Arguments, Basis, Expansion, Needs, Values};
use crate::limits;

pub struct Radial;

fn count(arguments: &Arguments) -> Result<usize, String> {
    arguments.whole("count", 0, limits::BASIS_COLUMNS)?.ok_or_else(|| "it needs a count, as in `rbf(x, 8)`".into())
}

impl Basis for Radial {
    fn name(&self) -> &str {
        "rbf"
    }

    fn parameters(&self) -> &[&str] {
        &["count", "width"]
    }

    fn needs(&self, arguments: &Arguments) -> Result<Needs, String> {
        count(arguments).and(arguments.positive("width")).map(|_| Needs::Moments)
    }

    /// The width, then the centres.
    fn learn(&self, arguments: &Arguments, values: &Values) -> Result<Vec<f64>, String> {
        let (count, [low, high]) = (count(arguments)?, values.proper_range()?);
        let (first, spacing) =
            if count > 1 { (low, (high - low) / (count - 1) as f64) } else { (low.midpoint(high), (high - low) / 2.0) };
        let width = arguments.positive("width")?.unwrap_or(spacing);
        Ok([width].into_iter().chain((0..count).map(|index| first + index as f64 * spacing)).collect())
    }

    fn expansion(&self, learned: &[f64]) -> Option<Expansion> {
        let (width, centres) = (*learned.first()?, learned[1..].to_vec());
        Some(Expansion::new(centres.len(), move |x, columns| {
            for (column, centre) in columns.iter_mut().zip(&centres) {
                // Past 1e-40 a bump is zero, so that products of far tails do not underflow.
                let exponent = -0.5 * ((x - centre) / width).powi(2);
                *column = if exponent > -92.0 { exponent.exp() } else { 0.0 };
            }
        }))
    }
}

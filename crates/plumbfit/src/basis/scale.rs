//! `scale(x)`: (x − mean) / standard deviation.

use super::{Arguments, Basis, Expansion, Needs, Values};

pub struct Scale;

impl Basis for Scale {
    fn name(&self) -> &str {
        "scale"
    }

    fn needs(&self, _: &Arguments) -> Result<Needs, String> {
        Ok(Needs::Moments)
    }

    fn learn(&self, _: &Arguments, values: &Values) -> Result<Vec<f64>, String> {
        values.proper_range().map(|_| vec![values.mean, values.sd])
    }

    fn expansion(&self, learned: &[f64]) -> Option<Expansion> {
        let &[mean, sd] = learned else { return None };
        Some(Expansion::single(move |x| (x - mean) / sd))
    }
}

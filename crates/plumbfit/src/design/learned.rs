//! What a formula has learned from the data, and what it has yet to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Design, Value};
use crate::{formula::BasisCall, source::Schema};

/// What the data taught a formula.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Learned {
    /// By the text of the call.
    pub bases: BTreeMap<String, Vec<f64>>,
    /// By column: what stands in for a missing value, and whether any training row needed it.
    pub fills: BTreeMap<String, (f64, bool)>,
    /// By factor: the reference level that a fit keeps as it goes on with new rows.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub references: BTreeMap<String, String>,
    /// By numeric column: its [unit](crate::source::Column::unit). Format 1 of the model file has none.
    #[serde(default)]
    pub units: BTreeMap<String, String>,
    #[serde(default)]
    pub has_decimal_commas: bool,
}

/// A call that has yet to learn, and whose argument can be computed.
pub struct Lesson {
    pub call: BasisCall,
    pub argument: Value,
}

impl Learned {
    /// Without what only other formulas needed.
    pub fn needed_by(&self, design: &Design) -> Self {
        let bases = self
            .bases
            .iter()
            .filter(|(label, _)| design.program.calls(label))
            .map(|(label, numbers)| (label.clone(), numbers.clone()))
            .collect();
        Self { bases, ..self.clone() }
    }

    /// Says so, if a column has another unit in `schema`.
    pub fn change_of_unit(&self, name: &str, schema: &Schema) -> Option<String> {
        let (old, new) = (self.units.get(name)?, &schema.columns()[schema.find(name).ok()?]);
        (new.kind.is_numeric() && old != new.unit())
            .then(|| format!("`{name}` holds {} here, but held {old} when the model was fitted", new.unit()))
    }
}

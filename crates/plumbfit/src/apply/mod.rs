//! A fitted model, applied to rows.

mod doubts;
mod evaluate;
mod leverage;
mod predict;
mod score;

use std::{fmt, str::FromStr};

pub use predict::{Predictions, RowSink};
use serde::{Deserialize, Serialize};

use crate::{
    Error, Model, Note, NoteKind, Result,
    design::{Design, Roles},
    options::{check_confidence, choice},
    source::{Missing, Source},
};

choice! {
    /// What an interval around a prediction is to cover.
    Interval {
        /// The mean response at that row.
        Confidence = "confidence",
        /// A new response at that row.
        Prediction = "prediction",
    }
}

choice! {
    /// What becomes of a row with a level that the fit never saw.
    #[derive(Default)]
    Unseen {
        /// It has no prediction.
        #[default]
        Empty = "empty",
        /// It gets the training rows' average over the levels.
        Average = "average",
    }
}

/// The options of [`Model::predict`] and [`Model::score`].
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PredictOptions {
    /// Adds the columns `lower` and `upper` to predictions.
    pub interval: Option<Interval>,
    /// The level of the intervals; by default, that of the fit.
    pub confidence: Option<f64>,
    /// Input columns to copy in front of the predictions.
    pub keep: Vec<String>,
    /// What becomes of a level that the fit never saw.
    pub unseen: Unseen,
    /// The spellings of a missing value; by default, those of the fit.
    pub missing: Option<Missing>,
}

impl PredictOptions {
    /// Fails on any value that no data could make right.
    pub fn check(&self) -> Result<()> {
        self.confidence.map_or(Ok(()), check_confidence)
    }
}

impl Model {
    /// The spellings of a missing value in new data.
    pub fn missing<'a>(&'a self, options: &'a PredictOptions) -> &'a Missing {
        options.missing.as_ref().unwrap_or(&self.options().missing)
    }

    /// The model's design for new data. Of the `wanted` weights it reads those that `source` has.
    fn design_for(&self, source: &dyn Source, wanted: Roles) -> Result<(Design, Vec<Note>)> {
        let mut notes = Vec::new();
        let mut has = |wanted: bool, column: &Option<String>| {
            let Some(name) = column.as_ref().filter(|_| wanted) else { return false };
            let present = source.schema().find(name).is_ok();
            if !present {
                notes.push(Note::new(NoteKind::Weights, format!("The fit was weighted by `{name}`, which this data lacks, so each row is taken to have weight 1.")));
            }
            present
        };
        let options = self.options();
        let roles = Roles {
            response: wanted.response,
            weights: has(wanted.weights, &options.weights),
            frequency: has(wanted.frequency, &options.frequency),
        };
        let schema = self.training.design.columns.iter().cloned().collect();
        Ok((Design::bind(&self.training.formula, &schema, options, roles)?, notes))
    }
}

//! What the user asks of a prediction.

use serde::Deserialize;

use super::check::check_confidence;
use crate::{Error, Result, choice::choice, source::Missing};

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

/// The options of predicting, scoring and transforming.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PredictOptions {
    /// Adds the columns `lower` and `upper` to predictions.
    pub interval: Option<Interval>,
    /// The level of the intervals; by default, that of the fit.
    pub confidence: Option<f64>,
    /// Adds the column `std_error`: of the fitted mean or, with a prediction interval, of a new response.
    pub std_error: bool,
    /// For a logged or rooted response: gives the median and the bounds in its own units.
    pub original_scale: bool,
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
        if self.original_scale && self.std_error {
            return Err(Error::usage(
                "a standard error has no original scale; ask for --interval in place of --std-error",
            ));
        }
        self.confidence.map_or(Ok(()), check_confidence)
    }

    /// Fails if it has an option that only a prediction can use, and `output` cannot.
    pub(crate) fn check_for(&self, output: &str) -> Result<()> {
        if self.interval.is_some() || self.confidence.is_some() || self.std_error || self.original_scale {
            return Err(Error::usage(format!(
                "intervals, standard errors and --original-scale belong to predictions, not to {output}"
            )));
        }
        Ok(())
    }
}

//! A fitted model, applied to rows.

mod effect;
mod form;
mod leverage;
mod mistakes;
mod original;
mod predict;
mod predictors;
mod residuals;
mod rows;
mod score;
mod transform;

pub use effect::{Domain, Sweep, Variable};
pub(crate) use leverage::{LeaveOneOut, Leverages};
pub(crate) use mistakes::{CountMistakes, Mistakes};
pub(crate) use predictors::{Predictor, Predictors};
pub(crate) use residuals::{Residuals, is_lone};
pub(crate) use rows::Stream;
pub use rows::{RowSink, Rows};
pub(crate) use score::{CountErrors, Errors};

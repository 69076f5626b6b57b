//! What shows whether a model is wrong: its residuals, and what its fit went through.

mod explain;
mod residuals;
mod survey;
mod tails;
mod variance;

pub use explain::{LossSurface, Prior, Spectrum};
pub(crate) use residuals::{Residuals, is_lone};
pub use survey::{Case, Diagnostics};

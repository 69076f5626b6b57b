//! What shows whether a model is wrong: its residuals, and what its fit went through.

mod case;
mod explain;
mod residuals;
mod survey;
mod tails;
mod variance;

pub use case::{Case, Diagnostics};
pub use explain::{LossSurface, Prior, Spectrum};

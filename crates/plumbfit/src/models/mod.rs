//! The methods of estimation, a file each, and what they all produce.

mod linear;
pub(crate) mod ols;

pub(crate) use linear::{Linear, Spread};

use crate::{
    Note,
    report::{Coefficient, LeastSquares, ResidualSummary},
};

/// What a method makes of the data.
#[derive(Debug, Clone)]
pub(crate) struct Estimate {
    pub linear: Linear,
    pub coefficients: Vec<Coefficient>,
    pub residuals: Option<ResidualSummary>,
    pub least_squares: Option<LeastSquares>,
    pub notes: Vec<Note>,
}

//! Tests and standard errors beyond those that come with a fit.

pub(crate) mod anova;
pub(crate) mod clusters;
mod robust;
pub(crate) mod uneven;

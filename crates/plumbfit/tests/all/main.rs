//! The library through its public interface. Every random test is seeded.

mod bases;
mod bayes;
mod cluster;
mod common;
mod diagnostics;
mod formulas;
mod groups;
mod invariants;
mod iterative;
mod least_squares;
mod merging;
mod model_file;
mod penalties;
mod prediction;
mod rational;
mod validation;

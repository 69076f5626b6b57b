//! The library through its public interface. Every random test is seeded.

mod bases;
mod bayes;
mod common;
mod formulas;
mod invariants;
mod iterative;
mod least_squares;
mod model_file;
mod penalties;
mod prediction;
mod rational;
mod validation;

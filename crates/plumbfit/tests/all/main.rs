//! The library through its public interface. Every random test is seeded.

mod common;
mod formulas;
mod invariants;
mod least_squares;
mod model_file;
mod prediction;
mod rational;

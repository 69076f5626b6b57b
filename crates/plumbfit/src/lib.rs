//! Linear models from a formula and any table: fast, exact, with standard errors, and streamed.
//!
//! ```
//! use plumbfit::{Control, Interval, PredictOptions, source::Table};
//!
//! let houses = Table::new()
//!     .numbers("price", &[210.0, 262.0, 335.0, 240.0, 318.0, 371.0])
//!     .numbers("area", &[60.0, 80.0, 110.0, 55.0, 85.0, 105.0])
//!     .text("district", &["east", "east", "east", "west", "west", "west"]);
//! let model = plumbfit::fit("price ~ area + district", &houses)?;
//!
//! let area = model.report().coefficient("area").unwrap();
//! assert!(area.lower.unwrap() > 2.0 && area.upper.unwrap() < 3.0);
//!
//! let new = Table::new().numbers("area", &[90.0]).text("district", &["west"]);
//! let options = PredictOptions { interval: Some(Interval::Prediction), ..Default::default() };
//! let predictions = model.predict(&new, &options, Control::default())?;
//! assert_eq!(predictions.column("prediction").unwrap()[0].round(), 331.0);
//! # Ok::<(), plumbfit::Error>(())
//! ```
//!
//! Rows come from a [`Source`](source::Source): slices and matrices in a [`Table`](source::Table),
//! Arrow record [`Batches`](source::Batches), or files through the crate `plumbfit-io`.
//! [`Model::fit`] takes [`Options`] too.

mod apply;
pub mod arrays;
pub mod basis;
mod choice;
pub mod cluster;
mod coding;
mod control;
mod design;
pub mod diagnose;
mod distribution;
mod double;
mod error;
mod evaluate;
mod fitting;
mod formula;
mod inference;
mod kernel;
mod learn;
pub mod limits;
mod model;
mod model_file;
mod models;
mod note;
mod online;
mod options;
mod pass;
mod problem;
mod random;
mod reduce;
mod report;
mod solve;
pub mod source;
mod summary;
mod transformer;
mod wire;
pub mod words;

pub use apply::{Domain, RowSink, Rows, Sweep, Variable};
pub use control::{Control, Monitor};
pub use error::{Error, ErrorKind, Result};
pub use fitting::{Compared, Comparison, Data, Tuning, Vary, check_comparable, compare, fit, tune};
pub use formula::Formula;
pub use model::Model;
pub use note::{Note, NoteKind, Strict};
pub use options::{
    Anova, Folds, Interval, Method, Metric, OnMissing, Options, PredictOptions, Solver, StdErrors, Test, Unseen,
};
pub use report::{
    Bayes, Classifier, Coefficient, Details, Group, Iteration, LeastSquares, Penalized, Point, Report, Robust, Score,
    TermTest, Validation,
};
pub use transformer::Transformer;

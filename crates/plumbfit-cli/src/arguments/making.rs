//! The arguments of the commands that make models.

use std::path::PathBuf;

use clap::Args;
use plumbfit::Vary;

use super::{Data, Fitting, Printing};

#[derive(Args)]
pub struct Fit {
    /// Use a saved model's formula, knots and options, in place of a formula, so that the two can be merged
    #[arg(long, value_name = "MODEL")]
    pub like: Option<PathBuf>,

    #[command(flatten)]
    pub showing: Showing,

    #[command(flatten)]
    pub fitting: Fitting,

    #[command(flatten)]
    pub data: Data,
}

#[derive(Args)]
pub struct Showing {
    /// Save the model to this file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Write a page with the coefficients, the notes and plots of the fit and its residuals
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,

    /// Draw the main one or two of those plots in the terminal
    #[arg(long, conflicts_with = "json")]
    pub plot: bool,

    #[command(flatten)]
    pub printing: Printing,
}

#[derive(Args)]
pub struct Tune {
    /// Such as "y ~ poly(x, M)"
    pub formula: String,

    /// A name that stands for a whole number in the formula, with its range; or the penalty
    #[arg(long, value_name = "M=0..9|penalty")]
    pub vary: Vary,

    #[command(flatten)]
    pub showing: Showing,

    #[command(flatten)]
    pub fitting: Fitting,

    #[command(flatten)]
    pub data: Data,
}

#[derive(Args)]
pub struct Compare {
    /// A formula; repeat it for each model
    #[arg(short, long = "formula", value_name = "FORMULA", required = true)]
    pub formulas: Vec<String>,

    #[command(flatten)]
    pub printing: Printing,

    #[command(flatten)]
    pub fitting: Fitting,

    #[command(flatten)]
    pub data: Data,
}

#[derive(Args)]
pub struct Update {
    /// A file saved by `plumb fit -o`
    pub model: PathBuf,

    /// Save the result to this file, which may be the model's own
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    #[command(flatten)]
    pub printing: Printing,

    #[command(flatten)]
    pub data: Data,
}

#[derive(Args)]
pub struct Merge {
    /// Files saved by `plumb fit -o`
    #[arg(required = true, value_name = "MODEL")]
    pub models: Vec<PathBuf>,

    /// Save the result to this file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    #[command(flatten)]
    pub printing: Printing,
}

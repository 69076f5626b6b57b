//! The arguments of the commands that take a model or a formula through rows.

use std::path::PathBuf;

use clap::Args;
use plumbfit::{Interval, OnMissing, PredictOptions, Unseen};

use super::{Data, Printing, choice};

#[derive(Args)]
pub struct Residuals {
    /// A file saved by `plumb fit -o`
    pub model: PathBuf,

    #[command(flatten)]
    pub writing: Writing,

    #[command(flatten)]
    pub data: Data,
}

#[derive(Args)]
pub struct Effect {
    /// A file saved by `plumb fit -o`
    pub model: PathBuf,

    /// The column to vary, across its training range or its levels
    pub column: String,

    /// The band: for the mean response, or for a new one [default: confidence, if the model has one]
    #[arg(long, value_name = "KIND", value_parser = choice::<Interval>(Interval::NAMES))]
    pub interval: Option<Interval>,

    #[command(flatten)]
    pub level: Level,

    /// Write to this .csv or .parquet file [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    #[command(flatten)]
    pub scale: Scale,
}

#[derive(Args)]
pub struct Scale {
    /// For a logged or rooted response: the median and the bounds in its own units
    #[arg(long)]
    pub original_scale: bool,
}

#[derive(Args)]
pub struct Transform {
    /// Use a saved model's formula, knots and levels, in place of a formula
    #[arg(long, value_name = "MODEL")]
    pub like: Option<PathBuf>,
    /// Keep a row with a missing value by filling it in, as a fit can
    #[arg(long, value_name = "ACTION", conflicts_with = "like", value_parser = choice::<OnMissing>(&["drop", "fill"]))]
    pub on_missing: Option<OnMissing>,
    #[command(flatten)]
    pub writing: Writing,
    #[command(flatten)]
    pub applying: Applying,
    #[command(flatten)]
    pub data: Data,
}

#[derive(Args)]
pub struct Writing {
    /// Write to this .csv or .parquet file [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Copy these input columns to the output
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    pub keep: Vec<String>,
}

#[derive(Args)]
pub struct Predict {
    /// A file saved by `plumb fit -o`
    pub model: PathBuf,
    /// Add `lower` and `upper` bounds, for the mean response or for a new one
    #[arg(long, value_name = "KIND", value_parser = choice::<Interval>(Interval::NAMES))]
    pub interval: Option<Interval>,
    /// Add `std_error`: of the fitted mean or, with `--interval prediction`, of a new response
    #[arg(long)]
    pub std_error: bool,
    #[command(flatten)]
    pub level: Level,

    #[command(flatten)]
    pub scale: Scale,
    #[command(flatten)]
    pub writing: Writing,
    #[command(flatten)]
    pub applying: Applying,
    #[command(flatten)]
    pub data: Data,
}

#[derive(Args)]
pub struct Score {
    /// A file saved by `plumb fit -o`
    pub model: PathBuf,
    #[command(flatten)]
    pub level: Level,

    #[command(flatten)]
    pub scale: Scale,
    #[command(flatten)]
    pub printing: Printing,
    #[command(flatten)]
    pub applying: Applying,
    #[command(flatten)]
    pub data: Data,
}

#[derive(Args)]
pub struct Level {
    /// The level of the intervals [default: that of the fit]
    #[arg(long, value_name = "P")]
    pub confidence: Option<f64>,
}

#[derive(Args)]
pub struct Applying {
    /// For a level that the fit never saw: no prediction, or the average over the known levels
    #[arg(long, value_name = "ACTION", default_value_t, value_parser = choice::<Unseen>(Unseen::NAMES))]
    unseen: Unseen,
}

impl Applying {
    pub fn options(&self, data: &Data) -> PredictOptions {
        PredictOptions { unseen: self.unseen, missing: data.missing(), ..PredictOptions::default() }
    }
}

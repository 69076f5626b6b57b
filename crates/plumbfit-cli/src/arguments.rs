//! The command line.

use std::{num::NonZeroUsize, path::PathBuf, str::FromStr};

use clap::{
    Args, Parser, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use plumbfit::{Interval, Method, NoteKind, OnMissing, Options, PredictOptions, Strict, Unseen, source::Missing};
use plumbfit_io::{DateOrder, ReadOptions};

const EXAMPLES: &str = "Examples:
  plumb fit \"price ~ area + rooms + district\" houses.csv -o model.json
  plumb predict model.json new.csv --interval prediction
  plumb score model.json held-out.csv";

const FORMULAS: &str = "Formulas:
  y ~ a + b        two inputs; a text column is a factor
  y ~ .            every other column; `. - id` leaves one out
  y ~ a * b        a + b + a:b
  y ~ 0 + a        no intercept
  log(y) ~ a^2 + poly(b, 3) + I(a/b) + factor(c) + `long name`";

/// Linear models from a formula and any table: fast, exact, and in little memory.
#[derive(Parser)]
#[command(name = "plumb", bin_name = "plumb", version, after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Use at most this many threads; the result is the same for any [default: one per core]
    #[arg(long, global = true, value_name = "N", display_order = 100)]
    pub threads: Option<NonZeroUsize>,
    /// Make any note, or notes of these kinds, an error, and write nothing
    #[arg(long, global = true, display_order = 100, value_name = "KINDS", num_args = 0.., require_equals = true, value_delimiter = ',', hide_possible_values = true, value_parser = choice::<NoteKind>(NoteKind::NAMES))]
    strict: Option<Vec<NoteKind>>,
}

impl Arguments {
    pub fn strict(&self) -> Strict {
        match &self.strict {
            None => Strict::No,
            Some(kinds) if kinds.is_empty() => Strict::All,
            Some(kinds) => Strict::Kinds(kinds.clone()),
        }
    }
}

fn choice<T: FromStr<Err = plumbfit::Error> + Clone + Send + Sync + 'static>(
    names: &'static [&'static str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names).try_map(|name| name.parse::<T>())
}

#[derive(Subcommand)]
pub enum Command {
    /// Fit a model and print it
    #[command(after_help = FORMULAS)]
    Fit(Fit),
    /// Print a saved model
    Show(Show),
    /// Predict each row of new data
    Predict(Predict),
    /// Measure a saved model's errors on data with a known response
    Score(Score),
}

#[derive(Args)]
pub struct Fit {
    /// Such as "price ~ area + district"
    pub formula: String,
    /// Save the model to this file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub printing: Printing,
    #[command(flatten)]
    pub fitting: Fitting,
    #[command(flatten)]
    pub data: Data,
}

#[derive(Args)]
pub struct Show {
    /// A file saved by `plumb fit -o`
    pub model: PathBuf,
    #[command(flatten)]
    pub printing: Printing,
}

#[derive(Args)]
pub struct Predict {
    /// A file saved by `plumb fit -o`
    pub model: PathBuf,
    /// Write to this .csv or .parquet file [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Add `lower` and `upper` bounds, for the mean response or for a new one
    #[arg(long, value_name = "KIND", value_parser = choice::<Interval>(Interval::NAMES))]
    pub interval: Option<Interval>,
    /// Copy these input columns to the output
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    pub keep: Vec<String>,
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
    pub printing: Printing,
    #[command(flatten)]
    pub applying: Applying,
    #[command(flatten)]
    pub data: Data,
}

#[derive(Args)]
pub struct Printing {
    /// Print one JSON object in place of the table
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Fitting")]
pub struct Fitting {
    /// How to estimate the coefficients
    #[arg(long, default_value_t, value_parser = choice::<Method>(Method::NAMES))]
    method: Method,
    /// The column of weights, as inverse variances
    #[arg(long, value_name = "COL")]
    weights: Option<String>,
    /// The column that counts how often each row occurs
    #[arg(long, value_name = "COL")]
    frequency: Option<String>,
    /// The level of every interval
    #[arg(long, value_name = "P", default_value_t = Options::default().confidence, allow_negative_numbers = true)]
    confidence: f64,
    /// With dependent columns, give the shortest solution and drop none
    #[arg(long)]
    min_norm: bool,
    /// What to do about a missing value in a column that the fit uses
    #[arg(long, value_name = "ACTION", default_value_t, value_parser = choice::<OnMissing>(OnMissing::NAMES))]
    on_missing: OnMissing,
}

impl Fitting {
    pub fn options(self, data: &Data) -> Options {
        let Self { method, weights, frequency, confidence, min_norm, on_missing } = self;
        Options {
            method,
            weights,
            frequency,
            confidence,
            min_norm,
            on_missing,
            missing: data.missing().unwrap_or_default(),
        }
    }
}

#[derive(Args)]
pub struct Applying {
    /// The level of the intervals [default: that of the fit]
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    confidence: Option<f64>,
    /// For a level that the fit never saw: no prediction, or the average over the known levels
    #[arg(long, value_name = "ACTION", default_value_t, value_parser = choice::<Unseen>(Unseen::NAMES))]
    unseen: Unseen,
}

impl Applying {
    pub fn options(&self, data: &Data) -> PredictOptions {
        PredictOptions {
            confidence: self.confidence,
            unseen: self.unseen,
            missing: data.missing(),
            ..PredictOptions::default()
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Reading (what is not given is found out)")]
pub struct Data {
    /// Files, folders or globs, stacked by column name; `-` is standard input
    #[arg(required = true, value_name = "DATA", help_heading = None)]
    pub paths: Vec<PathBuf>,
    /// What separates cells: a character, `tab` or `space`
    #[arg(long, value_name = "CHAR", value_parser = ReadOptions::parse_delimiter)]
    delimiter: Option<char>,
    /// The decimal mark, `.` or `,`
    #[arg(long, value_name = "CHAR")]
    decimal: Option<char>,
    /// The mark between thousands
    #[arg(long, value_name = "CHAR")]
    thousands: Option<char>,
    /// Whether the first row holds names; without one, columns are c1, c2, ...
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    header: Option<bool>,
    /// Whether 01/03/2024 has the day or the month first
    #[arg(long, value_name = "dmy|mdy")]
    dates: Option<DateOrder>,
    /// The worksheet, by name or number
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// A spelling of a missing value; repeat it for several. It replaces NA, N/A, #N/A, NaN and null
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    missing: Option<Vec<String>>,
}

impl Data {
    fn missing(&self) -> Option<Missing> {
        self.missing.clone().map(Missing)
    }

    pub fn options(&self, missing: &Missing) -> ReadOptions {
        let &Self { delimiter, decimal, thousands, header, dates, .. } = self;
        ReadOptions {
            delimiter,
            decimal,
            thousands,
            header,
            dates,
            sheet: self.sheet.clone(),
            missing: missing.clone(),
        }
    }
}

//! The command line.

use std::{num::NonZeroUsize, path::PathBuf, str::FromStr};

use clap::{
    Args, Parser, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use plumbfit::{
    Folds, Interval, Method, Metric, NoteKind, OnMissing, Options, PredictOptions, Solver, Strict, Test, Unseen, Vary,
    source::Missing,
};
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
  log(y) ~ a^2 + poly(b, 3) + I(a/b) + factor(c) + `long name`
  y ~ ns(a, 4) + bs(b, 6) + rbf(c, 8) + fourier(day, 365.25, 2) + scale(d)";

const TUNING: &str = "Examples:
  plumb tune \"y ~ poly(x, M)\" sine.csv --vary M=0..9 --plot
  plumb tune \"price ~ .\" houses.csv --method lasso --vary penalty -o best.json";

/// Linear models from a formula and any table: fast, exact, and in little memory.
#[derive(Parser)]
#[command(name = "plumb", bin_name = "plumb", version, allow_negative_numbers = true, after_help = EXAMPLES)]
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
    /// Compare training and validation error across degrees, basis sizes or penalties
    #[command(after_help = TUNING)]
    Tune(Tune),
    /// Write a formula's columns, without the intercept, for other tools
    #[command(
        override_usage = "plumb transform [OPTIONS] <FORMULA> <DATA>...\n       plumb transform [OPTIONS] --like <MODEL> <DATA>..."
    )]
    Transform(Transform),
}

#[derive(Args)]
pub struct Fit {
    /// Such as "price ~ area + district"
    pub formula: String,
    /// Save the model to this file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Draw the descent, or the errors of `tune`, in the terminal
    #[arg(long, conflicts_with = "json")]
    pub plot: bool,
    #[command(flatten)]
    pub printing: Printing,
    #[command(flatten)]
    pub fitting: Fitting,
    #[command(flatten)]
    pub data: Data,
}

#[derive(Args)]
pub struct Tune {
    /// A name that stands for a whole number in the formula, with its range; or the penalty
    #[arg(long, value_name = "M=0..9|penalty")]
    pub vary: Vary,

    #[command(flatten)]
    pub fit: Fit,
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
    /// Add `lower` and `upper` bounds, for the mean response or for a new one
    #[arg(long, value_name = "KIND", value_parser = choice::<Interval>(Interval::NAMES))]
    pub interval: Option<Interval>,
    /// Add `std_error`: of the fitted mean or, with `--interval prediction`, of a new response
    #[arg(long)]
    pub std_error: bool,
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
#[command(next_help_heading = "Fitting", allow_negative_numbers = true)]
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
    /// The level of every interval [default: 0.95]
    #[arg(long, value_name = "P")]
    confidence: Option<f64>,
    /// With dependent columns, give the shortest solution and drop none
    #[arg(long)]
    min_norm: bool,
    /// What to do about a missing value in a column that the fit uses
    #[arg(long, value_name = "ACTION", default_value_t, value_parser = choice::<OnMissing>(OnMissing::NAMES))]
    on_missing: OnMissing,
    #[command(flatten)]
    shrinking: Shrinking,
    #[command(flatten)]
    pub iterating: Iterating,
    #[command(flatten)]
    pub validating: Validating,
}

#[derive(Args)]
#[command(next_help_heading = "Penalties and priors")]
struct Shrinking {
    /// The penalty [default: the best of a grid made from the data]
    #[arg(long, value_name = "X")]
    penalty: Option<f64>,
    /// The penalties to choose among
    #[arg(long, value_name = "X,...", value_delimiter = ',', allow_hyphen_values = true)]
    penalties: Option<Vec<f64>>,
    /// The lasso's share in the elastic net [default: 0.5]
    #[arg(long, value_name = "R")]
    l1_ratio: Option<f64>,
    /// Penalise coefficients in their own units, not per standard deviation of their columns
    #[arg(long)]
    no_standardize: bool,
    /// Penalise the intercept too
    #[arg(long)]
    penalize_intercept: bool,
    /// The prior's standard deviation [default: that of greatest evidence]
    #[arg(long, value_name = "T")]
    prior_sd: Option<f64>,
    /// The noise's standard deviation [default: that of greatest evidence]
    #[arg(long, value_name = "S")]
    noise_sd: Option<f64>,
    /// One coefficient's prior, in its own units; repeat it for several
    #[arg(long, value_name = "NAME=MEAN:SD", value_parser = prior)]
    prior: Vec<(String, (f64, f64))>,
}

#[derive(Args)]
#[command(next_help_heading = "Descent and the perceptron")]
pub struct Iterating {
    /// How least squares and ridge reach their optimum
    #[arg(long, default_value_t, value_parser = choice::<Solver>(Solver::NAMES))]
    solver: Solver,
    /// The step size [default: one that is safe for the data]
    #[arg(long, value_name = "X")]
    learning_rate: Option<f64>,
    /// The most passes over the rows
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// The rows in one step of sgd [default: 1]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// The change at which to stop; 0 runs every epoch
    #[arg(long, value_name = "X")]
    tolerance: Option<f64>,
    /// The plain rule: raw columns, a zero start, rows in order, a constant rate, the last iterate
    #[arg(long)]
    textbook: bool,
    /// With --textbook, take the rows in a random order
    #[arg(long)]
    shuffle: bool,
    /// Write each epoch's loss and coefficients to this .csv or .parquet file
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
}

fn prior(text: &str) -> Result<(String, (f64, f64)), &'static str> {
    let parts = text.rsplit_once('=').and_then(|(name, numbers)| Some((name, numbers.split_once(':')?)));
    parts
        .and_then(|(name, (mean, sd))| Some((name.to_owned(), (mean.parse().ok()?, sd.parse().ok()?))))
        .ok_or("write it as area=2.5:0.3")
}

#[derive(Args)]
#[command(next_help_heading = "Validation")]
pub struct Validating {
    /// Validate in so many folds, or by leaving each row out [default: 10, where there is a choice to make]
    #[arg(long, value_name = "K|loo")]
    folds: Option<Folds>,
    /// Validate in the folds that this column names
    #[arg(long, value_name = "COL")]
    fold_column: Option<String>,
    /// Validate on these other rows
    #[arg(long, value_name = "FILE")]
    pub validation: Option<PathBuf>,
    /// Rows that no fit and no choice sees, scored at the end: a file, a share, or the last N
    #[arg(long, value_name = "FILE|0.2|last:N")]
    pub test: Option<String>,
    /// What a classifier's choices are judged by [default: error-rate]
    #[arg(long, value_parser = choice::<Metric>(Metric::NAMES))]
    metric: Option<Metric>,
    /// For folds, test rows and samples
    #[arg(long, value_name = "N", default_value_t)]
    seed: u64,
}

impl Fitting {
    pub fn options(&self, data: &Data) -> plumbfit::Result<Options> {
        let (shrinking, iterating, validating) = (&self.shrinking, &self.iterating, &self.validating);
        let options = Options {
            method: self.method,
            weights: self.weights.clone(),
            frequency: self.frequency.clone(),
            confidence: self.confidence,
            min_norm: self.min_norm,
            penalty: shrinking.penalty,
            penalties: shrinking.penalties.clone(),
            l1_ratio: shrinking.l1_ratio,
            standardize: !shrinking.no_standardize,
            penalize_intercept: shrinking.penalize_intercept,
            prior_sd: shrinking.prior_sd,
            noise_sd: shrinking.noise_sd,
            prior: shrinking.prior.iter().cloned().collect(),
            solver: iterating.solver,
            learning_rate: iterating.learning_rate,
            epochs: iterating.epochs,
            batch_size: iterating.batch_size,
            tolerance: iterating.tolerance,
            textbook: iterating.textbook,
            shuffle: iterating.shuffle,
            trace: iterating.trace.is_some(),
            metric: validating.metric,
            folds: validating.folds,
            fold_column: validating.fold_column.clone(),
            test: validating.test.as_deref().map_or(Ok(None), Test::parse)?,
            seed: validating.seed,
            on_missing: self.on_missing,
            missing: data.missing().unwrap_or_default(),
            ..Options::default()
        };
        options
            .check_with(validating.validation.is_some(), validating.test.is_some() && options.test.is_none())
            .map(|()| options)
    }
}

#[derive(Args)]
pub struct Applying {
    /// The level of the intervals [default: that of the fit]
    #[arg(long, value_name = "P")]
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
    /// Pass over this many lines before looking for the table
    #[arg(long, value_name = "LINES")]
    skip: Option<usize>,
    /// The order of day, month and year in a date such as 01/03/24
    #[arg(long, value_name = "dmy|mdy|ymd")]
    dates: Option<DateOrder>,
    /// The worksheet, by name or number
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// A spelling of a missing value; repeat it for several. It replaces NA, N/A, #N/A, NaN and null
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    missing: Option<Vec<String>>,
}

impl Data {
    pub fn missing(&self) -> Option<Missing> {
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
            skip: self.skip.unwrap_or(0),
            sheet: self.sheet.clone(),
            missing: missing.clone(),
        }
    }
}

//! The command line.

mod applying;
mod fitting;
mod making;
mod reading;

use std::{num::NonZeroUsize, path::PathBuf, str::FromStr};

pub use applying::{Effect, Predict, Residuals, Score, Transform};
use clap::{
    Args, Parser, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
pub use fitting::Fitting;
pub use making::{Compare, Fit, Merge, Showing, Tune, Update};
use plumbfit::{NoteKind, Strict};
pub use reading::Data;

const EXAMPLES: &str = "Examples:
  plumb fit \"price ~ area + rooms + district\" houses.csv -o model.json
  plumb predict model.json new.csv --interval prediction
  plumb score model.json held-out.csv";

const FORMULAS: &str = "Examples:
  plumb fit \"price ~ area + district\" houses.csv --report fit.html -o model.json
  plumb fit \"log(price) ~ area\" 'sales/*.parquet' --cluster street --by year
  plumb fit \"price ~ .^2\" houses.csv --method lasso --test 0.2

Formulas:
  y ~ a + b        two inputs; a text column is a factor
  y ~ .            every other column; `. - id` leaves one out
  y ~ a * b        a + b + a:b
  y ~ 0 + a        no intercept
  log(y) ~ a^2 + poly(b, 3) + I(a/b) + factor(c) + `long name`
  y ~ ns(a, 4) + bs(b, 6) + rbf(c, 8) + fourier(day, 365.25, 2) + scale(d)";

const TUNING: &str = "Examples:
  plumb tune \"y ~ poly(x, M)\" sine.csv --vary M=0..9 --plot
  plumb tune \"price ~ .\" houses.csv --method lasso --vary penalty -o best.json";

const MERGING: &str = "Example:
  plumb fit \"price ~ ns(area, 4) + district\" north.csv -o north.json
  plumb fit --like north.json south.csv -o south.json
  plumb merge north.json south.json -o all.json";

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
    #[command(
        after_help = FORMULAS,
        override_usage = "plumb fit [OPTIONS] <FORMULA> <DATA>...\n       plumb fit [OPTIONS] --like <MODEL> <DATA>..."
    )]
    Fit(Fit),
    /// Print a saved model
    #[command(after_help = "Example:\n  plumb show model.json --json")]
    Show(Show),
    /// Predict each row of new data
    #[command(
        after_help = "Example:\n  plumb predict model.json new.csv --interval prediction --keep id -o out.parquet"
    )]
    Predict(Predict),
    /// Measure a saved model's errors on data with a known response
    #[command(after_help = "Example:\n  plumb score model.json held-out.csv")]
    Score(Score),
    /// Compare training and validation error across degrees, basis sizes or penalties
    #[command(after_help = TUNING)]
    Tune(Tune),
    /// Write a formula's columns, without the intercept, for other tools
    #[command(
        after_help = "Example:\n  plumb transform \"~ ns(age, 4) + district\" houses.csv -o columns.csv",
        override_usage = "plumb transform [OPTIONS] <FORMULA> <DATA>...\n       plumb transform [OPTIONS] --like <MODEL> <DATA>..."
    )]
    Transform(Transform),
    /// Write each training row's fitted value, residual, leverage and influence
    #[command(after_help = "Example:\n  plumb residuals model.json houses.csv --keep id")]
    Residuals(Residuals),
    /// Write the prediction across one column, with other numbers at their means and factors averaged
    #[command(after_help = "Example:\n  plumb effect model.json age")]
    Effect(Effect),
    /// Put models of one response side by side, on the same rows and folds
    #[command(after_help = "Example:\n  plumb compare -f \"price ~ area\" -f \"price ~ area + district\" houses.csv")]
    Compare(Compare),
    /// Add rows to a saved model, without the old ones
    #[command(after_help = "Example:\n  plumb update model.json today.csv -o model.json")]
    Update(Update),
    /// Join models that were fitted to different rows
    #[command(after_help = MERGING)]
    Merge(Merge),
    /// Print a script that completes commands and options in a shell
    #[command(after_help = "Example:\n  source <(plumb completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Show {
    /// A file saved by `plumb fit -o`
    pub model: PathBuf,
    #[command(flatten)]
    pub printing: Printing,
}

#[derive(Args)]
pub struct Printing {
    /// Print one JSON object in place of the table
    #[arg(long)]
    pub json: bool,
}

//! The data, and how to read it.

use std::path::PathBuf;

use clap::Args;
use plumbfit::source::Missing;
use plumbfit_io::{DateOrder, ReadOptions};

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
    /// Takes the formula from before the paths, for a command that can have a model in its place.
    pub fn take_formula(&mut self) -> plumbfit::Result<plumbfit::Formula> {
        let formula = plumbfit::Formula::parse(&self.paths.remove(0).to_string_lossy())?;
        if self.paths.is_empty() {
            Err(plumbfit::Error::usage("after the formula, give the data: files, folders or globs"))
        } else {
            Ok(formula)
        }
    }

    pub fn missing(&self) -> Option<Missing> {
        self.missing.clone().map(Missing)
    }

    /// For rows that go with `model`, if there is one.
    pub fn options(&self, missing: &Missing, model: Option<&plumbfit::Model>) -> ReadOptions {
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
            doubts_points: model.is_some_and(|model| model.transformer().had_decimal_commas()),
        }
    }
}

//! What the user may say about a file. Whatever is not said is found out.

use plumbfit::{Error, Result, source::Missing};

/// Which comes first in a date such as 01/03/2024.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DateOrder {
    /// The first of March.
    DayFirst,
    /// The third of January.
    MonthFirst,
    /// For years of two digits: 24-03-01.
    YearFirst,
}

impl std::str::FromStr for DateOrder {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            "ymd" => Ok(Self::YearFirst),
            _ => Err(Error::usage(format!("--dates is dmy, mdy or ymd, not {text:?}"))),
        }
    }
}

/// How to read files.
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    /// What separates cells. A space stands for any run of spaces and tabs.
    pub delimiter: Option<char>,
    /// The decimal mark: `.` or `,`.
    pub decimal: Option<char>,
    /// The mark between groups of digits.
    pub thousands: Option<char>,
    /// Whether the first row holds the names. Without one, columns are `c1`, `c2`, ...
    pub header: Option<bool>,
    /// How many lines to pass over before looking for the table.
    pub skip: usize,
    /// The order of day and month.
    pub dates: Option<DateOrder>,
    /// The worksheet, by name or by number from 1.
    pub sheet: Option<String>,
    /// The spellings of a missing value, which play no part in deciding what a column holds.
    pub missing: Missing,
    /// Whether `1.200` is ambiguous wherever no other cell settles it, as after data with decimal commas.
    pub doubts_points: bool,
}

impl ReadOptions {
    /// Reads the text of `--delimiter`, which may also be the word `tab` or `space`.
    pub fn parse_delimiter(text: &str) -> Result<char> {
        match text {
            "tab" | "\\t" => Ok('\t'),
            "space" => Ok(' '),
            _ => text
                .parse()
                .map_err(|_| Error::usage(format!("--delimiter is one character, `tab` or `space`, not {text:?}"))),
        }
    }

    /// Fails on any value, or combination, that no file could make right.
    pub fn check(&self) -> Result<()> {
        let mistake = if self
            .delimiter
            .is_some_and(|mark| !mark.is_ascii() || mark.is_ascii_alphanumeric() || "\"\r\n\0".contains(mark))
        {
            "--delimiter must be an ASCII sign, and not a quote or a line break"
        } else if self.decimal.is_some_and(|mark| !".,".contains(mark)) {
            "--decimal is `.` or `,`"
        } else if self.thousands.is_some_and(|mark| !".,' ".contains(mark)) {
            "--thousands is `,`, `.`, `'` or a space"
        } else if self.decimal.is_some() && self.decimal == self.thousands {
            "--decimal and --thousands cannot be the same mark"
        } else {
            return Ok(());
        };
        Err(Error::usage(mistake))
    }
}

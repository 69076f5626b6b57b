//! What the user asks of a fit. One type serves the library, the command, Python and the model file.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Result, source::Missing};

/// An enum with one spelling for the command line, Python and JSON.
macro_rules! choice {
    ($(#[$about:meta])* $name:ident { $($(#[$each:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$about])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        pub enum $name {
            $($(#[$each])* #[serde(rename = $text)] $variant,)*
        }

        impl $name {
            /// Every choice, as it is spelled.
            pub const NAMES: &[&str] = &[$($text),*];
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str(match self { $(Self::$variant => $text,)* })
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                match text {
                    $($text => Ok(Self::$variant),)*
                    _ => Err(Error::usage(format!("{text:?} is not one of {}", Self::NAMES.join(", ")))),
                }
            }
        }
    };
}
pub(crate) use choice;

choice! {
    /// How the coefficients are estimated.
    #[derive(Default)]
    Method {
        /// Least squares.
        #[default]
        Ols = "ols",
    }
}

choice! {
    /// What becomes of a row with a missing value in a column that the fit uses.
    #[derive(Default)]
    OnMissing {
        /// It is left out, with a note.
        #[default]
        Drop = "drop",
        /// The fit fails.
        Error = "error",
    }
}

/// The options of a fit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// How the coefficients are estimated.
    pub method: Method,
    /// The column of inverse variances.
    pub weights: Option<String>,
    /// The column that counts how often each row occurs.
    pub frequency: Option<String>,
    /// The level of every interval.
    pub confidence: f64,
    /// With dependent columns, give the shortest solution and drop none.
    pub min_norm: bool,
    /// What becomes of incomplete rows.
    pub on_missing: OnMissing,
    /// The spellings of a missing value.
    pub missing: Missing,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            method: Method::default(),
            weights: None,
            frequency: None,
            confidence: 0.95,
            min_norm: false,
            on_missing: OnMissing::default(),
            missing: Missing::default(),
        }
    }
}

impl Options {
    /// Fails on any value, or combination, that no data could make right.
    pub fn check(&self) -> Result<()> {
        check_confidence(self.confidence)
    }
}

pub(crate) fn check_confidence(level: f64) -> Result<()> {
    if level > 0.0 && level < 1.0 {
        return Ok(());
    }
    Err(Error::usage(format!("--confidence is a share between 0 and 1, such as 0.95, not {level}")))
}

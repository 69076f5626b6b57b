//! The values that a fit's options choose among.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, choice::choice};

choice! {
    /// How the coefficients are estimated.
    #[derive(Default)]
    Method {
        /// Least squares.
        #[default]
        Ols = "ols",
        /// Least squares with a penalty on the squares of the coefficients.
        Ridge = "ridge",
        /// With a penalty on their absolute values, which sets some to zero.
        Lasso = "lasso",
        /// With a mixture of both.
        ElasticNet = "elastic-net",
        /// With normal priors on the coefficients.
        Bayes = "bayes",
        /// The classes' probabilities, by maximum likelihood.
        Logistic = "logistic",
        /// A boundary between classes, corrected at each mistake.
        Perceptron = "perceptron",
    }
}

impl Method {
    /// Whether its response is a class.
    pub fn classifies(self) -> bool {
        matches!(self, Self::Logistic | Self::Perceptron)
    }
}

choice! {
    /// How least squares and ridge reach their optimum.
    #[derive(Default)]
    Solver {
        /// By factoring the columns' products.
        #[default]
        Exact = "exact",
        /// By gradient descent on all rows at once.
        Gd = "gd",
        /// By stochastic gradient descent, in memory that grows only with the columns.
        Sgd = "sgd",
    }
}

choice! {
    /// The error by which choices are made.
    Metric {
        /// The root of the mean squared error.
        Rmse = "rmse",
        /// The share of rows that get the wrong class.
        ErrorRate = "error-rate",
        /// The mean of −ln p for each row's own class.
        CrossEntropy = "cross-entropy",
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
        /// A factor gets the level `(missing)`, and a number its mean and an indicator.
        Fill = "fill",
    }
}

choice! {
    /// What the standard errors assume. All but the first allow each row its own variance.
    #[derive(Default)]
    StdErrors {
        /// That the noise has one variance, over the weights.
        #[default]
        Classical = "classical",
        /// White's: a row's variance is its squared residual.
        Hc0 = "hc0",
        /// That, times N / (N − K).
        Hc1 = "hc1",
        /// That of `hc0`, over one less the row's leverage.
        Hc2 = "hc2",
        /// Over the square of that, which is the safest with few rows.
        Hc3 = "hc3",
    }
}

choice! {
    /// What each term's F test is adjusted for.
    Anova {
        /// All terms that do not contain it: type II.
        Adjusted = "adjusted",
        /// The terms before it: type I.
        Sequential = "sequential",
    }
}

/// How rows take turns at being held out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Folds {
    /// Each row on its own.
    #[serde(rename = "loo")]
    LeaveOneOut,
    /// In so many balanced, random folds.
    #[serde(untagged)]
    Count(usize),
}

impl FromStr for Folds {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text == "loo" {
            Ok(Self::LeaveOneOut)
        } else {
            text.parse().map(Self::Count).map_err(|_| Error::usage(format!("--folds is a number or loo, not {text:?}")))
        }
    }
}

/// The rows of the training data that no fit and no choice sees, and that are scored at the end.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Test {
    /// This share of them, at random.
    Share(f64),
    /// The last so many.
    Last(u64),
}

impl Test {
    /// Reads `0.2` or `last:100`. Any other text names a file, and gives `None`.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        match text.strip_prefix("last:") {
            Some(rows) => rows
                .parse()
                .map(|rows| Some(Self::Last(rows)))
                .map_err(|_| Error::usage(format!("--test last:N needs a whole number, not {rows:?}"))),
            None => Ok(text.parse().ok().map(Self::Share)),
        }
    }
}

//! Fits of matrices, without a formula, as scikit-learn poses them: several responses, columns
//! taken as they are, and NaN an error.
//!
//! ```
//! use plumbfit::{Control, arrays::{Arrays, Prepared, Rule}, source::Matrix};
//!
//! let x = Matrix::by_rows(&[1.0, 0.0, 2.0, 1.0, 3.0, 0.0, 4.0, 1.0], 2);
//! let y = Matrix::by_rows(&[3.0, 10.0, 7.0, 14.0], 1);
//! let prepared = Prepared::new(&Arrays { x, y, weights: None, folds: None, intercept: true }, Control::default())?;
//! let fit = prepared.solve(Rule::RIDGE, 0.0, Control::default())?;
//! assert_eq!((fit.intercepts[0], &fit.slopes[0][..]), (1.0, &[2.0, 5.0][..]));
//! # Ok::<(), plumbfit::Error>(())
//! ```

mod learner;
mod read;
mod sums;

pub use learner::{Learner, Task};
pub use sums::ArraySums;

use crate::{
    Control, Error, OnMissing, Result,
    pass::Pass,
    problem::{Fit, Problem, Summed, Wide},
    source::{Matrix, Missing},
};
pub use crate::{
    online::{Function, Schedule},
    problem::{Purpose, Rule, lasso::Ending},
};

/// The data of a fit.
#[derive(Debug, Clone, Copy)]
pub struct Arrays<'a> {
    /// A row for each sample, dense or sparse.
    pub x: Matrix<'a>,
    /// A column for each response.
    pub y: Matrix<'a>,
    /// Each row's weight.
    pub weights: Option<&'a [f64]>,
    /// Each row's fold, numbered from 0 without gaps.
    pub folds: Option<&'a [f64]>,
    /// Whether there is a free intercept.
    pub intercept: bool,
}

/// A fit of each response.
#[derive(Debug, Clone, PartialEq)]
pub struct Coefficients {
    /// By response.
    pub intercepts: Vec<f64>,
    /// By response, then column.
    pub slopes: Vec<Vec<f64>>,
    /// By response.
    pub endings: Vec<Ending>,
}

impl FromIterator<Fit> for Coefficients {
    fn from_iter<I: IntoIterator<Item = Fit>>(fits: I) -> Self {
        let mut all = Self { intercepts: Vec::new(), slopes: Vec::new(), endings: Vec::new() };
        for Fit { linear, ending } in fits {
            all.intercepts.push(linear.intercept.0);
            all.slopes.push(linear.slopes.hi);
            all.endings.push(ending);
        }
        all
    }
}

/// One fold's share of a validation.
#[derive(Debug, Clone, PartialEq)]
pub struct HeldOut {
    /// The weight of its rows.
    pub weight: f64,
    /// Each response's sum of squares about the fold's mean; NaN if it is constant.
    pub variations: Vec<f64>,
    /// Σ w(y − ŷ)² by the fit without it, for each response and then each penalty.
    pub squared_errors: Vec<f64>,
}

/// Arrays that were read once, and can now be fitted with any penalty.
pub struct Prepared(Form);

enum Form {
    Summed(Box<(Summed, ArraySums)>),
    Wide(Box<Wide>),
}

impl Prepared {
    /// Sums the products of the columns or, if they are too many for that, keeps a copy of them.
    pub fn new(arrays: &Arrays<'_>, control: Control<'_>) -> Result<Self> {
        if arrays.is_wide() || arrays.is_short() && arrays.x.shape()[1] > read::ALWAYS_SUMMED {
            return Ok(Self(Form::Wide(Box::new(arrays.columns()?))));
        }
        let sums = ArraySums::new(arrays, control)?;
        Ok(Self(Form::Summed(Box::new((sums.problem()?, sums)))))
    }

    /// A faster way than [`Self::new`] where there are no more rows than columns, for the penalties whose
    /// [digits it keeps](Self::keeps_digits).
    pub fn by_rows(arrays: &Arrays<'_>) -> Result<Option<Self>> {
        let is_optional = arrays.is_short() && arrays.x.shape()[1] <= read::ALWAYS_SUMMED;
        is_optional.then(|| Ok(Self(Form::Wide(Box::new(arrays.columns()?))))).transpose()
    }

    /// Whether it serves `lambdas` as well as [`Self::new`] would.
    pub fn keeps_digits(&self, rule: Rule, lambdas: &[f64], purpose: Purpose, control: Control<'_>) -> Result<bool> {
        match &self.0 {
            Form::Wide(wide) if wide.size() <= read::ALWAYS_SUMMED => {
                wide.keeps_digits(rule, lambdas, purpose, control)
            }
            _ => Ok(true),
        }
    }

    fn problem(&self) -> &dyn Problem {
        match &self.0 {
            Form::Summed(summed) => &summed.0,
            Form::Wide(wide) => &**wide,
        }
    }

    /// The fit with penalty `lambda`. Without any, it is the shortest of the least-squares solutions.
    pub fn solve(&self, rule: Rule, lambda: f64, control: Control<'_>) -> Result<Coefficients> {
        Ok(self.problem().solve(rule, lambda, control)?.into_iter().collect())
    }

    /// The total weight, and each response's sum of squares about its mean; NaN if it is constant.
    pub fn variations(&self) -> (f64, Vec<f64>) {
        let problem = self.problem();
        (problem.weight(), (0..problem.responses()).map(|response| problem.variation(None, response, true)).collect())
    }

    /// The least penalty at which the lasso gives the first response no slope at all.
    pub fn top_penalty(&self, positive: bool) -> f64 {
        self.problem().top(0, positive) / self.problem().weight()
    }

    /// Each fold's errors for `lambdas`, which are best given from the greatest down.
    pub fn held_out(&self, rule: Rule, lambdas: &[f64], control: Control<'_>) -> Result<Vec<HeldOut>> {
        let problem = self.problem();
        let fold = |(fold, squared_errors)| {
            let variations =
                (0..problem.responses()).map(|response| problem.variation(Some(fold), response, true)).collect();
            HeldOut { weight: problem.fold_weight(Some(fold)), variations, squared_errors }
        };
        Ok(problem.held_out(rule, lambdas, control)?.into_iter().enumerate().map(fold).collect())
    }

    /// Ridge's Σ w(y − ŷ)² when each row is left out in turn, for each response and then each of
    /// `lambdas`. `arrays` must be those that were prepared.
    pub fn leave_one_out(&self, arrays: &Arrays<'_>, lambdas: &[f64], control: Control<'_>) -> Result<Vec<f64>> {
        match &self.0 {
            Form::Wide(wide) => wide.leave_one_out(lambdas, control),
            Form::Summed(summed)
                if [arrays.x.shape()[1], arrays.y.shape()[1]] != [summed.0.size(), summed.0.responses()] =>
            {
                Err(Error::usage("these are not the arrays that were prepared"))
            }
            Form::Summed(summed) => {
                let (table, design) = arrays.table()?;
                summed.0.leave_one_out(
                    &Pass::new(&table, &design, &Missing::default(), Some(OnMissing::Error), control),
                    &summed.1.coding()?,
                    lambdas,
                )
            }
        }
    }
}

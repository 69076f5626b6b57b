//! Solves normal equations to the digits that the data holds.
//!
//! Well-conditioned equations are factored in `f64` and refined against the double-double sums.
//! The others, and all small ones, are factored in double-double.

mod absorbed;
mod exact;
mod fast;
mod pivoted;
mod products;
mod root;
mod shortest;
mod spectrum;

pub(crate) use absorbed::Absorbed;
pub(crate) use products::{Intercept, Linear, Products, check_magnitude, check_weights};
pub(crate) use root::Root;
pub(crate) use spectrum::{Spectrum, failed};

use crate::{
    Control, Result,
    double::{Double, Doubles},
    summary::MARGIN,
};

/// Up to this many columns, double-double takes a fraction of a millisecond.
const ALWAYS_EXACT: usize = 48;

/// An RSS this many times another is a worse fit, and not rounding.
const WORSE: f64 = 1.0001;

/// The least-squares regression of one column of [`Products`] on kept columns.
#[derive(Debug, Clone)]
pub(crate) struct Regression {
    pub column: usize,
    /// For the first so many of [`Solution::kept`].
    pub slopes: Doubles,
    /// The sum of squared residuals.
    pub left_over: Double,
    /// Whether the residuals are within the rounding of the inputs.
    pub is_exact: bool,
    loss: Loss,
}

/// Whether a real part of a column passed for rounding, which huge slopes magnify.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Loss {
    None,
    Possible,
    Certain,
}

#[derive(Debug, Clone)]
pub(crate) struct Solution {
    /// The columns that do not depend on earlier ones, unless it `is_pivoted`.
    pub kept: Vec<usize>,
    is_pivoted: bool,
    pub dependent: Vec<Regression>,
    pub responses: Vec<Regression>,
    pub root: Root,
}

impl Solution {
    /// Columns are kept in their order, unless that hides a better fit.
    pub fn new(products: &Products, control: Control<'_>) -> Result<Self> {
        let ordered = Self::of_columns(products, None, control)?;
        let is_whole = |regression: &Regression| regression.loss == Loss::None;
        if products.is_penalized || ordered.dependent.iter().chain(&ordered.responses).all(is_whole) {
            return Ok(ordered);
        }
        let pivoted = Self::pivoted(products, control)?;
        let gains = |(before, after): (&Regression, &Regression)| match before.loss {
            Loss::None => after.left_over.0 * WORSE < before.left_over.0,
            Loss::Possible => after.loss == Loss::None && after.is_exact,
            Loss::Certain => after.loss != Loss::Certain,
        };
        let is_better =
            pivoted.kept.len() > ordered.kept.len() || ordered.responses.iter().zip(&pivoted.responses).any(gains);
        Ok(if is_better { pivoted } else { ordered })
    }

    fn pivoted(products: &Products, control: Control<'_>) -> Result<Self> {
        Self::of_columns(products, Some(&pivoted::choose(products, control)?), control)
    }

    /// Of the `chosen` columns, or else of those that do not depend on earlier ones.
    pub fn of_columns(products: &Products, chosen: Option<&[usize]>, control: Control<'_>) -> Result<Self> {
        let may_be_fast = products.size > ALWAYS_EXACT && chosen.is_none();
        let fast = if may_be_fast { fast::solve(products, control)? } else { None };
        fast.map_or_else(|| exact::solve(products, chosen, control), Ok)
    }

    /// What [`Self::of_columns`] needs to find this solution again.
    pub fn chosen(&self) -> Option<Vec<usize>> {
        self.is_pivoted.then(|| self.kept.clone())
    }

    /// A response's slope for every column, zero for the dependent ones.
    pub fn slopes(&self, products: &Products, response: usize) -> Doubles {
        let mut slopes = Doubles::zeros(products.size);
        self.kept
            .iter()
            .zip(self.responses[response].slopes.iter())
            .for_each(|(&column, slope)| slopes.set(column, slope));
        slopes
    }

    /// See [`Root::effects`].
    pub fn effects(&self, products: &Products) -> Vec<f64> {
        self.root.effects(products, &self.kept)
    }

    /// Whether the fast kernel's rounding leaves the solution its digits, now that the factors are
    /// known: each rounded column must keep enough of its length when all others are regressed out.
    pub fn survives_rounding(&self, products: &Products) -> bool {
        let survives = |column: usize, inverse_square: f64| {
            products.rounded[column] == 0.0 || products.rounded[column] * inverse_square * MARGIN <= 1.0
        };
        let is_rounded = products.rounded.iter().any(|&rounded| rounded > 0.0);
        let is_made_of_rounded = |dependent: &Regression| {
            self.ingredients(products, dependent).iter().any(|&column| products.rounded[column] > 0.0)
        };
        !is_rounded
            || (self.kept.iter().zip(&self.root.variances).all(|(&column, &variance)| survives(column, variance))
                && self
                    .dependent
                    .iter()
                    .chain(&self.responses)
                    .all(|regression| survives(regression.column, regression.left_over.0.recip()))
                && self.responses.iter().all(|response| {
                    self.kept
                        .iter()
                        .zip(&response.slopes.hi)
                        .all(|(&column, slope)| *slope == 0.0 || survives(column, slope * slope / response.left_over.0))
                })
                && !self.dependent.iter().any(is_made_of_rounded))
    }

    /// The kept columns that a dependent one is made of, beyond rounding.
    pub fn ingredients(&self, products: &Products, dependent: &Regression) -> Vec<usize> {
        let floor = products.rounding(dependent.column, &self.kept, &dependent.slopes.hi) * 100.0;
        let weighs = |column: usize, slope: f64| slope.abs() * products.square(column).sqrt() > floor;
        self.kept
            .iter()
            .zip(&dependent.slopes.hi)
            .filter(|&(&column, &slope)| weighs(column, slope))
            .map(|(&column, _)| column)
            .collect()
    }
}

//! When the rows can stand in for the sums, where both are affordable.
//!
//! With no more rows than columns the fit is perfect, so the sums take the exact kernel. The rows' products are fewer and
//! in `f64`, and so far faster, but only ordinary penalties or rows that are far from dependent leave them enough digits.

use super::{Problem, Rule, Wide, dual::Dual, row_products::RowProducts, view::View};
use crate::{Control, Result};

/// Up to this many columns, their exact products are cheap however few the rows.
const NARROW: usize = 100;

pub fn is_short(rows: u64, columns: usize) -> bool {
    columns > NARROW && rows <= columns as u64 + 1
}

/// What some penalties are wanted for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Their validation errors, to eight digits.
    Search,
    /// Their coefficients, to about ten.
    Solution,
}

impl Wide {
    pub fn keeps_digits(&self, rule: Rule, lambdas: &[f64], purpose: Purpose, control: Control<'_>) -> Result<bool> {
        let least = lambdas.iter().copied().fold(f64::INFINITY, f64::min);
        let penalty = rule.penalty(least, self.weight());
        if least == 0.0 && purpose == Purpose::Search {
            return Ok(false);
        }
        if rule.l1_ratio > 0.0 || rule.positive {
            // A search is in `f64` on the sums too.
            if purpose == Purpose::Search {
                return Ok(true);
            }
            let view = View::new(self, None, control);
            return Ok((0..self.responses()).all(|response| penalty.l1 >= 1e-4 * view.top(response, rule.positive)));
        }
        let view = View::new(self, None, control);
        let trace: f64 = view.squares.iter().sum();
        // Rounding is magnified by the trace over the penalty or, once refined, by the root of the trace over an eigenvalue.
        let floor = match purpose {
            Purpose::Search => 1e-8 * trace - penalty.l2,
            Purpose::Solution if penalty.l2 > 1e-6 * trace => 0.0,
            Purpose::Solution => 1e-11 * trace,
        };
        let eigenvalues_exceed_floor = || match self.dual.get() {
            Some(dual) => Ok(dual.least_eigenvalue() > floor),
            None => RowProducts::new(&view, control)?.eigenvalues_exceed(floor, control),
        };
        Ok(trace > 0.0
            && self.prefers_dual()
            && Dual::can_resolve(&view)
            && (floor <= 0.0 || eigenvalues_exceed_floor()?))
    }
}

//! The lasso and the elastic net minimise ½·RSS + l₁ Σ |βⱼ| + ½·l₂ Σ βⱼ² over scaled columns.
//!
//! Coordinate descent finds which coefficients are not zero, and Newton steps on those finish what
//! it would approach slowly. It stops when the duality gap, which bounds the distance to the
//! optimum, is small.

use faer::{Mat, Par, linalg::triangular_solve as triangular};

use crate::{Control, Result, kernel};

/// Past this many sweeps for one penalty, the fit is reported as not converged.
const MOST_SWEEPS: usize = 20_000;
/// Past this many coefficients, a Newton step costs more than the sweeps that it saves.
const MOST_NEWTON: usize = 1_500;

/// The duality gap that is allowed, as a share of the response's sum of squares: with Newton steps,
/// which reach it at no extra cost; without them; and on the way to a smaller penalty.
const GAP: f64 = 1e-15;
const GAP_BY_SWEEPS: f64 = 1e-9;
const GAP_IN_PASSING: f64 = 1e-5;

/// Least squares, seen one scaled column at a time.
pub trait Coordinates {
    fn size(&self) -> usize;
    /// xᵢᵀxⱼ
    fn product(&self, i: usize, j: usize) -> f64;
    /// xⱼᵀr, for the current residuals r.
    fn correlation(&self, j: usize) -> f64;
    /// Takes `step` times column `j` off the residuals.
    fn advance(&mut self, j: usize, step: f64);
    /// Works out the residuals of `slopes` afresh, free of the steps' rounding, and returns rᵀr.
    fn refresh(&mut self, slopes: &[f64]) -> f64;
}

#[derive(Debug, Clone, Copy)]
pub struct Penalty {
    pub l1: f64,
    pub l2: f64,
    /// Whether coefficients may not be negative.
    pub positive: bool,
}

impl Penalty {
    /// By how much a coefficient at zero, with this correlation, wants to move.
    fn excess(self, correlation: f64) -> f64 {
        (if self.positive { correlation } else { correlation.abs() } - self.l1).max(0.0)
    }
}

/// The least l₁ at which every coefficient is zero, given each column's product with the response.
pub fn top(across: &[f64], positive: bool) -> f64 {
    across.iter().map(|&correlation| Penalty { l1: 0.0, l2: 0.0, positive }.excess(correlation)).fold(0.0, f64::max)
}

/// How an iteration ended.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Ending {
    /// Whether it reached the optimum.
    pub converged: bool,
    /// Its sweeps of coordinate descent; 1 for any other solver.
    pub sweeps: usize,
    /// Its duality gap, in units of half the residual sum of squares; 0 for any other solver.
    pub gap: f64,
}

impl Ending {
    pub(crate) fn direct(converged: bool) -> Self {
        Self { converged, sweeps: 1, gap: 0.0 }
    }
}

/// A solution that follows a falling penalty.
pub struct Descent<C> {
    columns: C,
    pub slopes: Vec<f64>,
    squares: Vec<f64>,
    /// Each column's correlation at the last solution, and that solution's l₁.
    correlations: Vec<f64>,
    last_l1: f64,
    /// yᵀy
    total: f64,
    ending: Ending,
}

impl<C: Coordinates> Descent<C> {
    pub fn new(mut columns: C) -> Self {
        let (slopes, all) = (vec![0.0; columns.size()], 0..columns.size());
        let total = columns.refresh(&slopes);
        let correlations: Vec<f64> = all.clone().map(|j| columns.correlation(j)).collect();
        let last_l1 = top(&correlations, false);
        Self {
            squares: all.map(|j| columns.product(j, j)).collect(),
            columns,
            slopes,
            correlations,
            last_l1,
            total,
            ending: Ending::direct(true),
        }
    }

    /// See [`top`]. It holds before the first [`Self::solve`].
    pub fn top(&self, positive: bool) -> f64 {
        top(&self.correlations, positive)
    }

    /// Moves to the solution for `penalty`.
    pub fn solve(&mut self, penalty: Penalty, control: Control<'_>) -> Result<Ending> {
        self.ending.sweeps = 0;
        // A jump far down would let in more columns than can stay, so it is taken in stages.
        let floor = penalty.l1.max(1e-6 * self.last_l1);
        while penalty.l1 > 0.0 && self.last_l1 > 4.0 * floor {
            self.solve_from_near(Penalty { l1: self.last_l1 / 2.0, ..penalty }, GAP_IN_PASSING, control)?;
        }
        self.solve_from_near(penalty, GAP, control).map(|converged| Ending { converged, ..self.ending })
    }

    fn solve_from_near(&mut self, penalty: Penalty, tolerance: f64, control: Control<'_>) -> Result<bool> {
        // Correlations seldom move faster than the penalty, which rules most columns out in advance.
        let hopeful = Penalty { l1: (2.0 * penalty.l1 - self.last_l1).max(0.8 * penalty.l1), ..penalty };
        let mut is_working: Vec<bool> = self
            .slopes
            .iter()
            .zip(&self.correlations)
            .map(|(&slope, &correlation)| slope != 0.0 || hopeful.excess(correlation) > 0.0)
            .collect();
        self.last_l1 = penalty.l1;
        loop {
            let working: Vec<usize> =
                (0..is_working.len()).filter(|&j| is_working[j] && self.squares[j] > 0.0).collect();
            let converged = self.solve_on(&working, penalty, tolerance, control)?;
            let mut has_grown = false;
            for (j, is_working) in is_working.iter_mut().enumerate() {
                self.correlations[j] = self.columns.correlation(j);
                if !*is_working && penalty.excess(self.correlations[j]) > 0.0 {
                    (*is_working, has_grown) = (true, true);
                }
            }
            if !has_grown || !converged {
                return Ok(converged);
            }
        }
    }

    fn solve_on(&mut self, working: &[usize], penalty: Penalty, tolerance: f64, control: Control<'_>) -> Result<bool> {
        let (mut swept, mut batch) = (0, 4);
        while swept < MOST_SWEEPS {
            for _ in 0..batch {
                control.carry_on()?;
                working.iter().for_each(|&j| self.minimize_along(j, penalty));
            }
            self.ending.sweeps += batch;
            (swept, batch) = (swept + batch, (batch + batch / 2).min(200));
            let active: Vec<usize> = working.iter().copied().filter(|&j| self.slopes[j] != 0.0).collect();
            if self.is_optimal(
                working,
                penalty,
                if active.len() > MOST_NEWTON { tolerance.max(GAP_BY_SWEEPS) } else { tolerance },
            ) {
                return Ok(true);
            }
            if active.len() <= MOST_NEWTON.min(12 * swept) {
                self.newton(active, penalty, control)?;
                if self.is_optimal(working, penalty, tolerance) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn set(&mut self, j: usize, slope: f64) {
        if slope != self.slopes[j] {
            self.columns.advance(j, slope - self.slopes[j]);
            self.slopes[j] = slope;
        }
    }

    fn minimize_along(&mut self, j: usize, penalty: Penalty) {
        let partial = self.columns.correlation(j) + self.squares[j] * self.slopes[j];
        self.set(j, penalty.excess(partial).copysign(partial) / (self.squares[j] + penalty.l2) + 0.0);
    }

    fn is_optimal(&mut self, working: &[usize], penalty: Penalty, tolerance: f64) -> bool {
        let Penalty { l1, l2, .. } = penalty;
        let (mut squares, mut length, mut along, mut steepest) =
            (self.columns.refresh(&self.slopes), 0.0, 0.0, 0.0_f64);
        let (mut ridge_gap, mut imbalance, mut reach) = (0.0, 0.0_f64, self.total.sqrt());
        for &j in working {
            let (slope, correlation) = (self.slopes[j], self.columns.correlation(j));
            let gradient = correlation - l2 * slope;
            (squares, length, along) = (squares + l2 * slope * slope, length + slope.abs(), along + slope * gradient);
            steepest = steepest.max(Penalty { l1: 0.0, ..penalty }.excess(gradient));
            ridge_gap += penalty.excess(correlation).powi(2) / (2.0 * l2)
                + l1 * slope.abs()
                + slope * (0.5 * l2 * slope - correlation);
            imbalance = imbalance.max(
                if slope == 0.0 { penalty.excess(gradient) } else { (gradient - l1.copysign(slope)).abs() }
                    / self.squares[j].sqrt(),
            );
            reach += slope.abs() * self.squares[j].sqrt();
        }
        // The residuals, shrunk until they are feasible, are a point of the dual; with l₂ they are one as they are.
        let shrink = if steepest > l1 { l1 / steepest } else { 1.0 };
        let gap = (0.5 * (1.0 - shrink).powi(2) * squares + l1 * length - shrink * along).min(if l2 > 0.0 {
            ridge_gap
        } else {
            f64::NAN
        });
        self.ending.gap = gap.max(0.0);
        // Without a penalty there is no gap to close, and then the gradient must vanish to its rounding.
        gap <= tolerance * self.total || imbalance <= 1e-14 * reach
    }

    /// Solves for the `active` coefficients with their signs held, dropping each that reaches zero on the way.
    fn newton(&mut self, active: Vec<usize>, penalty: Penalty, control: Control<'_>) -> Result<()> {
        const MOST_DROPS: usize = 20;
        let products = Mat::from_fn(active.len(), active.len(), |i, j| {
            if i >= j { self.columns.product(active[i], active[j]) } else { 0.0 }
        });
        let mut free: Vec<usize> = (0..active.len()).collect();
        for _ in 0..MOST_DROPS {
            // With dependent columns, the slight ridge sends the step along their dependence until one drops out.
            let entry = |i: usize, j: usize| {
                if i == j {
                    products[(free[i], free[i])] * (1.0 + 1e-13) + penalty.l2
                } else {
                    products[(free[i], free[j])]
                }
            };
            let Some(factor) = kernel::cholesky(Mat::from_fn(free.len(), free.len(), entry), control.alone())? else {
                break;
            };
            let descent = |j: usize| {
                self.columns.correlation(j) - penalty.l2 * self.slopes[j] - penalty.l1.copysign(self.slopes[j])
            };
            let mut step = Mat::from_fn(free.len(), 1, |i, _| descent(active[free[i]]));
            triangular::solve_lower_triangular_in_place(factor.as_ref(), step.as_mut(), Par::Seq);
            triangular::solve_upper_triangular_in_place(factor.transpose(), step.as_mut(), Par::Seq);

            let crossings = (0..free.len())
                .map(|i| (i, -self.slopes[active[free[i]]] / step[(i, 0)]))
                .filter(|&(_, share)| 0.0 < share && share < 1.0);
            let first = crossings.min_by(|a, b| a.1.total_cmp(&b.1));
            for (i, j) in free.iter().map(|&at| active[at]).enumerate() {
                self.set(
                    j,
                    if first.is_some_and(|(first, _)| first == i) {
                        0.0
                    } else {
                        self.slopes[j] + first.map_or(1.0, |(_, share)| share) * step[(i, 0)]
                    },
                );
            }
            let Some((first, _)) = first else { break };
            free.remove(first);
        }
        Ok(())
    }
}

/// The columns as their cross-products, where a step costs O(p) whatever the number of rows.
pub struct Gram<'a> {
    pub products: &'a Mat<f64>,
    /// Xᵀy and yᵀy.
    pub across: Vec<f64>,
    pub total: f64,
    pub correlations: Vec<f64>,
}

impl Coordinates for Gram<'_> {
    fn size(&self) -> usize {
        self.across.len()
    }

    fn product(&self, i: usize, j: usize) -> f64 {
        self.products[(i, j)]
    }

    fn correlation(&self, j: usize) -> f64 {
        self.correlations[j]
    }

    fn advance(&mut self, j: usize, step: f64) {
        kernel::add_scaled_rounded(&mut self.correlations, -step, self.products.col_as_slice(j));
    }

    fn refresh(&mut self, slopes: &[f64]) -> f64 {
        self.correlations.clone_from(&self.across);
        slopes.iter().enumerate().filter(|&(_, &slope)| slope != 0.0).for_each(|(j, &slope)| self.advance(j, slope));
        self.total - kernel::dot_rounded(slopes, &self.across) - kernel::dot_rounded(slopes, &self.correlations)
    }
}

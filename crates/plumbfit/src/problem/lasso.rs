//! The lasso and the elastic net minimise ½·RSS + l₁ Σ |βⱼ| + ½·l₂ Σ βⱼ² over scaled columns.
//!
//! Coordinate descent finds which coefficients are not zero, and Newton steps on those, the [`Active`] ones, finish
//! what it would approach slowly. It stops when the duality gap, which bounds the distance to the
//! optimum, is small.

use faer::{Col, Mat};

use super::active::Active;
use crate::{Control, Result, kernel};

/// Past this many sweeps for one penalty, the fit is reported as not converged.
const MOST_SWEEPS: usize = 20_000;
/// Past this many coefficients, the factor for a Newton step takes too much memory.
const MOST_NEWTON: usize = 4_000;
/// Past this many, sweeps alone may have to do.
const MOST_CERTAIN: usize = 1_500;

/// The duality gap that is allowed, as a share of the response's sum of squares: with Newton steps,
/// which reach it at no extra cost; without them; and on the way to a smaller penalty.
const GAP: f64 = 1e-15;
const GAP_BY_SWEEPS: f64 = 1e-9;
const GAP_IN_PASSING: f64 = 1e-5;

/// Least squares, seen one scaled column at a time.
pub trait Coordinates {
    fn size(&self) -> usize;
    /// xⱼᵀxⱼ
    fn square(&self, j: usize) -> f64;
    /// For each of `columns`, its products with `others`, and zero for `None`.
    fn products(&self, columns: &[usize], others: &[Option<usize>]) -> Vec<Vec<f64>>;
    /// What a step along column `j` costs, and its products with `count` others, in reads of an entry from memory.
    fn step_cost(&self, j: usize) -> usize;
    fn product_cost(&self, j: usize, count: usize) -> usize;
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
    fn of(self, slopes: &[f64]) -> f64 {
        slopes.iter().map(|slope| self.l1 * slope.abs() + 0.5 * self.l2 * slope * slope).sum()
    }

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
    active: Active,
    /// What Newton steps may cost, and have. The first grows with the other work, which bounds what they can waste.
    budget: usize,
    spent: usize,
    /// Whether the last move was a Newton step, which leaves the active columns at their optimum.
    is_settled: bool,
    ending: Ending,
}

impl<C: Coordinates> Descent<C> {
    pub fn new(mut columns: C) -> Self {
        let (slopes, all) = (vec![0.0; columns.size()], 0..columns.size());
        let total = columns.refresh(&slopes);
        let correlations: Vec<f64> = all.clone().map(|j| columns.correlation(j)).collect();
        let last_l1 = top(&correlations, false);
        Self {
            squares: all.map(|j| columns.square(j)).collect(),
            columns,
            slopes,
            correlations,
            last_l1,
            total,
            active: Active::new(),
            budget: 0,
            spent: 0,
            is_settled: false,
            ending: Ending::direct(true),
        }
    }

    /// See [`top`]. It holds before the first [`Self::solve`].
    pub fn top(&self, positive: bool) -> f64 {
        top(&self.correlations, positive)
    }

    /// Moves to the solution for `penalty`.
    pub fn solve(&mut self, mut penalty: Penalty, control: Control<'_>) -> Result<Ending> {
        self.ending.sweeps = 0;
        // At the top of a grid, rounding must not let a column in.
        if self.slopes.iter().all(|&slope| slope == 0.0) {
            let top = self.top(penalty.positive);
            if (penalty.l1..=penalty.l1 * (1.0 + 1e-12)).contains(&top) {
                penalty.l1 = top;
            }
        }
        // A jump far down would let in more columns than can stay, so it is taken in stages.
        let floor = penalty.l1.max(1e-6 * self.last_l1);
        while penalty.l1 > 0.0 && self.last_l1 > 4.0 * floor {
            self.solve_from_near(Penalty { l1: self.last_l1 / 2.0, ..penalty }, GAP_IN_PASSING, control)?;
        }
        self.solve_from_near(penalty, GAP, control).map(|converged| Ending { converged, ..self.ending })
    }

    /// A small gap leaves nearly dependent columns few digits. Newton steps from fresh residuals restore them.
    pub fn polish(&mut self, penalty: Penalty, control: Control<'_>) -> Result<()> {
        for _ in 0..2 {
            let active: Vec<usize> = (0..self.slopes.len()).filter(|&j| self.slopes[j] != 0.0).collect();
            let change = self.active.change(&self.columns, &active, penalty.l2);
            // Sweeps that were done sooner than a factor would be met no such columns.
            if change.cost > self.budget
                || active.len() > MOST_CERTAIN
                || !self.active.apply(change, &self.columns, control)?
            {
                break;
            }
            self.columns.refresh(&self.slopes);
            active.iter().for_each(|&j| self.correlations[j] = self.columns.correlation(j));
            self.newton(penalty, control)?;
        }
        Ok(())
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
        // Sweeps stop early until no column is missing, so as not to spend long on the wrong ones.
        let mut by_sweeps = tolerance.max(GAP_IN_PASSING);
        loop {
            let working: Vec<usize> =
                (0..is_working.len()).filter(|&j| is_working[j] && self.squares[j] > 0.0).collect();
            let converged = self.solve_on(&working, penalty, tolerance, by_sweeps, control)?;
            let is_rough = !self.is_settled && by_sweeps > tolerance && self.ending.gap > tolerance * self.total;
            let mut has_grown = false;
            for (j, is_working) in is_working.iter_mut().enumerate().filter(|(_, is_working)| !**is_working) {
                self.correlations[j] = self.columns.correlation(j);
                if penalty.excess(self.correlations[j]) > 0.0 {
                    (*is_working, has_grown) = (true, true);
                }
            }
            if !has_grown && !is_rough || !converged {
                return Ok(converged);
            }
            by_sweeps = if has_grown { by_sweeps } else { tolerance };
        }
    }

    /// `by_newton` and `by_sweeps` are the gaps that are allowed after each kind of move.
    fn solve_on(
        &mut self,
        working: &[usize],
        penalty: Penalty,
        by_newton: f64,
        by_sweeps: f64,
        control: Control<'_>,
    ) -> Result<bool> {
        let sweep_cost: usize = working.iter().map(|&j| self.columns.step_cost(j)).sum();
        let (mut swept, mut batch) = (0, 2);
        while swept < MOST_SWEEPS {
            // After a Newton step, only a column that wants to enter needs one of its own. A new penalty moves
            // the others first, which spares many that would enter only to leave.
            let entering = working.iter().copied().filter(|&j| self.slopes[j] == 0.0 && swept > 0);
            let entering: Vec<usize> = entering.filter(|&j| penalty.excess(self.correlations[j]) > 0.0).collect();
            let (swept_over, sweeps) = if self.is_settled { (&entering[..], 1) } else { (working, batch) };
            self.sweep(swept_over, 1, penalty, control)?;
            let moving: Vec<usize> = swept_over.iter().copied().filter(|&j| self.slopes[j] != 0.0).collect();
            self.sweep(&moving, sweeps - 1, penalty, control)?;
            (self.ending.sweeps, swept) = (self.ending.sweeps + sweeps, swept + sweeps);
            self.budget +=
                2 * sweep_cost + (sweeps - 1) * moving.iter().map(|&j| self.columns.step_cost(j)).sum::<usize>();

            let active: Vec<usize> = working.iter().copied().filter(|&j| self.slopes[j] != 0.0).collect();
            let change = self.active.change(&self.columns, &active, penalty.l2);
            // Rounds that go on so long are held up by dependent columns, where sweeps help.
            let may_settle = !self.is_settled || swept % 8 > 0;
            self.is_settled = may_settle && active.len() <= MOST_NEWTON && self.spent + change.cost <= self.budget && {
                self.spent += change.cost;
                self.active.apply(change, &self.columns, control.alone())?
            };
            if self.is_settled {
                if !swept_over.is_empty() {
                    active.iter().for_each(|&j| self.correlations[j] = self.columns.correlation(j));
                }
                self.newton(penalty, control)?;
            } else {
                batch = (batch + batch / 2).min(200);
            }
            let tolerance = if self.is_settled { by_newton } else { by_sweeps };
            let tolerance = if active.len() > MOST_CERTAIN { tolerance.max(GAP_BY_SWEEPS) } else { tolerance };
            if self.is_optimal(working, penalty, tolerance) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Every few sweeps, it leaps to where they seem to be heading, if that is better (Anderson's extrapolation).
    fn sweep(&mut self, over: &[usize], sweeps: usize, penalty: Penalty, control: Control<'_>) -> Result<()> {
        const LEAP_AFTER: usize = 8;
        let mut trail: Vec<Vec<f64>> = Vec::new();
        for _ in 0..sweeps {
            control.carry_on()?;
            over.iter().for_each(|&j| self.minimize_along(j, penalty));
            trail.push(over.iter().map(|&j| self.slopes[j]).collect());
            if trail.len() > LEAP_AFTER {
                if let Some(limit) = extrapolate(&trail, control)? {
                    let mut slopes = self.slopes.clone();
                    // A slope keeps its side of zero, where the objective is smooth.
                    over.iter().zip(limit).for_each(|(&j, to)| slopes[j] = if to * slopes[j] > 0.0 { to } else { 0.0 });
                    let mut objective = |slopes: &[f64]| 0.5 * self.columns.refresh(slopes) + penalty.of(slopes);
                    if objective(&self.slopes) > objective(&slopes) {
                        self.slopes = slopes;
                    } else {
                        self.columns.refresh(&self.slopes);
                    }
                }
                trail.clear();
            }
        }
        Ok(())
    }

    fn minimize_along(&mut self, j: usize, penalty: Penalty) {
        let partial = self.columns.correlation(j) + self.squares[j] * self.slopes[j];
        let slope = penalty.excess(partial).copysign(partial) / (self.squares[j] + penalty.l2) + 0.0;
        if slope != self.slopes[j] {
            self.columns.advance(j, slope - self.slopes[j]);
            self.slopes[j] = slope;
        }
    }

    /// It also refreshes the residuals, and the correlations of the `working` columns.
    fn is_optimal(&mut self, working: &[usize], penalty: Penalty, tolerance: f64) -> bool {
        let Penalty { l1, l2, .. } = penalty;
        let (mut squares, mut length, mut along, mut steepest) =
            (self.columns.refresh(&self.slopes), 0.0, 0.0, 0.0_f64);
        let (mut ridge_gap, mut imbalance, mut reach) = (0.0, 0.0_f64, self.total.sqrt());
        for &j in working {
            let (slope, correlation) = (self.slopes[j], self.columns.correlation(j));
            self.correlations[j] = correlation;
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

    /// Solves for the active coefficients with their signs held, dropping each that reaches zero on the way.
    /// It leaves the residuals to be refreshed.
    fn newton(&mut self, penalty: Penalty, control: Control<'_>) -> Result<()> {
        let slope_of =
            |j: usize| self.correlations[j] - penalty.l2 * self.slopes[j] - penalty.l1.copysign(self.slopes[j]);
        let mut descent: Vec<f64> = self.active.slots.iter().map(|column| column.map_or(0.0, slope_of)).collect();
        loop {
            control.carry_on()?;
            let steps = self.active.solve(&descent);
            let moves = || self.active.slots.iter().enumerate().filter_map(|(slot, &j)| Some((slot, j?, steps[slot])));
            let crossings = moves()
                .filter(|&(_, j, step)| step != 0.0 && step.signum() != self.slopes[j].signum())
                .map(|(slot, j, step)| (slot, j, -self.slopes[j] / step));
            let first = crossings.filter(|&(.., share)| share < 1.0).min_by(|a, b| a.2.total_cmp(&b.2));
            let share = first.map_or(1.0, |(.., share)| share);
            for (_, j, step) in moves() {
                // Rounding must not carry a slope over zero, whose sign then keeps its side.
                let sign = self.slopes[j].signum();
                self.slopes[j] = (sign * (self.slopes[j] + share * step)).max(0.0).copysign(sign);
            }
            let Some((slot, j, _)) = first else { break };
            descent.iter_mut().for_each(|slope| *slope *= 1.0 - share);
            (self.slopes[j], descent[slot]) = (0.0, 0.0);
            self.active.remove(slot);
            self.spent += descent.len().pow(2);
        }
        self.active.slots.iter().flatten().for_each(|&j| self.slopes[j] += 0.0);
        Ok(())
    }
}

/// The mix of the points of `trail` that has the shortest mix of the moves to them.
fn extrapolate(trail: &[Vec<f64>], control: Control<'_>) -> Result<Option<Vec<f64>>> {
    let moves: Vec<Vec<f64>> =
        trail.windows(2).map(|pair| pair[1].iter().zip(&pair[0]).map(|(to, from)| to - from).collect()).collect();
    let product =
        |i: usize, j: usize| kernel::dot_rounded(&moves[i], &moves[j]) * if i == j { 1.0 + 1e-12 } else { 1.0 };
    let Some(factor) = kernel::cholesky(Mat::from_fn(moves.len(), moves.len(), product), control.alone())? else {
        return Ok(None);
    };
    let mut shares = Col::ones(moves.len());
    kernel::solve_factored(factor.as_ref(), shares.as_mat_mut());
    let (total, mut limit) = (shares.iter().sum::<f64>(), vec![0.0; trail[0].len()]);
    shares
        .iter()
        .zip(&trail[1..])
        .for_each(|(share, point)| kernel::add_scaled_rounded(&mut limit, share / total, point));
    Ok(Some(limit))
}

//! Logistic regression: P(class k) ∝ exp(ηₖ), where ηₖ is linear in the columns and zero for the first class.
//!
//! Each Newton step is one pass. The Hessian's block for classes k and l is the columns'
//! cross-products under the weights w·pₖ(δₖₗ − pₗ), which the summary's kernels add up.

use std::borrow::Cow;

use super::likelihood::{Derivatives, Differentiate};
use crate::{
    Result,
    coding::Coding,
    double::{Double, Doubles, Symmetric},
    kernel,
    pass::Pass,
    solve::{Linear, Products, Solution},
    summary::{Kernel, Summary},
};

const MOST_PASSES: usize = 100;
/// The rows of a head start, at least, and its steps at most.
const HEAD_ROWS: u64 = 20_000;
const HEAD_STEPS: usize = 8;

/// Twice what the objective would fall by `step`, if it were quadratic.
fn gain(equations: &Products, step: &Doubles) -> f64 {
    kernel::dot(step.all(), equations.gram.row(equations.size).first(equations.size)).0
}

pub struct Logistic<'a> {
    /// Its design must be [`reweighted`](crate::design::Design::reweighted).
    pub pass: &'a Pass<'a>,
    pub coding: &'a Coding,
    /// The columns' plain products, with a free intercept.
    pub plain: &'a Products,
    /// The columns that get a slope.
    pub kept: &'a [usize],
    /// λsⱼ² for each column.
    pub precisions: Vec<f64>,
    pub kernel: Kernel,
    pub most_passes: Option<usize>,
    pub tolerance: Option<f64>,
}

pub struct Fitted {
    /// For each class but the first.
    pub functions: Vec<Linear>,
    /// Of each function's intercept and slopes; NaN where there is none.
    pub variances: Vec<Vec<f64>>,
    pub log_likelihood: f64,
    pub converged: bool,
    pub passes: usize,
    /// The objective at each point that was kept.
    pub losses: Vec<f64>,
    /// Of two classes: the sums under the weights w·p(1 − p), whose inverse is the covariance.
    pub information: Option<Summary>,
    /// The columns along which the likelihood rises without end, if it does.
    pub separating: Option<Vec<usize>>,
}

impl Logistic<'_> {
    fn has_intercept(&self) -> bool {
        self.pass.design.intercept
    }

    /// The classes but the first.
    fn count(&self) -> usize {
        self.coding.classes().len() - 1
    }

    /// The unknowns of one class: the kept slopes, then its η at the columns' means.
    fn width(&self) -> usize {
        self.kept.len() + usize::from(self.has_intercept())
    }

    fn centre(&self, column: usize) -> Double {
        if self.has_intercept() { self.plain.means.get(column) } else { Double::ZERO }
    }

    fn functions(&self, point: &Doubles) -> Vec<Linear> {
        let function = |class: usize| {
            let (mut slopes, first) = (Doubles::zeros(self.plain.size), class * self.width());
            let mut intercept = if self.has_intercept() { point.get(first + self.kept.len()) } else { Double::ZERO };
            for (at, &column) in (first..).zip(self.kept) {
                slopes.set(column, point.get(at));
                intercept -= point.get(at) * self.centre(column);
            }
            Linear { intercept, slopes }
        };
        (0..self.count()).map(function).collect()
    }

    /// The penalty's second derivative in two classes' slopes of one column. With more than two
    /// classes it applies to each one's departure from their mean, so that none is a reference.
    fn stiffness(&self, column: usize, is_same_class: bool) -> f64 {
        let shared = if self.count() == 1 { 0.0 } else { 1.0 / (self.count() + 1) as f64 };
        self.precisions[column] * (f64::from(is_same_class) - shared)
    }

    /// Newton's equations at `point`, and the objective there.
    fn equations(&self, sums: &Derivatives, point: &Doubles) -> Result<(Products, f64)> {
        let (width, size, ones) = (self.width(), self.width() * self.count(), self.plain.size);
        let columns: Vec<usize> = self.kept.iter().copied().chain(self.has_intercept().then_some(ones)).collect();
        let (mut gram, mut objective) = (Symmetric::zeros(size + 1), sums.loss.0);
        for (k, gradient) in sums.gradients.iter().enumerate() {
            for (at, &column) in (k * width..).zip(&columns) {
                let others = (0..self.count())
                    .filter(|_| column < ones)
                    .map(|l| self.stiffness(column, k == l) * point.hi[l * width + at % width]);
                let (pull, centre) =
                    (others.sum::<f64>(), if column < ones { self.centre(column) } else { Double::ZERO });
                gram.set(size, at, gradient.get(column) - centre * gradient.get(ones) - Double::from(pull));
                objective += 0.5 * pull * point.hi[at];
            }
        }
        for ((k, l), summary) in (0..self.count()).flat_map(|k| (0..=k).map(move |l| (k, l))).zip(&sums.hessians) {
            let block = Products::new(self.pass.design, summary, self.coding)?.about(|column| self.centre(column));
            for ((i, &row), (j, &column)) in
                columns.iter().enumerate().flat_map(|row| std::iter::repeat(row).zip(columns.iter().enumerate()))
            {
                let penalty = Double::from(if row == column && row < ones { self.stiffness(row, k == l) } else { 0.0 });
                gram.set(
                    k * width + i,
                    l * width + j,
                    penalty + if k == l { block.get(row, column) } else { -block.get(row, column) },
                );
            }
        }
        Ok((Products::of_equations(gram, size), objective))
    }

    /// The derivatives at `point` over all rows or, but for the rest of a part, the first so many.
    fn differentiate(&self, point: &Doubles, rows: u64) -> Result<Derivatives> {
        let at_point =
            Differentiate { coding: Cow::Borrowed(self.coding), functions: self.functions(point), kernel: self.kernel };
        Ok(self.pass.reduce_until(&at_point, |sums| Ok(sums.hessians[0].rows >= rows))?.0)
    }

    /// The fit to the first rows of a long table, from which the steps on all rows are about half as many.
    fn head_start(&self) -> Result<Option<Doubles>> {
        let (size, source) = (self.width() * self.count(), self.pass.source);
        let rows = HEAD_ROWS.max(100 * size as u64);
        if self.most_passes.is_some()
            || source.cluster().is_some()
            || source.expected_rows().is_none_or(|all| all < 16 * rows)
        {
            return Ok(None);
        }
        // A slight penalty bounds the slopes of what these rows lack, or happen to separate.
        let weight = self.plain.weight.0;
        let slight = |column: usize| {
            1e-6 * if self.plain.is_indicator[column] { weight } else { self.plain.square(column) } / 16.0
        };
        let precisions =
            self.precisions.iter().enumerate().map(|(column, precision)| precision / 16.0 + slight(column)).collect();
        let (head, mut point, mut least) = (Self { precisions, ..*self }, Doubles::zeros(size), f64::INFINITY);
        for _ in 0..HEAD_STEPS {
            let (equations, objective) = head.equations(&head.differentiate(&point, rows)?, &point)?;
            let step = Solution::new(&equations, self.pass.control)?.slopes(&equations, 0);
            if objective > least {
                break;
            }
            kernel::add_scaled(point.all_mut(), Double::ONE, step.all());
            if gain(&equations, &step) < 1e-4 * objective {
                return Ok(Some(point));
            }
            least = objective;
        }
        // The table may be sorted by class.
        Ok(None)
    }

    pub fn fit(&self) -> Result<Fitted> {
        let (start, zeros) = (self.head_start()?, Doubles::zeros(self.width() * self.count()));
        // A start that does worse than zero is shortened as any step is.
        let mut least =
            start.as_ref().map_or(f64::INFINITY, |_| self.plain.weight.0 * (self.count() as f64 + 1.0).ln());
        let mut point = start.unwrap_or(zeros);
        let (mut step, mut last_gain, mut passes, mut losses) = (point.clone(), f64::INFINITY, 0, Vec::new());
        // Gains are in units of the log-likelihood, which grows with the size of the weights.
        let unit = self.plain.weight.0.min(1.0);
        loop {
            let sums = self.differentiate(&point, u64::MAX)?;
            let (equations, objective) = self.equations(&sums, &point)?;
            passes += 1;
            let is_last = passes >= self.most_passes.unwrap_or(MOST_PASSES);
            if least.is_finite() && (objective > least * (1.0 + 1e-12) || objective.is_nan()) {
                // With no pass left to try less of the step, the fit is the point before it.
                let share = if is_last {
                    0.0
                } else if objective < 10.0 * least {
                    0.5
                } else {
                    0.125
                };
                kernel::add_scaled(point.all_mut(), Double::from(share - 1.0), step.all());
                step = step.iter().map(|step| step * Double::from(share)).collect();
                if is_last {
                    (passes, least) = (passes - 1, f64::INFINITY);
                    losses.pop();
                }
                continue;
            }
            losses.push(objective);
            let solution = Solution::new(&equations, self.pass.control)?;
            step = solution.slopes(&equations, 0);
            let gain = gain(&equations, &step);
            // Rows that are already certain still move by a whole unit, and each step gains a fixed share of the last.
            let separating = (gain < 1e-9 * unit
                && gain > 0.1 * last_gain
                && self.precisions.iter().all(|&precision| precision == 0.0))
            .then(|| self.moving(&step))
            .flatten();
            let converged = separating.is_none()
                && (gain <= 1e-15 * unit || gain <= self.tolerance.unwrap_or(0.0) * unit && gain <= 0.1 * last_gain);
            if converged || separating.is_some() || is_last {
                kernel::add_scaled(point.all_mut(), Double::from(f64::from(converged)), step.all());
                let variances = self.variances(&solution);
                return Ok(Fitted {
                    functions: self.functions(&point),
                    variances,
                    log_likelihood: -sums.loss.0,
                    converged,
                    passes,
                    losses,
                    information: sums.hessians.into_iter().next().filter(|_| self.count() == 1),
                    separating,
                });
            }
            kernel::add_scaled(point.all_mut(), Double::ONE, step.all());
            (least, last_gain) = (objective, gain);
        }
    }

    /// The columns along which `step` moves the rows' η, unless it hardly does.
    fn moving(&self, step: &Doubles) -> Option<Vec<usize>> {
        let functions = self.functions(step);
        let reach = |column: usize| {
            functions.iter().map(|function| function.slopes.hi[column].abs()).fold(0.0, f64::max)
                * self.plain.square(column).sqrt()
        };
        let moved =
            functions.iter().map(|function| self.plain.gram.quadratic(function.slopes.all()).0).fold(0.0, f64::max);
        let most = self.kept.iter().map(|&column| reach(column)).fold(0.0, f64::max);
        (moved > 1e-2 * self.plain.weight.0.min(1.0))
            .then(|| self.kept.iter().copied().filter(|&column| reach(column) > 1e-3 * most).collect())
    }

    fn variances(&self, solution: &Solution) -> Vec<Vec<f64>> {
        let variance = |shares: &mut dyn Iterator<Item = (usize, Double)>| {
            let mut image = Doubles::zeros(solution.kept.len());
            let known = shares.collect::<Vec<_>>().into_iter().try_for_each(|(at, share)| {
                solution.kept.binary_search(&at).map(|rank| solution.root.add_column(&mut image, rank, share))
            });
            known.map_or(f64::NAN, |()| kernel::dot_rounded(&image.hi, &image.hi))
        };
        let of_class = |first: usize| {
            let mut variances = vec![f64::NAN; self.plain.size + 1];
            if self.has_intercept() {
                variances[0] = variance(
                    &mut (first..).zip(self.kept.iter().map(|&column| -self.centre(column)).chain([Double::ONE])),
                );
            }
            (first..).zip(self.kept).for_each(|(at, &column)| {
                variances[column + 1] =
                    solution.kept.binary_search(&at).map_or(f64::NAN, |rank| solution.root.variances[rank])
            });
            variances
        };
        (0..self.count()).map(|class| of_class(class * self.width())).collect()
    }
}

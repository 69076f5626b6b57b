//! The columns of a [`Wide`] problem as one fit sees them: weighted, centred and scaled, all on the fly.

use std::ops::Range;

use faer::Mat;

use super::{Column, Wide};
use crate::{
    Control, Result,
    double::{Double, Doubles},
    kernel::{self, dot_rounded as dot},
    solve::{Intercept, Linear},
};

pub struct View<'a> {
    pub wide: &'a Wide,
    control: Control<'a>,
    /// Runs of columns with about as many entries, which threads share out.
    runs: Vec<Range<usize>>,
    /// Whether columns are worth writing out in panels, to be multiplied with many vectors at once.
    pub is_dense: bool,
    /// Zero for the rows that are left out.
    pub weights: Vec<f64>,
    pub weight: f64,
    /// Zero unless the intercept is free.
    pub means: Vec<f64>,
    /// One over each column's scale; zero for a constant column, which then never gets a slope.
    pub factors: Vec<f64>,
    /// Of the scaled columns.
    pub squares: Vec<f64>,
}

/// A run has at least this many entries.
const RUN_ENTRIES: usize = 200_000;

/// How many dense columns go through a matrix product at a time.
pub const PANEL_WIDTH: usize = 64;

/// They depend on the columns alone, so that sums are the same on any number of threads.
fn runs(columns: &[Column], rows: usize) -> Vec<Range<usize>> {
    let total: usize = columns.iter().map(|column| column.values.len()).sum();
    // Each run sums into a vector of its own, which should be a small part of its work.
    let (least, mut runs, mut start, mut entries) = (RUN_ENTRIES.max(8 * rows).max(total / 64), Vec::new(), 0, 0);
    for (end, column) in (1..).zip(columns) {
        entries += column.values.len();
        if entries >= least || end == columns.len() {
            runs.push(start..end);
            (start, entries) = (end, 0);
        }
    }
    runs
}

impl<'a> View<'a> {
    pub fn new(wide: &'a Wide, without: Option<usize>, control: Control<'a>) -> Self {
        let weights = wide.weights_without(without);
        let mut view = Self {
            wide,
            control,
            runs: runs(&wide.columns, weights.len()),
            is_dense: 4 * wide.entries() > wide.columns.len() * weights.len(),
            weight: weights.iter().sum(),
            weights,
            means: Vec::new(),
            factors: Vec::new(),
            squares: Vec::new(),
        };
        let moments = view.by_column(|j| wide.columns[j].moments(&view.weights, view.weight));
        for ((mean, square), scale) in moments.into_iter().zip(&wide.scales) {
            let (mean, square) =
                if view.is_centred() { (mean, square) } else { (0.0, square + view.weight * mean * mean) };
            view.means.push(mean);
            view.factors.push(if square > 0.0 { scale.recip() } else { 0.0 });
            view.squares.push(square / (scale * scale));
        }
        view
    }

    fn by_run<T: Send + Sync>(&self, job: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
        // One pass is too short to be worth interrupting.
        let unwatched = Control { monitor: None, ..self.control };
        unwatched.each(self.runs.clone(), RUN_ENTRIES * 4, |run| Ok(job(run))).expect("only a monitor interrupts")
    }

    fn by_column<T: Send + Sync>(&self, job: impl Fn(usize) -> T + Sync) -> Vec<T> {
        self.by_run(|run| run.map(&job).collect::<Vec<_>>()).into_iter().flatten().collect()
    }

    pub fn is_centred(&self) -> bool {
        self.wide.intercept == Intercept::Free
    }

    /// The greatest of the columns' sums of squares over a typical one.
    pub fn imbalance(&self) -> f64 {
        let mut squares: Vec<f64> = self.squares.iter().copied().filter(|&square| square > 0.0).collect();
        squares.sort_unstable_by(f64::total_cmp);
        squares.last().map_or(1.0, |greatest| greatest / squares[(squares.len() - 1) / 2])
    }

    fn mean(&self, values: &[f64]) -> f64 {
        if self.is_centred() { dot(values, &self.weights) / self.weight } else { 0.0 }
    }

    /// `start` less the scaled columns times `slopes`, centred.
    pub fn subtract(&self, mut start: Vec<f64>, slopes: &[f64]) -> Vec<f64> {
        let subtract_from = |target: &mut [f64], columns: Range<usize>| {
            columns
                .filter(|&j| slopes[j] != 0.0)
                .for_each(|j| self.wide.columns[j].add_to(target, -slopes[j] * self.factors[j]));
        };
        if self.runs.len() > 1 && 2 * slopes.iter().filter(|&&slope| slope != 0.0).count() > self.factors.len() {
            let parts = self.by_run(|run| {
                let mut part = vec![0.0; start.len()];
                subtract_from(&mut part, run);
                part
            });
            parts.iter().for_each(|part| kernel::add_scaled_rounded(&mut start, 1.0, part));
        } else {
            subtract_from(&mut start, 0..slopes.len());
        }
        let mean = self.mean(&start);
        start.iter_mut().for_each(|value| *value -= mean);
        start
    }

    pub fn errors(&self, response: usize, slopes: &[f64]) -> Vec<f64> {
        self.subtract(self.wide.responses[response].values.clone(), slopes)
    }

    pub fn weighted(&self, values: &[f64]) -> Vec<f64> {
        values.iter().zip(&self.weights).map(|(value, weight)| value * weight).collect()
    }

    /// Each scaled column's product with `values`, which already include the weights.
    pub fn correlate(&self, values: &[f64]) -> Vec<f64> {
        let sum: f64 = values.iter().sum();
        self.by_column(|j| self.factors[j] * (self.wide.columns[j].dot(values) - self.means[j] * sum))
    }

    /// Minus half the gradient of RSS + `penalty`·‖β‖².
    fn descent(&self, errors: &[f64], penalty: f64, slopes: &[f64]) -> Vec<f64> {
        let mut descent = self.correlate(&self.weighted(errors));
        kernel::add_scaled_rounded(&mut descent, -penalty, slopes);
        descent
    }

    /// The weighted sum of squares of the response.
    pub fn total(&self, response: usize) -> f64 {
        let start = self.errors(response, &[]);
        dot(&self.weighted(&start), &start)
    }

    /// Whether no column is correlated with the errors beyond what the penalty accounts for and `tolerance` allows.
    pub fn is_flat(&self, total: f64, descent: &[f64], tolerance: f64) -> bool {
        descent.iter().zip(&self.squares).all(|(slope, square)| slope * slope <= tolerance * tolerance * square * total)
    }

    pub fn is_ridge_solution(&self, response: usize, penalty: f64, slopes: &[f64]) -> bool {
        self.is_flat(self.total(response), &self.descent(&self.errors(response, slopes), penalty, slopes), 1e-8)
    }

    /// Moves `slopes` to the ridge solution, and returns whether it got there.
    pub fn conjugate_gradients(&self, response: usize, penalty: f64, slopes: &mut [f64]) -> Result<bool> {
        const MOST_STEPS: usize = 10_000;
        // Without a penalty, scaling the columns ends at a solution that is not the shortest. So it waits until needed.
        let preconditions = penalty > 0.0 || self.imbalance() > 1e6;
        let eased = |descent: &[f64]| {
            descent
                .iter()
                .zip(&self.squares)
                .map(
                    |(slope, square)| {
                        if preconditions && square + penalty > 0.0 { slope / (square + penalty) } else { *slope }
                    },
                )
                .collect::<Vec<_>>()
        };
        let (mut errors, total) = (self.errors(response, slopes), self.total(response));
        let (mut direction, mut last) = (vec![0.0; slopes.len()], f64::INFINITY);
        for _ in 0..MOST_STEPS {
            self.control.carry_on()?;
            let descent = self.descent(&errors, penalty, slopes);
            if self.is_flat(total, &descent, 1e-12) {
                break;
            }
            let eased = eased(&descent);
            let steepness = dot(&descent, &eased);
            direction
                .iter_mut()
                .zip(&eased)
                .for_each(|(direction, eased)| *direction = eased + steepness / last * *direction);
            let change = self.subtract(vec![0.0; errors.len()], &direction);
            // The exact minimum along the direction, so that rounding cannot make it diverge.
            let step = dot(&descent, &direction)
                / (dot(&self.weighted(&change), &change) + penalty * dot(&direction, &direction));
            kernel::add_scaled_rounded(slopes, step, &direction);
            kernel::add_scaled_rounded(&mut errors, step, &change);
            last = steepness;
        }
        Ok(self.is_ridge_solution(response, penalty, slopes))
    }

    /// From the slopes of the scaled columns to the data's own units.
    pub fn linear(&self, response: usize, slopes: &[f64]) -> Linear {
        let wide = self.wide;
        let mut slopes =
            Doubles::from(slopes.iter().zip(&self.factors).map(|(slope, factor)| slope * factor).collect::<Vec<_>>());
        if wide.intercept == Intercept::Column {
            let intercept = slopes.get(slopes.len() - 1);
            slopes.resize(slopes.len() - 1);
            return Linear { intercept, slopes };
        }
        let at_means = [&self.means, &wide.shifts]
            .map(|parts| kernel::dot(slopes.all(), Doubles::from(parts[..slopes.len()].to_vec()).all()));
        let mean = Double::from(self.mean(&wide.responses[response].values))
            + Double::from(wide.shifts[slopes.len() + response]);
        Linear { intercept: mean - at_means[0] - at_means[1], slopes }
    }

    /// Some columns, centred and scaled.
    pub fn panel(&self, columns: impl ExactSizeIterator<Item = usize>) -> Mat<f64> {
        let mut panel = Mat::zeros(self.weights.len(), columns.len());
        for (at, j) in columns.enumerate() {
            let target = panel.col_as_slice_mut(at);
            target.fill(-self.means[j] * self.factors[j]);
            self.wide.columns[j].add_to(target, self.factors[j]);
        }
        panel
    }
}

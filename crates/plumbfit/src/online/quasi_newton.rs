//! Logistic regression by L-BFGS on centred and scaled columns.
//!
//! It forms no matrix of the columns, so it serves any number of them, and gives no standard errors.

use std::collections::VecDeque;

use super::{Chunk, Function, Moments, Rows, cross_entropy};
use crate::{
    Control, Result,
    kernel::{self, Stepper, add_scaled_rounded as add_scaled, dot_rounded as dot},
};

const MEMORY: usize = 20;
const MOST_STEPS: usize = 5_000;

/// Minimises −log L + `penalty`/2 · Σ w², over one function for two classes and one for each of more.
pub struct QuasiNewton<'a> {
    pub rows: &'a dyn Rows,
    pub moments: &'a Moments,
    pub classes: usize,
    pub has_intercept: bool,
    pub penalty: f64,
    pub control: Control<'a>,
}

impl QuasiNewton<'_> {
    fn functions(&self) -> usize {
        if self.classes == 2 { 1 } else { self.classes }
    }

    /// One function of a point, which is laid out as [`cross_entropy`] says.
    fn stepper(&self, point: &[f64], function: usize) -> Stepper {
        let own: Vec<f64> = point[function..].iter().step_by(self.functions()).copied().collect();
        Stepper::at(&own, self.moments.centres(self.has_intercept), self.has_intercept)
    }

    /// The objective and its gradient.
    fn evaluate(&self, point: &[f64]) -> Result<(f64, Vec<f64>)> {
        let centres = self.moments.centres(self.has_intercept);
        let two = (self.classes == 2).then(|| (self.stepper(point, 0), self.stepper(&vec![0.0; point.len()], 0)));
        let measure = |chunk: &Chunk<'_>, rows: std::ops::Range<usize>| match &two {
            Some((stepper, zeros)) => cross_entropy::of_two(stepper, zeros.clone(), chunk, rows),
            None => cross_entropy::of_many(point, self.classes, &centres, chunk, rows),
        };
        let mut gradient: Vec<f64> = point.iter().map(|value| self.penalty * value).collect();
        gradient[..self.functions()].fill(0.0);
        let mut loss = 0.5 * dot(&gradient, point);
        self.rows.reduce(self.control, measure, |(more, part)| {
            loss += more;
            add_scaled(&mut gradient, 1.0, &part);
        })?;
        if !self.has_intercept {
            gradient[..self.functions()].fill(0.0);
        }
        Ok((loss, gradient))
    }

    /// The functions, whether they converged, and in how many steps.
    pub fn run(&self) -> Result<(Vec<Function>, bool, usize)> {
        let (count, weight) = (self.functions(), self.moments.weight);
        let curvatures =
            [f64::from(self.has_intercept)].into_iter().chain(self.moments.spreads(self.has_intercept)).enumerate();
        let gain = |(at, spread): (usize, f64)| {
            if spread > 0.0 { (weight * spread / 4.0 + if at > 0 { self.penalty } else { 0.0 }).recip() } else { 0.0 }
        };
        let gains: Vec<f64> = curvatures.map(gain).flat_map(|gain| std::iter::repeat_n(gain, count)).collect();
        // Small data is taken to its last digits, which costs nothing there.
        let tolerance = weight * if self.moments.rows * (gains.len() as f64) < 1e6 { 1e-24 } else { 1e-13 };

        let (mut point, mut memory) = (vec![0.0; gains.len()], VecDeque::new());
        let ((mut loss, mut gradient), mut steps) = (self.evaluate(&point)?, 0);
        let converged = loop {
            let direction = descent(&gradient, &gains, &memory);
            let slope = dot(&direction, &gradient);
            if -slope <= tolerance || steps == MOST_STEPS {
                break steps < MOST_STEPS;
            }
            let mut length = 1.0;
            let (next, next_loss, next_gradient) = loop {
                let mut next = point.clone();
                add_scaled(&mut next, length, &direction);
                let (next_loss, next_gradient) = self.evaluate(&next)?;
                // Near the optimum the loss is lost in rounding, and only the gradient still tells.
                let is_flatter = next_loss <= loss * (1.0 + 1e-12) && dot(&direction, &next_gradient) <= -slope;
                if next_loss <= loss + 1e-4 * length * slope || is_flatter || length < 1e-12 {
                    break (next, next_loss, next_gradient);
                }
                length /= 3.0;
            };
            let difference = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a - b).collect::<Vec<f64>>();
            let (moved, turned) = (difference(&next, &point), difference(&next_gradient, &gradient));
            let curvature = dot(&moved, &turned);
            if curvature <= 0.0 {
                break -slope <= 1e-10 * weight;
            }
            memory.truncate(MEMORY - 1);
            memory.push_front((moved, turned, curvature));
            (point, loss, gradient, steps) = (next, next_loss, next_gradient, steps + 1);
        };
        let is_separated = self.penalty == 0.0 && loss < 1e-9 * weight;
        Ok((
            (0..count).map(|function| self.stepper(&point, function).function()).collect(),
            converged && !is_separated,
            steps,
        ))
    }
}

/// The quasi-Newton step, from the latest moves, the changes of gradient that they made, and the products of the two.
fn descent(gradient: &[f64], gains: &[f64], memory: &VecDeque<(Vec<f64>, Vec<f64>, f64)>) -> Vec<f64> {
    let mut direction: Vec<f64> = gradient.iter().map(|slope| -slope).collect();
    let mut shares = Vec::new();
    for (moved, turned, curvature) in memory {
        shares.push(dot(moved, &direction) / curvature);
        add_scaled(&mut direction, -shares[shares.len() - 1], turned);
    }
    let scale =
        memory.front().map_or(1.0, |(_, turned, curvature)| curvature / kernel::dot_weighted(turned, turned, gains));
    direction.iter_mut().zip(gains).for_each(|(value, gain)| *value *= scale * gain);
    for ((moved, turned, curvature), share) in memory.iter().zip(shares).rev() {
        let correction = share - dot(turned, &direction) / curvature;
        add_scaled(&mut direction, correction, moved);
    }
    direction
}

//! Logistic regression by L-BFGS on centred and scaled columns.
//!
//! It forms no matrix of the columns, so it serves any number of them, and gives no standard errors.

use std::collections::VecDeque;

use super::{Chunk, Function, Moments, Rows};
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
    /// A point lists, function by function, the value at the centres and then the slopes.
    fn steppers(&self, point: &[f64]) -> Vec<Stepper> {
        let stepper = |part: &[f64]| Stepper::at(part, self.moments.centres(self.has_intercept), self.has_intercept);
        point.chunks(self.moments.present.len() + 1).map(stepper).collect()
    }

    /// The objective and its gradient.
    fn evaluate(&self, point: &[f64]) -> Result<(f64, Vec<f64>)> {
        let (steppers, zeros) = (self.steppers(point), self.steppers(&vec![0.0; point.len()]));
        let first = self.classes - steppers.len();
        let measure = |chunk: &Chunk<'_>, rows: std::ops::Range<usize>| {
            let (mut loss, mut sums) = (0.0, zeros.clone());
            let (mut scores, mut losses) = (vec![0.0; self.classes * kernel::RUN], [0.0; kernel::RUN]);
            for run in kernel::runs(rows) {
                let (count, own) = (run.len(), &chunk.targets[run.clone()]);
                let (scores, losses) = (&mut scores[..self.classes * count], &mut losses[..count]);
                scores[..first * count].fill(0.0);
                for (stepper, scores) in steppers.iter().zip(scores[first * count..].chunks_mut(count)) {
                    kernel::evaluate(stepper, chunk, run.clone(), scores);
                }
                losses.copy_from_slice(own);
                kernel::probabilities(scores, losses);
                loss += run.clone().zip(losses).map(|(row, loss)| chunk.weight(row) * *loss).sum::<f64>();
                for ((class, sums), steps) in (first..).zip(&mut sums).zip(scores[first * count..].chunks_mut(count)) {
                    for ((step, &own), row) in steps.iter_mut().zip(own).zip(run.clone()) {
                        *step = chunk.weight(row) * (*step - f64::from(own == class as f64));
                    }
                    kernel::add_rows(sums, chunk, run.clone(), steps);
                }
            }
            (loss, sums.iter().flat_map(Stepper::point).collect::<Vec<f64>>())
        };
        let width = point.len() / steppers.len();
        let mut gradient: Vec<f64> = point
            .iter()
            .enumerate()
            .map(|(at, value)| if at % width == 0 { 0.0 } else { self.penalty * value })
            .collect();
        let mut loss = 0.5 * dot(&gradient, point);
        self.rows.reduce(self.control, measure, |(more, part)| {
            loss += more;
            add_scaled(&mut gradient, 1.0, &part);
        })?;
        Ok((loss, gradient))
    }

    /// The functions, whether they converged, and in how many steps.
    pub fn run(&self) -> Result<(Vec<Function>, bool, usize)> {
        let (count, weight) = (if self.classes == 2 { 1 } else { self.classes }, self.moments.weight);
        let curvatures =
            [f64::from(self.has_intercept)].into_iter().chain(self.moments.spreads(self.has_intercept)).enumerate();
        let gain = |(at, spread): (usize, f64)| {
            if spread > 0.0 { (weight * spread / 4.0 + if at > 0 { self.penalty } else { 0.0 }).recip() } else { 0.0 }
        };
        let gains = curvatures.map(gain).collect::<Vec<_>>().repeat(count);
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
            if dot(&moved, &turned) <= 0.0 {
                break -slope <= 1e-10 * weight;
            }
            memory.truncate(MEMORY - 1);
            memory.push_front((moved, turned));
            (point, loss, gradient, steps) = (next, next_loss, next_gradient, steps + 1);
        };
        let is_separated = self.penalty == 0.0 && loss < 1e-9 * weight;
        Ok((self.steppers(&point).iter().map(Stepper::function).collect(), converged && !is_separated, steps))
    }
}

/// The quasi-Newton step, from the latest moves and the changes of gradient that they made.
fn descent(gradient: &[f64], gains: &[f64], memory: &VecDeque<(Vec<f64>, Vec<f64>)>) -> Vec<f64> {
    let mut direction: Vec<f64> = gradient.iter().map(|slope| -slope).collect();
    let mut shares = Vec::new();
    for (moved, turned) in memory {
        shares.push(dot(moved, &direction) / dot(moved, turned));
        add_scaled(&mut direction, -shares[shares.len() - 1], turned);
    }
    let scale =
        memory.front().map_or(1.0, |(moved, turned)| dot(moved, turned) / kernel::dot_weighted(turned, turned, gains));
    direction.iter_mut().zip(gains).for_each(|(value, gain)| *value *= scale * gain);
    for ((moved, turned), share) in memory.iter().zip(shares).rev() {
        let correction = share - dot(turned, &direction) / dot(moved, turned);
        add_scaled(&mut direction, correction, moved);
    }
    direction
}

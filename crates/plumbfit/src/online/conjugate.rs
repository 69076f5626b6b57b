//! Conjugate gradients on RSS + Σ precisionⱼ·wⱼ², one pass over the rows a step.
//!
//! They finish what SGD began. Along nearly dependent columns, such as a timestamp crossed with a
//! factor, SGD hardly moves, and its flat loss cannot tell that from the optimum.

use super::{Chunk, Run, sgd::Sgd};
use crate::{
    Result,
    kernel::{self, Stepper, add_scaled_rounded as add_scaled, dot_rounded as dot},
};

/// The loss has settled once this many steps together gain little.
const WINDOW: usize = 30;

impl Sgd<'_> {
    fn at(&self, point: &[f64]) -> Stepper {
        Stepper::at(point, self.moments.centres(self.has_intercept), self.has_intercept)
    }

    /// The objective at `point` and half its gradient, with the responses multiplied by `share`.
    fn sweep(&self, point: &[f64], share: f64) -> Result<(f64, Vec<f64>)> {
        let (stepper, zeros) = (self.at(point), self.at(&vec![0.0; point.len()]));
        let measure = |chunk: &Chunk<'_>, rows: std::ops::Range<usize>| {
            let (mut loss, mut sums, mut errors) = (0.0, zeros.clone(), [0.0; kernel::RUN]);
            for run in kernel::runs(rows) {
                kernel::evaluate(&stepper, chunk, run.clone(), &mut errors);
                for (row, error) in run.clone().zip(&mut errors) {
                    let plain = *error - share * chunk.targets[row];
                    *error = chunk.weight(row) * plain;
                    loss += *error * plain;
                }
                kernel::add_rows(&mut sums, chunk, run, &errors);
            }
            (loss, sums.point())
        };
        let pull = |(&slope, precision): (&f64, &f64)| if slope == 0.0 { 0.0 } else { precision * slope };
        let mut gradient: Vec<f64> =
            [0.0].into_iter().chain(point[1..].iter().zip(self.precisions).map(pull)).collect();
        let mut loss = dot(&gradient, point);
        self.rows.reduce(self.control, measure, |(more, part)| {
            loss += more;
            add_scaled(&mut gradient, 1.0, &part);
        })?;
        Ok((loss, gradient))
    }

    /// Goes on from `stepper` until the loss has settled to `tolerance`, or `run` has had its `most` epochs.
    pub(super) fn finish(&self, stepper: &mut Stepper, run: &mut Run, most: usize, tolerance: f64) -> Result<()> {
        let gains: Vec<f64> = [1.0].into_iter().chain(self.gains()).map(|gain| gain / self.moments.weight).collect();
        let mut point = stepper.point();
        let (first, mut gradient) = self.sweep(&point, 1.0)?;
        let (mut losses, mut direction, mut last) = (vec![first], vec![0.0; point.len()], f64::INFINITY);
        let rounding = 1e-29 * self.moments.variation(self.has_intercept);
        loop {
            let (loss, steepness) = (losses[losses.len() - 1], kernel::dot_weighted(&gradient, &gradient, &gains));
            let has_settled = losses.len() > WINDOW && losses[losses.len() - 1 - WINDOW] - loss <= tolerance * loss;
            run.converged = has_settled || steepness <= 1e-18 * loss.max(1e-8 * first) + rounding;
            if run.converged || run.epochs >= most {
                break;
            }
            for ((direction, slope), gain) in direction.iter_mut().zip(&gradient).zip(&gains) {
                *direction = steepness / last * *direction - gain * slope;
            }
            let (curvature, turn) = self.sweep(&direction, 0.0)?;
            let step = -dot(&gradient, &direction) / curvature;
            add_scaled(&mut point, step, &direction);
            add_scaled(&mut gradient, step, &turn);
            losses.push((loss - step * step * curvature).max(0.0));
            (last, run.epochs) = (steepness, run.epochs + 1);
            run.trace.extend(self.schedule.traces.then(|| (losses[losses.len() - 1], self.at(&point).function())));
        }
        // The losses above follow from the algebra, which rounding could have led astray.
        if self.loss(&self.at(&point))? <= first * (1.0 + 1e-9) + rounding {
            *stepper = self.at(&point);
        }
        Ok(())
    }
}

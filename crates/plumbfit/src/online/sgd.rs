//! Stochastic gradient descent on RSS + Σ precisionⱼ·wⱼ²: w ← w − η(wᵀx − y)x, row by row.
//!
//! By default the columns are centred and scaled, the rows shuffled, and the steps implicit. The
//! rate falls to zero over a cycle of epochs, and [conjugate gradients](super::conjugate) then finish.

use super::{Function, Moments, Rows, Run, Schedule, diverged};
use crate::{
    Control, Result,
    kernel::{self, Stepper},
};

/// The rate changes this many times in the cycle, at least.
const CHANGES: f64 = 200.0;

pub struct Sgd<'a> {
    pub rows: &'a dyn Rows,
    pub moments: &'a Moments,
    pub has_intercept: bool,
    /// By column; infinite for one that is to stay at zero.
    pub precisions: &'a [f64],
    pub schedule: Schedule,
    pub control: Control<'a>,
}

impl Sgd<'_> {
    fn batch(&self) -> usize {
        self.schedule.batch_size.unwrap_or(1)
    }

    /// For each column, one over the mean loss's curvature along it; under the plain rule, 1.
    pub(super) fn gains(&self) -> Vec<f64> {
        let gain =
            |(spread, precision): (f64, &f64)| match (self.schedule.textbook, spread + precision / self.moments.weight)
            {
                _ if precision.is_infinite() => 0.0,
                (true, _) => 1.0,
                (false, curvature) if spread > 0.0 => curvature.recip(),
                (false, _) => 0.0,
            };
        self.moments.spreads(self.has_intercept).into_iter().zip(self.precisions).map(gain).collect()
    }

    /// How the function moves from `start`, and the greatest rate that is safe.
    fn stepper(&self, start: &Function) -> (Stepper, f64) {
        let (moments, is_scaled, gains) = (self.moments, !self.schedule.textbook, self.gains());
        // A sparse column's penalty is shared among the rows that have it.
        let decays: Vec<f64> = (0..gains.len())
            .map(|j| {
                if gains[j] > 0.0 && moments.present[j] > 0.0 {
                    gains[j] * self.precisions[j] / moments.present[j]
                } else {
                    0.0
                }
            })
            .collect();
        let trace = 1.0 + gains.iter().filter(|&&gain| gain > 0.0).count() as f64;
        let entries = 1.0 + moments.present.iter().sum::<f64>() / moments.weight;
        let rate = moments.rows / moments.weight / (trace + (self.batch() as f64 - 1.0).min(moments.rows) * entries);
        (
            Stepper::new(start, moments.centres(is_scaled && self.has_intercept), &gains, &decays, self.has_intercept),
            rate,
        )
    }

    /// The objective.
    pub fn loss(&self, stepper: &Stepper) -> Result<f64> {
        let penalties = stepper.function().slopes.into_iter().zip(self.precisions).filter(|&(slope, _)| slope != 0.0);
        let mut loss: f64 = penalties.map(|(slope, precision)| precision * slope * slope).sum();
        let measure = |chunk: &super::Chunk<'_>, rows: std::ops::Range<usize>| {
            let mut values = vec![0.0; rows.len()];
            kernel::evaluate(stepper, chunk, rows.clone(), &mut values);
            rows.zip(values).map(|(row, value)| chunk.weight(row) * (chunk.targets[row] - value).powi(2)).sum::<f64>()
        };
        self.rows.reduce(self.control, measure, |part| loss += part).map(|()| loss)
    }

    /// One epoch, whose `rate` follows the share of it that is done, in so many `changes`.
    fn epoch(&self, stepper: &mut Stepper, run: &mut Run, rate: impl Fn(f64) -> f64, changes: f64) -> Result<()> {
        let (rows, mut done) = (self.moments.rows, 0.0);
        let length = ((rows / changes) as usize).clamp(1, 4096).next_multiple_of(self.batch());
        self.rows.epoch(self.schedule.order(run.epochs), length, self.control, |chunk, order| {
            let progress = ((done + order.len() as f64 / 2.0) / rows).min(1.0);
            kernel::descend(stepper, chunk, order, self.batch(), rate(progress), !self.schedule.textbook);
            done += order.iter().filter(|&&row| chunk.weight(row as usize) > 0.0).count() as f64;
        })?;
        run.epochs += 1;
        if !stepper.level.is_finite() || !stepper.slopes.iter().all(|slope| slope.is_finite()) {
            return Err(diverged(run.epochs, rate(0.0)));
        }
        if self.schedule.traces {
            run.trace.push((self.loss(stepper)?, stepper.function()));
        }
        Ok(())
    }

    pub fn run(&self) -> Result<Run> {
        let ((mut stepper, safe), mut run) = (self.stepper(&Function::default()), Run::default());
        let rate = self.schedule.learning_rate.unwrap_or(safe);
        let first = self.schedule.learning_rate.map(|_| self.loss(&stepper)).transpose()?;
        if self.schedule.textbook {
            self.at_constant_rate(&mut stepper, &mut run, rate)?
        } else {
            self.at_falling_rate(&mut stepper, &mut run, rate)?
        }
        // Only a rate that the user gave can be too large.
        match first.map(|first| self.loss(&stepper).map(|last| last <= 2.0 * first)).transpose()? {
            Some(false) => Err(diverged(run.epochs, rate)),
            _ => Ok(Run { function: stepper.function(), ..run }),
        }
    }

    fn at_constant_rate(&self, stepper: &mut Stepper, run: &mut Run, rate: f64) -> Result<()> {
        while !run.converged && run.epochs < self.schedule.epochs.unwrap_or(1000) {
            let before = stepper.function();
            self.epoch(stepper, run, |_| rate, 1.0)?;
            let after = stepper.function();
            let mut pairs = before.slopes.iter().zip(&after.slopes).chain([(&before.intercept, &after.intercept)]);
            run.converged = pairs.all(|(before, after)| {
                (after - before).abs() <= self.schedule.tolerance.unwrap_or(1e-10) * after.abs()
            });
        }
        Ok(())
    }

    fn at_falling_rate(&self, stepper: &mut Stepper, run: &mut Run, rate: f64) -> Result<()> {
        let (tolerance, moments) = (self.schedule.tolerance.unwrap_or(1e-4), self.moments);
        let most = self.schedule.epochs.unwrap_or(((3e7 / moments.rows) as usize).max(500));
        // The cycle is long enough for a well-conditioned problem to settle.
        let length = if tolerance == 0.0 {
            most
        } else {
            ((8.0 / (rate * moments.weight)).ceil() as usize).clamp(1, most.div_ceil(2))
        };
        // With rows to spare, more of them go to small steps, which average out the noise.
        let steepness = (2.0 * (rate * moments.weight).log10() - 2.0).clamp(1.0, 6.0);
        for epoch in 0..length {
            let falling = |done: f64| rate * (1.0 - (epoch as f64 + done) / length as f64).powf(steepness);
            self.epoch(stepper, run, falling, CHANGES / length as f64)?;
        }
        if length < most { self.finish(stepper, run, most, tolerance) } else { Ok(()) }
    }

    /// One epoch on rows that have just arrived. Unless it is the plain rule's, the rate falls with all that `moments` has counted.
    pub fn continue_from(&self, start: &Function) -> Result<Function> {
        let (mut stepper, safe) = self.stepper(start);
        let (rate, is_plain) = (self.schedule.learning_rate.unwrap_or(safe), self.schedule.textbook);
        let rate = if is_plain { rate } else { rate / (rate * self.moments.weight / 4.0).max(1.0).sqrt() };
        let (order, length) =
            (self.schedule.order(self.moments.rows as usize), 4096_usize.next_multiple_of(self.batch()));
        self.rows.epoch(order, length, self.control, |chunk, order| {
            kernel::descend(&mut stepper, chunk, order, self.batch(), rate, !is_plain)
        })?;
        let function = stepper.function();
        if function.slopes.iter().all(|slope| slope.is_finite()) && function.intercept.is_finite() {
            Ok(function)
        } else {
            Err(diverged(1, rate))
        }
    }
}

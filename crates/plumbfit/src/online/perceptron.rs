//! The perceptron: w ← w + yx wherever y·wᵀx ≤ 0, with y = ±1, until a pass makes no mistake.
//!
//! By default the columns are centred and scaled and the rows shuffled, and if no pass is clean the
//! result is the average of the weights over all steps, which errs far less than the last.

use super::{Function, Moments, Rows, Run, Schedule};
use crate::{
    Control, Result,
    kernel::{self, Stepper},
};

pub struct Perceptron<'a> {
    pub rows: &'a dyn Rows,
    pub moments: &'a Moments,
    pub has_intercept: bool,
    pub schedule: Schedule,
    /// Whether to count each row's updates.
    pub counts: bool,
    pub control: Control<'a>,
}

/// The run for one class.
pub struct Corrections {
    pub run: Run,
    pub updates: u64,
    /// By row, if they are counted.
    pub counts: Vec<u32>,
}

impl Perceptron<'_> {
    /// About a second's work, and at least fifty passes. A narrow margin can take very many.
    pub fn patience(moments: &Moments) -> usize {
        let entries = 20.0 + moments.present.iter().sum::<f64>() / moments.weight;
        ((1e9 / (moments.rows * entries)) as usize).clamp(50, 100_000)
    }

    fn stepper(&self, start: &Function) -> Stepper {
        let (moments, is_scaled) = (self.moments, !self.schedule.textbook);
        // Scaled where it is present, a rare indicator is no louder than a common one.
        let gain = |(spread, present): (f64, &f64)| {
            if !is_scaled {
                1.0
            } else if spread > 0.0 {
                present / (spread * moments.weight)
            } else {
                0.0
            }
        };
        let gains: Vec<f64> = moments.spreads(self.has_intercept).into_iter().zip(&moments.present).map(gain).collect();
        Stepper::new(
            start,
            moments.centres(is_scaled && self.has_intercept),
            &gains,
            &vec![0.0; gains.len()],
            self.has_intercept,
        )
    }

    /// Separates the rows whose target is `class` from the rest. With `averages`, an unclean last pass gives the mean weights.
    pub fn run(&self, class: f64, start: &Function, averages: bool) -> Result<Corrections> {
        let (mut stepper, mut history) = (self.stepper(start), self.stepper(&Function::default()));
        let (mut run, mut updates, mut counts, mut seen) = (Run::default(), 0, Vec::new(), 0.0);
        while !run.converged && run.epochs < self.schedule.epochs.unwrap_or_else(|| Self::patience(self.moments)) {
            let (before, mut mistakes) = (updates, Vec::new());
            self.rows.epoch(self.schedule.order(run.epochs), 4096, self.control, |chunk, order| {
                kernel::correct([&mut stepper, &mut history], chunk, order, class, seen, &mut mistakes);
                (seen, updates) = (seen + order.len() as f64, updates + mistakes.len() as u64);
                for position in mistakes.drain(..).filter(|_| self.counts).map(|row| chunk.position(row as usize)) {
                    counts.resize(counts.len().max(position + 1), 0);
                    counts[position] += 1;
                }
            })?;
            (run.epochs, run.converged) = (run.epochs + 1, updates == before);
            run.trace.extend(self.schedule.traces.then(|| ((updates - before) as f64, stepper.function())));
        }
        counts.resize(if self.counts { seen as usize / run.epochs.max(1) } else { 0 }, 0);
        run.function = stepper.function();
        if averages && !run.converged {
            let history = history.function();
            run.function.intercept -= history.intercept / seen;
            kernel::add_scaled_rounded(&mut run.function.slopes, -seen.recip(), &history.slopes);
        }
        Ok(Corrections { run, updates, counts })
    }
}

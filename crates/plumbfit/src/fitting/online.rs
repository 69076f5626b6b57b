//! SGD and the perceptron, from a formula's columns to the online methods' and back.

use super::{Job, Size, iterative::Trained};
use crate::{
    Formula, Method, Result, Transformer,
    design::{Design, Learned},
    double::Double,
    kernel::Stepper,
    limits,
    models::{Estimate, iterated},
    online::{Chunk, Function, Moments, Rows, Schedule, Store, perceptron::Perceptron, sgd::Sgd},
    report::{Details, defined},
    solve::Linear,
};

/// The bytes of rows that are held in memory.
const MEMORY: usize = 128 << 20;

/// A store, with the model's column for each of its own: none for a reference level.
struct Stored {
    store: Store,
    columns: Vec<Option<usize>>,
    size: usize,
    moments: Moments,
}

impl Stored {
    fn linear(&self, function: &Function) -> Linear {
        let mut slopes = vec![0.0; self.size];
        self.columns
            .iter()
            .zip(&function.slopes)
            .for_each(|(column, &slope)| column.iter().for_each(|&column| slopes[column] = slope));
        Linear { intercept: Double::from(function.intercept), slopes: slopes.into() }
    }
}

impl Job<'_> {
    pub(super) fn train_online(
        &self,
        formula: &Formula,
        learned: &Learned,
        design: &Design,
        penalty: f64,
    ) -> Result<Trained> {
        let (store, tally) = Store::read(&self.pass(self.source, design), self.options.buffer.unwrap_or(MEMORY))?;
        let transformer =
            Transformer::new(formula, self.options, learned, design, &store.cells, limits::ONLINE_COEFFICIENTS)?;
        let coding = &transformer.coding;
        let column = |&(family, cell): &(usize, usize)| {
            coding.column(family, store.cells[design.families[family].grouping].get_index(cell)?.0)
        };
        let columns = coding.dense.iter().copied().map(Some).chain(store.slots.iter().map(column)).collect();
        let mut stored = Stored { store, columns, size: coding.names.len(), moments: Moments::default() };
        stored.moments.add(&stored.store, self.control)?;
        let estimate = if self.options.method == Method::Perceptron {
            self.perceptron(&stored, &transformer)?
        } else {
            self.sgd(&stored, &transformer, penalty)?
        };
        Ok(Trained {
            transformer,
            estimate,
            tally,
            size: Size { rows: stored.store.count, weight: stored.moments.weight, folds: 0 },
        })
    }

    fn sgd(&self, stored: &Stored, Transformer { design, coding, .. }: &Transformer, penalty: f64) -> Result<Estimate> {
        let (Stored { store, moments, .. }, options) = (stored, self.options);
        let dense = design.dense[..coding.dense.len()].iter().map(|column| design.is_indicator(column.value));
        let indicators =
            dense.chain(store.slots.iter().map(|&(family, _)| design.families[family].multiplier.is_none()));
        let precision = |(j, (column, is_indicator)): (usize, (&Option<usize>, bool))| {
            let scale = crate::problem::scale(
                options.standardize,
                is_indicator,
                moments.variance(j) == 0.0,
                moments.variance(j).sqrt(),
            );
            column.map_or(f64::INFINITY, |_| penalty * scale * scale)
        };
        let precisions: Vec<f64> = stored.columns.iter().zip(indicators).enumerate().map(precision).collect();
        let sgd = Sgd {
            rows: store,
            moments,
            has_intercept: design.intercept,
            precisions: &precisions,
            schedule: options.into(),
            control: self.control,
        };
        let run = sgd.run()?;
        let rss = Sgd { precisions: &[], ..sgd }.loss(&measurer(&run.function, moments))?;
        let estimate = iterated::estimate(
            coding,
            design.intercept,
            &[run],
            |function| stored.linear(function),
            iterated::details(options, penalty),
        );
        Ok(Estimate { rss: Some(rss), r_squared: defined(1.0 - rss / moments.variation(design.intercept)), ..estimate })
    }

    fn perceptron(&self, stored: &Stored, Transformer { design, coding, .. }: &Transformer) -> Result<Estimate> {
        let (schedule, cells) =
            (Schedule::from(self.options), &stored.store.cells[design.classes.expect("a classifier has classes")]);
        let perceptron = Perceptron {
            rows: &stored.store,
            moments: &stored.moments,
            has_intercept: design.intercept,
            schedule,
            counts: self.options.count_updates,
            control: self.control,
        };
        // The store numbers classes as it meets them.
        let targets: Vec<f64> = coding
            .classes()
            .keys()
            .filter_map(|class| cells.get_index_of(std::slice::from_ref(class)))
            .map(|cell| cell as f64)
            .collect();
        let own = &targets[usize::from(targets.len() == 2)..];
        let runs = self.control.map(own.len(), 1_000 * stored.store.count as usize, |index| {
            perceptron.run(own[index], &Function::default(), !schedule.textbook)
        })?;
        let updates = runs.iter().map(|corrections| corrections.updates).sum();
        let (runs, counts): (Vec<_>, Vec<_>) =
            runs.into_iter().map(|corrections| (corrections.run, corrections.counts)).unzip();

        let (steppers, mut wrong): (Vec<Stepper>, _) =
            (runs.iter().map(|run| measurer(&run.function, &stored.moments)).collect(), 0.0);
        let measure = |chunk: &Chunk<'_>, rows: std::ops::Range<usize>| {
            let mut scores = vec![vec![0.0; rows.len()]; targets.len()];
            steppers
                .iter()
                .zip(&mut scores[targets.len() - own.len()..])
                .for_each(|(stepper, scores)| crate::kernel::evaluate(stepper, chunk, rows.clone(), scores));
            let winner =
                |at: usize| targets[crate::apply::winner(&scores.iter().map(|scores| scores[at]).collect::<Vec<_>>())];
            rows.enumerate()
                .filter(|&(at, row)| winner(at) != chunk.targets[row])
                .map(|(_, row)| chunk.weight(row))
                .sum::<f64>()
        };
        (&stored.store as &dyn Rows).reduce(self.control, measure, |more| wrong += more)?;
        let details =
            crate::Classifier { updates: Some(updates), ..iterated::classifier(coding, wrong / stored.moments.weight) };
        let mut estimate = iterated::estimate(
            coding,
            design.intercept,
            &runs,
            |function| stored.linear(function),
            Details::Classifier(details),
        );
        estimate.history.update_counts = if self.options.count_updates { counts } else { Vec::new() };
        Ok(estimate)
    }
}

/// A stepper that only evaluates `function`.
fn measurer(function: &Function, moments: &Moments) -> Stepper {
    let zeros = vec![0.0; function.slopes.len()];
    Stepper::new(function, moments.centres(true), &zeros, &zeros, false)
}

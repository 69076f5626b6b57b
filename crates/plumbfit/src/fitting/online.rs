//! SGD and the perceptron, from a formula's columns to the online methods' and back.

use super::{
    Job, Size,
    iterative::{Bound, Trained, Visit},
    update::{drift_note, kept_note},
};
use crate::{
    Classifier, Error, Method, Model, Note, NoteKind, Result, Transformer,
    coding::Coding,
    design::{Design, Tally},
    double::Double,
    kernel::{self, Stepper},
    limits,
    models::{Estimate, iterated},
    online::{Chunk, Function, Moments, Progress, Rows, Run, Schedule, Store, perceptron::Perceptron, sgd::Sgd},
    report::{Details, defined},
    solve::Linear,
    summary::{Embedding, merge_cells},
    words,
};

/// The bytes of rows that are held in memory.
const MEMORY: usize = 128 << 20;

/// A store, with the model's column for each of its own: none for a reference level.
struct Stored<'a> {
    store: Store,
    design: &'a Design,
    coding: &'a Coding,
    columns: Vec<Option<usize>>,
    moments: Moments,
}

impl<'a> Stored<'a> {
    fn new(store: Store, Transformer { design, coding, .. }: &'a Transformer) -> Self {
        let column = |&(family, cell): &(usize, usize)| {
            coding.column(family, store.cells[design.families[family].grouping].get_index(cell)?.0)
        };
        let columns = coding.dense.iter().copied().map(Some).chain(store.slots.iter().map(column)).collect();
        Self { store, design, coding, columns, moments: Moments::default() }
    }

    fn linear(&self, function: &Function) -> Linear {
        let mut slopes = vec![0.0; self.coding.names.len()];
        self.columns
            .iter()
            .zip(&function.slopes)
            .for_each(|(column, &slope)| column.iter().for_each(|&column| slopes[column] = slope));
        Linear { intercept: Double::from(function.intercept), slopes: slopes.into() }
    }

    /// The store's number for each class, which it gives as it meets them; NaN for one that it has not met.
    fn targets(&self) -> Vec<f64> {
        let cells = &self.store.cells[self.design.classes.expect("a classifier has classes")];
        self.coding
            .classes()
            .keys()
            .map(|class| cells.get_index_of(std::slice::from_ref(class)).map_or(f64::NAN, |cell| cell as f64))
            .collect()
    }

    /// The weighted sum of the squared errors of `runs`, or of their mistakes, over the stored rows; and those rows' weight.
    fn misfit(&self, runs: &[Run], control: crate::Control<'_>) -> Result<[f64; 2]> {
        let zeros = vec![0.0; self.columns.len()];
        let steppers: Vec<Stepper> = runs
            .iter()
            .map(|run| Stepper::new(&run.function, self.moments.centres(true), &zeros, &zeros, false))
            .collect();
        let (targets, mut total) = (self.design.classes.map(|_| self.targets()), [0.0; 2]);
        let measure = |chunk: &Chunk<'_>, rows: std::ops::Range<usize>| {
            let count = targets.as_ref().map_or(1, Vec::len);
            let mut scores = vec![0.0; count * rows.len()];
            for (stepper, scores) in steppers.iter().rev().zip(scores.rchunks_mut(rows.len().max(1))) {
                kernel::evaluate(stepper, chunk, rows.clone(), scores);
            }
            let results = if targets.is_some() { kernel::winners(&scores, rows.len()) } else { scores };
            rows.zip(results).fold([0.0; 2], |[sum, weight], (row, result)| {
                let loss = match &targets {
                    Some(targets) => f64::from(targets[result as usize] != chunk.targets[row]),
                    None => (chunk.targets[row] - result).powi(2),
                };
                [sum + chunk.weight(row) * loss, weight + chunk.weight(row)]
            })
        };
        (&self.store as &dyn Rows).reduce(control, measure, |more| total = [total[0] + more[0], total[1] + more[1]])?;
        Ok(total)
    }

    /// What the mean of a [misfit](Self::misfit) is over: the weight for a classifier, and rows as σ² counts them otherwise.
    fn count(&self, weight: f64) -> f64 {
        if self.design.classes.is_some() { weight } else { self.store.count as f64 }
    }

    fn progress(&self, error: f64) -> Option<Box<Progress>> {
        Some(Box::new(Progress { moments: self.moments.clone(), columns: self.columns.clone(), error }))
    }
}

impl Job<'_> {
    fn store(&self, design: &Design) -> Result<(Store, Tally)> {
        Store::read(&self.pass(self.source, design), self.options.buffer.unwrap_or(MEMORY))
    }

    pub(super) fn train_online(
        &self,
        Bound { formula, learned, design }: Bound<'_>,
        penalties: &[f64],
        visit: Visit<'_>,
    ) -> Result<(Transformer, Tally)> {
        let (store, tally) = self.store(design)?;
        if store.count == 0 {
            return Err(tally.nothing_to_fit(design).at(self.source.name()));
        }
        let transformer = self.transformer(formula, learned, design, &store.cells, limits::ONLINE_COEFFICIENTS)?;
        let mut stored = Stored::new(store, &transformer);
        stored.moments.add(&stored.store, self.control)?;
        for (index, &penalty) in penalties.iter().enumerate() {
            let (mut estimate, [misfit, weight]) = self.learn(&stored, penalty, None)?;
            if design.classes.is_none() {
                (estimate.rss, estimate.r_squared) =
                    (Some(misfit), defined(1.0 - misfit / stored.moments.variation(design.intercept)));
            }
            estimate.progress = stored.progress(misfit / stored.count(weight));
            visit(
                index,
                &transformer,
                Trained { estimate, summary: None, size: Size { rows: stored.store.count, weight, folds: 0 } },
            )?;
        }
        Ok((transformer, tally))
    }

    /// Goes on from `model` with one pass over the new rows.
    pub(super) fn continue_online(&self, model: &Model) -> Result<Model> {
        let (old, fit) = (&model.transformer, &model.fits[0]);
        let progress = fit.progress.as_ref().ok_or_else(|| {
            Error::data("this model does not hold what it takes to go on, as those of format 1 do not. Fit it again.")
        })?;
        // A new level that sorts first must not become the reference, which would change what every slope means.
        let mut like = old.clone();
        let references = old
            .design
            .factors
            .iter()
            .zip(&old.coding.levels)
            .filter_map(|(factor, levels)| Some((factor.label.clone(), levels.first()?.0.clone())));
        like.learned.references.extend(references);
        let design = &like.rebind(self.options, self.source.schema())?;
        let ((store, new_tally), mut cells, mut tally) = (self.store(design)?, old.cells.clone(), Tally::new(design));
        if store.count == 0 {
            return Ok(model.clone());
        }
        like.check_new_rows(design, self.source, &new_tally)?;
        let embedding = Embedding::new(design, &old.design)
            .ok_or_else(|| Error::data("this model's columns depend on its folds, so it cannot be updated"))?;
        [&model.tally.restrict(design, &embedding), &new_tally].into_iter().for_each(|more| tally.add(more));
        cells.iter_mut().zip(&store.cells).for_each(|(cells, more)| drop(merge_cells(cells, more.clone())));
        let transformer = self.transformer(&old.formula, &like.learned, design, &cells, limits::ONLINE_COEFFICIENTS)?;
        if let Some(class) =
            transformer.coding.classes().keys().find(|class| !old.coding.classes().contains_key(*class))
        {
            return Err(Error::data(format!(
                "the class {} is new, and the old rows would have to be told from it. Fit all the rows together.",
                words::quoted(class)
            )));
        }

        // The new rows' columns come first, then those that only the old rows had.
        let mut stored = Stored::new(store, &transformer);
        let new_columns: foldhash::HashMap<&String, usize> = transformer.names().iter().zip(0..).collect();
        let mut former = vec![None; transformer.names().len()];
        for (place, column) in progress.columns.iter().enumerate().filter_map(|(place, &column)| Some((place, column?)))
        {
            new_columns.get(&old.names()[column]).into_iter().for_each(|&new| former[new] = Some((place, column)));
        }
        let mut sources: Vec<_> = stored.columns.iter().map(|&column| former[column?].take()).collect();
        for (column, source) in former.into_iter().enumerate().filter(|(_, source)| source.is_some()) {
            stored.columns.push(Some(column));
            sources.push(source);
        }
        stored.moments = progress
            .moments
            .rearranged(&sources.iter().map(|source| source.map(|(place, _)| place)).collect::<Vec<_>>());
        let start = |linear: &Linear| {
            let slopes =
                sources.iter().map(|source| source.map_or(0.0, |(_, column)| linear.slopes.hi[column])).collect();
            Run { function: Function { intercept: linear.intercept.0, slopes }, ..Run::default() }
        };
        let starts: Vec<Run> = fit.functions.iter().map(start).collect();
        let [before, weight] = stored.misfit(&starts, self.control)?;
        stored.moments.add(&stored.store, self.control)?;
        let (mut estimate, [after, _]) = self.learn(&stored, self.options.penalty.unwrap_or(0.0), Some(&starts))?;

        let (own, new) =
            ([progress.error, model.report.rows as f64], [before / stored.count(weight), stored.store.count as f64]);
        let message = "Made one pass over the new rows, from the earlier weights. The result is not the optimum for all the rows, and any error is of the new ones.";
        let drift = if design.classes.is_some() { mistakes_note(own, new) } else { drift_note(own, new) };
        estimate.notes =
            [Note::new(NoteKind::Kept, message)].into_iter().chain(kept_note(model)).chain(drift).collect();
        let size = Size {
            rows: model.report.rows.saturating_add(stored.store.count),
            weight: stored.moments.weight,
            folds: 0,
        };
        let error = (own[0] * own[1] + after / stored.count(weight) * new[1]) / (own[1] + new[1]);
        estimate.progress = stored.progress(error);
        Ok(self.assemble(transformer, None, tally, size, estimate.into(), Vec::new()).model)
    }

    /// The fit from zero, or one pass from `starts`, with its [misfit](Stored::misfit).
    fn learn(&self, stored: &Stored<'_>, penalty: f64, starts: Option<&[Run]>) -> Result<(Estimate, [f64; 2])> {
        let (runs, updates, counts) = if self.options.method == Method::Perceptron {
            self.perceptron(stored, starts)?
        } else {
            (vec![self.sgd(stored, penalty, starts)?], 0, Vec::new())
        };
        let misfit = stored.misfit(&runs, self.control)?;
        let details = match stored.design.classes {
            Some(_) => Details::Classifier(Classifier {
                updates: Some(updates),
                ..iterated::classifier(stored.coding, misfit[0] / misfit[1])
            }),
            None => iterated::details(self.options, penalty),
        };
        let mut estimate = iterated::estimate(
            stored.coding,
            stored.design.intercept,
            &runs,
            |function| stored.linear(function),
            details,
        );
        estimate.history.update_counts = if self.options.count_updates { counts } else { Vec::new() };
        Ok((estimate, misfit))
    }

    fn sgd(&self, stored: &Stored<'_>, penalty: f64, starts: Option<&[Run]>) -> Result<Run> {
        let (Stored { store, design, coding, columns, moments }, options) = (stored, self.options);
        let dense = design.dense[..coding.dense.len()].iter().map(|column| design.is_indicator(column.value));
        let sparse = store.slots.iter().map(|&(family, _)| design.families[family].multiplier.is_none());
        let precision = |(j, (column, is_indicator)): (usize, (&Option<usize>, bool))| {
            let scale = crate::problem::scale(
                options.standardize,
                is_indicator,
                moments.variance(j) == 0.0,
                moments.variance(j).sqrt(),
            );
            column.map_or(f64::INFINITY, |_| penalty * scale * scale)
        };
        let precisions: Vec<f64> =
            columns.iter().zip(dense.chain(sparse).chain(std::iter::repeat(true))).enumerate().map(precision).collect();
        let sgd = Sgd {
            rows: store,
            moments,
            has_intercept: design.intercept,
            precisions: &precisions,
            schedule: options.into(),
            control: self.control,
        };
        starts.map_or_else(
            || sgd.run(),
            |starts| Ok(Run { function: sgd.continue_from(&starts[0].function)?, epochs: 1, ..Run::default() }),
        )
    }

    /// A run for each function, their corrections in all, and those of each row.
    fn perceptron(&self, stored: &Stored<'_>, starts: Option<&[Run]>) -> Result<(Vec<Run>, u64, Vec<Vec<u32>>)> {
        let schedule =
            Schedule { epochs: starts.map_or(self.options.epochs, |_| Some(1)), ..Schedule::from(self.options) };
        let perceptron = Perceptron {
            rows: &stored.store,
            moments: &stored.moments,
            has_intercept: stored.design.intercept,
            schedule,
            counts: self.options.count_updates,
            control: self.control,
        };
        let (targets, zero) = (stored.targets(), Function::default());
        let own = &targets[usize::from(targets.len() == 2)..];
        let runs = self.control.map(own.len(), 1_000 * stored.store.count as usize, |index| {
            perceptron.run(own[index], starts.map_or(&zero, |starts| &starts[index].function), !schedule.textbook)
        })?;
        let updates = runs.iter().map(|corrections| corrections.updates).sum();
        let (runs, counts) = runs.into_iter().map(|corrections| (corrections.run, corrections.counts)).unzip();
        Ok((runs, updates, counts))
    }
}

/// From the error rates of the model's `own` rows and of `new` ones, each with its rows.
fn mistakes_note(own: [f64; 2], new: [f64; 2]) -> Option<Note> {
    let chance = 4.0 * (0.25 / new[1] + 0.25 / own[1]).sqrt();
    let message = format!(
        "The model got {:.1}% of the {} wrong, against {:.1}% of its own. Check that they have the same units and meaning; the fit now mixes both.",
        100.0 * new[0],
        words::count(new[1] as u64, "new row"),
        100.0 * own[0]
    );
    (new[0] - own[0] > chance.max(0.1).max(own[0].min(0.25))).then(|| Note::new(NoteKind::Drift, message))
}

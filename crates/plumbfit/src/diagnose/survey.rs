//! One pass that keeps what plots of the residuals need, in bounded memory.

use std::sync::{Mutex, PoisonError};

use super::{
    Case, Diagnostics,
    tails::{Highest, Histogram},
    variance::Scatter,
};
use crate::{
    Control, Error, Model, Note, NoteKind, OnMissing, PredictOptions, Result, Test,
    apply::{Predictor, Residuals},
    design::{Block, Design, Roles, Value},
    evaluate::{Classes, Evaluator},
    kernel,
    pass::{Flow, Pass},
    random,
    source::{Aside, Source, Subset},
    words,
};

/// How many rows are kept: at random; by influence; and by their residual, leverage, and fitted value at either end.
const KEPT: [usize; 6] = [1_500, 10, 50, 20, 5, 5];
const SAMPLE: usize = 0;
const INFLUENTIAL: usize = 1;

struct Survey {
    kept: [Highest<Case>; 6],
    histogram: Histogram,
    within: [f64; 3],
    scatter: Scatter,
    confusion: Vec<Vec<u64>>,
    blocks: u64,
}

/// Where a variable's values come from.
enum Reader {
    Input(usize),
    /// A factor, with a grouping that has it and its place there.
    Level {
        factor: usize,
        grouping: usize,
        axis: usize,
    },
}

impl Reader {
    fn new(design: &Design, name: &str) -> Result<Self> {
        let level = design.groupings.iter().enumerate().find_map(|(grouping, factors)| {
            let axis = factors
                .iter()
                .position(|&factor| design.column_of(factor).is_some_and(|column| column.name == name))?;
            Some(Self::Level { factor: factors[axis], grouping, axis })
        });
        let input = || design.inputs().iter().position(|column| column.name == name).map(Self::Input);
        level.or_else(input).ok_or_else(|| Error::usage(format!("the model has no variable `{name}`")))
    }

    fn read(&self, model: &Model, block: &Block<'_>, row: usize) -> f64 {
        match *self {
            Self::Input(input) => block.value(Value::Input(input)).hi[row],
            Self::Level { factor, grouping, axis } => {
                let level = &block.key(grouping, block.cells(grouping)[row])[axis];
                model.transformer.coding.levels[factor].get_index_of(level).map_or(f64::NAN, |index| index as f64)
            }
        }
    }
}

impl Survey {
    fn new(floors: [f64; 6], classes: usize) -> Self {
        Self {
            kept: std::array::from_fn(|list| Highest::new(KEPT[list], floors[list])),
            histogram: Histogram::default(),
            within: [0.0; 3],
            scatter: Scatter::default(),
            confusion: vec![vec![0; classes]; classes],
            blocks: 0,
        }
    }

    /// Counts a classifier's rows, and returns their own classes.
    fn classify(&mut self, block: &Block<'_>, predictor: &Predictor<'_>, evaluator: &mut Evaluator<'_>) -> Vec<u32> {
        let (count, classes) = (self.confusion.len(), Classes::default().of(block, &predictor.coding).to_vec());
        let winners = kernel::winners(&evaluator.scores(block, &predictor.functions, count), block.rows);
        for (row, (winner, &class)) in winners.into_iter().zip(&classes).enumerate() {
            if let Some(counts) = self.confusion.get_mut(class as usize).filter(|_| !winner.is_nan()) {
                counts[winner as usize] += block.count_and_weight(row)[0] as u64;
            }
        }
        classes
    }

    /// Adds rows of the fit with index `group` and this `scale`, which `evaluator` has seen.
    fn add_block(
        &mut self,
        model: &Model,
        readers: &[Reader],
        (group, scale): (usize, [f64; 2]),
        block: &Block<'_>,
        predictor: &Predictor<'_>,
        evaluator: &mut Evaluator<'_>,
    ) {
        let (classes, has_residuals) = (self.confusion.len(), model.has_residuals());
        let own = if classes > 0 { self.classify(block, predictor, evaluator) } else { Vec::new() };
        let residuals =
            if has_residuals { Residuals::new(predictor, block, evaluator) } else { Residuals::none(block.rows) };
        self.scatter.add_block(block, &residuals, scale);
        // The block's own numbers tell it from those at the same place in other parts.
        let inputs = (0..block.design.inputs().len().min(4)).map(|input| block.value(Value::Input(input)).hi[0]);
        let seed = inputs
            .chain([residuals.values[0]])
            .fold(self.blocks, |seed, value| random::below(u64::MAX, seed, value.to_bits()));
        let counts = block.frequencies();
        for (row, influence) in residuals.influences(scale[1], predictor, block, evaluator).enumerate() {
            let (fitted, residual) = (residuals.fitted[row], residuals.values[row]);
            if has_residuals && residual.is_nan() {
                continue;
            }
            let (count, draw) = (counts.map_or(1.0, |counts| counts[row]), random::below(1 << 53, seed, row as u64));
            self.histogram.count(influence.standardized, count);
            (0..3).for_each(|k| self.within[k] += if influence.scaled.abs() <= (k + 1) as f64 { count } else { 0.0 });
            let case = || Case {
                group,
                values: readers.iter().map(|reader| reader.read(model, block, row)).collect(),
                class: own.get(row).map(|&class| class as usize).filter(|&class| class < classes),
                fitted,
                residual,
                standardized: influence.standardized,
                studentized: influence.studentized(),
                leverage: influence.leverage,
                cooks_distance: influence.cooks_distance,
                place: String::new(),
                draw,
                unplaced: Some(block.original_row(row)),
            };
            let size = influence.standardized.abs();
            let pull = match influence.leverage {
                1.0 => f64::MAX,
                _ if predictor.leverages.is_some() => influence.cooks_distance,
                _ => size,
            };
            let scores = [draw as i64 as f64, pull, size, influence.leverage, fitted, -fitted];
            if self.kept.iter().zip(scores).fold(false, |any, (kept, score)| any | (score > kept.floor)) {
                self.kept.iter_mut().zip(scores).for_each(|(kept, score)| kept.offer(score, case));
            }
        }
        self.blocks += 1;
    }

    fn finish(self, mut notes: Vec<Note>) -> Diagnostics {
        let mut kept = self.kept.map(|mut kept| {
            kept.thin();
            kept.items.into_iter().map(|(_, case)| case).collect::<Vec<_>>()
        });
        let (sample, influential) = (std::mem::take(&mut kept[SAMPLE]), kept[INFLUENTIAL].clone());
        let strong = words::list(influential.iter().filter(|case| case.cooks_distance > 1.0).map(Case::short_place));
        let message =
            format!("The fit rests on single rows, with a Cook's distance above 1: {strong}. Check them for mistakes.");
        notes.extend((!strong.is_empty()).then(|| Note::new(NoteKind::Leverage, message)));
        let mut known: foldhash::HashSet<u64> = sample.iter().map(|case| case.draw).collect();
        Diagnostics {
            rows: if !self.confusion.is_empty() {
                self.confusion.iter().flatten().sum()
            } else {
                self.scatter.rows as u64
            },
            extremes: kept.into_iter().flatten().filter(|case| known.insert(case.draw)).collect(),
            sample,
            influential,
            quantiles: self.histogram.quantiles(),
            within: self.within.map(|rows| rows / self.scatter.rows),
            confusion: self.confusion,
            notes,
        }
    }

    fn add(&mut self, next: Self) {
        for (kept, more) in self.kept.iter_mut().zip(next.kept) {
            more.items.into_iter().for_each(|(score, case)| kept.offer(score, || case));
        }
        self.histogram.add(&next.histogram);
        self.scatter.add(&next.scatter);
        self.within.iter_mut().zip(next.within).for_each(|(rows, more)| *rows += more);
        self.confusion.iter_mut().flatten().zip(next.confusion.iter().flatten()).for_each(|(rows, more)| *rows += more);
    }
}

impl Model {
    /// The rows of `source` that the fit did not set aside for a test, if it did.
    pub(super) fn without_test<'a>(&self, source: &'a dyn Source) -> Option<Subset<'a>> {
        let aside = match self.options().test? {
            Test::Share(share) => Aside::Share { share, seed: self.options().seed },
            Test::Last(_) => Aside::From(self.tally.read),
        };
        Some(Subset { source, aside, is_aside: false })
    }

    /// Goes through the data that the model was fitted to, but for any test rows.
    /// Each [`Case`] gets its values of these [`variables`](Self::variables).
    pub fn diagnose(&self, source: &dyn Source, variables: &[&str], control: Control<'_>) -> Result<Diagnostics> {
        let subset = self.without_test(source);
        let source = subset.as_ref().map_or(source, |rows| rows);
        let (design, mut notes) = self.transformer.design_for(source, Roles::ALL)?;
        let readers = variables.iter().map(|name| Reader::new(&design, name)).collect::<Result<Vec<_>>>()?;
        let (predictors, scales) = (self.diagnosers(&PredictOptions::default(), control)?, self.scales());
        let classes = self.transformer.coding.classes().len();
        // Later parts make no case of a row that earlier ones already beat.
        let floors = Mutex::new([f64::NEG_INFINITY; 6]);
        let floors = || floors.lock().unwrap_or_else(PoisonError::into_inner);
        let mut total = Survey::new(*floors(), classes);
        Pass::new(source, &design, &self.options().missing, Some(OnMissing::Drop), control).run(
            || (),
            |(), blocks| {
                let (mut walk, mut part) = (predictors.walk(), Survey::new(*floors(), classes));
                while let Some(block) = blocks.next()? {
                    walk.through(block, |block, (group, predictor), evaluator| {
                        part.add_block(self, &readers, (group, scales[group]), block, predictor, evaluator);
                        Ok(())
                    })?;
                    if part.kept[INFLUENTIAL].items.iter().any(|(_, case)| case.unplaced.is_some()) {
                        part.kept[INFLUENTIAL].thin();
                    }
                    for (_, case) in &mut part.kept[INFLUENTIAL].items {
                        case.place.extend(case.unplaced.take().map(|row| blocks.place(row)));
                    }
                }
                Ok(part)
            },
            |part| {
                total.add(part);
                *floors() = total.kept.each_ref().map(|kept| kept.floor);
                Ok(Flow::Continue)
            },
        )?;
        notes.extend(self.residual_notes(&total.scatter));
        Ok(total.finish(notes))
    }
}

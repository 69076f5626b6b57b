//! One pass that keeps what plots of the residuals need, in bounded memory.

use std::sync::{Mutex, PoisonError};

use super::{
    Residuals,
    tails::{Highest, Histogram},
    variance::Scatter,
};
use crate::{
    Control, Error, Model, Note, NoteKind, OnMissing, PredictOptions, Result, Test,
    apply::{Classes, Evaluator, Predictor},
    design::{Block, Design, Roles, Value},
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

/// One row. What does not apply to the model is NaN.
#[derive(Debug, Clone)]
pub struct Case {
    /// The index of its group among the report's; 0 without groups.
    pub group: usize,
    /// Its number, or the index of its level, in each of the variables that were asked for.
    pub values: Vec<f64>,
    /// The index of its class, for a classifier.
    pub class: Option<usize>,
    /// For logistic regression, the probability of the second class.
    pub fitted: f64,
    /// The response less the fitted value.
    pub residual: f64,
    /// The residual over its own standard deviation.
    pub standardized: f64,
    /// The same, with the noise estimated from the other rows.
    pub studentized: f64,
    /// Its share in its own fitted value.
    pub leverage: f64,
    /// How far the fit would move without it.
    pub cooks_distance: f64,
    /// Where it stands, as in `sales.csv, line 12`; only for the influential ones.
    pub place: String,
    draw: u64,
    /// Its row in the batch, until it has a place.
    unplaced: Option<usize>,
}

/// What a model's residuals look like.
#[derive(Debug, Clone)]
pub struct Diagnostics {
    /// The rows that count, each as often as its frequency says.
    pub rows: u64,
    /// All rows if they are few, and otherwise some at random.
    pub sample: Vec<Case>,
    /// The rows outside the sample with the greatest residuals, leverages and fitted values.
    pub extremes: Vec<Case>,
    /// The rows with the greatest Cook's distances or, where there are none, residuals.
    pub influential: Vec<Case>,
    /// For a normal Q-Q plot: the normal's quantiles, and those of all the standardized residuals to within 0.4% of 1 + their size.
    pub quantiles: Vec<[f64; 2]>,
    /// The shares of the weighted residuals within 1, 2 and 3 σ.
    pub within: [f64; 3],
    /// A classifier's rows, by their own class and then by the predicted one.
    pub confusion: Vec<Vec<u64>>,
    /// What to doubt.
    pub notes: Vec<Note>,
}

struct Survey {
    kept: [Highest<Case>; 6],
    histogram: Histogram,
    within: [f64; 3],
    scatter: Scatter,
    confusion: Vec<Vec<u64>>,
}

/// Where a variable's values come from.
enum Reader {
    Input(usize),
    /// A factor, with a grouping that has it and its place there.
    Level([usize; 3]),
}

impl Reader {
    fn new(design: &Design, name: &str) -> Result<Self> {
        let level = design.groupings.iter().enumerate().find_map(|(grouping, factors)| {
            let axis = factors
                .iter()
                .position(|&factor| design.column_of(factor).is_some_and(|column| column.name == name))?;
            Some(Self::Level([factors[axis], grouping, axis]))
        });
        let input = || design.inputs().iter().position(|column| column.name == name).map(Self::Input);
        level.or_else(input).ok_or_else(|| Error::usage(format!("the model has no variable `{name}`")))
    }

    fn read(&self, model: &Model, block: &Block<'_>, row: usize) -> f64 {
        match *self {
            Self::Input(input) => block.value(Value::Input(input)).hi[row],
            Self::Level([factor, grouping, axis]) => {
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
        let (classes, has_residuals) = (self.transformer.coding.classes().len(), self.has_residuals());
        // Later parts make no case of a row that earlier ones already beat.
        let floors = Mutex::new([f64::NEG_INFINITY; 6]);
        let floors = || floors.lock().unwrap_or_else(PoisonError::into_inner);
        let mut total = Survey::new(*floors(), classes);
        Pass::new(source, &design, &self.options().missing, Some(OnMissing::Drop), control).run(
            || (),
            |(), blocks| {
                let (mut walk, mut part, mut seen) = (predictors.walk(), Survey::new(*floors(), classes), 0);
                while let Some(block) = blocks.next()? {
                    walk.through(block, |block, (group, predictor), evaluator| {
                        let own = if classes > 0 { part.classify(block, predictor, evaluator) } else { Vec::new() };
                        let residuals = if has_residuals {
                            Residuals::new(predictor, block, evaluator)
                        } else {
                            Residuals::none(block.rows)
                        };
                        part.scatter.add_block(block, &residuals, scales[group]);
                        // The block's own numbers tell it from those at the same place in other parts.
                        let inputs =
                            (0..design.inputs().len().min(4)).map(|input| block.value(Value::Input(input)).hi[0]);
                        let seed = inputs
                            .chain([residuals.values[0]])
                            .fold(seen, |seed, value| random::below(u64::MAX, seed, value.to_bits()));
                        let counts = block.frequencies();
                        for (row, influence) in
                            residuals.influences(scales[group][1], predictor, block, evaluator).enumerate()
                        {
                            let (fitted, residual) = (residuals.fitted[row], residuals.values[row]);
                            if has_residuals && residual.is_nan() {
                                continue;
                            }
                            let (count, draw) =
                                (counts.map_or(1.0, |counts| counts[row]), random::below(1 << 53, seed, row as u64));
                            part.histogram.count(influence.standardized, count);
                            (0..3).for_each(|k| {
                                part.within[k] += if influence.scaled.abs() <= (k + 1) as f64 { count } else { 0.0 }
                            });
                            let case = || Case {
                                group,
                                values: readers.iter().map(|reader| reader.read(self, block, row)).collect(),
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
                            if part.kept.iter().zip(scores).fold(false, |any, (kept, score)| any | (score > kept.floor))
                            {
                                part.kept.iter_mut().zip(scores).for_each(|(kept, score)| kept.offer(score, case));
                            }
                        }
                        seen += 1;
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
        let mut kept = total.kept.map(|mut kept| {
            kept.thin();
            kept.items.into_iter().map(|(_, case)| case).collect::<Vec<_>>()
        });
        let (sample, influential) = (std::mem::take(&mut kept[SAMPLE]), kept[INFLUENTIAL].clone());
        let strong = words::list(
            influential
                .iter()
                .filter(|case| case.cooks_distance > 1.0)
                .map(|case| case.place.rsplit(", ").next().unwrap_or_default().to_owned()),
        );
        let message =
            format!("The fit rests on single rows, with a Cook's distance above 1: {strong}. Check them for mistakes.");
        notes.extend((!strong.is_empty()).then(|| Note::new(NoteKind::Leverage, message)));
        let mut known: foldhash::HashSet<u64> = sample.iter().map(|case| case.draw).collect();
        Ok(Diagnostics {
            rows: if classes > 0 { total.confusion.iter().flatten().sum() } else { total.scatter.rows as u64 },
            extremes: kept.into_iter().flatten().filter(|case| known.insert(case.draw)).collect(),
            sample,
            influential,
            quantiles: total.histogram.quantiles(),
            within: total.within.map(|rows| rows / total.scatter.rows),
            confusion: total.confusion,
            notes,
        })
    }
}

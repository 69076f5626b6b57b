//! Fits that go through the rows many times: SGD, the perceptron and logistic regression.
//!
//! They have no sums from which a fold could be taken away, so each fold is a fit of its own.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Fitted, Job, Outcome, Point, Scheme, Size};
use crate::{
    Formula, Method, Metric, Result, Transformer, Unseen,
    apply::{CountErrors, CountMistakes, Errors, Mistakes, Predictors},
    design::{Design, Holdout, Learned, Roles, Split, Tally},
    models::{Estimate, penalized},
    pass::{Blocks, Pass},
    reduce::Reduction,
    report::defined,
    summary::Summary,
};

/// The fit with one penalty, before any validation.
pub(super) struct Trained {
    pub estimate: Estimate,
    pub summary: Option<Summary>,
    pub size: Size,
}

/// Gets the index of each penalty in turn, with its fit.
pub(super) type Visit<'a> = &'a mut dyn FnMut(usize, &Transformer, Trained) -> Result<()>;

/// What a fit is made from.
#[derive(Clone, Copy)]
pub(super) struct Bound<'a> {
    pub formula: &'a Formula,
    pub learned: &'a Learned,
    pub design: &'a Design,
}

/// One penalty's errors on the held-out rows so far.
#[derive(Default)]
struct Misses {
    errors: Errors,
    mistakes: Mistakes,
}

/// The pooled errors of held-out rows; NaN where they do not apply.
#[derive(Debug, Clone, Copy)]
pub(super) struct HeldOut {
    pub rmse: f64,
    pub error_rate: f64,
    pub cross_entropy: f64,
}

impl HeldOut {
    pub fn by(&self, metric: Metric) -> f64 {
        match metric {
            Metric::Rmse => self.rmse,
            Metric::ErrorRate => self.error_rate,
            Metric::CrossEntropy => self.cross_entropy,
        }
    }

    pub fn rmse(rmse: f64) -> Self {
        Self { rmse, error_rate: f64::NAN, cross_entropy: f64::NAN }
    }
}

impl Job<'_> {
    /// Fits each of `penalties`. What does not depend on them is read once.
    fn train(&self, bound: Bound<'_>, penalties: &[f64], visit: Visit<'_>) -> Result<(Transformer, Tally)> {
        match self.options.method {
            Method::Logistic => self.train_logistic(bound, penalties, visit),
            _ => self.train_online(bound, penalties, visit),
        }
    }

    pub(super) fn fit_iterative(&self, bound: Bound<'_>) -> Result<Fitted> {
        let (options, metric) = (self.options, self.options.metric());
        let penalties = penalized::given(options).unwrap_or_else(|| vec![0.0]);
        let folds = self.fold_names(bound.design)?;
        let mut misses = self.validate(bound, &folds, &penalties)?;
        let best_of =
            |misses: &[Misses]| penalized::best(misses.iter().map(|misses| self.pool(misses).by(metric))).unwrap_or(0);
        // Other rows and `tune` need each penalty's fit to all rows, and folds only that of the best.
        let needs_all = self.traces_penalty || matches!(self.scheme, Scheme::Apart(_));
        let wanted = if needs_all { 0..penalties.len() } else { best_of(&misses)..best_of(&misses) + 1 };
        let (mut points, mut chosen) = (Vec::new(), None);
        let (transformer, tally) =
            self.train(bound, &penalties[wanted.clone()], &mut |index, transformer, trained| {
                let index = wanted.start + index;
                if let Scheme::Apart(source) = self.scheme {
                    let (theirs, _) =
                        bound.design.for_new_data(bound.formula, options, bound.learned, source, Roles::KNOWN)?;
                    self.measure(&self.pass(source, &theirs), transformer, &trained, &mut misses[index])?;
                }
                points.extend(self.traces_penalty.then(|| Point {
                    value: penalties[index],
                    train: trained.estimate.error(metric, trained.size.weight),
                    validation: defined(self.pool(&misses[index]).by(metric)),
                    coefficients: trained.estimate.coefficients.clone(),
                }));
                if best_of(&misses[..=index]) == index {
                    chosen = Some((index, trained));
                }
                Ok(())
            })?;
        let (best, Trained { mut estimate, summary, size }) = chosen.expect("there is a penalty");
        self.check_folds(folds.len(), size.rows)?;
        estimate.history.search =
            penalties.iter().zip(&misses).map(|(&penalty, misses)| (penalty, self.pool(misses).by(metric))).collect();
        estimate.notes.extend(penalized::edge_note(options, &estimate.history.search, best));
        let outcome = Outcome { estimate, held_out: self.pool(&misses[best]), points };
        Ok(self.assemble(transformer, summary, tally, Size { folds: folds.len(), ..size }, outcome, Vec::new()))
    }

    /// The folds that have rows.
    fn fold_names(&self, design: &Design) -> Result<Vec<String>> {
        let Scheme::Folds(split) = self.scheme else { return Ok(Vec::new()) };
        let (names, _) = self.pass(self.source, design).split(Some(split)).reduce(&NameFolds)?;
        self.check_folds(names.len(), u64::MAX).map(|()| names.into_iter().collect())
    }

    /// By penalty.
    fn validate(&self, bound: Bound<'_>, folds: &[String], penalties: &[f64]) -> Result<Vec<Misses>> {
        let mut misses: Vec<Misses> = penalties.iter().map(|_| Misses::default()).collect();
        for (name, split) in folds.iter().zip(self.split().into_iter().cycle()) {
            let [others, own] =
                [false, true].map(|is_held_out| Job { holdout: Some(Holdout { split, name, is_held_out }), ..*self });
            let measure = &mut |index: usize, transformer: &Transformer, trained: Trained| {
                self.measure(&own.pass(self.source, bound.design), transformer, &trained, &mut misses[index])
            };
            others.train(bound, penalties, measure).map_err(|error| error.at(fold_place(split, name)))?;
        }
        Ok(misses)
    }

    fn measure(
        &self,
        pass: &Pass<'_>,
        transformer: &Transformer,
        trained: &Trained,
        misses: &mut Misses,
    ) -> Result<()> {
        // A level that only held-out rows have must not drop them, or the errors would be of other rows.
        let predictors = Predictors::of(&transformer.coding, &trained.estimate.functions, Unseen::Average);
        if self.options.method.classifies() {
            pass.reduce(&CountMistakes(predictors)).map(|((more, _), _)| misses.mistakes.add(&more))
        } else {
            let count = CountErrors { predictors, confidence: self.options.level(), inverse: None };
            pass.reduce(&count).map(|((more, _), _)| misses.errors.add(&more))
        }
    }

    fn pool(&self, Misses { errors, mistakes }: &Misses) -> HeldOut {
        let cross_entropy =
            if self.options.method == Method::Logistic { mistakes.surprise / mistakes.weight } else { f64::NAN };
        HeldOut { rmse: errors.rmse(), error_rate: mistakes.wrong / mistakes.weight, cross_entropy }
    }
}

fn fold_place(split: Split, name: &str) -> String {
    if split == Split::Column { format!("without the fold {name:?}") } else { "without one of the folds".into() }
}

/// Finds the folds that have rows.
#[derive(Serialize, Deserialize)]
pub struct NameFolds;

impl Reduction for NameFolds {
    const NAME: &str = "name folds";
    type Total = BTreeSet<String>;
    type Scratch = ();

    fn empty(&self, _: &Design) -> Self::Total {
        BTreeSet::new()
    }

    fn read(&self, (): &mut (), blocks: &mut Blocks<'_, '_>) -> Result<Self::Total> {
        let (split, mut names) = (blocks.pass.split.expect("the pass has folds"), BTreeMap::new());
        while let Some(block) = blocks.next()? {
            for segment in &block.segments {
                names.entry(segment.fold).or_insert_with(|| block.fold_name(split, segment.fold));
            }
        }
        Ok(names.into_values().collect())
    }

    fn merge(&self, design: &Design, names: &mut Self::Total, next: Self::Total) -> Result<()> {
        names.extend(next);
        crate::summary::check_room(design, names.len(), 0)
    }
}

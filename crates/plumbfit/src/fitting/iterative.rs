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

/// One fit, before any validation.
pub(super) struct Trained {
    pub transformer: Transformer,
    pub estimate: Estimate,
    pub summary: Option<Summary>,
    pub tally: Tally,
    pub size: Size,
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
    fn train(&self, formula: &Formula, learned: &Learned, design: &Design, penalty: f64) -> Result<Trained> {
        match self.options.method {
            Method::Logistic => self.train_logistic(formula, learned, design, penalty),
            _ => self.train_online(formula, learned, design, penalty),
        }
    }

    pub(super) fn fit_iterative(&self, formula: &Formula, learned: &Learned, design: &Design) -> Result<Fitted> {
        let options = self.options;
        let penalties = penalized::given(options).unwrap_or_else(|| vec![0.0]);
        let folds = self.fold_names(design)?;
        let (mut curve, mut points, mut chosen) = (Vec::new(), Vec::new(), None);
        for &value in &penalties {
            // Other rows and `tune` need each penalty's fit to all rows, and then the best is not made twice.
            let is_needed = self.traces_penalty || matches!(self.scheme, Scheme::Apart(_));
            let whole = is_needed.then(|| self.train(formula, learned, design, value)).transpose()?;
            let errors = self.validate(formula, learned, design, &folds, value, whole.as_ref())?;
            curve.push((value, errors.by(options.metric())));
            points.extend(whole.as_ref().filter(|_| self.traces_penalty).map(|Trained { estimate, size, .. }| Point {
                value,
                train: estimate.error(options.metric(), size.weight),
                validation: defined(errors.by(options.metric())),
                coefficients: estimate.coefficients.clone(),
            }));
            if penalized::best(curve.iter().map(|&(_, error)| error)).unwrap_or(0) + 1 == curve.len() {
                chosen = Some((curve.len() - 1, errors, whole));
            }
        }
        let (best, held_out, whole) = chosen.expect("there is a penalty");
        let Trained { transformer, mut estimate, summary, tally, size } =
            whole.map_or_else(|| self.train(formula, learned, design, penalties[best]), Ok)?;
        self.check_folds(folds.len(), size.rows)?;
        estimate.notes.extend(penalized::edge_note(options, &curve, best));
        estimate.history.search = curve;
        Ok(self.assemble(
            transformer,
            summary,
            tally,
            Size { folds: folds.len(), ..size },
            Outcome { estimate, held_out, points },
            Vec::new(),
        ))
    }

    /// The folds that have rows.
    fn fold_names(&self, design: &Design) -> Result<Vec<String>> {
        let Scheme::Folds(split) = self.scheme else { return Ok(Vec::new()) };
        let (names, _) = self.pass(self.source, design).split(Some(split)).reduce(&NameFolds)?;
        self.check_folds(names.len(), u64::MAX).map(|()| names.into_iter().collect())
    }

    fn validate(
        &self,
        formula: &Formula,
        learned: &Learned,
        design: &Design,
        folds: &[String],
        penalty: f64,
        whole: Option<&Trained>,
    ) -> Result<HeldOut> {
        let (mut errors, mut mistakes) = (Errors::default(), Mistakes::default());
        let mut measure = |pass: &Pass<'_>, Trained { transformer, estimate, .. }: &Trained| {
            // A level that only held-out rows have must not drop them, or the errors would be of other rows.
            let predictors = Predictors::of(&transformer.coding, &estimate.functions, Unseen::Average);
            if self.options.method.classifies() {
                pass.reduce(&CountMistakes(predictors)).map(|((more, _), _)| mistakes.add(&more))
            } else {
                pass.reduce(&CountErrors { predictors, confidence: self.options.level(), inverse: None })
                    .map(|((more, _), _)| errors.add(&more))
            }
        };
        if let (Scheme::Apart(source), Some(whole)) = (self.scheme, whole) {
            let (theirs, _) = design.for_new_data(formula, self.options, learned, source, Roles::KNOWN)?;
            measure(&self.pass(source, &theirs), whole)?;
        }
        for (name, split) in folds.iter().zip(self.split().into_iter().cycle()) {
            let job = |is_held_out: bool| Job { holdout: Some(Holdout { split, name, is_held_out }), ..*self };
            let trained = job(false)
                .train(formula, learned, design, penalty)
                .map_err(|error| error.at(fold_place(split, name)))?;
            measure(&job(true).pass(self.source, design), &trained)?;
        }
        let cross_entropy =
            if self.options.method == Method::Logistic { mistakes.surprise / mistakes.weight } else { f64::NAN };
        Ok(HeldOut { rmse: errors.rmse(), error_rate: mistakes.wrong / mistakes.weight, cross_entropy })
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

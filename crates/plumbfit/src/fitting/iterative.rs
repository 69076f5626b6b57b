//! Fits that go through the rows many times: SGD, the perceptron and logistic regression.
//!
//! They have no sums from which a fold could be taken away, so each fold is a fit of its own.

use super::{Fitted, Job, Outcome, Point, Scheme, Size};
use crate::{
    Formula, Method, Metric, Result, Transformer, Unseen,
    apply::{Errors, Mistakes},
    design::{Design, Holdout, Learned, Roles, Split, Tally},
    models::{Estimate, penalized},
    pass::{Flow, Pass},
    report::defined,
    solve::Linear,
};

/// One fit, before any validation.
pub(super) struct Trained {
    pub transformer: Transformer,
    pub estimate: Estimate,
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
        let mut penalties = options.penalties.clone().unwrap_or_else(|| vec![options.penalty.unwrap_or(0.0)]);
        penalties.sort_by(|a, b| b.total_cmp(a));
        let folds = self.fold_names(design)?;
        let errors = penalties
            .iter()
            .map(|&penalty| self.validate(formula, learned, design, &folds, penalty))
            .collect::<Result<Vec<_>>>()?;
        let chosen = |errors: &HeldOut| errors.by(options.metric());
        let best = penalized::best(errors.iter().map(chosen)).unwrap_or(0);

        let point = |(&value, errors): (&f64, &HeldOut)| {
            let Trained { estimate, size, .. } = self.train(formula, learned, design, value)?;
            Ok(Point {
                value,
                train: estimate.error(options.metric(), size.weight),
                validation: defined(chosen(errors)),
                coefficients: estimate.coefficients,
            })
        };
        let points = penalties.iter().zip(&errors).filter(|_| self.traces_penalty).map(point).collect::<Result<_>>()?;
        let Trained { transformer, mut estimate, tally, size } =
            self.train(formula, learned, design, penalties[best])?;
        self.check_folds(folds.len(), size.rows)?;
        estimate.notes.extend(penalized::edge_note(
            options,
            &penalties.iter().copied().zip(errors.iter().map(chosen)).collect(),
            best,
        ));
        Ok(self.assemble(
            transformer,
            None,
            tally,
            Size { folds: folds.len(), ..size },
            Outcome { estimate, held_out: errors[best], points },
            Vec::new(),
        ))
    }

    /// The folds that have rows.
    fn fold_names(&self, design: &Design) -> Result<Vec<String>> {
        let Scheme::Folds(split) = self.scheme else { return Ok(Vec::new()) };
        let mut names = std::collections::BTreeSet::new();
        let pass = self.pass(self.source, design).split(Some(split));
        pass.run(
            || (),
            |(), blocks| {
                let mut keys = std::collections::BTreeMap::new();
                while let Some(block) = blocks.next()? {
                    for &(key, _) in &block.segments {
                        keys.entry(key).or_insert_with(|| block.fold_name(split, key));
                    }
                }
                Ok(keys)
            },
            |keys| {
                names.extend(keys.into_values());
                crate::summary::check_folds(design, names.len(), 0).map(|()| Flow::Continue)
            },
        )?;
        self.check_folds(names.len(), u64::MAX).map(|()| names.into_iter().collect())
    }

    fn validate(
        &self,
        formula: &Formula,
        learned: &Learned,
        design: &Design,
        folds: &[String],
        penalty: f64,
    ) -> Result<HeldOut> {
        let (mut errors, mut mistakes) = (Errors::default(), Mistakes::default());
        let mut measure = |pass: &Pass<'_>, Trained { transformer, estimate, .. }: Trained| {
            // A level that only held-out rows have must not drop them, or the errors would be of other rows.
            let (coding, functions): (_, &[Linear]) = (&transformer.coding, &estimate.functions);
            if self.options.method.classifies() {
                Mistakes::count(pass, coding, functions, Unseen::Average).map(|(more, ..)| mistakes.add(&more))
            } else {
                Errors::count(pass, coding, &functions[0], Unseen::Average, None, &[])
                    .map(|(more, ..)| errors.add(&more))
            }
        };
        if let Scheme::Apart(source) = self.scheme {
            let (theirs, _) = design.for_new_data(formula, self.options, learned, source, Roles::ALL)?;
            measure(&self.pass(source, &theirs), self.train(formula, learned, design, penalty)?)?;
        }
        for (name, split) in folds.iter().zip(self.split().into_iter().cycle()) {
            let job = |is_held_out: bool| Job { holdout: Some(Holdout { split, name, is_held_out }), ..*self };
            let trained = job(false)
                .train(formula, learned, design, penalty)
                .map_err(|error| error.at(fold_place(split, name)))?;
            measure(&job(true).pass(self.source, design), trained)?;
        }
        let cross_entropy =
            if self.options.method == Method::Logistic { mistakes.surprise / mistakes.weight } else { f64::NAN };
        Ok(HeldOut { rmse: errors.rmse(), error_rate: mistakes.wrong / mistakes.weight, cross_entropy })
    }
}

fn fold_place(split: Split, name: &str) -> String {
    if split == Split::Column { format!("without the fold {name:?}") } else { "without one of the folds".into() }
}

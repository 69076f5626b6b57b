//! The fit to more rows, without the old ones: sums add, so it is exact.

use std::collections::BTreeMap;

use super::{Data, Job};
use crate::{
    Control, Error, Method, Model, Note, NoteKind, Options, Result, Solver,
    design::{Design, Key, Tally},
    distribution,
    model::Solved,
    solve::Products,
    source::{Missing, Source},
    summary::{Embedding, Summaries, Summary, Sums, solve_even_without_rows},
    words,
};

/// New rows drift if their root mean squared error is this many times the model's own, and that cannot be chance.
const DRIFT: f64 = 2.0;

/// What a model holds of its rows: the sums of each group, and the counts.
pub(super) type Held = (Vec<(Key, Summary)>, Tally);

impl Model {
    /// Fails, naming the reason, unless its sums are all that a fit to more rows needs.
    pub(super) fn require_sums(&self, verb: &str) -> Result<()> {
        let options = self.options();
        let what = match options.method {
            Method::Logistic => "logistic regression".into(),
            Method::Perceptron => "the perceptron".into(),
            _ if options.solver == Solver::Sgd => "--solver sgd".into(),
            _ if options.cluster.is_some() => "--cluster".into(),
            _ if options.is_robust() => format!("--se {}", options.se),
            _ if options.chooses_penalty() && !options.by.is_empty() => "choosing each group's penalty".into(),
            _ if self.fits.values().any(|fit| fit.summary.is_none() && !fit.functions.is_empty()) => {
                "a fit with more columns than rows".into()
            }
            _ => return Ok(()),
        };
        Err(Error::data(format!(
            "this model cannot be {verb}: {what} needs the old rows, which a model does not keep. Fit all the rows together."
        )))
    }

    /// Its sums and counts, in the order of `design`'s columns.
    pub(super) fn sums_in(&self, design: &Design) -> Option<Held> {
        let own = &self.transformer.design;
        let shape = |design: &Design| {
            let references: BTreeMap<_, _> =
                design.factors.iter().map(|factor| (factor.label.clone(), factor.reference.clone())).collect();
            (
                references,
                design.intercept,
                design.dense.len(),
                design.families.len(),
                design.dense.last().map(|response| response.label.clone()),
            )
        };
        let embedding = Embedding::new(design, own).filter(|_| shape(design) == shape(own))?;
        // Its rounding was checked when it was fitted, and more rows only dilute it.
        let trusted = |summary: &Summary| summary.restrict(own, design, &embedding).trusted();
        let sums = self.fits.iter().filter_map(|(key, fit)| Some((key.clone(), trusted(fit.summary.as_ref()?))));
        Some((sums.collect(), Tally { remarks: Vec::new(), ..self.tally.restrict(design, &embedding) }))
    }

    /// The fit to its own rows and those of `source` together. SGD and the perceptron go on with one pass over the new rows.
    pub fn update(&self, source: &dyn Source, control: Control<'_>) -> Result<Self> {
        self.update_with(source, &self.options().missing, control)
    }

    /// The same, for rows with their own spellings of a `missing` value.
    pub fn update_with(&self, source: &dyn Source, missing: &Missing, control: Control<'_>) -> Result<Self> {
        let mut model = self.add_rows(source, &Options { missing: missing.clone(), ..self.settled() }, control)?;
        model.transformer.options.missing.clone_from(&self.options().missing);
        Ok(model)
    }

    fn add_rows(&self, source: &dyn Source, options: &Options, control: Control<'_>) -> Result<Self> {
        let like = &self.transformer;
        let job = Job { like: Some(like), ..Job::new(source, None, options, false, control) };
        if options.goes_by_rows() && options.method != Method::Logistic {
            return Data::from(source).run(options, false, false, control, |_| job.continue_online(self));
        }
        self.require_sums("updated")?;
        let design = &like.rebind(options, source.schema())?;
        let (old, old_tally) = self
            .sums_in(design)
            .ok_or_else(|| Error::data("this model's columns depend on its folds, so it cannot be updated"))?;
        let finish = |new: Summaries, new_tally: Tally| -> Result<Option<Self>> {
            like.check_new_rows(design, source, &new_tally)?;
            let (drift, mut tally, mut all) = (self.drift(design, &new)?, old_tally.clone(), Summaries::default());
            tally.add(&new_tally);
            let old = old.iter().map(|(key, summary)| ((key.clone(), String::new()), summary.clone()));
            old.chain(new.each).try_for_each(|(name, summary)| all.add(design, name, summary))?;
            Ok(job.refit(design, all, tally)?.map(|model| model.noting(kept_note(self).into_iter().chain(drift))))
        };
        if design.is_grouped() {
            let (new, tally) = job.sum_groups(design)?;
            return Ok(finish(new, tally)?.expect("exact sums have no rounding to doubt"));
        }
        solve_even_without_rows(&job.pass(source, design), |Sums { total, tally, .. }| {
            let mut new = Summaries::default();
            new.add(design, Default::default(), total)?;
            finish(new, tally)
        })
    }

    pub(super) fn noting(mut self, notes: impl IntoIterator<Item = Note>) -> Self {
        self.report.notes.extend(notes);
        self
    }

    /// Compares its error on the `new` rows with its own noise.
    fn drift(&self, design: &Design, new: &Summaries) -> Result<Option<Note>> {
        let (mut old, mut fresh) = ([0.0; 2], [0.0; 2]);
        for ((key, _), summary) in new.each.iter().filter(|(_, summary)| summary.rows > 0) {
            let Some((index, _, Solved { coding, functions, .. })) = self.fits.get_full(key) else { continue };
            let report = self.report.groups.get(index).map_or(&self.report, |group| &group.fit);
            let df = report.least_squares().map_or(report.rows, |statistics| statistics.df_residual) as f64;
            if let (Some(linear), Some(rss), true) = (functions.first(), report.rss, df > 0.0) {
                let (products, rows) = (Products::new(design, summary, coding)?, summary.rows as f64);
                // After a perfect fit, what is within the rounding of the response is no error.
                let error =
                    products.squared_error(0, linear) - products.rounding(products.size, &[], &[]).powi(2) * 1e4;
                (old, fresh) = ([old[0] + rows * rss / df, old[1] + df], [fresh[0] + error.max(0.0), fresh[1] + rows]);
            }
        }
        Ok(drift_note([old[0] / fresh[1], old[1]], [fresh[0] / fresh[1], fresh[1]]))
    }
}

/// From the mean squared errors of the model's `own` rows and of `new` ones, each with its degrees of freedom.
pub(super) fn drift_note(own: [f64; 2], new: [f64; 2]) -> Option<Note> {
    let ratio = new[0] / own[0];
    let [own_error, new_error] = [own[0], new[0]].map(|square| words::rounded(square.sqrt(), 3));
    let message = format!(
        "The model predicted the {} with a root mean squared error of {new_error}, against {own_error} on its own. Check that they have the same units and meaning; the fit now mixes both.",
        words::count(new[1] as u64, "new row")
    );
    (ratio > DRIFT * DRIFT && distribution::f_upper(ratio, new[1], own[1]) < 1e-3)
        .then(|| Note::new(NoteKind::Drift, message))
}

/// Says what a fit to all the rows at once would have chosen anew, and what is no longer reported.
pub(super) fn kept_note(model: &Model) -> Option<Note> {
    let learned = &model.transformer.learned;
    let mut kept: Vec<String> = learned.bases.keys().map(|label| format!("the knots or scale of `{label}`")).collect();
    kept.extend((!learned.fills.is_empty()).then(|| "the means that fill gaps".into()));
    let chosen = model.report.penalty().filter(|_| model.options().chooses_penalty());
    kept.extend(chosen.map(|penalty| format!("the penalty {}", words::rounded(penalty, 4))));
    let mut sentences =
        Vec::from_iter((!kept.is_empty()).then(|| format!("Kept {}, from the first rows.", words::list(kept))));
    if model.report.each().chain([&model.report]).any(|report| report.validation.is_some() || report.test.is_some()) {
        sentences.push("The validation and test errors were of the earlier fit, and are left out.".into());
    }
    (!sentences.is_empty()).then(|| Note::new(NoteKind::Kept, sentences.join(" ")))
}

impl Job<'_> {
    /// The model of sums that were made before, unless the fast kernel's rounding could matter to it.
    pub(super) fn refit(&self, design: &Design, mut sums: Summaries, tally: Tally) -> Result<Option<Model>> {
        let like = self.like.expect("the sums are of its design");
        if design.is_grouped() {
            return self.solve_groups(&like.formula, &like.learned, design, sums, tally).map(Some);
        }
        let total = sums.each.pop().map_or_else(|| Summary::empty(design), |(_, total)| total);
        let sums = Sums { total, folds: Default::default(), tally };
        Ok(self.fit_sums(&like.formula, &like.learned, design, sums, None)?.map(|fitted| fitted.model))
    }
}

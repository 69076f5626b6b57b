//! The fit to more rows, without the old ones: sums add, so it is exact.

use std::{borrow::Borrow, collections::BTreeMap};

use super::{Data, Job};
use crate::{
    Control, Error, Method, Model, Note, NoteKind, Options, Result, Solver,
    design::{Design, Key, Tally},
    distribution,
    model::Solved,
    solve::Products,
    source::{Missing, Source, Table, spellings::meaning},
    summary::{Embedding, Summaries, Summary, Sums, solve_even_without_rows},
    words,
};

/// New rows drift if their root mean squared error is this many times the model's own, and that cannot be chance.
const DRIFT: f64 = 2.0;

/// What a model holds of its rows: the sums of each group, and the counts.
type Held = (Vec<(Key, Summary)>, Tally);

impl Model {
    /// Fits this model's formula, with its knots and scales, to other rows, so that the two can be [merged](Self::merge).
    /// The rows may be too few for a fit of their own, or none. [`Self::inherit`] gives the `options` that a merge needs.
    pub fn fit_like<'a>(&self, data: impl Into<Data<'a>>, options: &Options, control: Control<'_>) -> Result<Self> {
        let (formula, own) = (&self.transformer.formula, self.options());
        if options.method.classifies() != own.method.classifies() {
            return Err(Error::data(format!(
                "--like cannot take the response of a {} model for --method {}",
                own.method, options.method
            )));
        }
        if (options.on_missing == crate::OnMissing::Fill) != (own.on_missing == crate::OnMissing::Fill) {
            return Err(Error::data("--on-missing fill was settled when the model was fitted"));
        }
        data.into().run(options, options.takes_passes_like(), options.chooses_penalty(), control, |job| {
            let job = Job { like: Some(&self.transformer), ..job };
            let model = job.fit(formula)?.model;
            self.transformer.check_new_rows(&model.transformer.design, job.source, &model.tally)?;
            job.finish(model)
        })
    }

    /// `given`, with this model's own options wherever that has the defaults. Those are its method with any penalty
    /// that it chose, unless another `method` is given, and how it weighs, fills and groups its rows.
    pub fn inherit(&self, given: &Options, method: Option<Method>) -> Options {
        let own = self.options();
        let mut base = match method.filter(|&method| method != own.method) {
            None => self.settled(),
            Some(method) => {
                let Options { weights, frequency, by, on_missing, missing, .. } = own.clone();
                Options { method, weights, frequency, by, on_missing, missing, ..Options::default() }
            }
        };
        if given.penalty.is_some() || given.penalties.is_some() {
            (base.penalty, base.penalties) = (None, None);
        }
        let [mut merged, given, defaults] =
            [&base, given, &Options::default()].map(|options| serde_json::json!(options));
        for (name, value) in given.as_object().into_iter().flatten().filter(|&(name, value)| defaults[name] != *value) {
            merged[name] = value.clone();
        }
        serde_json::from_value(merged).expect("each field comes from valid options")
    }

    /// Its options, with its choices made and nothing that needs its rows.
    fn settled(&self) -> Options {
        let own = self.options().clone();
        let (penalty, penalties) =
            self.report.penalty().map_or((own.penalty, own.penalties.clone()), |chosen| (Some(chosen), None));
        let (folds, fold_column, test, trace, count_updates, se, cluster) = Default::default();
        Options { penalty, penalties, folds, fold_column, test, trace, count_updates, se, cluster, ..own }
    }

    /// Fails, naming the reason, unless its sums are all that a fit to more rows needs.
    fn require_sums(&self, verb: &str) -> Result<()> {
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
    fn sums_in(&self, design: &Design) -> Option<Held> {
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

    /// The fit to the rows of all `models` together. They must have one design, as [`Self::fit_like`] ensures.
    pub fn merge(models: &[&Self], control: Control<'_>) -> Result<Self> {
        Self::merge_named((1..).zip(models).map(|(number, &model)| Ok((format!("model {number}"), model))), control)
    }

    /// The same for models that come one at a time, each with what to call it in an error.
    pub fn merge_named<M: Borrow<Self>>(
        models: impl IntoIterator<Item = Result<(String, M)>>,
        control: Control<'_>,
    ) -> Result<Self> {
        let mut models = models.into_iter();
        let (name, first) = models.next().ok_or_else(|| Error::usage("there are no models to merge"))??;
        let (first, nothing) = (first.borrow(), Table::new());
        let options = &first.settled();
        let design = &first.transformer.rebind(options, nothing.schema())?;
        let (mut all, mut tally, mut notes) = (Summaries::default(), Tally::new(design), Vec::new());
        let mut add = |name: &str, model: &Self| {
            let (sums, more) = model
                .require_sums("merged")
                .and_then(|()| model.sums_beside(first, design))
                .map_err(|error| error.at(name))?;
            tally.add(&more);
            notes.extend(kept_note(model));
            sums.into_iter().try_for_each(|(key, summary)| all.add(design, (key, String::new()), summary))
        };
        add(&name, first)?;
        models.try_for_each(|next| next.and_then(|(name, model)| add(&name, model.borrow())))?;
        let job = Job { like: Some(&first.transformer), ..Job::new(&nothing, None, options, false, control) };
        let merged = job.refit(design, all, tally)?.expect("trusted sums have no rounding to doubt");
        merged.check_spellings()?;
        Ok(merged.noting(notes.into_iter().max_by_key(|note| note.message.len())))
    }

    /// [`Self::sums_in`], if it has the design and the method of `first`.
    fn sums_beside(&self, first: &Self, design: &Design) -> Result<Held> {
        let differs = |what: String| {
            Error::data(format!(
                "{what}. Fit each shard with --like the first and no other options, so that they have one design."
            ))
        };
        let (ours, theirs) = (&self.transformer, &first.transformer);
        let essence = |model: &Self| {
            let Options { seed, missing, confidence, anova, .. } = Options::default();
            let on_missing = if model.options().on_missing == crate::OnMissing::Fill {
                crate::OnMissing::Fill
            } else {
                Default::default()
            };
            serde_json::json!(Options { seed, missing, confidence, anova, on_missing, ..model.settled() })
        };
        let (own, other) = (essence(self), essence(first));
        if let Some((name, value)) = own.as_object().into_iter().flatten().find(|&(name, value)| other[name] != *value)
        {
            let spell = |value: &serde_json::Value| {
                if value.is_null() || value.as_array().is_some_and(Vec::is_empty) {
                    "not given".into()
                } else {
                    value.to_string()
                }
            };
            let (option, own, other) = (name.replace('_', "-"), spell(value), spell(&other[name]));
            return Err(differs(format!("its --{option} is {own}, and that of the first is {other}")));
        }
        let sums = self.sums_in(design).ok_or_else(|| {
            differs(if ours.formula.to_string() == theirs.formula.to_string() {
                format!("`{}` makes other columns of its data than of the first's, as when one has text where the other has numbers", ours.formula)
            } else {
                format!("its formula is `{}`, and that of the first is `{}`", ours.formula, theirs.formula)
            })
        })?;
        let unlike =
            ours.learned.bases.iter().find(|&(label, numbers)| theirs.learned.bases.get(label) != Some(numbers));
        match unlike {
            Some((label, _)) => {
                Err(differs(format!("its `{label}` learned other knots or scales than that of the first")))
            }
            None if ours.learned.fills != theirs.learned.fills => {
                Err(differs("it fills gaps with other means than the first".into()))
            }
            None => {
                let unit = ours.learned.units.iter().find_map(|(name, unit)| {
                    Some((name, unit, theirs.learned.units.get(name).filter(|other| *other != unit)?))
                });
                unit.map_or(Ok(sums), |(name, own, other)| {
                    Err(differs(format!("its `{name}` holds {own}, and that of the first {other}")))
                })
            }
        }
    }

    /// Fails if models from different formats spelled one truth or date in two ways, which would now be two levels.
    fn check_spellings(&self) -> Result<()> {
        let (design, coding) = (&self.transformer.design, &self.transformer.coding);
        let factors = coding
            .levels
            .iter()
            .enumerate()
            .filter_map(|(factor, levels)| Some((design.column_of(factor)?, levels.keys().collect())));
        let keys = design
            .key_columns()
            .iter()
            .enumerate()
            .map(|(at, column)| (column, self.fits.keys().map(|key| &key[at]).collect::<Vec<_>>()));
        for (column, levels) in factors.chain(keys).filter(|(column, _)| column.kind.is_numeric()) {
            let mut first = foldhash::HashMap::default();
            if let Some((one, other)) = levels
                .into_iter()
                .map(|level| (*first.entry(meaning(level)).or_insert(level), level))
                .find(|(one, other)| one != other)
            {
                return Err(Error::data(format!(
                    "`{}` is spelled both {} and {}. Fit each shard with --like the first, which keeps one spelling.",
                    column.name,
                    words::quoted(one),
                    words::quoted(other)
                )));
            }
        }
        Ok(())
    }

    fn noting(mut self, notes: impl IntoIterator<Item = Note>) -> Self {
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
    fn refit(&self, design: &Design, mut sums: Summaries, tally: Tally) -> Result<Option<Model>> {
        let like = self.like.expect("the sums are of its design");
        if design.is_grouped() {
            return self.solve_groups(&like.formula, &like.learned, design, sums, tally).map(Some);
        }
        let total = sums.each.pop().map_or_else(|| Summary::empty(design), |(_, total)| total);
        let sums = Sums { total, folds: Default::default(), tally };
        Ok(self.fit_sums(&like.formula, &like.learned, design, sums, None)?.map(|fitted| fitted.model))
    }
}

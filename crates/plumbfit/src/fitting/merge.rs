//! The fit to the rows of several models, from their sums.

use std::borrow::Borrow;

use super::{
    Job,
    update::{Held, kept_note},
};
use crate::{
    Control, Error, Model, Options, Result,
    design::{Design, Tally},
    source::{Source, Table, spellings::meaning},
    summary::Summaries,
    words,
};

impl Model {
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
}

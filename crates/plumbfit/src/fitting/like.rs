//! A fit to other rows with a model's own columns and options.

use super::{Data, Job};
use crate::{Control, Error, Method, Model, Options, Result};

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
        let [values, defaults] = [given, &Options::default()].map(|options| serde_json::json!(options));
        let changed = values.as_object().into_iter().flatten().filter(|&(name, value)| defaults[name] != *value);
        base.with(given, changed.map(|(name, _)| name.as_str()))
    }

    /// Its options, with its choices made and nothing that needs its rows.
    pub(super) fn settled(&self) -> Options {
        let own = self.options().clone();
        let (penalty, penalties) =
            self.report.penalty().map_or((own.penalty, own.penalties.clone()), |chosen| (Some(chosen), None));
        let (folds, fold_column, test, trace, count_updates, se, cluster) = Default::default();
        Options { penalty, penalties, folds, fold_column, test, trace, count_updates, se, cluster, ..own }
    }
}

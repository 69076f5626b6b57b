//! One call's options, and its tables opened for the engine. Options and results cross as JSON.

use std::num::NonZeroUsize;

use plumbfit::{Control, Data, Note, NoteKind, Options, PredictOptions, Strict, source::Source};
use pyo3::prelude::*;

use crate::{
    rows::Rows,
    sources::GivenTable,
    work::{self, Watch, raise},
};

/// `plumbfit._options.Call`: the options of one call.
#[derive(FromPyObject)]
pub struct Call {
    pub json: String,
    pub threads: Option<NonZeroUsize>,
    /// The kinds of note that are errors; `None` for all.
    strict: Option<Vec<String>>,
}

impl Call {
    pub fn strict(&self) -> PyResult<Strict> {
        let kinds = |kinds: &Vec<String>| {
            kinds.iter().map(|kind| kind.parse::<NoteKind>()).collect::<Result<_, _>>().map(Strict::Kinds)
        };
        self.strict.as_ref().map_or(Ok(Strict::All), kinds).map_err(|error| raise(error.at("strict")))
    }

    pub fn options<T: serde::de::DeserializeOwned>(&self) -> PyResult<T> {
        work::options(&self.json)
    }

    pub fn check(&self, notes: &[Note]) -> PyResult<()> {
        self.strict()?.check(notes).map_err(raise)
    }

    /// Runs `work` on the training, validation and test tables.
    pub fn fit<T: Send>(
        &self,
        py: Python<'_>,
        (training, validation, test): &Tables<'_>,
        options: &Options,
        like: Option<&plumbfit::Transformer>,
        takes_passes: bool,
        work: impl FnOnce(Data<'_>, Control<'_>) -> plumbfit::Result<T> + Send,
    ) -> PyResult<T> {
        self.strict()?;
        let watch = Watch::new();
        options.check_with(validation.is_some(), test.is_some()).map_err(raise)?;
        let (training, takes_passes) =
            (training.ready(&options.missing, like, &watch)?, takes_passes || validation.is_some());
        let [validation, test] = [validation, test]
            .map(|given| given.as_ref().map(|given| given.ready(&options.missing, like, &watch)).transpose());
        let (validation, test) = (validation?, test?);
        watch.run(py, self.threads, |control| {
            let (training, validation, test) = (
                training.open(takes_passes)?,
                validation.map(|rows| rows.open(true)).transpose()?,
                test.map(|rows| rows.open(true)).transpose()?,
            );
            work(Data { training: &*training, validation: validation.as_deref(), test: test.as_deref() }, control)
        })
    }

    /// Runs `work` on new rows for `transformer`.
    pub fn apply<T: Send>(
        &self,
        py: Python<'_>,
        transformer: &plumbfit::Transformer,
        given: &GivenTable<'_>,
        work: impl FnOnce(&dyn Source, &PredictOptions, Control<'_>) -> plumbfit::Result<T> + Send,
    ) -> PyResult<T> {
        let (options, watch): (PredictOptions, _) = (self.options()?, Watch::new());
        let ready = given.ready(transformer.missing(&options), Some(transformer), &watch)?;
        watch.run(py, self.threads, |control| work(&*ready.open(false)?, &options, control))
    }

    pub fn rows(&self, rows: plumbfit::Rows) -> PyResult<Rows> {
        self.check(&rows.notes).map(|()| Rows(rows))
    }
}

pub type Tables<'py> = (GivenTable<'py>, Option<GivenTable<'py>>, Option<GivenTable<'py>>);

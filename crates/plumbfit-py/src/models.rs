//! Fitting, tuning and transforming with a formula. Options and results cross as JSON.

use std::{num::NonZeroUsize, path::PathBuf};

use numpy::PyArray2;
use plumbfit::{
    Control, Data, Formula, NoteKind, Options, PredictOptions, Strict, Test, Vary, basis::Bases, source::Source,
};
use plumbfit_report::Sheet;
use pyo3::prelude::*;

use crate::{
    rows::Rows,
    sources::Given,
    work::{self, Watch, raise},
};

/// `plumbfit._options.Call`: the options of one call.
#[derive(FromPyObject)]
pub struct Call {
    json: String,
    threads: Option<NonZeroUsize>,
    /// The kinds of note that are errors; `None` for all.
    strict: Option<Vec<String>>,
}

impl Call {
    fn strict(&self) -> PyResult<Strict> {
        let kinds = |kinds: &Vec<String>| {
            kinds.iter().map(|kind| kind.parse::<NoteKind>()).collect::<Result<_, _>>().map(Strict::Kinds)
        };
        self.strict.as_ref().map_or(Ok(Strict::All), kinds).map_err(|error| raise(error.at("strict")))
    }

    /// Runs `work` on the training, validation and test tables.
    fn fit<T: Send>(
        &self,
        py: Python<'_>,
        (training, validation, test): &Tables<'_>,
        takes_passes: impl FnOnce(&Options) -> bool,
        work: impl FnOnce(Data<'_>, &Options, Control<'_>) -> plumbfit::Result<T> + Send,
    ) -> PyResult<T> {
        let (options, watch): (Options, _) = (work::options(&self.json)?, Watch::new());
        options.check_with(validation.is_some(), test.is_some()).map_err(raise)?;
        let (training, takes_passes) = (training.ready(&options.missing, &watch)?, takes_passes(&options));
        let [validation, test] = [validation, test]
            .map(|given| given.as_ref().map(|given| given.ready(&options.missing, &watch)).transpose());
        let (validation, test) = (validation?, test?);
        watch.run(py, self.threads, |control| {
            let (training, validation, test) = (
                training.open(takes_passes)?,
                validation.map(|rows| rows.open(true)).transpose()?,
                test.map(|rows| rows.open(false)).transpose()?,
            );
            work(
                Data { training: &*training, validation: validation.as_deref(), test: test.as_deref() },
                &options,
                control,
            )
        })
    }

    /// Runs `work` on new rows for `transformer`.
    fn apply<T: Send>(
        &self,
        py: Python<'_>,
        transformer: &plumbfit::Transformer,
        given: &Given<'_>,
        work: impl FnOnce(&dyn Source, &PredictOptions, Control<'_>) -> plumbfit::Result<T> + Send,
    ) -> PyResult<T> {
        let (options, watch): (PredictOptions, _) = (work::options(&self.json)?, Watch::new());
        let ready = given.ready(transformer.missing(&options), &watch)?;
        watch.run(py, self.threads, |control| work(&*ready.open(false)?, &options, control))
    }

    fn rows(&self, rows: plumbfit::Rows) -> PyResult<Rows> {
        self.strict()?.check(&rows.notes).map_err(raise).map(|()| Rows(rows))
    }
}

type Tables<'py> = (Given<'py>, Option<Given<'py>>, Option<Given<'py>>);

fn to_json(result: &impl serde::Serialize) -> String {
    serde_json::to_string(result).expect("results are plain data")
}

#[pyclass(frozen, module = "plumbfit._native")]
pub struct Model(pub plumbfit::Model);

#[pymethods]
impl Model {
    /// From the text of a model file.
    #[new]
    fn new(py: Python<'_>, text: &str) -> PyResult<Self> {
        work::run(py, None, |_| plumbfit::Model::from_json(text.as_bytes())).map(Self)
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.0.to_json(),)
    }

    #[staticmethod]
    fn fit(py: Python<'_>, formula: &str, tables: Tables<'_>, call: Call) -> PyResult<Self> {
        let (formula, strict) = (Formula::parse(formula).map_err(raise)?, call.strict()?);
        let model = call.fit(
            py,
            &tables,
            |options| options.takes_passes(&formula),
            |data, options, control| plumbfit::Model::fit(&formula, data, options, control),
        )?;
        strict.check(&model.report().notes).map_err(raise).map(|()| Self(model))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        work::run(py, None, |_| plumbfit_io::load_model(&path)).map(Self)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        work::run(py, None, |_| plumbfit_io::save_model(&self.0, &path))
    }

    fn trace(&self) -> Option<Rows> {
        self.0.trace().map(|trace| Rows(plumbfit::Rows { batches: vec![trace], notes: Vec::new() }))
    }

    fn update_counts(&self) -> Vec<Vec<u32>> {
        self.0.update_counts().to_vec()
    }

    fn report(&self) -> String {
        to_json(self.0.report())
    }

    fn text(&self) -> String {
        Sheet::from(self.0.report()).to_string()
    }

    fn html(&self) -> String {
        Sheet::from(self.0.report()).to_html()
    }

    fn inputs(&self) -> Vec<&str> {
        self.0.transformer().inputs().collect()
    }

    fn transformer(&self) -> Transformer {
        Transformer(self.0.transformer().clone())
    }

    fn predict(&self, py: Python<'_>, table: Given<'_>, call: Call) -> PyResult<Rows> {
        call.rows(call.apply(py, self.0.transformer(), &table, |source, options, control| {
            self.0.predict(source, options, control)
        })?)
    }

    fn score(&self, py: Python<'_>, table: Given<'_>, call: Call) -> PyResult<String> {
        let score = call.apply(py, self.0.transformer(), &table, |source, options, control| {
            self.0.score(source, options, control)
        })?;
        call.strict()?.check(&score.notes).map_err(raise).map(|()| to_json(&score))
    }

    fn covariance<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        Ok(PyArray2::from_vec2(py, &work::run(py, None, |control| self.0.covariance(control))?)?)
    }

    fn draw<'py>(&self, py: Python<'py>, count: usize, seed: u64) -> PyResult<Bound<'py, PyArray2<f64>>> {
        Ok(PyArray2::from_vec2(py, &work::run(py, None, |control| self.0.draw(count, seed, control))?)?)
    }
}

#[pyclass(frozen, module = "plumbfit._native")]
pub struct Transformer(plumbfit::Transformer);

#[pymethods]
impl Transformer {
    #[new]
    fn new(text: &str) -> PyResult<Self> {
        plumbfit::Transformer::from_json(text.as_bytes(), &Bases::default()).map(Self).map_err(raise)
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.0.to_json(),)
    }

    #[staticmethod]
    fn fit(py: Python<'_>, formula: &str, table: Given<'_>, call: Call) -> PyResult<Self> {
        let formula = Formula::parse(formula).map_err(raise)?;
        call.fit(
            py,
            &(table, None, None),
            |_| true,
            |data, options, control| plumbfit::Transformer::fit(&formula, data.training, options, control),
        )
        .map(Self)
    }

    /// Learns from `table` and transforms it, which a stream that can be read only once needs done in one call.
    #[staticmethod]
    fn fit_transform(
        py: Python<'_>,
        formula: &str,
        table: Given<'_>,
        learning: Call,
        applying: Call,
    ) -> PyResult<Rows> {
        let (formula, applied): (_, PredictOptions) =
            (Formula::parse(formula).map_err(raise)?, work::options(&applying.json)?);
        let work = |data: Data<'_>, options: &Options, control: Control<'_>| {
            plumbfit::Transformer::fit(&formula, data.training, options, control)?.transform(
                data.training,
                &applied,
                control,
            )
        };
        applying.rows(learning.fit(py, &(table, None, None), |_| true, work)?)
    }

    fn names(&self) -> Vec<String> {
        self.0.names().to_vec()
    }

    fn inputs(&self) -> Vec<&str> {
        self.0.inputs().collect()
    }

    fn transform(&self, py: Python<'_>, table: Given<'_>, call: Call) -> PyResult<Rows> {
        call.rows(
            call.apply(py, &self.0, &table, |source, options, control| self.0.transform(source, options, control))?,
        )
    }
}

/// The best model, and the search as JSON, as a table, as HTML and as a plot.
#[pyfunction]
pub fn tune(
    py: Python<'_>,
    formula: &str,
    vary: &str,
    tables: Tables<'_>,
    call: Call,
) -> PyResult<(Model, [String; 4])> {
    let (vary, strict): (Vary, _) = (vary.parse().map_err(raise)?, call.strict()?);
    let (model, tuning) = call.fit(
        py,
        &tables,
        |_| true,
        |data, options, control| plumbfit::tune(formula, &vary, &Bases::default(), data, options, control),
    )?;
    strict.check(&tuning.notes).map_err(raise)?;
    let sheet = Sheet::from(&tuning);
    Ok((Model(model), [to_json(&tuning), sheet.to_string(), sheet.to_html(), plumbfit_report::plot_errors(&tuning)]))
}

#[pyfunction]
pub fn names_in(formula: &str) -> PyResult<Option<Vec<String>>> {
    Formula::names_in(formula).map_err(raise)
}

/// The option `test` as JSON, or `None` if `text` names a file.
#[pyfunction]
pub fn test_rows(text: &str) -> PyResult<Option<String>> {
    Ok(Test::parse(text).map_err(raise)?.as_ref().map(to_json))
}

//! A fitted model.

use std::path::PathBuf;

use numpy::PyArray2;
use plumbfit::{PredictOptions, Tuning};
use plumbfit_io::Output;
use plumbfit_report::{Findings, Sheet};
use pyo3::prelude::*;

use crate::{
    call::Call,
    results::{Notes, notes_of, to_json},
    rows::Rows,
    sources::GivenTable,
    transformer::Transformer,
    work::{self, Watch},
};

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

    fn report(&self, with_groups: bool) -> String {
        if with_groups { to_json(self.0.report()) } else { to_json(&self.0.report().without_groups()) }
    }

    fn notes(&self) -> Notes {
        notes_of(&self.0.report().notes)
    }

    fn coefficients(&self) -> Rows {
        Rows(plumbfit::Rows { batches: vec![self.0.coefficient_table()], notes: Vec::new() })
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

    fn predict(&self, py: Python<'_>, table: GivenTable<'_>, call: Call) -> PyResult<Rows> {
        call.rows(call.apply(py, self.0.transformer(), &table, |source, options, control| {
            self.0.predict(source, options, control)
        })?)
    }

    fn score(&self, py: Python<'_>, table: GivenTable<'_>, call: Call) -> PyResult<String> {
        let score = call.apply(py, self.0.transformer(), &table, |source, options, control| {
            self.0.score(source, options, control)
        })?;
        call.check(&score.notes).map(|()| to_json(&score))
    }

    fn residuals(&self, py: Python<'_>, table: GivenTable<'_>, call: Call) -> PyResult<Rows> {
        call.rows(call.apply(py, self.0.transformer(), &table, |source, options, control| {
            self.0.residuals(source, options, control)
        })?)
    }

    fn effect(&self, py: Python<'_>, column: &str, call: Call) -> PyResult<Rows> {
        let options: PredictOptions = call.options()?;
        call.rows(work::run(py, call.threads, |control| self.0.effect(column, &options, control))?)
    }

    fn update(&self, py: Python<'_>, table: GivenTable<'_>, call: Call) -> PyResult<Self> {
        let transformer = self.0.transformer();
        let model = call.apply(py, transformer, &table, |source, options, control| {
            self.0.update_with(source, transformer.missing(options), control)
        })?;
        call.check(&model.report().notes).map(|()| Self(model))
    }

    /// The page, which is also written to any `path`; the plots as text; and the notes that they add. `tuning` is JSON.
    fn findings(
        &self,
        py: Python<'_>,
        tuning: Option<&str>,
        table: Option<GivenTable<'_>>,
        path: Option<PathBuf>,
        call: Call,
    ) -> PyResult<(String, String, Notes)> {
        let (tuning, strict, watch) = (tuning.map(work::options::<Tuning>).transpose()?, call.strict()?, Watch::new());
        let ready = table
            .as_ref()
            .map(|table| table.ready(&self.0.options().missing, Some(self.0.transformer()), &watch))
            .transpose()?;
        watch.run(py, call.threads, |control| {
            let rows = ready.map(|ready| ready.open(true)).transpose()?;
            let findings = Findings::new(&self.0, tuning.as_ref(), rows.as_deref(), control)?;
            strict.check(findings.new_notes())?;
            let page = findings.page();
            path.map(|path| Output::file(&path)?.finish_with(page.as_bytes())).transpose()?;
            Ok((page, findings.plots(), notes_of(findings.new_notes())))
        })
    }

    fn covariance<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        Ok(PyArray2::from_vec2(py, &work::run(py, None, |control| self.0.covariance(control))?)?)
    }

    fn draw<'py>(&self, py: Python<'py>, count: usize, seed: u64) -> PyResult<Bound<'py, PyArray2<f64>>> {
        Ok(PyArray2::from_vec2(py, &work::run(py, None, |control| self.0.draw(count, seed, control))?)?)
    }
}

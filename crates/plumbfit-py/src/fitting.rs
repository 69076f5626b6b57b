//! The functions that make models from a formula.

use std::path::{Path, PathBuf};

use plumbfit::{Control, Data, Formula, Note, Options, Strict, Test, Tuning, Vary, basis::Bases};
use plumbfit_io::Output;
use plumbfit_report::{Findings, Sheet};
use pyo3::prelude::*;

use crate::{
    call::{Call, Tables},
    models::Model,
    results::{Notes, notes_of, to_json},
    work::{self, raise},
};

/// A formula, or a model to take one from.
#[derive(FromPyObject)]
pub enum Pattern<'py> {
    Formula(String),
    Like(PyRef<'py, Model>),
}

/// Checks the notes, and writes the page if one is wanted. It returns the notes, with those that the page adds.
fn conclude(
    model: &plumbfit::Model,
    tuning: Option<&Tuning>,
    data: Data<'_>,
    page: Option<Output>,
    strict: &Strict,
    control: Control<'_>,
) -> plumbfit::Result<Vec<Note>> {
    let rows = Some(data.training).filter(|rows| rows.cluster().is_none());
    let findings = page.is_some().then(|| Findings::new(model, tuning, rows, control)).transpose()?;
    let notes = findings.as_ref().map_or(plumbfit_report::notes_of(model, tuning), Findings::notes).to_vec();
    strict.check(&notes)?;
    page.zip(findings).map(|(page, findings)| page.finish_with(findings.page().as_bytes())).transpose()?;
    Ok(notes)
}

/// Opens the page, and has a descent keep its epochs for it.
fn prepare(options: Options, page: Option<&Path>) -> PyResult<(Options, Option<Output>)> {
    Ok((
        if page.is_some() { Findings::options_for(options) } else { options },
        page.map(Output::file).transpose().map_err(raise)?,
    ))
}

#[pyfunction]
pub fn fit(
    py: Python<'_>,
    pattern: Pattern<'_>,
    tables: Tables<'_>,
    call: Call,
    page: Option<PathBuf>,
) -> PyResult<(Model, Notes)> {
    let (given, strict): (Options, _) = (call.options()?, call.strict()?);
    let (formula, like, options) = match &pattern {
        Pattern::Formula(text) => (Formula::parse(text).map_err(raise)?, None, given),
        Pattern::Like(like) => {
            let named: serde_json::Map<String, serde_json::Value> = call.options()?;
            let inherited = like.0.inherit(&given, named.contains_key("method").then_some(given.method));
            (like.0.formula().clone(), Some(&like.0), inherited.with(&given, named.keys().map(String::as_str)))
        }
    };
    let (options, page) = prepare(options, page.as_deref())?;
    let takes_passes =
        page.is_some() || if like.is_some() { options.takes_passes_like() } else { options.takes_passes(&formula) };
    call.fit(py, &tables, &options, like.map(plumbfit::Model::transformer), takes_passes, |data, control| {
        let model = like.map_or_else(
            || plumbfit::Model::fit(&formula, data, &options, control),
            |like| like.fit_like(data, &options, control),
        )?;
        conclude(&model, None, data, page, &strict, control).map(|notes| (Model(model), notes_of(&notes)))
    })
}

/// The best model, and the search as JSON, as a table, as HTML and as a plot.
#[pyfunction]
pub fn tune(
    py: Python<'_>,
    formula: &str,
    vary: &str,
    tables: Tables<'_>,
    call: Call,
    page: Option<PathBuf>,
) -> PyResult<(Model, [String; 4])> {
    let (vary, strict): (Vary, _) = (vary.parse().map_err(raise)?, call.strict()?);
    let (options, page) = prepare(call.options()?, page.as_deref())?;
    let (model, tuning) = call.fit(py, &tables, &options, None, true, |data, control| {
        let (model, tuning) = plumbfit::tune(formula, &vary, &Bases::default(), data, &options, control)?;
        conclude(&model, Some(&tuning), data, page, &strict, control).map(|notes| (model, Tuning { notes, ..tuning }))
    })?;
    let sheet = Sheet::from(&tuning);
    Ok((Model(model), [to_json(&tuning), sheet.to_string(), sheet.to_html(), plumbfit_report::plot_errors(&tuning)]))
}

/// The comparison as JSON, as a table and as HTML.
#[pyfunction]
pub fn compare(py: Python<'_>, formulas: Vec<String>, tables: Tables<'_>, call: Call) -> PyResult<[String; 3]> {
    let formulas = formulas.iter().map(|text| Formula::parse(text)).collect::<Result<Vec<_>, _>>().map_err(raise)?;
    let options = &call.options()?;
    let comparison = call
        .fit(py, &tables, options, None, true, |data, control| plumbfit::compare(&formulas, data, options, control))?;
    let sheet = Sheet::from(&comparison);
    call.check(&comparison.notes).map(|()| [to_json(&comparison), sheet.to_string(), sheet.to_html()])
}

#[pyfunction]
pub fn merge(py: Python<'_>, models: Vec<PyRef<'_, Model>>, call: Call) -> PyResult<Model> {
    let models: Vec<&plumbfit::Model> = models.iter().map(|model| &model.0).collect();
    let merged = work::run(py, call.threads, |control| plumbfit::Model::merge(&models, control))?;
    call.check(&merged.report().notes).map(|()| Model(merged))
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

//! A formula's columns, without a model.

use numpy::PyReadwriteArray2;
use plumbfit::{Control, Data, Formula, Options, PredictOptions, basis::Bases};
use pyo3::prelude::*;

use crate::{
    call::Call,
    filling::Filling,
    results::{Notes, notes_of},
    rows::Rows,
    sources::GivenTable,
    work::raise,
};

#[pyclass(frozen, module = "plumbfit._native")]
pub struct Transformer(pub plumbfit::Transformer);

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
    fn fit(py: Python<'_>, formula: &str, table: GivenTable<'_>, call: Call) -> PyResult<Self> {
        let formula = Formula::parse(formula).map_err(raise)?;
        let options = &call.options()?;
        call.fit(py, &(table, None, None), options, None, true, |data, control| {
            plumbfit::Transformer::fit(&formula, data.training, options, control)
        })
        .map(Self)
    }

    /// Learns from `table` and transforms it, which a stream that can be read only once needs done in one call.
    #[staticmethod]
    fn fit_transform(
        py: Python<'_>,
        formula: &str,
        table: GivenTable<'_>,
        learning: Call,
        applying: Call,
    ) -> PyResult<Rows> {
        let (formula, applied): (_, PredictOptions) = (Formula::parse(formula).map_err(raise)?, applying.options()?);
        let options: &Options = &learning.options()?;
        let work = |data: Data<'_>, control: Control<'_>| {
            plumbfit::Transformer::fit(&formula, data.training, options, control)?.transform(
                data.training,
                &applied,
                control,
            )
        };
        applying.rows(learning.fit(py, &(table, None, None), options, None, true, work)?)
    }

    fn names(&self) -> Vec<String> {
        self.0.names().to_vec()
    }

    fn inputs(&self) -> Vec<&str> {
        self.0.inputs().collect()
    }

    /// Writes the columns into the rows of `target`, which must have as many places as `table` has rows.
    fn fill(
        &self,
        py: Python<'_>,
        table: GivenTable<'_>,
        call: Call,
        mut target: PyReadwriteArray2<'_, f64>,
    ) -> PyResult<Notes> {
        let sink = Filling::new(target.as_slice_mut()?, self.0.names().len());
        let notes = call.apply(py, &self.0, &table, |source, options, control| {
            self.0.transform_into(source, options, control, &sink)
        })?;
        sink.flush();
        call.check(&notes).map(|()| notes_of(&notes))
    }

    fn transform(&self, py: Python<'_>, table: GivenTable<'_>, call: Call) -> PyResult<Rows> {
        call.rows(
            call.apply(py, &self.0, &table, |source, options, control| self.0.transform(source, options, control))?,
        )
    }
}

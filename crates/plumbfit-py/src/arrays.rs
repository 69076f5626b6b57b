//! Fits of plain arrays, for the scikit-learn classes.

use std::num::NonZeroUsize;

use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1};
use plumbfit::arrays::{ArraySums, Arrays, Coefficients, Ending, Purpose, Rule};
use pyo3::prelude::*;

use crate::{
    models::Model,
    numpy_views::AnyMatrix,
    work::{self, raise},
};

/// `plumbfit._forms.Arrays`.
#[derive(FromPyObject)]
pub struct GivenArrays<'py> {
    x: AnyMatrix<'py>,
    y: AnyMatrix<'py>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    folds: Option<PyReadonlyArray1<'py, f64>>,
    intercept: bool,
    threads: Option<NonZeroUsize>,
}

impl GivenArrays<'_> {
    fn view(&self) -> PyResult<Arrays<'_>> {
        let [weights, folds] =
            [&self.weights, &self.folds].map(|values| values.as_ref().map(|values| values.as_slice()).transpose());
        Ok(Arrays { x: self.x.view()?, y: self.y.view()?, weights: weights?, folds: folds?, intercept: self.intercept })
    }
}

#[pyfunction]
pub fn is_wide(given: GivenArrays<'_>) -> PyResult<bool> {
    Ok(given.view()?.is_wide())
}

/// By response: the intercept, the slopes, and whether it converged, in how many sweeps and to what gap.
type Solved<'py> = (Bound<'py, PyArray1<f64>>, Bound<'py, PyArray2<f64>>, Vec<(bool, usize, f64)>);

fn solved(py: Python<'_>, fit: Coefficients) -> PyResult<Solved<'_>> {
    Ok((
        fit.intercepts.into_pyarray(py),
        PyArray2::from_vec2(py, &fit.slopes)?,
        fit.endings.iter().map(|ending| (ending.converged, ending.sweeps, ending.gap)).collect(),
    ))
}

#[pyclass(frozen, module = "plumbfit._native")]
pub struct Sums(ArraySums);

#[pymethods]
impl Sums {
    #[new]
    fn new(numbers: PyReadonlyArray1<'_, f64>) -> PyResult<Self> {
        ArraySums::from_numbers(numbers.as_slice()?).map(Self).map_err(raise)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyArray1<f64>>,) {
        (self.0.to_numbers().into_pyarray(py),)
    }

    /// The sums of these arrays and of the `earlier` ones, with their least-squares fit and its rank.
    #[staticmethod]
    fn fit<'py>(
        py: Python<'py>,
        given: GivenArrays<'_>,
        earlier: Option<&Self>,
        positive: bool,
    ) -> PyResult<(Self, Solved<'py>, usize)> {
        let arrays = given.view()?;
        let (sums, (fit, rank)) = work::run(py, given.threads, |control| {
            let mut sums = ArraySums::new(&arrays, control)?;
            earlier.map_or(Ok(()), |earlier| sums.merge(earlier.0.clone()))?;
            sums.least_squares(positive, control).map(|fit| (sums, fit))
        })?;
        Ok((Self(sums), solved(py, fit)?, rank))
    }

    fn singular_values(&self, py: Python<'_>) -> PyResult<Vec<f64>> {
        work::run(py, None, |control| self.0.singular_values(control))
    }

    fn model(&self, py: Python<'_>, response: usize, names: Vec<String>, confidence: f64) -> PyResult<Model> {
        work::run(py, None, |control| self.0.model(response, &names, Some(confidence), control)).map(Model)
    }
}

#[pyclass(frozen, module = "plumbfit._native")]
pub struct Prepared(plumbfit::arrays::Prepared, Option<NonZeroUsize>);

/// Ridge without an `l1_ratio`, and otherwise the elastic net.
fn rule(l1_ratio: Option<f64>, positive: bool) -> Rule {
    l1_ratio.map_or(Rule::RIDGE, Rule::elastic_net).positive(positive)
}

type Fold = (f64, Vec<f64>, Vec<f64>);

#[pymethods]
impl Prepared {
    #[new]
    fn new(py: Python<'_>, given: GivenArrays<'_>) -> PyResult<Self> {
        let arrays = given.view()?;
        work::run(py, given.threads, |control| plumbfit::arrays::Prepared::new(&arrays, control))
            .map(|prepared| Self(prepared, given.threads))
    }

    #[staticmethod]
    fn by_rows(py: Python<'_>, given: GivenArrays<'_>) -> PyResult<Option<Self>> {
        let arrays = given.view()?;
        let prepared = work::run(py, given.threads, |_| plumbfit::arrays::Prepared::by_rows(&arrays))?;
        Ok(prepared.map(|prepared| Self(prepared, given.threads)))
    }

    fn keeps_digits(
        &self,
        py: Python<'_>,
        penalties: Vec<f64>,
        l1_ratio: Option<f64>,
        positive: bool,
        is_search: bool,
    ) -> PyResult<bool> {
        let purpose = if is_search { Purpose::Search } else { Purpose::Solution };
        work::run(py, self.1, |control| self.0.keeps_digits(rule(l1_ratio, positive), &penalties, purpose, control))
    }

    fn solve<'py>(
        &self,
        py: Python<'py>,
        penalty: f64,
        l1_ratio: Option<f64>,
        positive: bool,
    ) -> PyResult<Solved<'py>> {
        solved(py, work::run(py, self.1, |control| self.0.solve(rule(l1_ratio, positive), penalty, control))?)
    }

    fn variations(&self) -> (f64, Vec<f64>) {
        self.0.variations()
    }

    fn top_penalty(&self, py: Python<'_>, positive: bool) -> f64 {
        py.detach(|| self.0.top_penalty(positive))
    }

    fn held_out(
        &self,
        py: Python<'_>,
        penalties: Vec<f64>,
        l1_ratio: Option<f64>,
        positive: bool,
    ) -> PyResult<Vec<Fold>> {
        let folds = work::run(py, self.1, |control| self.0.held_out(rule(l1_ratio, positive), &penalties, control))?;
        Ok(folds.into_iter().map(|fold| (fold.weight, fold.variations, fold.squared_errors)).collect())
    }

    fn leave_one_out(&self, py: Python<'_>, given: GivenArrays<'_>, penalties: Vec<f64>) -> PyResult<Vec<f64>> {
        let arrays = given.view()?;
        work::run(py, self.1, |control| self.0.leave_one_out(&arrays, &penalties, control))
    }
}

#[pyclass(frozen, module = "plumbfit._native")]
pub struct Learner(plumbfit::arrays::Learner);

#[pymethods]
impl Learner {
    /// From its state as JSON; without one, it has seen no rows.
    #[new]
    #[pyo3(signature = (state=None))]
    fn new(state: Option<&str>) -> PyResult<Self> {
        Ok(Self(state.map(work::options).transpose()?.unwrap_or_default()))
    }

    fn __getnewargs__(&self) -> (String,) {
        (serde_json::to_string(&self.0).expect("its state is plain data"),)
    }

    /// A fit from zero or, as an `update`, one more pass from here. `task` and `schedule` are JSON.
    fn learn(
        &self,
        py: Python<'_>,
        given: GivenArrays<'_>,
        task: &str,
        schedule: &str,
        update: bool,
    ) -> PyResult<Self> {
        let (arrays, task, schedule) = (given.view()?, work::options(task)?, work::options(schedule)?);
        let learn = |control: plumbfit::Control<'_>| {
            if update {
                self.0.clone().update(&arrays, task, schedule, control)
            } else {
                plumbfit::arrays::Learner::fit(&arrays, task, schedule, control)
            }
        };
        work::run(py, given.threads, learn).map(Self)
    }

    fn solved<'py>(&self, py: Python<'py>) -> PyResult<Solved<'py>> {
        let (intercepts, slopes) =
            self.0.functions.iter().map(|function| (function.intercept, function.slopes.clone())).unzip();
        let ending = Ending { converged: self.0.converged, sweeps: self.0.epochs, gap: 0.0 };
        solved(py, Coefficients { intercepts, slopes, endings: vec![ending] })
    }
}

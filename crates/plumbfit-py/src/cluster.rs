//! The workers' side of a Spark or Dask frame.

use std::num::NonZeroUsize;

use plumbfit::{
    cluster::{self, Partition},
    source::Missing,
};
use pyo3::{prelude::*, pybacked::PyBackedBytes};

use crate::{
    sources::GivenTable,
    work::{self, Watch},
};

/// The scheduler already gives each core a partition, so this takes one thread.
#[pyfunction]
pub fn work_on(py: Python<'_>, job: &[u8], table: GivenTable<'_>, index: usize, first_row: u64) -> PyResult<Vec<u8>> {
    let watch = Watch::new();
    let ready = table.ready(&Missing::default(), None, &watch)?;
    watch.run(py, Some(NonZeroUsize::MIN), |control| {
        cluster::work(job, &*ready.open(false)?, Partition { index, first_row }, control)
    })
}

#[pyfunction]
pub fn combine(py: Python<'_>, job: &[u8], answers: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    work::run(py, None, |_| cluster::combine(job, &answers))
}

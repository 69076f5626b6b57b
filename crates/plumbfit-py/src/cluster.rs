//! A Spark or Dask frame: the driver's side, which calls `plumbfit._cluster.Partitioned`, and the workers'.

use std::num::NonZeroUsize;

use plumbfit::{
    Result,
    cluster::{self, Cluster, Job, Partition},
    source::Missing,
};
use pyo3::{prelude::*, pybacked::PyBackedBytes};

use crate::{
    sources::Given,
    work::{self, Watch},
};

pub struct Driver<'a> {
    pub frame: Py<PyAny>,
    pub watch: &'a Watch,
}

impl Cluster for Driver<'_> {
    fn rows(&self) -> Result<u64> {
        Python::attach(|py| self.frame.call_method0(py, "rows")?.extract(py))
            .map_err(|exception| self.watch.fail(exception))
    }

    fn run(&self, Job { bytes, columns, needs_positions }: Job<'_>) -> Result<Vec<u8>> {
        Python::attach(|py| self.frame.call_method1(py, "run", (bytes, columns, needs_positions))?.extract(py))
            .map_err(|exception| self.watch.fail(exception))
    }
}

/// The scheduler already gives each core a partition, so this takes one thread.
#[pyfunction]
pub fn work_on(py: Python<'_>, job: &[u8], table: Given<'_>, index: usize, first_row: u64) -> PyResult<Vec<u8>> {
    let watch = Watch::new();
    let ready = table.ready(&Missing::default(), &watch)?;
    watch.run(py, Some(NonZeroUsize::MIN), |control| {
        cluster::work(job, &*ready.open(false)?, Partition { index, first_row }, control)
    })
}

#[pyfunction]
pub fn combine(py: Python<'_>, job: &[u8], answers: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    work::run(py, None, |_| cluster::combine(job, &answers))
}

//! The driver's side of a Spark or Dask frame, which calls `plumbfit._cluster.Partitioned`.

use plumbfit::{
    Result,
    cluster::{Cluster, Job},
};
use pyo3::prelude::*;

use crate::work::Watch;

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

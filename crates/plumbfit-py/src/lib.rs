//! `plumbfit._native`. The Python half turns users' objects into what these take; `_native.pyi` lists them.

mod arrays;
mod arrow;
mod call;
mod cluster;
mod driver;
mod filling;
mod fitting;
mod models;
mod numpy_views;
mod results;
mod rows;
mod sources;
mod transformer;
mod work;

use pyo3::prelude::*;

/// Runs the `plumb` command, and returns its exit status.
#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| plumbfit_cli::run(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        arrays::{Learner, Prepared, Sums, is_wide},
        cluster::{combine, work_on},
        fitting::{compare, fit, merge, names_in, test_rows, tune},
        models::Model,
        rows::Rows,
        run_command,
        transformer::Transformer,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

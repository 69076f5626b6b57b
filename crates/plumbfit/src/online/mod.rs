//! Methods that go through the rows one at a time, in memory that grows only with the columns.
//!
//! A function's weights are those of the dense columns, then of the sparse ones, in the data's
//! own units. Centring and scaling change the direction of each step, and never the rows.

mod conjugate;
mod cross_entropy;
mod moments;
pub(crate) mod perceptron;
pub(crate) mod quasi_newton;
mod rows;
pub(crate) mod sgd;
mod store;

pub(crate) use moments::Moments;
pub(crate) use rows::Rows;
use serde::{Deserialize, Serialize};
pub(crate) use store::Store;

pub(crate) use crate::kernel::Chunk;
pub use crate::kernel::Function;
use crate::{Error, Options};

/// How an iteration is run. What is `None` is chosen from the data.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Schedule {
    /// The step size, for scaled columns unless `textbook`.
    pub learning_rate: Option<f64>,
    /// The most passes over the rows.
    pub epochs: Option<usize>,
    /// The rows whose gradients are added up before a step.
    pub batch_size: Option<usize>,
    /// The relative change at which to stop. With 0, all the epochs are run.
    pub tolerance: Option<f64>,
    /// The plain rule: raw columns, a constant rate, the last iterate.
    pub textbook: bool,
    /// The seed of each epoch's order, if the rows are shuffled.
    pub shuffle: Option<u64>,
    /// Whether to keep the loss and the function after each epoch.
    pub traces: bool,
}

impl From<&Options> for Schedule {
    fn from(options: &Options) -> Self {
        let &Options { learning_rate, epochs, batch_size, tolerance, textbook, trace: traces, .. } = options;
        Self {
            learning_rate,
            epochs,
            batch_size,
            tolerance,
            textbook,
            shuffle: (options.shuffle || !textbook).then_some(options.seed),
            traces,
        }
    }
}

impl Schedule {
    fn order(&self, epoch: usize) -> Option<u64> {
        self.shuffle.map(|seed| crate::random::below(u64::MAX, seed, epoch as u64))
    }
}

/// What it takes to go on from a fit when more rows arrive.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub moments: Moments,
    /// The coded column of each of theirs; none for a reference level.
    pub columns: Vec<Option<usize>>,
    /// The mean squared error or the error rate, of each row just after it was learned.
    pub error: f64,
}

impl Progress {
    /// Whether this could have come from a fit with `coding`.
    pub fn fits(&self, coding: &crate::coding::Coding) -> bool {
        self.moments.has_shape(coding.dense.len(), self.columns.len())
            && self.columns.iter().flatten().all(|&column| column < coding.names.len())
    }
}

/// Where an iteration ended.
#[derive(Debug, Clone, Default)]
pub(crate) struct Run {
    pub function: Function,
    pub converged: bool,
    pub epochs: usize,
    /// The loss and the function after each epoch, if they are traced.
    pub trace: Vec<(f64, Function)>,
}

pub(crate) fn diverged(epoch: usize, rate: f64) -> Error {
    Error::data(format!(
        "the descent diverged by epoch {epoch}. Give a --learning-rate well below {rate:e}, or leave it and --textbook out."
    ))
}

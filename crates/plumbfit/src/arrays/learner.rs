//! The online methods on arrays: SGD, the perceptron, and logistic regression by L-BFGS.

use serde::{Deserialize, Serialize};

use super::Arrays;
use crate::{
    Control, Error, Result,
    online::{Chunk, Function, Moments, Run, Schedule, perceptron::Perceptron, quasi_newton::QuasiNewton, sgd::Sgd},
};

/// What is fitted. A classifier's one column of `y` holds the index of each row's class.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// Minimises RSS / 2N + `alpha`/2 · Σ w², where N is the number of rows.
    Sgd {
        /// The penalty.
        alpha: f64,
    },
    /// One class against the rest, or the second of two against the first.
    Perceptron {
        /// How many there are.
        classes: usize,
    },
    /// Minimises −log L + `penalty`/2 · Σ w².
    Logistic {
        /// How many there are.
        classes: usize,
        /// The penalty.
        penalty: f64,
    },
}

/// Fitted functions, with what it takes to go on from them when more rows arrive.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Learner {
    /// One for a regression or two classes, and otherwise one for each class.
    pub functions: Vec<Function>,
    /// Whether the last call reached its goal.
    pub converged: bool,
    /// The last call's passes or steps.
    pub epochs: usize,
    moments: Moments,
}

impl Arrays<'_> {
    /// Dense `x` and `y` must be `f64`, row after row.
    fn chunk(&self, task: Task) -> Result<(Chunk<'_>, usize)> {
        let [rows, width] = self.x.shape();
        let targets = self.y.as_rows().filter(|targets| {
            targets.len() == rows
                && rows > 0
                && rows <= u32::MAX as usize
                && self.weights.is_none_or(|weights| weights.len() == rows)
        });
        let targets = targets.ok_or_else(|| {
            Error::data("y and the weights must each be one contiguous column, with a value for each row of X")
        })?;
        self.check_rows()?;
        if let Task::Perceptron { classes } | Task::Logistic { classes, .. } = task
            && (classes < 2 || targets.iter().any(|target| !(0.0..classes as f64).contains(target)))
        {
            return Err(Error::data("a classifier needs at least two classes, numbered from 0"));
        }
        let chunk = Chunk {
            dense: &[],
            width: 0,
            starts: &[],
            columns: &[],
            values: &[],
            targets,
            weights: self.weights.unwrap_or_default(),
            positions: &[],
        };
        Ok(match self.x.as_sparse().map(|sparse| sparse.parts()) {
            Some((starts, columns, values)) => (Chunk { starts, columns, values, ..chunk }, width),
            None => (
                Chunk {
                    dense: self.x.as_rows().ok_or_else(|| Error::usage("X must be f64, row after row"))?,
                    width,
                    ..chunk
                },
                0,
            ),
        })
    }
}

impl Learner {
    /// Fits `arrays` from zero.
    pub fn fit(arrays: &Arrays<'_>, task: Task, schedule: Schedule, control: Control<'_>) -> Result<Self> {
        Self::default().learn(arrays, task, schedule, false, control)
    }

    /// Makes one pass over new rows, from where it was.
    pub fn update(self, arrays: &Arrays<'_>, task: Task, schedule: Schedule, control: Control<'_>) -> Result<Self> {
        self.learn(arrays, task, schedule, true, control)
    }

    fn learn(
        mut self,
        arrays: &Arrays<'_>,
        task: Task,
        schedule: Schedule,
        is_update: bool,
        control: Control<'_>,
    ) -> Result<Self> {
        let (rows, has_intercept) = (&arrays.chunk(task)?, arrays.intercept);
        if self.moments.rows > 0.0 && !self.moments.fits(rows) {
            return Err(Error::data("X has other columns than before, or is sparse where it was dense"));
        }
        self.moments.add(rows, control)?;
        let (moments, start) = (&self.moments, |index: usize| self.functions.get(index).cloned().unwrap_or_default());
        let runs = match task {
            Task::Sgd { alpha } => {
                let sgd = Sgd {
                    rows,
                    moments,
                    has_intercept,
                    precisions: &vec![alpha * moments.rows; arrays.x.shape()[1]],
                    schedule,
                    control,
                };
                vec![if is_update {
                    Run { function: sgd.continue_from(&start(0))?, epochs: 1, ..Run::default() }
                } else {
                    sgd.run()?
                }]
            }
            Task::Perceptron { classes } => {
                let patience = if schedule.tolerance == Some(0.0) { usize::MAX } else { Perceptron::patience(moments) };
                let epochs = if is_update { Some(1) } else { schedule.epochs.map(|epochs| epochs.min(patience)) };
                let (perceptron, first) = (
                    Perceptron {
                        rows,
                        moments,
                        has_intercept,
                        schedule: Schedule { epochs, ..schedule },
                        counts: false,
                        control,
                    },
                    usize::from(classes == 2),
                );
                control.map(classes - first, 100 * rows.0.len(), |index| {
                    Ok(perceptron.run((first + index) as f64, &start(index), !is_update)?.run)
                })?
            }
            Task::Logistic { .. } if is_update => {
                return Err(Error::usage("logistic regression needs all its rows at once"));
            }
            Task::Logistic { classes, penalty } => {
                let (functions, converged, epochs) =
                    QuasiNewton { rows, moments, classes, has_intercept, penalty, control }.run()?;
                functions.into_iter().map(|function| Run { function, converged, epochs, trace: Vec::new() }).collect()
            }
        };
        let (converged, epochs) =
            (runs.iter().all(|run| run.converged), runs.iter().map(|run| run.epochs).max().unwrap_or(0));
        Ok(Self {
            functions: runs.into_iter().map(|run| run.function).collect(),
            converged,
            epochs,
            moments: self.moments,
        })
    }
}

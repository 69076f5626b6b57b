//! What is kept of the rows, for plots and tables.

use std::path::Path;

use crate::Note;

/// One row. What does not apply to the model is NaN.
#[derive(Debug, Clone)]
pub struct Case {
    /// The index of its group among the report's; 0 without groups.
    pub group: usize,
    /// Its number, or the index of its level, in each of the variables that were asked for.
    pub values: Vec<f64>,
    /// The index of its class, for a classifier.
    pub class: Option<usize>,
    /// For logistic regression, the probability of the second class.
    pub fitted: f64,
    /// The response less the fitted value.
    pub residual: f64,
    /// The residual over its own standard deviation.
    pub standardized: f64,
    /// The same, with the noise estimated from the other rows.
    pub studentized: f64,
    /// Its share in its own fitted value.
    pub leverage: f64,
    /// How far the fit would move without it.
    pub cooks_distance: f64,
    /// Where it stands, as in `sales.csv, line 12`; only for the influential ones.
    pub place: String,
    pub(super) draw: u64,
    /// Its row in the batch, until it has a place.
    pub(super) unplaced: Option<usize>,
}

impl Case {
    /// The file of its [`place`](Self::place), if that has one.
    pub fn file(&self) -> Option<&Path> {
        self.place.rsplit_once(", ").map(|(file, _)| Path::new(file))
    }

    /// The rest, as in `line 12`.
    pub fn line(&self) -> &str {
        self.place.rsplit_once(", ").map_or(&self.place, |(_, line)| line)
    }

    /// Both, without folders: a report may be passed on, and they are no business of its readers.
    pub fn short_place(&self) -> String {
        self.file()
            .and_then(Path::file_name)
            .map_or_else(|| self.place.clone(), |name| format!("{}, {}", name.display(), self.line()))
    }
}

/// What a model's residuals look like.
#[derive(Debug, Clone)]
pub struct Diagnostics {
    /// The rows that count, each as often as its frequency says.
    pub rows: u64,
    /// All rows if they are few, and otherwise some at random.
    pub sample: Vec<Case>,
    /// The rows outside the sample with the greatest residuals, leverages and fitted values.
    pub extremes: Vec<Case>,
    /// The rows with the greatest Cook's distances or, where there are none, residuals.
    pub influential: Vec<Case>,
    /// For a normal Q-Q plot: the normal's quantiles, and those of all the standardized residuals to within 0.4% of 1 + their size.
    pub quantiles: Vec<[f64; 2]>,
    /// The shares of the weighted residuals within 1, 2 and 3 σ.
    pub within: [f64; 3],
    /// A classifier's rows, by their own class and then by the predicted one.
    pub confusion: Vec<Vec<u64>>,
    /// What to doubt.
    pub notes: Vec<Note>,
}

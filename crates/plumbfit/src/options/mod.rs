//! What the user asks of a fit. One type serves the library, the command, Python and the model file.

mod check;
mod kinds;
mod predict;

use std::collections::BTreeMap;

pub use kinds::{Anova, Folds, Method, Metric, OnMissing, Solver, StdErrors, Test};
pub use predict::{Interval, PredictOptions, Unseen};

use serde::{Deserialize, Serialize};

use crate::source::Missing;

/// The options of a fit. One that the method cannot honour is an error.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// How the coefficients are estimated.
    pub method: Method,
    /// The column of inverse variances.
    pub weights: Option<String>,
    /// The column that counts how often each row occurs.
    pub frequency: Option<String>,
    /// The level of every interval; by default 0.95.
    pub confidence: Option<f64>,
    /// With dependent columns, give the shortest solution and drop none.
    pub min_norm: bool,
    /// What the standard errors assume.
    pub se: StdErrors,
    /// The column whose values name sets of rows with related noise, for cluster-robust standard errors.
    pub cluster: Option<String>,
    /// Whether to test each term, and how.
    pub anova: Option<Anova>,
    /// The columns whose values name the groups that each get a fit of their own.
    pub by: Vec<String>,
    /// The penalty. Without it or `penalties`, a grid made from the data is searched.
    pub penalty: Option<f64>,
    /// The penalties to choose among.
    pub penalties: Option<Vec<f64>>,
    /// The lasso's share in the elastic net; by default 0.5.
    pub l1_ratio: Option<f64>,
    /// Whether a penalty or prior applies to each coefficient times its column's standard deviation.
    pub standardize: bool,
    /// Whether it applies to the intercept too.
    pub penalize_intercept: bool,
    /// The prior's standard deviation; by default, that of greatest evidence.
    pub prior_sd: Option<f64>,
    /// The noise's standard deviation; likewise.
    pub noise_sd: Option<f64>,
    /// By coefficient: the mean and standard deviation of a prior in its own units.
    pub prior: BTreeMap<String, (f64, f64)>,
    /// How least squares and ridge reach their optimum.
    pub solver: Solver,
    /// The step size of a descent; by default, one that is safe for the data.
    pub learning_rate: Option<f64>,
    /// The most passes over the rows.
    pub epochs: Option<usize>,
    /// The rows in one step of SGD; by default 1.
    pub batch_size: Option<usize>,
    /// The change at which an iteration stops. With 0, all its epochs are run.
    pub tolerance: Option<f64>,
    /// Whether to run the plain rule: raw columns, a constant rate, rows in order, the last iterate.
    pub textbook: bool,
    /// Whether the plain rule takes the rows in a random order.
    pub shuffle: bool,
    /// Whether to keep each epoch's loss and coefficients, for [`Model::trace`](crate::Model::trace).
    pub trace: bool,
    /// Whether the perceptron counts each row's updates, for [`Model::update_counts`](crate::Model::update_counts).
    pub count_updates: bool,
    /// The bytes of rows that SGD and the perceptron hold in memory; by default 128 MiB. The rest are in a temporary file.
    pub buffer: Option<usize>,
    /// What a classifier's choices are judged by; by default, the error rate.
    pub metric: Option<Metric>,
    /// How choices are validated; by default, in ten folds.
    pub folds: Option<Folds>,
    /// The column that names each row's fold.
    pub fold_column: Option<String>,
    /// The rows that are set aside for a final score.
    pub test: Option<Test>,
    /// For folds, test rows and samples.
    pub seed: u64,
    /// What becomes of incomplete rows.
    pub on_missing: OnMissing,
    /// The spellings of a missing value.
    pub missing: Missing,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            method: Method::default(),
            weights: None,
            frequency: None,
            confidence: None,
            min_norm: false,
            se: StdErrors::default(),
            cluster: None,
            anova: None,
            by: Vec::new(),
            penalty: None,
            penalties: None,
            l1_ratio: None,
            standardize: true,
            penalize_intercept: false,
            prior_sd: None,
            noise_sd: None,
            prior: BTreeMap::new(),
            solver: Solver::default(),
            learning_rate: None,
            epochs: None,
            batch_size: None,
            tolerance: None,
            textbook: false,
            shuffle: false,
            trace: false,
            count_updates: false,
            buffer: None,
            metric: None,
            folds: None,
            fold_column: None,
            test: None,
            seed: 0,
            on_missing: OnMissing::default(),
            missing: Missing::default(),
        }
    }
}

impl Options {
    /// The level of every interval.
    pub fn level(&self) -> f64 {
        self.confidence.unwrap_or(0.95)
    }

    /// The same, but with the values that `other` has in the fields of these `names`.
    #[must_use]
    pub fn with<'a>(&self, other: &Self, names: impl IntoIterator<Item = &'a str>) -> Self {
        let [mut merged, other] = [self, other].map(|options| serde_json::json!(options));
        for (name, value) in names.into_iter().filter_map(|name| Some((name, other.get(name)?))) {
            merged[name] = value.clone();
        }
        serde_json::from_value(merged).expect("each field comes from valid options")
    }

    /// Whether a fit of `formula` must read its data more than once.
    pub fn takes_passes(&self, formula: &crate::Formula) -> bool {
        formula.learns() || self.on_missing == OnMissing::Fill || self.takes_passes_like()
    }

    /// The same for [`Model::fit_like`](crate::Model::fit_like), which has nothing to learn.
    pub fn takes_passes_like(&self) -> bool {
        self.test.is_some()
            || self.is_robust()
            || self.folds == Some(Folds::LeaveOneOut)
            || self.method == Method::Logistic
            || self.goes_by_rows() && (self.folds.is_some() || self.fold_column.is_some() || self.penalties.is_some())
    }

    /// Whether the fit has epochs, which [`Self::trace`] can keep.
    pub fn descends(&self) -> bool {
        self.solver != Solver::Exact || self.method == Method::Perceptron
    }

    pub(crate) fn is_robust(&self) -> bool {
        self.se != StdErrors::Classical || self.cluster.is_some()
    }

    /// Whether the fit chooses a penalty by validation.
    pub(crate) fn chooses_penalty(&self) -> bool {
        self.penalties.is_some()
            || matches!(self.method, Method::Ridge | Method::Lasso | Method::ElasticNet) && self.penalty.is_none()
    }

    /// Whether the fit goes back to the rows, where others need only their products.
    pub(crate) fn goes_by_rows(&self) -> bool {
        self.method.classifies() || self.solver == Solver::Sgd
    }

    /// What its choices are judged by.
    pub fn metric(&self) -> Metric {
        self.metric.unwrap_or(if self.method.classifies() { Metric::ErrorRate } else { Metric::Rmse })
    }

    /// Whether every level of a factor has a column, as under a penalty.
    pub(crate) fn codes_every_level(&self) -> bool {
        match self.method {
            Method::Ols => false,
            Method::Logistic => {
                self.penalty.iter().chain(self.penalties.iter().flatten()).any(|&penalty| penalty > 0.0)
            }
            _ => true,
        }
    }
}

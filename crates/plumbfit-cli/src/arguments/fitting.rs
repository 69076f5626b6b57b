//! The options of a fit.

use std::path::PathBuf;

use clap::Args;
use plumbfit::{Anova, Folds, Method, Metric, OnMissing, Options, Solver, StdErrors, Test};

use super::{Data, choice};

#[derive(Args)]
#[command(next_help_heading = "Fitting", allow_negative_numbers = true)]
pub struct Fitting {
    /// How to estimate the coefficients [default: ols]
    #[arg(long, value_parser = choice::<Method>(Method::NAMES))]
    method: Option<Method>,
    /// The column of weights, as inverse variances
    #[arg(long, value_name = "COL")]
    weights: Option<String>,
    /// The column that counts how often each row occurs
    #[arg(long, value_name = "COL")]
    frequency: Option<String>,
    /// The level of every interval [default: 0.95]
    #[arg(long, value_name = "P", value_parser = finite)]
    confidence: Option<f64>,
    /// With dependent columns, give the shortest solution and drop none
    #[arg(long)]
    min_norm: bool,
    /// What to do about a missing value in a column that the fit uses [default: drop]
    #[arg(long, value_name = "ACTION", value_parser = choice::<OnMissing>(OnMissing::NAMES))]
    on_missing: Option<OnMissing>,
    /// A fit for each combination of these columns' values
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    by: Vec<String>,

    /// The standard errors; hc0 to hc3 allow for uneven variance [default: classical]
    #[arg(long, value_name = "KIND", value_parser = choice::<StdErrors>(StdErrors::NAMES))]
    se: Option<StdErrors>,

    /// Standard errors that allow for related noise among rows with the same value of this column
    #[arg(long, value_name = "COL")]
    cluster: Option<String>,

    /// Test each term, adjusted for all that do not contain it, or for those before it
    #[arg(long, value_name = "KIND", num_args = 0..=1, require_equals = true, default_missing_value = "adjusted", value_parser = choice::<Anova>(Anova::NAMES))]
    anova: Option<Anova>,

    #[command(flatten)]
    shrinking: Shrinking,
    #[command(flatten)]
    pub iterating: Iterating,
    #[command(flatten)]
    pub validating: Validating,
}

#[derive(Args)]
#[command(next_help_heading = "Penalties and priors")]
struct Shrinking {
    /// The penalty [default: the best of a grid made from the data]
    #[arg(long, value_name = "X", value_parser = finite)]
    penalty: Option<f64>,
    /// The penalties to choose among
    #[arg(long, value_name = "X,...", value_delimiter = ',', allow_hyphen_values = true, value_parser = finite)]
    penalties: Option<Vec<f64>>,
    /// The lasso's share in the elastic net [default: 0.5]
    #[arg(long, value_name = "R", value_parser = finite)]
    l1_ratio: Option<f64>,
    /// Penalise coefficients in their own units, not per standard deviation of their columns
    #[arg(long)]
    no_standardize: bool,
    /// Penalise the intercept too
    #[arg(long)]
    penalize_intercept: bool,
    /// The prior's standard deviation [default: that of greatest evidence]
    #[arg(long, value_name = "T", value_parser = finite)]
    prior_sd: Option<f64>,
    /// The noise's standard deviation [default: that of greatest evidence]
    #[arg(long, value_name = "S", value_parser = finite)]
    noise_sd: Option<f64>,
    /// One coefficient's prior, in its own units; repeat it for several
    #[arg(long, value_name = "NAME=MEAN:SD", value_parser = prior)]
    prior: Vec<(String, (f64, f64))>,
}

#[derive(Args)]
#[command(next_help_heading = "Descent and the perceptron")]
pub struct Iterating {
    /// How least squares and ridge reach their optimum [default: exact]
    #[arg(long, value_parser = choice::<Solver>(Solver::NAMES))]
    solver: Option<Solver>,
    /// The step size [default: one that is safe for the data]
    #[arg(long, value_name = "X", value_parser = finite)]
    learning_rate: Option<f64>,
    /// The most passes over the rows
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// The rows in one step of sgd [default: 1]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// The change at which to stop; 0 runs every epoch
    #[arg(long, value_name = "X", value_parser = finite)]
    tolerance: Option<f64>,
    /// The plain rule: raw columns, a zero start, rows in order, a constant rate, the last iterate
    #[arg(long)]
    textbook: bool,
    /// With --textbook, take the rows in a random order
    #[arg(long)]
    shuffle: bool,
    /// Write each epoch's loss and coefficients to this .csv or .parquet file
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
}

fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("this is not a finite number")
}

fn prior(text: &str) -> Result<(String, (f64, f64)), &'static str> {
    let parts = text.rsplit_once('=').and_then(|(name, numbers)| Some((name, numbers.split_once(':')?)));
    parts
        .and_then(|(name, (mean, sd))| Some((name.to_owned(), (finite(mean).ok()?, finite(sd).ok()?))))
        .ok_or("write it as area=2.5:0.3")
}

#[derive(Args)]
#[command(next_help_heading = "Validation")]
pub struct Validating {
    /// Validate in so many folds, or by leaving each row out [default: 10, where there is a choice to make]
    #[arg(long, value_name = "K|loo")]
    folds: Option<Folds>,
    /// Validate in the folds that this column names
    #[arg(long, value_name = "COL")]
    fold_column: Option<String>,
    /// Validate on these other rows
    #[arg(long, value_name = "FILE")]
    pub validation: Option<PathBuf>,
    /// Rows that no fit and no choice sees, scored at the end: a file, a share, or the last N
    #[arg(long, value_name = "FILE|0.2|last:N")]
    pub test: Option<String>,
    /// What a classifier's choices are judged by [default: error-rate]
    #[arg(long, value_parser = choice::<Metric>(Metric::NAMES))]
    metric: Option<Metric>,
    /// For folds, test rows and samples [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl Fitting {
    /// They are those of `like` wherever they are not given.
    pub fn options(&self, data: &Data, like: Option<&plumbfit::Model>) -> plumbfit::Result<Options> {
        let (shrinking, iterating, validating) = (&self.shrinking, &self.iterating, &self.validating);
        let options = Options {
            method: self.method.unwrap_or_default(),
            by: self.by.clone(),
            se: self.se.unwrap_or_default(),
            cluster: self.cluster.clone(),
            anova: self.anova,
            weights: self.weights.clone(),
            frequency: self.frequency.clone(),
            confidence: self.confidence,
            min_norm: self.min_norm,
            penalty: shrinking.penalty,
            penalties: shrinking.penalties.clone(),
            l1_ratio: shrinking.l1_ratio,
            standardize: !shrinking.no_standardize,
            penalize_intercept: shrinking.penalize_intercept,
            prior_sd: shrinking.prior_sd,
            noise_sd: shrinking.noise_sd,
            prior: shrinking.prior.iter().cloned().collect(),
            solver: iterating.solver.unwrap_or_default(),
            learning_rate: iterating.learning_rate,
            epochs: iterating.epochs,
            batch_size: iterating.batch_size,
            tolerance: iterating.tolerance,
            textbook: iterating.textbook,
            shuffle: iterating.shuffle,
            trace: iterating.trace.is_some(),
            metric: validating.metric,
            folds: validating.folds,
            fold_column: validating.fold_column.clone(),
            test: validating.test.as_deref().map_or(Ok(None), Test::parse)?,
            seed: validating.seed.unwrap_or_default(),
            on_missing: self.on_missing.unwrap_or_default(),
            missing: data.missing().unwrap_or_default(),
            ..Options::default()
        };
        // These can be given as their defaults.
        let given = [
            ("on_missing", self.on_missing.is_some()),
            ("solver", iterating.solver.is_some()),
            ("seed", validating.seed.is_some()),
        ];
        let given = given.into_iter().filter_map(|(name, is_given)| is_given.then_some(name));
        let options = like.map(|model| model.inherit(&options, self.method).with(&options, given)).unwrap_or(options);
        options
            .check_with(validating.validation.is_some(), validating.test.is_some() && options.test.is_none())
            .map(|()| options)
    }
}

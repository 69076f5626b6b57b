//! The mistakes in options that show without any data.

use super::{Folds, Method, Metric, Options, Solver, StdErrors, Test};
use crate::{Error, Result, limits, words};

/// [`limits::MAGNITUDE`] in words.
const SCALE: &str = "a positive number from 1e-100 to 1e100";

fn require(holds: bool, mistake: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::usage(mistake())) }
}

pub fn check_confidence(level: f64) -> Result<()> {
    require(level > 0.0 && level < 1.0, || {
        format!("--confidence is a share between 0 and 1, such as 0.95, not {level}")
    })
}

impl Options {
    /// Fails on any value, or combination, that no data could make right.
    pub fn check(&self) -> Result<()> {
        self.check_method()?;
        self.check_iteration()?;
        self.check_values()?;
        self.check_inference()?;
        require(self.penalty.is_none() || self.penalties.is_none(), || {
            "give --penalty or --penalties, not both".into()
        })?;
        require(self.folds.is_none() || self.fold_column.is_none(), || {
            "give --folds or --fold-column, not both".into()
        })?;
        let is_exact =
            matches!(self.method, Method::Ols | Method::Ridge | Method::Bayes) && self.solver == Solver::Exact;
        require(is_exact || self.folds != Some(Folds::LeaveOneOut), || {
            let what = if self.solver == Solver::Exact { self.method.to_string() } else { self.solver.to_string() };
            format!("--folds loo has no shortcut for {what}; give a number of folds")
        })
    }

    fn check_method(&self) -> Result<()> {
        use Method::{Bayes, ElasticNet, Lasso, Logistic, Ols, Perceptron, Ridge};
        let given: [(&str, bool, &[Method]); 18] = [
            ("--solver", self.solver != Solver::Exact, &[Ols, Ridge]),
            ("--metric cross-entropy", self.metric == Some(Metric::CrossEntropy), &[Logistic]),
            ("--metric error-rate", self.metric == Some(Metric::ErrorRate), &[Logistic, Perceptron]),
            ("--metric rmse", self.metric == Some(Metric::Rmse), &[Ols, Ridge, Lasso, ElasticNet, Bayes]),
            ("--confidence", self.confidence.is_some(), &[Ols, Bayes, Logistic]),
            ("--min-norm", self.min_norm, &[Ols]),
            ("--se", self.se != StdErrors::Classical, &[Ols, Logistic]),
            ("--cluster", self.cluster.is_some(), &[Ols, Logistic]),
            ("--anova", self.anova.is_some(), &[Ols]),
            ("--by", !self.by.is_empty(), &[Ols, Ridge, Lasso, ElasticNet, Bayes]),
            ("--penalty", self.penalty.is_some(), &[Ridge, Lasso, ElasticNet, Logistic]),
            ("--penalties", self.penalties.is_some(), &[Ridge, Lasso, ElasticNet, Logistic]),
            ("--l1-ratio", self.l1_ratio.is_some(), &[ElasticNet]),
            ("--no-standardize", !self.standardize, &[Ridge, Lasso, ElasticNet, Bayes, Logistic]),
            ("--penalize-intercept", self.penalize_intercept, &[Ridge, Lasso, ElasticNet, Bayes]),
            ("--prior-sd", self.prior_sd.is_some(), &[Bayes]),
            ("--noise-sd", self.noise_sd.is_some(), &[Bayes]),
            ("--prior", !self.prior.is_empty(), &[Bayes]),
        ];
        given.into_iter().try_for_each(|(option, is_given, methods)| {
            let methods_named = || methods.iter().map(Method::to_string).collect::<Vec<_>>().join(" or ");
            require(!is_given || methods.contains(&self.method), || {
                format!("{option} is not available for {}; it goes with --method {}", self.method, methods_named())
            })
        })
    }

    fn check_iteration(&self) -> Result<()> {
        let (is_sgd, is_perceptron) = (self.solver == Solver::Sgd, self.method == Method::Perceptron);
        let descent = (self.solver != Solver::Exact, "--solver gd or sgd");
        let steps = (self.descends(), "--solver gd or sgd, or --method perceptron");
        let online = (is_sgd || is_perceptron, "--solver sgd or --method perceptron");
        let exact = (!descent.0, "--solver exact");
        let is_logistic = self.method == Method::Logistic;
        for (option, is_given, (applies, place)) in [
            ("--learning-rate", self.learning_rate.is_some(), descent),
            (
                "--tolerance",
                self.tolerance.is_some(),
                (descent.0 || is_logistic, "--solver gd or sgd, or --method logistic"),
            ),
            (
                "--epochs",
                self.epochs.is_some(),
                (steps.0 || is_logistic, "--solver gd or sgd, or --method perceptron or logistic"),
            ),
            ("--textbook", self.textbook, steps),
            ("--trace", self.trace, steps),
            ("--shuffle", self.shuffle, online),
            ("--batch-size", self.batch_size.is_some(), (is_sgd, "--solver sgd")),
            ("count_updates", self.count_updates, (is_perceptron, "--method perceptron")),
            ("--min-norm", self.min_norm, exact),
            ("--se", self.se != StdErrors::Classical, exact),
            ("--cluster", self.cluster.is_some(), exact),
            ("--anova", self.anova.is_some(), exact),
            ("--by", !self.by.is_empty(), exact),
            ("--confidence", self.confidence.is_some(), exact),
            ("--penalize-intercept", self.penalize_intercept, (!is_sgd, "--solver exact or gd")),
        ] {
            require(!is_given || applies, || format!("{option} goes with {place}"))?;
        }
        let has_penalty = self.penalty.is_some() || self.penalties.is_some();
        require(!is_sgd || self.method == Method::Ols || has_penalty, || {
            "ridge by --solver sgd needs --penalty or --penalties".into()
        })?;
        require(self.learning_rate.is_none_or(|rate| rate > 0.0 && rate.is_finite()), || {
            "--learning-rate is a positive number".into()
        })?;
        require(self.tolerance.is_none_or(|tolerance| (0.0..1.0).contains(&tolerance)), || {
            "--tolerance is a number from 0 to below 1".into()
        })?;
        require(self.epochs != Some(0), || "--epochs is at least 1".into())?;
        require(self.batch_size.is_none_or(|size| (1..=u32::MAX as usize).contains(&size)), || {
            "--batch-size is a number of rows, at least 1".into()
        })
    }

    fn check_inference(&self) -> Result<()> {
        require(self.se == StdErrors::Classical || self.cluster.is_none(), || {
            "give --se or --cluster, not both; clustered errors allow for uneven variance too".into()
        })?;
        require(!self.is_robust() || self.anova.is_none(), || {
            "the F tests of --anova assume even variance, so it does not go with --se or --cluster".into()
        })?;
        require(!self.is_robust() || !self.codes_every_level(), || {
            "a fit with a penalty has no standard errors for --se or --cluster to change".into()
        })?;
        require(self.by.is_empty() || self.folds != Some(Folds::LeaveOneOut), || {
            "--by does not go with --folds loo; give a number of folds".into()
        })?;
        let twice = (1..self.by.len()).find(|&at| self.by[..at].contains(&self.by[at]));
        twice.map_or(Ok(()), |at| Err(Error::usage(format!("--by names `{}` twice", self.by[at]))))
    }

    fn check_values(&self) -> Result<()> {
        self.confidence.map_or(Ok(()), check_confidence)?;
        let is_scale = |value: f64| limits::MAGNITUDE.contains(&value);
        for &penalty in self.penalty.iter().chain(self.penalties.iter().flatten()) {
            require(penalty == 0.0 || is_scale(penalty), || {
                format!("a penalty is zero or {SCALE}, not {}", words::number(penalty))
            })?;
        }
        let count = self.penalties.as_ref().map_or(1, Vec::len);
        require((1..=limits::CANDIDATES).contains(&count), || {
            format!("--penalties takes from 1 to {} numbers", limits::CANDIDATES)
        })?;
        require(self.l1_ratio.is_none_or(|ratio| (0.0..=1.0).contains(&ratio)), || {
            "--l1-ratio is a share from 0 to 1".into()
        })?;
        require(self.prior_sd.is_none_or(|sd| sd == 0.0 || is_scale(sd)), || format!("--prior-sd is zero or {SCALE}"))?;
        require(self.noise_sd.is_none_or(is_scale), || format!("--noise-sd is {SCALE}"))?;
        for (name, &(mean, sd)) in &self.prior {
            require(mean.is_finite() && is_scale(sd), || {
                format!("the prior of `{name}` needs a finite mean, and as its standard deviation {SCALE}")
            })?;
        }
        if let Some(Folds::Count(count)) = self.folds {
            require((2..=limits::FOLDS).contains(&count), || {
                format!("--folds is a number from 2 to {}, or loo", limits::FOLDS)
            })?;
        }
        let is_valid = match self.test {
            Some(Test::Share(share)) => share > 0.0 && share < 1.0,
            Some(Test::Last(rows)) => rows > 0,
            None => true,
        };
        require(is_valid, || "--test is a file, a share between 0 and 1, or last:N with N at least 1".into())
    }
}

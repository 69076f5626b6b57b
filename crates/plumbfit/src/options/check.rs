//! The mistakes in options that show without any data.

use super::{Folds, Method, Options, Test};
use crate::{Error, Result, limits};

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
        self.check_values()?;
        require(self.penalty.is_none() || self.penalties.is_none(), || {
            "give --penalty or --penalties, not both".into()
        })?;
        require(self.folds.is_none() || self.fold_column.is_none(), || {
            "give --folds or --fold-column, not both".into()
        })?;
        let is_exact = !matches!(self.method, Method::Lasso | Method::ElasticNet);
        require(is_exact || self.folds != Some(Folds::LeaveOneOut), || {
            format!("--folds loo has no shortcut for {}; give a number of folds", self.method)
        })
    }

    fn check_method(&self) -> Result<()> {
        use Method::{Bayes, ElasticNet, Lasso, Ols, Ridge};
        let given: [(&str, bool, &[Method]); 10] = [
            ("--confidence", self.confidence.is_some(), &[Ols, Bayes]),
            ("--min-norm", self.min_norm, &[Ols]),
            ("--penalty", self.penalty.is_some(), &[Ridge, Lasso, ElasticNet]),
            ("--penalties", self.penalties.is_some(), &[Ridge, Lasso, ElasticNet]),
            ("--l1-ratio", self.l1_ratio.is_some(), &[ElasticNet]),
            ("--no-standardize", !self.standardize, &[Ridge, Lasso, ElasticNet, Bayes]),
            ("--penalize-intercept", self.penalize_intercept, &[Ridge, Lasso, ElasticNet, Bayes]),
            ("--prior-sd", self.prior_sd.is_some(), &[Bayes]),
            ("--noise-sd", self.noise_sd.is_some(), &[Bayes]),
            ("--prior", !self.prior.is_empty(), &[Bayes]),
        ];
        given.into_iter().try_for_each(|(option, is_given, methods)| {
            let methods_named = || methods.iter().map(Method::to_string).collect::<Vec<_>>().join(" or ");
            require(!is_given || methods.contains(&self.method), || {
                format!("{option} has no meaning for {}; it goes with --method {}", self.method, methods_named())
            })
        })
    }

    fn check_values(&self) -> Result<()> {
        self.confidence.map_or(Ok(()), check_confidence)?;
        let is_scale = |value: f64| limits::MAGNITUDE.contains(&value);
        for &penalty in self.penalty.iter().chain(self.penalties.iter().flatten()) {
            require(penalty == 0.0 || is_scale(penalty), || {
                format!("a penalty is zero or a positive number up to 1e100, not {penalty}")
            })?;
        }
        let count = self.penalties.as_ref().map_or(1, Vec::len);
        require((1..=limits::CANDIDATES).contains(&count), || {
            format!("--penalties takes from 1 to {} numbers", limits::CANDIDATES)
        })?;
        require(self.l1_ratio.is_none_or(|ratio| (0.0..=1.0).contains(&ratio)), || {
            "--l1-ratio is a share from 0 to 1".into()
        })?;
        require(self.prior_sd.is_none_or(|sd| sd == 0.0 || is_scale(sd)), || {
            "--prior-sd is zero or a positive number".into()
        })?;
        require(self.noise_sd.is_none_or(is_scale), || "--noise-sd is a positive number".into())?;
        for (name, &(mean, sd)) in &self.prior {
            require(mean.is_finite() && is_scale(sd), || {
                format!("the prior of `{name}` needs a finite mean and a positive standard deviation")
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

//! What a fit found. These types serialise to the JSON that `--json` prints.

use serde::{Deserialize, Serialize, Serializer};

use crate::{Method, Note, Solver};

/// The result of a fit. What is undefined is `None`, and `null` in JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// How the coefficients were estimated.
    pub method: Method,
    /// How the optimum was reached.
    pub solver: Solver,
    /// The formula, as it was given.
    pub formula: String,
    /// The rows that were used, each as often as its frequency says.
    pub rows: u64,
    /// The rows that were dropped for missing values.
    pub rows_dropped: u64,
    /// The level of the intervals.
    pub confidence: f64,
    /// The intercept, if there is one, then the columns in the order of the terms.
    pub coefficients: Vec<Coefficient>,
    /// The weighted sum of squared residuals, of a regression.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rss: Option<f64>,
    /// The share of the response's variation that is explained: about its mean, or about zero without an intercept.
    pub r_squared: Option<f64>,
    /// What is particular to the method.
    #[serde(flatten)]
    pub details: Details,
    /// If the standard errors are not the classical ones.
    #[serde(flatten)]
    pub robust: Option<Robust>,
    /// Each term's test, if they were asked for, and then the residuals' line.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub anova: Vec<TermTest>,
    /// Of a fit that may stop short of its optimum.
    #[serde(flatten)]
    pub iteration: Option<Iteration>,
    /// If the fit was validated.
    #[serde(flatten)]
    pub validation: Option<Validation>,
    /// If rows were set aside for a test.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test: Option<Score>,
    /// What was done to the data, and what to doubt.
    pub notes: Vec<Note>,
    /// The columns that name the groups, if each has a fit of its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub by: Vec<String>,
    /// Those fits, in the order of their keys. The report of the whole then has no coefficients.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Group>,
}

/// The fit of one group.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Group {
    /// The values of its key, joined by commas.
    pub name: String,
    /// Its value in each column of `by`; the empty text for a missing one.
    pub key: Vec<String>,
    /// In JSON its fields stand beside the others.
    #[serde(flatten)]
    pub fit: Report,
}

/// Which standard errors a fit has.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Robust {
    /// They allow for related noise within clusters.
    Clustered {
        /// The column that names them.
        cluster: String,
        /// How many have rows that count.
        clusters: u64,
    },
    /// They allow each row its own variance.
    Uneven {
        /// Which kind.
        se: crate::StdErrors,
    },
}

/// One line of an analysis of variance.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TermTest {
    /// The term, or `Residuals`.
    pub name: String,
    /// The independent columns that it adds.
    pub df: u64,
    /// How much it lowers the RSS.
    pub sum_sq: f64,
    /// That per column, over the noise's variance.
    pub f_statistic: Option<f64>,
    /// For true coefficients of zero.
    pub p_value: Option<f64>,
}

impl Report {
    /// A copy without the groups, which may be many.
    pub fn without_groups(&self) -> Self {
        Self {
            formula: self.formula.clone(),
            coefficients: self.coefficients.clone(),
            details: self.details.clone(),
            robust: self.robust.clone(),
            anova: self.anova.clone(),
            validation: self.validation.clone(),
            test: self.test.clone(),
            notes: self.notes.clone(),
            by: self.by.clone(),
            groups: Vec::new(),
            ..*self
        }
    }

    /// The fit of each group, or without groups this one alone.
    pub fn each(&self) -> impl Iterator<Item = &Self> {
        self.by.is_empty().then_some(self).into_iter().chain(self.groups.iter().map(|group| &group.fit))
    }

    /// λ, if the fit has one.
    pub fn penalty(&self) -> Option<f64> {
        match &self.details {
            Details::Penalized(chosen) => Some(chosen.penalty),
            Details::Classifier(chosen) => chosen.penalty,
            _ => None,
        }
    }

    /// The inference of a fit by least squares.
    pub fn least_squares(&self) -> Option<&LeastSquares> {
        if let Details::LeastSquares(statistics) = &self.details { Some(statistics) } else { None }
    }

    /// The coefficient with this name.
    pub fn coefficient(&self, name: &str) -> Option<&Coefficient> {
        self.coefficients.iter().find(|coefficient| coefficient.name == name)
    }
}

/// One row of the table of coefficients, in the data's own units.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Coefficient {
    /// Such as `(Intercept)`, `x^2` or `x:cut[Good]`.
    pub name: String,
    /// The class whose function it is part of, if there are more than two.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    /// `None` for a column that depends on earlier ones.
    pub estimate: Option<f64>,
    /// The estimate's standard error.
    pub std_error: Option<f64>,
    /// The estimate over its standard error.
    pub statistic: Option<f64>,
    /// Two-sided, for a true value of zero.
    pub p_value: Option<f64>,
    /// The lower end of the interval.
    pub lower: Option<f64>,
    /// The upper end of the interval.
    pub upper: Option<f64>,
    /// Of least squares with an intercept: the factor by which the other columns inflate its variance, 1 / (1 − R²).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vif: Option<f64>,
}

impl Coefficient {
    /// Its name, after its class if it has one: `virginica: width`.
    pub fn label(&self) -> String {
        self.class.as_ref().map_or_else(|| self.name.clone(), |class| format!("{class}: {}", self.name))
    }
}

/// What is particular to a method. In JSON its fields stand beside the others.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Details {
    /// For `ols`.
    LeastSquares(LeastSquares),
    /// For `ridge`, `lasso` and `elastic-net`.
    Penalized(Penalized),
    /// For `bayes`.
    Bayes(Bayes),
    /// For `logistic` and `perceptron`.
    Classifier(Classifier),
    /// For least squares by descent, for the whole of a fit by groups, and where there were too few rows.
    Plain {},
}

/// Where an iteration ended.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Iteration {
    /// Whether it reached the optimum; for the perceptron, a pass without a mistake.
    pub converged: bool,
    /// Its passes over the rows, or sweeps over the columns.
    pub epochs: u64,
}

/// How well a classifier tells the classes of its training rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Classifier {
    /// Sorted as levels are. Of two, the last is positive.
    pub classes: Vec<String>,
    /// The weighted share of rows that get the wrong class.
    pub error_rate: f64,
    /// The weighted mean of −ln p for each row's own class.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cross_entropy: Option<f64>,
    /// The perceptron's corrections.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updates: Option<u64>,
    /// Of logistic regression.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_likelihood: Option<f64>,
    /// Akaike's criterion, where there is no penalty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aic: Option<f64>,
    /// λ, as given or chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub penalty: Option<f64>,
}

/// The objective of a penalised fit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Penalized {
    /// λ, as given or chosen.
    pub penalty: f64,
    /// The share of the penalty that is on absolute values: 0 for ridge, 1 for the lasso.
    pub l1_ratio: f64,
    /// Whether it applies to each coefficient times its column's standard deviation.
    pub standardized: bool,
    /// Whether it applies to the intercept.
    pub penalized_intercept: bool,
}

/// The scales of a Bayesian fit, as given or chosen by the evidence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Bayes {
    /// T; `None` if every coefficient has a prior of its own.
    pub prior_sd: Option<f64>,
    /// S, the noise's standard deviation.
    pub sigma: f64,
    /// How many coefficients the data determines, in place of the prior. The intercept counts.
    pub effective_parameters: f64,
    /// The log of the responses' probability under the model.
    pub log_evidence: Option<f64>,
    /// Whether the prior applies to each coefficient times its column's standard deviation.
    pub standardized: bool,
}

/// The error on held-out rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Validation {
    /// Which rows were held out, in words: "10 folds".
    #[serde(rename = "validated_by")]
    pub scheme: String,
    /// √(Σwe² / Σw) over all of them.
    #[serde(rename = "validation_rmse")]
    pub rmse: Option<f64>,
    /// Of a classifier.
    #[serde(rename = "validation_error_rate", skip_serializing_if = "Option::is_none")]
    pub error_rate: Option<f64>,
    /// Of logistic regression.
    #[serde(rename = "validation_cross_entropy", skip_serializing_if = "Option::is_none")]
    pub cross_entropy: Option<f64>,
}

/// The inference that goes with least squares.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LeastSquares {
    /// The number of independent columns besides the intercept.
    pub df_model: u64,
    /// The rows less the independent columns.
    pub df_residual: u64,
    /// √(RSS / `df_residual`)
    pub sigma: Option<f64>,
    /// √(RSS / rows), the noise level of greatest likelihood.
    pub sigma_ml: f64,
    /// R², adjusted for the degrees of freedom.
    pub adj_r_squared: Option<f64>,
    /// Tests that all coefficients but the intercept are zero.
    pub f_statistic: Option<f64>,
    /// The p-value of that test.
    pub f_p_value: Option<f64>,
    /// With normal noise, at its maximum.
    pub log_likelihood: Option<f64>,
    /// Akaike's criterion, with σ counted as a parameter.
    pub aic: Option<f64>,
    /// Schwarz's criterion, likewise.
    pub bic: Option<f64>,
    /// Of the independent columns, centred (with an intercept) and scaled to length 1.
    pub condition_number: Option<f64>,
}

/// How well a model predicts some rows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Score {
    /// The rows that were scored, each as often as its frequency says.
    pub rows: u64,
    /// The rows with a missing value or a level that the fit never saw.
    pub rows_dropped: u64,
    /// The root of the weighted mean squared error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rmse: Option<f64>,
    /// The weighted mean absolute error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mae: Option<f64>,
    /// The weighted share of rows that a classifier gets wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_rate: Option<f64>,
    /// The weighted mean of −ln p for each row's own class, unless one has a class that the fit never saw.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cross_entropy: Option<f64>,
    /// One less the squared error over the variation about these rows' own mean.
    pub r_squared: Option<f64>,
    /// The share of rows that lie within their prediction intervals.
    pub coverage: Option<f64>,
    /// The level of those intervals.
    pub confidence: f64,
    /// What was done to the data, and what to doubt.
    pub notes: Vec<Note>,
}

/// One candidate of a search. Both errors are `None` if it cannot be fitted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// The size or the penalty.
    #[serde(serialize_with = "whole_if_it_is")]
    pub value: f64,
    /// The error of its fit to all training rows, on those rows.
    pub train: Option<f64>,
    /// Its error on held-out rows.
    pub validation: Option<f64>,
    /// Of its fit to all training rows.
    pub coefficients: Vec<Coefficient>,
}

pub(crate) fn whole_if_it_is<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    if value.fract() == 0.0 && value.abs() < 1e15 {
        serializer.serialize_i64(*value as i64)
    } else {
        serializer.serialize_f64(*value)
    }
}

pub(crate) fn defined(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

//! Models of one response side by side, on the same rows and folds.

use serde::Serialize;

use super::{Data, Job, Scheme};
use crate::{
    Control, Details, Error, Formula, Model, Note, Options, Report, Result, Score, Validation,
    distribution::{chi_squared_upper, f_upper},
    report::defined,
};

/// The result of [`compare`]. It serialises to the JSON that `--json` prints.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Comparison {
    /// The rows that are complete for every model, each as often as its frequency says.
    pub rows: u64,
    /// The others.
    pub rows_dropped: u64,
    /// In the order of the formulas.
    pub models: Vec<Compared>,
    /// What was done to the data, and what to doubt.
    pub notes: Vec<Note>,
}

/// One model of a [`Comparison`]. What its method does not define is `None`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Compared {
    /// The formula, as it was given.
    pub formula: String,
    /// The rows less the independent coefficients.
    pub df_residual: Option<u64>,
    /// The weighted sum of squared residuals.
    pub rss: Option<f64>,
    /// Akaike's criterion.
    pub aic: Option<f64>,
    /// Schwarz's criterion.
    pub bic: Option<f64>,
    /// The log of the responses' probability under a Bayesian model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_evidence: Option<f64>,
    /// Its error on held-out rows.
    #[serde(flatten)]
    pub validation: Option<Validation>,
    /// Its score, if rows were set aside for a test.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test: Option<Score>,
    /// Where one of it and the model before nests the other: how many more coefficients the larger has.
    pub df: Option<u64>,
    /// For least squares, the test that those are zero, with the larger model's noise.
    pub f_statistic: Option<f64>,
    /// For logistic regression, twice the gain in log-likelihood.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chi_squared: Option<f64>,
    /// Of either test.
    pub p_value: Option<f64>,
}

/// Fails on a mistake in a comparison that shows without any data.
pub fn check_comparable(formulas: &[Formula], options: &Options) -> Result<()> {
    formulas.iter().try_for_each(Formula::require_response)?;
    let [first, _, ..] = formulas else { return Err(Error::usage("a comparison takes at least two formulas")) };
    if let Some(other) = formulas.iter().find(|other| !other.has_response_of(first)) {
        let [first, other] = [first, other].map(|formula| formula.response().unwrap_or_default());
        return Err(Error::usage(format!(
            "errors of `{first}` and of `{other}` are in different units, and do not compare. Give every formula the same response."
        )));
    }
    let others = [
        ("--by", !options.by.is_empty()),
        ("--se or --cluster", options.is_robust()),
        ("--anova", options.anova.is_some()),
        ("--trace", options.trace),
    ];
    let given = others.into_iter().find(|&(_, is_given)| is_given);
    given.map_or(Ok(()), |(option, _)| Err(Error::usage(format!("{option} goes with `fit`, not with a comparison"))))
}

/// Fits each of `formulas` to the rows that are complete for all of them. The data must be repeatable.
pub fn compare<'a>(
    formulas: &[Formula],
    data: impl Into<Data<'a>>,
    options: &Options,
    control: Control<'_>,
) -> Result<Comparison> {
    check_comparable(formulas, options)?;
    data.into().run(options, true, true, control, |job| {
        for formula in formulas {
            job.check_columns(formula)?;
        }
        let (_, all) = job.bind(&Formula::union(formulas, true)?)?;
        let job = Job { beside: Some(&all), ..job };
        let fits =
            job.fit_together(formulas)?.unwrap_or_else(|| formulas.iter().map(|formula| job.fit(formula)).collect());
        let models = fits.into_iter().map(|fit| job.finish(fit?.model)).collect::<Result<Vec<Model>>>()?;
        let mut rows: Vec<Compared> = models.iter().map(|model| Compared::new(&model.report)).collect();
        for (pair, row) in models.windows(2).zip(&mut rows[1..]) {
            job.test_nested(pair, row)?;
        }
        let Report { rows: count, rows_dropped, .. } = models[0].report;
        Ok(Comparison { rows: count, rows_dropped, models: rows, notes: notes(&models) })
    })
}

/// The note on missing values names the columns of all, and one that not all models have names its model.
fn notes(models: &[Model]) -> Vec<Note> {
    let is_missing = |note: &Note| note.kind == crate::NoteKind::Missing && note.message.starts_with("Dropped");
    let missing = models.iter().flat_map(|model| &model.report.notes).filter(|note| is_missing(note));
    let mut notes: Vec<Note> = missing.max_by_key(|note| note.message.len()).into_iter().cloned().collect();
    for (number, model) in (1..).zip(models) {
        for note in model.report.notes.iter().filter(|note| !is_missing(note)) {
            if !models.iter().all(|other| other.report.notes.contains(note)) {
                notes.push(Note::new(note.kind, format!("In model {number}: {}", note.message)));
            } else if number == 1 {
                notes.push(note.clone());
            }
        }
    }
    notes
}

/// The rows less the independent coefficients, and what a larger model lowers: the RSS, or the deviance.
fn misfit(report: &Report) -> Option<(u64, f64)> {
    match &report.details {
        Details::LeastSquares(statistics) => Some((statistics.df_residual, report.rss?)),
        Details::Classifier(classifier) => {
            let deviance = -2.0 * classifier.log_likelihood?;
            Some((report.rows.saturating_sub(((classifier.aic? - deviance) / 2.0).round() as u64), deviance))
        }
        _ => None,
    }
}

impl Compared {
    fn new(report: &Report) -> Self {
        let (aic, bic, log_evidence) = match (&report.details, misfit(report)) {
            (Details::LeastSquares(statistics), _) => (statistics.aic, statistics.bic, None),
            (Details::Classifier(classifier), Some((df, deviance))) => {
                (classifier.aic, Some(deviance + (report.rows as f64).ln() * (report.rows - df) as f64), None)
            }
            (Details::Bayes(scales), _) => (None, None, scales.log_evidence),
            _ => (None, None, None),
        };
        Self {
            formula: report.formula.clone(),
            df_residual: misfit(report).map(|(df, _)| df),
            rss: report.rss,
            aic,
            bic,
            log_evidence,
            validation: report.validation.clone(),
            test: report.test.clone(),
            df: None,
            f_statistic: None,
            chi_squared: None,
            p_value: None,
        }
    }
}

impl Job<'_> {
    /// Binds a formula alone, so that its mistakes are underlined in its own text.
    fn check_columns(&self, formula: &Formula) -> Result<()> {
        crate::design::Design::check(formula, self.source.schema(), self.options)
            .map_err(|error| error.at(self.source.name()))
    }

    /// Adds the test to `row`, if the columns of one of the `pair` lie in the span of the other's.
    fn test_nested(&self, pair: &[Model], row: &mut Compared) -> Result<()> {
        let (Some(first), Some(second)) = (misfit(&pair[0].report), misfit(&pair[1].report)) else { return Ok(()) };
        let ((smaller, small), (larger, large)) = if first.0 > second.0 {
            ((&pair[0], first), (&pair[1], second))
        } else {
            ((&pair[1], second), (&pair[0], first))
        };
        if small.0 == large.0 || large.1 > small.1 * (1.0 + 1e-9) {
            return Ok(());
        }
        let names: foldhash::HashSet<&str> =
            larger.report.coefficients.iter().map(|coefficient| &*coefficient.name).collect();
        // Names do not show that a line lies within a spline. A fit of both together does, by gaining no column.
        if !smaller.report.coefficients.iter().all(|coefficient| names.contains(&*coefficient.name)) {
            let formulas = [larger, smaller].map(|model| model.transformer.formula.clone());
            let both = Formula::union(&formulas, pair.iter().any(|model| model.transformer.design.intercept))?;
            if misfit(&Job { scheme: Scheme::None, ..*self }.fit(&both)?.model.report)
                .is_none_or(|(df, _)| df != large.0)
            {
                return Ok(());
            }
        }
        let (df, gain) = ((small.0 - large.0) as f64, (small.1 - large.1).max(0.0));
        row.df = Some(small.0 - large.0);
        if self.options.method.classifies() {
            (row.chi_squared, row.p_value) = (Some(gain), defined(chi_squared_upper(gain, df)));
        } else {
            row.f_statistic = defined(gain / df / (large.1 / large.0 as f64));
            row.p_value = row.f_statistic.and_then(|f| defined(f_upper(f, df, large.0 as f64)));
        }
        Ok(())
    }
}

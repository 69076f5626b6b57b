//! The sheets of a fit and of a score.

use plumbfit::{
    Bayes, Classifier, Coefficient, Details, LeastSquares, Method, Penalized, Report, Robust, Score, Solver, TermTest,
    words,
};

use crate::{
    Sheet,
    digits::{fixed, p_value, percent, significant},
    sheet::Table,
};

pub fn rows(used: u64, dropped: u64) -> String {
    words::count(used, "row") + &if dropped == 0 { String::new() } else { format!(", after dropping {dropped}") }
}

impl From<&Report> for Sheet {
    fn from(report: &Report) -> Self {
        let method = match report.method {
            Method::Ols => "Least squares",
            Method::Ridge => "Ridge",
            Method::Lasso => "Lasso",
            Method::ElasticNet => "Elastic net",
            Method::Bayes => "Bayesian regression",
            Method::Logistic => "Logistic regression",
            Method::Perceptron => "Perceptron",
        };
        let mut sheet = Self::new(method, &report.formula, rows(report.rows, report.rows_dropped));
        standard_errors(&mut sheet, report.each().find_map(|fit| fit.robust.as_ref()), report.by.is_empty());
        if !report.by.is_empty() {
            crate::groups::add(&mut sheet, report);
            test(&mut sheet, report.test.as_ref());
            return sheet;
        }
        sheet.tables.push(Table::new(coefficients(report)));
        sheet.tables.extend((!report.anova.is_empty()).then(|| Table::new(anova(report))));
        let adjusted =
            report.least_squares().map(|statistics| format!(" (adjusted {})", fixed(statistics.adj_r_squared, 4)));
        if report.rss.is_some() {
            sheet.fact("R²", fixed(report.r_squared, 4) + &adjusted.unwrap_or_default());
        }
        match &report.details {
            Details::LeastSquares(statistics) => least_squares(&mut sheet, statistics, report.robust.as_ref()),
            Details::Penalized(penalty) => penalized(&mut sheet, report, penalty),
            Details::Bayes(scales) => bayes(&mut sheet, scales),
            Details::Classifier(details) => classifier(&mut sheet, details),
            Details::Plain {} => {}
        }
        if let Some(iteration) =
            report.iteration.filter(|_| report.solver != Solver::Exact || report.method.classifies())
        {
            let solver = if report.solver == Solver::Exact { String::new() } else { format!(" of {}", report.solver) };
            sheet.fact(
                if iteration.converged { "Converged in" } else { "Stopped after" },
                words::count(iteration.epochs, "epoch") + &solver,
            );
        }
        if let Some(validation) = &report.validation {
            sheet.fact(
                "Validation error",
                match validation.error_rate {
                    None => format!("{} (root mean square; {})", significant(validation.rmse, 5), validation.scheme),
                    Some(rate) => format!("{} ({})", mistakes(rate, validation.cross_entropy), validation.scheme),
                },
            );
        }
        test(&mut sheet, report.test.as_ref());
        sheet
    }
}

pub fn mistakes(rate: f64, cross_entropy: Option<f64>) -> String {
    let entropy = cross_entropy.map(|entropy| format!(", cross-entropy {}", significant(entropy, 4)));
    format!("{:.2}% wrong{}", 100.0 * rate, entropy.unwrap_or_default())
}

fn standard_errors(sheet: &mut Sheet, robust: Option<&Robust>, is_alone: bool) {
    let kind = match robust {
        None => return,
        Some(Robust::Uneven { se }) => format!("{se}, which allow for uneven variance"),
        Some(Robust::Clustered { cluster, clusters }) if is_alone && *clusters > 0 => {
            format!("clustered by {cluster}, in {}", words::count(*clusters, "cluster"))
        }
        Some(Robust::Clustered { cluster, .. }) => format!("clustered by {cluster}"),
    };
    sheet.fact("Standard errors", kind);
}

pub fn anova(report: &Report) -> Vec<Vec<String>> {
    let row = |(line, test): (usize, &TermTest)| {
        let (f, p) = if line + 1 == report.anova.len() {
            Default::default()
        } else {
            (significant(test.f_statistic, 4), p_value(test.p_value))
        };
        vec![test.name.clone(), test.df.to_string(), significant(test.sum_sq, 6), f, p]
    };
    [["term", "df", "sum of squares", "F", "p"].map(String::from).into()]
        .into_iter()
        .chain(report.anova.iter().enumerate().map(row))
        .collect()
}

fn classifier(sheet: &mut Sheet, details: &Classifier) {
    sheet.fact(
        "Classes",
        match &details.classes[..] {
            [negative, positive] => {
                format!("{} (positive) against {}", words::quoted(positive), words::quoted(negative))
            }
            classes => words::list(classes.iter().map(|class| words::quoted(class))),
        },
    );
    sheet.fact("Training error", mistakes(details.error_rate, details.cross_entropy));
    if let Some(updates) = details.updates {
        sheet.fact("Updates", updates.to_string());
    }
    if let Some(log_likelihood) = details.log_likelihood {
        let aic = details.aic.map(|aic| format!(" (AIC {})", fixed(aic, 2)));
        sheet.fact("Log-likelihood", fixed(log_likelihood, 2) + &aic.unwrap_or_default());
    }
    if let Some(penalty) = details.penalty {
        sheet.fact("Penalty λ", significant(penalty, 4));
    }
}

pub fn test(sheet: &mut Sheet, score: Option<&Score>) {
    if let Some(score @ &Score { error_rate: Some(rate), .. }) = score {
        sheet.fact(
            "Test error",
            format!("{} ({})", mistakes(rate, score.cross_entropy), rows(score.rows, score.rows_dropped)),
        );
    } else if let Some(score) = score {
        sheet.fact(
            "Test error",
            format!(
                "{} (root mean square; {}; R² {})",
                significant(score.rmse, 5),
                rows(score.rows, score.rows_dropped),
                fixed(score.r_squared, 4)
            ),
        );
    }
}

pub fn coefficients(report: &Report) -> Vec<Vec<String>> {
    let (level, is_fitted) = (percent(report.confidence), report.details != Details::Plain {});
    let header = [
        "",
        "estimate",
        if report.method == Method::Bayes { "posterior sd" } else { "std. error" },
        if report.method == Method::Logistic { "z" } else { "t" },
        "p",
        &format!("{level} lower"),
        &format!("{level} upper"),
        "VIF",
    ]
    .map(String::from);
    let row = |coefficient: &Coefficient| {
        [
            coefficient.label(),
            if coefficient.estimate.is_none() && is_fitted {
                "dropped".into()
            } else {
                significant(coefficient.estimate, 6)
            },
            significant(coefficient.std_error, 4),
            fixed(coefficient.statistic, 2),
            p_value(coefficient.p_value),
            significant(coefficient.lower, 5),
            significant(coefficient.upper, 5),
            coefficient.vif.map(|vif| if vif < 1e3 { fixed(vif, 1) } else { format!("{vif:.1e}") }).unwrap_or_default(),
        ]
    };
    let shown: &[usize] = match report.details {
        _ if report.coefficients.iter().filter(|coefficient| coefficient.vif.is_some()).count() > 1 => {
            &[0, 1, 2, 3, 4, 5, 6, 7]
        }
        Details::LeastSquares(_) | Details::Classifier(Classifier { aic: Some(_), .. }) => &[0, 1, 2, 3, 4, 5, 6],
        Details::Bayes(_) => &[0, 1, 2, 5, 6],
        _ => &[0, 1],
    };
    // A sparse fit is read for what it kept.
    let hides_zeros = zeros(report) > MOST_ZEROS;
    let rows =
        report.coefficients.iter().filter(|coefficient| !hides_zeros || coefficient.estimate != Some(0.0)).map(row);
    [header].into_iter().chain(rows).map(|cells| shown.iter().map(|&column| cells[column].clone()).collect()).collect()
}

/// Up to this many coefficients that a lasso set to zero are listed.
const MOST_ZEROS: usize = 20;

fn zeros(report: &Report) -> usize {
    let is_sparse = matches!(&report.details, Details::Penalized(penalized) if penalized.l1_ratio > 0.0);
    report.coefficients.iter().filter(|coefficient| is_sparse && coefficient.estimate == Some(0.0)).count()
}

/// A coefficient as the penalty or prior sees it.
fn scaled(standardized: bool) -> &'static str {
    if standardized { "s·w" } else { "w" }
}

fn penalized(sheet: &mut Sheet, report: &Report, penalized: &Penalized) {
    let (w, ratio) = (scaled(penalized.standardized), penalized.l1_ratio);
    let objective = match report.method {
        Method::Ridge => format!("RSS + λ Σ ({w})²"),
        Method::Lasso => format!("RSS / 2N + λ Σ |{w}|"),
        _ => format!("RSS / 2N + λ ({ratio} Σ |{w}| + {} Σ ({w})²)", significant((1.0 - ratio) / 2.0, 3)),
    };
    let scale = if penalized.standardized { ", where s is a column's standard deviation" } else { "" };
    sheet.fact(
        "Objective",
        format!(
            "{objective}{scale}{}",
            if penalized.penalized_intercept { "; the intercept is among the w" } else { "" }
        ),
    );
    sheet.fact("Penalty λ", significant(penalized.penalty, 4));
    if ratio > 0.0 {
        let hidden = if zeros(report) > MOST_ZEROS { ", which are not listed" } else { "" };
        sheet.fact(
            "Set to zero",
            format!("{} of {}{hidden}", zeros(report), words::count(report.coefficients.len(), "coefficient")),
        );
    }
}

fn bayes(sheet: &mut Sheet, scales: &Bayes) {
    if let Some(sd) = scales.prior_sd {
        sheet.fact(
            "Prior",
            format!(
                "{} ~ N(0, {}²){}",
                scaled(scales.standardized),
                significant(sd, 4),
                if scales.standardized { ", where s is a column's standard deviation" } else { "" }
            ),
        );
    }
    sheet.fact("Noise σ", significant(scales.sigma, 5));
    sheet.fact("Effective parameters", fixed(scales.effective_parameters, 2));
    sheet.fact("Log evidence", fixed(scales.log_evidence, 2));
}

fn least_squares(sheet: &mut Sheet, statistics: &LeastSquares, robust: Option<&Robust>) {
    let (sigma, sigma_ml) = (significant(statistics.sigma, 5), significant(statistics.sigma_ml, 5));
    sheet.fact(
        "Noise σ",
        format!("{sigma} on {} degrees of freedom (maximum likelihood {sigma_ml})", statistics.df_residual),
    );
    if let Some(f) = statistics.f_statistic {
        let df = if let Some(Robust::Clustered { clusters, .. }) = robust {
            clusters.saturating_sub(1)
        } else {
            statistics.df_residual
        };
        sheet.fact(
            if robust.is_some() { "Robust F" } else { "F" },
            format!("{} on {} and {}, p {}", significant(f, 5), statistics.df_model, df, p_value(statistics.f_p_value)),
        );
    }
    if let Some(log_likelihood) = statistics.log_likelihood {
        sheet.fact(
            "Log-likelihood",
            format!(
                "{} (AIC {}, BIC {})",
                fixed(log_likelihood, 2),
                fixed(statistics.aic, 2),
                fixed(statistics.bic, 2)
            ),
        );
    }
    sheet.fact("Condition number", significant(statistics.condition_number, 3));
}

impl From<&Score> for Sheet {
    fn from(score: &Score) -> Self {
        let mut sheet =
            Self { title: "Score".into(), subtitle: rows(score.rows, score.rows_dropped), ..Self::default() };
        if let Some(rate) = score.error_rate {
            sheet.fact("Error", mistakes(rate, score.cross_entropy));
            return sheet;
        }
        sheet.fact("Root mean squared error", significant(score.rmse, 6));
        sheet.fact("Mean absolute error", significant(score.mae, 6));
        sheet.fact("R²", fixed(score.r_squared, 4));
        if let Some(coverage) = score.coverage {
            sheet.fact(&format!("Within {} intervals", percent(score.confidence)), format!("{:.1}%", 100.0 * coverage));
        }
        sheet
    }
}

//! The sheets of a fit and of a score.

use plumbfit::{Coefficient, LeastSquares, Method, Report, Score, words};

use crate::{
    Sheet,
    figures::{fixed, p_value, percent, significant},
};

fn rows(used: u64, dropped: u64) -> String {
    words::count(used, "row") + &if dropped == 0 { String::new() } else { format!(", after dropping {dropped}") }
}

impl From<&Report> for Sheet {
    fn from(report: &Report) -> Self {
        let method = match report.method {
            Method::Ols => "Least squares",
        };
        let formula = report.formula.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut sheet = Self {
            title: format!("{method}: {formula}"),
            subtitle: rows(report.rows, report.rows_dropped),
            table: coefficients(report),
            facts: Vec::new(),
        };
        if let (Some(residuals), Some(statistics)) = (&report.residuals, &report.least_squares) {
            sheet.fact(
                "R²",
                format!("{} (adjusted {})", fixed(residuals.r_squared, 4), fixed(statistics.adj_r_squared, 4)),
            );
            least_squares(&mut sheet, statistics);
        }
        sheet
    }
}

fn coefficients(report: &Report) -> Vec<Vec<String>> {
    let level = percent(report.confidence);
    let header = ["", "estimate", "std. error", "t", "p", &format!("{level} lower"), &format!("{level} upper")]
        .map(String::from);
    let row = |coefficient: &Coefficient| {
        vec![
            coefficient.name.clone(),
            coefficient.estimate.map_or("dropped".into(), |estimate| significant(estimate, 6)),
            significant(coefficient.std_error, 4),
            fixed(coefficient.statistic, 2),
            p_value(coefficient.p_value),
            significant(coefficient.lower, 5),
            significant(coefficient.upper, 5),
        ]
    };
    [header.to_vec()].into_iter().chain(report.coefficients.iter().map(row)).collect()
}

fn least_squares(sheet: &mut Sheet, statistics: &LeastSquares) {
    let (sigma, sigma_ml) = (significant(statistics.sigma, 5), significant(statistics.sigma_ml, 5));
    sheet.fact(
        "Noise σ",
        format!("{sigma} on {} degrees of freedom (maximum likelihood {sigma_ml})", statistics.df_residual),
    );
    if let Some(f) = statistics.f_statistic {
        sheet.fact(
            "F",
            format!(
                "{} on {} and {}, p {}",
                significant(f, 5),
                statistics.df_model,
                statistics.df_residual,
                p_value(statistics.f_p_value)
            ),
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
        sheet.fact("Root mean squared error", significant(score.rmse, 6));
        sheet.fact("Mean absolute error", significant(score.mae, 6));
        sheet.fact("R²", fixed(score.r_squared, 4));
        if let Some(coverage) = score.coverage {
            sheet.fact(&format!("Within {} intervals", percent(score.confidence)), format!("{:.1}%", 100.0 * coverage));
        }
        sheet
    }
}

//! The sheet of a comparison of models.

use plumbfit::{Compared, Comparison, Score};

use crate::{
    Sheet,
    digits::{fixed, p_value, significant},
    fit,
    sheet::Table,
};

/// A model's cell, if it has one.
type Cell = fn(&Compared) -> Option<String>;

fn error(rmse: Option<f64>, rate: Option<f64>) -> String {
    rate.map_or_else(|| significant(rmse, 5), |rate| format!("{:.2}%", 100.0 * rate))
}

const COLUMNS: [(&str, Cell); 11] = [
    ("df", |model| model.df_residual.map(|df| df.to_string())),
    ("RSS", |model| model.rss.map(|rss| significant(rss, 6))),
    ("AIC", |model| model.aic.map(|aic| fixed(aic, 2))),
    ("BIC", |model| model.bic.map(|bic| fixed(bic, 2))),
    ("log evidence", |model| model.log_evidence.map(|evidence| fixed(evidence, 2))),
    ("validation", |model| model.validation.as_ref().map(|validation| error(validation.rmse, validation.error_rate))),
    ("test", |model| model.test.as_ref().map(|&Score { rmse, error_rate, .. }| error(rmse, error_rate))),
    ("Δdf", |model| model.df.map(|df| df.to_string())),
    ("F", |model| model.f_statistic.map(|f| significant(f, 4))),
    ("χ²", |model| model.chi_squared.map(|statistic| significant(statistic, 4))),
    ("p", |model| model.p_value.map(|p| p_value(Some(p)))),
];

impl From<&Comparison> for Sheet {
    fn from(comparison: &Comparison) -> Self {
        let (models, mut subtitle) = (&comparison.models, fit::rows(comparison.rows, comparison.rows_dropped));
        subtitle
            .extend(models[0].validation.as_ref().map(|validation| format!("; validation by {}", validation.scheme)));
        let columns: Vec<_> =
            COLUMNS.iter().filter(|(_, cell)| models.iter().any(|model| cell(model).is_some())).collect();
        let header = ["model"].into_iter().chain(columns.iter().map(|&&(name, _)| name)).map(String::from).collect();
        let row = |(number, model): (usize, &Compared)| {
            [number.to_string()]
                .into_iter()
                .chain(columns.iter().map(|(_, cell)| cell(model).unwrap_or_default()))
                .collect()
        };
        let table = Table::new([header].into_iter().chain((1..).zip(models).map(row)));
        let mut sheet = Self { title: "Comparison".into(), subtitle, tables: vec![table], facts: Vec::new() };
        (1..).zip(models).for_each(|(number, model)| sheet.fact(&format!("Model {number}"), model.formula.clone()));
        if models.iter().any(|model| model.df.is_some()) {
            sheet.fact("Tests", "each against the model before, where one nests the other".into());
        }
        sheet
    }
}

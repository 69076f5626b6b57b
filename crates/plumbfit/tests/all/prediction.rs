use plumbfit::{Control, Interval, Model, NoteKind, PredictOptions, Rows, Unseen, source::Table};

use crate::common::*;

fn predict(model: &Model, table: &Table<'_>, interval: Interval, unseen: Unseen) -> Rows {
    model
        .predict(table, &PredictOptions { interval: Some(interval), unseen, ..Default::default() }, Control::default())
        .unwrap()
}

#[test]
fn rows_stay_aligned_and_each_gap_is_explained() {
    let model = Data::new(1, 90).fit("y ~ log(b) + g");
    let new =
        Table::new().numbers("b", &[2.0, f64::NAN, 2.0, -1.0, 50.0, 2.0]).text("g", &["p", "p", "s", "p", "q", "NA"]);
    let predictions = predict(&model, &new, Interval::Prediction, Unseen::Empty);
    let [first, slope, level, _] = estimates(&model).try_into().unwrap();
    assert_digits(
        &predictions.column("prediction").unwrap(),
        &[first + slope * 2_f64.ln(), f64::NAN, f64::NAN, f64::NAN, first + slope * 50_f64.ln() + level, f64::NAN],
        14,
    );
    assert_eq!(predictions.column("lower").unwrap().iter().filter(|bound| bound.is_finite()).count(), 2);
    assert!(note(&predictions.notes, NoteKind::Missing).contains("3 rows"));
    assert!(note(&predictions.notes, NoteKind::UnseenLevel).contains("\"s\" in `g`"));
    assert!(note(&predictions.notes, NoteKind::Extrapolation).contains("`b` in 2 rows"));
}

#[test]
fn an_unseen_level_can_stand_for_the_average_of_the_training_rows() {
    let model = Data::new(2, 92).fit("y ~ a * g + g:h");
    let new = Table::new().numbers("a", &[0.7; 4]).text("g", &["p", "q", "r", "new"]).text("h", &["v"; 4]);
    let fitted = predict(&model, &new, Interval::Confidence, Unseen::Average).column("prediction").unwrap();
    assert_digits(&fitted[3..], &[(31.0 * fitted[0] + 31.0 * fitted[1] + 30.0 * fitted[2]) / 92.0], 13);
}

#[test]
fn a_new_rows_weight_scales_its_noise() {
    let model = Data::new(3, 90).fit_with("y ~ a", &weighted());
    let squared_margins = |table: &Table<'_>, interval| {
        let bounds = predict(&model, table, interval, Unseen::Empty);
        (
            bounds
                .column("upper")
                .unwrap()
                .iter()
                .zip(bounds.column("prediction").unwrap())
                .map(|(upper, fitted)| (upper - fitted).powi(2))
                .collect::<Vec<_>>(),
            bounds.notes,
        )
    };
    let (weighted, unweighted) =
        (Table::new().numbers("a", &[0.0; 2]).numbers("w", &[1.0, 4.0]), Table::new().numbers("a", &[0.0]));
    let (of_mean, of_rows) =
        (squared_margins(&weighted, Interval::Confidence).0, squared_margins(&weighted, Interval::Prediction).0);
    assert_digits(&[of_rows[0] - of_mean[0]], &[4.0 * (of_rows[1] - of_mean[1])], 13);
    let (assumed, notes) = squared_margins(&unweighted, Interval::Prediction);
    assert_eq!(assumed[0], of_rows[0]);
    note(&notes, NoteKind::Weights);
}

#[test]
fn scoring_the_training_rows_repeats_the_fit() {
    let data = Data::new(4, 200_000);
    let data = data.with("y", |row| data.column("y")[row] + 1e9);
    let model = data.fit("y ~ a + b + g");
    let (score, report) =
        (model.score(&data.table(), &PredictOptions::default(), Control::default()).unwrap(), model.report());
    assert_digits(
        &[score.rmse.unwrap(), score.r_squared.unwrap()],
        &[report.least_squares().unwrap().sigma_ml, report.r_squared.unwrap()],
        11,
    );
    assert_digits(&[score.coverage.unwrap(), score.mae.unwrap()], &[0.95, (2.0 / std::f64::consts::PI).sqrt()], 2);
}

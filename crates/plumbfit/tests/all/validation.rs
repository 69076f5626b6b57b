//! Every shortcut against refitting by brute force.

use plumbfit::{Control, Folds, Method, Model, NoteKind, Options, Test, Tuning, basis::Bases};

use crate::{
    common::*,
    penalties::{FORMULA, tall_and_wide},
};

/// Without standardising, a refit has the same objective as the shortcut.
fn fixed_fits() -> [Options; 5] {
    let penalized = |kind, penalty| Options { penalty: Some(penalty), standardize: false, ..method(kind) };
    [
        penalized(Method::Ridge, 3.0),
        Options { penalize_intercept: true, ..penalized(Method::Ridge, 3.0) },
        Options { prior_sd: Some(0.5), noise_sd: Some(2.0), standardize: false, ..method(Method::Bayes) },
        penalized(Method::Lasso, 0.1),
        weighted(),
    ]
}

fn refitted_rmse(
    data: &Data,
    formula: &str,
    options: &Options,
    fold_of: impl Fn(usize) -> usize,
    folds: std::ops::Range<usize>,
) -> f64 {
    let (mut squares, mut weight) = (0.0, 0.0);
    for fold in folds {
        let [training, held] =
            [false, true].map(|is_held| data.pick((0..data.rows()).filter(|&row| (fold_of(row) == fold) == is_held)));
        for (row, fitted) in predictions(&training.fit_with(formula, options), &held).into_iter().enumerate() {
            squares += held.column("w")[row] * (held.column("y")[row] - fitted).powi(2);
            weight += held.column("w")[row];
        }
    }
    (squares / weight).sqrt()
}

#[test]
fn folds_a_file_and_leave_one_out_equal_refitting() {
    let [tall, wide] = tall_and_wide();
    for (data, methods) in [(tall.pick(0..70), 5), (wide, 4)] {
        for options in &fixed_fits()[..methods] {
            let folded = data
                .with("fold", |row| (row / 4 % 5) as f64)
                .fit_with(FORMULA, &Options { fold_column: Some("fold".into()), ..options.clone() });
            assert_digits(
                &[validation_rmse(&folded)],
                &[refitted_rmse(&data, FORMULA, options, |row| row / 4 % 5, 0..5)],
                8,
            );

            let (training, held) = (data.pick(9..data.rows()), data.pick(0..9));
            let (training, held) = (training.table(), held.table());
            let apart = Model::fit(
                &FORMULA.parse().unwrap(),
                plumbfit::Data { training: &training, validation: Some(&held), test: None },
                options,
                Control::default(),
            )
            .unwrap();
            assert_digits(
                &[validation_rmse(&apart)],
                &[refitted_rmse(&data, FORMULA, options, |row| row / 9, 0..1)],
                8,
            );

            if options.method != Method::Lasso {
                let left_out = data.fit_with(FORMULA, &Options { folds: Some(Folds::LeaveOneOut), ..options.clone() });
                assert_digits(
                    &[validation_rmse(&left_out)],
                    &[refitted_rmse(&data, FORMULA, options, |row| row, 0..data.rows())],
                    8,
                );
            }
        }
    }
}

fn tune(data: &Data, formula: &str, vary: &str, options: &Options) -> (Model, Tuning) {
    plumbfit::tune(formula, &vary.parse().unwrap(), &Bases::default(), &data.table(), options, Control::default())
        .unwrap()
}

/// The raw sextic's eigenvalues span more than an `f64` can tell apart.
#[test]
fn a_search_over_penalties_equals_trying_each_alone() {
    let data = Data::new(1, 60_000).widened(12);
    for (kind, formula) in [(Method::Ridge, FORMULA), (Method::Ridge, "y ~ poly(b, 6)"), (Method::Lasso, FORMULA)] {
        let options = Options {
            penalties: Some(vec![1e-4, 1e-2, 1.0, 1e4]),
            standardize: false,
            folds: Some(Folds::Count(7)),
            ..method(kind)
        };
        for point in tune(&data, formula, "penalty", &options).1.points {
            let alone =
                data.fit_with(formula, &Options { penalty: Some(point.value), penalties: None, ..options.clone() });
            assert_digits(&[point.validation.unwrap()], &[validation_rmse(&alone)], 9);
        }
    }
}

#[test]
fn a_search_over_sizes_equals_trying_each_alone() {
    let data = Data::new(2, 3_000);
    for (formula, options) in [
        ("y ~ poly(b, M) * g + a:h", weighted()),
        ("y ~ h:a + g:ns(b, M) + rbf(a, M)", weighted()),
        ("y ~ poly(a, b, M) + g", Options { folds: Some(Folds::LeaveOneOut), ..method(Method::Ridge) }),
    ] {
        let (best, tuning) = tune(&data, formula, "M=1..4", &options);
        for point in &tuning.points {
            let alone = data.fit_with(
                &formula.replace('M', &point.value.to_string()),
                &Options { folds: options.folds.or(Some(Folds::Count(10))), ..options.clone() },
            );
            assert_digits(&[point.validation.unwrap()], &[validation_rmse(&alone)], 9);
            if point.value == tuning.best {
                assert_digits(
                    &predictions(&Model::from_json(best.to_json().as_bytes()).unwrap(), &data),
                    &predictions(&alone, &data),
                    7,
                );
            }
        }
    }
}

#[test]
fn a_size_that_cannot_be_fitted_has_no_errors_and_stops_no_other() {
    let (_, tuning) = tune(&Data::new(3, 50), "y ~ bs(a, M)", "M=2..4", &weighted());
    assert_eq!(tuning.points.iter().map(|point| point.train.is_some()).collect::<Vec<_>>(), [false, true, true]);
    assert!(note(&tuning.notes, NoteKind::Skipped).starts_with("No fit for 2."));
}

#[test]
fn random_folds_depend_only_on_the_seed_and_the_position() {
    let data = Data::new(4, 100_000);
    let error = |size: usize, seed: u64| {
        validation_rmse(
            &fit("y ~ a + b * g", &data.batches(size), &Options { folds: Some(Folds::Count(5)), seed, ..weighted() })
                .unwrap(),
        )
    };
    assert_digits(&[error(777, 1)], &[error(100_000, 1)], 13);
    assert!((error(777, 2) / error(777, 1) - 1.0).abs() > 1e-9);
    // As many folds as rows can be balanced in only one way.
    let few = data.pick(0..40);
    let [dealt, left_out] = [Folds::Count(40), Folds::LeaveOneOut]
        .map(|folds| validation_rmse(&few.fit_with("y ~ a + g", &Options { folds: Some(folds), ..weighted() })));
    assert_digits(&[dealt], &[left_out], 13);
}

#[test]
fn test_rows_reach_no_fit_no_choice_and_no_knot() {
    let (data, formula) = (Data::new(5, 70_000), "y ~ ns(a, 3) + b + g");
    let tested = data.fit_with(formula, &Options { test: Some(Test::Last(500)), ..method(Method::Lasso) });
    let alone = data.pick(0..69_500).fit_with(formula, &method(Method::Lasso));
    assert_digits(&estimates(&tested), &estimates(&alone), 11);
    let score = alone.score(&data.pick(69_500..70_000).table(), &Default::default(), Control::default()).unwrap();
    assert_digits(&[tested.report().test.as_ref().unwrap().rmse.unwrap()], &[score.rmse.unwrap()], 12);

    // With the mean alone, the two sets' squared errors add up only if they share no row and miss none.
    let report = data
        .with("y", |row| (row % 2) as f64)
        .fit_with("y ~ 0", &Options { test: Some(Test::Share(0.3)), ..Options::default() })
        .report()
        .clone();
    let test = report.test.unwrap();
    assert_eq!(
        (report.rows, test.rows, (report.rss.unwrap() + test.rmse.unwrap().powi(2) * 21_000.0).round()),
        (49_000, 21_000, 35_000.0)
    );
}

#[test]
fn a_row_that_alone_has_a_level_leaves_no_leave_one_out_error() {
    let model = Data::new(6, 30)
        .with("only", |row| f64::from(row == 3))
        .fit_with("y ~ a + only", &Options { folds: Some(Folds::LeaveOneOut), ..weighted() });
    assert_eq!(model.report().validation.as_ref().unwrap().rmse, None);
    note(&model.report().notes, NoteKind::Leverage);
}

use std::sync::atomic::{AtomicUsize, Ordering};

use plumbfit::{
    Control, ErrorKind, Model, Monitor, NoteKind, OnMissing, Options,
    source::{Matrix, Table},
};

use crate::common::*;

#[test]
fn dependent_columns_are_found_at_any_size_and_change_nothing_else() {
    for data in [Data::new(1, 60), Data::new(2, 150_000).widened(6), Data::new(3, 5_000).widened(70)] {
        let (a, b) = (data.column("a"), data.column("b"));
        let more = data
            .with("mix", |row| a[row] / 3.0 + 0.1 * b[row] + 1e3)
            .with("by_level", |row| [0.1, 0.7, 1e3][row % 3])
            .with("same", |_| 0.3);
        for (column, reason) in [
            ("mix", "`mix` follows from `a` and `b`"),
            ("by_level", "`by_level` follows from `g[q]` and `g[r]`"),
            ("same", "`same` is constant"),
        ] {
            let (got, want) = (
                more.fit_with(&format!("y ~ . - mix - by_level - same + {column}"), &weighted()),
                data.fit_with("y ~ .", &weighted()),
            );
            assert!(note(&got.report().notes, NoteKind::Aliased).contains(reason), "{:?}", got.report().notes);
            assert_digits(&std_errors(&got), &[std_errors(&want), vec![f64::NAN]].concat(), 11);
        }
    }
}

#[test]
fn a_perfect_fit_is_found_at_any_size_and_a_near_one_is_not() {
    for data in [Data::new(1, 60), Data::new(2, 600_000)] {
        let signal = |row: usize| 0.3 * data.column("a")[row] + [0.1, 5.7, -3.0][row % 3];
        let perfect = data.with("y", signal).fit("y ~ a + b + g");
        note(&perfect.report().notes, NoteKind::PerfectFit);
        assert_eq!(std_errors(&perfect), [0.0; 5]);

        let near = data.with("y", |row| signal(row) + 1e-9 * data.column("y")[row]).fit("y ~ a + b + g");
        let scaled: Vec<f64> = std_errors(&near).iter().map(|error| error * 1e9).collect();
        assert_digits(&scaled, &std_errors(&data.fit("y ~ a + b + g")), 6);
    }
}

#[test]
fn single_precision_widens_the_test_of_dependence() {
    let data = Data::new(4, 100);
    let values: Vec<f32> = (0..100)
        .flat_map(|row| [data.column("y")[row], data.column("a")[row], data.column("a")[row] / 3.0])
        .map(|value| value as f32)
        .collect();
    let model = plumbfit::fit("y ~ .", &Table::new().matrix(["y", "a", "third"], Matrix::by_rows(&values, 3))).unwrap();
    assert_eq!(model.report().coefficient("third").unwrap().estimate, None);
}

#[test]
fn the_shortest_solution_fits_as_well_and_has_no_part_along_a_dependence() {
    let data = Data::new(5, 80);
    let data = data.with("c", |row| 2.0 * data.column("a")[row] - 4.0 * data.column("b")[row] + 7.0);
    let (shortest, dropped) = (
        data.fit_with("y ~ a + b + c + w", &Options { min_norm: true, ..Options::default() }),
        data.fit("y ~ a + b + c + w"),
    );
    let ([first, a, b, c, w], want) = (estimates(&shortest).try_into().unwrap(), estimates(&dropped));
    assert_digits(&[first + 7.0 * c, a + 2.0 * c, b - 4.0 * c, w], &[want[0], want[1], want[2], want[4]], 12);
    assert!((2.0 * a - 4.0 * b - c).abs() < 1e-13);
    assert_digits(&std_errors(&shortest), &[f64::NAN, f64::NAN, f64::NAN, f64::NAN, std_errors(&dropped)[4]], 14);
}

#[test]
fn with_fewer_rows_than_columns_the_first_columns_fit_them_all() {
    let model = Data::new(6, 12).widened(90).fit("y ~ . - g - h");
    assert_eq!(
        estimates(&model).iter().map(|estimate| estimate.is_finite()).collect::<Vec<_>>(),
        [vec![true; 12], vec![false; 83]].concat()
    );
    assert_eq!(model.report().least_squares().map(|fit| (fit.df_residual, fit.sigma)), Some((0, None)));
}

#[test]
fn two_large_factors_give_the_fit_of_their_spelled_out_indicators() {
    let data = Data::new(7, 6_000);
    let data = data.with("first", |row| (row % 401) as f64).with("second", |row| (row * 7 % 263) as f64);
    let mut spelled = data.clone();
    for (name, count) in [("first", 401), ("second", 263)] {
        spelled.numbers.extend((1..count).map(|level| {
            (
                format!("{name}{level}"),
                data.column(name).iter().map(|&cell| f64::from(cell == f64::from(level))).collect(),
            )
        }));
    }
    let want = spelled.fit_with("y ~ . - b - n - g - h - first - second", &weighted());
    assert_same_fit(&data.fit_with("y ~ a + factor(first) + factor(second)", &weighted()), &want, 10);
}

#[test]
fn incomplete_and_weightless_rows_count_as_if_absent() {
    let data = Data::new(8, 3_000);
    let holed = data
        .with("a", |row| if row % 7 == 0 { f64::NAN } else { data.column("a")[row] })
        .with("w", |row| if row % 5 == 0 { 0.0 } else { data.column("w")[row] });
    let model = holed.fit_with("y ~ a * g", &weighted());
    assert_same_fit(
        &model,
        &data.pick((0..3_000).filter(|row| row % 7 != 0 && row % 5 != 0)).fit_with("y ~ a * g", &weighted()),
        13,
    );
    assert_eq!(
        note(&model.report().notes, NoteKind::Missing),
        "Dropped 429 of 3000 rows for missing values in `a` (429)."
    );
    assert!(
        holed
            .error("y ~ a", &Options { on_missing: OnMissing::Error, ..Options::default() })
            .starts_with("row 1: the value of `a` is missing")
    );
}

#[test]
fn impossible_values_are_refused_with_their_row() {
    let data = Data::new(9, 2_000);
    let counted = Options { frequency: Some("n".into()), ..weighted() };
    for (column, value, words) in [
        ("a", f64::INFINITY, "row 1235: column `a` is infinite"),
        ("w", -1.0, "row 1235: column `w` holds weights"),
        ("n", 0.5, "row 1235: column `n` counts rows"),
        ("a", 1e200, "`a` is too large or too small"),
    ] {
        let error = data
            .with(column, |row| if row == 1234 { value } else { data.column(column)[row] })
            .error("y ~ a", &counted);
        assert!(error.contains(words), "{error}");
    }
    assert!(
        data.with("a", |row| 1e-200 * data.column("a")[row])
            .error("y ~ a", &counted)
            .contains("too large or too small")
    );
}

#[test]
fn numbers_that_came_as_text_do_not_become_a_factor_unasked() {
    let table = || Table::new().numbers("y", &[1.0, 2.0, 4.0, 3.0]).text("x", &["1.5", "2.5", "?", "1.5"]);
    assert!(plumbfit::fit("y ~ x", &table()).unwrap_err().to_string().contains("numbers, apart from \"?\""));
    assert_eq!(estimates(&plumbfit::fit("y ~ factor(x)", &table()).unwrap()), [2.0, 0.0, 2.0]);
}

#[test]
fn a_monitor_can_stop_a_fit() {
    struct Impatient(AtomicUsize);
    impl Monitor for Impatient {
        fn interrupted(&self) -> bool {
            self.0.fetch_add(1, Ordering::Relaxed) > 10
        }
    }
    let (data, monitor) = (Data::new(10, 500_000), Impatient(AtomicUsize::new(0)));
    let error = Model::fit(
        &"y ~ .".parse().unwrap(),
        &data.table(),
        &Options::default(),
        Control { threads: 4.try_into().ok(), monitor: Some(&monitor) },
    );
    assert_eq!(error.unwrap_err().kind(), ErrorKind::Interrupted);
}

/// An analysis of variance needs the products of all columns, so it takes the other way to the same fit.
#[test]
fn a_factor_of_many_levels_is_eliminated_without_changing_the_fit() {
    let data = Data::new(21, 3_000);
    let data = data.with("id", |row| (row * row % 701) as f64).with("year", |row| 1e9 + data.column("b")[row]);
    let data = data
        .with("half", |row| (data.column("id")[row] / 2.0).floor())
        .with("exact", |row| 3.0 + data.column("a")[row] + data.column("id")[row]);
    let weighted = Options { weights: Some("w".into()), frequency: Some("n".into()), ..Options::default() };
    for (formula, options) in [
        ("y ~ factor(id)", Options::default()),
        ("y ~ a + factor(id, ref=25) + year", weighted.clone()),
        ("y ~ g * a + factor(id) + h + poly(b, 5)", weighted),
        ("y ~ half + factor(id) + a", Options::default()),
        ("exact ~ a + factor(id)", Options::default()),
    ] {
        let whole = Options { anova: Some(plumbfit::Anova::Sequential), ..options.clone() };
        let [ours, theirs] = [options, whole].map(|options| data.fit_with(formula, &options));
        let [mut ours_json, mut theirs_json] =
            [&ours, &theirs].map(|model| serde_json::to_value(model.report()).unwrap());
        for report in [&mut ours_json, &mut theirs_json] {
            report.as_object_mut().unwrap().remove("anova");
        }
        assert!(ours.report().coefficients.len() > 350);
        assert_same_numbers(&ours_json, &theirs_json, formula);
    }
}

fn assert_same_numbers(ours: &serde_json::Value, theirs: &serde_json::Value, place: &str) {
    use serde_json::Value::{Array, Number, Object};
    match (ours, theirs) {
        (Number(a), Number(b)) => {
            let (a, b) = (a.as_f64().unwrap(), b.as_f64().unwrap());
            assert!((a - b).abs() <= 1e-9 * b.abs(), "{place}: {a} is not {b}");
        }
        (Array(a), Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).for_each(|(a, b)| assert_same_numbers(a, b, place))
        }
        (Object(a), Object(b)) if a.len() == b.len() => {
            a.iter().for_each(|(key, a)| assert_same_numbers(a, &b[key], &format!("{place}, {key}")))
        }
        _ => assert_eq!(ours, theirs, "{place}"),
    }
}

use plumbfit::{Anova, Control, Formula, Model, NoteKind, Options, PredictOptions, StdErrors, Test};

use crate::common::*;

fn has_uneven_note(data: &Data, formula: &str, options: &Options) -> bool {
    let notes = data
        .fit_with(formula, options)
        .residuals(&data.table(), &Default::default(), Control::default())
        .unwrap()
        .notes;
    notes.iter().any(|note| note.kind == NoteKind::Heteroskedastic)
}

#[test]
fn studentized_residuals_and_cooks_distances_are_those_of_refits() {
    let (data, formula) = (Data::new(1, 40), "y ~ a * g + b");
    let model = data.fit_with(formula, &weighted());
    let rows = model.residuals(&data.table(), &Default::default(), Control::default()).unwrap();
    let [fitted, residual, hat, studentized, cook] =
        ["fitted", "residual", "leverage", "studentized", "cooks_distance"].map(|name| rows.column(name).unwrap());
    let (sigma, weights) = (|model: &Model| model.report().least_squares().unwrap().sigma.unwrap(), data.column("w"));
    for row in [0, 17, 39] {
        let without = data.pick((0..40).filter(|&other| other != row)).fit_with(formula, &weighted());
        let moved: f64 = predictions(&without, &data)
            .iter()
            .zip(&fitted)
            .zip(weights)
            .map(|((new, old), weight)| weight * (new - old).powi(2))
            .sum();
        let want = [
            residual[row] * weights[row].sqrt() / (sigma(&without) * (1.0 - hat[row]).sqrt()),
            moved / (7.0 * sigma(&model).powi(2)),
        ];
        assert_digits(&[studentized[row], cook[row]], &want, 10);
    }
    assert!(rows.notes.is_empty());
    let others = model.residuals(&Data::new(2, 40).table(), &Default::default(), Control::default()).unwrap();
    assert!(note(&others.notes, NoteKind::OtherRows).contains("40"));
}

#[test]
fn uneven_variance_is_noted_when_it_is_clear_and_large() {
    let alarms = (0..100).filter(|&seed| has_uneven_note(&Data::new(seed, 200), "y ~ a + b + g", &Options::default()));
    assert!(alarms.count() <= 4);
    let (data, random) = (Data::new(1, 200_000), &mut seeded(2));
    let mut noisy = |sd: &dyn Fn(f64) -> f64| {
        data.with("y", |row| 1e9 + data.column("b")[row] + sd(data.column("b")[row]) * normal(random))
    };
    let funnel = noisy(&|b| b).with("w", |row| data.column("b")[row].powi(-2));
    assert!(has_uneven_note(&funnel, "y ~ b", &Options::default()) && !has_uneven_note(&funnel, "y ~ b", &weighted()));
    assert!(has_uneven_note(&noisy(&|b| 1.0 + (b - 5.0).abs()), "y ~ b", &Options::default()));
    assert!(!has_uneven_note(&noisy(&|b| 1.0 + 0.01 * b), "y ~ b", &Options::default()));
}

#[test]
fn a_survey_of_many_rows_keeps_the_extremes_and_the_whole_distribution() {
    let data = Data::new(3, 400_000);
    let data = data.with("y", |row| data.column("y")[row] + if row == 312_345 { 40.0 } else { 0.0 });
    let model = data.fit_with("y ~ a + b + g", &Options { test: Some(Test::Last(50_000)), ..Options::default() });
    let [found, again] = [1, 3].map(|threads| {
        model
            .diagnose(
                &data.table(),
                &["b", "g"],
                Control { threads: std::num::NonZeroUsize::new(threads), monitor: None },
            )
            .unwrap()
    });
    assert_eq!(format!("{found:?}"), format!("{again:?}"));
    assert_eq!((found.rows, found.sample.len(), &*found.influential[0].place), (350_000, 1_500, "row 312346"));
    assert_eq!(found.influential[0].values, [data.column("b")[312_345], 0.0]);
    assert!(found.extremes.iter().any(|case| case.residual > 35.0) && found.notes.is_empty());
    assert_digits(&found.within, &[0.6827, 0.9545, 0.9973], 2);
    assert!(
        found
            .quantiles
            .iter()
            .filter(|[normal, _]| normal.abs() < 3.0)
            .all(|[normal, own]| (normal - own).abs() < 0.06)
    );
    assert!(found.quantiles.len() < 1_000 && found.quantiles.last().unwrap()[1] > 35.0);
}

#[test]
fn an_effect_holds_numbers_at_their_means_and_averages_factors() {
    let data = Data::new(4, 200);
    let model = data.fit_with("log(b) ~ a * g + sqrt(n) + h", &weighted());
    let weight: f64 = data.column("w").iter().sum();
    let mean = data.column("n").iter().zip(data.column("w")).map(|(n, w)| n * w / weight).sum::<f64>();
    let effect = model.effect("A", &Default::default(), Control::default()).unwrap();
    let (grid, predicted) = (effect.column("a").unwrap(), effect.column("prediction").unwrap());
    assert_eq!(grid[100], data.column("a").iter().copied().fold(f64::MIN, f64::max));
    let everyone = predictions(&model, &data.with("a", |_| grid[30]).with("n", |_| mean));
    assert_digits(&[predicted[30]], &[everyone.iter().zip(data.column("w")).map(|(y, w)| y * w / weight).sum()], 12);
    let own =
        model.effect("a", &PredictOptions { original_scale: true, ..Default::default() }, Control::default()).unwrap();
    assert_digits(&[own.column("upper").unwrap()[30]], &[effect.column("upper").unwrap()[30].exp()], 14);
    assert!(
        model.effect("b", &Default::default(), Control::default()).unwrap_err().to_string().contains("no column `b`")
    );
}

#[test]
fn the_original_scale_undoes_each_response() {
    let data = Data::new(5, 30);
    let own = PredictOptions { original_scale: true, ..Default::default() };
    for response in ["log(b)", "log10(b + 3)", "log1p(b / 10)", "sqrt(2 * b)", "I(b^(1/3))", "log2(b) - 1"] {
        let model = data.fit(&format!("{response} ~ I({response} + 0)"));
        assert_digits(
            &model.predict(&data.table(), &own, Control::default()).unwrap().column("prediction").unwrap(),
            data.column("b"),
            12,
        );
        assert!(model.score(&data.table(), &own, Control::default()).unwrap().rmse.unwrap() < 1e-12);
    }
    for formula in ["exp(b) ~ a", "log(100 - b) ~ a", "log(b / w) ~ a", "log(b^2) ~ a"] {
        assert!(data.fit(formula).predict(&data.table(), &own, Control::default()).is_err());
    }
}

#[test]
fn robust_errors_keep_their_digits_whatever_the_offset_and_count_repeated_rows() {
    let data = Data::new(6, 300).with("c", |row| (row % 25) as f64);
    let data = data.with("b", |row| (data.column("b")[row] * 1024.0).round() / 1024.0);
    let (far, repeated) = (
        data.with("b", |row| data.column("b")[row] + 2e3),
        data.pick((0..300).flat_map(|row| vec![row; data.column("n")[row] as usize])),
    );
    for options in [Options { se: StdErrors::Hc3, ..weighted() }, Options { cluster: Some("c".into()), ..weighted() }] {
        let last = |data: &Data| {
            let model = data.fit_with("y ~ g + poly(b, 3)", &options);
            [std_errors(&model)[5], model.report().least_squares().unwrap().f_statistic.unwrap()]
        };
        assert_digits(&last(&far), &last(&data), 10);
        let counted = data.fit_with("y ~ a * g", &Options { frequency: Some("n".into()), ..options.clone() });
        assert_same_fit(&counted, &repeated.fit_with("y ~ a * g", &options), 11);
    }
}

#[test]
fn each_adjusted_test_is_that_of_two_fits_even_with_an_empty_cell() {
    let all = Data::new(7, 120).widened(12);
    let options = Options { anova: Some(Anova::Adjusted), ..weighted() };
    for data in [all.pick((0..120).filter(|row| row % 6 != 5)), all] {
        let rss =
            |terms: &str| data.fit_with(&format!("y ~ poly(x0, x1, 4) + {terms}"), &weighted()).report().rss.unwrap();
        let tests = data.fit_with("y ~ poly(x0, x1, 4) + a * g + g * h", &options).report().anova.clone();
        let want = [
            rss("g * h") - rss("a + g * h"),
            rss("a + h") - rss("a + g + h"),
            rss("a * g") - rss("a * g + h"),
            rss("a + g * h") - rss("a * g + g * h"),
        ];
        assert_digits(&tests[1..5].iter().map(|test| test.sum_sq).collect::<Vec<_>>(), &want, 8);
        assert_eq!(tests[0].name, "poly(x0, x1, 4)");
        assert_eq!((&*tests[5].name, tests[5].df), ("g:h", if data.rows() == 120 { 2 } else { 1 }));
    }
}

#[test]
fn a_comparison_shares_its_rows_and_tests_only_what_nests() {
    let data = Data::new(8, 200);
    let data = data.with("a", |row| if row % 10 == 0 { f64::NAN } else { data.column("a")[row] });
    let complete = data.pick((0..200).filter(|row| row % 10 != 0));
    // The second list spells one product in two ways, so its models cannot share their sums.
    for last in ["y ~ n + g + a", "y ~ n:a + a + n"] {
        let texts = ["y ~ a:n + b", "y ~ b", "y ~ ns(b, 3)", last];
        let formulas: Vec<Formula> = texts.iter().map(|text| text.parse().unwrap()).collect();
        let comparison = plumbfit::compare(&formulas, &data.table(), &weighted(), Control::default()).unwrap();
        assert_eq!(
            (comparison.rows, comparison.models.iter().map(|model| model.df).collect()),
            (180, vec![None, Some(1), Some(2), None])
        );
        let (larger, smaller) = (complete.fit_with(texts[0], &weighted()), complete.fit_with(texts[1], &weighted()));
        let t = larger.report().coefficient("a:n").unwrap().statistic.unwrap();
        assert_digits(
            &[comparison.models[1].rss.unwrap(), comparison.models[1].f_statistic.unwrap()],
            &[smaller.report().rss.unwrap(), t * t],
            10,
        );
    }
}

use plumbfit::{Anova, Control, Interval, Method, Model, NoteKind, Options, PredictOptions, StdErrors, source::Table};

use crate::common::*;

fn by(columns: &[&str], options: &Options) -> Options {
    Options { by: columns.iter().map(|&column| column.into()).collect(), ..options.clone() }
}

#[test]
fn each_group_equals_the_fit_to_its_own_rows() {
    let data = Data::new(1, 3_000).with("k", |row| (row * 7 % 11) as f64).with("c", |row| (row / 5 % 40) as f64);
    let bounds = PredictOptions { interval: Some(Interval::Prediction), ..Default::default() };
    for options in [
        Options { anova: Some(Anova::Adjusted), ..weighted() },
        Options { se: StdErrors::Hc3, frequency: Some("n".into()), ..weighted() },
        Options { cluster: Some("c".into()), ..Options::default() },
        method(Method::Bayes),
    ] {
        let saved = data.fit_with("y ~ a * g + b", &by(&["k", "h"], &options)).to_json();
        let model = Model::from_json(saved.as_bytes()).unwrap();
        let upper = model.predict(&data.table(), &bounds, Control::default()).unwrap().column("upper").unwrap();
        assert_eq!(
            model.report().groups.iter().map(|group| &*group.name).take(5).collect::<Vec<_>>(),
            ["0,u", "0,v", "1,u", "1,v", "2,u"]
        );
        assert_eq!(model.report().groups[21].name, "10,v");
        for group in model.report().groups.iter().step_by(5) {
            let is_own = |&row: &usize| {
                data.column("k")[row].to_string() == group.key[0] && data.factors[1].1[row] == group.key[1]
            };
            let rows: Vec<usize> = (0..data.rows()).filter(is_own).collect();
            let own = data.pick(rows.clone());
            let alone = own.fit_with("y ~ a * g + b", &options);
            let digits = if options.method == Method::Bayes { 6 } else { 11 };
            assert_digits(
                &group.fit.coefficients.iter().map(|row| row.estimate.unwrap()).collect::<Vec<_>>(),
                &estimates(&alone),
                digits,
            );
            assert_digits(
                &group.fit.coefficients.iter().map(|row| row.std_error.unwrap()).collect::<Vec<_>>(),
                &std_errors(&alone),
                digits,
            );
            assert_eq!((group.fit.rows, group.fit.anova.len()), (alone.report().rows, alone.report().anova.len()));
            let want = alone.predict(&own.table(), &bounds, Control::default()).unwrap().column("upper").unwrap();
            assert_digits(&rows.iter().map(|&row| upper[row]).collect::<Vec<_>>(), &want, digits - 2);
        }
    }
}

#[test]
fn each_group_chooses_its_own_penalty() {
    let data = Data::new(2, 400).with("f", |row| (row / 2 % 4) as f64);
    let options = Options { fold_column: Some("f".into()), ..method(Method::Lasso) };
    let model = data.fit_with("y ~ a + b + n", &by(&["h"], &options));
    let alone = data.pick((1..400).step_by(2)).fit_with("y ~ a + b + n", &options);
    assert_digits(&[model.report().groups[1].fit.penalty().unwrap()], &[alone.report().penalty().unwrap()], 10);
}

#[test]
fn a_group_too_small_has_nulls_and_a_reason_and_no_prediction() {
    let (x, y) = ([1.0, 2.0, 3.0, 1.0, 5.0, 1.0, 2.0, 4.0], [3.0, 5.0, 8.0, 4.0, f64::NAN, 3.0, 6.0, 11.0]);
    let table = Table::new().numbers("x", &x).numbers("y", &y).text("k", &["a", "a", "a", "b", "c", "", "", "NA"]);
    let saved = fit("y ~ x", &table, &by(&["k"], &Options::default())).unwrap().to_json();
    let model = Model::from_json(saved.as_bytes()).unwrap();
    let groups = &model.report().groups;
    let counts: Vec<_> = groups.iter().map(|group| (&*group.name, group.fit.rows, group.fit.rows_dropped)).collect();
    assert_eq!(counts, [("a", 3, 0), ("b", 1, 0), ("c", 0, 1), ("", 3, 0)]);
    assert!(groups[1].fit.coefficients.iter().all(|row| row.estimate.is_none()));
    assert!(note(&groups[1].fit.notes, NoteKind::Unfitted).contains("1 row cannot determine 2 coefficients"));
    assert!(note(&model.report().notes, NoteKind::Unfitted).contains(r#"such a note in "c""#));

    let new = Table::new().numbers("x", &[2.0; 4]).text("k", &["b", "a", "z", ""]);
    let rows = model.predict(&new, &PredictOptions::default(), Control::default()).unwrap();
    assert_digits(&rows.column("prediction").unwrap(), &[f64::NAN, 16.0 / 3.0, f64::NAN, 81.0 / 14.0], 13);
    assert!(note(&rows.notes, NoteKind::UnseenLevel).contains("2 rows"));
}

#[test]
fn groups_that_span_several_parts_are_the_same_on_any_threads() {
    let data = Data::new(3, 40_000).widened(120).with("k", |row| (row * 31 % 50) as f64);
    let names: Vec<String> = (0..120).map(|j| format!("x{j}")).collect();
    let formula = format!("y ~ a + I({})", names.join("+")).parse().unwrap();
    let [one, three] = [1, 3].map(|threads| {
        let control = Control { threads: std::num::NonZeroUsize::new(threads), monitor: None };
        Model::fit(&formula, &data.table(), &by(&["k"], &weighted()), control).unwrap()
    });
    assert_eq!(one.report(), three.report());
    let alone = data.pick((0..40_000).step_by(50)).fit_with(&formula.to_string(), &weighted());
    assert_digits(&[one.report().groups[0].fit.rss.unwrap()], &[alone.report().rss.unwrap()], 12);
}

#[test]
fn a_level_that_a_group_lacks_has_no_effect_and_another_reference_is_noted() {
    let data = Data::new(4, 120).pick((0..120).filter(|row| row % 6 != 3));
    let model = data.fit_with("y ~ g", &by(&["h"], &Options::default()));
    let effect = model.effect("g", &Default::default(), Control::default()).unwrap().column("prediction").unwrap();
    assert_eq!(
        effect.iter().map(|value| value.is_nan()).collect::<Vec<_>>(),
        [false, false, false, true, false, false]
    );
    assert!(note(&model.report().notes, NoteKind::Levels).contains(r#"group "v" lacks "p", and has "q""#));
}

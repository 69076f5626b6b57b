//! Descent, the perceptron and logistic regression.

use plumbfit::{Details, Folds, Method, Model, NoteKind, Options, Solver};

use crate::common::*;

fn by(solver: Solver) -> Options {
    Options { solver, ..weighted() }
}

fn classifier(model: &Model) -> &plumbfit::Classifier {
    let Details::Classifier(details) = &model.report().details else { panic!("not a classifier") };
    details
}

#[test]
fn batch_descent_reaches_the_exact_answer() {
    for seed in 0..5 {
        let (data, formula) = (Data::new(seed, 200), "y ~ a * g + b");
        for exact in [weighted(), Options { penalty: Some(3.0), ..method(Method::Ridge) }, method(Method::Ridge)] {
            let descended = data.fit_with(formula, &Options { solver: Solver::Gd, ..exact.clone() });
            assert_digits(&estimates(&descended), &estimates(&data.fit_with(formula, &exact)), 6);
        }
    }
}

#[test]
fn the_one_row_gradients_add_up_to_the_batch_gradient() {
    let data = Data::new(1, 50);
    let step = |solver, batch_size, rate| {
        let options = Options { textbook: true, epochs: Some(1), learning_rate: Some(rate), batch_size, ..by(solver) };
        estimates(&data.fit_with("y ~ a + b + g", &options))
    };
    assert_digits(&step(Solver::Sgd, Some(50), 1e-6), &step(Solver::Gd, None, 1e-6), 12);
    assert_digits(&step(Solver::Sgd, None, 1e-14), &step(Solver::Gd, None, 1e-14), 6);
}

#[test]
fn sgd_comes_close_on_sorted_rows_that_do_not_fit_its_buffer() {
    let data = Data::new(2, 20_000);
    let mut order: Vec<usize> = (0..data.rows()).collect();
    order.sort_by(|&a, &b| data.column("y")[a].total_cmp(&data.column("y")[b]));
    let (sorted, formula) = (data.pick(order), "y ~ a + b + g");
    let exact = data.fit_with(formula, &weighted()).report().clone();
    let least = exact.rss.unwrap();
    let options = Options { buffer: Some(200_000), ..by(Solver::Sgd) };
    let found = sorted.fit_with(formula, &options).report().clone();
    assert_digits(&[found.rss.unwrap(), found.r_squared.unwrap()], &[least, exact.r_squared.unwrap()], 10);
    // Without the conjugate gradients, all depends on the shuffling.
    let options = Options { tolerance: Some(0.0), epochs: Some(2), ..options };
    let model = sorted.fit_with(formula, &options);
    assert!((least..1.01 * least).contains(&model.report().rss.unwrap()));
    assert_eq!(model.report(), sorted.fit_with(formula, &options).report());
    assert_ne!(model.report(), sorted.fit_with(formula, &Options { seed: 1, ..options }).report());
}

#[test]
fn divergence_is_an_error_and_running_out_of_epochs_a_note() {
    let data = Data::new(3, 100);
    for solver in [Solver::Gd, Solver::Sgd] {
        let options = Options { textbook: true, learning_rate: Some(10.0), ..by(solver) };
        assert!(data.error("y ~ a + b", &options).contains("--learning-rate"));
        let short = data.fit_with("y ~ a * b", &Options { epochs: Some(1), ..by(solver) });
        assert!(note(&short.report().notes, NoteKind::NotConverged).contains("--epochs"));
    }
}

#[test]
fn the_perceptron_keeps_within_its_bound_on_mistakes() {
    const MARGIN: f64 = 0.1;
    for seed in 0..20 {
        let random = &mut seeded(seed);
        let data = Data::new(seed, 300).with("a", |_| normal(random)).with("b", |_| normal(random));
        let (a, b, w) = (data.column("a"), data.column("b"), [0.2 * normal(random), normal(random), 1.0]);
        let distance = |row: usize| (w[0] + w[1] * a[row] + w[2] * b[row]) / w[0].hypot(w[1]).hypot(w[2]);
        let radius_squared = (0..300).map(|row| 1.0 + a[row] * a[row] + b[row] * b[row]).fold(0.0, f64::max);
        let apart =
            data.with("y", |row| distance(row).signum()).pick((0..300).filter(|&row| distance(row).abs() >= MARGIN));
        let model =
            apart.fit_with("y ~ a + b", &Options { method: Method::Perceptron, textbook: true, ..Options::default() });
        assert!(model.report().iteration.unwrap().converged && classifier(&model).error_rate == 0.0);
        assert!(classifier(&model).updates.unwrap() as f64 <= radius_squared / (MARGIN * MARGIN));
    }
}

#[test]
fn a_classifiers_validation_is_that_of_fits_without_each_fold() {
    let (data, formula) = (Data::new(4, 600), "h ~ a + b + g");
    let (mut wrong, mut surprise) = (0.0, 0.0);
    for fold in [1.0, 2.0, 3.0] {
        let [rest, held] =
            [false, true].map(|is_in| data.pick((0..600).filter(|&row| (data.column("n")[row] == fold) == is_in)));
        let model = rest.fit_with(formula, &Options { method: Method::Logistic, ..Options::default() });
        let score = model.score(&held.table(), &Default::default(), Default::default()).unwrap();
        wrong += score.error_rate.unwrap() * score.rows as f64 / 600.0;
        surprise += score.cross_entropy.unwrap() * score.rows as f64 / 600.0;
    }
    let options = Options { method: Method::Logistic, fold_column: Some("n".into()), ..Options::default() };
    let validation = data.fit_with(formula, &options).report().validation.clone().unwrap();
    assert_digits(&[validation.error_rate.unwrap(), validation.cross_entropy.unwrap()], &[wrong, surprise], 10);
}

#[test]
fn every_iterative_model_is_saved_whole() {
    let data = Data::new(5, 300);
    let penalized =
        Options { penalties: Some(vec![1.0, 10.0]), folds: Some(Folds::Count(3)), ..method(Method::Logistic) };
    for (formula, options) in [
        ("y ~ a + g", by(Solver::Gd)),
        ("y ~ a + g", by(Solver::Sgd)),
        ("g ~ a + h", method(Method::Logistic)),
        ("g ~ a + h", penalized),
        ("g ~ a + h", Options { epochs: Some(5), ..method(Method::Perceptron) }),
    ] {
        let model = data.fit_with(formula, &options);
        let opened = Model::from_json(model.to_json().as_bytes()).unwrap();
        let predict =
            |model: &Model| model.predict(&data.table(), &Default::default(), Default::default()).unwrap().batches;
        assert_eq!((opened.report(), predict(&opened)), (model.report(), predict(&model)));
    }
}

#[test]
fn separation_by_one_level_names_it() {
    let data = Data::new(6, 400);
    let data = data.with("c", |row| f64::from(row < 20)).with("y", |row| f64::from(row < 20 || row % 3 == 0));
    let model = data.fit_with("y ~ a + c", &Options { tolerance: Some(1e-3), ..method(Method::Logistic) });
    let message = note(&model.report().notes, NoteKind::Separation);
    assert!(message.contains("`c`") && !message.contains("`a`"), "{message}");
    assert!(!model.report().iteration.unwrap().converged);
}

#[test]
fn sgd_finds_what_nearly_dependent_columns_hide() {
    let data = Data::new(7, 2_000).with("t", |row| 1.7e9 + 43.0 * row as f64).with("c", |row| (row % 2) as f64);
    let data = data.with("y", |row| data.column("a")[row] + (row as f64 - 1e3) / 100.0 * ((row % 2) as f64 - 0.5));
    for formula in ["y ~ t * factor(c)", "y ~ t + t^2", "I(y + 1e9) ~ 0 + t + g", "y ~ b + I(2 * b) + g"] {
        let [least, found] =
            [Solver::Exact, Solver::Sgd].map(|solver| data.fit_with(formula, &by(solver)).report().rss.unwrap());
        assert!(found < 1.001 * least, "{formula}: {found} for {least}");
    }
}

#[test]
fn true_is_one_class_however_it_is_spelled_and_a_new_class_gets_a_note() {
    let table = |classes| plumbfit::source::Table::new().numbers("x", &[1.0, 2.0, 3.0, 4.0]).text("y", classes);
    let model = fit(
        "y ~ x",
        &table(&["FALSE", "FALSE", "TRUE", "TRUE"]),
        &Options { method: Method::Perceptron, ..Options::default() },
    )
    .unwrap();
    let score = model.score(&table(&["0", "False", "true", "maybe"]), &Default::default(), Default::default()).unwrap();
    assert_eq!(score.error_rate, Some(0.25));
    assert!(note(&score.notes, NoteKind::UnseenLevel).contains("1 row of a class"));
}

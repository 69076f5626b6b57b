use plumbfit::{Details, Method, Model, Options};

use crate::common::*;

/// Data that is summed, and data so wide that its rows are kept.
pub fn tall_and_wide() -> [Data; 2] {
    [Data::new(1, 300).widened(30), Data::new(2, 30).widened(2_100)]
}

pub const FORMULA: &str = "y ~ . - n - h + g:a";

/// Each coded column of [`FORMULA`] by name, with its sⱼ.
fn columns(data: &Data, standardize: bool) -> Vec<(String, Vec<f64>, f64)> {
    let weights = data.column("w");
    let mean = |values: &mut dyn Iterator<Item = f64>| {
        values.zip(weights).map(|(value, weight)| value * weight).sum::<f64>() / weights.iter().sum::<f64>()
    };
    let scaled = |name: String, values: Vec<f64>| {
        let center = mean(&mut values.iter().copied());
        let deviation = mean(&mut values.iter().map(|value| (value - center).powi(2))).sqrt();
        (name, values, if standardize { deviation } else { 1.0 })
    };
    let mut columns: Vec<_> = data
        .numbers
        .iter()
        .filter(|(name, _)| !["y", "w", "n"].contains(&&**name))
        .map(|(name, values)| scaled(name.clone(), values.clone()))
        .collect();
    for (index, level) in ["p", "q", "r"].into_iter().enumerate() {
        let indicator: Vec<f64> = (0..data.rows()).map(|row| f64::from(row % 3 == index)).collect();
        columns.push(scaled(
            format!("a:g[{level}]"),
            indicator.iter().zip(data.column("a")).map(|(is, a)| is * a).collect(),
        ));
        columns.push((format!("g[{level}]"), indicator, 1.0));
    }
    columns
}

/// The conditions under which the documented objective is least.
fn assert_optimal(data: &Data, model: &Model, options: &Options) {
    let Details::Penalized(fit) = &model.report().details else { panic!() };
    let weights = data.column("w");
    let lambda = fit.penalty * if options.method == Method::Ridge { 1.0 } else { weights.iter().sum() };
    let residuals: Vec<f64> =
        predictions(model, data).iter().zip(data.column("y")).map(|(fitted, y)| y - fitted).collect();
    let intercept = ("(Intercept)".to_owned(), vec![1.0; data.rows()], f64::from(options.penalize_intercept));
    for (name, values, scale) in columns(data, options.standardize).into_iter().chain([intercept]) {
        let slope = model.report().coefficient(&name).unwrap().estimate.unwrap();
        let pull = (0..data.rows()).map(|row| weights[row] * values[row] * residuals[row]).sum::<f64>()
            - lambda * (1.0 - fit.l1_ratio) * scale * scale * slope;
        let bound = lambda * fit.l1_ratio * scale;
        let excess = if slope == 0.0 { pull.abs() - bound } else { (pull - bound.copysign(slope)).abs() };
        assert!(excess < 1e-6, "{name} is {excess:e} from its optimum under {options:?}");
    }
    assert_digits(
        &[model.report().rss.unwrap()],
        &[residuals.iter().zip(weights).map(|(residual, weight)| weight * residual * residual).sum()],
        9,
    );
    assert!(model.report().iteration.unwrap().converged);
}

#[test]
fn each_method_minimises_its_objective() {
    for data in tall_and_wide() {
        for (kind, penalty) in [(Method::Ridge, 20.0), (Method::Lasso, 0.05), (Method::ElasticNet, 0.1)] {
            for (standardize, penalize_intercept) in [(true, false), (false, false), (true, true)] {
                let options = Options { penalty: Some(penalty), standardize, penalize_intercept, ..method(kind) };
                assert_optimal(&data, &data.fit_with(FORMULA, &options), &options);
            }
            assert_optimal(&data, &data.fit_with(FORMULA, &method(kind)), &method(kind));
        }
    }
}

#[test]
fn default_results_do_not_depend_on_units() {
    for data in tall_and_wide() {
        let rescaled = data
            .with("b", |row| 1e9 * data.column("b")[row] + 1e11)
            .with("x0", |row| 1e-9 * data.column("x0")[row])
            .with("y", |row| 1e3 * data.column("y")[row]);
        // The elastic net's two penalties scale differently with the response, by its definition.
        for kind in [Method::Ridge, Method::Lasso, Method::Bayes] {
            let [got, want] = [(&rescaled, 1e3), (&data, 1.0)].map(|(data, unit)| {
                predictions(&data.fit_with(FORMULA, &method(kind)), data)
                    .iter()
                    .map(|value| 100.0 + value / unit)
                    .collect::<Vec<_>>()
            });
            assert_digits(&got, &want, 7);
        }
    }
}

#[test]
fn without_a_penalty_each_method_is_least_squares() {
    let (data, formula) = (Data::new(3, 100), "y ~ poly(b, 7) + a");
    for kind in [Method::Ridge, Method::Lasso, Method::ElasticNet] {
        assert_digits(
            &estimates(&data.fit_with(formula, &Options { penalty: Some(0.0), ..method(kind) })),
            &estimates(&data.fit_with(formula, &weighted())),
            13,
        );
    }
}

#[test]
fn the_grid_widens_until_its_best_is_inside() {
    let data = Data::new(4, 200);
    let nearly_exact = data.with("y", |row| data.column("b")[row].sin() + 1e-6 * data.column("y")[row]);
    let best = |kind: Method| validation_rmse(&nearly_exact.fit_with("y ~ poly(b, 12)", &method(kind)));
    // The first grids end where the errors are still above 0.01.
    assert!(
        best(Method::Ridge) < 1e-4 && best(Method::Lasso) < 2e-3,
        "{} {}",
        best(Method::Ridge),
        best(Method::Lasso)
    );
}

#[test]
fn options_that_cannot_be_honoured_are_refused() {
    let data = Data::new(5, 8);
    for (options, words) in [
        (Options { penalty: Some(-1.0), ..method(Method::Ridge) }, "zero or a positive number"),
        (Options { penalty: Some(1.0), ..weighted() }, "--penalty is not available for ols"),
        (Options { confidence: Some(0.9), ..method(Method::Lasso) }, "--confidence is not available for lasso"),
        (Options { l1_ratio: Some(2.0), ..method(Method::ElasticNet) }, "from 0 to 1"),
        (Options { folds: Some(plumbfit::Folds::Count(9)), ..method(Method::Ridge) }, "more than the 8 rows"),
        (Options { folds: Some(plumbfit::Folds::LeaveOneOut), ..method(Method::Lasso) }, "no shortcut"),
        (Options { prior: [("aa".into(), (0.0, 1.0))].into(), ..method(Method::Bayes) }, "did you mean `a`"),
    ] {
        let error = data.error("y ~ a", &options);
        assert!(error.contains(words), "{error}");
    }
}

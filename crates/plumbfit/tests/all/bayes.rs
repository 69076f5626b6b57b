use plumbfit::{Bayes, Control, Details, Interval, Method, Model, NoteKind, Options, PredictOptions};

use crate::{
    common::*,
    penalties::{FORMULA, tall_and_wide},
};

fn scales(model: &Model) -> &Bayes {
    let Details::Bayes(scales) = &model.report().details else { panic!() };
    scales
}

fn known(prior_sd: f64, noise_sd: f64) -> Options {
    Options { prior_sd: Some(prior_sd), noise_sd: Some(noise_sd), ..method(Method::Bayes) }
}

#[test]
fn the_posterior_mean_is_ridge_at_the_ratio_of_the_variances() {
    for data in tall_and_wide() {
        let ridge = data.fit_with(FORMULA, &Options { penalty: Some(36.0), ..method(Method::Ridge) });
        assert_digits(&estimates(&data.fit_with(FORMULA, &known(0.25, 1.5))), &estimates(&ridge), 9);
    }
}

#[test]
fn a_flat_prior_gives_least_squares() {
    let data = Data::new(1, 50);
    let (flat, plain) = (
        data.fit_with("y ~ a * b", &Options { prior_sd: Some(1e9), ..method(Method::Bayes) }),
        data.fit_with("y ~ a * b", &weighted()),
    );
    assert_same_fit(&flat, &plain, 6);
    assert_digits(&[flat.report().coefficients[1].upper.unwrap()], &[plain.report().coefficients[1].upper.unwrap()], 6);
}

#[test]
fn rows_and_sums_give_one_posterior() {
    // Columns of zeros change nothing, but make the data wide.
    let data = Data::new(2, 25).widened(40);
    let mut padded = data.clone();
    padded.numbers.extend((0..2_000).map(|j| (format!("zero{j}"), vec![0.0; 25])));
    for options in [known(0.3, 1.0), Options { noise_sd: Some(1.0), penalize_intercept: true, ..method(Method::Bayes) }]
    {
        let (summed, wide) = (data.fit_with(FORMULA, &options), padded.fit_with(FORMULA, &options));
        for want in &summed.report().coefficients {
            let got = wide.report().coefficient(&want.name).unwrap();
            assert_digits(
                &[got.estimate.unwrap(), got.std_error.unwrap()],
                &[want.estimate.unwrap(), want.std_error.unwrap()],
                5,
            );
        }
        let facts = |model: &Model| [scales(model).log_evidence.unwrap(), scales(model).effective_parameters];
        assert_digits(&facts(&wide), &facts(&summed), 6);
    }
}

/// p(y) is the product of each row's predictive density given the rows before it.
#[test]
fn the_evidence_grows_by_each_rows_predictive_density() {
    let data = Data::new(3, 21);
    let options = Options { standardize: false, prior: [("b".into(), (-1.0, 0.2))].into(), ..known(0.7, 1.3) };
    for options in [options.clone(), Options { penalize_intercept: true, ..options }] {
        let [before, after] = [20, 21].map(|rows| data.pick(0..rows).fit_with("y ~ a + b + g", &options));
        let wanted = PredictOptions { interval: Some(Interval::Prediction), std_error: true, ..Default::default() };
        let last = before.predict(&data.pick([20]).table(), &wanted, Control::default()).unwrap();
        let [mean, sd] = ["prediction", "std_error"].map(|name| last.column(name).unwrap()[0]);
        let density = -0.5 * ((data.column("y")[20] - mean) / sd).powi(2) - (sd * std::f64::consts::TAU.sqrt()).ln();
        assert_digits(&[scales(&after).log_evidence.unwrap() - scales(&before).log_evidence.unwrap()], &[density], 10);
    }
}

#[test]
fn no_other_scales_have_greater_evidence() {
    let data = Data::new(4, 60);
    for (formula, prior) in [("y ~ poly(b, 9) + a", vec![]), ("y ~ a + b + g", vec![("a".to_owned(), (1.0, 0.1))])] {
        let fit =
            |options: Options| data.fit_with(formula, &Options { prior: prior.iter().cloned().collect(), ..options });
        let best = fit(method(Method::Bayes));
        let Bayes { prior_sd, sigma, log_evidence, .. } = *scales(&best);
        let factors = [1e-3, 0.1, 0.99, 1.0, 1.01, 10.0, 1e3, 1e6];
        for (of_prior, of_noise) in factors.into_iter().flat_map(|a| factors.map(|b| (a, b))) {
            let gain = scales(&fit(known(prior_sd.unwrap() * of_prior, sigma * of_noise))).log_evidence.unwrap()
                - log_evidence.unwrap();
            assert!(
                if (of_prior, of_noise) == (1.0, 1.0) { gain.abs() < 1e-9 } else { gain < 0.0 },
                "{formula} at {of_prior}, {of_noise}: {gain}"
            );
        }
    }
}

#[test]
fn noiseless_data_gets_its_coefficients_and_no_intervals() {
    let data = Data::new(5, 30);
    let model = data.with("y", |row| 1.0 + 2.0 * data.column("a")[row]).fit_with("y ~ a", &method(Method::Bayes));
    assert_digits(&estimates(&model), &[1.0, 2.0], 14);
    assert!(std_errors(&model)[1].is_nan() && note(&model.report().notes, NoteKind::Evidence).contains("--noise-sd"));
}

#[test]
fn data_drawn_from_the_prior_is_covered_at_the_stated_rate() {
    const TRIALS: u64 = 3000;
    let mut covered = [0.0; 2];
    for seed in 0..TRIALS {
        let (data, random) = (Data::new(seed, 7), &mut seeded(!seed));
        let slopes = [0.4 * normal(random), 0.4 * normal(random)];
        let data = data.with("y", |row| {
            5.0 + slopes[0] * data.column("a")[row]
                + slopes[1] * data.column("b")[row]
                + 2.0 * normal(random) / data.column("w")[row].sqrt()
        });
        let model = data
            .pick(0..6)
            .fit_with("y ~ a + b", &Options { standardize: false, confidence: Some(0.8), ..known(0.4, 2.0) });
        let slope = model.report().coefficient("a").unwrap();
        covered[0] += f64::from((slope.lower..=slope.upper).contains(&Some(slopes[0])));
        let bounds = model
            .predict(
                &data.pick([6]).table(),
                &PredictOptions { interval: Some(Interval::Prediction), ..Default::default() },
                Control::default(),
            )
            .unwrap();
        covered[1] += f64::from(
            (bounds.column("lower").unwrap()[0]..=bounds.column("upper").unwrap()[0]).contains(&data.column("y")[6]),
        );
    }
    // Three standard errors of the simulation.
    assert!(covered.iter().all(|count| (count / TRIALS as f64 - 0.8).abs() < 0.022), "{covered:?}");
}

#[test]
fn draws_have_the_posteriors_mean_and_covariance() {
    const DRAWS: usize = 100_000;
    let model = Data::new(6, 40).fit_with("y ~ a + b + h", &known(1.0, 1.0));
    let (draws, covariance, means) = (
        model.draw(DRAWS, 1, Control::default()).unwrap(),
        model.covariance(Control::default()).unwrap(),
        estimates(&model),
    );
    for (i, j) in (0..5).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        let moment = draws.iter().map(|draw| (draw[i] - means[i]) * (draw[j] - means[j])).sum::<f64>() / DRAWS as f64;
        assert!((moment - covariance[i][j]).abs() < 0.02 * (covariance[i][i] * covariance[j][j]).sqrt());
    }
}

//! Bayesian regression, with sⱼβⱼ ~ N(0, T²), a flat intercept and noise N(0, S²).
//!
//! With P the priors' precisions times S², and μ their means, the posterior is normal with mean
//! (XᵀWX + P)⁻¹(XᵀWy + Pμ) and covariance S²(XᵀWX + P)⁻¹. Where T and S are not given, they
//! maximise the [`Evidence`].

use super::{
    Estimate, Spread, Uncertainty,
    evidence::{Evidence, Peak, highest},
};
use crate::{
    Control, Error, Note, NoteKind, Options, Result,
    coding::Coding,
    distribution,
    double::Double,
    kernel,
    problem::{Problem, Rule, Shrinkage, Summed, Wide, ridge},
    report::{Bayes, Coefficient, Details, defined},
    solve::{Intercept, Linear, Products, Solution, Spectrum},
    words,
};

/// A column with a prior of its own.
struct Informed {
    column: usize,
    mean: f64,
    sd: f64,
}

struct Posterior {
    peak: Peak,
    linear: Linear,
    /// Of the intercept, then of each slope; NaN where there is none.
    variances: Vec<f64>,
    effective_parameters: f64,
}

pub fn intercept(has_intercept: bool, options: &Options) -> Result<Intercept> {
    let is_penalized = options.penalize_intercept || options.prior.contains_key(Coefficient::INTERCEPT);
    if is_penalized && !has_intercept {
        return Err(Error::usage("the formula has no intercept to give a penalty or a prior"));
    }
    Ok(Intercept::new(has_intercept, is_penalized))
}

fn informed(coding: &Coding, options: &Options) -> Result<Vec<Informed>> {
    let names = || coding.names.iter().map(String::as_str).chain([Coefficient::INTERCEPT]);
    let find = |(name, &(mean, sd)): (&String, &(f64, f64))| {
        let hint = || {
            words::nearest(name, names()).map_or_else(
                || format!("they are {}", words::names(names())),
                |nearest| format!("did you mean `{nearest}`?"),
            )
        };
        let column = names()
            .position(|other| other == name)
            .ok_or_else(|| Error::data(format!("--prior: there is no coefficient `{name}`; {}", hint())))?;
        Ok(Informed { column, mean, sd })
    };
    options.prior.iter().map(find).collect()
}

/// The dimensions of the evidence, and its terms that no variance changes.
fn frame(problem: &dyn Problem, intercept: Intercept, log_weights: f64) -> (f64, f64) {
    let is_flat = f64::from(intercept == Intercept::Free);
    (problem.rows() as f64 - is_flat, 0.5 * (log_weights - is_flat * problem.weight().ln()))
}

fn variances(options: &Options) -> [Option<f64>; 2] {
    [options.noise_sd, options.prior_sd].map(|sd| sd.map(|sd| sd * sd))
}

/// Integrates the `informed` columns out at this `noise`. It returns the products of the others,
/// and the log-determinant that the informed ones add to the evidence.
fn integrate_out(products: &Products, informed: &[Informed], others: &[usize], noise: f64) -> (Products, f64) {
    let order: Vec<usize> = informed.iter().map(|prior| prior.column).chain(others.iter().copied()).collect();
    let mut all = products.select(&order, 0);
    for (k, prior) in informed.iter().enumerate() {
        // A prior is one more row, whose only column is this one and whose response is its mean.
        let (precision, mean, response) =
            (Double::from(noise / prior.sd.powi(2)), Double::from(prior.mean), order.len());
        for (i, j, value) in
            [(k, k, precision), (response, k, precision * mean), (response, response, precision * mean * mean)]
        {
            all.gram.set(i, j, all.gram.get(i, j) + value);
        }
    }
    let mut determinant = 0.0;
    for (k, prior) in informed.iter().enumerate() {
        let (pivot, column) =
            (all.gram.get(k, k), (0..=order.len()).map(|i| all.gram.get(i, k)).collect::<crate::double::Doubles>());
        determinant += (pivot.0 * prior.sd.powi(2) / noise).ln();
        (k + 1..=order.len())
            .for_each(|i| kernel::add_scaled(all.gram.row_mut(i), -column.get(i) / pivot, column.slice(0, i + 1)));
    }
    (all.select(&(informed.len()..order.len()).collect::<Vec<_>>(), 0), determinant)
}

fn peak(
    problem: &Summed,
    products: &Products,
    informed: &[Informed],
    dimensions: f64,
    options: &Options,
    control: Control<'_>,
) -> Result<Peak> {
    let others: Vec<usize> =
        (0..products.size).filter(|&column| informed.iter().all(|prior| prior.column != column)).collect();
    let scales: Vec<f64> = others.iter().map(|&column| problem.scales[column]).collect();
    let [noise, prior] = variances(options);
    let given = |noise: Option<f64>| {
        let (reduced, determinant) = integrate_out(products, informed, &others, noise.unwrap_or(1.0));
        let mut spectrum = problem.spectrum_of(&reduced, &scales, 0.0, control)?;
        if !spectrum.is_exact && spectrum.rest[0] < 1e-8 * reduced.square(reduced.size) {
            spectrum = Spectrum::exact(&reduced, &scales, control)?;
        }
        let evidence = Evidence {
            projections: spectrum.projections.col_as_slice(0).to_vec(),
            values: spectrum.values,
            rest: spectrum.rest[0],
            dimensions,
        };
        let peak = evidence.maximize(noise, prior);
        Ok(Peak { log_evidence: peak.log_evidence - 0.5 * determinant, ..peak })
    };
    if informed.is_empty() || noise.is_some() {
        return given(noise);
    }
    // A prior in its own units does not scale with the noise, so each noise level is a problem of its own.
    let misfit = informed.iter().map(|prior| prior.mean.powi(2) * products.square(prior.column)).sum::<f64>()
        + products.square(products.size);
    let top = (misfit.max(1e-200) * (informed.len() + 1) as f64).ln();
    given(Some(
        highest(top - 64.0, top, 1.0, |log_noise| {
            given(Some(log_noise.exp())).map_or(f64::NAN, |peak| peak.log_evidence)
        })
        .exp(),
    ))
}

pub fn from_sums(
    problem: &Summed,
    coding: &Coding,
    log_weights: f64,
    options: &Options,
    control: Control<'_>,
) -> Result<(Estimate, Shrinkage)> {
    let (informed, products) = (informed(coding, options)?, problem.training(None));
    let (dimensions, constant) = frame(problem, problem.intercept, log_weights);
    let peak = peak(problem, &products, &informed, dimensions, options, control)?;

    // The limits T = 0 and S = 0 are taken by a penalty beyond what the digits can show.
    let penalty = if peak.prior == 0.0 {
        1e60 * problem.mean_square().max(1.0)
    } else {
        (peak.noise / peak.prior).max(if peak.noise > 0.0 { 0.0 } else { 1e-22 * problem.mean_square() })
    };
    let mut shrinkage =
        Shrinkage { precisions: ridge::precisions(&problem.scales, penalty), pulls: vec![0.0; products.size] };
    for prior in &informed {
        shrinkage.precisions[prior.column] = peak.noise / prior.sd.powi(2);
        shrinkage.pulls[prior.column] = shrinkage.precisions[prior.column] * prior.mean;
    }
    let products = products.penalized(&shrinkage.precisions, &shrinkage.pulls);
    let solution = Solution::new(&products, control)?;
    let is_pinned = |column: usize| peak.prior == 0.0 && informed.iter().all(|prior| prior.column != column);
    let slopes = solution
        .slopes(&products, 0)
        .iter()
        .enumerate()
        .map(|(column, slope)| if is_pinned(column) { Double::ZERO } else { slope })
        .collect();
    let learned = solution.kept.iter().zip(&solution.root.variances).filter(|&(&column, _)| !is_pinned(column));
    let effective_parameters = f64::from(problem.intercept == Intercept::Free)
        + learned.map(|(&column, variance)| 1.0 - shrinkage.precisions[column] * variance).sum::<f64>();

    let df = degrees_of_freedom(problem, effective_parameters, options);
    let uncertainty = Uncertainty {
        noise: peak.noise,
        df: defined(df),
        intercept: problem.intercept,
        precisions: shrinkage.precisions.clone(),
        sandwich: None,
        chosen: solution.chosen(),
    };
    let spread = Spread::new(&products, &solution.kept, solution.root, &uncertainty);
    let mut variances = spread.variances();
    (0..coding.names.len()).filter(|&column| is_pinned(column)).for_each(|column| variances[column + 1] = 0.0);
    let posterior = Posterior {
        peak: Peak { log_evidence: peak.log_evidence + constant, ..peak },
        linear: products.linear(0, slopes),
        variances,
        effective_parameters,
    };
    let (uncertainty, spread) = (peak.noise > 0.0 && df > 0.0).then_some((uncertainty, spread)).unzip();
    Ok((Estimate { uncertainty, spread, ..report(problem, coding, problem.intercept, posterior, options) }, shrinkage))
}

/// With more columns than rows. It also returns the ridge penalty that has the same mean.
pub fn from_rows(problem: &Wide, coding: &Coding, options: &Options, control: Control<'_>) -> Result<(Estimate, f64)> {
    if !options.prior.is_empty() {
        return Err(Error::data("--prior is not available with so many more columns than rows"));
    }
    let (dual, (dimensions, constant)) =
        (problem.dual(control)?, frame(problem, problem.intercept, problem.log_weights));
    let (values, projections, rest) = dual.spectrum(0);
    let [noise, prior] = variances(options);
    let evidence = Evidence { values, projections, rest, dimensions };
    let peak = evidence.maximize(noise, prior);
    let penalty = if peak.prior == 0.0 { 1e60 * problem.mean_square().max(1.0) } else { peak.noise / peak.prior };
    let mut linear = problem.solve(Rule::RIDGE, penalty, control)?.swap_remove(0).linear;
    if peak.prior == 0.0 {
        linear.slopes.hi.fill(0.0);
    }
    let effective_parameters = f64::from(problem.intercept == Intercept::Free)
        + evidence.values.iter().map(|value| value / (value + penalty)).sum::<f64>();
    let variances = dual.variances(problem, peak.noise, peak.prior, penalty);
    let posterior = Posterior {
        peak: Peak { log_evidence: peak.log_evidence + constant, ..peak },
        linear,
        variances,
        effective_parameters,
    };
    Ok((report(problem, coding, problem.intercept, posterior, options), penalty))
}

fn degrees_of_freedom(problem: &dyn Problem, effective_parameters: f64, options: &Options) -> f64 {
    if options.noise_sd.is_some() { f64::INFINITY } else { problem.rows() as f64 - effective_parameters }
}

fn report(
    problem: &dyn Problem,
    coding: &Coding,
    intercept: Intercept,
    Posterior { peak, linear, variances, effective_parameters }: Posterior,
    options: &Options,
) -> Estimate {
    let has_intercept = intercept != Intercept::Absent;
    let critical =
        distribution::t_critical(options.level(), degrees_of_freedom(problem, effective_parameters, options));
    let mut coefficients = super::bare_coefficients(coding, has_intercept, &linear);
    for (coefficient, variance) in
        coefficients.iter_mut().zip(&variances[usize::from(!has_intercept)..]).filter(|_| peak.noise > 0.0)
    {
        let (estimate, sd) = (coefficient.estimate.unwrap_or(f64::NAN), variance.sqrt());
        (coefficient.std_error, coefficient.lower, coefficient.upper) =
            (defined(sd), defined(estimate - critical * sd), defined(estimate + critical * sd));
    }
    let has_shared_prior = problem.size() > options.prior.len();
    let mut notes = Vec::new();
    if peak.prior == 0.0 && has_shared_prior && options.prior_sd.is_none() {
        notes.push(Note::new(NoteKind::Evidence, "The evidence is greatest with no effect of the columns at all, so their coefficients are zero. Give --prior-sd to assume otherwise."));
    }
    if peak.noise == 0.0 || peak.noise.is_nan() {
        notes.push(Note::new(NoteKind::Evidence, "The evidence is greatest with no noise: the columns can fit every row. So there are no intervals; give --noise-sd to get them."));
    }
    let rss = problem.squared_error(None, 0, &linear);
    let prior_sd = (has_shared_prior || options.prior_sd.is_some()).then_some(peak.prior.sqrt());
    let details = Bayes {
        prior_sd,
        sigma: peak.noise.max(0.0).sqrt(),
        effective_parameters,
        log_evidence: defined(peak.log_evidence),
        standardized: options.standardize,
    };
    Estimate {
        functions: vec![linear],
        uncertainty: None,
        spread: None,
        coefficients,
        anova: Vec::new(),
        rss: Some(rss),
        iteration: None,
        history: Default::default(),
        progress: None,
        r_squared: defined(1.0 - rss / problem.variation(None, 0, has_intercept)),
        details: Details::Bayes(details),
        notes,
    }
}

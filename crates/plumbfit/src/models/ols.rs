//! Least squares: β = (XᵀWX)⁻¹XᵀWy, with covariance σ²(XᵀWX)⁻¹ and σ² = RSS / (N − rank).
//!
//! The tests and criteria are those of R's `lm`.

use std::f64::consts::TAU;

use super::{Estimate, Spread, Uncertainty, anova};
use crate::{
    Control, Note, NoteKind, Options, Result,
    coding::Coding,
    design::Design,
    distribution,
    report::{Coefficient, Details, LeastSquares, defined},
    solve::{Absorbed, Products, Solution},
    summary::Summary,
    words,
};

pub fn estimate(
    design: &Design,
    summary: &Summary,
    coding: &Coding,
    products: &Products,
    solution: Solution,
    options: &Options,
    control: Control<'_>,
) -> Result<Estimate> {
    let shortest = options.min_norm && !solution.dependent.is_empty();
    let (slopes, solution) = if shortest {
        solution.shortest(products, control).map(|(solution, mut slopes)| (slopes.swap_remove(0), solution))?
    } else {
        (solution.slopes(products, 0), solution)
    };
    let condition_number = solution.root.condition_number(products, &solution.kept);
    let statistics = statistics(design, summary, products, &solution, solution.kept.len(), condition_number);
    let (rss, df) = (solution.responses[0].left_over.0, statistics.df_residual as f64);
    let notes = aliased_note(design, coding, products, &solution, options.min_norm)
        .into_iter()
        .chain(perfect_note(design, &solution, df))
        .collect();

    let linear = products.linear(0, slopes);
    let (intercept, slopes) = (linear.intercept, &linear.slopes);
    // The data does not determine these, so the shortest solution has no standard error for them.
    let arbitrary = if shortest { solution.entangled(products) } else { Vec::new() };
    let intercept_moved =
        (intercept - products.linear(0, solution.slopes(products, 0)).intercept).0.abs() > 1e-12 * intercept.0.abs();
    let r_squared = defined(explained_share(products, &solution));
    let uncertainty = Uncertainty { chosen: solution.chosen(), ..uncertainty(products, rss, df) };
    let anova =
        options.anova.map(|kind| anova::table(kind, design, coding, products, &solution, df, control)).transpose()?;
    let spread = Spread::new(products, &solution.kept, solution.root, &uncertainty);

    let (critical, variances) = (spread.critical(options.level()), spread.variances());
    let row =
        |name: &str, estimate: f64, variance: f64| Coefficient::tested(name, estimate, variance.sqrt(), df, critical);
    let first = design
        .intercept
        .then(|| row(Coefficient::INTERCEPT, intercept.0, if intercept_moved { f64::NAN } else { variances[0] }));
    let rest = coding.names.iter().enumerate().map(|(column, name)| {
        let estimate = if shortest || spread.ranks[column].is_some() { slopes.hi[column] } else { f64::NAN };
        let is_arbitrary = arbitrary.binary_search(&column).is_ok();
        let rank = spread.ranks[column].filter(|_| design.intercept && !is_arbitrary);
        let vif = rank.map(|rank| (spread.root.variances[rank] * products.square(column)).max(1.0));
        Coefficient { vif, ..row(name, estimate, if is_arbitrary { f64::NAN } else { variances[column + 1] }) }
    });
    let coefficients = first.into_iter().chain(rest).collect();
    let (uncertainty, spread) = (df > 0.0).then_some((uncertainty, spread)).unzip();
    Ok(Estimate {
        functions: vec![linear],
        uncertainty,
        spread,
        coefficients,
        anova: anova.unwrap_or_default(),
        rss: Some(rss),
        iteration: None,
        history: Default::default(),
        progress: None,
        r_squared,
        details: Details::LeastSquares(statistics),
        notes,
    })
}

/// The same estimate, without the [`Spread`] of all columns, which is worked out if an interval needs it.
pub fn estimate_absorbed(
    design: &Design,
    summary: &Summary,
    coding: &Coding,
    absorbed: &Absorbed,
    options: &Options,
) -> Estimate {
    let (products, solution, linear) = (&absorbed.overall, &absorbed.solution, absorbed.linear());
    let statistics = statistics(design, summary, products, solution, coding.names.len(), absorbed.condition_number());
    let (rss, df) = (solution.responses[0].left_over.0, statistics.df_residual as f64);
    let (critical, variances) = (distribution::t_critical(options.level(), df), absorbed.variances());
    let row = |name: &str, estimate: f64, variance: f64| {
        Coefficient::tested(name, estimate, (rss / df * variance).sqrt(), df, critical)
    };
    let rest = absorbed.squares().into_iter().zip(&variances[1..]).enumerate().map(|(column, (square, &variance))| {
        Coefficient {
            vif: Some((variance * square).max(1.0)),
            ..row(&coding.names[column], linear.slopes.hi[column], variance)
        }
    });
    Estimate {
        coefficients: [row(Coefficient::INTERCEPT, linear.intercept.0, variances[0])].into_iter().chain(rest).collect(),
        uncertainty: (df > 0.0).then(|| uncertainty(products, rss, df)),
        rss: Some(rss),
        r_squared: defined(explained_share(products, solution)),
        notes: perfect_note(design, solution, df).into_iter().collect(),
        ..Estimate::new(coding, true, vec![linear], Details::LeastSquares(statistics))
    }
}

fn uncertainty(products: &Products, rss: f64, df: f64) -> Uncertainty {
    Uncertainty {
        noise: rss / df,
        df: Some(df),
        intercept: products.intercept,
        precisions: Vec::new(),
        sandwich: None,
        chosen: None,
    }
}

/// R²; NaN for a constant response.
fn explained_share(products: &Products, solution: &Solution) -> f64 {
    let response = products.size;
    let total = products.gram.get(response, response);
    if products.is_constant(response) { f64::NAN } else { ((total - solution.responses[0].left_over) / total).0 }
}

fn statistics(
    design: &Design,
    summary: &Summary,
    products: &Products,
    solution: &Solution,
    independent_columns: usize,
    condition_number: f64,
) -> LeastSquares {
    let df_model = independent_columns as u64;
    let rank = df_model + u64::from(design.intercept);
    let df_residual = summary.rows.saturating_sub(rank);
    let (rows, df, parameters) = (summary.rows as f64, df_residual as f64, rank as f64 + 1.0);
    let (rss, total) = (solution.responses[0].left_over.0, products.square(products.size));
    let r_squared = explained_share(products, solution);
    let f = r_squared * total / df_model as f64 / (rss / df);
    let log_likelihood = 0.5 * (summary.log_weights - rows * ((TAU * rss / rows).ln() + 1.0));
    LeastSquares {
        df_model,
        df_residual,
        sigma: defined((rss / df).sqrt()),
        sigma_ml: (rss / rows).sqrt(),
        adj_r_squared: defined(r_squared - rss / total * df_model as f64 / df),
        f_statistic: defined(f),
        f_p_value: defined(f).and_then(|f| defined(distribution::f_upper(f, df_model as f64, df))),
        log_likelihood: defined(log_likelihood),
        aic: defined(2.0 * parameters - 2.0 * log_likelihood),
        bic: defined(rows.ln() * parameters - 2.0 * log_likelihood),
        condition_number: defined(condition_number),
    }
}

pub fn aliased_note(
    design: &Design,
    coding: &Coding,
    products: &Products,
    solution: &Solution,
    min_norm: bool,
) -> Option<Note> {
    const MOST_REASONS: usize = 10;
    const MOST_LETTERS: usize = 300;
    let mut reasons: Vec<String> = Vec::new();
    for dependent in solution.dependent.iter().take(MOST_REASONS) {
        if reasons.iter().map(String::len).sum::<usize>() > MOST_LETTERS {
            break;
        }
        let (name, ingredients) = (&coding.names[dependent.column], solution.ingredients(products, dependent));
        reasons.push(if !ingredients.is_empty() {
            format!("`{name}` follows from {}", words::names(ingredients.iter().map(|&column| &coding.names[column])))
        } else if design.intercept && products.means.hi[dependent.column] != 0.0 {
            format!("`{name}` is constant")
        } else {
            format!("`{name}` is zero in every row")
        });
    }
    if solution.dependent.len() > reasons.len() {
        reasons.push(format!(
            "and so on for {}",
            words::names(solution.dependent[reasons.len()..].iter().map(|dependent| &coding.names[dependent.column]))
        ));
    }
    let count = words::count(solution.dependent.len(), "dependent column");
    let action = if min_norm {
        format!("With {count}, many solutions fit equally well, and this is the shortest")
    } else {
        format!("Dropped {count}")
    };
    (!reasons.is_empty()).then(|| Note::new(NoteKind::Aliased, format!("{action}: {}.", reasons.join("; "))))
}

fn perfect_note(design: &Design, solution: &Solution, df: f64) -> Option<Note> {
    let response = &design.dense.last()?.label;
    let message = if df == 0.0 {
        "There are no more rows than independent columns, so the fit passes through every row and the noise cannot be estimated.".into()
    } else {
        format!(
            "The fit is perfect: the columns give `{response}` to its last digits, so there is no noise to test against. Check that none of them is computed from it."
        )
    };
    solution.responses[0].is_exact.then(|| Note::new(NoteKind::PerfectFit, message))
}

impl Coefficient {
    /// The name of the intercept.
    pub const INTERCEPT: &str = "(Intercept)";

    /// A coefficient with its t test and interval. NaN stands for what is undefined.
    pub(crate) fn tested(name: &str, estimate: f64, std_error: f64, df: f64, critical: f64) -> Self {
        let statistic = defined(estimate / std_error);
        Self {
            class: None,
            vif: None,
            name: name.to_owned(),
            estimate: defined(estimate),
            std_error: defined(std_error),
            statistic,
            p_value: statistic.map(|t| distribution::t_two_sided(t, df)),
            lower: defined(estimate - critical * std_error),
            upper: defined(estimate + critical * std_error),
        }
    }
}

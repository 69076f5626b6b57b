//! Batch gradient descent on RSS + Σ precisionⱼ·wⱼ²: w ← w − η(XᵀXw − Xᵀy).
//!
//! The gradient over all rows follows from their cross-products, so an epoch costs O(p²). By
//! default the columns are centred and scaled, and the steps have Nesterov's momentum, which
//! restarts whenever it leads uphill.

use faer::{Col, Scale};

use super::{Estimate, iterated};
use crate::{
    Control, Options, Result,
    coding::Coding,
    online::{Function, Run, Schedule, diverged},
    problem::{Problem, Summed, ridge},
    report::defined,
    solve::{Intercept, Products},
};

pub fn estimate(
    problem: &Summed,
    coding: &Coding,
    penalty: f64,
    options: &Options,
    control: Control<'_>,
) -> Result<Estimate> {
    let (mut products, has_intercept) = (problem.training(None), problem.intercept != Intercept::Absent);
    if options.textbook && problem.intercept == Intercept::Free {
        products = products.framed(Intercept::Column);
    }
    let products = products.penalized(&ridge::precisions(&problem.scales, penalty), &[]);
    let linear = |function: &Function| products.linear(0, function.slopes.clone().into());
    let run = descend(&products, options.into(), control)?;
    let estimate = iterated::estimate(coding, has_intercept, &[run], linear, iterated::details(options, penalty));
    let rss = problem.squared_error(None, 0, &estimate.functions[0]);
    Ok(Estimate {
        rss: Some(rss),
        r_squared: defined(1.0 - rss / problem.variation(None, 0, has_intercept)),
        ..estimate
    })
}

/// `products` include any penalty. The functions of the run are slopes for its columns, without an intercept.
fn descend(products: &Products, schedule: Schedule, control: Control<'_>) -> Result<Run> {
    let (size, is_plain) = (products.size, schedule.textbook);
    let factor = |column: usize| {
        if is_plain {
            1.0
        } else if products.is_constant(column) {
            0.0
        } else {
            products.square(column).sqrt().recip()
        }
    };
    let factors: Vec<f64> = (0..size).map(factor).collect();
    let gram = products.scaled(&(0..size).collect::<Vec<_>>(), &factors);
    let (across, total) = (Col::from_fn(size, |j| products.gram.get(size, j).0 * factors[j]), products.square(size));
    // No eigenvalue exceeds the greatest sum along a row.
    let safe = gram.col_iter().map(|column| column.norm_l1()).fold(f64::MIN_POSITIVE, f64::max).recip();
    let rate = schedule.learning_rate.unwrap_or(safe);
    let most = schedule.epochs.unwrap_or(if is_plain {
        1_000
    } else {
        (2_000_000_000 / (size * size + 100)).clamp(10_000, 1_000_000)
    });

    let unscaled = |point: &Col<f64>| Function {
        intercept: 0.0,
        slopes: point.iter().zip(&factors).map(|(slope, factor)| slope * factor).collect(),
    };
    let loss = |point: &Col<f64>| total + point.transpose() * (&gram * point - Scale(2.0) * &across);
    let (mut point, mut ahead, mut run, mut age) = (Col::zeros(size), Col::zeros(size), Run::default(), 0.0);
    while !run.converged && run.epochs < most {
        control.carry_on()?;
        let gradient = &gram * &ahead - &across;
        let next = &ahead - Scale(rate) * &gradient;
        age = if is_plain || gradient.transpose() * (&next - &point) > 0.0 { 0.0 } else { age + 1.0 };
        ahead = &next + Scale(age / (age + 3.0)) * (&next - &point);
        (point, run.epochs) = (next, run.epochs + 1);
        run.converged = schedule.tolerance != Some(0.0)
            && gradient.norm_l2()
                <= schedule.tolerance.unwrap_or(1e-15) * across.norm_l2() + 1e-15 * point.norm_l2() / safe;
        if !point.norm_l2().is_finite() || (run.converged || run.epochs == most) && loss(&point) > total * (1.0 + 1e-9)
        {
            return Err(diverged(run.epochs, rate));
        }
        run.trace.extend(schedule.traces.then(|| (loss(&point).max(0.0), unscaled(&point))));
    }
    Ok(Run { function: unscaled(&point), ..run })
}

//! Chooses the penalty of ridge, the lasso or the elastic net by validation, and reports the fit.

use super::Estimate;
use crate::{
    Control, Method, Note, NoteKind, Options, Result,
    coding::Coding,
    problem::{Problem, Rule},
    report::{Details, Iteration, Penalized, defined},
    words,
};

/// Penalties from the greatest down, each with its validation error.
pub type Curve = Vec<(f64, f64)>;

pub fn rule(options: &Options) -> Rule {
    match options.method {
        Method::Lasso => Rule::elastic_net(1.0),
        Method::ElasticNet => Rule::elastic_net(options.l1_ratio.unwrap_or(0.5)),
        _ => Rule::RIDGE,
    }
}

/// The index of the least error. Of errors equal to rounding it is the first, which is the simpler model.
pub fn best(errors: impl Iterator<Item = f64>) -> Option<usize> {
    let known = errors.enumerate().filter(|(_, error)| error.is_finite());
    known.reduce(|best, next| if next.1 < best.1 * (1.0 - 1e-12) { next } else { best }).map(|(index, _)| index)
}

/// The penalties `top` · 10^(−step / `per_decade`), and the steps that may be tried.
struct Grid {
    top: f64,
    per_decade: i32,
    first: std::ops::Range<i32>,
    widest: std::ops::Range<i32>,
}

impl Grid {
    fn new(problem: &dyn Problem, rule: Rule) -> Self {
        let (size, is_wide) = (problem.size() as f64, problem.size() as u64 >= problem.rows());
        if rule.l1_ratio == 0.0 {
            // From a hundred times the mean eigenvalue down to where the eigenvalues are still exact.
            let top = 100.0 * problem.mean_square() * (size / problem.rows() as f64).max(1.0)
                / rule.penalty(1.0, problem.weight()).l2;
            let decades = (1e10 / (2.0 * size.max(50.0))).log10();
            Self { top, per_decade: 6, first: 0..(6.0 * decades) as i32 + 1, widest: -6 * 6..20 * 6 }
        } else {
            let top = problem.top(0, rule.positive) / (problem.weight() * rule.l1_ratio.max(1e-3));
            Self {
                top,
                per_decade: 33,
                first: 0..if is_wide { 67 } else { 100 },
                widest: 0..33 * if is_wide { 4 } else { 9 } + 1,
            }
        }
    }

    fn penalties(&self, steps: std::ops::Range<i32>) -> Vec<f64> {
        let top = if self.top > 0.0 { self.top } else { 1.0 };
        steps.map(|step| top * 10_f64.powf(-f64::from(step) / f64::from(self.per_decade))).collect()
    }
}

fn falling(mut penalties: Vec<f64>) -> Vec<f64> {
    penalties.sort_by(|a, b| b.total_cmp(a));
    penalties.dedup();
    penalties
}

/// The user's own penalties, from the greatest down.
pub fn given(options: &Options) -> Option<Vec<f64>> {
    options.penalties.clone().or(options.penalty.map(|penalty| vec![penalty])).map(falling)
}

/// The usual grid, with `own` among its penalties.
pub fn around(problem: &dyn Problem, options: &Options, own: f64) -> Vec<f64> {
    let grid = Grid::new(problem, rule(options));
    falling([grid.penalties(grid.first.clone()), vec![own]].concat())
}

/// The validation `errors` of the given penalties, or of a grid that grows while its best is at an edge.
pub fn search(problem: &dyn Problem, options: &Options, errors: impl Fn(&[f64]) -> Result<Vec<f64>>) -> Result<Curve> {
    let measured = |penalties: Vec<f64>| Ok(penalties.iter().copied().zip(errors(&penalties)?).collect::<Curve>());
    if let Some(penalties) = given(options) {
        return measured(penalties);
    }
    let grid = Grid::new(problem, rule(options));
    let (mut steps, mut curve) = (grid.first.clone(), measured(grid.penalties(grid.first.clone()))?);
    loop {
        // An edge is passed only while the last decade before it still gained something.
        let (last, decade) = (curve.len() - 1, grid.per_decade as usize);
        let gains = |edge: usize, inner: usize| {
            best(curve.iter().map(|point| point.1)) == Some(edge) && curve[edge].1 < curve[inner].1 * (1.0 - 1e-6)
        };
        if gains(last, last - decade) && steps.end < grid.widest.end {
            let more = steps.end..grid.widest.end.min(steps.end + 2 * grid.per_decade);
            steps.end = more.end;
            curve.extend(measured(grid.penalties(more))?);
        } else if gains(0, decade) && steps.start > grid.widest.start {
            let more = steps.start - 2 * grid.per_decade..steps.start;
            steps.start = more.start;
            curve.splice(..0, measured(grid.penalties(more))?);
        } else {
            return Ok(curve);
        }
    }
}

/// Points out a best penalty at the end of the user's own list.
pub fn edge_note(options: &Options, curve: &Curve, best: usize) -> Option<Note> {
    let side = if best == 0 { "greatest" } else { "least" };
    let message = format!(
        "The best penalty, {}, is the {side} of those given. Try values beyond it, or leave --penalties out.",
        words::number(curve[best].0)
    );
    (options.penalties.is_some() && curve.len() > 2 && (best == 0 || best + 1 == curve.len()) && curve[best].0 > 0.0)
        .then(|| Note::new(NoteKind::Edge, message))
}

pub fn estimate(
    problem: &dyn Problem,
    coding: &Coding,
    has_intercept: bool,
    penalty: f64,
    options: &Options,
    control: Control<'_>,
) -> Result<Estimate> {
    let rule = rule(options);
    let fit = problem.solve(rule, penalty, control)?.swap_remove(0);
    let rss = problem.squared_error(None, 0, &fit.linear);
    let message = "The solver stopped short of the optimum. Columns in very different units, or nearly dependent ones with a very small penalty, can cause this.";
    let details = Penalized {
        penalty,
        l1_ratio: rule.l1_ratio,
        standardized: options.standardize,
        penalized_intercept: options.penalize_intercept,
    };
    Ok(Estimate {
        rss: Some(rss),
        r_squared: defined(1.0 - rss / problem.variation(None, 0, has_intercept)),
        iteration: Some(Iteration { converged: fit.ending.converged, epochs: fit.ending.sweeps as u64 }),
        notes: (!fit.ending.converged).then(|| Note::new(NoteKind::NotConverged, message)).into_iter().collect(),
        ..Estimate::new(coding, has_intercept, vec![fit.linear], Details::Penalized(details))
    })
}

//! What a model's sums say of how it was fitted: the penalty's path, the eigenvalues, the priors, the shape of the loss.

use crate::{
    Coefficient, Control, Details, Method, Model, OnMissing, Point, Result,
    design::Roles,
    models::{bare_coefficients, bayes, penalized},
    pass::Pass,
    problem::{Problem, Summed, ridge},
    report::defined,
    solve::{self, Intercept, Products},
    source::Source,
    summary::{Summary, solve_accurately},
};

/// Past this many columns, a path or the eigenvalues would take longer than the fit.
const MOST_COLUMNS: usize = 1_000;

/// The eigenvalues of the scaled columns' products, from the greatest down.
#[derive(Debug, Clone)]
pub struct Spectrum {
    /// One for each column; zero for each dependent one.
    pub eigenvalues: Vec<f64>,
    /// What the penalty or the prior adds to each.
    pub lift: f64,
}

/// A coefficient's normal prior, in its own units.
#[derive(Debug, Clone, Copy)]
pub struct Prior {
    /// Its mean.
    pub mean: f64,
    /// Its standard deviation.
    pub sd: f64,
}

/// The loss of a fit with two coefficients w: `least` + (w − `optimum`)ᵀ · `curvature` · (w − `optimum`).
#[derive(Debug, Clone)]
pub struct LossSurface {
    /// Where it is least.
    pub optimum: [f64; 2],
    /// The RSS there, with any penalty.
    pub least: f64,
    /// XᵀWX, with any penalty.
    pub curvature: [[f64; 2]; 2],
}

impl Model {
    fn problem_of(&self, summary: &Summary) -> Result<Summed> {
        let (design, options) = (&self.transformer.design, self.options());
        let products = Products::new(design, summary, &self.transformer.coding)?;
        Ok(Summed::new(products, summary.rows, bayes::intercept(design.intercept, options)?, options.standardize))
    }

    /// Of a regression without groups that holds its sums.
    fn problem(&self) -> Result<Option<Summed>> {
        let fit = self.only().filter(|fit| !self.report.method.classifies() && !fit.functions.is_empty());
        fit.and_then(|fit| fit.summary.as_ref()).map(|summary| self.problem_of(summary)).transpose()
    }

    /// Each coefficient's step for comparison with the others: its column's standard deviation, or 1 for a level.
    /// It is `None` for the intercept, and where the model does not hold it.
    pub fn steps(&self) -> Result<Vec<Option<f64>>> {
        let (design, coding) = (&self.transformer.design, &self.transformer.coding);
        let summary = self.only().and_then(|fit| fit.summary.as_ref());
        let products = summary.map(|summary| Products::new(design, summary, coding)).transpose()?;
        let scales =
            products.map(|products| Summed::new(products, 0, Intercept::Free, true).scales).unwrap_or_default();
        let all = design.intercept.then_some(None).into_iter().chain(scales.into_iter().map(Some));
        Ok(all.chain(std::iter::repeat(None)).take(self.report.coefficients.len()).collect())
    }

    /// A penalised fit at falling penalties: those that were validated, or some around its own. Only a model that was
    /// just fitted has the validation errors, and only one that holds its sums has the rest.
    pub fn penalty_path(&self, control: Control<'_>) -> Result<Vec<Point>> {
        let Some(own) = self.report.penalty() else { return Ok(Vec::new()) };
        let point = |(value, error): (f64, f64)| Point {
            value,
            train: None,
            validation: defined(error),
            coefficients: Vec::new(),
        };
        let mut points: Vec<Point> = self.history.search.iter().copied().map(point).collect();
        let Some(problem) = self.problem()?.filter(|problem| problem.size() <= MOST_COLUMNS) else { return Ok(points) };
        if points.len() < 2 {
            points = penalized::around(&problem, self.options(), own)
                .into_iter()
                .map(|value| point((value, f64::NAN)))
                .collect();
        }
        let lambdas: Vec<f64> = points.iter().map(|point| point.value).collect();
        problem.path(penalized::rule(self.options()), &lambdas, None, control, &mut |_, index, fit| {
            points[index].train = defined((problem.squared_error(None, 0, &fit.linear) / problem.weight()).sqrt());
            points[index].coefficients =
                bare_coefficients(&self.transformer.coding, self.transformer.design.intercept, &fit.linear);
        })?;
        Ok(points)
    }

    /// For ridge, and for Bayes with one prior for all.
    pub fn spectrum(&self, control: Control<'_>) -> Result<Option<Spectrum>> {
        let lift = match &self.report.details {
            Details::Penalized(chosen) if self.report.method == Method::Ridge => Some(chosen.penalty),
            Details::Bayes(scales) if self.options().prior.is_empty() => {
                scales.prior_sd.and_then(|sd| defined((scales.sigma / sd).powi(2)))
            }
            _ => None,
        };
        let Some(lift) = lift else { return Ok(None) };
        let Some(problem) = self.problem()?.filter(|problem| problem.size() <= MOST_COLUMNS) else { return Ok(None) };
        let mut eigenvalues = problem.spectrum_of(&problem.training(None), &problem.scales, 0.0, control)?.values;
        eigenvalues.sort_by(|a, b| b.total_cmp(a));
        eigenvalues.resize(problem.size(), 0.0);
        Ok(Some(Spectrum { eigenvalues, lift }))
    }

    /// For each coefficient of a Bayesian fit; `None` for a flat one.
    pub fn priors(&self) -> Result<Vec<Option<Prior>>> {
        let Details::Bayes(scales) = &self.report.details else { return Ok(Vec::new()) };
        let options = self.options();
        let prior = |(coefficient, step): (&Coefficient, Option<f64>)| {
            let scale = match (coefficient.name == Coefficient::INTERCEPT, options.standardize) {
                (true, _) => options.penalize_intercept.then_some(1.0),
                (false, true) => step,
                (false, false) => Some(1.0),
            };
            let shared = || Some((0.0, scales.prior_sd? / scale?));
            options.prior.get(&coefficient.name).copied().or_else(shared).map(|(mean, sd)| Prior { mean, sd })
        };
        Ok(self.report.coefficients.iter().zip(self.steps()?).map(prior).collect())
    }

    /// For a regression with two coefficients. SGD holds no sums, and needs its training `rows`.
    pub fn loss_surface(&self, rows: Option<&dyn Source>, control: Control<'_>) -> Result<Option<LossSurface>> {
        if self.report.coefficients.len() != 2 || self.report.method.classifies() {
            return Ok(None);
        }
        let problem = match (self.problem()?, rows) {
            (Some(problem), _) => problem,
            (None, Some(rows)) => {
                let subset = self.without_test(rows);
                let rows = subset.as_ref().map_or(rows, |rows| rows);
                let (design, _) = self.transformer.design_for(rows, Roles::ALL)?;
                let pass = Pass::new(rows, &design, &self.options().missing, Some(OnMissing::Drop), control);
                solve_accurately(&pass, |sums| self.problem_of(&sums.total).map(Some))?
            }
            (None, None) => return Ok(None),
        };
        let precisions = ridge::precisions(&problem.scales, self.report.penalty().unwrap_or(0.0));
        let products = problem.training(None);
        let products = if problem.intercept == Intercept::Free { products.framed(Intercept::Column) } else { products };
        let products = products.penalized(&precisions, &[]);
        let solution = solve::Solution::new(&products, control)?;
        // The column of ones stands last, and the intercept first.
        let (order, slopes) =
            (if self.transformer.design.intercept { [1, 0] } else { [0, 1] }, solution.slopes(&products, 0));
        Ok(solution.dependent.is_empty().then(|| LossSurface {
            optimum: order.map(|column| slopes.hi[column]),
            least: solution.responses[0].left_over.0,
            curvature: order.map(|i| order.map(|j| products.gram.get(i, j).0)),
        }))
    }
}

//! Sandwich standard errors: the covariance is B·M·B, with B = (XᵀWX)⁻¹.
//!
//! The meat M adds up the outer products of the scores w·e·x: of each row, or of each cluster's sum. It takes a second
//! pass, since the residuals e are known only after the first. The corrections are those of R's `sandwich`.

use faer::{Mat, Scale};

use super::{clusters::SumClusters, uneven::SumMeat};
use crate::{
    Coefficient, Control, Details, Error, Model, Note, NoteKind, Report, Result, Robust, StdErrors, Unseen,
    distribution,
    double::{Double, Doubles, Symmetric},
    kernel::cholesky,
    model::Solved,
    models::{Sandwich, Spread},
    pass::Pass,
    report::defined,
    solve::Products,
    summary::Kernel,
    words,
};

/// With fewer clusters, simulations find the standard errors too small.
const ENOUGH_CLUSTERS: u64 = 20;

/// What the second pass found for one fit.
pub struct Meat {
    /// Over the coded columns, less the fit's means, and then the ones.
    pub products: Symmetric,
    pub clusters: u64,
    /// The rows of leverage 1.
    pub lone_rows: u64,
}

impl Model {
    /// Replaces the classical standard errors. `pass` reads the training rows.
    pub(crate) fn make_robust(&mut self, pass: &Pass<'_>) -> Result<()> {
        let (options, design, control) = (self.options().clone(), pass.design, pass.control);
        let predictors = self.predictors(Unseen::Empty, true, control)?;
        let second = if options.cluster.is_some() { design.clustered() } else { design.reweighted() };
        let second = Pass::new(pass.source, &second, &options.missing, pass.screen, control);
        let (meats, tally) = if options.cluster.is_some() {
            SumClusters(predictors).meats(&second)?
        } else {
            let kernel =
                self.only().and_then(|fit| fit.summary.as_ref()).map_or(Kernel::Exact, |summary| summary.kernel());
            SumMeat { predictors, kind: options.se, kernel }.meats(&second)?
        };
        if (tally.read, tally.incomplete) != (self.tally.read, self.tally.incomplete) {
            return Err(Error::data("the rows changed between the two passes of this fit").at(pass.source.name()));
        }
        for ((fit, report), meat) in self.each_fit().zip(meats) {
            let clusters = meat.as_ref().map_or(0, |meat| meat.clusters);
            report.robust = Some(match options.cluster.clone() {
                Some(cluster) => Robust::Clustered { cluster, clusters },
                None => Robust::Uneven { se: options.se },
            });
            let Some(meat) = meat else { continue };
            report.notes.extend(notes(&meat, options.cluster.as_deref()));
            let mut spread = fit.spread.take().expect("its meat came from its spread");
            let (rows, rank, count) = (report.rows as f64, spread.rank() as f64, clusters as f64);
            let (correction, df) = match (&options.cluster, options.se) {
                (Some(_), _) => (count / (count - 1.0) * (rows - 1.0) / (rows - rank), count - 1.0),
                (None, StdErrors::Hc1) => (rows / (rows - rank), spread.df),
                (None, _) => (1.0, spread.df),
            };
            if !correction.is_finite() {
                forget_errors(fit, report);
                continue;
            }
            spread.sandwich =
                Some(Sandwich { matrix: whiten(&spread, &meat.products) * Scale(correction), df: defined(df) });
            retest(report, &spread, design.intercept);
            if let (Details::LeastSquares(statistics), Some(summary)) = (&mut report.details, &fit.summary) {
                let products = Products::new(design, summary, &fit.coding)?
                    .framed(crate::solve::Intercept::new(design.intercept, false));
                statistics.f_statistic = wald(&spread, &products, control)?;
                statistics.f_p_value = (statistics.f_statistic)
                    .and_then(|f| defined(distribution::f_upper(f, statistics.df_model as f64, df)));
            }
            fit.uncertainty.iter_mut().for_each(|uncertainty| uncertainty.sandwich.clone_from(&spread.sandwich));
            fit.spread = spread.into();
        }
        match (&self.report.robust, self.report.groups.first()) {
            (Some(Robust::Clustered { cluster, clusters: 1 }), _) => {
                return Err(Error::data(format!(
                    "--cluster `{cluster}` has one value in all the rows, and it takes at least two"
                )));
            }
            (_, Some(_)) => self.report.note_groups(&[NoteKind::Leverage, NoteKind::Clusters]),
            _ => {}
        }
        Ok(())
    }
}

fn notes(meat: &Meat, cluster: Option<&str>) -> impl Iterator<Item = Note> {
    let lone = format!(
        "{} with leverage 1 fixes its own fitted value, so it adds nothing to the robust errors. Those of the coefficients that depend on it are too small.",
        if meat.lone_rows == 1 { "One row".into() } else { format!("Each of {} rows", meat.lone_rows) }
    );
    let few = cluster.filter(|_| meat.clusters < ENOUGH_CLUSTERS).map(|name| {
        let doubt = if meat.clusters < 2 {
            "which gives no standard errors"
        } else {
            "with which the standard errors tend to be too small"
        };
        Note::new(
            NoteKind::Clusters,
            format!("`{name}` makes only {}, {doubt}.", words::count(meat.clusters, "cluster")),
        )
    });
    (meat.lone_rows > 0).then(|| Note::new(NoteKind::Leverage, lone)).into_iter().chain(few)
}

/// The meat in the coordinates of a [`Sandwich`], where the bread is the identity.
fn whiten(spread: &Spread, meat: &Symmetric) -> Mat<f64> {
    let (kept, ones, root) = (spread.kept(), spread.ranks.len(), &spread.root);
    let (size, level) = (kept.len(), spread.base.sqrt());
    let column = |at: usize| kept.get(at).copied().unwrap_or(ones);
    if !root.is_exact() {
        let map = Mat::from_fn(size + 1, size + 1, |i, j| {
            if i.max(j) < size { root.matrix()[(i, j)] } else { level * f64::from(i == j) }
        });
        return &map * Mat::from_fn(size + 1, size + 1, |i, j| meat.get(column(i), column(j)).0) * map.transpose();
    }
    let map = |vector: &dyn Fn(usize) -> Double| {
        let mut image = root.times((0..size).map(vector));
        image.extend([vector(size) * Double::from(level)]);
        image
    };
    let half: Vec<Doubles> = (0..=size).map(|j| map(&|i| meat.get(column(i), column(j)))).collect();
    let whole: Vec<Doubles> = (0..=size).map(|i| map(&|j| half[j].get(i))).collect();
    Mat::from_fn(size + 1, size + 1, |i, j| whole[i.min(j)].hi[i.max(j)])
}

fn retest(report: &mut Report, spread: &Spread, has_intercept: bool) {
    let (variances, critical) = (spread.variances(), spread.critical(report.confidence));
    for (coefficient, variance) in report.coefficients.iter_mut().zip(&variances[usize::from(!has_intercept)..]) {
        if let (Some(estimate), Some(_)) = (coefficient.estimate, coefficient.std_error) {
            let tested = Coefficient::tested(&coefficient.name, estimate, variance.sqrt(), spread.test_df(), critical);
            *coefficient = Coefficient { vif: coefficient.vif, ..tested };
        }
    }
}

fn forget_errors(fit: &mut Solved, report: &mut Report) {
    fit.uncertainty = None;
    for coefficient in &mut report.coefficients {
        (coefficient.std_error, coefficient.statistic, coefficient.p_value, coefficient.lower, coefficient.upper) =
            Default::default();
    }
    if let Details::LeastSquares(statistics) = &mut report.details {
        (statistics.f_statistic, statistics.f_p_value) = (None, None);
    }
}

/// Wald's F for all slopes being zero, unless their covariance is singular, as it is with fewer clusters than slopes.
fn wald(spread: &Spread, products: &Products, control: Control<'_>) -> Result<Option<f64>> {
    let (size, Some(Sandwich { matrix, .. })) = (spread.root.size(), &spread.sandwich) else { return Ok(None) };
    let (effects, greatest) =
        (spread.root.effects(products, &spread.kept()), matrix.diagonal().column_vector().norm_max());
    let factor = cholesky(matrix.submatrix(0, 0, size, size).to_owned(), control)?.filter(|factor| {
        size as f64 <= spread.test_df() && (0..size).all(|i| factor[(i, i)].powi(2) > 1e-11 * greatest)
    });
    Ok(factor.and_then(|factor| {
        let mut solved = Mat::from_fn(size, 1, |i, _| effects[i]);
        factor.solve_lower_triangular_in_place(&mut solved);
        defined(solved.squared_norm_l2() / size as f64)
    }))
}

//! Ridge through the rows' products with each other.
//!
//! With A the weighted, centred and scaled columns and AAᵀ = U·D·Uᵀ, the solution is
//! β = AᵀU(D + λ)⁻¹Uᵀy. Its residuals are λ·G·y, where G = U(D + λ)⁻¹Uᵀ, and the fit without some
//! rows I has the errors (G_II)⁻¹(Gy)_I on them. So one decomposition serves every penalty and fold.

use faer::{Col, Mat, Side, linalg::solvers::Solve};

use super::{
    Wide,
    row_products::{PANEL, RowProducts},
    view::View,
};
use crate::{
    Control, Error, Result, kernel, limits,
    solve::{Intercept, failed},
};

pub struct Dual {
    /// The rows that count, and the roots of their weights.
    rows: Vec<usize>,
    roots: Vec<f64>,
    /// U and D, without the direction of a free intercept. Eigenvalues within rounding of zero are zero.
    basis: Mat<f64>,
    values: Vec<f64>,
    /// Uᵀy, a column for each response.
    projections: Mat<f64>,
}

impl Dual {
    /// Whether the rounding of the longest column's products leaves those of the others some digits.
    pub fn can_resolve(view: &View<'_>) -> bool {
        view.imbalance() < 1e8 * view.squares.len() as f64
    }

    pub fn new(view: &View<'_>, control: Control<'_>) -> Result<Self> {
        let count = view.weights.iter().filter(|&&weight| weight > 0.0).count();
        if count > limits::WIDE_ROWS {
            let message = format!(
                "with this many columns, leave-one-out and Bayes can take at most {} rows. Use ridge with a number of folds.",
                limits::WIDE_ROWS
            );
            return Err(Error::data(message));
        }
        if !Self::can_resolve(view) {
            return Err(Error::data(
                "with this many columns, leave-one-out and Bayes need them in like units. Standardise them.",
            ));
        }
        let RowProducts { rows, roots, products } = RowProducts::new(view, control)?;
        let eigen = products.self_adjoint_eigen(Side::Lower).map_err(failed)?;
        let (kept, floor) = (count - usize::from(view.is_centred()), 1e-14 * eigen.S()[count - 1]);
        let mut basis = eigen.U().subcols(0, kept).to_owned();
        // A row that is no part of any dependence has only rounding along them, which a tiny penalty would magnify.
        let zeros = (0..kept).take_while(|&i| eigen.S()[i] <= floor).count();
        for mut row in basis.subcols_mut(0, zeros).row_iter_mut() {
            if row.as_ref().norm_l2() < 1e-10 {
                row.fill(0.0);
            }
        }
        let targets: Vec<Vec<f64>> =
            (0..view.wide.responses.len()).map(|response| view.errors(response, &[])).collect();
        Ok(Self {
            projections: basis.transpose()
                * Mat::from_fn(count, targets.len(), |i, response| roots[i] * targets[response][rows[i]]),
            values: (0..kept).map(|i| if eigen.S()[i] > floor { eigen.S()[i] } else { 0.0 }).collect(),
            rows,
            roots,
            basis,
        })
    }

    /// The positive eigenvalues, a response's projections on their vectors, and its sum of squares on the others.
    pub fn spectrum(&self, response: usize) -> (Vec<f64>, Vec<f64>, f64) {
        let (zeros, projections) = (self.zeros(), self.projections.col_as_slice(response));
        (
            self.values[zeros..].to_vec(),
            projections[zeros..].to_vec(),
            projections[..zeros].iter().map(|projection| projection * projection).sum(),
        )
    }

    /// How many of the eigenvalues, which rise, are zero.
    fn zeros(&self) -> usize {
        self.values.partition_point(|&value| value == 0.0)
    }

    pub fn least_eigenvalue(&self) -> f64 {
        self.values.first().copied().unwrap_or(0.0)
    }

    /// (D + λ)⁻¹, but zero where D is: no column has a part along those directions.
    fn inverses(&self, penalty: f64) -> Col<f64> {
        self.values.iter().map(|&value| if value > 0.0 { (value + penalty).recip() } else { 0.0 }).collect()
    }

    fn project(&self, values: &[f64]) -> Col<f64> {
        self.basis.transpose() * Col::from_fn(self.rows.len(), |i| self.roots[i] * values[self.rows[i]])
    }

    /// Puts the scaled ridge solution in `slopes`, refined against the columns themselves, and returns whether it is one.
    pub fn solve(&self, view: &View<'_>, response: usize, penalty: f64, slopes: &mut [f64]) -> bool {
        let (mut inverses, mut amounts) = (self.inverses(penalty), Col::<f64>::zeros(self.values.len()));
        if self.has_faint_directions(view, response, penalty) {
            inverses.iter_mut().filter(|inverse| **inverse == 0.0).for_each(|inverse| *inverse = penalty.recip());
        }
        slopes.fill(0.0);
        for _ in 0..8 {
            let unexplained = self.project(&view.errors(response, slopes));
            let step = Col::from_fn(amounts.nrows(), |i| inverses[i] * (unexplained[i] - penalty * amounts[i]));
            let change = self.slopes_of(view, &(&self.basis * &step));
            kernel::add_scaled_rounded(slopes, 1.0, &change);
            amounts += step;
            if kernel::dot_rounded(&change, &change) <= 1e-18 * kernel::dot_rounded(slopes, slopes) {
                break;
            }
        }
        view.is_ridge_solution(response, penalty, slopes)
    }

    /// Aᵀ times an amount for each row.
    fn slopes_of(&self, view: &View<'_>, amounts: &Col<f64>) -> Vec<f64> {
        let mut pulls = vec![0.0; view.weights.len()];
        self.rows.iter().enumerate().for_each(|(i, &row)| pulls[row] = self.roots[i] * amounts[i]);
        view.correlate(&pulls)
    }

    /// Whether the columns reach along eigenvalues that were lost in rounding, as smooth spectra do and repeated rows do
    /// not, and `penalty` outweighs that rounding.
    fn has_faint_directions(&self, view: &View<'_>, response: usize, penalty: f64) -> bool {
        let (zeros, trace) = (self.zeros(), view.squares.iter().sum::<f64>());
        zeros > 0 && penalty > 1e-13 * trace && {
            let lost = self.basis.subcols(0, zeros) * self.projections.col(response).subrows(0, zeros);
            let reach = self.slopes_of(view, &lost);
            kernel::dot_rounded(&reach, &reach) > 1e-28 * trace * lost.squared_norm_l2()
        }
    }

    /// G·y for each response, and (D + λ)⁻¹.
    fn residuals(&self, penalty: f64) -> (Mat<f64>, Col<f64>) {
        let inverses: Col<f64> = self.values.iter().map(|value| (value + penalty).recip()).collect();
        (&self.basis * (inverses.as_diagonal() * &self.projections), inverses)
    }

    /// The squared error of the rows that are `in_fold`, for each response and then each penalty.
    pub fn held_out(&self, in_fold: impl Fn(usize) -> bool, penalties: &[f64]) -> Vec<f64> {
        let fold: Vec<usize> = (0..self.rows.len()).filter(|&i| in_fold(self.rows[i])).collect();
        let part = Mat::from_fn(fold.len(), self.values.len(), |i, j| self.basis[(fold[i], j)]);
        self.by_response(penalties, |penalty| {
            let (residuals, inverses) = self.residuals(penalty);
            let block = (&part * inverses.as_diagonal()) * part.transpose();
            block
                .partial_piv_lu()
                .solve(Mat::from_fn(fold.len(), residuals.ncols(), |i, response| residuals[(fold[i], response)]))
        })
    }

    /// The same when each row is a fold of its own.
    pub fn leave_one_out(&self, penalties: &[f64]) -> Vec<f64> {
        let squares = Mat::from_fn(self.rows.len(), self.values.len(), |i, j| self.basis[(i, j)].powi(2));
        self.by_response(penalties, |penalty| {
            let (residuals, inverses) = self.residuals(penalty);
            let diagonal = &squares * inverses;
            Mat::from_fn(residuals.nrows(), residuals.ncols(), |i, response| residuals[(i, response)] / diagonal[i])
        })
    }

    fn by_response(&self, penalties: &[f64], errors: impl Fn(f64) -> Mat<f64>) -> Vec<f64> {
        let sums: Vec<Vec<f64>> = penalties
            .iter()
            .map(|&penalty| errors(penalty).col_iter().map(|errors| errors.squared_norm_l2()).collect())
            .collect();
        (0..self.projections.ncols()).flat_map(|response| sums.iter().map(move |sums| sums[response])).collect()
    }

    /// The posterior variances of the intercept and of each slope: T²(1 − aᵀ(AAᵀ + λ)⁻¹a) for a scaled column a.
    pub fn variances(&self, wide: &Wide, noise: f64, prior: f64, penalty: f64) -> Vec<f64> {
        let (view, inverses) = (View::new(wide, None, Control::default().alone()), self.inverses(penalty));
        let explained = |image: faer::ColRef<'_, f64>| {
            image.iter().zip(inverses.iter()).map(|(value, inverse)| value * value * inverse).sum::<f64>()
        };
        let mut variances = vec![0.0];
        for first in (0..wide.columns.len()).step_by(PANEL) {
            let panel = view.panel(first..wide.columns.len().min(first + PANEL));
            let images = self.basis.transpose()
                * Mat::from_fn(self.rows.len(), panel.ncols(), |i, j| self.roots[i] * panel[(self.rows[i], j)]);
            variances.extend(
                images
                    .col_iter()
                    .zip(&wide.scales[first..])
                    .map(|(image, scale)| prior * (1.0 - explained(image)).max(0.0) / (scale * scale)),
            );
        }
        variances[0] = if wide.intercept == Intercept::Column {
            variances.pop().unwrap_or_default()
        } else {
            let means: Vec<f64> =
                (0..wide.columns.len()).map(|j| (view.means[j] + wide.shifts[j]) / wide.scales[j]).collect();
            let image = self.project(&view.subtract(vec![0.0; view.weights.len()], &means));
            noise / view.weight + prior * (kernel::dot_rounded(&means, &means) - explained(image.as_ref())).max(0.0)
        };
        variances
    }
}

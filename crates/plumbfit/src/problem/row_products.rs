//! The products of a wide problem's rows with each other, AAᵀ, and ridge for a few penalties: β = Aᵀ(AAᵀ + λ)⁻¹y.

use std::ops::Range;

use faer::{Accum, Col, Mat, Par, linalg::matmul::matmul};

use super::view::{PANEL_WIDTH, View};
use crate::{Control, Result, kernel};

/// How many columns are multiplied at a time.
pub const PANEL: usize = 512;

/// From this many responses on, dense columns go through matrix products.
const MANY_RESPONSES: usize = 6;
/// How many responses a thread takes at a time.
const GROUP: usize = 32;

pub struct RowProducts {
    /// The rows that count, and the roots of their weights.
    pub rows: Vec<usize>,
    pub roots: Vec<f64>,
    /// The lower triangle.
    pub products: Mat<f64>,
}

impl RowProducts {
    pub fn new(view: &View<'_>, control: Control<'_>) -> Result<Self> {
        let rows: Vec<usize> = (0..view.weights.len()).filter(|&row| view.weights[row] > 0.0).collect();
        let (count, roots) = (rows.len(), rows.iter().map(|&row| view.weights[row].sqrt()).collect::<Vec<_>>());
        let all = unweighted(view, control)?;
        let mut products =
            Mat::from_fn(count, count, |i, j| if i < j { 0.0 } else { roots[i] * roots[j] * all[(rows[i], rows[j])] });
        drop(all);
        if view.is_centred() {
            // Centring projects out the direction of the intercept, which then gets the greatest eigenvalue, to be set aside.
            let unit = Col::from_fn(count, |i| roots[i] / view.weight.sqrt());
            let image = &products * &unit + products.transpose() * &unit - products.diagonal() * &unit;
            let lift = unit.transpose() * &image + intercept_eigenvalue(view);
            for j in 0..count {
                (j..count).for_each(|i| {
                    products[(i, j)] += lift * unit[i] * unit[j] - unit[i] * image[j] - image[i] * unit[j]
                });
            }
        }
        Ok(Self { rows, roots, products })
    }

    pub fn eigenvalues_exceed(self, floor: f64, control: Control<'_>) -> Result<bool> {
        Ok(factor(self.products, -floor, control)?.is_some())
    }

    /// Each response's scaled slopes, refined against the columns themselves; unless the rows are too nearly dependent.
    pub fn solve(self, view: &View<'_>, penalty: f64, control: Control<'_>) -> Result<Option<Vec<Vec<f64>>>> {
        let Self { rows, roots, products } = self;
        let Some(factor) = factor(products, penalty, control)? else { return Ok(None) };
        let (responses, row_square) = (view.wide.responses.len(), view.squares.iter().sum::<f64>() / rows.len() as f64);
        let solve_group = |group: Range<usize>| {
            let (height, count) = (view.weights.len(), group.len());
            let (mut amounts, mut slopes) = (Mat::zeros(rows.len(), count), Mat::zeros(view.factors.len(), count));
            let mut errors = errors(view, group.clone(), None);
            for round in 0..4 {
                let mut step =
                    Mat::from_fn(rows.len(), count, |i, k| roots[i] * errors[(rows[i], k)] - penalty * amounts[(i, k)]);
                kernel::solve_factored(factor.as_ref(), step.as_mut());
                let mut pulls = Mat::zeros(height, count);
                for k in 0..count {
                    rows.iter().enumerate().for_each(|(i, &row)| pulls[(row, k)] = roots[i] * step[(i, k)]);
                }
                slopes += correlate(view, &pulls);
                amounts += step;
                errors = self::errors(view, group.clone(), Some(&slopes));
                if round == 0 {
                    continue;
                }
                let weighted = Mat::from_fn(height, count, |row, k| view.weights[row] * errors[(row, k)]);
                let descent = correlate(view, &weighted) - penalty * &slopes;
                // Amounts that cancel leave rounding in the slopes which the errors cannot show.
                let is_solved = |(k, response): (usize, usize)| {
                    view.is_flat(view.total(response), descent.col_as_slice(k), 1e-12)
                        && row_square * amounts.col(k).squared_norm_l2() <= 1e10 * slopes.col(k).squared_norm_l2()
                };
                if group.clone().enumerate().all(is_solved) {
                    return Some((0..count).map(|k| slopes.col_as_slice(k).to_vec()).collect::<Vec<_>>());
                }
            }
            None
        };
        let groups = control.map(responses.div_ceil(GROUP), GROUP * rows.len() * view.factors.len(), |index| {
            Ok(solve_group(index * GROUP..responses.min((index + 1) * GROUP)))
        })?;
        Ok(groups.into_iter().collect::<Option<Vec<_>>>().map(|groups| groups.into_iter().flatten().collect()))
    }

    /// As [`Dual::leave_one_out`](super::dual::Dual::leave_one_out), with a factor for each penalty; unless one is ill-conditioned.
    pub fn leave_one_out(&self, view: &View<'_>, penalties: &[f64], control: Control<'_>) -> Result<Option<Vec<f64>>> {
        let (count, responses, greatest) = (self.rows.len(), view.wide.responses.len(), intercept_eigenvalue(view));
        let (targets, mut sums) = (errors(view, 0..responses, None), vec![0.0; responses * penalties.len()]);
        for (index, &penalty) in penalties.iter().enumerate() {
            let Some(factor) = factor(self.products.clone(), penalty, control)? else { return Ok(None) };
            let inverse = kernel::invert_lower(&factor, control)?;
            let of_intercept = f64::from(view.is_centred()) / (view.weight * (greatest + penalty));
            let diagonal: Vec<f64> = (0..count)
                .map(|i| inverse.get(i.., i).squared_norm_l2() - self.roots[i].powi(2) * of_intercept)
                .collect();
            if !diagonal.iter().all(|entry| (1e-3..1e8).contains(&(entry * (greatest + penalty)))) {
                return Ok(None);
            }
            let mut residuals = Mat::from_fn(count, responses, |i, k| self.roots[i] * targets[(self.rows[i], k)]);
            kernel::solve_factored(factor.as_ref(), residuals.as_mut());
            for (k, residuals) in residuals.col_iter().enumerate() {
                sums[k * penalties.len() + index] =
                    residuals.iter().zip(&diagonal).map(|(error, entry)| (error / entry).powi(2)).sum();
            }
        }
        Ok(Some(sums))
    }
}

/// It is above all the others.
fn intercept_eigenvalue(view: &View<'_>) -> f64 {
    2.0 * view.squares.iter().sum::<f64>().max(f64::MIN_POSITIVE.sqrt())
}

fn factor(mut products: Mat<f64>, penalty: f64, control: Control<'_>) -> Result<Option<Mat<f64>>> {
    (0..products.nrows()).for_each(|i| products[(i, i)] += penalty);
    kernel::cholesky(products, control)
}

/// The runs of columns that are multiplied with `count` vectors at once, if that is faster than one by one.
fn panels(view: &View<'_>, count: usize) -> Option<impl Iterator<Item = Range<usize>> + use<>> {
    let size = view.factors.len();
    (view.is_dense && count >= MANY_RESPONSES)
        .then(|| (0..size).step_by(PANEL_WIDTH).map(move |first| first..size.min(first + PANEL_WIDTH)))
}

/// [`View::errors`] of several responses.
fn errors(view: &View<'_>, responses: Range<usize>, slopes: Option<&Mat<f64>>) -> Mat<f64> {
    let mut errors = Mat::zeros(view.weights.len(), responses.len());
    let by_panels = slopes.zip(panels(view, responses.len()));
    for (k, response) in responses.enumerate() {
        let own = slopes.filter(|_| by_panels.is_none()).map_or(&[][..], |slopes| slopes.col_as_slice(k));
        errors.col_as_slice_mut(k).copy_from_slice(&view.errors(response, own));
    }
    if let Some((slopes, panels)) = by_panels {
        panels.for_each(|run| {
            matmul(&mut errors, Accum::Add, view.panel(run.clone()), slopes.get(run, ..), -1.0, Par::Seq)
        });
    }
    errors
}

/// [`View::correlate`] of several vectors.
fn correlate(view: &View<'_>, values: &Mat<f64>) -> Mat<f64> {
    let mut products = Mat::zeros(view.factors.len(), values.ncols());
    match panels(view, values.ncols()) {
        Some(panels) => panels.for_each(|run| {
            matmul(
                products.get_mut(run.clone(), ..),
                Accum::Replace,
                view.panel(run).transpose(),
                values,
                1.0,
                Par::Seq,
            )
        }),
        None => (0..values.ncols())
            .for_each(|k| products.col_as_slice_mut(k).copy_from_slice(&view.correlate(values.col_as_slice(k)))),
    }
    products
}

/// The lower triangle of the training rows' products, over the scaled columns. Sparse ones are not centred.
fn unweighted(view: &View<'_>, control: Control<'_>) -> Result<Mat<f64>> {
    let (count, columns) = (view.wide.training_rows, &view.wide.columns);
    let (sparse, dense): (Vec<usize>, Vec<usize>) =
        (0..columns.len()).partition(|&j| 8 * columns[j].values.len() < view.weights.len());
    let mut products = Mat::zeros(count, count);
    for some in dense.chunks(PANEL) {
        let panel = view.panel(some.iter().copied());
        kernel::add_row_products(products.as_mut(), 1.0, panel.subrows(0, count), control)?;
    }
    let mut entries = Vec::new();
    for j in sparse {
        entries.clear();
        columns[j].for_each(|row, value| entries.extend((row < count).then_some((row, value * view.factors[j]))));
        for (at, &(row, value)) in entries.iter().enumerate() {
            let target = products.col_as_slice_mut(row);
            entries[at..].iter().for_each(|&(later, other)| target[later] += value * other);
        }
    }
    Ok(products)
}

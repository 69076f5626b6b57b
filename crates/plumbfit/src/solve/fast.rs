//! Cholesky in `f64`, with iterative refinement against the double-double sums.

use faer::Mat;

use super::{Loss, Products, Regression, Root, Solution};
use crate::{
    Control, Result,
    double::{Double, Doubles},
    kernel,
};

/// Standard errors lose as many digits as the greatest variance inflation has. Past this size,
/// double-double takes seconds, so nine digits are accepted in place of twelve.
const LARGE: usize = 600;

/// From this many responses on they may go through matrix products, so many at a time.
const MANY_RESPONSES: usize = 16;
const GROUP: usize = 128;

/// The solution, unless the equations are too ill-conditioned for `f64`.
pub fn solve(products: &Products, control: Control<'_>) -> Result<Option<Solution>> {
    // Constant columns and empty cells are common, and need no factor to be recognised.
    let (constant, kept): (Vec<usize>, Vec<usize>) =
        (0..products.size).partition(|&column| products.is_constant(column));
    let Some(root) = inverse_factor(products, &kept, control)? else { return Ok(None) };
    let allowed = if kept.len() > LARGE { 1e7 } else { 1e4 };
    if !root.inflations(products, &kept).all(|inflation| inflation <= allowed)
        || has_dependent_column(products, &kept, &root)
    {
        return Ok(None);
    }
    let columns: Vec<usize> = products.responses().collect();
    // Refining against sums that were themselves taken in `f64` gains nothing from double-double.
    let is_rounded = |&column: &usize| 2.0 * products.rounded[column] >= products.square(column);
    let responses = if columns.len() >= MANY_RESPONSES && kept.iter().chain(&columns).all(is_rounded) {
        let gram = products.scaled(&kept, &vec![1.0; kept.len()]);
        let groups = control.each(columns.chunks(GROUP).collect(), GROUP * kept.len().pow(2), |columns| {
            Ok(regress_together(products, &kept, &gram, &root, columns))
        })?;
        groups.into_iter().flatten().collect()
    } else {
        control.each(columns, 30 * kept.len().pow(2), |column| Ok(regress(products, &kept, &root, column)))?
    };
    let dependent = constant
        .into_iter()
        .map(|column| Regression {
            column,
            slopes: Doubles::default(),
            left_over: Double::ZERO,
            is_exact: true,
            loss: Loss::None,
        })
        .collect();
    Ok(Some(Solution { kept, dependent, responses, root, is_pivoted: false }))
}

fn inverse_factor(products: &Products, kept: &[usize], control: Control<'_>) -> Result<Option<Root>> {
    let (correlations, scales) = products.correlations(kept);
    let Some(factor) = kernel::cholesky(correlations, control)? else { return Ok(None) };
    let mut inverse = kernel::invert_lower(&factor, control)?;
    for (j, scale) in scales.iter().enumerate() {
        inverse.col_as_slice_mut(j)[j..].iter_mut().for_each(|value| *value *= scale);
    }
    Ok(Some(Root::new(inverse, None)))
}

/// Columns can be far from dependent about their means, yet within the rounding of a huge offset.
fn has_dependent_column(products: &Products, kept: &[usize], root: &Root) -> bool {
    let may_be = |&column: &usize| products.rounding(column, &[], &[]) > 1e-10 * products.square(column).sqrt();
    kept.iter().any(may_be)
        && kept.iter().enumerate().any(|(i, &column)| {
            let (row, residual) = (root.matrix().row(i), root.matrix()[(i, i)].recip());
            residual <= products.rounding(column, kept, &(0..i).map(|j| -row[j] * residual).collect::<Vec<_>>())
        })
}

fn regress(products: &Products, kept: &[usize], root: &Root, column: usize) -> Regression {
    let target = products.gram.row(column).first(products.size);
    let (mut slopes, mut residual) = (Doubles::zeros(products.size), target.to_owned());
    let mut first_gain = None;
    for _ in 0..6 {
        let (step, gain) = root.solve(kept.iter().map(|&other| residual.hi[other]));
        kept.iter()
            .zip(step.iter())
            .for_each(|(&other, &step)| slopes.set(other, slopes.get(other) + Double::from(step)));
        residual = target.to_owned();
        kernel::add_scaled(residual.all_mut(), -Double::ONE, products.gram.times(slopes.all()).all());
        if gain <= 1e-24 * *first_gain.get_or_insert(gain) {
            break;
        }
    }
    // yᵀy − 2βᵀXᵀy + βᵀXᵀXβ, in which an error of β counts only squared.
    let left_over = products.gram.get(column, column)
        - kernel::dot(slopes.all(), target)
        - kernel::dot(slopes.all(), residual.all());
    judge(products, kept, column, kept.iter().map(|&other| slopes.get(other)).collect(), left_over)
}

/// The same in `f64` alone. `gram` is that of the `kept` columns.
fn regress_together(
    products: &Products,
    kept: &[usize],
    gram: &Mat<f64>,
    root: &Root,
    columns: &[usize],
) -> Vec<Regression> {
    let solve = |right: &Mat<f64>| root.matrix().transpose() * (root.matrix() * right);
    let targets = Mat::from_fn(kept.len(), columns.len(), |i, k| products.gram.row(columns[k]).hi[kept[i]]);
    let first = solve(&targets);
    let residuals = &targets - gram * &first;
    let slopes = &first + solve(&residuals);
    let regression = |(k, &column): (usize, &usize)| {
        let explained = first.col(k).transpose() * (targets.col(k) + residuals.col(k));
        let left_over = products.gram.get(column, column) - Double::from(explained);
        judge(products, kept, column, slopes.col_as_slice(k).to_vec().into(), left_over)
    };
    columns.iter().enumerate().map(regression).collect()
}

fn judge(products: &Products, kept: &[usize], column: usize, slopes: Doubles, left_over: Double) -> Regression {
    let is_exact = left_over.0.max(0.0).sqrt() <= products.rounding(column, kept, &slopes.hi);
    Regression {
        column,
        slopes,
        left_over: if is_exact { Double::ZERO } else { left_over },
        is_exact,
        loss: Loss::None,
    }
}

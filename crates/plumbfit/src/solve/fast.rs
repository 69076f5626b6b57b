//! Cholesky in `f64`, with iterative refinement against the double-double sums.

use super::{Products, Regression, Root, Solution};
use crate::{
    Control, Result,
    double::{Double, Doubles},
    kernel,
};

/// Standard errors lose as many digits as the greatest variance inflation has. Past this size,
/// double-double takes seconds, so nine digits are accepted in place of twelve.
const LARGE: usize = 600;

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
    let responses = control.each(products.responses().collect(), 30 * kept.len().pow(2), |column| {
        Ok(regress(products, &kept, &root, column))
    })?;
    let dependent = constant
        .into_iter()
        .map(|column| Regression {
            column,
            slopes: Doubles::default(),
            left_over: Double::ZERO,
            is_exact: true,
            is_doubtful: false,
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
    let slopes: Doubles = kept.iter().map(|&other| slopes.get(other)).collect();
    let is_exact = left_over.0.max(0.0).sqrt() <= products.rounding(column, kept, &slopes.hi);
    Regression {
        column,
        slopes,
        left_over: if is_exact { Double::ZERO } else { left_over },
        is_exact,
        is_doubtful: false,
    }
}

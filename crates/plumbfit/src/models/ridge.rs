//! Ridge regression minimises RSS + λ Σ (sⱼβⱼ)², so β = (XᵀWX + λS²)⁻¹XᵀWy.
//!
//! The fit to all rows but one predicts that row with error e / (1 − h), where e is its residual
//! in the fit to all and h its leverage. So leaving each row out in turn costs one pass.

use faer::{Accum, Mat, Par, linalg::matmul::matmul};

use crate::{
    Control, Result,
    apply::Evaluator,
    coding::Coding,
    kernel,
    pass::{Flow, Pass},
    solve::{Intercept, Linear, Products, Solution, Spectrum},
};

/// A leverage this close to 1 means that the other rows say nothing about this one.
pub const SLACK_OF_LEVERAGE: f64 = 1e-12;

/// λsⱼ² for each column.
pub fn precisions(scales: &[f64], penalty: f64) -> Vec<f64> {
    scales.iter().map(|scale| penalty * scale * scale).collect()
}

/// The fit of each response.
pub fn solve(products: Products, scales: &[f64], penalty: f64, control: Control<'_>) -> Result<Vec<Linear>> {
    let products = products.penalized(&precisions(scales, penalty), &[]);
    let solution = Solution::new(&products, control)?;
    let slopes = if penalty == 0.0 {
        solution.shortest(&products, control)?
    } else {
        (0..products.responses().len()).map(|response| solution.slopes(&products, response)).collect()
    };
    Ok(slopes.into_iter().enumerate().map(|(response, slopes)| products.linear(response, slopes)).collect())
}

/// Σ w(e / (1 − h))² over the rows of `pass`, for each response and then each penalty.
pub fn leave_one_out<'a>(
    pass: &'a Pass<'a>,
    coding: &Coding,
    products: &Products,
    spectrum: &Spectrum,
    penalties: &[f64],
) -> Result<Vec<f64>> {
    let (rank, responses, count) = (spectrum.values.len(), products.responses().len(), penalties.len());
    // With z = Vᵀx, the fitted value is linear in z and the leverage in its squares.
    let inverses = Mat::from_fn(rank, count, |i, at| (spectrum.values[i] + penalties[at]).recip());
    let mut components = Mat::zeros(rank, responses * count);
    (0..responses * count)
        .for_each(|at| components.col_mut(at).copy_from(spectrum.components(at / count, penalties[at % count])));
    let base = if products.intercept == Intercept::Free { products.weight.0.recip() } else { 0.0 };

    let mut totals = vec![0.0; responses * count];
    let room = |columns: usize| Mat::<f64>::zeros(pass.request.block_rows, columns);
    pass.run(
        || [products.size, rank, responses * count, count].map(room),
        |[centred, images, fitted, leverages], blocks| {
            let (mut evaluator, mut sums) =
                (Evaluator::new(coding, crate::Unseen::Empty), vec![0.0; responses * count]);
            while let Some(block) = blocks.next()? {
                evaluator.see(block);
                evaluator.columns(block, &products.means, centred);
                if products.intercept == Intercept::Column {
                    centred.col_mut(products.size - 1).fill(1.0);
                }
                matmul(&mut *images, Accum::Replace, &*centred, &spectrum.directions, 1.0, Par::Seq);
                matmul(&mut *fitted, Accum::Replace, &*images, &components, 1.0, Par::Seq);
                (0..rank).for_each(|i| images.col_as_slice_mut(i).iter_mut().for_each(|image| *image *= *image));
                matmul(&mut *leverages, Accum::Replace, &*images, &inverses, 1.0, Par::Seq);

                let weights = block.weights().map_or_else(|| vec![1.0; block.rows], <[f64]>::to_vec);
                for (response, column) in products.responses().enumerate() {
                    let observed = block.value(block.design.dense[coding.dense.len() + response].value);
                    let targets: Vec<f64> =
                        observed.iter().map(|value| (value - products.means.get(column)).0).collect();
                    for at in 0..count {
                        let (fitted, leverages) =
                            (fitted.col_as_slice(response * count + at), leverages.col_as_slice(at));
                        sums[response * count + at] +=
                            kernel::left_out_squares(&targets, fitted, leverages, &weights, base, SLACK_OF_LEVERAGE);
                    }
                }
            }
            Ok(sums)
        },
        |sums| {
            totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
            Ok(Flow::Continue)
        },
    )?;
    Ok(totals)
}

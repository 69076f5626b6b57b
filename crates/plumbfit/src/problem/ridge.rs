//! Ridge regression minimises RSS + λ Σ (sⱼβⱼ)², so β = (XᵀWX + λS²)⁻¹XᵀWy.
//!
//! The fit to all rows but one predicts that row with error e / (1 − h), where e is its residual
//! in the fit to all and h its leverage. So leaving each row out in turn costs one pass.

use std::borrow::Cow;

use faer::{Accum, Mat, Par, linalg::matmul::matmul};
use serde::{Deserialize, Serialize};

use crate::{
    Control, Result,
    coding::Coding,
    design::Design,
    double::Doubles,
    evaluate::Evaluator,
    kernel,
    pass::Blocks,
    reduce::Reduction,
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
        solution.shortest(&products, control)?.1
    } else {
        (0..products.responses().len()).map(|response| solution.slopes(&products, response)).collect()
    };
    Ok(slopes.into_iter().enumerate().map(|(response, slopes)| products.linear(response, slopes)).collect())
}

/// Σ w(e / (1 − h))² over the rows, for each response and then each penalty.
#[derive(Serialize, Deserialize)]
pub struct LeaveEachOut<'a> {
    coding: Cow<'a, Coding>,
    /// Of the columns, then of the responses.
    means: Doubles,
    intercept: Intercept,
    base: f64,
    /// With z = Vᵀx for these V, the fitted value is linear in z and the leverage in its squares.
    #[serde(with = "crate::wire::matrix")]
    directions: Mat<f64>,
    #[serde(with = "crate::wire::matrix")]
    components: Mat<f64>,
    #[serde(with = "crate::wire::matrix")]
    inverses: Mat<f64>,
}

impl<'a> LeaveEachOut<'a> {
    pub fn new(coding: &'a Coding, products: Products, spectrum: Spectrum, penalties: &[f64]) -> Self {
        let (rank, responses, count) = (spectrum.values.len(), products.responses().len(), penalties.len());
        let mut components = Mat::zeros(rank, responses * count);
        (0..responses * count)
            .for_each(|at| components.col_mut(at).copy_from(spectrum.components(at / count, penalties[at % count])));
        Self {
            coding: Cow::Borrowed(coding),
            intercept: products.intercept,
            base: if products.intercept == Intercept::Free { products.weight.0.recip() } else { 0.0 },
            means: products.means,
            components,
            inverses: Mat::from_fn(rank, count, |i, at| (spectrum.values[i] + penalties[at]).recip()),
            directions: spectrum.directions,
        }
    }
}

impl Reduction for LeaveEachOut<'_> {
    const NAME: &'static str = "leave each out of ridge";
    type Total = Vec<f64>;
    type Scratch = Option<[Mat<f64>; 4]>;

    fn empty(&self, _: &Design) -> Vec<f64> {
        vec![0.0; self.components.ncols()]
    }

    fn read(&self, scratch: &mut Self::Scratch, blocks: &mut Blocks<'_, '_>) -> Result<Vec<f64>> {
        let ((size, rank), count, design) = (self.directions.shape(), self.inverses.ncols(), blocks.pass.design);
        let room = |columns: usize| Mat::zeros(blocks.pass.request.block_rows, columns);
        let [centred, images, fitted, leverages] =
            scratch.get_or_insert_with(|| [size, rank, self.components.ncols(), count].map(room));
        let (mut evaluator, mut sums) = (Evaluator::new(&self.coding, crate::Unseen::Empty), self.empty(design));
        while let Some(block) = blocks.next()? {
            evaluator.see(block);
            evaluator.columns(block, &self.means, centred);
            if self.intercept == Intercept::Column {
                centred.col_mut(size - 1).fill(1.0);
            }
            matmul(&mut *images, Accum::Replace, &*centred, &self.directions, 1.0, Par::Seq);
            matmul(&mut *fitted, Accum::Replace, &*images, &self.components, 1.0, Par::Seq);
            (0..rank).for_each(|i| images.col_as_slice_mut(i).iter_mut().for_each(|image| *image *= *image));
            matmul(&mut *leverages, Accum::Replace, &*images, &self.inverses, 1.0, Par::Seq);
            let weights = block.weights_or_ones();
            for (response, observed) in design.dense[self.coding.dense.len()..].iter().enumerate() {
                let mean = self.means.get(size + response);
                let targets: Vec<f64> = block.value(observed.value).iter().map(|value| (value - mean).0).collect();
                for at in 0..count {
                    let (fitted, leverages) = (fitted.col_as_slice(response * count + at), leverages.col_as_slice(at));
                    sums[response * count + at] +=
                        kernel::left_out_squares(&targets, fitted, leverages, &weights, self.base, SLACK_OF_LEVERAGE);
                }
            }
        }
        Ok(sums)
    }

    fn merge(&self, _: &Design, total: &mut Vec<f64>, next: Vec<f64>) -> Result<()> {
        kernel::add_scaled_rounded(total, 1.0, &next);
        Ok(())
    }
}

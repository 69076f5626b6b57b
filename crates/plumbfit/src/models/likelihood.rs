//! One pass of logistic regression: the loss at a point, with its first and second derivatives.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{
    Result, Unseen,
    coding::Coding,
    design::{Block, Design},
    double::{Double, Doubles, Slice, Symmetric},
    evaluate::{Classes, Evaluator},
    kernel,
    pass::Blocks,
    reduce::Reduction,
    solve::Linear,
    summary::{Accumulator, Kernel, Scratch, Summary},
};

/// The pass's design must be [`reweighted`](Design::reweighted).
#[derive(Serialize, Deserialize)]
pub struct Differentiate<'a> {
    pub coding: Cow<'a, Coding>,
    /// For each class but the first.
    pub functions: Vec<Linear>,
    pub kernel: Kernel,
}

#[derive(Serialize, Deserialize)]
pub struct Derivatives {
    #[serde(with = "crate::wire::double")]
    pub loss: Double,
    /// By class but the first: Σ w(y − p)·x for each column, then for the ones.
    pub gradients: Vec<Doubles>,
    /// For each pair of those classes, in the order of a lower triangle.
    pub hessians: Vec<Summary>,
}

/// 1 − p for a class, as the sum of the others, which keeps its digits as p nears 1.
fn rest(chances: &[f64], rows: usize, class: usize) -> Vec<f64> {
    let mut sums = vec![0.0; rows];
    for (_, others) in chances.chunks(rows).enumerate().filter(|&(other, _)| other != class) {
        kernel::add_scaled_rounded(&mut sums, 1.0, others);
    }
    sums
}

impl Reduction for Differentiate<'_> {
    const NAME: &'static str = "differentiate";
    type Total = Derivatives;
    type Scratch = Option<Scratch>;

    fn empty(&self, design: &Design) -> Derivatives {
        let count = self.functions.len();
        Derivatives {
            loss: Double::ZERO,
            gradients: vec![Doubles::zeros(self.coding.names.len() + 1); count],
            hessians: vec![Summary::empty(design); Symmetric::start(count)],
        }
    }

    fn read(&self, scratch: &mut Option<Scratch>, blocks: &mut Blocks<'_, '_>) -> Result<Derivatives> {
        let (design, count) = (blocks.pass.design, self.functions.len());
        let scratch = scratch.get_or_insert_with(|| Scratch::new(design, self.kernel, blocks.pass.request.block_rows));
        let (mut evaluator, mut classes, mut part) =
            (Evaluator::new(&self.coding, Unseen::Empty), Classes::default(), self.empty(design));
        let pairs = (1..=count).flat_map(|k| (1..=k).map(move |l| (k, l)));
        let mut accumulators: Vec<_> = pairs.map(|pair| (pair, Accumulator::new(design, self.kernel))).collect();
        while let Some(block) = blocks.next()? {
            evaluator.see(block);
            let weights = block.weights().unwrap_or_default().to_vec();
            let chances = self.add_gradients(&mut part, block, &mut evaluator, classes.of(block, &self.coding));
            for &mut ((k, l), ref mut accumulator) in &mut accumulators {
                let rows = block.rows;
                let others = if k == l { rest(&chances, rows, k) } else { chances[l * rows..][..rows].to_vec() };
                // The floor keeps a certain row's weight from underflowing.
                let curvatures =
                    chances[k * rows..].iter().zip(others).map(|(chance, other)| (chance * other).max(1e-30));
                block.reweigh(curvatures.zip(&weights).map(|(curvature, weight)| weight * curvature));
                accumulator.add(block, scratch)?;
            }
        }
        Ok(Derivatives {
            hessians: accumulators.into_iter().map(|(_, accumulator)| accumulator.finish()).collect(),
            ..part
        })
    }

    fn merge(&self, design: &Design, total: &mut Derivatives, next: Derivatives) -> Result<()> {
        total.loss += next.loss;
        for (total, next) in total.gradients.iter_mut().zip(&next.gradients) {
            kernel::add_scaled(total.all_mut(), Double::ONE, next.all());
        }
        total.hessians.iter_mut().zip(next.hessians).try_for_each(|(total, next)| total.merge(design, next))
    }
}

impl Differentiate<'_> {
    /// Adds a block's loss and gradients, and returns its probabilities class after class.
    fn add_gradients(
        &self,
        sums: &mut Derivatives,
        block: &Block<'_>,
        evaluator: &mut Evaluator<'_>,
        classes: &[u32],
    ) -> Vec<f64> {
        let (weights, rows, zeros) = (block.weights().unwrap_or_default(), block.rows, vec![0.0; block.rows]);
        let (mut chances, mut losses) =
            (evaluator.scores(block, &self.functions, self.functions.len() + 1), Classes::as_numbers(classes));
        kernel::probabilities(&mut chances, &mut losses);
        sums.loss += Double::from(kernel::dot_rounded(&losses, weights));
        for (class, gradient) in (1..).zip(&mut sums.gradients) {
            let mut residuals = rest(&chances, rows, class);
            for (((residual, chance), &own), weight) in
                residuals.iter_mut().zip(&chances[class * rows..]).zip(classes).zip(weights)
            {
                *residual = weight * if own == class as u32 { *residual } else { -chance };
            }
            let mut add = |column: usize, value: Double| gradient.set(column, gradient.get(column) + value);
            let wide = Slice { hi: &residuals, lo: &zeros };
            block
                .design
                .dense
                .iter()
                .zip(&self.coding.dense)
                .for_each(|(numeric, &column)| add(column, kernel::dot(wide, block.value(numeric.value))));
            evaluator.for_each_sparse(block, |row, column, value| add(column, value * Double::from(residuals[row])));
            add(self.coding.names.len(), kernel::sum(wide));
        }
        chances
    }
}

//! One pass of logistic regression: the loss at a point, with its first and second derivatives.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::logistic::probabilities;
use crate::{
    Result, Unseen,
    apply::{Classes, Evaluator},
    coding::Coding,
    design::{Block, Design},
    double::{Double, Doubles, Slice, Symmetric},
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
fn rest(chances: &[f64], class: usize) -> f64 {
    chances[..class].iter().chain(&chances[class + 1..]).sum()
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
                // The floor keeps a certain row's weight from underflowing.
                let curvature =
                    |chances: &[f64]| (chances[k] * if k == l { rest(chances, k) } else { chances[l] }).max(1e-30);
                block.reweigh(
                    chances.chunks(count + 1).zip(&weights).map(|(chances, weight)| weight * curvature(chances)),
                );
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
    /// Adds a block's loss and gradients, and returns its probabilities row by row.
    fn add_gradients(
        &self,
        sums: &mut Derivatives,
        block: &Block<'_>,
        evaluator: &mut Evaluator<'_>,
        classes: &[u32],
    ) -> Vec<f64> {
        let (weights, stride, zeros) =
            (block.weights().unwrap_or_default(), self.functions.len() + 1, vec![0.0; block.rows]);
        let mut chances = evaluator.scores(block, &self.functions, stride);
        let losses = chances
            .chunks_mut(stride)
            .zip(classes)
            .zip(weights)
            .map(|((scores, &class), weight)| weight * probabilities(scores, class as usize));
        sums.loss += Double::from(losses.sum::<f64>());
        for (class, gradient) in (1..).zip(&mut sums.gradients) {
            let surprise =
                |chances: &[f64], own: usize| if own == class { rest(chances, own) } else { -chances[class] };
            let residuals: Vec<f64> = chances
                .chunks(stride)
                .zip(classes)
                .zip(weights)
                .map(|((chances, &own), weight)| weight * surprise(chances, own as usize))
                .collect();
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

//! The meat of `hc0` to `hc3`, Σ (w·e)² / (1 − h)ᵏ · xxᵀ: the columns' products under other weights.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::robust::Meat;
use crate::{
    Result, StdErrors,
    apply::{Predictors, Residuals, is_lone},
    design::{Design, Tally},
    double::Symmetric,
    pass::{Blocks, Pass},
    reduce::Reduction,
    solve::Products,
    summary::{Accumulator, Census, Kernel, Scratch, Summary},
};

/// The pass's design must be [`reweighted`](Design::reweighted).
#[derive(Serialize, Deserialize)]
pub struct SumMeat<'a> {
    pub predictors: Predictors<'a>,
    pub kind: StdErrors,
    pub kernel: Kernel,
}

impl SumMeat<'_> {
    /// For each fit that has noise.
    pub fn meats<'p>(self, pass: &'p Pass<'p>) -> Result<(Vec<Option<Meat>>, Tally)> {
        let (sums, tally) = pass.reduce(&self)?;
        let mut meats: Vec<Option<Meat>> = self.predictors.each.iter().map(|_| None).collect();
        for (fit, (summary, lone_rows)) in sums {
            let (predictor, leverages) = self.predictors.with_noise(fit).expect("only those are summed");
            let spread = &leverages.spread;
            let mut products = Symmetric::zeros(spread.ranks.len() + 1);
            if summary.weight().0 > 0.0 {
                let relative =
                    Products::new(pass.design, &summary, &predictor.coding)?.about(|column| spread.centre(column));
                let len = products.0.len();
                crate::kernel::add_scaled(products.0.all_mut(), spread.noise.into(), relative.0.slice(0, len));
            }
            meats[fit] = Some(Meat { products, clusters: 0, lone_rows });
        }
        Ok((meats, tally))
    }
}

impl Reduction for SumMeat<'_> {
    const NAME: &'static str = "sum meat";
    /// By fit: the sums in units of its noise, and its rows of leverage 1.
    type Total = BTreeMap<usize, (Summary, u64)>;
    type Scratch = Option<Scratch>;

    fn empty(&self, _: &Design) -> Self::Total {
        BTreeMap::new()
    }

    fn read(&self, scratch: &mut Option<Scratch>, blocks: &mut Blocks<'_, '_>) -> Result<Self::Total> {
        let design = blocks.pass.design;
        let scratch = scratch.get_or_insert_with(|| Scratch::new(design, self.kernel, blocks.pass.request.block_rows));
        let (mut walk, mut sums, mut census) = (self.predictors.walk(), BTreeMap::new(), Census::default());
        let power = match self.kind {
            StdErrors::Hc2 => 1,
            StdErrors::Hc3 => 2,
            _ => 0,
        };
        while let Some(block) = blocks.next()? {
            walk.through(block, |block, (fit, _), evaluator| {
                let Some((predictor, leverages)) = self.predictors.with_noise(fit) else { return Ok(()) };
                let residuals = Residuals::new(predictor, block, evaluator);
                let hats = (power > 0 || residuals.may_have_lone_rows(leverages, block))
                    .then(|| residuals.hats(leverages, block, evaluator));
                let (accumulator, lone_rows) =
                    sums.entry(fit).or_insert_with(|| (Accumulator::new(design, self.kernel), 0));
                let mut weights = Vec::with_capacity(block.rows);
                for (row, residual) in residuals.values.iter().enumerate() {
                    let ([count, weight], hat) =
                        (block.count_and_weight(row), hats.as_ref().map_or(0.0, |hats| hats[row]));
                    *lone_rows += u64::from(is_lone(hat));
                    let square =
                        (weight * residual).powi(2) / (count * leverages.spread.noise * (1.0 - hat).powi(power));
                    weights.push(if is_lone(hat) { 0.0 } else { square });
                }
                block.reweigh(weights.into_iter());
                accumulator.add_run(block, block.start..block.start + block.rows, scratch, &mut census)
            })?;
        }
        Ok(sums.into_iter().map(|(fit, (accumulator, lone_rows))| (fit, (accumulator.finish(), lone_rows))).collect())
    }

    fn merge(&self, design: &Design, total: &mut Self::Total, next: Self::Total) -> Result<()> {
        next.into_iter().try_for_each(|(fit, (summary, lone_rows))| {
            let total = total.entry(fit).or_insert_with(|| (Summary::empty(design), 0));
            total.1 += lone_rows;
            total.0.merge(design, summary)
        })
    }
}

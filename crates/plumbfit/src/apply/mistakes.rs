//! How well a classifier tells the classes.

use serde::{Deserialize, Serialize};

use super::Predictors;
use crate::{
    Result,
    design::{Block, Design},
    evaluate::{Classes, Doubts},
    kernel,
    pass::Blocks,
    reduce::Reduction,
};

/// Weighted sums over the rows that have a prediction.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Mistakes {
    pub rows: u64,
    pub unpredicted: u64,
    pub weight: f64,
    pub wrong: f64,
    /// Of −ln p for each row's own class; infinite if one has a class that the fit never saw.
    pub surprise: f64,
}

impl Mistakes {
    pub fn add(&mut self, other: &Self) {
        (self.rows, self.unpredicted) = (self.rows.saturating_add(other.rows), self.unpredicted + other.unpredicted);
        (self.weight, self.wrong, self.surprise) =
            (self.weight + other.weight, self.wrong + other.wrong, self.surprise + other.surprise);
    }

    fn add_block(&mut self, block: &Block<'_>, mut scores: Vec<f64>, classes: &[u32]) {
        let (winners, mut losses) = (kernel::winners(&scores, block.rows), Classes::as_numbers(classes));
        kernel::probabilities(&mut scores, &mut losses);
        let (counts, weights, mut more) = (block.frequencies(), block.weights_or_ones(), Self::default());
        for row in (0..block.rows).filter(|&row| !winners[row].is_nan()) {
            more.rows = more.rows.saturating_add(counts.map_or(1, |counts| counts[row] as u64));
            more.weight += weights[row];
            more.wrong += weights[row] * f64::from(winners[row] != f64::from(classes[row]));
            more.surprise += weights[row] * losses[row];
        }
        self.add(&Self { unpredicted: winners.iter().filter(|winner| winner.is_nan()).count() as u64, ..more });
    }
}

/// Counts a classifier's [`Mistakes`].
#[derive(Serialize, Deserialize)]
pub struct CountMistakes<'a>(pub Predictors<'a>);

impl Reduction for CountMistakes<'_> {
    const NAME: &'static str = "count mistakes";
    type Total = (Mistakes, Doubts);
    type Scratch = ();

    fn empty(&self, _: &Design) -> Self::Total {
        Default::default()
    }

    fn read(&self, (): &mut (), blocks: &mut Blocks<'_, '_>) -> Result<Self::Total> {
        let (mut walk, mut classes, mut part) = (self.0.walk(), Classes::default(), Mistakes::default());
        while let Some(block) = blocks.next()? {
            walk.through(block, |block, (_, predictor), evaluator| {
                let (scores, own) = (
                    evaluator.scores(block, &predictor.functions, predictor.coding.classes().len()),
                    classes.of(block, &predictor.coding),
                );
                evaluator.doubts.unseen_classes += own.iter().filter(|&&class| class == Classes::UNSEEN).count() as u64;
                part.add_block(block, scores, own);
                Ok(())
            })?;
        }
        Ok((part, walk.evaluator.doubts))
    }

    fn merge(&self, _: &Design, total: &mut Self::Total, next: Self::Total) -> Result<()> {
        total.0.add(&next.0);
        total.1.add(next.1);
        Ok(())
    }
}

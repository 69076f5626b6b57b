//! Classes: each row's own, and how well a classifier tells them.

use serde::{Deserialize, Serialize};

use super::{Doubts, Predictors};
use crate::{
    Result,
    coding::Coding,
    design::{Block, Design},
    models::logistic::probabilities,
    pass::Blocks,
    reduce::Reduction,
};

/// The index of each row's class among the model's, for the blocks of one part.
#[derive(Default)]
pub struct Classes {
    by_cell: Vec<Option<u32>>,
    rows: Vec<u32>,
}

impl Classes {
    /// The index of a class that the fit never saw.
    pub const UNSEEN: u32 = u32::MAX;

    pub fn of(&mut self, block: &Block<'_>, coding: &Coding) -> &[u32] {
        let grouping = block.design.classes.expect("the design reads the classes");
        self.rows.clear();
        for &cell in block.cells(grouping) {
            if cell == crate::source::Labels::MISSING {
                self.rows.push(Self::UNSEEN);
                continue;
            }
            self.by_cell.resize(self.by_cell.len().max(cell as usize + 1), None);
            let find = || {
                coding.classes().get_index_of(&block.key(grouping, cell)[0]).map_or(Self::UNSEEN, |index| index as u32)
            };
            self.rows.push(*self.by_cell[cell as usize].get_or_insert_with(find));
        }
        &self.rows
    }
}

/// The class with the greatest score; of equals, the first.
pub fn winner(scores: &[f64]) -> usize {
    (0..scores.len()).fold(0, |best, class| if scores[class] > scores[best] { class } else { best })
}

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

    fn of_row(scores: &mut [f64], class: u32, rows: u64, weight: f64) -> Self {
        let wrong = weight * f64::from(winner(scores) != class as usize);
        let surprise =
            if class == Classes::UNSEEN { f64::INFINITY } else { weight * probabilities(scores, class as usize) };
        Self { rows, unpredicted: 0, weight, wrong, surprise }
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
                let count = predictor.coding.classes().len();
                let mut scores = evaluator.scores(block, &predictor.functions, count);
                for (row, (scores, &class)) in
                    scores.chunks_mut(count).zip(classes.of(block, &predictor.coding)).enumerate()
                {
                    evaluator.doubts.unseen_classes += u64::from(class == Classes::UNSEEN);
                    let [rows, weight] = block.count_and_weight(row);
                    part.add(&if scores[count - 1].is_nan() {
                        Mistakes { unpredicted: 1, ..Mistakes::default() }
                    } else {
                        Mistakes::of_row(scores, class, rows as u64, weight)
                    });
                }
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

//! Classes: each row's own, and how well a classifier tells them.

use super::Evaluator;
use crate::{
    Result, Unseen,
    coding::Coding,
    design::{Block, Tally},
    models::logistic::probabilities,
    pass::{Flow, Pass},
    solve::Linear,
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
            self.by_cell.resize(self.by_cell.len().max(cell as usize + 1), None);
            let find = || index_of(&block.key(grouping, cell)[0], coding).map_or(Self::UNSEEN, |index| index as u32);
            self.rows.push(*self.by_cell[cell as usize].get_or_insert_with(find));
        }
        &self.rows
    }
}

/// Formats spell true and false in their own ways.
fn index_of(class: &str, coding: &Coding) -> Option<usize> {
    let truth = |class: &str| {
        [["false", "0"], ["true", "1"]]
            .iter()
            .position(|spellings| spellings.iter().any(|spelling| spelling.eq_ignore_ascii_case(class)))
    };
    let classes = coding.classes();
    classes
        .get_index_of(class)
        .or_else(|| classes.keys().position(|known| truth(class).is_some() && truth(known) == truth(class)))
}

/// The class with the greatest score; of equals, the first.
pub fn winner(scores: &[f64]) -> usize {
    (0..scores.len()).fold(0, |best, class| if scores[class] > scores[best] { class } else { best })
}

/// Weighted sums over the rows that have a prediction.
#[derive(Debug, Clone, Copy, Default)]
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

    /// Of `functions` on the rows of `pass`, with what the pass met and what it doubts.
    pub fn count<'a>(
        pass: &'a Pass<'a>,
        coding: &Coding,
        functions: &[Linear],
        unseen: Unseen,
    ) -> Result<(Self, Tally, super::Doubts)> {
        let (count, mut total, mut doubts) = (coding.classes().len(), Self::default(), super::Doubts::default());
        let tally = pass.run(
            || (),
            |(), blocks| {
                let (mut evaluator, mut classes, mut part) =
                    (Evaluator::new(coding, unseen), Classes::default(), Self::default());
                while let Some(block) = blocks.next()? {
                    evaluator.see(block);
                    let mut scores = evaluator.scores(block, functions, count);
                    for (row, (scores, &class)) in scores.chunks_mut(count).zip(classes.of(block, coding)).enumerate() {
                        evaluator.doubts.unseen_classes += u64::from(class == Classes::UNSEEN);
                        let [rows, weight] = block.count_and_weight(row);
                        part.add(&if scores[count - 1].is_nan() {
                            Self { unpredicted: 1, ..Self::default() }
                        } else {
                            Self::of_row(scores, class, rows as u64, weight)
                        });
                    }
                }
                Ok((part, evaluator.doubts))
            },
            |(part, more)| {
                total.add(&part);
                doubts.add(more);
                Ok(Flow::Continue)
            },
        )?;
        Ok((total, tally, doubts))
    }

    fn of_row(scores: &mut [f64], class: u32, rows: u64, weight: f64) -> Self {
        let wrong = weight * f64::from(winner(scores) != class as usize);
        let surprise =
            if class == Classes::UNSEEN { f64::INFINITY } else { weight * probabilities(scores, class as usize) };
        Self { rows, unpredicted: 0, weight, wrong, surprise }
    }
}

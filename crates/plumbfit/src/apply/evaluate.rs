//! The fitted values of a block's rows.

use super::doubts::Doubts;
use crate::{
    Model, Unseen,
    design::Block,
    double::{Double, Doubles, Slice},
    kernel,
    source::Labels,
};

/// What one cell of a family means to the model.
pub struct Meaning {
    /// The coded columns that it fills, with their shares.
    pub columns: Vec<(usize, f64)>,
    /// What it adds to the fitted value, per unit of the multiplier.
    effect: Double,
    is_unseen: bool,
}

/// Evaluates the blocks of one part.
pub struct Evaluator<'a> {
    model: &'a Model,
    unseen: Unseen,
    /// By family and cell, as they are met.
    meanings: Vec<Vec<Option<Meaning>>>,
    /// NaN for a row that has none.
    pub fitted: Doubles,
    pub doubts: Doubts,
}

impl<'a> Evaluator<'a> {
    pub fn new(model: &'a Model, unseen: Unseen) -> Self {
        let meanings = model.training.design.families.iter().map(|_| Vec::new()).collect();
        Self { model, unseen, meanings, fitted: Doubles::default(), doubts: Doubts::default() }
    }

    pub fn evaluate(&mut self, block: &Block<'_>) {
        let (linear, rows) = (&self.model.linear, block.rows);
        self.fitted.resize(rows);
        self.fitted.hi.fill(linear.intercept.0);
        self.fitted.lo.fill(linear.intercept.1);
        for (numeric, &column) in block.design.dense.iter().zip(&self.model.coding.dense) {
            kernel::add_scaled(self.fitted.all_mut(), linear.slopes.get(column), block.value(numeric.value));
        }
        let mut has_unseen = vec![false; rows];
        for index in 0..block.design.families.len() {
            self.add_family(block, index, &mut has_unseen);
        }
        for (fitted, has_unseen) in self.fitted.hi.iter_mut().zip(has_unseen) {
            self.doubts.unseen_rows += u64::from(has_unseen);
            if has_unseen && self.unseen == Unseen::Empty {
                *fitted = f64::NAN;
            } else if !fitted.is_finite() {
                (*fitted, self.doubts.incomputable) = (f64::NAN, self.doubts.incomputable + 1);
            }
        }
        self.doubts.check_ranges(self.model, block);
    }

    fn add_family(&mut self, block: &Block<'_>, index: usize, has_unseen: &mut [bool]) {
        let family = &block.design.families[index];
        let mut effects = Doubles::zeros(block.rows);
        for (row, &cell) in block.cells(family.grouping).iter().enumerate() {
            if cell == Labels::MISSING {
                effects.hi[row] = f64::NAN;
                continue;
            }
            if self.meaning(index, cell).is_none() {
                self.look_up(block, index, cell);
            }
            let meaning = self.meaning(index, cell).expect("it was just looked up");
            effects.set(row, meaning.effect);
            has_unseen[row] |= meaning.is_unseen;
        }
        if let Some(multiplier) = &family.multiplier {
            let plain = effects.clone();
            kernel::multiply(effects.all_mut(), plain.all(), block.value(multiplier.value));
        }
        kernel::add_scaled(self.fitted.all_mut(), Double::ONE, Slice { hi: &effects.hi, lo: &effects.lo });
    }

    /// The meaning of a cell of the last block, unless a level of it is missing.
    pub fn meaning(&self, family: usize, cell: u32) -> Option<&Meaning> {
        self.meanings[family].get(cell as usize)?.as_ref()
    }

    fn look_up(&mut self, block: &Block<'_>, family: usize, cell: u32) {
        let (grouping, coding) = (block.design.families[family].grouping, &self.model.coding);
        let key = block.key(grouping, cell);
        let mut is_unseen = false;
        for (&factor, level) in block.design.groupings[grouping]
            .iter()
            .zip(&key)
            .filter(|&(&factor, level)| !coding.levels[factor].contains_key(level))
        {
            self.doubts.meet_unseen(factor, level.clone());
            is_unseen = true;
        }
        let columns = if is_unseen && self.unseen == Unseen::Empty { Vec::new() } else { coding.columns(family, &key) };
        let effect = columns.iter().fold(Double::ZERO, |sum, &(column, share)| {
            sum + self.model.linear.slopes.get(column) * Double::from(share)
        });
        let meanings = &mut self.meanings[family];
        meanings.resize_with(meanings.len().max(cell as usize + 1), || None);
        meanings[cell as usize] = Some(Meaning { columns, effect, is_unseen });
    }
}

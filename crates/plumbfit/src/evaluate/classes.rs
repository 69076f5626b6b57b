//! Each row's own class.

use crate::{coding::Coding, design::Block, source::Labels};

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
            if cell == Labels::MISSING {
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

    /// As [`probabilities`](crate::kernel::probabilities) takes them.
    pub fn as_numbers(classes: &[u32]) -> Vec<f64> {
        classes.iter().map(|&class| f64::from(class)).collect()
    }
}

//! A table of sums by two cells, which grows as cells are met.

use foldhash::HashMap;

use crate::double::Double;

/// Early cells, which are the common ones, are indexed directly. The rest are hashed, so that
/// crossing two large factors costs memory only for the pairs that occur.
#[derive(Debug, Clone, Default)]
pub struct Pairs {
    near: Vec<Vec<Double>>,
    far: HashMap<(u32, u32), Double>,
}

impl Pairs {
    #[inline]
    pub fn at(&mut self, a: u32, b: u32) -> &mut Double {
        let (row, column) = (a as usize, b as usize);
        if (row + 1) * (column + 1) > 1 << 16 {
            return self.far.entry((a, b)).or_insert(Double::ZERO);
        }
        if self.near.get(row).is_none_or(|sums| column >= sums.len()) {
            self.near.resize(self.near.len().max(row + 1), Vec::new());
            self.near[row].resize(column + 1, Double::ZERO);
        }
        &mut self.near[row][column]
    }

    /// The sums that are not zero, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (u32, u32, Double)> {
        let near = (0..).zip(&self.near).flat_map(|(a, sums)| (0..).zip(sums).map(move |(b, &sum)| (a, b, sum)));
        near.chain(self.far.iter().map(|(&(a, b), &sum)| (a, b, sum))).filter(|(_, _, sum)| sum.0 != 0.0)
    }
}

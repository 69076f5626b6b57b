//! A table of sums by two cells, which grows as cells are met.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::double::Double;

/// Early cells, which are the common ones, are indexed directly. The rest are hashed, so that
/// crossing two large factors costs memory only for the pairs that occur.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(into = "Listed", from = "Listed")]
pub struct Pairs {
    near: Vec<Vec<Double>>,
    far: HashMap<(u32, u32), Double>,
}

/// Two cells, and the high and low parts of their sum.
pub type Listed = Vec<(u32, u32, f64, f64)>;

impl From<Pairs> for Listed {
    fn from(pairs: Pairs) -> Self {
        let mut sums: Self = pairs.iter().map(|(a, b, sum)| (a, b, sum.0, sum.1)).collect();
        sums.sort_by_key(|&(a, b, ..)| (a, b));
        sums
    }
}

impl From<Listed> for Pairs {
    fn from(sums: Listed) -> Self {
        let mut pairs = Self::default();
        sums.into_iter().for_each(|(a, b, hi, lo)| *pairs.at(a, b) = qd::Quad(hi, lo));
        pairs
    }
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

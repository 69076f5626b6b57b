//! Rows as the online methods read them.

use std::ops::Range;

/// Some rows in memory, each with dense values and sparse entries.
#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    /// Row by row, `width` each.
    pub dense: &'a [f64],
    pub width: usize,
    /// Where each row's entries begin, and the last ends; empty if there are none.
    pub starts: &'a [i64],
    /// Counted from the first sparse column.
    pub columns: &'a [i32],
    pub values: &'a [f64],
    /// The response, or the index of the class.
    pub targets: &'a [f64],
    /// Empty if all are 1.
    pub weights: &'a [f64],
    /// Each row's index among all; empty if these are all.
    pub positions: &'a [u64],
}

impl<'a> Chunk<'a> {
    pub fn len(&self) -> usize {
        self.targets.len()
    }

    #[inline(always)]
    pub fn dense(&self, row: usize) -> &'a [f64] {
        &self.dense[row * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn span(&self, row: usize) -> Range<usize> {
        if self.starts.is_empty() { 0..0 } else { self.starts[row] as usize..self.starts[row + 1] as usize }
    }

    #[inline(always)]
    pub fn entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + use<'a> {
        self.columns[self.span(row)]
            .iter()
            .zip(&self.values[self.span(row)])
            .map(|(&column, &value)| (column as usize, value))
    }

    #[inline(always)]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.get(row).copied().unwrap_or(1.0)
    }

    pub fn position(&self, row: usize) -> usize {
        self.positions.get(row).map_or(row, |&position| position as usize)
    }
}

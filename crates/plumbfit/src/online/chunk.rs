//! Rows as the online methods read them.

use std::ops::Range;

use rand::{SeedableRng, rngs::SmallRng, seq::SliceRandom};

use crate::{Control, Result};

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

pub type Visit<'a> = &'a mut dyn FnMut(Chunk<'_>) -> Result<()>;

/// Rows that can be gone through again and again.
pub trait Rows: Sync {
    /// The numbers of dense and of sparse columns.
    fn widths(&self) -> [usize; 2];

    /// Visits every row once: in order, or with a `seed` in chunks that each draw on all parts of the data.
    fn chunks(&self, seed: Option<u64>, visit: Visit<'_>) -> Result<()>;

    /// The same in order, for sums: the chunks may be of any size.
    fn scan(&self, visit: Visit<'_>) -> Result<()> {
        self.chunks(None, visit)
    }
}

impl Rows for (Chunk<'_>, usize) {
    fn widths(&self) -> [usize; 2] {
        [self.0.width, self.1]
    }

    fn chunks(&self, _: Option<u64>, visit: Visit<'_>) -> Result<()> {
        visit(self.0)
    }
}

impl dyn Rows + '_ {
    /// One epoch, in runs of at most `run` rows, shuffled if there is a `seed`.
    pub fn epoch(
        &self,
        seed: Option<u64>,
        run: usize,
        control: Control<'_>,
        mut visit: impl FnMut(&Chunk<'_>, &[u32]),
    ) -> Result<()> {
        let mut random = seed.map(SmallRng::seed_from_u64);
        self.chunks(seed, &mut |chunk| {
            let mut order: Vec<u32> = (0..chunk.len() as u32).collect();
            random.iter_mut().for_each(|random| order.shuffle(random));
            order.chunks(run).try_for_each(|rows| control.carry_on().map(|()| visit(&chunk, rows)))
        })
    }

    /// `measure` of a fixed few pieces of each chunk, on all cores, handed to `add` in order.
    pub fn reduce<T: Send + Sync>(
        &self,
        control: Control<'_>,
        measure: impl Fn(&Chunk<'_>, Range<usize>) -> T + Sync,
        mut add: impl FnMut(T),
    ) -> Result<()> {
        self.scan(&mut |chunk| {
            let cells = chunk.dense.len() + chunk.values.len() + chunk.len();
            // Each piece has its own sums for every column, which must not outweigh its rows.
            let pieces = (cells / (500_000 + 20 * self.widths()[1])).next_power_of_two().min(32);
            let parts = control.map(pieces, cells / pieces * 4, |piece| {
                Ok(measure(&chunk, chunk.len() * piece / pieces..chunk.len() * (piece + 1) / pieces))
            })?;
            parts.into_iter().for_each(&mut add);
            Ok(())
        })
    }
}

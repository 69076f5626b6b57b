//! Epochs and sums over rows that come in chunks.

use std::ops::Range;

use rand::{SeedableRng, rngs::SmallRng, seq::SliceRandom};

use crate::{Control, Result, kernel::Chunk};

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

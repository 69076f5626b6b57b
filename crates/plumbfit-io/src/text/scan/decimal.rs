//! A column of plain decimals to `f64`, correctly rounded, eight cells at a time.

use super::index::Cells;
use super::vector::{Bounds, Bytes, dispatch};

/// The rows of a window whose cells need the general parser. Noting one takes no branch.
#[derive(Default)]
pub struct Declined(Vec<u64>);

impl Declined {
    pub fn reset(&mut self, rows: usize, all: bool) {
        self.0.clear();
        self.0
            .extend((0..rows).step_by(64).map(|first| if all { u64::MAX >> (64 - (rows - first).min(64)) } else { 0 }));
    }

    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(usize)) {
        for (word, mut bits) in self.0.iter().copied().enumerate() {
            while bits != 0 {
                visit(64 * word + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
    }
}

/// Parses one column into `numbers`, but for the rows that it puts in `declined`.
pub fn parse_column(cells: &Cells<'_>, column: usize, point: u8, numbers: &mut [f64], declined: &mut Declined) {
    declined.reset(numbers.len(), false);
    // A column's cells are nearly always wrapped alike, and one that is not is declined.
    let wrapping =
        match cells.spans(column).map(|span| &cells.text[span]).find(|cell| cell.len() > 3).unwrap_or_default() {
            [b'"', .., b'"', b'\r'] => (true, true),
            [b'"', ..] => (true, false),
            [.., b'\r'] => (false, true),
            _ => (false, false),
        };
    let job = Job { cells, column, point, numbers, declined };
    match wrapping {
        (false, false) => dispatch!(parse::<false, false>(job)),
        (false, true) => dispatch!(parse::<false, true>(job)),
        (true, false) => dispatch!(parse::<true, false>(job)),
        (true, true) => dispatch!(parse::<true, true>(job)),
    }
}

struct Job<'a> {
    cells: &'a Cells<'a>,
    column: usize,
    point: u8,
    numbers: &'a mut [f64],
    declined: &'a mut Declined,
}

#[inline(always)]
fn parse<const QUOTES: bool, const RETURN: bool>(
    bytes: impl Bytes,
    Job { cells, column, point, numbers, declined }: Job<'_>,
) {
    let (text, ends) = (cells.text, cells.ends.get(column..).unwrap_or_default());
    for ((rows, numbers), declined) in cells.rows.chunks(64).zip(numbers.chunks_mut(64)).zip(&mut declined.0) {
        let ((groups, last_rows), (targets, last_targets)) = (rows.as_chunks::<8>(), numbers.as_chunks_mut::<8>());
        let mut failures = 0;
        for (group, (rows, target)) in groups.iter().zip(targets).enumerate() {
            let failed;
            (*target, failed) = bytes.decimals::<QUOTES, RETURN>(text, bounds(ends, rows), point);
            failures |= u64::from(failed) << (8 * group);
        }
        if let Some(last) = last_rows.len().checked_sub(1) {
            let rows = std::array::from_fn(|lane| last_rows[lane.min(last)]);
            let (values, failed) = bytes.decimals::<QUOTES, RETURN>(text, bounds(ends, &rows), point);
            last_targets.iter_mut().zip(values).for_each(|(target, value)| *target = value);
            failures |= u64::from(failed & ((2 << last) - 1)) << (8 * groups.len());
        }
        *declined = failures;
    }
}

#[inline(always)]
fn bounds(ends: &[u32], rows: &[u32; 8]) -> [Bounds; 8] {
    let mut cells = [0_u64; 8];
    // As one number, a cell's two bounds are one load.
    for (cell, &row) in cells.iter_mut().zip(rows) {
        *cell = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&ends[row as usize..row as usize + 2]));
    }
    bytemuck::cast(cells)
}

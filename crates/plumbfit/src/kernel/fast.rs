//! Cross-products in plain `f64`, near the processor's peak.
//!
//! Each product is a dot product of two columns. A tile of them shares its loads, and lives in
//! registers from the block's first row to its last.

use super::{Columns, lanes::Isa};
use crate::double::Symmetric;

/// The columns of a tile; [`Isa::four_totals`] sums that many at once.
const WIDTH: usize = 4;

/// How many bytes of columns are swept again and again, and so should stay in the second-level cache.
const PANEL_BYTES: usize = 256 << 10;

/// Past this many columns the sums leave that cache, and those of the tile below are asked for in advance.
const CACHED_SUMS: usize = 400;

kernel! {
    /// Adds Σ leftᵢ · rightⱼ over the first `rows` (a multiple of `LANES`) to the packed lower triangle `sums`.
    /// It may leave out the product of two different columns that both come after the first `crossed`.
    pub fn add_products(simd: S, sums: &mut [f64], left: &Columns, right: &Columns, rows: usize, crossed: usize) {
        if S::REGISTER_COUNT < 32 {
            sweep::<S, 3>(simd, sums, left, right, rows, crossed);
        } else if left.count() <= 32 {
            // Square tiles waste less along the diagonal, which is most of a small matrix.
            sweep::<S, 4>(simd, sums, left, right, rows, crossed);
        } else {
            sweep::<S, 6>(simd, sums, left, right, rows, crossed);
        }
    }
}

#[inline(always)]
fn sweep<S: Isa, const HEIGHT: usize>(
    simd: S,
    sums: &mut [f64],
    left: &Columns,
    right: &Columns,
    rows: usize,
    crossed: usize,
) {
    let size = left.count();
    let panel = (PANEL_BYTES / size_of::<f64>() / rows.max(1)).next_multiple_of(HEIGHT * WIDTH);
    for first in (0..size).step_by(panel) {
        for top in (first..size).step_by(HEIGHT) {
            // Tiles that hang over the edge repeat the last column, and those sums are not stored.
            let mut tall = [left.vectors::<S>(top, rows); HEIGHT];
            for (i, column) in tall.iter_mut().enumerate() {
                *column = left.vectors::<S>((top + i).min(size - 1), rows);
            }
            for start in (first..size.min(first + panel).min(top + HEIGHT)).step_by(WIDTH) {
                if start >= crossed && start + WIDTH <= top {
                    continue;
                }
                let mut wide = [tall[0]; WIDTH];
                for (j, column) in wide.iter_mut().enumerate() {
                    *column = right.vectors::<S>((start + j).min(size - 1), rows);
                }
                if size > CACHED_SUMS {
                    for row in top..top + HEIGHT {
                        simd.prefetch(sums.as_ptr().wrapping_add(Symmetric::start(row + HEIGHT) + start));
                    }
                }
                let totals = tile(simd, tall, wide, rows / S::F64_LANES);
                store(sums, &totals, top, start, size);
            }
        }
    }
}

#[inline(always)]
fn tile<S: Isa, const HEIGHT: usize>(
    simd: S,
    tall: [&[S::f64s]; HEIGHT],
    wide: [&[S::f64s]; WIDTH],
    steps: usize,
) -> [[f64; WIDTH]; HEIGHT] {
    let mut sums = [[simd.splat_f64s(0.0); WIDTH]; HEIGHT];
    for step in 0..steps {
        let mut a = [simd.splat_f64s(0.0); HEIGHT];
        for i in 0..HEIGHT {
            a[i] = tall[i][step];
        }
        for j in 0..WIDTH {
            let b = wide[j][step];
            for i in 0..HEIGHT {
                sums[i][j] = simd.mul_add_e_f64s(a[i], b, sums[i][j]);
            }
        }
    }
    let mut totals = [[0.0; WIDTH]; HEIGHT];
    for i in 0..HEIGHT {
        totals[i] = simd.four_totals(sums[i]);
    }
    totals
}

#[inline(always)]
fn store<const HEIGHT: usize>(
    sums: &mut [f64],
    totals: &[[f64; WIDTH]; HEIGHT],
    top: usize,
    start: usize,
    size: usize,
) {
    let inside = start + WIDTH <= top && top + HEIGHT <= size;
    for (row, totals) in (top..).zip(totals) {
        let at = Symmetric::start(row) + start;
        if inside {
            let sums = &mut sums[at..at + WIDTH];
            let updated: [f64; WIDTH] = std::array::from_fn(|j| sums[j] + totals[j]);
            sums.copy_from_slice(&updated);
        } else if (start..size).contains(&row) {
            sums[at..=at + row - start].iter_mut().zip(totals).for_each(|(sum, total)| *sum += total);
        }
    }
}

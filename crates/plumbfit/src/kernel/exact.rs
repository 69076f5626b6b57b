//! Cross-products in double-double.
//!
//! A sum that starts from an offset greater than it can ever move stays within a factor of two,
//! so the part of each product that it takes up is an exact difference, and one more fused
//! multiply-add recovers the rest. That is six operations a product, half of what the general
//! double-double sum takes. By Cauchy-Schwarz, 3‖a‖‖b‖ is such an offset.

use super::{
    Columns, LANES,
    lanes::{Isa, Lanes, Place, Wide, each},
};
use crate::double::{Doubles, Slice, SliceMut, Symmetric};

/// A tile is two columns by four: sixteen running sums, high and low.
const HEIGHT: usize = 2;
const WIDTH: usize = 4;

/// After this many steps the low parts are folded into the high ones, before they grow enough to round.
const STEPS_PER_FOLD: usize = 8;

/// How many columns are swept again and again, and so should stay in the second-level cache.
const PANEL: usize = 48;

/// The high and low parts of some columns.
type Pair<'a> = [&'a Columns; 2];

kernel! {
    /// [`super::add_products`], without its rounding.
    pub fn add_exact_products(simd: S, sums: &mut Symmetric, left: Pair<'_>, right: Pair<'_>, rows: usize, crossed: usize) {
        let size = left[0].count();
        let (left, right) = (measure(simd, left, rows), measure(simd, right, rows));
        for first in (0..size).step_by(PANEL) {
            for top in (first..size).step_by(HEIGHT) {
                for start in (first..size.min(first + PANEL).min(top + HEIGHT)).step_by(WIDTH) {
                    if start >= crossed && start + WIDTH <= top {
                        continue;
                    }
                    let tall = std::array::from_fn(|i| &left[(top + i).min(size - 1)]);
                    let wide = std::array::from_fn(|j| &right[(start + j).min(size - 1)]);
                    let [hi, lo] = totals(simd, tile(simd, tall, wide));
                    for (i, at) in (top..size).zip([0, WIDTH]).filter(|&(i, _)| i >= start) {
                        let (len, more) = ((i + 1 - start).min(WIDTH), Slice { hi: &hi[at..], lo: &lo[at..] });
                        let mut target = sums.0.slice_mut(Symmetric::start(i) + start, len);
                        each!(simd, len, |at| at.add_wide(&mut target, at.read_wide(more)));
                    }
                }
            }
        }
    }
}

struct Measured<'a, S: Isa> {
    hi: &'a [S::f64s],
    lo: &'a [S::f64s],
    /// The length of the part of the column that each lane sees.
    norm: Lanes<S>,
}

#[inline(always)]
fn measure<S: Isa>(simd: S, [hi, lo]: Pair<'_>, rows: usize) -> Vec<Measured<'_, S>> {
    let mut columns = Vec::with_capacity(hi.count());
    for column in 0..hi.count() {
        let (hi, lo) = (hi.vectors::<S>(column, rows), lo.vectors::<S>(column, rows));
        let mut squares = simd.splat_f64s(0.0);
        for &value in hi {
            squares = simd.mul_add_e_f64s(value, value, squares);
        }
        columns.push(Measured { hi, lo, norm: Lanes(simd, simd.sqrt_f64s(squares)) });
    }
    columns
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "counted loops over fixed arrays unroll into registers")]
fn tile<S: Isa>(
    simd: S,
    tall: [&Measured<'_, S>; HEIGHT],
    wide: [&Measured<'_, S>; WIDTH],
) -> [[Wide<S>; WIDTH]; HEIGHT] {
    let zero = Lanes::splat(simd, 0.0);
    let mut sums = [[Wide { hi: zero, lo: zero }; WIDTH]; HEIGHT];
    for i in 0..HEIGHT {
        for j in 0..WIDTH {
            sums[i][j].hi = Lanes::splat(simd, 3.0) * tall[i].norm * wide[j].norm;
        }
    }
    let offsets = sums;
    let steps = tall[0].hi.len();
    for first in (0..steps).step_by(STEPS_PER_FOLD) {
        for step in first..steps.min(first + STEPS_PER_FOLD) {
            for j in 0..WIDTH {
                let (b, b_lo) = (Lanes(simd, wide[j].hi[step]), Lanes(simd, wide[j].lo[step]));
                for i in 0..HEIGHT {
                    let (a, a_lo) = (Lanes(simd, tall[i].hi[step]), Lanes(simd, tall[i].lo[step]));
                    let sum = &mut sums[i][j];
                    let hi = a.fused(b, sum.hi);
                    let rest = a.fused(b, sum.hi - hi);
                    *sum = Wide { hi, lo: sum.lo + a_lo.mul_add(b, a.mul_add(b_lo, rest)) };
                }
            }
        }
        for i in 0..HEIGHT {
            for j in 0..WIDTH {
                sums[i][j] = sums[i][j].normalized();
            }
        }
    }
    for i in 0..HEIGHT {
        for j in 0..WIDTH {
            sums[i][j] = (sums[i][j].hi - offsets[i][j].hi).two_sum(sums[i][j].lo);
        }
    }
    sums
}

/// The high and low parts of each vector's total. Transposed, a square of vectors is added up all at once.
#[inline(always)]
fn totals<S: Isa>(simd: S, tile: [[Wide<S>; WIDTH]; HEIGHT]) -> [[f64; HEIGHT * WIDTH]; 2] {
    let mut totals = [[0.0; HEIGHT * WIDTH]; 2];
    for first in (0..HEIGHT * WIDTH).step_by(S::F64_LANES) {
        let [mut hi, mut lo] = [[simd.splat_f64s(0.0); LANES]; 2];
        for lane in 0..S::F64_LANES {
            let sum = tile[(first + lane) / WIDTH][(first + lane) % WIDTH];
            (hi[lane], lo[lane]) = (sum.hi.1, sum.lo.1);
        }
        simd.transpose_square(&mut hi);
        simd.transpose_square(&mut lo);
        let mut total = Wide { hi: Lanes(simd, hi[0]), lo: Lanes(simd, lo[0]) };
        for lane in 1..S::F64_LANES {
            total = total + Wide { hi: Lanes(simd, hi[lane]), lo: Lanes(simd, lo[lane]) };
        }
        let [hi, lo] = &mut totals;
        Place::whole(simd, first).write_wide(&mut SliceMut { hi, lo }, total);
    }
    totals
}

kernel! {
    /// Adds each row of `rows`, times its multiplier, to its cell's row of `sums`.
    /// Rows of both are `width` long, a multiple of `LANES`.
    pub fn add_rows_to_cells(simd: S, sums: &mut Doubles, cells: &[u32], multipliers: Option<Slice<'_>>, rows: &Doubles, width: usize) {
        for (row, &cell) in cells.iter().enumerate() {
            let (mut target, values) = (sums.slice_mut(cell as usize * width, width), rows.slice(row * width, width));
            if let Some(multipliers) = multipliers {
                let multiplier = Wide::splat(simd, multipliers.get(row));
                each!(simd, width, |at| at.add_wide(&mut target, multiplier.times(at.read_wide(values))));
            } else {
                for vector in 0..width / S::F64_LANES {
                    let at = Place::whole(simd, vector * S::F64_LANES);
                    at.add_wide(&mut target, at.read_wide(values));
                }
            }
        }
    }
}

//! Rows into columns, and back.

use super::{
    LANES,
    lanes::{Isa, Lanes, Place},
};

/// How far ahead memory is asked for. The processor's own guesses stop at each page and each pause.
const PREFETCH_BYTES: usize = 8 << 10;

/// A number that widens to `f64` without loss.
pub trait Element: Copy + Into<f64> + bytemuck::Pod {}
impl Element for f64 {}
impl Element for f32 {}

/// Copies `source[i · source_stride + j]` to `target[j · target_stride + i]`, for `shape` = [i, j] counts.
pub fn transpose<T: Element>(
    target: &mut [f64],
    target_stride: usize,
    source: &[T],
    source_stride: usize,
    shape: [usize; 2],
) {
    dispatch!(by_squares(target, target_stride, source, source_stride, shape));
}

#[inline(always)]
fn by_squares<S: Isa, T: Element>(
    simd: S,
    target: &mut [f64],
    target_stride: usize,
    source: &[T],
    source_stride: usize,
    [lines, length]: [usize; 2],
) {
    let lanes = S::F64_LANES;
    let (mut top, ahead) = (0, (PREFETCH_BYTES / size_of::<T>()).next_multiple_of((lanes * source_stride).max(1)));
    // The last square of a line may read on into the next; only what belongs to the line is stored.
    let reach = (lanes - 1) * source_stride + length.next_multiple_of(lanes);
    while top + lanes <= lines && top * source_stride + reach <= source.len() {
        for start in (0..length).step_by(lanes) {
            let mut square = [simd.splat_f64s(0.0); LANES];
            for (i, vector) in square.iter_mut().enumerate().take(lanes) {
                simd.prefetch(source.as_ptr().wrapping_add((top + i) * source_stride + start + ahead));
                let mut widened = [0.0; LANES];
                for (wide, &value) in widened.iter_mut().zip(&source[(top + i) * source_stride + start..][..lanes]) {
                    *wide = value.into();
                }
                *vector = Place::whole(simd, 0).read(&widened).1;
            }
            simd.transpose_square(&mut square);
            for (j, &vector) in square.iter().enumerate().take(lanes) {
                if start + j < length {
                    Place::whole(simd, (start + j) * target_stride + top).write(target, Lanes(simd, vector));
                }
            }
        }
        top += lanes;
    }
    for i in top..lines {
        for j in 0..length {
            target[j * target_stride + i] = source[i * source_stride + j].into();
        }
    }
}

/// Fills `target` from the start of `source`.
pub fn widen<T: Element>(target: &mut [f64], source: &[T]) {
    #[inline(always)]
    fn generic<T: Element>(simd: impl Isa, target: &mut [f64], source: &[T]) {
        // The next block of this column is read next, but only after all the other columns.
        for at in (target.len()..2 * target.len()).step_by(64 / size_of::<T>()) {
            simd.prefetch(source.as_ptr().wrapping_add(at));
        }
        for (wide, &value) in target.iter_mut().zip(source) {
            *wide = value.into();
        }
    }
    dispatch!(generic(target, source));
}

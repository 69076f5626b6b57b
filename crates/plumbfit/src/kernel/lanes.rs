//! Vectors of `f64` and of double-doubles, with operators, so that kernels read as formulas.

use std::ops::{Add, Div, Mul, Neg, Sub};

pub use super::shuffles::Isa;
use crate::double::{Double, Slice, SliceMut};

/// As many `f64` as one register of `S` holds.
#[derive(Clone, Copy)]
pub struct Lanes<S: Isa>(pub S, pub S::f64s);

macro_rules! operator {
    ($operator:ident, $method:ident, $instruction:ident) => {
        impl<S: Isa> $operator for Lanes<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$instruction(self.1, other.1))
            }
        }
    };
}
operator!(Add, add, add_f64s);
operator!(Sub, sub, sub_f64s);
operator!(Mul, mul, mul_f64s);
operator!(Div, div, div_f64s);

impl<S: Isa> Neg for Lanes<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(self.0, self.0.neg_f64s(self.1))
    }
}

impl<S: Isa> Lanes<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        Self(simd, simd.splat_f64s(value))
    }

    /// `self · factor + addend`, rounded once.
    #[inline(always)]
    pub fn fused(self, factor: Self, addend: Self) -> Self {
        Self(self.0, self.0.mul_add_f64s(self.1, factor.1, addend.1))
    }

    /// `self · factor + addend`, rounded once or twice, whichever is faster.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(self.0, self.0.mul_add_e_f64s(self.1, factor.1, addend.1))
    }

    /// The sum and its rounding error (Knuth).
    #[inline(always)]
    pub fn two_sum(self, other: Self) -> Wide<S> {
        let hi = self + other;
        let taken = hi - self;
        Wide { hi, lo: (self - (hi - taken)) + (other - taken) }
    }

    /// The sum and its rounding error, where `self` is the larger (Dekker).
    #[inline(always)]
    fn ordered_sum(self, smaller: Self) -> Wide<S> {
        let hi = self + smaller;
        Wide { hi, lo: smaller - (hi - self) }
    }

    /// `chosen` in the lanes of `mask`, and `self` in the others.
    #[inline(always)]
    pub fn unless(self, mask: S::m64s, chosen: Self) -> Self {
        Self(self.0, self.0.select_f64s(mask, chosen.1, self.1))
    }

    /// Changes the bits of each lane. The compiler makes one instruction of a shift or a mask.
    #[inline(always)]
    pub fn map_bits(self, change: impl Fn(u64) -> u64) -> Self {
        let mut lanes = [self.1];
        for bits in bytemuck::cast_slice_mut::<_, u64>(&mut lanes) {
            *bits = change(*bits);
        }
        Self(self.0, lanes[0])
    }

    #[inline(always)]
    pub fn total(self) -> f64 {
        self.0.reduce_sum_f64s(self.1)
    }
}

/// A vector of double-doubles.
#[derive(Clone, Copy)]
pub struct Wide<S: Isa> {
    pub hi: Lanes<S>,
    pub lo: Lanes<S>,
}

impl<S: Isa> Add for Wide<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let sum = self.hi.two_sum(other.hi);
        sum.hi.ordered_sum(sum.lo + (self.lo + other.lo))
    }
}

impl<S: Isa> Wide<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: Double) -> Self {
        Self { hi: Lanes::splat(simd, value.0), lo: Lanes::splat(simd, value.1) }
    }

    /// The product, with a low part that may still overlap the high one. Adding mends that.
    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        let hi = self.hi * other.hi;
        Self { hi, lo: self.lo.mul_add(other.hi, self.hi.mul_add(other.lo, self.hi.fused(other.hi, -hi))) }
    }

    /// The same, for a factor without a low part.
    #[inline(always)]
    pub fn scaled(self, factor: Lanes<S>) -> Self {
        let hi = self.hi * factor;
        Self { hi, lo: self.lo.mul_add(factor, self.hi.fused(factor, -hi)) }
    }

    #[inline(always)]
    pub fn normalized(self) -> Self {
        self.hi.ordered_sum(self.lo)
    }

    /// The sum of all lanes.
    #[inline(always)]
    pub fn total(mut self) -> Double {
        let simd = self.hi.0;
        let mut half = S::F64_LANES / 2;
        while half > 0 {
            let hi = Lanes(simd, simd.rotate_right_f64s(self.hi.1, half));
            self = self + Self { hi, lo: Lanes(simd, simd.rotate_right_f64s(self.lo.1, half)) };
            half /= 2;
        }
        let lanes = [self.hi.1, self.lo.1];
        let lanes: &[f64] = bytemuck::cast_slice(&lanes);
        qd::Quad(lanes[0], lanes[S::F64_LANES])
    }
}

/// One vector's place in some arrays. The last may be partial: it reads zeros and writes nothing past the end.
#[derive(Clone, Copy)]
pub struct Place<S: Isa> {
    simd: S,
    start: usize,
    len: usize,
}

impl<S: Isa> Place<S> {
    /// The whole vector that begins at `start`.
    #[inline(always)]
    pub fn whole(simd: S, start: usize) -> Self {
        Self { simd, start, len: S::F64_LANES }
    }

    #[inline(always)]
    pub fn read(self, array: &[f64]) -> Lanes<S> {
        let values = &array[self.start..self.start + self.len];
        if self.len == S::F64_LANES {
            Lanes(self.simd, bytemuck::pod_read_unaligned(bytemuck::cast_slice(values)))
        } else {
            Lanes(self.simd, self.simd.load_tail(values))
        }
    }

    /// Asks for the same place in the next block, which in a column that is read in place lies `rows` on.
    #[inline(always)]
    pub fn prefetch(self, array: &[f64], rows: usize) {
        self.simd.prefetch(array.as_ptr().wrapping_add(self.start + rows));
    }

    #[inline(always)]
    pub fn write(self, array: &mut [f64], lanes: Lanes<S>) {
        let values = &mut array[self.start..self.start + self.len];
        if self.len == S::F64_LANES {
            values.copy_from_slice(bytemuck::cast_slice(&[lanes.1]));
        } else {
            self.simd.store_tail(values, lanes.1);
        }
    }

    #[inline(always)]
    pub fn read_wide(self, array: Slice<'_>) -> Wide<S> {
        Wide { hi: self.read(array.hi), lo: self.read(array.lo) }
    }

    #[inline(always)]
    pub fn write_wide(self, array: &mut SliceMut<'_>, wide: Wide<S>) {
        self.write(array.hi, wide.hi);
        self.write(array.lo, wide.lo);
    }

    #[inline(always)]
    pub fn add_wide(self, array: &mut SliceMut<'_>, wide: Wide<S>) {
        let sum = self.read_wide(Slice { hi: array.hi, lo: array.lo }) + wide;
        self.write_wide(array, sum);
    }

    /// Calls `body` for each vector of arrays of length `len`.
    #[inline(always)]
    pub fn each(simd: S, len: usize, mut body: impl FnMut(Self)) {
        let mut start = 0;
        while start + S::F64_LANES <= len {
            body(Self::whole(simd, start));
            start += S::F64_LANES;
        }
        if start < len {
            body(Self { simd, start, len: len - start });
        }
    }
}

/// `each!(simd, len, |at| ...)`. The body must be inlined, or it is compiled without the vector instructions.
macro_rules! each {
    ($simd:expr, $len:expr, |$at:ident| $body:expr) => {
        $crate::kernel::lanes::Place::each(
            $simd,
            $len,
            #[inline(always)]
            |$at| $body,
        )
    };
}
pub(super) use each;

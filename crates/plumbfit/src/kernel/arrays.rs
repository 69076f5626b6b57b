//! Kernels that go once along a few arrays of equal length.

use super::lanes::{Isa, Lanes, Place, Wide, each};
use crate::double::{Double, Slice, SliceMut};

kernel! {
    /// Σ aᵢbᵢ
    pub fn dot(simd: S, a: Slice<'_>, b: Slice<'_>) -> Double {
        let mut sum = Wide::splat(simd, Double::ZERO);
        each!(simd, a.len(), |at| sum = sum + at.read_wide(a).times(at.read_wide(b)));
        sum.total()
    }
}

kernel! {
    /// Σ aᵢ
    pub fn sum(simd: S, values: Slice<'_>) -> Double {
        let mut sum = Wide::splat(simd, Double::ZERO);
        each!(simd, values.len(), |at| sum = sum + at.read_wide(values));
        sum.total()
    }
}

kernel! {
    /// `target += factor · values`
    pub fn add_scaled(simd: S, target: SliceMut<'_>, factor: Double, values: Slice<'_>) {
        let (mut target, factor) = (target, Wide::splat(simd, factor));
        each!(simd, values.len(), |at| at.add_wide(&mut target, factor.times(at.read_wide(values))));
    }
}

kernel! {
    /// `target += Σ factor · values` over the `terms`. The errors of the sum are added up apart, and folded in once (Ogita, Rump and Oishi).
    pub fn add_combination(simd: S, target: SliceMut<'_>, terms: &[(Double, Slice<'_>)]) {
        let mut target = target;
        for terms in terms.chunks(16) {
            each!(simd, target.hi.len(), |at| {
                let Wide { mut hi, mut lo } = at.read_wide(Slice { hi: target.hi, lo: target.lo });
                for &(factor, values) in terms {
                    at.prefetch(values.hi, values.len());
                    let product = Wide::splat(simd, factor).times(at.read_wide(values));
                    let sum = hi.two_sum(product.hi);
                    (hi, lo) = (sum.hi, lo + (sum.lo + product.lo));
                }
                at.write_wide(&mut target, hi.two_sum(lo));
            });
        }
    }
}

kernel! {
    /// Adds `values` to `target`, and sets them to zero.
    pub fn drain(simd: S, target: SliceMut<'_>, values: &mut [f64]) {
        let (mut target, zero) = (target, Lanes::splat(simd, 0.0));
        each!(simd, values.len(), |at| {
            at.add_wide(&mut target, Wide { hi: at.read(values), lo: zero });
            at.write(values, zero);
        });
    }
}

kernel! {
    /// `target = a · b`, element by element.
    pub fn multiply(simd: S, target: SliceMut<'_>, a: Slice<'_>, b: Slice<'_>) {
        let mut target = target;
        each!(simd, a.len(), |at| at.write_wide(&mut target, at.read_wide(a).times(at.read_wide(b)).normalized()));
    }
}

kernel! {
    /// `target = a · b`, element by element and rounded.
    pub fn multiply_rounded(simd: S, target: &mut [f64], a: &[f64], b: &[f64]) {
        each!(simd, a.len(), |at| at.write(target, at.read(a) * at.read(b)));
    }
}

kernel! {
    /// `target = values − shift`, without rounding.
    pub fn shift(simd: S, target: SliceMut<'_>, values: Slice<'_>, shift: f64) {
        let (mut target, minus) = (target, Wide::splat(simd, Double::from(-shift)));
        each!(simd, values.len(), |at| at.write_wide(&mut target, at.read_wide(values) + minus));
    }
}

kernel! {
    /// `target = values − shift`, rounded after the subtraction.
    pub fn shift_rounded(simd: S, target: &mut [f64], values: Slice<'_>, shift: Double) {
        let (len, shift) = (values.len(), Wide::splat(simd, shift));
        let (target, hi, lo) = (&mut target[..len], values.hi, &values.lo[..len]);
        each!(simd, len, |at| at.write(target, (at.read(hi) - shift.hi) + (at.read(lo) - shift.lo)));
    }
}

kernel! {
    /// The least and the greatest value, or `None` if any is infinite or NaN.
    pub fn finite_range(simd: S, values: &[f64]) -> Option<[f64; 2]> {
        extent_of::<S, false>(simd, values).map(|extent| extent.range)
    }
}

/// The least and the greatest of some values, and their sum.
#[derive(Clone, Copy)]
pub struct Extent {
    pub range: [f64; 2],
    pub sum: f64,
}

kernel! {
    /// Puts that of each column in `extents`, unless it returns false for a value that is not finite.
    pub fn finite_extents(simd: S, extents: &mut Vec<Extent>, columns: &mut dyn Iterator<Item = &[f64]>) -> bool {
        extents.clear();
        for column in columns {
            let Some(extent) = extent_of::<S, true>(simd, column) else { return false };
            extents.push(extent);
        }
        true
    }
}

#[inline(always)]
fn extent_of<S: Isa, const AHEAD: bool>(simd: S, values: &[f64]) -> Option<Extent> {
    let (mut least, mut greatest) = (simd.splat_f64s(f64::MAX), simd.splat_f64s(f64::MIN));
    let mut sums = Lanes::splat(simd, 0.0);
    let mut pairs = values.chunks_exact(2 * S::F64_LANES);
    for pair in &mut pairs {
        if AHEAD {
            (0..2).for_each(|half| Place::whole(simd, half * S::F64_LANES).prefetch(pair, values.len()));
        }
        let (a, b) = (Place::whole(simd, 0).read(pair), Place::whole(simd, S::F64_LANES).read(pair));
        least = simd.min_f64s(least, simd.min_f64s(a.1, b.1));
        greatest = simd.max_f64s(greatest, simd.max_f64s(a.1, b.1));
        sums = sums + (a + b);
    }
    let (mut range, mut sum) = ([simd.reduce_min_f64s(least), simd.reduce_max_f64s(greatest)], sums.total());
    for &value in pairs.remainder() {
        (range, sum) = ([range[0].min(value), range[1].max(value)], sum + value);
    }
    // Only an overflow makes the sum of finite values infinite.
    (sum.is_finite() || values.iter().all(|value| value.is_finite())).then_some(Extent { range, sum })
}

kernel! {
    /// Σ aᵢbᵢ in `f64`.
    pub fn dot_rounded(simd: S, a: &[f64], b: &[f64]) -> f64 {
        let (mut sums, b) = ([Lanes::splat(simd, 0.0); 2], &b[..a.len()]);
        // Two sums take turns, so that each addition need not wait for the last.
        each!(simd, a.len(), |at| sums = [sums[1], at.read(a).mul_add(at.read(b), sums[0])]);
        (sums[0] + sums[1]).total()
    }
}

kernel! {
    /// `target += factor · values` in `f64`.
    pub fn add_scaled_rounded(simd: S, target: &mut [f64], factor: f64, values: &[f64]) {
        let (target, factor) = (&mut target[..values.len()], Lanes::splat(simd, factor));
        each!(simd, values.len(), |at| at.write(target, at.read(values).mul_add(factor, at.read(target))));
    }
}

kernel! {
    /// Σ wᵢaᵢbᵢ in `f64`.
    pub fn dot_weighted(simd: S, a: &[f64], b: &[f64], weights: &[f64]) -> f64 {
        let mut sums = [Lanes::splat(simd, 0.0); 2];
        each!(simd, a.len(), |at| sums = [sums[1], (at.read(a) * at.read(weights)).mul_add(at.read(b), sums[0])]);
        (sums[0] + sums[1]).total()
    }
}

kernel! {
    /// Σ w((y − ŷ) / (1 − h))², where h = w(`base` + leverage); NaN if any 1 − h is below `least`.
    pub fn left_out_squares(simd: S, targets: &[f64], fitted: &[f64], leverages: &[f64], weights: &[f64], base: f64, least: f64) -> f64 {
        let (one, base) = (Lanes::splat(simd, 1.0), Lanes::splat(simd, base));
        let (mut sum, mut lowest) = (Lanes::splat(simd, 0.0), one.1);
        each!(simd, targets.len(), |at| {
            let weight = at.read(weights);
            let rest = one - weight * (base + at.read(leverages));
            let error = (at.read(targets) - at.read(fitted)) / rest;
            (sum, lowest) = ((weight * error).mul_add(error, sum), simd.min_f64s(lowest, rest.1));
        });
        if simd.reduce_min_f64s(lowest) < least { f64::NAN } else { sum.total() }
    }
}

kernel! {
    /// Adds 1 to each of `marks` whose value is NaN, and counts those.
    pub fn mark_nan(simd: S, marks: &mut [f64], values: &[f64]) -> u64 {
        let (zero, one) = (simd.splat_f64s(0.0), simd.splat_f64s(1.0));
        let (marks, mut count) = (&mut marks[..values.len()], Lanes(simd, zero));
        each!(simd, values.len(), |at| {
            let is_nan = Lanes(simd, simd.select_f64s(simd.equal_f64s(at.read(values).1, at.read(values).1), zero, one));
            at.write(marks, at.read(marks) + is_nan);
            count = count + is_nan;
        });
        count.total() as u64
    }
}

kernel! {
    /// Σw, Σwe², Σw|e|, Σwd and Σwd², where e are the `errors`, and d is `observed` less `center`.
    pub fn error_sums(simd: S, errors: &[f64], observed: &[f64], center: f64, weights: &[f64]) -> [f64; 5] {
        let (mut sums, center) = ([Lanes::splat(simd, 0.0); 5], Lanes::splat(simd, center));
        each!(simd, errors.len(), |at| {
            let (weight, deviation) = (at.read(weights), at.read(observed) - center);
            let size = Lanes(simd, simd.abs_f64s(at.read(errors).1));
            let terms = [weight, weight * size * size, weight * size, weight * deviation, weight * deviation * deviation];
            for (sum, term) in sums.iter_mut().zip(terms) {
                *sum = *sum + term;
            }
        });
        let mut totals = [0.0; 5];
        for (total, sum) in totals.iter_mut().zip(sums) {
            *total = sum.total();
        }
        totals
    }
}

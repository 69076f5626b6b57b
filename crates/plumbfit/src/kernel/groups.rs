//! Cross-products in double-double for very many groups of few columns, a row at a time.
//!
//! A row is one vector of at most [`LANES`] slots, and its products with itself turned by 0 to 4 places are all its
//! products. So a group's sums are five vectors, and a row in any order costs a few cache lines.

use serde::{Deserialize, Serialize};

use super::{
    LANES,
    lanes::{Isa, Place, Wide},
};
use crate::double::{Double, Slice, SliceMut};

const TURNS: usize = LANES / 2 + 1;

/// How many rows ahead a group's record is asked for.
const AHEAD: usize = 8;

/// One group's sums.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[repr(align(64))]
pub struct Record {
    /// What is subtracted from each slot.
    pub shift: [f64; LANES],
    /// By turn: the high and the low parts of Σ w·uᵢ·uᵢ₊ₜᵤᵣₙ.
    sums: [[[f64; LANES]; 2]; TURNS],
}

/// Slots, twice over, so that a turn is a load: the high and the low parts.
type Doubled = [[f64; 2 * LANES]; 2];

impl Record {
    pub fn about(shift: [f64; LANES]) -> Self {
        Self { shift, ..Self::default() }
    }

    /// Σ w·uᵢuⱼ, for j ≤ i.
    #[inline(always)]
    pub fn get(&self, i: usize, j: usize) -> Double {
        let (turn, lane) = if i - j < TURNS { (i - j, j) } else { (LANES - (i - j), i) };
        qd::Quad(self.sums[turn][0][lane], self.sums[turn][1][lane])
    }

    /// Adds `weight`·aᵢbⱼ.
    #[inline(always)]
    fn add<S: Isa>(&mut self, simd: S, weight: Option<f64>, a: &Doubled, b: &Doubled) {
        for start in (0..LANES).step_by(S::F64_LANES) {
            let at = Place::whole(simd, start);
            let mut left = at.read_wide(Slice { hi: &a[0], lo: &a[1] });
            if let Some(weight) = weight {
                left = left.times(Wide::splat(simd, Double::from(weight))).normalized();
            }
            for (turn, [hi, lo]) in self.sums.iter_mut().enumerate() {
                let right = Place::whole(simd, start + turn).read_wide(Slice { hi: &b[0], lo: &b[1] });
                at.add_wide(&mut SliceMut { hi, lo }, left.times(right));
            }
        }
    }
}

/// `values` + `factor`·`other`, without rounding if `factor` is a power of two and `other` has no low parts.
#[inline(always)]
fn sum<S: Isa>(simd: S, values: Slice<'_>, factor: Double, other: Slice<'_>) -> Doubled {
    let mut doubled = [[0.0; 2 * LANES]; 2];
    let [hi, lo] = &mut doubled;
    for start in (0..LANES).step_by(S::F64_LANES) {
        let at = Place::whole(simd, start);
        let wide = at.read_wide(values) + Wide::splat(simd, factor).times(at.read_wide(other));
        at.write_wide(&mut SliceMut { hi, lo }, wide);
        Place::whole(simd, start + LANES).write_wide(&mut SliceMut { hi, lo }, wide);
    }
    doubled
}

#[inline(always)]
fn plain(hi: &[f64; LANES]) -> Slice<'_> {
    Slice { hi, lo: &[0.0; LANES] }
}

kernel! {
    /// Adds each of `rows`, which are [`LANES`] long, to the record of its group.
    pub fn add_rows_to_records(simd: S, records: &mut [Record], groups: &[u32], rows: Slice<'_>, weights: Option<&[f64]>) {
        // A row is shifted a few turns before it is added, so that it has left the store queue when it is loaded turned.
        let mut shifted = [[[0.0; 2 * LANES]; 2]; 4];
        for step in 0..groups.len() + 2 {
            for ahead in if step == 0 { 0..AHEAD + 1 } else { step + AHEAD..step + AHEAD + 1 } {
                if let Some(&group) = groups.get(ahead) {
                    let record = std::ptr::from_ref(&records[group as usize]).cast::<f64>();
                    for line in 0..=2 * TURNS {
                        simd.prefetch(record.wrapping_add(line * LANES));
                    }
                }
            }
            if let Some(&group) = groups.get(step) {
                let row = Slice { hi: &rows.hi[step * LANES..][..LANES], lo: &rows.lo[step * LANES..][..LANES] };
                shifted[step % 4] = sum(simd, row, -Double::ONE, plain(&records[group as usize].shift));
            }
            if let Some(row) = step.checked_sub(2) {
                records[groups[row] as usize].add(simd, weights.map(|weights| weights[row]), &shifted[row % 4], &shifted[row % 4]);
            }
        }
    }
}

kernel! {
    /// Adds each of `more` to the record at its place. With δ between their shifts, Σw(u + δ)(u + δ)ᵀ = Σwuuᵀ + δ(s + Wδ)ᵀ + sδᵀ.
    pub fn merge_records(simd: S, records: &mut [Record], places: &[usize], more: &[Record]) {
        for (&place, other) in places.iter().zip(more) {
            let record = &mut records[place];
            let mut sums = [[0.0; 2 * LANES]; 2];
            let [his, los] = &mut sums;
            for (slot, (hi, lo)) in his.iter_mut().zip(los).enumerate() {
                qd::Quad(*hi, *lo) = other.get(slot % LANES, 0);
            }
            let delta = sum(simd, plain(&other.shift), -Double::ONE, plain(&record.shift));
            let moved = sum(simd, Slice { hi: &sums[0], lo: &sums[1] }, other.get(0, 0), Slice { hi: &delta[0], lo: &delta[1] });
            record.add(simd, None, &delta, &moved);
            record.add(simd, None, &sums, &delta);
            for ([hi, lo], [other_hi, other_lo]) in record.sums.iter_mut().zip(&other.sums) {
                for start in (0..LANES).step_by(S::F64_LANES) {
                    let at = Place::whole(simd, start);
                    at.add_wide(&mut SliceMut { hi, lo }, at.read_wide(Slice { hi: other_hi, lo: other_lo }));
                }
            }
        }
    }
}

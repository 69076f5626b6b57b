//! From scores to classes and probabilities. The scores lie class after class, each with a value for every row.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use super::lanes::{Isa, Lanes, each};

kernel! {
    /// The class with each row's greatest score; of equals, the first. It is NaN where the last class's score is.
    pub fn winners(simd: S, scores: &[f64], rows: usize) -> Vec<f64> {
        let mut winners = vec![0.0; rows];
        each!(simd, rows, |at| {
            let (mut winner, mut greatest) = (Lanes::splat(simd, 0.0), at.read(scores));
            for class in 1..scores.len() / rows {
                let score = at.read(&scores[class * rows..]);
                let is_greater = simd.greater_than_f64s(score.1, greatest.1);
                (winner, greatest) = (winner.unless(is_greater, Lanes::splat(simd, class as f64)), greatest.unless(is_greater, score));
            }
            let last = at.read(&scores[scores.len() - rows..]);
            at.write(&mut winners, last.unless(simd.equal_f64s(last.1, last.1), winner));
        });
        winners
    }
}

kernel! {
    /// Turns the scores η into probabilities ∝ exp η. Each row's class in `own` becomes −ln of its probability, or infinity if there is no such class.
    pub fn probabilities(simd: S, scores: &mut [f64], own: &mut [f64]) {
        let (rows, zero, one) = (own.len(), Lanes::splat(simd, 0.0), Lanes::splat(simd, 1.0));
        let classes = scores.len() / rows.max(1);
        each!(simd, rows, |at| {
            let (mut greatest, mut own_score) = (at.read(scores), Lanes::splat(simd, f64::NEG_INFINITY));
            for class in 0..classes {
                let score = at.read(&scores[class * rows..]);
                greatest = greatest.unless(simd.greater_than_f64s(score.1, greatest.1), score);
                own_score = own_score.unless(simd.equal_f64s(at.read(own).1, simd.splat_f64s(class as f64)), score);
            }
            // The greatest's share of 1 is kept out of the sum, where it would round the others away.
            let (mut rest, mut ties) = (zero, -one);
            for class in 0..classes {
                let gap = at.read(&scores[class * rows..]) - greatest;
                let (share, is_greatest) = (exp(gap), simd.equal_f64s(gap.1, zero.1));
                (rest, ties) = (rest + share.unless(is_greatest, zero), ties + zero.unless(is_greatest, one));
                at.write(&mut scores[class * rows..], share);
            }
            let rest = rest + ties;
            for class in 0..classes {
                let share = at.read(&scores[class * rows..]);
                at.write(&mut scores[class * rows..], share / (one + rest));
            }
            at.write(own, greatest - own_score + ln_1p(rest));
        });
    }
}

/// ln 2 in two parts. The first has few enough bits for its product with any exponent to be exact.
const LN_2_HI: f64 = f64::from_bits(LN_2.to_bits() >> 21 << 21);
const LN_2_LO: f64 = (LN_2 - LN_2_HI) + 2.319_046_813_846_299_6e-17;
/// Added to a small number, this rounds it to a whole one, which then stands in the last bits.
const ROUNDER: f64 = (3_u64 << 51) as f64;

/// eˣ for x ≤ 0, as 2ⁿ·eʳ with |r| ≤ ½ ln 2. What would be below 1e-307 is zero.
#[inline(always)]
fn exp<S: Isa>(x: Lanes<S>) -> Lanes<S> {
    let simd = x.0;
    let rounded = x.mul_add(Lanes::splat(simd, LOG2_E), Lanes::splat(simd, ROUNDER));
    let n = rounded - Lanes::splat(simd, ROUNDER);
    let r = n.mul_add(Lanes::splat(simd, -LN_2_LO), n.mul_add(Lanes::splat(simd, -LN_2_HI), x));
    let (mut series, mut factorial) = (Lanes::splat(simd, 0.0), 6_227_020_800.0);
    for power in (0..14).rev() {
        series = series.mul_add(r, Lanes::splat(simd, 1.0 / factorial));
        factorial /= f64::from(power);
    }
    let scale = rounded.map_bits(|bits| bits.wrapping_add(1023) << 52);
    (series * scale).unless(simd.less_than_f64s(x.1, simd.splat_f64s(-707.0)), Lanes::splat(simd, 0.0))
}

/// ln(1 + x) for x ≥ 0. With 1 + x = 2ⁿ·m and m near 1, ln m = 2 artanh((m − 1) / (m + 1)).
#[inline(always)]
fn ln_1p<S: Isa>(x: Lanes<S>) -> Lanes<S> {
    let (simd, one) = (x.0, Lanes::splat(x.0, 1.0));
    let sum = one + x;
    let octave = (sum * Lanes::splat(simd, SQRT_2)).map_bits(|bits| bits >> 52);
    let n = octave.map_bits(|exponent| exponent | ROUNDER.to_bits()) - Lanes::splat(simd, ROUNDER + 1023.0);
    let m = sum * octave.map_bits(|exponent| 2046_u64.wrapping_sub(exponent) << 52);
    let s = (m - one) / (m + one);
    let (mut series, square) = (Lanes::splat(simd, 0.0), s * s);
    for term in (0..11).rev() {
        series = series.mul_add(square, Lanes::splat(simd, 2.0 / f64::from(2 * term + 1)));
    }
    let rounding = (x - (sum - one)) / sum;
    n.mul_add(Lanes::splat(simd, LN_2), series.mul_add(s, rounding))
}

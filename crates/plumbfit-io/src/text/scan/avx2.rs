//! Reading text with AVX2.
//!
//! A cell is loaded flush with the right end of its lanes, its point is closed up, and three
//! multiply-adds turn the digits into groups of eight.

use std::arch::x86_64::{__m128i, __m256d, __m256i};

use bytemuck::{cast, pod_read_unaligned as load};
use pulp::x86::V3;

use super::vector::{Bounds, Bytes, POWERS};

/// 32 zeros, then 32 bytes of ones. Loads that straddle the middle are masks of any length.
static RAMP: [[u8; 32]; 2] = [[0; 32], [0xff; 32]];

/// The bound makes `body` `FnOnce` and nothing more. Any other closure is called through a shim
/// that may not be inlined, and is then compiled without the vector instructions.
#[inline(always)]
pub fn vectorize<R>(simd: V3, body: impl FnOnce() -> R) -> R {
    simd.vectorize(body)
}

impl Bytes for V3 {
    #[inline(always)]
    fn matches(self, word: &[u8; 64], byte: u8) -> u64 {
        let ([low, high], byte): ([__m256i; 2], _) = (cast(*word), self.avx._mm256_set1_epi8(byte as i8));
        let low = self.avx2._mm256_movemask_epi8(self.avx2._mm256_cmpeq_epi8(low, byte)) as u32;
        let high = self.avx2._mm256_movemask_epi8(self.avx2._mm256_cmpeq_epi8(high, byte)) as u32;
        u64::from(low) | u64::from(high) << 32
    }

    #[inline(always)]
    fn decimals<const QUOTES: bool, const RETURN: bool>(
        self,
        text: &[u8],
        cells: [Bounds; 8],
        point: u8,
    ) -> ([f64; 8], u8) {
        let (mut values, mut failures) = ([[0.0; 4]; 2], 0);
        for (half, (values, cells)) in values.iter_mut().zip(cells.as_chunks::<4>().0).enumerate() {
            let (spans, unwrapped) = insides::<QUOTES, RETURN>(text, cells);
            let failed;
            (*values, failed) = four(self, text, spans, point);
            failures |= (failed | unwrapped) << (4 * half);
        }
        (cast(values), failures as u8)
    }
}

/// Each cell's end and length without its wrapping, and a bit for each that lacks that.
#[inline(always)]
fn insides<const QUOTES: bool, const RETURN: bool>(text: &[u8], cells: &[Bounds; 4]) -> ([(usize, usize); 4], u32) {
    let (mut spans, mut unwrapped) = ([(0, 0); 4], 0);
    for (lane, (span, &[before, end])) in spans.iter_mut().zip(cells).enumerate() {
        let (start, end) = (before as usize + 1, end as usize);
        let is_wrapped = match (QUOTES, RETURN) {
            (false, false) => true,
            (false, true) => text[end - 1] == b'\r',
            (true, false) => (text[end - 1] == b'"') & (text[start] == b'"'),
            (true, true) => (text[end - 2..end] == *b"\"\r") & (text[start] == b'"'),
        };
        let end = end - usize::from(QUOTES) - usize::from(RETURN);
        (*span, unwrapped) =
            ((end, end.wrapping_sub(start + usize::from(QUOTES))), unwrapped | u32::from(!is_wrapped) << lane);
    }
    (spans, unwrapped)
}

#[inline(always)]
fn four(simd: V3, text: &[u8], spans: [(usize, usize); 4], point: u8) -> ([f64; 4], u32) {
    if spans[0].1 | spans[1].1 | spans[2].1 | spans[3].1 < 16 {
        return short(simd, text, spans, point);
    }
    let (mut values, mut failed) = ([0.0; 4], 0);
    for (lane, (end, len)) in spans.into_iter().enumerate() {
        match long(simd, text, end, len, point) {
            Some(value) => values[lane] = value,
            None => failed |= 1 << lane,
        }
    }
    (values, failed)
}

/// Two cells, one in each half of a register.
struct Pair {
    /// Groups of four digits.
    fours: __m256i,
    /// In each half's two 64-bit lanes: how many digits follow the point, plus 16 if there is one,
    /// and 128 for a minus sign.
    facts: __m256i,
    /// Not zero if the cell is not a plain decimal.
    faults: __m256i,
}

#[inline(always)]
fn pair(simd: V3, text: &[u8], cells: [(usize, usize); 2], point: u8) -> Pair {
    let (avx, set) = (simd.avx2, simd.avx);
    let bytes: [__m128i; 2] = [load(&text[cells[0].0 - 16..cells[0].0]), load(&text[cells[1].0 - 16..cells[1].0])];
    let keep: [__m128i; 2] = [
        load(&RAMP.as_flattened()[16 + cells[0].1 % 16..][..16]),
        load(&RAMP.as_flattened()[16 + cells[1].1 % 16..][..16]),
    ];
    let (bytes, keep) = (set._mm256_set_m128i(bytes[1], bytes[0]), set._mm256_set_m128i(keep[1], keep[0]));
    let places: __m256i = cast([[0_u8, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]; 2]);

    let first = avx._mm256_andnot_si256(avx._mm256_slli_si256::<1>(keep), keep);
    let minus = avx._mm256_and_si256(avx._mm256_cmpeq_epi8(bytes, set._mm256_set1_epi8(b'-' as i8)), first);
    let keep = avx._mm256_xor_si256(keep, minus);
    let points = avx._mm256_and_si256(avx._mm256_cmpeq_epi8(bytes, set._mm256_set1_epi8(point as i8)), keep);
    let digits = avx._mm256_and_si256(avx._mm256_sub_epi8(bytes, set._mm256_set1_epi8(b'0' as i8)), keep);

    let point_facts = avx._mm256_and_si256(points, avx._mm256_sub_epi8(set._mm256_set1_epi8(31), places));
    let facts = avx._mm256_or_si256(point_facts, avx._mm256_and_si256(minus, set._mm256_set1_epi8(-128)));
    let facts = avx._mm256_sad_epu8(facts, set._mm256_setzero_si256());
    let facts = avx._mm256_add_epi64(facts, avx._mm256_shuffle_epi32::<0b01_00_11_10>(facts));
    // Bytes up to the point move one place right. With two points, one is left among the digits.
    let point_fact =
        avx._mm256_and_si256(avx._mm256_shuffle_epi8(facts, set._mm256_setzero_si256()), set._mm256_set1_epi8(31));
    let is_up_to_point = avx._mm256_cmpgt_epi8(avx._mm256_sub_epi8(set._mm256_set1_epi8(32), places), point_fact);
    let moves = avx._mm256_and_si256(is_up_to_point, avx._mm256_cmpgt_epi8(point_fact, set._mm256_setzero_si256()));
    let digits = avx._mm256_shuffle_epi8(digits, avx._mm256_add_epi8(places, moves));

    // The last byte must be a digit, which rules out an empty cell and a lone sign or point.
    let last: __m256i = cast([0, 0xff_u64 << 56, 0, 0xff << 56]);
    let bad_end = avx._mm256_andnot_si256(avx._mm256_xor_si256(keep, points), last);
    let faults = avx._mm256_or_si256(avx._mm256_subs_epu8(digits, set._mm256_set1_epi8(9)), bad_end);
    Pair { fours: groups_of_four(simd, digits), facts, faults }
}

#[inline(always)]
fn groups_of_four(simd: V3, digits: __m256i) -> __m256i {
    simd.avx2._mm256_madd_epi16(
        simd.avx2._mm256_maddubs_epi16(digits, simd.avx._mm256_set1_epi16(0x010a)),
        simd.avx._mm256_set1_epi32(0x0001_0064),
    )
}

#[inline(always)]
fn groups_of_eight(simd: V3, first: __m256i, second: __m256i) -> __m256i {
    simd.avx2._mm256_madd_epi16(simd.avx2._mm256_packus_epi32(first, second), simd.avx._mm256_set1_epi32(0x0001_2710))
}

/// Cells of up to 15 bytes. Both the digits and the power of ten are exact, so one division rounds right.
#[inline(always)]
fn short(simd: V3, text: &[u8], spans: [(usize, usize); 4], point: u8) -> ([f64; 4], u32) {
    let (avx, set) = (simd.avx2, simd.avx);
    // Packing interleaves the two registers' halves, which puts the cells back in order.
    let (even, odd) = (pair(simd, text, [spans[0], spans[2]], point), pair(simd, text, [spans[1], spans[3]], point));
    let eights = groups_of_eight(simd, even.fours, odd.fours);
    let whole = avx._mm256_add_epi64(
        avx._mm256_mul_epu32(eights, set._mm256_set1_epi64x(100_000_000)),
        avx._mm256_srli_epi64::<32>(eights),
    );
    // A whole number below 2⁵² is the fraction bits of 2⁵² plus itself.
    let offset = set._mm256_set1_pd((1_u64 << 52) as f64);
    let whole = set._mm256_sub_pd(set._mm256_or_pd(cast(whole), offset), offset);

    // Up to 10⁸, a power's lower 32 bits are zero, so a shuffle of upper halves looks it up.
    let facts = avx._mm256_unpacklo_epi64(even.facts, odd.facts);
    let upper_halves: __m256i = cast(std::array::from_fn::<u32, 8, _>(|power| (POWERS[power].to_bits() >> 32) as u32));
    let small: __m256d = cast(avx._mm256_slli_epi64::<32>(avx._mm256_permutevar8x32_epi32(upper_halves, facts)));
    let large = set._mm256_blendv_pd(
        set._mm256_set1_pd(1.0),
        set._mm256_set1_pd(1e8),
        cast(avx._mm256_slli_epi64::<60>(facts)),
    );
    let signs = set._mm256_and_pd(cast(avx._mm256_slli_epi64::<56>(facts)), set._mm256_set1_pd(-0.0));
    let values = set._mm256_or_pd(set._mm256_div_pd(whole, set._mm256_mul_pd(small, large)), signs);

    let faults = avx._mm256_or_si256(
        avx._mm256_unpacklo_epi64(even.faults, odd.faults),
        avx._mm256_unpackhi_epi64(even.faults, odd.faults),
    );
    (
        cast(values),
        0b1111 ^ set._mm256_movemask_pd(cast(avx._mm256_cmpeq_epi64(faults, set._mm256_setzero_si256()))) as u32,
    )
}

/// A mask of the last so many of 32 bytes.
#[inline(always)]
fn last(bytes: usize) -> __m256i {
    load(&RAMP.as_flattened()[bytes..][..32])
}

/// One cell of up to 19 significant digits, with or without an exponent such as `e-05`.
#[inline(always)]
fn long(simd: V3, text: &[u8], end: usize, len: usize, point: u8) -> Option<f64> {
    let (avx, set) = (simd.avx2, simd.avx);
    let window: &[u8; 40] = text[..end].last_chunk()?;
    let is_negative = *window.get(40_usize.wrapping_sub(len))? == b'-';
    let len = len - usize::from(is_negative);
    let (end, len, exponent) = match window[36..] {
        // `,` lies between `+` and `-`.
        [b'e' | b'E', sign @ (b'+' | b'-'), tens @ b'0'..=b'9', ones @ b'0'..=b'9'] if len > 4 => {
            (36, len - 4, (i32::from(b',') - i32::from(sign)) * i32::from((tens - b'0') * 10 + (ones - b'0')))
        }
        _ => (40, len, 0),
    };
    if !(1..=32).contains(&len) || !window[end - 1].is_ascii_digit() {
        return None;
    }
    let zero = set._mm256_set1_epi8(b'0' as i8);
    let digits = avx._mm256_and_si256(avx._mm256_sub_epi8(load(&window[end - 32..end]), zero), last(len));
    let others = avx._mm256_movemask_epi8(avx._mm256_adds_epu8(digits, set._mm256_set1_epi8(0x76))) as u32;
    let points = avx
        ._mm256_movemask_epi8(avx._mm256_cmpeq_epi8(digits, set._mm256_set1_epi8(point.wrapping_sub(b'0') as i8)))
        as u32;
    // Nothing but digits and the first point.
    if others != points & points.wrapping_neg() {
        return None;
    }
    let decimals = points.leading_zeros() as usize;
    let moved = avx._mm256_and_si256(avx._mm256_sub_epi8(load(&window[end - 33..end - 1]), zero), last(len - 1));
    let fours = groups_of_four(simd, avx._mm256_blendv_epi8(moved, digits, last(decimals)));
    let [upper, _, lower, _]: [u64; 4] = cast(groups_of_eight(simd, fours, fours));
    if upper as u32 != 0 || upper >> 32 >= 1000 {
        return None;
    }
    let whole = (upper >> 32) * 10_000_000_000_000_000 + (lower & 0xffff_ffff) * 100_000_000 + (lower >> 32);
    let magnitude = divide(whole, *POWERS.get(((decimals % 32) as i32 - exponent) as usize)?)?;
    Some(f64::from_bits(magnitude.to_bits() | u64::from(is_negative) << 63))
}

/// `whole / power`, unless it is too near halfway between two `f64` to be sure of the rounding.
#[inline(always)]
fn divide(whole: u64, power: f64) -> Option<f64> {
    let rest = whole & if whole >> 53 == 0 { 0 } else { 2047 };
    let (high, low) = ((whole - rest) as f64, rest as f64);
    let inverse = power.recip();
    let quotient = high * inverse;
    let correction = (quotient.mul_add(-power, high) + low) * inverse;
    // Far more than the three roundings in `correction` can amount to.
    let doubt = correction.abs().mul_add(1e-14, quotient * 1e-29);
    let rounded = quotient + (correction + doubt);
    (rounded == quotient + (correction - doubt)).then_some(rounded)
}

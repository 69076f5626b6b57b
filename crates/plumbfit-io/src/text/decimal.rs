//! Plain decimals to `f64`, correctly rounded, at a few cycles each.

use super::{
    index::Cells,
    vector::{Bytes, dispatch},
};

/// How many bytes before a cell's end the parser may look at. Buffers are padded for it.
pub const WINDOW: usize = 40;

/// Parses one column into `numbers`. The rows of cells that need the general parser are put in `declined`.
pub fn parse_column(cells: &Cells<'_>, column: usize, point: u8, numbers: &mut [f64], declined: &mut Vec<usize>) {
    if cells.has_quotes || cells.is_last(column) {
        dispatch!(parse_trimmed(cells, column, point, numbers, declined));
    } else {
        dispatch!(parse_bare(cells, column, point, numbers, declined));
    }
}

#[inline(always)]
fn parse_bare(
    bytes: impl Bytes,
    cells: &Cells<'_>,
    column: usize,
    point: u8,
    numbers: &mut [f64],
    declined: &mut Vec<usize>,
) {
    for (row, (number, span)) in numbers.iter_mut().zip(cells.spans(column)).enumerate() {
        match parse(bytes, cells.text, span.start, span.end, point) {
            Some(parsed) => *number = parsed,
            None => declined.push(row),
        }
    }
}

#[inline(always)]
fn parse_trimmed(
    bytes: impl Bytes,
    cells: &Cells<'_>,
    column: usize,
    point: u8,
    numbers: &mut [f64],
    declined: &mut Vec<usize>,
) {
    let text = cells.text;
    for (row, (number, span)) in numbers.iter_mut().zip(cells.spans(column)).enumerate() {
        let end = span.end - usize::from(text[span.end - 1] == b'\r');
        let quotes = usize::from(text[span.start] == b'"' && text[end - 1] == b'"');
        match parse(bytes, text, span.start + quotes, end - quotes, point) {
            Some(parsed) => *number = parsed,
            None => declined.push(row),
        }
    }
}

#[inline(always)]
pub fn parse(bytes: impl Bytes, text: &[u8], start: usize, end: usize, point: u8) -> Option<f64> {
    let is_negative = *text.get(start)? == b'-';
    let window = text.get(..end)?.last_chunk()?;
    let magnitude = bytes.unsigned_decimal(window, end.wrapping_sub(start + usize::from(is_negative)), point)?;
    Some(f64::from_bits(magnitude.to_bits() | u64::from(is_negative) << 63))
}

#[cfg(target_arch = "x86_64")]
pub mod avx2 {
    //! The cell is loaded flush with a register's right end, its point is closed up, and three
    //! multiply-adds turn the digits into groups of eight.

    use std::arch::x86_64::{__m128i, __m256i};

    use bytemuck::{cast, pod_read_unaligned as load};
    use pulp::x86::V3;

    use super::WINDOW;

    /// The powers of ten that an `f64` holds exactly.
    const POWERS: [f64; 23] = [
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
        1e20, 1e21, 1e22,
    ];

    /// 32 zeros, then 32 bytes of ones. Loads that straddle the middle are masks of any length.
    static RAMP: [[u8; 32]; 2] = [[0; 32], [0xff; 32]];

    /// By the point's place in 16 bytes, or 16 for none: the shuffle that closes it up, and the divisor.
    static SHORT: ([[u8; 16]; 17], [f64; 17]) = {
        let (mut shuffles, mut divisors, mut at) = ([[0; 16]; 17], [1.0; 17], 0);
        while at < 17 * 16 {
            let (point, byte) = (at / 16, at % 16);
            shuffles[point][byte] = if point == 16 || byte > point { byte as u8 } else { (byte as u8).wrapping_sub(1) };
            divisors[point] = POWERS[15_usize.saturating_sub(point)];
            at += 1;
        }
        (shuffles, divisors)
    };

    #[inline(always)]
    pub fn parse(simd: V3, window: &[u8; WINDOW], len: usize, point: u8) -> Option<f64> {
        match len {
            1..=16 => short(simd, window, len, point),
            17..=32 => long(simd, window, len, point),
            _ => None,
        }
    }

    /// Up to 15 digits and a point: both the digits and the divisor are exact, so one division rounds right.
    #[inline(always)]
    fn short(simd: V3, window: &[u8; WINDOW], len: usize, point: u8) -> Option<f64> {
        let sse = simd.sse2;
        let keep: __m128i = load(&RAMP.as_flattened()[16 + len..][..16]);
        let digits =
            sse._mm_and_si128(sse._mm_sub_epi8(load(&window[WINDOW - 16..]), sse._mm_set1_epi8(b'0' as i8)), keep);
        let others = sse._mm_movemask_epi8(sse._mm_adds_epu8(digits, sse._mm_set1_epi8(0x76))) as u32;
        let points =
            sse._mm_movemask_epi8(sse._mm_cmpeq_epi8(digits, sse._mm_set1_epi8(point.wrapping_sub(b'0') as i8))) as u32;
        // Nothing but digits and the first point, and not that point alone.
        if others != points & points.wrapping_neg() || (len == 1 && others != 0) {
            return None;
        }
        let place = (points | 1 << 16).trailing_zeros() as usize;
        let digits = simd.ssse3._mm_shuffle_epi8(digits, cast(SHORT.0[place]));
        let fours = sse._mm_madd_epi16(
            simd.ssse3._mm_maddubs_epi16(digits, sse._mm_set1_epi16(0x010a)),
            sse._mm_set1_epi32(0x0001_0064),
        );
        let [eights, _]: [u64; 2] =
            cast(sse._mm_madd_epi16(simd.sse4_1._mm_packus_epi32(fours, fours), sse._mm_set1_epi32(0x0001_2710)));
        Some(((eights & 0xffff_ffff) * 100_000_000 + (eights >> 32)) as i64 as f64 / SHORT.1[place])
    }

    /// A mask of the last so many of 32 bytes.
    #[inline(always)]
    fn last(bytes: usize) -> __m256i {
        load(&RAMP.as_flattened()[bytes..][..32])
    }

    /// Up to 19 significant digits, with or without an exponent such as `e-05`.
    #[inline(always)]
    fn long(simd: V3, window: &[u8; WINDOW], len: usize, point: u8) -> Option<f64> {
        let (avx, set) = (simd.avx2, simd.avx);
        let (end, len, exponent) = match window[WINDOW - 4..] {
            [b'e' | b'E', sign @ (b'+' | b'-'), tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => {
                // `,` lies between `+` and `-`.
                (
                    WINDOW - 4,
                    len - 4,
                    (i32::from(b',') - i32::from(sign)) * i32::from((tens - b'0') * 10 + (ones - b'0')),
                )
            }
            _ => (WINDOW, len, 0),
        };
        let zero = set._mm256_set1_epi8(b'0' as i8);
        let digits = avx._mm256_and_si256(avx._mm256_sub_epi8(load(&window[end - 32..end]), zero), last(len));
        let others = avx._mm256_movemask_epi8(avx._mm256_adds_epu8(digits, set._mm256_set1_epi8(0x76))) as u32;
        let points = avx
            ._mm256_movemask_epi8(avx._mm256_cmpeq_epi8(digits, set._mm256_set1_epi8(point.wrapping_sub(b'0') as i8)))
            as u32;
        if others != points & points.wrapping_neg() {
            return None;
        }
        let decimals = points.leading_zeros() as usize;
        let moved = avx._mm256_and_si256(avx._mm256_sub_epi8(load(&window[end - 33..end - 1]), zero), last(len - 1));
        let digits = avx._mm256_blendv_epi8(moved, digits, last(decimals));
        let fours = avx._mm256_madd_epi16(
            avx._mm256_maddubs_epi16(digits, set._mm256_set1_epi16(0x010a)),
            set._mm256_set1_epi32(0x0001_0064),
        );
        let [upper, _, lower, _]: [u64; 4] =
            cast(avx._mm256_madd_epi16(avx._mm256_packus_epi32(fours, fours), set._mm256_set1_epi32(0x0001_2710)));
        if upper as u32 != 0 || upper >> 32 >= 1000 {
            return None;
        }
        let whole = (upper >> 32) * 10_000_000_000_000_000 + (lower & 0xffff_ffff) * 100_000_000 + (lower >> 32);
        divide(whole, *POWERS.get(((decimals % 32) as i32 - exponent) as usize)?)
    }

    /// `whole / power`, unless it is too near halfway between two `f64` to be sure of the rounding.
    #[inline(always)]
    fn divide(whole: u64, power: f64) -> Option<f64> {
        let (high, low) = ((whole >> 11) as i64 as f64 * 2048.0, (whole & 2047) as i64 as f64);
        let inverse = power.recip();
        let quotient = high * inverse;
        let correction = (quotient.mul_add(-power, high) + low) * inverse;
        // Far more than the three roundings in `correction` can amount to.
        let doubt = correction.abs().mul_add(1e-14, quotient * 1e-29);
        let rounded = quotient + (correction + doubt);
        (rounded == quotient + (correction - doubt)).then_some(rounded)
    }
}

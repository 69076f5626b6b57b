//! Reading text with AVX-512.
//!
//! Each of eight cells has one 64-bit lane in a few *words*: the first holds its last eight bytes, the next the eight
//! before those. Lengths and places are in bits from the cell's end, which is what shifts take.

use std::arch::x86_64::{self as arch, __m128i, __m512d, __m512i, _CMP_EQ_OQ};

use bytemuck::{cast, pod_read_unaligned as load};
use pulp::x86::V4;

use super::vector::{Bounds, Bytes, POWERS};

/// Proof that the processor has AVX-512 with its second set of byte instructions, and carry-less multiplication.
#[derive(Clone, Copy)]
pub struct Avx512(V4);

// `pulp` has no safe names for those two extensions.
#[expect(unsafe_code)]
impl Avx512 {
    pub fn try_new() -> Option<Self> {
        V4::try_new()
            .filter(|_| is_x86_feature_detected!("avx512vbmi2") && is_x86_feature_detected!("pclmulqdq"))
            .map(Self)
    }

    /// Runs `body`, which must be inlined, with these instructions.
    #[inline(always)]
    pub fn vectorize<R>(self, body: impl FnOnce() -> R) -> R {
        #[target_feature(
            enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx512vbmi2,pclmulqdq,bmi1,bmi2,lzcnt,popcnt"
        )]
        fn call<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: `try_new` found the two extensions, and `V4` stands for the rest.
        unsafe { call(body) }
    }

    /// The place of each set bit, a byte each, in order.
    #[inline(always)]
    fn places(self, bits: u64) -> [__m128i; 4] {
        let all: [u8; 64] = const {
            let (mut all, mut place) = ([0; 64], 0);
            while place < 64 {
                (all[place], place) = (place as u8, place + 1);
            }
            all
        };
        // SAFETY: `try_new` found the extension.
        cast(unsafe { arch::_mm512_maskz_compress_epi8(bits, cast(all)) })
    }

    #[inline(always)]
    fn times_without_carry(self, a: u64, b: u64) -> u64 {
        // SAFETY: as above.
        cast::<_, [u64; 2]>(unsafe { arch::_mm_clmulepi64_si128::<0>(cast([a, 0]), cast([b, 0])) })[0]
    }
}

impl Bytes for Avx512 {
    #[inline(always)]
    fn matches(self, word: &[u8; 64], byte: u8) -> u64 {
        self.0.avx512bw._mm512_cmpeq_epi8_mask(cast(*word), bytes(byte))
    }

    #[inline(always)]
    fn running_parity(self, bits: u64) -> u64 {
        self.times_without_carry(bits, u64::MAX)
    }

    #[inline(always)]
    fn write_places(self, slots: &mut [u32; 64], bits: u64, base: u32) {
        let avx = self.0.avx512f;
        for (group, (slots, places)) in slots.as_chunks_mut::<16>().0.iter_mut().zip(self.places(bits)).enumerate() {
            *slots = cast(avx._mm512_add_epi32(avx._mm512_cvtepu8_epi32(places), cast([base; 16])));
            if bits.count_ones() as usize <= 16 * (group + 1) {
                break;
            }
        }
    }

    #[inline(always)]
    fn decimals<const QUOTES: bool, const RETURN: bool>(
        self,
        text: &[u8],
        cells: [Bounds; 8],
        point: u8,
    ) -> ([f64; 8], u8) {
        let (simd, avx, bounds): (_, _, __m512i) = (self.0, self.0.avx512f, cast(cells));
        let gaps =
            avx._mm512_sub_epi64(avx._mm512_srli_epi64::<32>(bounds), avx._mm512_and_si512(bounds, lanes(0xffff_ffff)));
        let bits = avx._mm512_sub_epi64(avx._mm512_slli_epi64::<3>(gaps), lanes(8));
        let mut windows: [&[u8]; 8] = [&[]; 8];
        for (window, [_, end]) in windows.iter_mut().zip(cells) {
            let start = end.wrapping_sub(32) as usize;
            *window = &text[start..start + 32];
        }
        let [last, second] = words(simd, &windows, 16);
        if avx._mm512_cmpge_epi64_mask(bits, lanes(128)) == 0 {
            let mut short = Cells { simd, words: [last, second], bits, valid: u8::MAX };
            short.unwrap::<QUOTES, RETURN>();
            if short.exponent_signs() == [0; 2] {
                return short.read_short(point);
            }
        }
        let [third, fourth] = words(simd, &windows, 0);
        let valid = avx._mm512_cmple_epi64_mask(bits, lanes(256));
        let mut long = Cells { simd, words: [last, second, third, fourth], bits, valid };
        long.unwrap::<QUOTES, RETURN>();
        long.read_long(point)
    }
}

#[inline(always)]
fn lanes(value: i64) -> __m512i {
    cast([value; 8])
}

#[inline(always)]
fn bytes(value: u8) -> __m512i {
    cast([value; 64])
}

/// The 16 bytes of each window from `start` on, as two words, the later first.
#[inline(always)]
fn words(simd: V4, windows: &[&[u8]; 8], start: usize) -> [__m512i; 2] {
    let mut pieces = [[cast::<_, __m128i>([0_u64; 2]); 4]; 2];
    for (cell, window) in windows.iter().enumerate() {
        pieces[cell % 2][cell / 2] = load(&window[start..start + 16]);
    }
    let [even, odd] = cast(pieces);
    [simd.avx512f._mm512_unpackhi_epi64(even, odd), simd.avx512f._mm512_unpacklo_epi64(even, odd)]
}

/// What is left to read of eight cells.
struct Cells<const WORDS: usize> {
    simd: V4,
    words: [__m512i; WORDS],
    /// Their lengths. One that is not valid may fall below zero.
    bits: __m512i,
    /// A bit for each that may still be a plain number.
    valid: u8,
}

impl<const WORDS: usize> Cells<WORDS> {
    /// How many bits of a word lie before the last `bits` of the cell.
    #[inline(always)]
    fn before(&self, word: usize, bits: __m512i) -> __m512i {
        self.simd.avx512f._mm512_sub_epi64(lanes(64 * (word as i64 + 1)), bits)
    }

    /// A mask of the others.
    #[inline(always)]
    fn within(&self, word: usize, bits: __m512i) -> __m512i {
        let avx = self.simd.avx512f;
        avx._mm512_sllv_epi64(lanes(-1), avx._mm512_max_epi64(self.before(word, bits), lanes(0)))
    }

    /// Takes `byte` off the front of the cells that begin with it, and tells which did.
    #[inline(always)]
    fn strip_prefix(&mut self, byte: u8) -> u8 {
        let (avx, mut first) = (self.simd.avx512f, lanes(0));
        // A shift by less than 0 or more than 63 gives zero, so only one word counts.
        for word in 0..WORDS {
            first = avx._mm512_or_si512(first, avx._mm512_srlv_epi64(self.words[word], self.before(word, self.bits)));
        }
        let found = avx._mm512_cmpeq_epi64_mask(avx._mm512_and_si512(first, lanes(0xff)), lanes(byte.into()));
        self.bits = avx._mm512_mask_sub_epi64(self.bits, found, self.bits, lanes(8));
        found
    }

    #[inline(always)]
    fn drop_last(&mut self, bits: __m512i) {
        let avx = self.simd.avx512f;
        for word in 0..WORDS {
            let earlier = self.words.get(word + 1).copied().unwrap_or(lanes(0));
            let carried = avx._mm512_srlv_epi64(earlier, self.before(0, bits));
            self.words[word] = avx._mm512_or_si512(avx._mm512_sllv_epi64(self.words[word], bits), carried);
        }
        self.bits = avx._mm512_sub_epi64(self.bits, bits);
    }

    #[inline(always)]
    fn unwrap<const QUOTES: bool, const RETURN: bool>(&mut self) {
        let (suffix, bits) = match (QUOTES, RETURN) {
            (false, false) => return,
            (false, true) => (b'\r'.into(), 8),
            (true, false) => (b'"'.into(), 8),
            (true, true) => (u16::from_le_bytes(*b"\"\r"), 16),
        };
        let (avx, found) = (self.simd.avx512f, self.simd.avx512f._mm512_srlv_epi64(self.words[0], lanes(64 - bits)));
        self.valid &= avx._mm512_cmpeq_epi64_mask(found, lanes(suffix.into()));
        self.drop_last(lanes(bits));
        if QUOTES {
            self.valid &= self.strip_prefix(b'"');
        }
    }

    /// The cells whose last four bytes begin with `e+`, and with `e-`, in either case.
    #[inline(always)]
    fn exponent_signs(&self) -> [u8; 2] {
        let avx = self.simd.avx512f;
        let start = avx._mm512_and_si512(self.words[0], lanes(0xffdf << 32));
        let [plus, minus] = [*b"E+", *b"E-"].map(|text| i64::from(u16::from_le_bytes(text)) << 32);
        [avx._mm512_cmpeq_epi64_mask(start, lanes(plus)), avx._mm512_cmpeq_epi64_mask(start, lanes(minus))]
    }

    /// Takes off exponents such as `e-05`, and gives them.
    #[inline(always)]
    fn strip_exponent(&mut self) -> __m512i {
        let (avx, [plus, minus]) = (self.simd.avx512f, self.exponent_signs());
        if plus | minus == 0 {
            return lanes(0);
        }
        let digits =
            avx._mm512_maskz_xor_epi64(plus | minus, avx._mm512_srli_epi64::<48>(self.words[0]), lanes(0x3030));
        self.require_digits(digits);
        self.drop_last(avx._mm512_maskz_mov_epi64(plus | minus, lanes(32)));
        let size = self.simd.avx512bw._mm512_maddubs_epi16(digits, lanes(0x010a));
        avx._mm512_mask_sub_epi64(size, minus, lanes(0), size)
    }

    #[inline(always)]
    fn require_digits(&mut self, digits: __m512i) {
        let excess = self.simd.avx512bw._mm512_subs_epu8(digits, bytes(9));
        self.valid &= self.simd.avx512f._mm512_testn_epi64_mask(excess, excess);
    }

    /// The number that each of the first `USED` words spells once the point is closed up, and how many digits follow that.
    #[inline(always)]
    fn digits<const USED: usize>(&mut self, point: u8) -> ([__m512i; USED], __m512i) {
        let (avx, bytewise) = (self.simd.avx512f, self.simd.avx512bw);
        let (mut digits, mut fraction, mut has_point) = ([lanes(0); USED], lanes(256), 0);
        for (word, digits) in digits.iter_mut().enumerate() {
            *digits =
                avx._mm512_and_si512(avx._mm512_xor_si512(self.words[word], bytes(b'0')), self.within(word, self.bits));
            let points = bytewise._mm512_movm_epi8(bytewise._mm512_cmpeq_epi8_mask(*digits, bytes(point ^ b'0')));
            let (found, place) =
                (avx._mm512_test_epi64_mask(points, points), self.simd.avx512cd._mm512_lzcnt_epi64(points));
            fraction = avx._mm512_mask_add_epi64(fraction, found, place, lanes(64 * word as i64));
            has_point |= found;
        }
        self.valid &= avx._mm512_cmpgt_epi64_mask(self.bits, avx._mm512_maskz_mov_epi64(has_point, lanes(8)));
        let (mut numbers, mut greatest) = ([lanes(0); USED], lanes(0));
        for (word, number) in numbers.iter_mut().enumerate() {
            // Bytes before the point move one place on. With two points, one is left among the digits.
            let carried = avx._mm512_srli_epi64::<56>(digits.get(word + 1).copied().unwrap_or(lanes(0)));
            let moved = avx._mm512_or_si512(avx._mm512_slli_epi64::<8>(digits[word]), carried);
            let stays = self.within(word, fraction);
            let closed =
                avx._mm512_or_si512(avx._mm512_and_si512(stays, digits[word]), avx._mm512_andnot_si512(stays, moved));
            greatest = bytewise._mm512_max_epu8(greatest, closed);
            let twos = bytewise._mm512_maddubs_epi16(closed, cast([[10_u8, 1]; 32]));
            let fours = bytewise._mm512_madd_epi16(twos, cast([[100_u16, 1]; 16]));
            *number =
                avx._mm512_add_epi64(avx._mm512_mul_epu32(fours, lanes(10_000)), avx._mm512_srli_epi64::<32>(fours));
        }
        self.require_digits(greatest);
        (numbers, avx._mm512_maskz_srli_epi64::<3>(has_point, fraction))
    }

    #[inline(always)]
    fn sixteen_digits(&self, low: __m512i, high: __m512i) -> __m512i {
        self.simd.avx512f._mm512_add_epi64(self.simd.avx512f._mm512_mul_epu32(high, lanes(100_000_000)), low)
    }

    /// Ten to the power of the last four bits of `exponent`.
    #[inline(always)]
    fn small_power(&self, exponent: __m512i) -> __m512d {
        let [low, high] = load(bytemuck::cast_slice(&POWERS[..16]));
        self.simd.avx512f._mm512_permutex2var_pd(low, exponent, high)
    }

    #[inline(always)]
    fn signed(&self, size: __m512d, negative: u8) -> ([f64; 8], u8) {
        (cast(self.simd.avx512dq._mm512_mask_or_pd(size, negative, size, cast([-0.0_f64; 8]))), !self.valid)
    }

    /// Cells of up to 15 bytes. Both the digits and the power of ten are exact, so one division rounds right.
    #[inline(always)]
    fn read_short(mut self, point: u8) -> ([f64; 8], u8) {
        let negative = self.strip_prefix(b'-');
        let ([low, high], decimals) = self.digits(point);
        let whole = self.simd.avx512dq._mm512_cvtepu64_pd(self.sixteen_digits(low, high));
        self.signed(self.simd.avx512f._mm512_div_pd(whole, self.small_power(decimals)), negative)
    }

    /// Cells of up to 19 significant digits, with or without an exponent.
    #[inline(always)]
    fn read_long(mut self, point: u8) -> ([f64; 8], u8) {
        let (avx, quad) = (self.simd.avx512f, self.simd.avx512dq);
        let (negative, exponent) = (self.strip_prefix(b'-'), self.strip_exponent());
        self.valid &= avx._mm512_cmple_epi64_mask(self.bits, lanes(192));
        let ([low, middle, high], decimals) = self.digits(point);
        let whole = avx
            ._mm512_add_epi64(self.sixteen_digits(low, middle), quad._mm512_mullo_epi64(high, lanes(10_i64.pow(16))));
        let scale = avx._mm512_sub_epi64(decimals, exponent);
        let (grows, steps) = (avx._mm512_cmplt_epi64_mask(scale, lanes(0)), avx._mm512_abs_epi64(scale));
        let power = self.small_power(steps);
        let power =
            avx._mm512_mask_mul_pd(power, avx._mm512_test_epi64_mask(steps, lanes(16)), power, cast([POWERS[16]; 8]));
        let is_exact = avx._mm512_cmplt_epu64_mask(whole, lanes(1 << 53));
        let rest = avx._mm512_maskz_and_epi64(!is_exact, whole, lanes(2047));
        let parts = [quad._mm512_cvtepu64_pd(avx._mm512_sub_epi64(whole, rest)), quad._mm512_cvtepu64_pd(rest)];
        let (quotient, is_sure) = divide(self.simd, parts, power);
        self.valid &= avx._mm512_cmplt_epi64_mask(high, lanes(1000))
            & avx._mm512_cmplt_epi64_mask(steps, lanes(POWERS.len() as i64))
            & (grows & is_exact | !grows & is_sure);
        self.signed(avx._mm512_mask_mul_pd(quotient, grows, parts[0], power), negative)
    }
}

/// (`high` + `low`) / `power`, and a bit for each that is far enough from halfway between two `f64` to be sure of the rounding.
#[inline(always)]
fn divide(simd: V4, [high, low]: [__m512d; 2], power: __m512d) -> (__m512d, u8) {
    let avx = simd.avx512f;
    let inverse = avx._mm512_div_pd(cast([1.0_f64; 8]), power);
    let quotient = avx._mm512_mul_pd(high, inverse);
    let correction = avx._mm512_mul_pd(avx._mm512_add_pd(avx._mm512_fnmadd_pd(quotient, power, high), low), inverse);
    // Far more than the three roundings in `correction` can amount to.
    let floor = avx._mm512_mul_pd(quotient, cast([1e-29_f64; 8]));
    let doubt = avx._mm512_fmadd_pd(avx._mm512_abs_pd(correction), cast([1e-14_f64; 8]), floor);
    let above = avx._mm512_add_pd(quotient, avx._mm512_add_pd(correction, doubt));
    let below = avx._mm512_add_pd(quotient, avx._mm512_sub_pd(correction, doubt));
    (above, avx._mm512_cmp_pd_mask::<_CMP_EQ_OQ>(above, below))
}

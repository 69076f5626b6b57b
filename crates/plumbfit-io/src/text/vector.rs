//! The two steps of reading text that gain from vector instructions, and their plain forms.

/// A way to take those steps. The defaults are plain Rust.
pub trait Bytes: Copy {
    /// A bit for each byte of `word` that equals `byte`.
    #[inline(always)]
    fn matches(self, word: &[u8; 64], byte: u8) -> u64 {
        const LOW: u64 = u64::from_ne_bytes([0x7f; 8]);
        word.as_chunks().0.iter().enumerate().fold(0, |mask, (index, &eight)| {
            let difference = u64::from_le_bytes(eight) ^ u64::from_ne_bytes([byte; 8]);
            let zeros = !(((difference & LOW) + LOW) | difference | LOW);
            // The product gathers the top bit of each byte into the top byte.
            mask | ((zeros >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56) << (8 * index)
        })
    }

    /// The correctly rounded values of four cells, each given by its end in `text` and its length,
    /// and a bit for each that is left to the general parser. Any cell may be.
    #[inline(always)]
    fn four_decimals(self, _text: &[u8], _spans: [(usize, usize); 4], _point: u8) -> ([f64; 4], u32) {
        ([0.0; 4], 0b1111)
    }
}

#[derive(Clone, Copy)]
pub struct Plain;

impl Bytes for Plain {}

#[cfg(target_arch = "x86_64")]
impl Bytes for pulp::x86::V3 {
    #[inline(always)]
    fn matches(self, word: &[u8; 64], byte: u8) -> u64 {
        let ([low, high], byte): ([std::arch::x86_64::__m256i; 2], _) =
            (bytemuck::cast(*word), self.avx._mm256_set1_epi8(byte as i8));
        let low = self.avx2._mm256_movemask_epi8(self.avx2._mm256_cmpeq_epi8(low, byte)) as u32;
        let high = self.avx2._mm256_movemask_epi8(self.avx2._mm256_cmpeq_epi8(high, byte)) as u32;
        u64::from(low) | u64::from(high) << 32
    }

    #[inline(always)]
    fn four_decimals(self, text: &[u8], spans: [(usize, usize); 4], point: u8) -> ([f64; 4], u32) {
        super::decimal_avx2::parse(self, text, spans, point)
    }
}

/// The bound makes `body` `FnOnce` and nothing more. Any other closure is called through a shim
/// that may not be inlined, and is then compiled without the vector instructions.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn with_avx2<R>(simd: pulp::x86::V3, body: impl FnOnce() -> R) -> R {
    simd.vectorize(body)
}

/// Calls `function(bytes, arguments...)` with the best [`Bytes`] that the processor has.
macro_rules! dispatch {
    ($function:ident$(::<$($constant:literal),*>)?($($argument:expr),*)) => {{
        #[cfg(target_arch = "x86_64")]
        let result = match pulp::x86::V3::try_new() {
            Some(simd) => $crate::text::vector::with_avx2(simd, #[inline(always)] || $function$(::<$($constant),*>)?(simd, $($argument),*)),
            None => $function$(::<$($constant),*>)?($crate::text::vector::Plain, $($argument),*),
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = $function$(::<$($constant),*>)?($crate::text::vector::Plain, $($argument),*);
        result
    }};
}
pub(super) use dispatch;

//! The steps of reading text that gain from vector instructions, and their plain forms.

/// A cell, by the places of the separators before and after it.
pub type Bounds = [u32; 2];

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

    /// Bit i is set if an odd number of bits 0 to i are.
    #[inline(always)]
    fn running_parity(self, bits: u64) -> u64 {
        [1, 2, 4, 8, 16, 32].into_iter().fold(bits, |bits, shift| bits ^ bits << shift)
    }

    /// Writes `base` plus the place of each set bit into the first of `slots`, and anything into the others.
    #[inline(always)]
    fn write_places(self, slots: &mut [u32; 64], mut bits: u64, base: u32) {
        let found = bits.count_ones() as usize;
        // Writing a fixed number, past those found if need be, spares a branch for each.
        for (group, slots) in slots.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            if group >= 2 && 4 * group >= found {
                break;
            }
            for slot in slots {
                *slot = base + bits.trailing_zeros();
                bits &= bits.wrapping_sub(1);
            }
        }
    }

    /// The correctly rounded values of eight cells, and a bit for each that is left to the general parser. Any cell may be.
    /// They are expected in `QUOTES`, and before a carriage `RETURN`.
    #[inline(always)]
    fn decimals<const QUOTES: bool, const RETURN: bool>(self, _: &[u8], _: [Bounds; 8], _point: u8) -> ([f64; 8], u8) {
        ([0.0; 8], u8::MAX)
    }
}

#[derive(Clone, Copy)]
pub struct Plain;

impl Bytes for Plain {}

/// The powers of ten that an `f64` holds exactly.
#[cfg(target_arch = "x86_64")]
pub const POWERS: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20,
    1e21, 1e22,
];

/// The forms of [`Bytes`].
#[derive(Clone, Copy)]
pub enum Instructions {
    #[cfg(target_arch = "x86_64")]
    Avx512(super::avx512::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    Plain,
}

impl Instructions {
    /// Those that the processor has, the best first.
    #[inline]
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let vectors = [super::avx512::Avx512::try_new().map(Self::Avx512), pulp::x86::V3::try_new().map(Self::Avx2)];
        #[cfg(not(target_arch = "x86_64"))]
        let vectors = [None];
        vectors.into_iter().flatten().chain([Self::Plain])
    }

    #[inline]
    pub fn best() -> Self {
        static BEST: std::sync::OnceLock<Instructions> = std::sync::OnceLock::new();
        #[cfg(test)]
        if let Some(forced) = FORCED.get() {
            return forced;
        }
        *BEST.get_or_init(|| Self::available().next().unwrap_or(Self::Plain))
    }
}

#[cfg(test)]
thread_local! {
    pub static FORCED: std::cell::Cell<Option<Instructions>> = const { std::cell::Cell::new(None) };
}

/// Calls `function(bytes, arguments...)` with the best [`Bytes`] that the processor has.
macro_rules! dispatch {
    ($function:ident$(::<$($constant:literal),*>)?($($argument:expr),*)) => {
        match $crate::text::scan::vector::Instructions::best() {
            #[cfg(target_arch = "x86_64")]
            $crate::text::scan::vector::Instructions::Avx512(simd) => {
                simd.vectorize(#[inline(always)] || $function$(::<$($constant),*>)?(simd, $($argument),*))
            }
            #[cfg(target_arch = "x86_64")]
            $crate::text::scan::vector::Instructions::Avx2(simd) => {
                $crate::text::scan::avx2::vectorize(simd, #[inline(always)] || $function$(::<$($constant),*>)?(simd, $($argument),*))
            }
            $crate::text::scan::vector::Instructions::Plain => $function$(::<$($constant),*>)?($crate::text::scan::vector::Plain, $($argument),*),
        }
    };
}
pub(crate) use dispatch;

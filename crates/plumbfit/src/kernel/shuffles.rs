//! The few instructions that `pulp` has no portable name for.

use pulp::Simd;

/// An instruction set. The defaults go through memory, and are right for any.
pub trait Isa: Simd {
    /// Asks for the cache line at `address`, which need not be valid, to be fetched.
    #[inline(always)]
    fn prefetch<T>(self, _address: *const T) {}

    /// Fewer `values` than a vector holds, then zeros.
    #[inline(always)]
    fn load_tail(self, values: &[f64]) -> Self::f64s {
        self.partial_load_f64s(values)
    }

    /// Writes as many lanes as there are `values`.
    #[inline(always)]
    fn store_tail(self, values: &mut [f64], lanes: Self::f64s) {
        self.partial_store_f64s(values, lanes);
    }

    /// The sum of each vector's lanes.
    #[inline(always)]
    fn four_totals(self, [a, b, c, d]: [Self::f64s; 4]) -> [f64; 4] {
        [self.reduce_sum_f64s(a), self.reduce_sum_f64s(b), self.reduce_sum_f64s(c), self.reduce_sum_f64s(d)]
    }

    /// Transposes the square whose rows are the first `F64_LANES` vectors.
    #[inline(always)]
    fn transpose_square(self, square: &mut [Self::f64s; super::LANES]) {
        let values: &mut [f64] = bytemuck::cast_slice_mut(square);
        for i in 0..Self::F64_LANES {
            for j in 0..i {
                values.swap(i * Self::F64_LANES + j, j * Self::F64_LANES + i);
            }
        }
    }
}

impl Isa for pulp::Scalar {}

#[cfg(target_arch = "aarch64")]
impl Isa for pulp::aarch64::Neon {}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m256d, __m512d, _MM_HINT_T1};

    use bytemuck::cast;
    use pulp::x86::{V3, V4};

    use super::Isa;

    impl Isa for V3 {
        #[inline(always)]
        fn prefetch<T>(self, address: *const T) {
            self.sse._mm_prefetch::<_MM_HINT_T1>(address.cast());
        }

        #[inline(always)]
        fn four_totals(self, vectors: [Self::f64s; 4]) -> [f64; 4] {
            let (avx, [a, b, c, d]): (_, [__m256d; 4]) = (self.avx, cast(vectors));
            let (ab, cd) = (avx._mm256_hadd_pd(a, b), avx._mm256_hadd_pd(c, d));
            cast(avx._mm256_add_pd(avx._mm256_permute2f128_pd::<0x21>(ab, cd), avx._mm256_blend_pd::<0b1100>(ab, cd)))
        }

        #[inline(always)]
        fn transpose_square(self, square: &mut [Self::f64s; 8]) {
            let (avx, rows): (_, [__m256d; 8]) = (self.avx, cast(*square));
            let even = [avx._mm256_unpacklo_pd(rows[0], rows[1]), avx._mm256_unpacklo_pd(rows[2], rows[3])];
            let odd = [avx._mm256_unpackhi_pd(rows[0], rows[1]), avx._mm256_unpackhi_pd(rows[2], rows[3])];
            for (column, [upper, lower]) in [even, odd].into_iter().enumerate() {
                square[column] = cast(avx._mm256_permute2f128_pd::<0x20>(upper, lower));
                square[column + 2] = cast(avx._mm256_permute2f128_pd::<0x31>(upper, lower));
            }
        }
    }

    /// The first and third pairs of lanes of `a` and of `b`, then the second and fourth.
    #[inline(always)]
    fn deal_pairs(simd: V4, a: __m512d, b: __m512d) -> [__m512d; 2] {
        [simd.avx512f._mm512_shuffle_f64x2::<0x88>(a, b), simd.avx512f._mm512_shuffle_f64x2::<0xdd>(a, b)]
    }

    /// The even lanes of `a` and `b` by turns, then the odd ones.
    #[inline(always)]
    fn interleave(simd: V4, a: __m512d, b: __m512d) -> [__m512d; 2] {
        [simd.avx512f._mm512_unpacklo_pd(a, b), simd.avx512f._mm512_unpackhi_pd(a, b)]
    }

    #[inline(always)]
    fn add(simd: V4, [a, b]: [__m512d; 2]) -> __m512d {
        simd.avx512f._mm512_add_pd(a, b)
    }

    // The library's partial loads are calls, which with few columns are most of the work.
    #[expect(unsafe_code)]
    impl Isa for V4 {
        #[inline(always)]
        fn load_tail(self, values: &[f64]) -> Self::f64s {
            let mask = ((1_u32 << values.len().min(8)) - 1) as u8;
            // SAFETY: the mask covers only lanes within `values`, and the others are not touched.
            cast(unsafe { self.avx512f._mm512_maskz_loadu_pd(mask, values.as_ptr()) })
        }

        #[inline(always)]
        fn store_tail(self, values: &mut [f64], lanes: Self::f64s) {
            let mask = ((1_u32 << values.len().min(8)) - 1) as u8;
            // SAFETY: as above.
            unsafe { self.avx512f._mm512_mask_storeu_pd(values.as_mut_ptr(), mask, cast(lanes)) }
        }

        #[inline(always)]
        fn prefetch<T>(self, address: *const T) {
            self.sse._mm_prefetch::<_MM_HINT_T1>(address.cast());
        }

        #[inline(always)]
        fn four_totals(self, vectors: [Self::f64s; 4]) -> [f64; 4] {
            let [a, b, c, d]: [__m512d; 4] = cast(vectors);
            let halves =
                add(self, deal_pairs(self, add(self, interleave(self, a, b)), add(self, interleave(self, c, d))));
            cast(self.avx512f._mm512_castpd512_pd256(add(self, deal_pairs(self, halves, halves))))
        }

        #[inline(always)]
        fn transpose_square(self, square: &mut [Self::f64s; 8]) {
            let [a, b, c, d, e, f, g, h]: [__m512d; 8] = cast(*square);
            let (ab, cd, ef, gh) =
                (interleave(self, a, b), interleave(self, c, d), interleave(self, e, f), interleave(self, g, h));
            for parity in 0..2 {
                let (upper, lower) =
                    (deal_pairs(self, ab[parity], cd[parity]), deal_pairs(self, ef[parity], gh[parity]));
                for pair in 0..2 {
                    let [left, right] = deal_pairs(self, upper[pair], lower[pair]);
                    square[parity + 2 * pair] = cast(left);
                    square[parity + 2 * pair + 4] = cast(right);
                }
            }
        }
    }
}

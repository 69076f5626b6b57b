//! Choices that depend only on a seed and a position, so that threads and releases agree on them.

/// A number below `bound`, by SplitMix64.
#[inline]
pub fn below(bound: u64, seed: u64, position: u64) -> u64 {
    let mix = |state: u64| {
        let state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        state ^ state >> 31
    };
    let bits = mix(mix(seed).wrapping_add(position.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    ((u128::from(bits) * u128::from(bound)) >> 64) as u64
}

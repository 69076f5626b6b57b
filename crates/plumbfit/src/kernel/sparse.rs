//! Cross-products of sparse rows, in double-double.

use super::lanes::{Lanes, Wide};
use crate::double::{Double, Doubles, Symmetric};

/// A lower triangle that rows are added to.
pub struct SparseProducts {
    /// High and low parts lie together, since they are reached at random.
    sums: Vec<[f64; 2]>,
    /// The places (i, j ≤ i) in a row, as far as the longest needs. One loop over them is better predicted than two.
    pairs: Vec<[u16; 2]>,
    /// For each entry of a row: where its slot's sums begin, and its value times the weight.
    weighted: Vec<(usize, [f64; 2])>,
}

impl SparseProducts {
    pub fn new(slots: u16) -> Self {
        Self { sums: vec![[0.0; 2]; Symmetric::start(slots.into())], pairs: Vec::new(), weighted: Vec::new() }
    }

    pub fn finish(self) -> Symmetric {
        Symmetric(Doubles {
            hi: self.sums.iter().map(|sum| sum[0]).collect(),
            lo: self.sums.iter().map(|sum| sum[1]).collect(),
        })
    }
}

kernel! {
    /// Adds a row, whose `entries` are slots and values, with the slots rising.
    pub fn add_sparse_row(simd: S, products: &mut SparseProducts, entries: &[(usize, f64)], weight: f64) {
        // One lane at a time, but compiled here for the fused multiply-add.
        let wide = |[hi, lo]: [f64; 2]| Wide::splat(pulp::Scalar, qd::Quad(hi, lo));
        let (SparseProducts { sums, pairs, weighted }, count) = (products, Symmetric::start(entries.len()));
        if pairs.len() < count {
            *pairs = (0..entries.len() as u16).flat_map(|i| (0..=i).map(move |j| [i, j])).collect();
        }
        weighted.resize(weighted.len().max(entries.len()), (0, [0.0; 2]));
        for (weighted, &(slot, value)) in weighted.iter_mut().zip(entries) {
            let product = Wide::splat(pulp::Scalar, Double::from(weight)).scaled(Lanes::splat(pulp::Scalar, value));
            *weighted = (Symmetric::start(slot), [product.hi.1, product.lo.1]);
        }
        for &[i, j] in &pairs[..count] {
            simd.prefetch(sums.as_ptr().wrapping_add(weighted[usize::from(i)].0 + entries[usize::from(j)].0));
        }
        for &[i, j] in &pairs[..count] {
            let ((start, factor), (slot, value)) = (weighted[usize::from(i)], entries[usize::from(j)]);
            let sum = wide(sums[start + slot]) + wide(factor).scaled(Lanes::splat(pulp::Scalar, value));
            sums[start + slot] = [sum.hi.1, sum.lo.1];
        }
    }
}

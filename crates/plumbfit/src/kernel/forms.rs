//! A quadratic form of each row, as leverages are.

use super::{
    Columns,
    lanes::{Isa, Lanes},
};

/// The vectors of rows that share each load of a coefficient.
const WIDE: usize = 4;

kernel! {
    /// Puts Σᵢ xᵢ Σⱼ≤ᵢ `triangle`ᵢⱼ xⱼ in `target` for each row x. Its length is a multiple of 32, and `triangle` is packed by rows.
    pub fn quadratic_forms(simd: S, target: &mut [f64], columns: &Columns, triangle: &[f64]) {
        let (zero, size, rows) = (Lanes::splat(simd, 0.0), columns.count(), target.len());
        let mut values = vec![[zero; WIDE]; size];
        for (strip, target) in target.chunks_exact_mut(WIDE * S::F64_LANES).enumerate() {
            for (column, values) in values.iter_mut().enumerate() {
                let vectors = &columns.vectors::<S>(column, rows)[strip * WIDE..][..WIDE];
                for (value, &vector) in values.iter_mut().zip(vectors) {
                    *value = Lanes(simd, vector);
                }
            }
            let (mut totals, mut rest) = ([zero; WIDE], triangle);
            // Two rows of the triangle at a time keep both multipliers busy.
            for i in (0..size).step_by(2) {
                let first = &rest[..=i];
                let (second, last) = if i + 1 < size { (&rest[i + 1..][..=i], rest[2 * i + 2]) } else { (first, 0.0) };
                let sums = pair(simd, [first, second], &values[..=i]);
                for at in 0..WIDE {
                    totals[at] = sums[0][at].mul_add(values[i][at], totals[at]);
                    if let Some(next) = values.get(i + 1) {
                        totals[at] = next[at].mul_add(Lanes::splat(simd, last), sums[1][at]).mul_add(next[at], totals[at]);
                    }
                }
                rest = rest.get(2 * i + 3..).unwrap_or_default();
            }
            for (target, total) in target.chunks_exact_mut(S::F64_LANES).zip(totals) {
                target.copy_from_slice(bytemuck::cast_slice(&[total.1]));
            }
        }
    }
}

#[inline(always)]
fn pair<S: Isa>(simd: S, [first, second]: [&[f64]; 2], values: &[[Lanes<S>; WIDE]]) -> [[Lanes<S>; WIDE]; 2] {
    let mut sums = [[Lanes::splat(simd, 0.0); WIDE]; 2];
    for ((&a, &b), values) in first.iter().zip(second).zip(values) {
        let (a, b) = (Lanes::splat(simd, a), Lanes::splat(simd, b));
        for at in 0..WIDE {
            (sums[0][at], sums[1][at]) = (values[at].mul_add(a, sums[0][at]), values[at].mul_add(b, sums[1][at]));
        }
    }
    sums
}

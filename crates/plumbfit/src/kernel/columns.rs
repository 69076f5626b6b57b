//! A block of numbers, stored column by column for the kernels.

use super::LANES;

/// Columns of equal capacity, each beginning on a cache line.
pub struct Columns {
    storage: Vec<f64>,
    start: usize,
    stride: usize,
    count: usize,
}

impl Columns {
    pub fn zeros(count: usize, rows: usize) -> Self {
        // An odd number of cache lines apart, columns do not compete for the same cache sets.
        let stride = (rows.div_ceil(LANES) | 1) * LANES;
        let storage = vec![0.0; count * stride + LANES];
        let start = storage.as_ptr().align_offset(LANES * size_of::<f64>());
        Self { storage, start, stride, count }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// How far apart the columns are in [`Self::values`].
    pub fn stride(&self) -> usize {
        self.stride
    }

    #[inline(always)]
    pub fn values(&self) -> &[f64] {
        &self.storage[self.start..][..self.count * self.stride]
    }

    #[inline(always)]
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.storage[self.start..][..self.count * self.stride]
    }

    #[inline(always)]
    pub fn column(&self, column: usize, rows: usize) -> &[f64] {
        &self.storage[self.start + column * self.stride..][..rows]
    }

    #[inline(always)]
    pub fn column_mut(&mut self, column: usize, rows: usize) -> &mut [f64] {
        &mut self.storage[self.start + column * self.stride..][..rows]
    }

    /// The first `rows` of a column, a multiple of [`LANES`], as vectors.
    #[inline(always)]
    pub(super) fn vectors<S: pulp::Simd>(&self, column: usize, rows: usize) -> &[S::f64s] {
        &S::as_simd_f64s(self.column(column, rows)).0[..rows / S::F64_LANES]
    }
}

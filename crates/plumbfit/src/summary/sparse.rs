//! The summary of a sparse matrix, in time that goes with the squares of its rows' entries.

use super::Summary;
use crate::{
    Control, Error, Result,
    design::Design,
    kernel::{self, SparseProducts},
    source::{Matrix, Sparse},
};

impl Summary {
    /// Of these `rows` of `x` and `y`, which must be finite. It is exact, and so needs no shift.
    pub fn of_sparse(
        design: &Design,
        x: &Sparse<'_>,
        y: &Matrix<'_>,
        weights: Option<&[f64]>,
        rows: impl Iterator<Item = usize>,
        control: Control<'_>,
    ) -> Result<Self> {
        let (mut summary, mut entries, width) = (Self::empty(design), Vec::new(), x.shape()[1]);
        let slots = summary.shift.len().try_into().map_err(|_| Error::data("X and y have too many columns to sum"))?;
        let mut products = SparseProducts::new(slots);
        for (row, weight) in
            rows.map(|row| (row, weights.map_or(1.0, |weights| weights[row]))).filter(|&(_, weight)| weight > 0.0)
        {
            if summary.rows % 256 == 0 {
                control.carry_on()?;
            }
            entries.clear();
            entries.push((0, 1.0));
            entries.extend(x.entries(row).map(|(column, value)| (column + 1, value)));
            entries.extend((0..y.shape()[1]).map(|response| (width + 1 + response, y.get(row, response))));
            kernel::add_sparse_row(&mut products, &entries, weight);
            summary.rows += 1;
            summary.log_weights += weights.map_or(0.0, |_| weight.ln());
        }
        Ok(Self { dense: products.finish(), ..summary })
    }
}

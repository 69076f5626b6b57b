//! A sparse matrix in memory.

use std::ops::Range;

use crate::{Error, Result, kernel::Columns};

/// A view of a matrix in compressed sparse row form.
#[derive(Debug, Clone, Copy)]
pub struct Sparse<'a> {
    starts: &'a [i64],
    columns: &'a [i32],
    values: &'a [f64],
    width: usize,
}

impl<'a> Sparse<'a> {
    /// Row `i` has the `values` from `starts[i]` to `starts[i + 1]`, in these `columns`, which increase along it.
    pub fn new(starts: &'a [i64], columns: &'a [i32], values: &'a [f64], width: usize) -> Result<Self> {
        let matrix = Self { starts, columns, values, width };
        let is_valid = starts.first() == Some(&0)
            && starts.is_sorted()
            && starts[starts.len() - 1] as usize <= columns.len().min(values.len());
        if is_valid && matrix.has_columns_in_order() {
            Ok(matrix)
        } else {
            Err(Error::data("the sparse matrix has indices out of order or out of range"))
        }
    }

    /// Counting the steps down in all rows at once, and those between two rows, takes no branch for each entry.
    fn has_columns_in_order(&self) -> bool {
        let columns = self.parts().1;
        let steps_down = columns.iter().zip(columns.get(1..).unwrap_or_default()).filter(|(a, b)| a >= b).count();
        let joins = self.starts.windows(2).filter(|row| 0 < row[0] && row[0] < row[1]).map(|row| row[0] as usize);
        steps_down == joins.filter(|&start| columns[start - 1] >= columns[start]).count()
            && columns.iter().map(|&column| column as u32).max().is_none_or(|last| (last as usize) < self.width)
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        [self.starts.len() - 1, self.width]
    }

    pub(crate) fn parts(&self) -> (&'a [i64], &'a [i32], &'a [f64]) {
        let count = self.starts[self.starts.len() - 1] as usize;
        (self.starts, &self.columns[..count], &self.values[..count])
    }

    #[inline]
    fn row(&self, row: usize) -> (&'a [i32], &'a [f64]) {
        let entries = self.starts[row] as usize..self.starts[row + 1] as usize;
        (&self.columns[entries.clone()], &self.values[entries])
    }

    #[inline]
    pub(crate) fn entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone + use<'a> {
        let (columns, values) = self.row(row);
        columns.iter().zip(values).map(|(&column, &value)| (column as usize, value))
    }

    pub(super) fn copy(&self, rows: &Range<usize>, columns: Range<usize>, target: &mut Columns, first: usize) {
        (first..first + columns.len()).for_each(|slot| target.column_mut(slot, rows.len()).fill(0.0));
        for (at, row) in rows.clone().enumerate() {
            for (column, value) in self.entries(row).filter(|(column, _)| columns.contains(column)) {
                target.column_mut(first + column - columns.start, rows.len())[at] = value;
            }
        }
    }
}

//! Numbers in memory, in any layout.

use std::ops::Range;

use super::{Kind, Sparse};
use crate::kernel::{self, Columns, Element};

/// A view of `f64` or `f32` numbers in any layout, dense or [`Sparse`].
#[derive(Debug, Clone, Copy)]
pub struct Matrix<'a> {
    values: Floats<'a>,
    origin: usize,
    shape: [usize; 2],
    steps: [isize; 2],
}

#[derive(Debug, Clone, Copy)]
pub enum Floats<'a> {
    Doubles(&'a [f64]),
    Singles(&'a [f32]),
    Sparse(Sparse<'a>),
}

impl<'a> From<Sparse<'a>> for Matrix<'a> {
    fn from(sparse: Sparse<'a>) -> Self {
        Self { values: Floats::Sparse(sparse), origin: 0, shape: sparse.shape(), steps: [0, 0] }
    }
}

impl<'a> From<&'a [f64]> for Floats<'a> {
    fn from(values: &'a [f64]) -> Self {
        Self::Doubles(values)
    }
}

impl<'a> From<&'a [f32]> for Floats<'a> {
    fn from(values: &'a [f32]) -> Self {
        Self::Singles(values)
    }
}

impl<'a> Matrix<'a> {
    /// Rows of `columns` numbers each, one after another. An incomplete last row is a panic.
    pub fn by_rows<T>(values: &'a [T], columns: usize) -> Self
    where
        &'a [T]: Into<Floats<'a>>,
    {
        assert!(
            columns > 0 && values.len().is_multiple_of(columns),
            "{} numbers do not make rows of {columns}",
            values.len()
        );
        Self::strided(values, 0, [values.len() / columns, columns], [columns as isize, 1])
    }

    /// `shape` rows and columns, where row `i` of column `j` is at `origin + i·steps[0] + j·steps[1]`.
    /// Reading panics if that lies outside `values`.
    pub fn strided(values: impl Into<Floats<'a>>, origin: usize, shape: [usize; 2], steps: [isize; 2]) -> Self {
        Self { values: values.into(), origin, shape, steps }
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    pub(crate) fn kind(&self) -> Kind {
        if matches!(self.values, Floats::Singles(_)) { Kind::Single } else { Kind::Number }
    }

    pub(crate) fn as_sparse(&self) -> Option<&Sparse<'a>> {
        if let Floats::Sparse(sparse) = &self.values { Some(sparse) } else { None }
    }

    /// Its values, if they are `f64` and lie row after row.
    pub(crate) fn as_rows(&self) -> Option<&'a [f64]> {
        let (Floats::Doubles(values), [rows, columns]) = (self.values, self.shape) else { return None };
        let is_packed = (rows < 2 || self.steps[0] == columns as isize) && (columns < 2 || self.steps[1] == 1);
        values.get(self.origin..self.origin + rows * columns).filter(|_| is_packed)
    }

    fn offset(&self, row: usize, column: usize) -> usize {
        self.origin.wrapping_add_signed(row as isize * self.steps[0] + column as isize * self.steps[1])
    }

    /// One number.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        match self.values {
            Floats::Sparse(sparse) => {
                sparse.entries(row).find(|&(other, _)| other == column).map_or(0.0, |(_, value)| value)
            }
            Floats::Doubles(values) => values[self.offset(row, column)],
            Floats::Singles(values) => values[self.offset(row, column)].into(),
        }
    }

    /// Copies a rectangle into `target`, from its column `first` on.
    pub(crate) fn copy(&self, rows: &Range<usize>, columns: Range<usize>, target: &mut Columns, first: usize) {
        match self.values {
            Floats::Sparse(sparse) => sparse.copy(rows, columns, target, first),
            Floats::Doubles(values) => self.copy_from(values, rows, columns, target, first),
            Floats::Singles(values) => self.copy_from(values, rows, columns, target, first),
        }
    }

    fn copy_from<T: Element>(
        &self,
        values: &[T],
        rows: &Range<usize>,
        columns: Range<usize>,
        target: &mut Columns,
        first: usize,
    ) {
        if self.steps[1] == 1 && self.steps[0] > 1 && columns.len() > 1 {
            let (stride, source) = (target.stride(), &values[self.offset(rows.start, columns.start)..]);
            return kernel::transpose(
                &mut target.values_mut()[first * stride..],
                stride,
                source,
                self.steps[0] as usize,
                [rows.len(), columns.len()],
            );
        }
        for (slot, column) in (first..).zip(columns) {
            let target = target.column_mut(slot, rows.len());
            if self.steps[0] == 1 {
                kernel::widen(target, &values[self.offset(rows.start, column)..]);
            } else {
                target
                    .iter_mut()
                    .zip(rows.clone())
                    .for_each(|(target, row)| *target = values[self.offset(row, column)].into());
            }
        }
    }
}

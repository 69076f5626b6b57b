//! A batch's columns of numbers, each written into it or lent to it.

use arrow_array::Float64Array;

use crate::kernel::Columns;

pub struct Numbers {
    own: Columns,
    /// By column. The array is kept from one batch to the next, since sharing it anew would make threads wait on its count.
    loans: Vec<Option<Float64Array>>,
    /// By column: where the batch begins in that array, if it is read from there.
    starts: Vec<Option<usize>>,
}

impl Numbers {
    pub fn new(count: usize, rows: usize) -> Self {
        Self { own: Columns::zeros(count, rows), loans: vec![None; count], starts: vec![None; count] }
    }

    pub fn count(&self) -> usize {
        self.own.count()
    }

    #[inline]
    pub fn column(&self, column: usize, rows: usize) -> &[f64] {
        match (self.starts[column], &self.loans[column]) {
            (Some(start), Some(loan)) => &loan.values()[start..][..rows],
            _ => self.own.column(column, rows),
        }
    }

    /// What was lent is copied first.
    #[inline]
    pub fn column_mut(&mut self, column: usize, rows: usize) -> &mut [f64] {
        let own = self.own.column_mut(column, rows);
        if let (Some(start), Some(loan)) = (self.starts[column].take(), &self.loans[column]) {
            crate::kernel::widen(own, &loan.values()[start..]);
        }
        own
    }

    /// For a source that lends none.
    pub fn own(&mut self) -> &mut Columns {
        &mut self.own
    }

    /// Has a column read in place, from row `start` of `array`, which has no nulls.
    pub fn lend(&mut self, column: usize, array: &Float64Array, start: usize) {
        if !self.loans[column].as_ref().is_some_and(|loan| loan.values().ptr_eq(array.values())) {
            self.loans[column] = Some(array.clone());
        }
        self.starts[column] = Some(start);
    }

    pub fn clear(&mut self) {
        self.starts.fill(None);
    }

    /// Lets go of the arrays, so that their memory can serve the next.
    pub fn end_loans(&mut self) {
        self.clear();
        self.loans.fill(None);
    }
}

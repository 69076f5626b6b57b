//! A few hundred rows, small enough to stay in the processor's cache from parsing to summing.

use arrow_array::ArrayRef;

use super::{Labels, Numbers, Part, Request};
use crate::{Error, Note, Result, words};

/// The requested columns of some consecutive rows, as a [`Part`](super::Part) fills them.
pub struct Batch {
    pub(crate) numbers: Numbers,
    /// The columns of [`Request::labels`].
    pub labels: Vec<Labels>,
    /// The columns of [`Request::copies`].
    pub copies: Vec<ArrayRef>,
    /// How many empty rows the part has passed over.
    pub empty_rows: u64,
    /// What else the user should know about how the part was read.
    pub notes: Vec<Note>,
    /// The position of its first row in the source, in a pass that numbers rows.
    pub(crate) first_row: u64,
    capacity: usize,
    spare: Vec<f64>,
    spare_codes: Vec<u32>,
}

impl Batch {
    /// Room for one block of `request`.
    pub fn new(request: &Request) -> Self {
        Self {
            numbers: Numbers::new(request.numbers.len(), request.block_rows),
            labels: request.labels.iter().map(|column| Labels::new(column.kind, &request.missing)).collect(),
            copies: Vec::new(),
            empty_rows: 0,
            notes: Vec::new(),
            first_row: 0,
            spare: Vec::new(),
            spare_codes: Vec::new(),
            capacity: request.block_rows,
        }
    }

    /// The most rows that it holds.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The room for one of [`Request::numbers`]. A missing value is NaN.
    #[inline]
    pub fn numbers(&mut self, column: usize) -> &mut [f64] {
        self.numbers.column_mut(column, self.capacity)
    }

    /// Reads a typed table's text where numbers are wanted, as when new data spells a model's input that way.
    pub(crate) fn parse_text<'a>(
        &mut self,
        column: usize,
        cells: impl Iterator<Item = Option<&'a str>>,
        request: &Request,
        part: &dyn Part,
    ) -> Result<()> {
        for (row, (target, cell)) in self.numbers(column).iter_mut().zip(cells).enumerate() {
            *target = match cell.filter(|cell| !request.missing.matches(cell.as_bytes())) {
                None => f64::NAN,
                Some(cell) => cell.trim().parse().map_err(|_| {
                    let (name, cell) = (&request.numbers[column].name, words::quoted(cell));
                    Error::data(format!(
                        "column `{name}` must hold numbers, but this cell is {cell}. Fix it, or pass --missing {cell}."
                    ))
                    .at(part.locate(row))
                })?,
            };
        }
        Ok(())
    }

    /// Keeps these `rows` of the numbers and labels, in this order.
    pub(crate) fn pick(&mut self, rows: &[usize]) {
        self.spare.resize(rows.len(), 0.0);
        for column in 0..self.numbers.count() {
            let values = self.numbers.column_mut(column, self.capacity);
            self.spare.iter_mut().zip(rows).for_each(|(spare, &row)| *spare = values[row]);
            values[..rows.len()].copy_from_slice(&self.spare);
        }
        for labels in &mut self.labels {
            self.spare_codes.clear();
            self.spare_codes.extend(rows.iter().map(|&row| labels.codes[row]));
            std::mem::swap(&mut labels.codes, &mut self.spare_codes);
        }
    }

    pub(crate) fn clear(&mut self) {
        self.labels.iter_mut().for_each(|labels| labels.codes.clear());
        self.copies.clear();
        self.numbers.clear();
    }
}

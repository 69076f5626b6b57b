//! Slices and matrices in memory, read in place.

use std::{ops::Range, sync::Arc};

use arrow_array::{ArrayRef, Float64Array, Int64Array, StringArray, UInt64Array};

use super::{
    Batch, Column, Kind, Matrix, Part, Parts, Positions, Request, Schema, Source,
    arrow::{copy_numbers, push_labels},
};
use crate::{Error, Result};

enum Values {
    Numbers { matrix: usize, column: usize },
    Text { codes: Vec<u32>, levels: Vec<String> },
    Integers(ArrayRef),
}

/// A table of borrowed numbers and of factors. NaN is a missing number.
#[derive(Default)]
pub struct Table<'a> {
    schema: Schema,
    values: Vec<Values>,
    matrices: Vec<Matrix<'a>>,
}

impl<'a> Table<'a> {
    /// A table with no columns yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column of numbers.
    #[must_use]
    pub fn numbers(self, name: impl Into<String>, values: &'a [f64]) -> Self {
        self.matrix([name], Matrix::by_rows(values, 1))
    }

    /// Adds a matrix's columns, one for each of `names`.
    #[must_use]
    pub fn matrix(mut self, names: impl IntoIterator<Item = impl Into<String>>, matrix: Matrix<'a>) -> Self {
        for (column, name) in (0..matrix.shape()[1]).zip(names) {
            self.schema.push(Column::new(name, matrix.kind()));
            self.values.push(Values::Numbers { matrix: self.matrices.len(), column });
        }
        self.matrices.push(matrix);
        self
    }

    /// Adds a column of dates, given as days since 1970.
    #[must_use]
    pub fn dates(mut self, name: impl Into<String>, days: Matrix<'a>) -> Self {
        self.schema.push(Column { conversion: Some(Column::DATES), ..Column::new(name, days.kind()) });
        self.values.push(Values::Numbers { matrix: self.matrices.len(), column: 0 });
        self.matrices.push(days);
        self
    }

    /// Adds a column of whole numbers, which as levels keep all their digits. `None` is a missing one.
    #[must_use]
    pub fn integers(self, name: impl Into<String>, values: impl IntoIterator<Item = Option<i64>>) -> Self {
        self.with_integers(name.into(), Arc::new(Int64Array::from_iter(values)))
    }

    /// The same, for those without a sign.
    #[must_use]
    pub fn unsigned(self, name: impl Into<String>, values: impl IntoIterator<Item = Option<u64>>) -> Self {
        self.with_integers(name.into(), Arc::new(UInt64Array::from_iter(values)))
    }

    fn with_integers(mut self, name: String, values: ArrayRef) -> Self {
        self.schema.push(Column::new(name, Kind::Number));
        self.values.push(Values::Integers(values));
        self
    }

    /// Adds a column of text.
    #[must_use]
    pub fn text(self, name: impl Into<String>, cells: &[impl AsRef<str>]) -> Self {
        let mut levels = indexmap::IndexSet::<_, foldhash::fast::RandomState>::default();
        let codes = cells.iter().map(|cell| levels.insert_full(cell.as_ref()).0 as u32).collect();
        self.coded(Column::new(name, Kind::Text), codes, levels.into_iter().map(String::from).collect())
    }

    /// Adds a column of text, as indices into `levels`. An index past their end is a missing cell.
    #[must_use]
    pub fn coded(mut self, column: Column, codes: Vec<u32>, levels: Vec<String>) -> Self {
        self.schema.push(column);
        self.values.push(Values::Text { codes, levels });
        self
    }

    fn length(&self, column: usize) -> usize {
        match &self.values[column] {
            Values::Numbers { matrix, .. } => self.matrices[*matrix].shape()[0],
            Values::Text { codes, .. } => codes.len(),
            Values::Integers(array) => array.len(),
        }
    }

    fn rows(&self) -> usize {
        if self.values.is_empty() { 0 } else { self.length(0) }
    }

    /// Joins neighbouring columns of one matrix, which can be transposed together.
    fn runs(&self, positions: &[(usize, usize)]) -> Vec<Run> {
        let mut runs: Vec<Run> = Vec::new();
        for &(slot, position) in positions {
            match (runs.last_mut(), &self.values[position]) {
                (Some(run), Values::Numbers { column, .. }) if *column > 0 && run.position + run.width == position => {
                    run.width += 1
                }
                _ => runs.push(Run { slot, position, width: 1 }),
            }
        }
        runs
    }
}

struct Run {
    slot: usize,
    position: usize,
    width: usize,
}

impl Source for Table<'_> {
    fn name(&self) -> String {
        "the data".into()
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn expected_rows(&self) -> Option<u64> {
        Some(self.rows() as u64)
    }

    fn scan<'a>(&'a self, request: &'a Request) -> Result<Parts<'a>> {
        let total = self.rows();
        if let Some(odd) = (0..self.values.len()).find(|&column| self.length(column) != total) {
            let [first, other] = [0, odd].map(|column| &self.schema.columns()[column].name);
            return Err(Error::data(format!(
                "column `{other}` has {} values, but `{first}` has {total}",
                self.length(odd)
            )));
        }
        let positions = self.schema.positions(request, &[])?;
        let plan = Arc::new((self.runs(&positions.numbers), positions));
        let rows = request.rows_per_part(Some(total));
        Ok(Box::new((0..total).step_by(rows).map(move |start| {
            let part =
                Rows { table: self, request, plan: plan.clone(), last: start..start, end: total.min(start + rows) };
            Ok(Box::new(part) as Box<dyn Part>)
        })))
    }
}

struct Rows<'a> {
    table: &'a Table<'a>,
    request: &'a Request,
    plan: Arc<(Vec<Run>, Positions)>,
    last: Range<usize>,
    end: usize,
}

impl Rows<'_> {
    fn cells<'a>(&self, codes: &'a [u32], levels: &'a [String]) -> impl Iterator<Item = Option<&'a str>> + use<'a> {
        codes[self.last.clone()].iter().map(|&code| levels.get(code as usize).map(String::as_str))
    }
}

impl Part for Rows<'_> {
    fn count(&mut self) -> Result<u64> {
        Ok((self.end - self.last.end) as u64)
    }

    fn read(&mut self, batch: &mut Batch) -> Result<usize> {
        self.last = self.last.end..self.end.min(self.last.end + batch.capacity());
        let (table, rows, (runs, positions)) = (self.table, &self.last, &*self.plan);
        if rows.is_empty() {
            return Ok(0);
        }
        for run in runs {
            match &table.values[run.position] {
                &Values::Numbers { matrix, column } => {
                    table.matrices[matrix].copy(rows, column..column + run.width, batch.numbers.own(), run.slot)
                }
                Values::Integers(array) => copy_numbers(array, rows.start, &mut batch.numbers(run.slot)[..rows.len()])
                    .expect("integers are numbers"),
                Values::Text { codes, levels } => {
                    batch.parse_text(run.slot, self.cells(codes, levels), self.request, self)?
                }
            }
        }
        for &(slot, position) in &positions.labels {
            let labels = &mut batch.labels[slot];
            match &table.values[position] {
                &Values::Numbers { matrix, column } => {
                    let numbers = rows.clone().map(|row| table.matrices[matrix].get(row, column));
                    if table.schema.columns()[position].conversion == Some(Column::DATES) {
                        labels.push_dates(numbers)
                    } else {
                        labels.push_numbers(numbers)
                    }
                }
                Values::Integers(array) => {
                    push_labels(&array.slice(rows.start, rows.len()), labels).expect("integers are levels")
                }
                Values::Text { codes, levels } => labels.push_text(self.cells(codes, levels)),
            }
        }
        batch.copies.extend(positions.copies.iter().map(|&(_, position)| -> ArrayRef {
            match &table.values[position] {
                &Values::Numbers { matrix, column } => Arc::new(Float64Array::from_iter_values(
                    rows.clone().map(|row| table.matrices[matrix].get(row, column)),
                )),
                Values::Integers(array) => array.slice(rows.start, rows.len()),
                Values::Text { codes, levels } => Arc::new(self.cells(codes, levels).collect::<StringArray>()),
            }
        }));
        Ok(rows.len())
    }

    fn locate(&self, row: usize) -> String {
        format!("row {}", self.last.start + row + 1)
    }
}

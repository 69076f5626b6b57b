//! Arrow record batches as a source.

use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, RecordBatch,
    cast::AsArray,
    types::{Float32Type, Float64Type, Int64Type},
};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType, TimeUnit};

use super::{Batch, Column, Kind, Labels, Part, Parts, Positions, Request, Schema, Source};
use crate::{Error, Result, kernel};

impl From<&arrow_schema::Schema> for Schema {
    fn from(schema: &arrow_schema::Schema) -> Self {
        let column = |field: &arrow_schema::FieldRef| {
            let (kind, conversion) = match field.data_type() {
                DataType::Float16 | DataType::Float32 => (Kind::Single, None),
                DataType::Date32 | DataType::Date64 | DataType::Timestamp(..) => (Kind::Number, Some(Column::DATES)),
                temporal if temporal.is_temporal() => (Kind::Number, Some(Column::TIMES)),
                plain if plain.is_numeric() || matches!(plain, DataType::Boolean | DataType::Null) => {
                    (Kind::Number, None)
                }
                DataType::Dictionary(..) => (Kind::Category, None),
                _ => (Kind::Text, None),
            };
            Column { name: field.name().clone(), kind, conversion }
        };
        schema.fields().iter().map(column).collect()
    }
}

/// Record batches in memory, read in place.
pub struct Batches {
    schema: Schema,
    batches: Vec<RecordBatch>,
}

impl Batches {
    /// The table that `batches` make. They must all have the columns of the first.
    pub fn new(batches: impl IntoIterator<Item = RecordBatch>) -> Result<Self> {
        let batches: Vec<RecordBatch> = batches.into_iter().collect();
        let first = batches.first().ok_or_else(|| Error::data("there are no record batches"))?.schema();
        if batches.iter().any(|batch| batch.schema_ref().fields() != first.fields()) {
            return Err(Error::data("the record batches have different columns"));
        }
        Ok(Self { schema: Schema::from(&*first), batches })
    }

    fn rows(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }
}

impl Source for Batches {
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
        let positions = self.schema.positions(request, &[])?;
        Ok(arrow_parts(self.batches.iter().cloned().map(Ok), None, Some(self.rows()), request, positions))
    }
}

/// Regroups a stream of record batches, of `total` rows if that is known, into parts.
pub fn arrow_parts<'a>(
    mut stream: impl Iterator<Item = Result<RecordBatch>> + Send + 'a,
    file: Option<&'a str>,
    total: Option<usize>,
    request: &'a Request,
    positions: Positions,
) -> Parts<'a> {
    let (positions, part_rows) = (Arc::new(positions), request.rows_per_part(total));
    let (mut next_row, mut rest) = (0, None);
    Box::new(std::iter::from_fn(move || {
        let (mut pieces, mut room) = (Vec::new(), part_rows);
        while room > 0
            && let Some(batch) = rest.take().map(Ok).or_else(|| stream.next())
        {
            let batch: RecordBatch = match batch {
                Ok(batch) => batch,
                Err(error) => return Some(Err(error)),
            };
            let taken = batch.num_rows().min(room);
            rest = (taken < batch.num_rows()).then(|| batch.slice(taken, batch.num_rows() - taken));
            pieces.push(batch.slice(0, taken));
            room -= taken;
        }
        let first_row = next_row;
        next_row += (part_rows - room) as u64;
        (room < part_rows)
            .then(|| Ok(Box::new(ArrowPart::new(pieces, file, first_row, request, positions.clone())) as Box<dyn Part>))
    }))
}

/// Consecutive record batches as one [`Part`].
pub struct ArrowPart<'a> {
    pieces: std::vec::IntoIter<RecordBatch>,
    current: Option<RecordBatch>,
    /// How many rows of `current` are read.
    taken: usize,
    file: Option<&'a str>,
    /// The table's rows in the last batch.
    last: std::ops::Range<u64>,
    request: &'a Request,
    positions: Arc<Positions>,
}

impl<'a> ArrowPart<'a> {
    /// `pieces` begin at row `first_row` of the table, counted from 0; `positions` index their columns.
    pub fn new(
        pieces: Vec<RecordBatch>,
        file: Option<&'a str>,
        first_row: u64,
        request: &'a Request,
        positions: Arc<Positions>,
    ) -> Self {
        Self {
            pieces: pieces.into_iter(),
            current: None,
            taken: 0,
            file,
            last: first_row..first_row,
            request,
            positions,
        }
    }

    fn unreadable(&self, column: &Column, array: &dyn Array) -> Error {
        let message = format!(
            "column `{}` is of type {}, which is neither numbers nor text. Leave it out.",
            column.name,
            array.data_type()
        );
        Error::data(message).at(self.locate(0))
    }
}

impl Part for ArrowPart<'_> {
    fn count(&mut self) -> Result<u64> {
        Ok(self.pieces.as_slice().iter().map(|piece| piece.num_rows() as u64).sum())
    }

    fn read(&mut self, batch: &mut Batch) -> Result<usize> {
        while self.current.as_ref().is_none_or(|piece| self.taken == piece.num_rows()) {
            (self.current, self.taken) = (self.pieces.next(), 0);
            if self.current.is_none() {
                batch.numbers.end_loans();
                return Ok(0);
            }
        }
        let (piece, start) = (self.current.as_ref().expect("the loop found one"), self.taken);
        let rows = batch.capacity().min(piece.num_rows() - start);
        self.taken += rows;
        self.last = self.last.end..self.last.end + rows as u64;
        for &(slot, position) in &self.positions.numbers {
            let (array, column) = (piece.column(position), &self.request.numbers[slot]);
            if let Some(whole) = array.as_primitive_opt::<Float64Type>().filter(|numbers| numbers.null_count() == 0) {
                batch.numbers.lend(slot, whole, start);
            } else if array.data_type().is_string()
                || matches!(array.data_type(), DataType::Dictionary(_, values) if values.is_string())
            {
                let text =
                    cast(&array.slice(start, rows), &DataType::Utf8View).map_err(|_| self.unreadable(column, array))?;
                batch.parse_text(slot, text.as_string_view().iter(), self.request, self)?;
            } else {
                copy_numbers(array, start, &mut batch.numbers(slot)[..rows])
                    .map_err(|_| self.unreadable(column, array))?;
            }
        }
        for &(slot, position) in &self.positions.labels {
            let array = piece.column(position).slice(start, rows);
            push_labels(&array, &mut batch.labels[slot])
                .map_err(|_| self.unreadable(&self.request.labels[slot], &array))?;
        }
        batch
            .copies
            .extend(self.positions.copies.iter().map(|&(_, position)| piece.column(position).slice(start, rows)));
        Ok(rows)
    }

    fn locate(&self, row: usize) -> String {
        let row = self.last.start + row as u64 + 1;
        self.file.map_or_else(|| format!("row {row}"), |file| format!("{file}, row {row}"))
    }
}

/// Fills `target` from row `start` of `array` on.
pub(super) fn copy_numbers(array: &ArrayRef, start: usize, target: &mut [f64]) -> Result<(), ArrowError> {
    match array.data_type() {
        DataType::Float64 => kernel::widen(target, &array.as_primitive::<Float64Type>().values()[start..]),
        DataType::Float32 => kernel::widen(target, &array.as_primitive::<Float32Type>().values()[start..]),
        other => {
            let mut array = array.slice(start, target.len());
            let per_day = ticks_per_day(other);
            if per_day.is_some() {
                array =
                    cast(&array, if other.primitive_width() == Some(4) { &DataType::Int32 } else { &DataType::Int64 })?;
            }
            copy_numbers(&cast(&array, &DataType::Float64)?, 0, target)?;
            if let Some(per_day) = per_day {
                target.iter_mut().for_each(|ticks| *ticks /= per_day);
            }
            return Ok(());
        }
    }
    if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
        for (value, valid) in target.iter_mut().zip(nulls.iter().skip(start)) {
            *value = if valid { *value } else { f64::NAN };
        }
    }
    Ok(())
}

fn ticks_per_day(data_type: &DataType) -> Option<f64> {
    let unit = match data_type {
        DataType::Date32 => return Some(1.0),
        DataType::Date64 => &TimeUnit::Millisecond,
        DataType::Timestamp(unit, _) | DataType::Duration(unit) | DataType::Time32(unit) | DataType::Time64(unit) => {
            unit
        }
        _ => return None,
    };
    Some(match unit {
        TimeUnit::Second => 86_400.0,
        TimeUnit::Millisecond => 86_400e3,
        TimeUnit::Microsecond => 86_400e6,
        TimeUnit::Nanosecond => 86_400e9,
    })
}

pub(super) fn push_labels(array: &ArrayRef, labels: &mut Labels) -> Result<(), ArrowError> {
    match array.data_type() {
        DataType::Utf8 => labels.push_text(array.as_string::<i32>().iter()),
        DataType::LargeUtf8 => labels.push_text(array.as_string::<i64>().iter()),
        DataType::Utf8View => labels.push_text(array.as_string_view().iter()),
        DataType::Dictionary(_, values) => push_labels(&cast(array, values)?, labels)?,
        DataType::Int64 => labels.push_integers(array.as_primitive::<Int64Type>().iter()),
        // These need fit neither an f64 nor an i64, so they go by their digits.
        DataType::UInt64 => push_labels(&cast(array, &DataType::Utf8)?, labels)?,
        number if number.is_floating() || number.is_integer() => {
            let mut numbers = vec![0.0; array.len()];
            copy_numbers(array, 0, &mut numbers)?;
            labels.push_numbers(numbers.into_iter());
        }
        DataType::Date32 | DataType::Date64 | DataType::Timestamp(..) => {
            let mut days = vec![0.0; array.len()];
            copy_numbers(array, 0, &mut days)?;
            labels.push_dates(days.into_iter());
        }
        nested if nested.is_nested() => return Err(ArrowError::CastError(nested.to_string())),
        _ => push_labels(&cast(array, &DataType::Utf8)?, labels)?,
    }
    Ok(())
}

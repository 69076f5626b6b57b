//! Record batches as CSV whose numbers read back bit for bit, and whose text stays text in a spreadsheet.

use arrow_array::{Array, ArrayRef, Float64Array, RecordBatch, StringArray, cast::AsArray};
use arrow_schema::{ArrowError, DataType, Schema};

use crate::text::{is_number, write_quoted};

enum Cells {
    Numbers(Float64Array),
    Text(StringArray),
}

fn cells(array: &ArrayRef) -> Result<Cells, ArrowError> {
    Ok(match array.data_type() {
        DataType::Float64 => Cells::Numbers(array.as_primitive().clone()),
        // A named zone would need a database to print; the instant is the same in UTC.
        DataType::Timestamp(unit, Some(_)) => {
            let in_utc = arrow_cast::cast(array, &DataType::Timestamp(*unit, Some("+00:00".into())))?;
            Cells::Text(arrow_cast::cast(&in_utc, &DataType::Utf8)?.as_string().clone())
        }
        _ => Cells::Text(arrow_cast::cast(array, &DataType::Utf8)?.as_string().clone()),
    })
}

pub fn header(schema: &Schema) -> Vec<u8> {
    let mut text = Vec::new();
    for (index, field) in schema.fields().iter().enumerate() {
        text.extend((index > 0).then_some(b','));
        write_text(&mut text, field.name());
    }
    text.push(b'\n');
    text
}

pub fn rows(batch: &RecordBatch) -> Result<Vec<u8>, ArrowError> {
    let columns = batch.columns().iter().map(cells).collect::<Result<Vec<_>, _>>()?;
    let mut text = Vec::with_capacity(batch.num_rows() * columns.len() * 20);
    // Digits that were just written byte by byte are slow to copy, so a few cells are printed before any is.
    let mut buffers: [zmij::Buffer; 8] = std::array::from_fn(|_| zmij::Buffer::new());
    for row in 0..batch.num_rows() {
        let start = text.len();
        for columns in columns.chunks(buffers.len()) {
            let mut digits = [""; 8];
            for ((digits, buffer), column) in digits.iter_mut().zip(&mut buffers).zip(columns) {
                if let Cells::Numbers(numbers) = column
                    && numbers.is_valid(row)
                {
                    *digits = buffer.format(numbers.value(row));
                }
            }
            for (digits, column) in digits.into_iter().zip(columns) {
                match column {
                    Cells::Text(cells) if cells.is_valid(row) => write_text(&mut text, cells.value(row)),
                    _ => text.extend_from_slice(digits.as_bytes()),
                }
                text.push(b',');
            }
        }
        text.truncate(start.max(text.len().saturating_sub(1)));
        // Most readers skip an empty line, which would shift every later row.
        if text.len() == start {
            text.extend(b"\"\"");
        }
        text.push(b'\n');
    }
    Ok(text)
}

fn write_text(text: &mut Vec<u8>, cell: &str) {
    if cell.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_number(cell.as_bytes()) {
        // A spreadsheet would run it as a formula.
        write_quoted(text, format!("'{cell}").as_bytes());
    } else if cell.contains([',', ';', '"', '\n', '\r', '\t']) || cell.starts_with(' ') || cell.ends_with(' ') {
        write_quoted(text, cell.as_bytes());
    } else {
        text.extend_from_slice(cell.as_bytes());
    }
}

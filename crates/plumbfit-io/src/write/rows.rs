//! Per-row results, as CSV or Parquet.

use std::{
    io::Write,
    path::Path,
    sync::{Mutex, PoisonError},
};

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{FieldRef, SchemaRef};
use parquet::{arrow::ArrowWriter, basic::Compression, file::properties::WriterProperties};
use plumbfit::{Error, Result, RowSink};

use super::{Output, csv};
use crate::paths::EXTENSIONS;

/// Writes the rows that a model computes. They appear at [`Self::finish`].
pub struct RowWriter {
    name: String,
    is_parquet: bool,
    state: Mutex<State>,
}

enum State {
    Fresh(Option<Output>),
    Csv(Output),
    Parquet(Box<ArrowWriter<Output>>, SchemaRef),
}

impl RowWriter {
    /// Parquet if `path` ends in `.parquet`, otherwise CSV.
    pub fn file(path: &Path) -> Result<Self> {
        let extension = path.extension().map(|extension| extension.to_string_lossy().to_lowercase());
        let is_other_format = |extension: &&str| {
            EXTENSIONS.iter().chain(&["gz", "zst", "json"]).any(|known| known == extension)
                && !["csv", "txt", "dat", "data", "parquet", "pq"].contains(extension)
        };
        if let Some(other) = extension.as_deref().filter(is_other_format) {
            return Err(
                Error::usage(format!("rows are written as .csv or .parquet, not as .{other}")).at(path.display())
            );
        }
        Ok(Self {
            is_parquet: matches!(extension.as_deref(), Some("parquet" | "pq")),
            ..Self::csv(Output::file(path)?)
        })
    }

    /// CSV into `output`.
    pub fn csv(output: Output) -> Self {
        Self { name: output.name().to_owned(), is_parquet: false, state: Mutex::new(State::Fresh(Some(output))) }
    }

    /// Makes the rows appear.
    pub fn finish(self) -> Result<()> {
        match self.state.into_inner().unwrap_or_else(PoisonError::into_inner) {
            State::Fresh(output) => output.map_or(Ok(()), Output::finish),
            State::Csv(output) => output.finish(),
            State::Parquet(writer, _) => {
                writer.into_inner().map_err(|error| Error::data(error.to_string()).at(&self.name))?.finish()
            }
        }
    }

    fn failed(&self, error: impl std::fmt::Display) -> Error {
        Error::data(error.to_string()).at(&self.name)
    }
}

impl RowSink for RowWriter {
    /// The rows, and for CSV their text.
    type Encoded = (RecordBatch, Vec<u8>);

    fn encode(&self, rows: RecordBatch) -> Result<Self::Encoded> {
        let text = if self.is_parquet { Vec::new() } else { csv::rows(&rows).map_err(|error| self.failed(error))? };
        Ok((rows, text))
    }

    fn write(&self, (rows, text): Self::Encoded) -> Result<()> {
        let unwritable = |error| Error::io(&self.name, &error);
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if let State::Fresh(output) = &mut *state {
            let mut output = output.take().ok_or_else(|| self.failed("an earlier write failed"))?;
            *state = if self.is_parquet {
                let properties = WriterProperties::builder()
                    .set_compression(Compression::SNAPPY)
                    .set_dictionary_enabled(false)
                    .build();
                State::Parquet(
                    Box::new(
                        ArrowWriter::try_new(output, rows.schema(), Some(properties))
                            .map_err(|error| self.failed(error))?,
                    ),
                    rows.schema(),
                )
            } else {
                output.write_all(&csv::header(rows.schema_ref())).map_err(unwritable)?;
                State::Csv(output)
            };
        }
        match &mut *state {
            State::Fresh(_) => unreachable!("it was just begun"),
            State::Csv(output) => output.write_all(&text).map_err(unwritable),
            State::Parquet(writer, schema) => {
                // Stacked files may hold a kept column in different types.
                let strict = arrow_cast::CastOptions { safe: false, ..Default::default() };
                let cast = |(column, field): (&ArrayRef, &FieldRef)| {
                    arrow_cast::cast_with_options(column, field.data_type(), &strict).map_err(|_| {
                        self.failed(format_args!("the kept column `{}` has another type than in the first file. Write CSV, or make them alike.", field.name()))
                    })
                };
                let rows = RecordBatch::try_new(
                    schema.clone(),
                    rows.columns().iter().zip(schema.fields()).map(cast).collect::<Result<_>>()?,
                );
                writer.write(&rows.map_err(|error| self.failed(error))?).map_err(|error| self.failed(error))
            }
        }
    }
}

//! Any Python object that exports an Arrow stream, as a source.

use std::sync::{Mutex, PoisonError};

use arrow_array::{
    RecordBatch, RecordBatchReader,
    ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader},
};
use plumbfit::{
    Error, Result,
    source::{Batches, Parts, Request, Schema, Source, arrow_parts},
};
use pyo3::{
    exceptions::{PyTypeError, PyValueError},
    prelude::*,
    types::{PyCapsule, PyIterator},
};

use crate::work::Watch;

pub const CAPSULE: &std::ffi::CStr = c"arrow_array_stream";

#[expect(unsafe_code)]
fn import(table: &Bound<'_, PyAny>) -> PyResult<RecordBatchStreamReader> {
    let capsule = table.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(CAPSULE))?.cast::<FFI_ArrowArrayStream>();
    // SAFETY: by Arrow's PyCapsule interface, a capsule of this name holds a stream, which the consumer may move out.
    unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr()) }
        .map_err(|error| PyTypeError::new_err(format!("this Arrow stream is not a table: {error}")))
}

/// One reading of the rows: a Python iterator of tables, and the stream of the current one.
struct Reading<'a> {
    tables: Py<PyIterator>,
    current: RecordBatchStreamReader,
    watch: &'a Watch,
}

impl<'a> Reading<'a> {
    fn begin(tables: &Bound<'_, PyAny>, watch: &'a Watch) -> PyResult<Self> {
        let mut tables = tables.call0()?.try_iter()?;
        let first = tables.next().ok_or_else(|| PyValueError::new_err("the data has no table"))??;
        Ok(Self { current: import(&first)?, tables: tables.unbind(), watch })
    }

    fn next_table(&mut self) -> PyResult<bool> {
        let Some(next) =
            Python::attach(|py| self.tables.bind(py).clone().next().map(|table| import(&table?)).transpose())?
        else {
            return Ok(false);
        };
        if next.schema().fields().len() != self.current.schema().fields().len() {
            return Err(PyValueError::new_err("the data's batches have different columns"));
        }
        self.current = next;
        Ok(true)
    }
}

impl Iterator for Reading<'_> {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(batch) = self.current.next() {
                return Some(batch.map_err(|error| Error::data(format!("the data could not be read: {error}"))));
            }
            match self.next_table() {
                Ok(true) => {}
                Ok(false) => return None,
                Err(exception) => return Some(Err(self.watch.fail(exception))),
            }
        }
    }
}

pub struct Stream<'a> {
    /// Called to begin each reading.
    tables: Py<PyAny>,
    /// The reading that was begun to learn the schema.
    begun: Mutex<Option<Reading<'a>>>,
    schema: Schema,
    rows: Option<usize>,
    is_repeatable: bool,
    watch: &'a Watch,
}

impl<'a> Stream<'a> {
    pub fn new(
        tables: &Bound<'_, PyAny>,
        rows: Option<usize>,
        is_repeatable: bool,
        watch: &'a Watch,
    ) -> PyResult<Self> {
        let reading = Reading::begin(tables, watch)?;
        Ok(Self {
            tables: tables.clone().unbind(),
            schema: Schema::from(&*reading.current.schema()),
            begun: Mutex::new(Some(reading)),
            rows,
            is_repeatable,
            watch,
        })
    }

    fn read(&self) -> Result<Reading<'a>> {
        let begun = self.begun.lock().unwrap_or_else(PoisonError::into_inner).take();
        begun
            .map_or_else(|| Python::attach(|py| Reading::begin(self.tables.bind(py), self.watch)), Ok)
            .map_err(|exception| self.watch.fail(exception))
    }

    /// All the rows, in memory.
    pub fn collect(&self) -> Result<Batches> {
        let reading = self.read()?;
        let empty = RecordBatch::new_empty(reading.current.schema());
        Batches::new([Ok(empty)].into_iter().chain(reading).collect::<Result<Vec<_>>>()?)
    }
}

impl Source for Stream<'_> {
    fn name(&self) -> String {
        "the data".into()
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn expected_rows(&self) -> Option<u64> {
        self.rows.map(|rows| rows as u64)
    }

    fn is_repeatable(&self) -> bool {
        self.is_repeatable
    }

    fn scan<'a>(&'a self, request: &'a Request) -> Result<Parts<'a>> {
        Ok(arrow_parts(self.read()?, None, self.rows, request, self.schema.positions(request, &[])?))
    }
}

//! Per-row results, on their way to the caller's frame library.

use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, Float64Array, RecordBatchIterator,
    cast::AsArray,
    ffi_stream::FFI_ArrowArrayStream,
    types::{Int64Type, UInt64Type},
};
use arrow_schema::DataType;
use numpy::IntoPyArray;
use pyo3::{IntoPyObjectExt, exceptions::PyValueError, prelude::*, types::PyCapsule};

use crate::{
    arrow::CAPSULE,
    results::{Notes, notes_of},
};

#[pyclass(frozen, module = "plumbfit._native")]
pub struct Rows(pub plumbfit::Rows);

#[pymethods]
impl Rows {
    fn notes(&self) -> Notes {
        notes_of(&self.0.notes)
    }

    /// Each column's name, and an array of its numbers with NaN for null, or a list of its text.
    fn columns<'py>(&self, py: Python<'py>) -> PyResult<Vec<(String, Bound<'py, PyAny>)>> {
        let rows = self.0.batches.iter().map(|batch| batch.num_rows()).sum();
        let mut columns = Vec::new();
        for (index, field) in self.0.batches[0].schema_ref().fields().iter().enumerate() {
            let has_gaps = self.0.batches.iter().any(|batch| batch.column(index).null_count() > 0);
            let is_whole = field.data_type().is_integer();
            let kind = if is_whole && !has_gaps {
                if *field.data_type() == DataType::UInt64 { DataType::UInt64 } else { DataType::Int64 }
            } else if is_whole || field.data_type().is_floating() {
                DataType::Float64
            } else {
                DataType::Utf8
            };
            let pieces = self.0.batches.iter().map(|batch| arrow_cast::cast(batch.column(index), &kind));
            let pieces = pieces
                .collect::<Result<Vec<_>, _>>()
                .map_err(|error| PyValueError::new_err(format!("column `{}`: {error}", field.name())))?;
            let values = if kind == DataType::Utf8 {
                pieces.iter().flat_map(|piece| piece.as_string::<i32>()).collect::<Vec<_>>().into_bound_py_any(py)?
            } else if kind == DataType::Int64 {
                joined::<Int64Type>(&pieces).into_pyarray(py).into_any()
            } else if kind == DataType::UInt64 {
                joined::<UInt64Type>(&pieces).into_pyarray(py).into_any()
            } else {
                let mut numbers = vec![0.0; rows];
                let mut room = &mut numbers[..];
                for piece in &pieces {
                    copy_into(room.split_off_mut(..piece.len()).expect("there is room for all"), piece.as_primitive());
                }
                numbers.into_pyarray(py).into_any()
            };
            columns.push((field.name().clone(), values));
        }
        Ok(columns)
    }

    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // Arrow's protocol lets a producer answer with its own schema.
        drop(requested_schema);
        let batches = RecordBatchIterator::new(self.0.batches.clone().into_iter().map(Ok), self.0.batches[0].schema());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(batches)), CAPSULE)
    }
}

fn joined<T: ArrowPrimitiveType>(pieces: &[ArrayRef]) -> Vec<T::Native> {
    pieces.iter().flat_map(|piece| piece.as_primitive::<T>().values()).copied().collect()
}

/// With NaN for null.
pub fn copy_into(target: &mut [f64], numbers: &Float64Array) {
    if numbers.null_count() == 0 {
        target.copy_from_slice(numbers.values());
    } else {
        target.iter_mut().zip(numbers).for_each(|(target, number)| *target = number.unwrap_or(f64::NAN));
    }
}

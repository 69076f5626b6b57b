//! NumPy arrays and SciPy's sparse matrices as the engine's matrices, without a copy.

use numpy::{Element, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use plumbfit::source::{Matrix, Sparse};
use pyo3::{exceptions::PyValueError, prelude::*};

use crate::work::raise;

#[derive(FromPyObject)]
pub enum AnyMatrix<'py> {
    Doubles(PyReadonlyArray2<'py, f64>),
    Singles(PyReadonlyArray2<'py, f32>),
    /// `indptr`, `indices`, `data`, and the number of columns.
    Sparse(PyReadonlyArray1<'py, i64>, PyReadonlyArray1<'py, i32>, PyReadonlyArray1<'py, f64>, usize),
}

impl AnyMatrix<'_> {
    pub fn view(&self) -> PyResult<Matrix<'_>> {
        match self {
            Self::Doubles(array) => {
                span(array).map(|(values, origin, shape, steps)| Matrix::strided(values, origin, shape, steps))
            }
            Self::Singles(array) => {
                span(array).map(|(values, origin, shape, steps)| Matrix::strided(values, origin, shape, steps))
            }
            Self::Sparse(starts, columns, values, width) => {
                Sparse::new(starts.as_slice()?, columns.as_slice()?, values.as_slice()?, *width)
                    .map(Matrix::from)
                    .map_err(raise)
            }
        }
    }
}

type Span<'a, T> = (&'a [T], usize, [usize; 2], [isize; 2]);

/// The memory from an array's lowest element to its highest, and the array's place in it.
#[expect(unsafe_code)]
fn span<'a, T: Element>(array: &'a PyReadonlyArray2<'_, T>) -> PyResult<Span<'a, T>> {
    let (shape, size) = ([array.shape()[0], array.shape()[1]], size_of::<T>() as isize);
    if shape.contains(&0) {
        return Ok((&[], 0, shape, [0, 0]));
    }
    // The stride of an axis of length 1 is never used, and NumPy leaves it arbitrary.
    let strides = [0, 1].map(|axis| if shape[axis] == 1 { size } else { array.strides()[axis] });
    if !array.data().is_aligned() || strides.iter().any(|stride| stride % size != 0) {
        return Err(PyValueError::new_err("the array is not aligned in memory; pass a copy of it"));
    }
    let steps = strides.map(|stride| stride / size);
    let reaches = [0, 1].map(|axis| (shape[axis] as isize - 1) * steps[axis]);
    let (below, above): (isize, isize) =
        (reaches.iter().map(|reach| reach.min(&0)).sum(), reaches.iter().map(|reach| reach.max(&0)).sum());
    // SAFETY: both ends are elements of the array, so they and all between them lie in its one
    // allocation, which the borrow keeps alive. They are aligned, and any bits are a valid float.
    let values = unsafe { std::slice::from_raw_parts(array.data().offset(below), (above - below) as usize + 1) };
    Ok((values, below.unsigned_abs(), shape, steps))
}

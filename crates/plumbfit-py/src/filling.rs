//! Columns of numbers, written into the caller's array as they are computed, so that a large result is not held twice.

use std::sync::{Mutex, MutexGuard};

use arrow_array::{RecordBatch, cast::AsArray};
use plumbfit::{Error, Result, RowSink};

use crate::rows::copy_into;

pub struct Filling<'a>(Mutex<State<'a>>);

struct State<'a> {
    /// What is left of each column.
    room: Vec<&'a mut [f64]>,
    /// Rows that have their places. Their turn only settles those, so that any thread can do the copying.
    placed: Vec<(RecordBatch, Vec<&'a mut [f64]>)>,
}

impl<'a> Filling<'a> {
    pub fn new(target: &'a mut [f64], columns: usize) -> Self {
        let rows = target.len() / columns.max(1);
        Self(Mutex::new(State { room: target.chunks_mut(rows.max(1)).collect(), placed: Vec::new() }))
    }

    fn state(&self) -> MutexGuard<'_, State<'a>> {
        self.0.lock().expect("nothing panics with the lock")
    }

    /// Copies the rows that have their places.
    pub fn flush(&self) {
        for (rows, places) in std::iter::from_fn(|| self.state().placed.pop()) {
            places.into_iter().zip(rows.columns()).for_each(|(place, column)| copy_into(place, column.as_primitive()));
        }
    }
}

impl RowSink for Filling<'_> {
    type Encoded = RecordBatch;

    fn encode(&self, rows: RecordBatch) -> Result<RecordBatch> {
        self.flush();
        Ok(rows)
    }

    fn write(&self, rows: RecordBatch) -> Result<()> {
        let mut state = self.state();
        let places = state.room.iter_mut().map(|room| room.split_off_mut(..rows.num_rows())).collect::<Option<_>>();
        state.placed.push((rows, places.ok_or_else(|| Error::data("the table has more rows than its length says"))?));
        Ok(())
    }
}

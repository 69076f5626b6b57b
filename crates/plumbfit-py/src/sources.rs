//! The forms in which Python hands over a table.

use std::path::PathBuf;

use numpy::PyReadonlyArray1;
use plumbfit::{
    Result, Transformer,
    cluster::Remote,
    source::{Column, Kind, Missing, Source, Table},
};
use plumbfit_io::{Files, ReadOptions};
use pyo3::prelude::*;

use crate::{
    arrow::Stream,
    driver::Driver,
    numpy_views::AnyMatrix,
    work::{self, Watch, raise},
};

/// The classes of `plumbfit._forms`, told apart by their attributes.
#[derive(FromPyObject)]
pub enum GivenTable<'py> {
    Files { paths: Vec<PathBuf>, reading: Bound<'py, PyAny> },
    Columns { columns: Vec<GivenColumns<'py>> },
    Arrow { tables: Bound<'py, PyAny>, rows: Option<usize>, is_repeatable: bool },
    Remote { example: Bound<'py, PyAny>, frame: Bound<'py, PyAny> },
}

#[derive(FromPyObject)]
pub enum GivenColumns<'py> {
    Numbers { names: Vec<String>, values: AnyMatrix<'py>, are_dates: bool },
    Signed { name: String, integers: PyReadonlyArray1<'py, i64>, is_missing: PyReadonlyArray1<'py, bool> },
    Unsigned { name: String, integers: PyReadonlyArray1<'py, u64>, is_missing: PyReadonlyArray1<'py, bool> },
    Levels { name: String, codes: PyReadonlyArray1<'py, u32>, levels: Vec<String>, is_declared: bool },
}

#[derive(serde::Deserialize)]
struct Reading {
    delimiter: Option<String>,
    decimal: Option<char>,
    thousands: Option<char>,
    header: Option<bool>,
    skip: Option<usize>,
    dates: Option<String>,
    sheet: Option<String>,
}

/// A table that can be opened without the GIL.
pub enum Ready<'a> {
    Files(&'a [PathBuf], ReadOptions),
    Table(Table<'a>),
    Stream(Box<Stream<'a>>),
    Remote(Remote<Box<Driver<'a>>>),
}

impl GivenTable<'_> {
    /// `like` is the model that the rows go with, if there is one.
    pub fn ready<'a>(&'a self, missing: &Missing, like: Option<&Transformer>, watch: &'a Watch) -> PyResult<Ready<'a>> {
        Ok(match self {
            Self::Files { paths, reading } => {
                let reading: Reading = work::options(&reading.call_method0("json")?.extract::<String>()?)?;
                Ready::Files(paths, reading.options(missing, like).map_err(raise)?)
            }
            Self::Arrow { tables, rows, is_repeatable } => {
                Ready::Stream(Box::new(Stream::new(tables, *rows, *is_repeatable, watch)?))
            }
            Self::Remote { example, frame } => {
                let example: GivenTable<'_> = example.extract()?;
                let schema = example.ready(missing, like, watch)?.open(false).map_err(raise)?.schema().clone();
                Ready::Remote(Remote::new(schema, Box::new(Driver { frame: frame.clone().unbind(), watch })))
            }
            Self::Columns { columns } => {
                Ready::Table(columns.iter().try_fold(Table::new(), |table, columns| columns.add_to(table))?)
            }
        })
    }
}

impl GivenColumns<'_> {
    fn add_to<'a>(&'a self, table: Table<'a>) -> PyResult<Table<'a>> {
        Ok(match self {
            Self::Numbers { names, values, are_dates: true } => table.dates(names.concat(), values.view()?),
            Self::Numbers { names, values, .. } => table.matrix(names, values.view()?),
            Self::Signed { name, integers, is_missing } => {
                table.integers(name, cells(integers.as_slice()?, is_missing.as_slice()?))
            }
            Self::Unsigned { name, integers, is_missing } => {
                table.unsigned(name, cells(integers.as_slice()?, is_missing.as_slice()?))
            }
            Self::Levels { name, codes, levels, is_declared } => table.coded(
                Column::new(name, if *is_declared { Kind::Category } else { Kind::Text }),
                codes.as_slice()?.to_vec(),
                levels.clone(),
            ),
        })
    }
}

fn cells<T: Copy>(values: &[T], is_missing: &[bool]) -> impl Iterator<Item = Option<T>> {
    values.iter().zip(is_missing).map(|(&value, is_missing)| (!is_missing).then_some(value))
}

impl Reading {
    fn options(&self, missing: &Missing, like: Option<&Transformer>) -> Result<ReadOptions> {
        Ok(ReadOptions {
            delimiter: self.delimiter.as_deref().map(ReadOptions::parse_delimiter).transpose()?,
            decimal: self.decimal,
            thousands: self.thousands,
            header: self.header,
            skip: self.skip.unwrap_or(0),
            dates: self.dates.as_deref().map(str::parse).transpose()?,
            sheet: self.sheet.clone(),
            missing: missing.clone(),
            doubts_points: like.is_some_and(Transformer::had_decimal_commas),
        })
    }
}

impl<'a> Ready<'a> {
    /// With `takes_passes`, what can be read only once is first copied: a pipe to disk, a stream to memory.
    pub fn open(self, takes_passes: bool) -> Result<Box<dyn Source + 'a>> {
        Ok(match self {
            Self::Files(paths, options) if takes_passes => Box::new(Files::open_repeatable(paths, &options)?),
            Self::Files(paths, options) => Box::new(Files::open(paths, &options)?),
            Self::Table(table) => Box::new(table),
            Self::Remote(remote) => Box::new(remote),
            Self::Stream(stream) if takes_passes && !stream.is_repeatable() => Box::new(stream.collect()?),
            Self::Stream(stream) => stream,
        })
    }
}

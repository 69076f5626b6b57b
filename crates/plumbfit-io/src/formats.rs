//! From bytes to the table of their format.

use std::io;

use plumbfit::{Error, Result};

use crate::{
    ReadOptions,
    input::{Format, Input},
    ipc::IpcTable,
    parquet::ParquetTable,
    table::{Table, unreadable},
    text::TextTable,
    workbook,
};

pub fn open(input: Input, name: &str, options: &ReadOptions) -> Result<Box<dyn Table>> {
    let unreadable = |error: io::Error| unreadable(name, &error);
    let (input, format) = input.unpack().map_err(unreadable)?;
    if options.sheet.is_some() && format != Format::Workbook {
        return Err(Error::data("--sheet was given, but this is not a workbook").at(name));
    }
    Ok(match format {
        Format::Text => Box::new(TextTable::open(input, name, options)?),
        Format::Parquet => Box::new(ParquetTable::open(input.into_disk().map_err(unreadable)?, name)?),
        Format::ArrowFile => Box::new(IpcTable::file(input.into_disk().map_err(unreadable)?, name)?),
        Format::ArrowStream => Box::new(IpcTable::stream(input.into_stream(), name)?),
        Format::Workbook => Box::new(workbook::open(&input.into_disk().map_err(unreadable)?, name, options)?),
    })
}

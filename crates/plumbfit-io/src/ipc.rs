//! Arrow's own file and stream formats (Feather).

use std::io::{self, BufReader, Read};

use arrow_array::RecordBatch;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::ArrowError;
use plumbfit::{
    Result,
    source::{Parts, Positions, Request, Schema, arrow_parts},
};

use crate::{
    input::{Disk, Stream},
    table::{Table, guarded},
};

pub struct IpcTable {
    schema: Schema,
    origin: Origin,
}

enum Origin {
    File(Disk),
    Stream(Box<StreamReader<BufReader<Stream>>>),
}

/// A whole stream ends in a marker, past which nothing is read. Without this, one that was cut
/// between two batches would pass for whole.
struct PastTheEnd;

impl Read for PastTheEnd {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other("it has no end-of-stream marker"))
    }
}

impl IpcTable {
    pub fn file(disk: Disk, name: &str) -> Result<Self> {
        let reader = guarded(name, || FileReader::try_new(disk.at(0), None))?;
        Ok(Self { schema: Schema::from(&*reader.schema()), origin: Origin::File(disk) })
    }

    pub fn stream(stream: Stream, name: &str) -> Result<Self> {
        let reader =
            guarded(name, || StreamReader::try_new_buffered(Box::new(stream.chain(PastTheEnd)) as Stream, None))?;
        Ok(Self { schema: Schema::from(&*reader.schema()), origin: Origin::Stream(Box::new(reader)) })
    }
}

impl Table for IpcTable {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn expected_rows(&self) -> Option<u64> {
        None
    }

    fn scan<'a>(self: Box<Self>, name: &'a str, request: &'a Request, positions: Positions) -> Result<Parts<'a>> {
        type Batches = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>;
        let (mut batches, positions): (Batches, _) = match self.origin {
            Origin::Stream(reader) => (reader, positions),
            Origin::File(disk) => {
                let (needed, positions) = positions.projected();
                (Box::new(guarded(name, || FileReader::try_new(disk.at(0), Some(needed)))?), positions)
            }
        };
        let batches = std::iter::from_fn(move || guarded(name, || batches.next().transpose()).transpose());
        Ok(arrow_parts(batches, Some(name), None, request, positions))
    }
}

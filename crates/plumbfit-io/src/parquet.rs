//! Parquet.
//!
//! A row group is often a whole file, and its decoders hold a page and a dictionary for every
//! column. So threads share one set of decoders, each taking whichever *strip* of columns is free.

use std::{
    collections::BTreeMap,
    io::{BufReader, Read},
    sync::{Arc, Mutex, PoisonError},
};

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::SchemaRef;
use bytes::Bytes;
use parquet::{
    arrow::{
        ProjectionMask,
        arrow_reader::{
            ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
        },
    },
    errors::ParquetError,
    file::reader::{ChunkReader, Length},
};
use plumbfit::{
    Result,
    source::{ArrowPart, Batch, Part, Parts, Positions, Request, Schema},
};

use crate::{
    input::{Disk, DiskReader},
    table::{Table, damaged, guarded},
};

const STRIPS: usize = 32;

impl Length for Disk {
    fn len(&self) -> u64 {
        self.len
    }
}

impl ChunkReader for Disk {
    type T = BufReader<DiskReader>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::with_capacity(1024, self.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if start.saturating_add(length as u64) > self.len {
            return Err(ParquetError::EOF("a page lies past its end".into()));
        }
        let mut bytes = vec![0; length];
        self.at(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

pub struct ParquetTable {
    disk: Disk,
    metadata: ArrowReaderMetadata,
    schema: Schema,
}

impl ParquetTable {
    pub fn open(disk: Disk, name: &str) -> Result<Self> {
        let metadata = guarded(name, || ArrowReaderMetadata::load(&disk, ArrowReaderOptions::new()))?;
        Ok(Self { schema: Schema::from(&**metadata.schema()), disk, metadata })
    }

    fn strip(&self, group: usize, columns: &[usize], part_rows: usize) -> Result<Mutex<Strip>, ParquetError> {
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(self.disk.clone(), self.metadata.clone());
        let mask = ProjectionMask::roots(self.metadata.parquet_schema(), columns.iter().copied());
        let reader = builder.with_row_groups(vec![group]).with_projection(mask).with_batch_size(part_rows).build()?;
        Ok(Mutex::new(Strip { reader: Some(reader), decoded: 0, ready: BTreeMap::new() }))
    }
}

impl Table for ParquetTable {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn expected_rows(&self) -> Option<u64> {
        self.metadata.metadata().file_metadata().num_rows().try_into().ok()
    }

    fn scan<'a>(self: Box<Self>, name: &'a str, request: &'a Request, positions: Positions) -> Result<Parts<'a>> {
        let (needed, positions) = positions.projected();
        let (positions, schema) =
            (Arc::new(positions), Arc::new(guarded(name, || self.metadata.schema().project(&needed))?));
        let mut next_row = 0;
        Ok(Box::new((0..self.metadata.metadata().num_row_groups()).flat_map(move |index| -> Parts<'a> {
            let rows = usize::try_from(self.metadata.metadata().row_group(index).num_rows()).unwrap_or(0);
            let part_rows = request.rows_per_part(Some(rows));
            let strips = guarded(name, || {
                needed
                    .chunks(needed.len().div_ceil(STRIPS).max(1))
                    .map(|columns| self.strip(index, columns, part_rows))
                    .collect()
            });
            let group = match strips {
                Ok(strips) => Arc::new(Group {
                    name,
                    request,
                    positions: positions.clone(),
                    schema: schema.clone(),
                    strips,
                    first_row: next_row,
                    rows,
                    part_rows,
                }),
                Err(error) => return Box::new(std::iter::once(Err(error))),
            };
            next_row = next_row.saturating_add(rows as u64);
            Box::new(
                (0..rows.div_ceil(part_rows))
                    .map(move |index| Ok(Box::new(Slab { group: group.clone(), index, rows: None }) as Box<dyn Part>)),
            )
        })))
    }
}

/// The decoder of a few columns of a row group.
struct Strip {
    reader: Option<ParquetRecordBatchReader>,
    decoded: usize,
    /// Batches that one thread decoded on its way to a later one.
    ready: BTreeMap<usize, RecordBatch>,
}

struct Group<'a> {
    name: &'a str,
    request: &'a Request,
    positions: Arc<Positions>,
    schema: SchemaRef,
    strips: Vec<Mutex<Strip>>,
    first_row: u64,
    rows: usize,
    part_rows: usize,
}

impl Group<'_> {
    fn rows_in(&self, part: usize) -> usize {
        self.part_rows.min(self.rows - part * self.part_rows)
    }

    fn take(&self, strip: &mut Strip, index: usize) -> Result<RecordBatch> {
        while strip.decoded <= index {
            // A decoder that failed is not put back, so it is never asked again.
            let mut reader = strip.reader.take().ok_or_else(|| damaged(self.name, "a column cannot be decoded"))?;
            let batch = guarded(self.name, || reader.next().transpose())?
                .ok_or_else(|| damaged(self.name, "a column ends early"))?;
            strip.ready.insert(strip.decoded, batch);
            strip.decoded += 1;
            strip.reader = (strip.decoded * self.part_rows < self.rows).then_some(reader);
        }
        Ok(strip.ready.remove(&index).expect("each part takes its batch once"))
    }

    fn decode(&self, index: usize) -> Result<RecordBatch> {
        let mut pieces: Vec<Option<RecordBatch>> = vec![None; self.strips.len()];
        for waits in [false, true] {
            for (piece, strip) in pieces.iter_mut().zip(&self.strips).filter(|(piece, _)| piece.is_none()) {
                let strip = if waits {
                    Some(strip.lock().unwrap_or_else(PoisonError::into_inner))
                } else {
                    strip.try_lock().ok()
                };
                *piece = strip.map(|mut strip| self.take(&mut strip, index)).transpose()?;
            }
        }
        let columns: Vec<ArrayRef> = pieces.iter().flatten().flat_map(RecordBatch::columns).cloned().collect();
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows_in(index)));
        guarded(self.name, || RecordBatch::try_new_with_options(self.schema.clone(), columns, &options))
    }
}

/// Some rows of a row group, decoded when they are first read.
struct Slab<'a> {
    group: Arc<Group<'a>>,
    index: usize,
    rows: Option<ArrowPart<'a>>,
}

impl Part for Slab<'_> {
    fn count(&mut self) -> Result<u64> {
        Ok(self.group.rows_in(self.index) as u64)
    }

    fn read(&mut self, batch: &mut Batch) -> Result<usize> {
        let group = &self.group;
        match &mut self.rows {
            Some(rows) => rows.read(batch),
            none => {
                let first_row = group.first_row + (self.index * group.part_rows) as u64;
                none.insert(ArrowPart::new(
                    vec![group.decode(self.index)?],
                    Some(group.name),
                    first_row,
                    group.request,
                    group.positions.clone(),
                ))
                .read(batch)
            }
        }
    }

    fn locate(&self, row: usize) -> String {
        self.rows.as_ref().map_or_else(|| self.group.name.to_owned(), |rows| rows.locate(row))
    }
}

//! A design's rows, read once and kept for many epochs: in memory, and past a size in a temporary file.
//!
//! The file is read in random segments, a thousand to a chunk, so every chunk is a fair sample of it however it was sorted.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    sync::{Mutex, PoisonError},
};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use rand::{SeedableRng, rngs::SmallRng, seq::SliceRandom};

use super::{Chunk, Rows, rows::Visit};
use crate::{
    Error, Result,
    design::{Block, Design, Tally},
    kernel, limits,
    pass::{Flow, Pass},
    summary::{Cells, Census, check_size, merge_cells},
};

const SEGMENTS_PER_CHUNK: usize = 1_024;

#[derive(Default)]
struct Buffer {
    dense: Vec<f64>,
    /// One entry for each family.
    columns: Vec<i32>,
    values: Vec<f64>,
    targets: Vec<f64>,
    weights: Vec<f64>,
    positions: Vec<u64>,
}

pub struct Store {
    widths: [usize; 2],
    /// The rows that are not in the file.
    buffer: Buffer,
    starts: Vec<i64>,
    /// Memory to read the file back into. Fresh pages would cost as much as the reading.
    spare: Mutex<Buffer>,
    /// Segments of `segment_rows` each, and how many.
    file: Option<Mutex<File>>,
    segments: usize,
    segment_rows: usize,
    pub cells: Vec<Cells>,
    /// By sparse column: its family and cell.
    pub slots: Vec<(usize, usize)>,
    /// The rows, each as often as its frequency says.
    pub count: u64,
}

fn unwritable(error: io::Error) -> Error {
    Error::io("a temporary file for the rows", &error)
}

impl Buffer {
    fn add_block(&mut self, block: &Block<'_>, census: &Census, predictors: usize) {
        let (design, rows, first) = (block.design, block.rows, self.dense.len());
        let by_columns: Vec<f64> =
            design.dense[..predictors].iter().map(|column| block.value(column.value).hi).collect::<Vec<_>>().concat();
        self.dense.resize(first + rows * predictors, 0.0);
        kernel::transpose(&mut self.dense[first..], predictors, &by_columns, rows, [predictors, rows]);
        for row in 0..rows {
            self.columns.extend(design.families.iter().map(|family| census.rows[family.grouping][row] as i32));
            self.values.extend(design.families.iter().map(|family| {
                family.multiplier.as_ref().map_or(1.0, |multiplier| block.value(multiplier.value).hi[row])
            }));
        }
        match design.classes {
            Some(grouping) => self.targets.extend(census.rows[grouping].iter().map(|&cell| f64::from(cell))),
            None => self.targets.extend(block.response().hi),
        }
        self.weights.extend(block.weights_or_ones().iter());
    }

    /// Each field's bytes, and how many of them a row has.
    fn fields(&self, [dense, entries]: [usize; 2]) -> [(&[u8], usize); 6] {
        let Self { dense: x, columns, values, targets, weights, positions } = self;
        [
            (cast_slice(x), 8 * dense),
            (cast_slice(columns), 4 * entries),
            (cast_slice(values), 8 * entries),
            (cast_slice(targets), 8),
            (cast_slice(weights), 8),
            (cast_slice(positions), 8),
        ]
    }

    /// Appends `rows` that `reader` has field by field.
    fn read(&mut self, reader: &mut impl Read, rows: usize, [dense, entries]: [usize; 2]) -> io::Result<()> {
        fn grow<T: Pod>(values: &mut Vec<T>, reader: &mut impl Read, more: usize) -> io::Result<()> {
            let known = values.len();
            values.resize(known + more, T::zeroed());
            reader.read_exact(cast_slice_mut(&mut values[known..]))
        }
        grow(&mut self.dense, reader, rows * dense)?;
        grow(&mut self.columns, reader, rows * entries)?;
        grow(&mut self.values, reader, rows * entries)?;
        grow(&mut self.targets, reader, rows)?;
        grow(&mut self.weights, reader, rows)?;
        grow(&mut self.positions, reader, rows)
    }

    fn write(&self, writer: &mut impl Write, rows: std::ops::Range<usize>, shape: [usize; 2]) -> io::Result<()> {
        self.fields(shape)
            .into_iter()
            .try_for_each(|(bytes, each)| writer.write_all(&bytes[rows.start * each..rows.end * each]))
    }

    fn append(&mut self, other: &Self, rows: std::ops::Range<usize>, [dense, entries]: [usize; 2]) {
        self.dense.extend(&other.dense[rows.start * dense..rows.end * dense]);
        self.columns.extend(&other.columns[rows.start * entries..rows.end * entries]);
        self.values.extend(&other.values[rows.start * entries..rows.end * entries]);
        self.targets.extend(&other.targets[rows.clone()]);
        self.weights.extend(&other.weights[rows.clone()]);
        self.positions.extend(&other.positions[rows]);
    }

    fn clear(&mut self) {
        [&mut self.dense, &mut self.values, &mut self.targets, &mut self.weights].into_iter().for_each(Vec::clear);
        self.columns.clear();
        self.positions.clear();
    }
}

impl Store {
    /// The rows of `pass`, with up to `memory` bytes of them at hand. A class's target is the index of its cell.
    pub fn read<'a>(pass: &'a Pass<'a>, memory: usize) -> Result<(Self, Tally)> {
        let design = pass.design;
        let shape = [design.dense.len() - design.responses, design.families.len()];
        let row_bytes: usize = Buffer::default().fields(shape).iter().map(|(_, each)| each).sum();
        let (cells, segment_rows) =
            (vec![Cells::default(); design.groupings.len()], (memory / SEGMENTS_PER_CHUNK / row_bytes).max(1));
        let mut store = Self {
            widths: shape,
            buffer: Buffer::default(),
            starts: Vec::new(),
            spare: Mutex::default(),
            file: None,
            segments: 0,
            segment_rows,
            cells: cells.clone(),
            slots: Vec::new(),
            count: 0,
        };
        let mut slots = vec![Vec::new(); design.families.len()];
        let tally = pass.run(
            || (),
            |(), blocks| {
                let (mut part, mut census, mut cells, mut count) =
                    (Buffer::default(), Census::default(), cells.clone(), 0_u64);
                while let Some(block) = blocks.next()? {
                    census.count(block, &mut cells);
                    part.add_block(block, &census, shape[0]);
                    count = count.saturating_add(block.counted_rows());
                }
                Ok((part, cells, count))
            },
            |(part, cells, count)| {
                store.count = store.count.saturating_add(count);
                store.add_part(design, part, cells, &mut slots).map(|()| Flow::Continue)
            },
        )?;
        let most_rows =
            store.buffer.targets.len() + if store.file.is_some() { SEGMENTS_PER_CHUNK * segment_rows } else { 0 };
        store.starts = (0..=most_rows).filter(|_| shape[1] > 0).map(|row| (row * shape[1]) as i64).collect();
        Ok((store, tally))
    }

    /// `slots` holds, by family and cell, the sparse column.
    fn add_part(&mut self, design: &Design, mut part: Buffer, cells: Vec<Cells>, slots: &mut [Vec<i32>]) -> Result<()> {
        let places: Vec<Vec<u32>> =
            self.cells.iter_mut().zip(cells).map(|(cells, more)| merge_cells(cells, more)).collect();
        check_size(design, limits::ONLINE_COEFFICIENTS, |grouping| self.cells[grouping].len())?;
        for (index, (family, slots)) in design.families.iter().zip(slots).enumerate() {
            for cell in slots.len()..self.cells[family.grouping].len() {
                slots.push(self.slots.len() as i32);
                self.slots.push((index, cell));
            }
            part.columns
                .iter_mut()
                .skip(index)
                .step_by(self.widths[1])
                .for_each(|column| *column = slots[places[family.grouping][*column as usize] as usize]);
        }
        if let Some(grouping) = design.classes {
            part.targets.iter_mut().for_each(|target| *target = places[grouping][*target as usize].into());
        }
        let (first, rows) =
            ((self.segments * self.segment_rows + self.buffer.targets.len()) as u64, part.targets.len());
        part.positions.extend(first..first + rows as u64);
        self.buffer.append(&part, 0..rows, self.widths);
        let is_full =
            self.buffer.targets.len() > if self.file.is_some() { 16 } else { SEGMENTS_PER_CHUNK } * self.segment_rows;
        if is_full { self.spill().map_err(unwritable) } else { Ok(()) }
    }

    /// Moves the buffer's whole segments to the file.
    fn spill(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(Mutex::new(tempfile::tempfile()?)),
        };
        let (mut writer, full) = (
            io::BufWriter::new(file.get_mut().unwrap_or_else(PoisonError::into_inner)),
            std::mem::take(&mut self.buffer),
        );
        let (rows, segments) = (self.segment_rows, full.targets.len() / self.segment_rows);
        (0..segments)
            .try_for_each(|segment| full.write(&mut writer, segment * rows..(segment + 1) * rows, self.widths))?;
        self.buffer.append(&full, segments * rows..full.targets.len(), self.widths);
        self.segments += segments;
        let spare = self.spare.get_mut().unwrap_or_else(PoisonError::into_inner);
        if spare.targets.is_empty() {
            *spare = full;
        }
        writer.flush()
    }

    /// Visits the rows in chunks of at most `most` segments.
    fn read_back(&self, seed: Option<u64>, most: usize, visit: Visit<'_>) -> Result<()> {
        let Some(file) = &self.file else { return visit(self.view(&self.buffer)) };
        // The rows left in memory count as one more segment.
        let mut order: Vec<usize> = (0..=self.segments).collect();
        seed.into_iter().for_each(|seed| order.shuffle(&mut SmallRng::seed_from_u64(!seed)));
        let spare = || self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut buffer, bytes) = (
            std::mem::take(&mut *spare()),
            self.segment_rows * self.buffer.fields(self.widths).iter().map(|(_, each)| each).sum::<usize>(),
        );
        for segments in order.chunks(order.len().div_ceil(order.len().div_ceil(most))) {
            buffer.clear();
            for &segment in segments {
                if segment == self.segments {
                    buffer.append(&self.buffer, 0..self.buffer.targets.len(), self.widths);
                } else {
                    let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                    file.seek(SeekFrom::Start((segment * bytes) as u64))
                        .and_then(|_| buffer.read(&mut *file, self.segment_rows, self.widths))
                        .map_err(unwritable)?;
                }
            }
            visit(self.view(&buffer))?;
        }
        *spare() = buffer;
        Ok(())
    }

    fn view<'a>(&'a self, buffer: &'a Buffer) -> Chunk<'a> {
        let Buffer { dense, columns, values, targets, weights, positions } = buffer;
        Chunk { dense, width: self.widths[0], starts: &self.starts, columns, values, targets, weights, positions }
    }
}

impl Rows for Store {
    fn widths(&self) -> [usize; 2] {
        [self.widths[0], self.slots.len()]
    }

    fn chunks(&self, seed: Option<u64>, visit: Visit<'_>) -> Result<()> {
        self.read_back(seed, SEGMENTS_PER_CHUNK, visit)
    }

    fn scan(&self, visit: Visit<'_>) -> Result<()> {
        // Small chunks stay in the cache, but each has its own sums for every sparse column.
        self.read_back(None, (4 + 8 * self.slots.len() / self.segment_rows).min(SEGMENTS_PER_CHUNK), visit)
    }
}

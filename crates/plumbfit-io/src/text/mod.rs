//! Delimited text, aligned columns and JSON Lines.
//!
//! The head of a file is [`judge`]d. The rest is cut into [`chunks`], of which threads [`scan`] each [`part`] straight
//! into a batch, and read any other [`values`] one at a time.

mod chunks;
mod dialect;
mod footer;
mod json;
mod judge;
mod layout;
mod part;
mod scan;
#[cfg(test)]
mod tests;
mod values;

use std::{io::Read, sync::Arc};

use dialect::Dialect;
use judge::{
    evidence::{self, Evidence},
    header::Header,
    sample::Sample,
};
use layout::Layout;
pub use layout::{write_quoted, write_typed};
use plumbfit::{
    Error, Note, Result,
    source::{Column, Part, Parts, Positions, Request, Schema},
};
pub use values::{numbers::is_number, spelling::Spelling};

use crate::{
    ReadOptions,
    input::Input,
    limits,
    table::{Table, unreadable},
};

/// How much of a file is looked at first, and how many lines that should hold.
const HEAD_BYTES: usize = 32 << 10;
const HEAD_LINES: usize = 64;

pub struct TextTable {
    input: Input,
    dialect: Dialect,
    header: Header,
    schema: Schema,
    spellings: Vec<Spelling>,
    known: Vec<bool>,
    row_bytes: f64,
    /// Unless it has one row, or its first rows show that "total" is a level.
    may_end_in_total: bool,
    expected_rows: Option<u64>,
    /// Whether its bare cells come from [`write_typed`].
    pub is_typed: bool,
    pub notes: Vec<Note>,
    pub caveat: Option<String>,
}

impl TextTable {
    pub fn open(mut input: Input, name: &str, options: &ReadOptions) -> Result<Self> {
        let (head, is_whole) = read_head(&mut input, name, options.skip)?;
        let dialect = Dialect::sniff(&head, options).map_err(|error| error.at(name))?;
        let sample = Sample::new(&head[dialect.start..], &dialect, is_whole);
        let header = Header::find(&sample, &dialect, options).map_err(|error| error.at(name))?;

        let mut evidence = vec![Evidence::default(); header.names.len()];
        sample.rows(header.first_row).for_each(|cells| evidence::observe(&mut evidence, cells, options, |_| true));
        if !is_whole || sample.is_cut {
            look_further(&mut input, &dialect, &header, options, &mut evidence)
                .map_err(|error| unreadable(name, &error))?;
        }
        let spellings = evidence::decide(&evidence, dialect.usual_point(), options);
        let column = |((name, evidence), spelling): ((&String, &Evidence), &Spelling)| Column {
            name: name.clone(),
            kind: evidence.kind(),
            conversion: spelling.conversion(),
        };
        let row_bytes = head.len() as f64 / memchr::memchr_iter(dialect.line_end, &head).count().max(1) as f64;
        let size = if let Input::Disk(disk) = &input { Some(disk.len) } else { is_whole.then_some(head.len() as u64) };
        let mut others =
            sample.rows(header.first_row).take(sample.lines.len().saturating_sub(header.first_row + 1)).peekable();
        let may_end_in_total = others.peek().is_some() && !others.any(footer::is_total);
        Ok(Self {
            may_end_in_total,
            schema: header.names.iter().zip(&evidence).zip(&spellings).map(column).collect(),
            known: evidence.iter().map(Evidence::has_cells).collect(),
            expected_rows: size.map(|size| (size as f64 / row_bytes) as u64),
            is_typed: matches!(dialect.layout, Layout::JsonLines(_)),
            notes: header.note(name).into_iter().collect(),
            caveat: (!header.is_present).then(|| "read without a header; see --header".into()),
            input,
            dialect,
            header,
            spellings,
            row_bytes,
        })
    }
}

/// The first lines, and whether they are all.
fn read_head(input: &mut Input, name: &str, skip: usize) -> Result<(Vec<u8>, bool)> {
    let mut len = HEAD_BYTES;
    loop {
        let head = input.peek(len).map_err(|error| unreadable(name, &error))?;
        if head[..head.len().min(HEAD_BYTES)].contains(&0) {
            return Err(Error::data("this is not a table in a known format. Save it as CSV (UTF-8), Parquet, Arrow, Excel or JSON Lines; gzip and zstd are undone.").at(name));
        }
        let lines = [b'\n', b'\r']
            .map(|end| memchr::memchr_iter(end, &head).count())
            .into_iter()
            .max()
            .unwrap_or(0)
            .saturating_sub(skip);
        if head.len() < len
            || lines >= HEAD_LINES
            || (lines >= 3 && len >= 4 << 20)
            || (lines > 0 && len >= limits::ROW_BYTES)
        {
            let is_whole = head.len() < len;
            return Ok((head, is_whole));
        }
        if len >= limits::ROW_BYTES {
            return Err(chunks::row_too_long(name, 1));
        }
        len *= 4;
    }
}

/// For the columns that the head leaves in doubt, reads windows spread over a file, or further into a stream.
fn look_further(
    input: &mut Input,
    dialect: &Dialect,
    header: &Header,
    options: &ReadOptions,
    evidence: &mut [Evidence],
) -> std::io::Result<()> {
    const WINDOWS: u64 = 128;
    let doubtful = evidence::in_doubt(evidence, dialect, options);
    if !doubtful.iter().zip(&header.names).any(|(&doubtful, name)| doubtful && !name.is_empty()) {
        return Ok(());
    }
    let buffered =
        if matches!(input, Input::Stream(_)) { input.peek(WINDOWS as usize * HEAD_BYTES)? } else { Vec::new() };
    let len = if let Input::Disk(disk) = input { disk.len } else { buffered.len() as u64 };
    // Windows overlap in a small file, so that none of its rows falls between two.
    let step = (len / WINDOWS).max(HEAD_BYTES as u64 * 3 / 4);
    for offset in (header.offset..len).step_by(step as usize) {
        let mut window = Vec::new();
        match input {
            Input::Disk(disk) => drop(disk.at(offset).take(HEAD_BYTES as u64).read_to_end(&mut window)?),
            Input::Stream(_) => window.extend(buffered[offset as usize..].iter().take(HEAD_BYTES)),
        }
        let start = memchr::memchr(dialect.line_end, &window).map_or(window.len(), |end| end + 1);
        let sample = Sample::new(&window[start..], dialect, false);
        sample
            .rows(0)
            .filter(|cells| cells.len() == header.names.len())
            .for_each(|cells| evidence::observe(evidence, cells, options, |column| doubtful[column]));
    }
    Ok(())
}

impl Table for TextTable {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn expected_rows(&self) -> Option<u64> {
        self.expected_rows
    }

    fn knows_kind(&self, column: usize) -> bool {
        self.known[column]
    }

    fn has_decimal_commas(&self) -> bool {
        self.spellings.iter().any(|spelling| matches!(spelling, Spelling::Number { point: ',', .. }))
    }

    fn caveat(&self) -> Option<&str> {
        self.caveat.as_deref()
    }

    fn currency(&self, column: usize) -> Option<char> {
        self.spellings[column].currency()
    }

    fn scan<'a>(self: Box<Self>, name: &'a str, request: &'a Request, positions: Positions) -> Result<Parts<'a>> {
        // The least size fits the second-level cache, with room for the batch.
        let chunk_bytes = ((request.part_rows as f64 * self.row_bytes) as usize).clamp(512 << 10, 16 << 20);
        let chunk_bytes = chunk_bytes.min((request.most_part_rows as f64 * self.row_bytes) as usize).max(64);
        self.scan_by(chunk_bytes, name, request, positions)
    }
}

impl TextTable {
    fn scan_by<'a>(
        mut self,
        chunk_bytes: usize,
        name: &'a str,
        request: &'a Request,
        positions: Positions,
    ) -> Result<Parts<'a>> {
        for &(_, position) in &positions.numbers {
            if let Spelling::Unclear(doubt) = &self.spellings[position] {
                return Err(Error::data(format!("column `{}` {doubt}", self.header.names[position])).at(name));
            }
        }
        let chunks = chunks::split(self.input, self.header.offset, self.header.line, chunk_bytes, name)?;
        let plan = Arc::new(part::Plan {
            name,
            request,
            positions,
            dialect: self.dialect,
            columns: self.schema,
            width: self.header.width,
            spellings: self.spellings,
            may_end_in_total: self.may_end_in_total,
            is_typed: self.is_typed,
        });
        Ok(Box::new(chunks.map(move |chunk| {
            Ok(Box::new(part::TextPart::new(plan.clone(), chunk?, std::mem::take(&mut self.notes))) as Box<dyn Part>)
        })))
    }
}

/// The column that these cells make, such as the values in folders' names, and how it spells them.
pub fn column_of<'a>(name: &str, cells: impl Iterator<Item = &'a str>, options: &ReadOptions) -> (Column, Spelling) {
    // The marks that were given for the files' numbers are not those of a folder's name.
    let (mut evidence, options) = (
        [Evidence::default()],
        &ReadOptions { decimal: None, thousands: None, doubts_points: false, ..options.clone() },
    );
    cells.for_each(|cell| evidence::observe(&mut evidence, [cell.as_bytes()].into_iter(), options, |_| true));
    let spelling = evidence::decide(&evidence, None, options).swap_remove(0);
    (Column { name: name.to_owned(), kind: evidence[0].kind(), conversion: spelling.conversion() }, spelling)
}

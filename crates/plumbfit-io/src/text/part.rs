//! Parses a chunk's rows into batches: only the requested columns, a cache-sized window at a time.

use std::{borrow::Cow, sync::Arc};

use arrow_array::builder::StringBuilder;
use plumbfit::{
    Error, Note, NoteKind, Result,
    source::{Batch, Labels, Part, Positions, Request, Schema, decode},
    words,
};

use super::chunks::{Chunk, Rows};
use super::dialect::Dialect;
use super::layout::{BadLine, Layout, untyped};
use super::scan::decimal;
use super::scan::index::{self, Cells, Index};
use super::values::spelling::Spelling;

/// The text that is indexed and then parsed in one go; with its index it fits the first-level cache.
const WINDOW_BYTES: usize = 16 << 10;

/// What every part of one pass over a file shares.
pub struct Plan<'a> {
    pub name: &'a str,
    pub request: &'a Request,
    pub positions: Positions,
    pub dialect: Dialect,
    pub columns: Schema,
    /// The cells that a row must have.
    pub width: usize,
    pub spellings: Vec<Spelling>,
    pub may_end_in_total: bool,
    pub is_typed: bool,
}

impl Plan<'_> {
    /// A cell as its file has it.
    fn text_of<'c>(&self, cell: &'c [u8]) -> Cow<'c, [u8]> {
        index::content(if self.is_typed { untyped(cell) } else { cell })
    }
}

pub struct TextPart<'a> {
    plan: Arc<Plan<'a>>,
    chunk: Option<Chunk>,
    rows: Option<Rows>,
    /// Where the next row begins.
    at: usize,
    index: Index,
    /// For each row of the window, its first separator in `index`.
    window: Vec<u32>,
    /// For each row of the batch, its first byte.
    starts: Vec<u32>,
    declined: decimal::Declined,
    /// The bytes of the last cell that was missing, which the next is likely to repeat.
    gap: Vec<u8>,
    notes: Vec<Note>,
    /// Whether some spelling of a missing value, such as -999, is also a number.
    missing_looks_numeric: bool,
}

impl<'a> TextPart<'a> {
    pub fn new(plan: Arc<Plan<'a>>, chunk: Chunk, notes: Vec<Note>) -> Self {
        let missing_looks_numeric =
            plan.request.missing.0.iter().any(|spelling| super::values::numbers::is_number(spelling.trim().as_bytes()));
        let (index, window, starts, declined) = Default::default();
        Self {
            plan,
            chunk: Some(chunk),
            rows: None,
            at: 0,
            index,
            window,
            starts,
            declined,
            notes,
            gap: Vec::new(),
            missing_looks_numeric,
        }
    }

    fn open(&mut self) -> Result<()> {
        let Some(chunk) = self.chunk.take() else { return Ok(()) };
        let Plan { name, dialect, .. } = &*self.plan;
        let mut rows = chunk.into_rows(dialect, name)?;
        if dialect.layout != Layout::Delimited {
            let bad_line =
                |BadLine(line, why)| Error::data(why).at(format_args!("{name}, line {}", rows.first_line + line));
            (rows.buffer.bytes, rows.range) =
                dialect.layout.rewrite(&rows.buffer.bytes[rows.range.clone()]).map_err(bad_line)?;
        }
        let total = (rows.is_last && self.plan.may_end_in_total)
            .then(|| super::footer::total_row(&rows.buffer.bytes[rows.range.clone()], dialect.delimiter))
            .flatten()
            .map(|start| rows.range.start + start)
            // The last line may be the end of a quoted cell.
            .filter(|&start| {
                index::end_of_rows(&rows.buffer.bytes, rows.range.start..start, dialect.delimiter) == start
            });
        rows.range.end = total.unwrap_or(rows.range.end);
        let end = rows.range.end;
        (self.at, self.rows) = (rows.range.start, Some(rows));
        let note = total.map(|_| {
            Note::new(
                NoteKind::Skipped,
                format!("Took the last row ({}) for a total of the others, and not for data.", self.place(end)),
            )
        });
        self.notes.extend(note);
        Ok(())
    }

    fn place(&self, byte: usize) -> String {
        let rows = self.rows.as_ref().expect("the part was read");
        let line =
            rows.first_line + memchr::memchr_iter(b'\n', &rows.buffer.bytes[rows.range.start..byte]).count() as u64;
        format!("{}, line {line}", self.plan.name)
    }

    /// Indexes the next rows, at most `room`, and returns how many empty ones it passed over.
    fn next_window(&mut self, room: usize) -> Result<u64> {
        let rows = self.rows.as_ref().expect("the part is open");
        let (text, delimiter, width) =
            (&rows.buffer.bytes[..], self.plan.dialect.delimiter, self.plan.columns.columns().len());
        self.index.build(text, self.at..rows.range.end, delimiter, room, WINDOW_BYTES);
        self.window.clear();
        let (ends, mut empty) = (self.index.ends(), 0);
        let is_plain =
            |first: usize| !self.plan.dialect.is_empty(&text[ends[first] as usize + 1..ends[first + width] as usize]);
        let count = self.index.rows.min(room);
        if !self.index.has_inner_break
            && self.index.is_regular(text, width)
            && width == self.plan.width
            && (0..count).all(|row| is_plain(row * width))
        {
            self.window.extend((0..count).map(|row| (row * width) as u32));
            self.at = ends[count * width] as usize + 1;
        } else {
            for (first, last) in self.index.each_row(text).take(room) {
                self.at = ends[last] as usize + 1;
                let row = &text[ends[first] as usize + 1..ends[last] as usize];
                if self.plan.dialect.is_empty(row) {
                    empty += 1;
                } else {
                    self.check_row(text, first, last)?;
                    self.window.push(first as u32);
                }
            }
        }
        self.starts.extend(self.window.iter().map(|&first| ends[first as usize] + 1));
        Ok(empty)
    }

    fn check_row(&self, text: &[u8], first: usize, last: usize) -> Result<()> {
        let (ends, width) = (self.index.ends(), self.plan.width);
        let cell = |at: usize| text[index::span(ends, at)].trim_ascii();
        let runs_on = |cell: &[u8]| {
            cell.contains(&b'\n')
                && (!cell.ends_with(b"\"")
                    || cell[1..cell.len() - 1].split(|&byte| byte != b'"').any(|quotes| quotes.len() % 2 == 1))
        };
        let filled = (first + width..last)
            .rfind(|&at| !index::content(cell(at)).is_empty())
            .map_or(width.min(last - first), |at| at + 1 - first);
        let message = if self.index.has_inner_break && (first..last).any(|at| runs_on(cell(at))) {
            "a quote opens in this row and is not closed before the next. Close it, or remove it.".into()
        } else if filled < width || filled > self.plan.columns.columns().len() {
            let advice = if filled < width {
                "Fill it in, or remove it."
            } else {
                "Put quotes around a cell that holds the separator, or check --delimiter."
            };
            format!(
                "this row has {}, but the table has {}. {advice}",
                words::count(filled, "cell"),
                words::count(width, "column")
            )
        } else {
            return Ok(());
        };
        Err(Error::data(message).at(self.place(ends[first] as usize + 1)))
    }

    /// Parses the window into the batch, from its row `first` on.
    fn parse_window(&mut self, batch: &mut Batch, first: usize, copies: &mut [StringBuilder]) -> Result<()> {
        let (plan, rows) = (&*self.plan, self.rows.as_ref().expect("the part is open"));
        let cells = Cells { text: &rows.buffer.bytes, ends: self.index.ends(), rows: &self.window };
        // The earliest bad cell, so that errors come in the order of the file.
        let mut bad: Option<(usize, usize)> = None;
        for &(slot, column) in &plan.positions.numbers {
            let (numbers, spelling) =
                (&mut batch.numbers(slot)[first..first + self.window.len()], &plan.spellings[column]);

            match spelling.bare_point() {
                Some(point) => decimal::parse_column(&cells, column, point, numbers, &mut self.declined),
                None => self.declined.reset(numbers.len(), true),
            }
            self.declined.for_each(|row| {
                let cell = cells.raw(row, column);
                let is_gap = cell.len() == self.gap.len() && cell.iter().zip(&self.gap).all(|(a, b)| a == b);
                match if is_gap { Some(f64::NAN) } else { spelling.read(&index::content(cell), &plan.request.missing) }
                {
                    Some(number) => numbers[row] = number,
                    None => bad = Some(bad.map_or((row, column), |earlier| earlier.min((row, column)))),
                }
                if !is_gap && numbers[row].is_nan() && bad.is_none() {
                    cell.clone_into(&mut self.gap);
                }
            });
            if self.missing_looks_numeric {
                spelling.drop_sentinels(numbers, &plan.request.missing);
            }
        }
        if let Some((row, column)) = bad {
            let name = &plan.columns.columns()[column].name;
            return Err(Error::data(format!(
                "column `{name}` {}",
                plan.spellings[column].complaint(&cells.get(row, column), name)
            ))
            .at(self.locate(first + row)));
        }
        for &(slot, column) in &plan.positions.labels {
            let has_decimal_comma =
                plan.request.labels[slot].kind.is_numeric() && plan.spellings[column].bare_point() == Some(b',');
            push_labels(plan, &cells, column, has_decimal_comma, &mut batch.labels[slot]);
        }
        for (builder, &(_, column)) in copies.iter_mut().zip(&plan.positions.copies) {
            (0..self.window.len()).for_each(|row| builder.append_value(decode(&plan.text_of(cells.raw(row, column)))));
        }
        Ok(())
    }
}

fn push_labels(plan: &Plan<'_>, cells: &Cells<'_>, column: usize, has_decimal_comma: bool, labels: &mut Labels) {
    let is_verbatim = !has_decimal_comma && !plan.is_typed;
    for span in cells.spans(column) {
        let is_bare =
            !span.is_empty() && cells.text[span.start] > b'"' && cells.text[span.end - 1] > b' ' && is_verbatim;
        let code = if is_bare {
            labels.code(&cells.text[span.start..], span.len())
        } else {
            let mut cell = plan.text_of(&cells.text[span]);
            if has_decimal_comma {
                cell.to_mut().iter_mut().filter(|byte| **byte == b',').for_each(|comma| *comma = b'.');
            }
            labels.code(&cell, cell.len())
        };
        labels.codes.push(code);
    }
}

impl Part for TextPart<'_> {
    fn count(&mut self) -> Result<u64> {
        self.open()?;
        let rows = self.rows.as_ref().expect("the part is open");
        let dialect = &self.plan.dialect;
        Ok(index::count_rows(&rows.buffer.bytes, rows.range.clone(), dialect.delimiter, |row| dialect.is_empty(row)))
    }

    fn read(&mut self, batch: &mut Batch) -> Result<usize> {
        self.open()?;
        let end = self.rows.as_ref().map_or(0, |rows| rows.range.end);
        let mut copies: Vec<StringBuilder> = self.plan.positions.copies.iter().map(|_| StringBuilder::new()).collect();
        self.starts.clear();
        batch.notes.append(&mut self.notes);
        while self.starts.len() < batch.capacity() && self.at < end {
            let first = self.starts.len();
            batch.empty_rows += self.next_window(batch.capacity() - first)?;
            self.parse_window(batch, first, &mut copies)?;
        }
        batch.copies.extend(copies.iter_mut().map(|builder| Arc::new(builder.finish()) as _));
        Ok(self.starts.len())
    }

    fn locate(&self, row: usize) -> String {
        self.place(self.starts[row] as usize)
    }
}

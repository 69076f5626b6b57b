//! Where a file's table begins, and what its columns are called.

use plumbfit::{Error, Note, NoteKind, Result, source::decode, words};

use super::sample::{Line, Sample};
use crate::text::dialect::Dialect;
use crate::text::layout::Layout;
use crate::text::values::numbers;
use crate::text::values::spelling;
use crate::{ReadOptions, limits};

/// How many rows may stand above the table.
const PREAMBLE: usize = 200;

pub struct Header {
    pub names: Vec<String>,
    /// The cells that a row must have; empty ones may follow.
    pub width: usize,
    pub is_present: bool,
    /// The first row of data: its index in the sample, its byte in the file, and its line.
    pub first_row: usize,
    pub offset: u64,
    pub line: u64,
    /// Lines above the table that hold numbers, and so might have been meant as data.
    doubtful_lines: Vec<u64>,
}

impl Header {
    pub fn find(sample: &Sample, dialect: &Dialect, options: &ReadOptions) -> Result<Self> {
        let (usual_width, _) = sample.usual_width();
        if usual_width > limits::COLUMNS {
            return Err(Error::data(format!(
                "its rows have {usual_width} cells, and the limit is {}. Check the line ends and --delimiter.",
                limits::COLUMNS
            )));
        }
        let at = |names: Vec<String>, is_present, first_row, line: usize| Self {
            width: names.iter().rposition(|name| !name.is_empty()).map_or(names.len(), |last| last + 1),
            names,
            is_present,
            first_row,
            offset: (dialect.start + sample.offset(line)) as u64,
            line: line as u64 + 1 + dialect.skipped_lines,
            doubtful_lines: Vec::new(),
        };
        if let Layout::JsonLines(keys) = &dialect.layout {
            return Ok(at(keys.iter().cloned().collect(), true, 0, 0));
        }
        if sample.lines.is_empty() {
            return Err(Error::data(if sample.is_cut {
                "a quote in its first row is never closed. Close it, or remove it."
            } else {
                "the file is empty"
            }));
        }
        let judge = Judge::new(sample, usual_width, options);
        let first_data = sample.lines.iter().take(PREAMBLE).position(|&line| judge.is_data(line));
        let (top, is_present) = match (judge.best_header(first_data.unwrap_or(PREAMBLE)), first_data) {
            (Some(top), _) => (top, options.header != Some(false)),
            (None, Some(top)) => (top, options.header.unwrap_or_else(|| judge.counts_its_columns(top))),
            (None, None) => (0, options.header != Some(false)),
        };
        let top = if is_present {
            top
        } else {
            sample.lines[..top]
                .iter()
                .position(|&line| judge.is_full_row(line) && !judge.is_comment(line))
                .unwrap_or(top)
        };
        let line = sample.lines[top];
        let mut header = if is_present {
            at(judge.names(top), true, top + 1, line.end)
        } else {
            let width =
                sample.lines[top..].iter().map(|&line| judge.filled_width(line)).max().unwrap_or(0).min(usual_width);
            at((1..=width).map(|number| format!("c{number}")).collect(), false, top, line.start)
        };
        let has_number = |&&line: &&Line| {
            !judge.is_comment(line) && sample.cells(line).take(1).any(|cell| numbers::is_number(&cell))
                || !is_present && judge.is_full_row(line)
        };
        header.doubtful_lines = sample.lines[..top]
            .iter()
            .filter(has_number)
            .map(|line| line.start as u64 + 1 + dialect.skipped_lines)
            .collect();
        Ok(header)
    }

    pub fn note(&self, file: &str) -> Option<Note> {
        let lines = words::list(self.doubtful_lines.iter().map(|line| format!("line {line}")));
        (!lines.is_empty()).then(|| {
            Note::new(
                NoteKind::Skipped,
                format!("Took {lines} of {file} for a title above the table, and not for data."),
            )
        })
    }
}

struct Judge<'a> {
    sample: &'a Sample,
    options: &'a ReadOptions,
    width: usize,
    /// The columns that hold values other than text, further down.
    typed: Vec<bool>,
}

impl<'a> Judge<'a> {
    fn new(sample: &'a Sample, width: usize, options: &'a ReadOptions) -> Self {
        const ROWS: usize = 8;
        let mut balance = vec![0_i32; width];
        let body = sample.lines.iter().take(PREAMBLE + ROWS).filter(|line| line.width() == width);
        let count = body.clone().count();
        for &line in body.skip((count / 2).max(count.saturating_sub(ROWS))) {
            for (balance, cell) in
                balance.iter_mut().zip(sample.cells(line)).filter(|(_, cell)| !options.missing.matches(cell))
            {
                *balance += if spelling::is_value(&cell) { 3 } else { -2 };
            }
        }
        Self { sample, options, width, typed: balance.into_iter().map(|balance| balance > 0).collect() }
    }

    fn is_comment(&self, line: Line) -> bool {
        self.sample.first_byte(line) == Some(b'#')
            && !self.sample.cells(line).take(1).any(|cell| self.options.missing.matches(&cell))
    }

    /// Whether a row is as wide as the table and has a number past its first cell, as no title does.
    fn is_full_row(&self, line: Line) -> bool {
        line.width() == self.width && self.sample.cells(line).skip(1).any(|cell| numbers::is_number(&cell))
    }

    /// Whether a row has a name, and nothing else, over every column of values.
    fn heads_values(&self, line: Line) -> bool {
        line.width() == self.width
            && self.typed.contains(&true)
            && self.names_only(line)
            && self.sample.cells(line).zip(&self.typed).all(|(cell, typed)| !typed || !cell.is_empty())
    }

    /// The cells up to the last that is not empty.
    fn filled_width(&self, line: Line) -> usize {
        self.sample.cells(line).rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// Whether a row has values, and nothing else, where the rows below have values.
    fn is_data(&self, line: Line) -> bool {
        let mut cells = self
            .sample
            .cells(line)
            .zip(&self.typed)
            .filter(|(cell, typed)| **typed && !self.options.missing.matches(cell))
            .peekable();
        !self.is_comment(line)
            && line.width() >= self.width.min(2)
            && cells.peek().is_some()
            && cells.all(|(cell, _)| spelling::is_value(&cell))
    }

    /// Of the first `above` rows, the one that names the most columns. A title fills just one.
    fn best_header(&self, above: usize) -> Option<usize> {
        let lines = &self.sample.lines[..above.min(self.sample.lines.len())];
        let names = |line: Line| {
            let filled = self.sample.cells(line).filter(|cell| !cell.is_empty()).count();
            let has_index = self.sample.cells(line).next().is_some_and(|cell| cell.is_empty());
            let is_sentence = self.filled_width(line) > self.width;
            if is_sentence { 2 } else { filled + usize::from(has_index) }
        };
        let mut best: Option<(usize, usize)> = None;
        for (index, &line) in
            lines.iter().enumerate().filter(|&(_, &line)| !self.is_comment(line) && names(line) >= self.width.min(2))
        {
            // Of equals the first is the header, unless it has another width or an empty line sets it apart.
            let wins_tie = |earlier: Line| {
                line.width() == self.width
                    && (earlier.width() != self.width
                        || above < PREAMBLE
                            && lines[index - 1].end < line.start
                            && earlier.end < line.start
                            && self.names_only(line))
            };
            // A first row of data may have a remark in a column without a name.
            let is_below = |earlier: Line| self.heads_values(earlier) && !self.names_only(line);
            if best.is_none_or(|(earlier, most)| {
                !is_below(lines[earlier]) && (names(line) > most || names(line) == most && wins_tie(lines[earlier]))
            }) {
                best = Some((index, names(line)));
            }
        }
        // NumPy writes its header as a comment.
        let commented = lines.len().checked_sub(1).filter(|&last| {
            self.is_comment(lines[last])
                && (self.width..=self.width + 1).contains(&lines[last].width())
                && self.names_only(lines[last])
        });
        best.map(|(index, _)| index).or(commented.filter(|&last| self.names(last).len() == self.width))
    }

    fn names_only(&self, line: Line) -> bool {
        self.sample
            .cells(line)
            .all(|cell| !spelling::is_value(&cell) && !self.options.missing.matches(&cell) || cell.is_empty())
    }

    /// Whether row `top` is 0, 1, 2, ... above fractions, as pandas heads a bare array.
    fn counts_its_columns(&self, top: usize) -> bool {
        let cells = self.sample.cells(self.sample.lines[top]).skip_while(|cell| cell.is_empty());
        let has_fractions =
            |mut cells: Vec<_>| cells.drain(..).skip(1).all(|cell: std::borrow::Cow<'_, [u8]>| cell.contains(&b'.'));
        self.width > 2
            && cells.enumerate().all(|(number, cell)| *cell == *number.to_string().as_bytes())
            && self.sample.rows(top + 1).next().is_some_and(|cells| has_fractions(cells.collect()))
    }

    fn names(&self, top: usize) -> Vec<String> {
        let line = self.sample.lines[top];
        let mut names: Vec<String> = self.sample.cells(line).map(|cell| decode(&cell).trim().to_owned()).collect();
        if self.is_comment(line) && names[0].starts_with("# ") {
            names[0] = names[0][1..].trim().to_owned();
        } else if names[0] == "#" && names.len() > self.width {
            names.remove(0);
        }
        // R writes row names without a name of their own, and quotes them. pandas names such a column when it reads it back.
        let body = &self.sample.lines[top + 1..];
        if names.len() + 1 == self.width
            && body
                .iter()
                .all(|&line| self.sample.first_byte(line) == Some(b'"') && self.filled_width(line) == self.width)
        {
            names.insert(0, String::new());
        } else if names[0] == "Unnamed: 0" {
            names[0].clear();
        }
        names
    }
}

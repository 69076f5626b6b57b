//! Finds where cells end, 64 bytes at a time.
//!
//! A quote opens a quoted cell only at the cell's start; elsewhere it is text, as in `12" pipe`.

use std::{borrow::Cow, ops::Range};

use super::vector::{Bytes, dispatch};

/// The bytes that a buffer has before and after its text, so that vectors can read past both ends.
pub const PAD: usize = 64;

/// Tracks quotes from one word of 64 bytes to the next. It must start at the start of a row.
struct Scanner {
    delimiter: u8,
    /// All ones inside a quoted cell.
    inside: u64,
    /// 1 if a quote may open at the next word's first byte.
    may_open: u64,
}

/// The ends of cells and of rows in a word, and whether a line break in it is inside quotes.
struct Word {
    separators: u64,
    line_ends: u64,
    has_inner_break: bool,
}

impl Scanner {
    fn new(delimiter: u8) -> Self {
        Self { delimiter, inside: 0, may_open: 1 }
    }

    #[inline(always)]
    fn word(&mut self, bytes: impl Bytes, text: &[u8], at: usize, end: usize) -> Word {
        let word = text[at..].first_chunk().expect("the text is padded");
        let valid = if end - at >= 64 { u64::MAX } else { (1 << (end - at)) - 1 };
        let (line_ends, quotes) = (bytes.matches(word, b'\n') & valid, bytes.matches(word, b'"') & valid);
        let separators = (bytes.matches(word, self.delimiter) & valid) | line_ends;
        if quotes | self.inside == 0 {
            self.may_open = separators >> 63;
            return Word { separators, line_ends, has_inner_break: false };
        }
        let mut toggles = quotes;
        let mut inside = bytes.running_parity(toggles) ^ self.inside;
        // A quote opens after a separator, or reopens after a closing quote, which is how `""` reads.
        let mut misplaced = toggles & inside & !((separators | toggles) << 1 | self.may_open);
        while misplaced != 0 {
            let first = misplaced & misplaced.wrapping_neg();
            let before = text[..at + first.trailing_zeros() as usize].iter().rfind(|&&byte| byte != b' ');
            if !before.is_some_and(|&byte| byte == self.delimiter || byte == b'\n') {
                toggles ^= first;
                inside = bytes.running_parity(toggles) ^ self.inside;
            }
            misplaced = toggles & inside & !((separators | toggles) << 1 | self.may_open) & !(first | (first - 1));
        }
        (self.inside, self.may_open) = ((inside as i64 >> 63) as u64, (separators | toggles) >> 63);
        Word {
            separators: separators & !inside,
            line_ends: line_ends & !inside,
            has_inner_break: line_ends & inside != 0,
        }
    }
}

/// The number of line breaks in `text[range]`, and whether it has a quote.
pub fn survey(text: &[u8], range: Range<usize>) -> (u64, bool) {
    #[inline(always)]
    fn generic(bytes: impl Bytes, text: &[u8]) -> (u64, bool) {
        let (words, rest) = text.as_chunks();
        let (mut lines, mut quotes) =
            (rest.iter().filter(|&&byte| byte == b'\n').count() as u64, u64::from(rest.contains(&b'"')));
        for word in words {
            lines += u64::from(bytes.matches(word, b'\n').count_ones());
            quotes |= bytes.matches(word, b'"');
        }
        (lines, quotes != 0)
    }
    dispatch!(generic(&text[range]))
}

/// Where the last whole row in `text[range]` ends; `range.start` if there is none.
pub fn end_of_rows(text: &[u8], range: Range<usize>, delimiter: u8) -> usize {
    #[inline(always)]
    fn generic(bytes: impl Bytes, text: &[u8], range: Range<usize>, delimiter: u8) -> usize {
        let (mut scanner, mut end) = (Scanner::new(delimiter), range.start);
        for at in range.clone().step_by(64) {
            let line_ends = scanner.word(bytes, text, at, range.end).line_ends;
            end = if line_ends == 0 { end } else { at + 64 - line_ends.leading_zeros() as usize };
        }
        end
    }
    dispatch!(generic(text, range, delimiter))
}

/// The rows in `text[range]` that are not empty.
pub fn count_rows(text: &[u8], range: Range<usize>, delimiter: u8, is_empty: impl Fn(&[u8]) -> bool) -> u64 {
    #[inline(always)]
    fn generic(
        bytes: impl Bytes,
        text: &[u8],
        range: Range<usize>,
        delimiter: u8,
        is_empty: impl Fn(&[u8]) -> bool,
    ) -> u64 {
        let (mut scanner, mut start, mut count) = (Scanner::new(delimiter), range.start, 0);
        for at in range.clone().step_by(64) {
            let mut line_ends = scanner.word(bytes, text, at, range.end).line_ends;
            while line_ends != 0 {
                let end = at + line_ends.trailing_zeros() as usize;
                count += u64::from(!is_empty(&text[start..end]));
                (start, line_ends) = (end + 1, line_ends & (line_ends - 1));
            }
        }
        count
    }
    dispatch!(generic(text, range, delimiter, is_empty))
}

/// The separators of a few rows.
#[derive(Default)]
pub struct Index {
    /// The byte before the first row, then each delimiter and line end. Past `count` it is scratch.
    ends: Vec<u32>,
    count: usize,
    /// How many of them are line ends.
    pub rows: usize,
    pub has_inner_break: bool,
}

impl Index {
    /// Indexes `text[range]` from its start, until it has `rows` or, past `soft_bytes`, a few whole eights of them.
    pub fn build(&mut self, text: &[u8], range: Range<usize>, delimiter: u8, rows: usize, soft_bytes: usize) {
        #[inline(always)]
        fn generic(
            bytes: impl Bytes,
            index: &mut Index,
            text: &[u8],
            range: Range<usize>,
            delimiter: u8,
            wanted: usize,
            soft_end: usize,
        ) {
            const FEW: usize = 32;
            let (mut scanner, mut count, mut rows, mut has_inner_break) = (Scanner::new(delimiter), 1, 0, false);
            let mut at = range.start;
            while at < range.end && rows < wanted && (at < soft_end || rows < FEW || rows % 8 != 0) {
                let word = scanner.word(bytes, text, at, range.end);
                if index.ends.len() < count + 64 {
                    index.ends.resize(2 * count + 64, 0);
                }
                let (found, slots) = (word.separators.count_ones() as usize, index.ends[count..].first_chunk_mut());
                bytes.write_places(slots.expect("there is room"), word.separators, at as u32);
                (count, rows, at) = (count + found, rows + word.line_ends.count_ones() as usize, at + 64);
                has_inner_break |= word.has_inner_break;
            }
            (index.count, index.rows, index.has_inner_break) = (count, rows, has_inner_break);
        }
        self.ends.resize(self.ends.len().max(1), 0);
        self.ends[0] = range.start as u32 - 1;
        let soft_end = range.start.saturating_add(soft_bytes);
        dispatch!(generic(self, text, range, delimiter, rows, soft_end));
    }

    pub fn ends(&self) -> &[u32] {
        &self.ends[..self.count]
    }

    /// Each whole row, as the indices in [`Self::ends`] of the separators before and after it.
    pub fn each_row<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = (usize, usize)> + 'a {
        let mut first = 0;
        (1..self.count)
            .filter(|&last| text[self.ends[last] as usize] == b'\n')
            .map(move |last| (std::mem::replace(&mut first, last), last))
    }

    /// Whether every row has exactly `width` cells.
    pub fn is_regular(&self, text: &[u8], width: usize) -> bool {
        self.rows * width < self.count && (1..=self.rows).all(|row| text[self.ends[row * width] as usize] == b'\n')
    }
}

/// The cells of some rows.
pub struct Cells<'a> {
    pub text: &'a [u8],
    pub ends: &'a [u32],
    /// For each row, the index in `ends` of the separator before it.
    pub rows: &'a [u32],
}

impl<'a> Cells<'a> {
    /// Where each row's cell lies, with its quotes and padding.
    #[inline(always)]
    pub fn spans(&self, column: usize) -> impl Iterator<Item = Range<usize>> + use<'a> {
        let ends = &self.ends[column.min(self.ends.len())..];
        self.rows.iter().map(move |&row| span(ends, row as usize))
    }

    pub fn get(&self, row: usize, column: usize) -> Cow<'a, [u8]> {
        content(self.raw(row, column))
    }

    #[inline]
    pub fn raw(&self, row: usize, column: usize) -> &'a [u8] {
        &self.text[span(self.ends, self.rows[row] as usize + column)]
    }
}

/// The cell that follows separator `index`.
#[inline(always)]
pub fn span(ends: &[u32], index: usize) -> Range<usize> {
    let end = ends[index + 1];
    ends[index] as usize + 1..end as usize
}

/// A cell without its padding and quotes.
pub fn content(cell: &[u8]) -> Cow<'_, [u8]> {
    match cell.trim_ascii() {
        [b'"', inside @ .., b'"'] if inside.contains(&b'"') => {
            let mut is_escape = false;
            inside
                .iter()
                .copied()
                .filter(|&byte| {
                    is_escape = byte == b'"' && !is_escape;
                    !is_escape
                })
                .collect()
        }
        [b'"', inside @ .., b'"'] => inside.into(),
        bare => bare.into(),
    }
}

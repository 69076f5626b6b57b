//! Some rows of a file, split into cells, from which to judge it.

use std::borrow::Cow;

use crate::text::dialect::Dialect;
use crate::text::layout::BadLine;
use crate::text::scan::index::{self, Index, PAD};

/// More rows than this add nothing to a judgement.
const ROWS: usize = 2_000;

pub struct Sample {
    text: Vec<u8>,
    index: Index,
    /// The rows that are not blank.
    pub lines: Vec<Line>,
    /// Where each line of the original begins, and where the last ends.
    offsets: Vec<usize>,
    /// Whether rows at the end of the text were left out.
    pub is_cut: bool,
}

#[derive(Clone, Copy)]
pub struct Line {
    /// Indices into the separators, as in [`Index::each_row`].
    first: usize,
    last: usize,
    /// The lines of the original that it spans, counted from 0.
    pub start: usize,
    pub end: usize,
}

impl Line {
    pub fn width(self) -> usize {
        self.last - self.first
    }
}

impl Sample {
    /// Unless `is_whole`, the text's last line may be unfinished.
    pub fn new(original: &[u8], dialect: &Dialect, is_whole: bool) -> Self {
        let mut original = original.to_vec();
        dialect.unify_line_ends(&mut original);
        let mut offsets: Vec<usize> =
            [0].into_iter().chain(memchr::memchr_iter(b'\n', &original).map(|end| end + 1)).collect();
        if is_whole && offsets.last() != Some(&original.len()) {
            offsets.push(original.len());
        }
        // A bad line ends the sample; the pass reports it.
        let rewrite = |lines: usize| dialect.layout.rewrite(&original[..offsets[lines]]);
        let (text, range) = rewrite(offsets.len() - 1)
            .or_else(|BadLine(line, _)| rewrite(line as usize))
            .unwrap_or_else(|_| (vec![0; 2 * PAD], PAD..PAD));
        let mut index = Index::default();
        index.build(&text, range, dialect.delimiter, ROWS, usize::MAX);
        let (mut lines, mut end) = (Vec::new(), 0);
        for (first, last) in index.each_row(&text) {
            let row = &text[index.ends()[first] as usize + 1..index.ends()[last] as usize];
            let start = end;
            end += 1 + memchr::memchr_iter(b'\n', row).count();
            if !dialect.is_empty(row) {
                lines.push(Line { first, last, start, end });
            }
        }
        Self { is_cut: end + 1 < offsets.len(), text, index, lines, offsets }
    }

    /// Where line `line` begins in the original.
    pub fn offset(&self, line: usize) -> usize {
        self.offsets[line]
    }

    pub fn cells(&self, line: Line) -> impl ExactSizeIterator<Item = Cow<'_, [u8]>> + DoubleEndedIterator + Clone {
        (line.first..line.last).map(|at| index::content(&self.text[index::span(self.index.ends(), at)]))
    }

    /// The first byte of a row that is not padding.
    pub fn first_byte(&self, line: Line) -> Option<u8> {
        self.text[self.index.ends()[line.first] as usize + 1..].trim_ascii_start().first().copied()
    }

    /// The cells of each row from `first` on.
    pub fn rows(&self, first: usize) -> impl Iterator<Item = impl ExactSizeIterator<Item = Cow<'_, [u8]>>> {
        self.lines.iter().skip(first).map(|&line| self.cells(line))
    }

    /// The commonest number of cells in a row, and the share of rows that have it. Comments do not count.
    pub fn usual_width(&self) -> (usize, f64) {
        let mut widths: Vec<usize> =
            self.lines.iter().filter(|&&line| self.first_byte(line) != Some(b'#')).map(|line| line.width()).collect();
        if widths.is_empty() {
            widths.extend(self.lines.iter().map(|line| line.width()));
        }
        widths.sort_unstable();
        widths
            .chunk_by(PartialEq::eq)
            .max_by_key(|run| run.len())
            .map_or((0, 0.0), |run| (run[0], run.len() as f64 / widths.len() as f64))
    }
}

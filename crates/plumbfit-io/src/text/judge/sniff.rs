//! Finds a file's [`Dialect`] from its first lines.

use plumbfit::{Error, Result, source::Missing};

use super::sample::Sample;
use crate::ReadOptions;
use crate::text::dialect::Dialect;
use crate::text::json;
use crate::text::layout::Layout;
use crate::text::values::numbers;

/// Stands for "none" in a file of one column.
const NO_DELIMITER: u8 = 0x1f;

impl Dialect {
    pub fn sniff(head: &[u8], options: &ReadOptions) -> Result<Self> {
        let feeds = memchr::memchr_iter(b'\n', head).count();
        let returns =
            memchr::memchr_iter(b'\r', head).filter(|&at| !matches!(head.get(at + 1), Some(b'\n' | b'\r'))).count();
        let line_end = if returns > feeds { b'\r' } else { b'\n' };
        let mut text = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head);
        let first_line = text.split_inclusive(|&byte| byte == line_end).next().unwrap_or_default();
        let declared = match *first_line.strip_prefix(b"\"").unwrap_or(first_line) {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter, ..]
                if delimiter.is_ascii_punctuation() || b"\t ".contains(&delimiter) =>
            {
                Some(delimiter).filter(|&mark| mark != b'"')
            }
            _ => None,
        };
        if declared.is_some() {
            text = &text[first_line.len()..];
        }
        for _ in 0..options.skip {
            let end = memchr::memchr(line_end, text).ok_or_else(|| {
                Error::data(format!("--skip {} passes over the whole file. Give a smaller number.", options.skip))
            })?;
            text = &text[end + 1..];
        }
        let with = |delimiter: u8| Self {
            layout: if delimiter == b' ' { Layout::Aligned } else { Layout::Delimited },
            delimiter: if delimiter == b' ' { b',' } else { delimiter },
            line_end,
            start: head.len() - text.len(),
            skipped_lines: u64::from(declared.is_some()) + options.skip as u64,
        };
        if let Some(delimiter) = options.delimiter.map(|mark| mark as u8).or(declared) {
            return Ok(with(delimiter));
        }
        if let Some(layout) = json::keys(text, line_end).map(Layout::JsonLines) {
            return Ok(Self { layout, ..with(b',') });
        }
        if matches!(text.trim_ascii_start(), [b'{' | b'[', rest @ ..] if matches!(rest.trim_ascii_start(), [b'{' | b'"', ..]))
        {
            return Err(Error::data("this is JSON, but not one object to a line. Save it as JSON Lines or CSV."));
        }
        Ok(best_split(text, line_end, &options.missing, with))
    }
}

/// Tries each delimiter on the first lines. The best makes rows of one width, and cells that are numbers.
fn best_split(text: &[u8], line_end: u8, missing: &Missing, with: impl Fn(u8) -> Dialect) -> Dialect {
    const LINES: usize = 200;
    const JUDGED_CELLS: usize = 400;
    let end = memchr::memchr_iter(line_end, text).nth(LINES).map_or(text.len(), |end| end + 1);
    let text = &text[..end];
    let judge = |delimiter: u8| {
        let sample = Sample::new(text, &with(delimiter), true);
        let (width, agreement) = sample.usual_width();
        let cells: Vec<_> = sample
            .lines
            .iter()
            .rev()
            .skip(usize::from(sample.lines.len() > 20))
            .flat_map(|&line| sample.cells(line))
            .take(JUDGED_CELLS)
            .collect();
        let numbers = cells.iter().filter(|cell| numbers::is_number(cell)).count() as f64 / cells.len() as f64;
        let is_one_name = sample.lines.first().is_some_and(|line| line.width() == 1)
            && sample.lines.iter().skip(1).all(|line| line.width() <= width);
        // Spaces also stand between words, so they must split out numbers under more than one name.
        let is_prose = delimiter == b' '
            && (numbers == 0.0
                || is_one_name
                    && sample
                        .lines
                        .iter()
                        .take(3)
                        .all(|&line| sample.cells(line).take(1).all(|cell| !numbers::is_number(&cell)))
                    && width == 2);
        (width > 1 && !is_prose)
            .then_some((delimiter, agreement + numbers / 2.0 - if delimiter == b' ' { 0.2 } else { 0.0 }))
    };
    // Of equal scores the last wins: a comma beside any of the others is a decimal mark.
    let scores = b" ,|;\t"
        .iter()
        .filter(|&&delimiter| memchr::memchr(delimiter, text).is_some())
        .filter_map(|&delimiter| judge(delimiter));
    match scores.max_by(|a, b| a.1.total_cmp(&b.1)) {
        Some((delimiter, _))
            if !b", ".contains(&delimiter)
                || !is_one_column_of_numbers(&Sample::new(text, &with(NO_DELIMITER), true), delimiter, missing) =>
        {
            with(delimiter)
        }
        _ => with(NO_DELIMITER),
    }
}

/// One name above cells such as `2,5` or `1 200`.
fn is_one_column_of_numbers(sample: &Sample, mark: u8, missing: &Missing) -> bool {
    let mut cells = sample.rows(0).flatten();
    cells.next().is_some_and(|name| !name.iter().any(|byte| [mark, b'#'].contains(byte)) && !numbers::is_number(&name))
        && cells.all(|cell| numbers::is_number(&cell) || missing.matches(&cell))
}

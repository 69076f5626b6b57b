//! Aligned columns and JSON Lines, rewritten line for line as comma-separated text.

use std::ops::Range;

use indexmap::IndexSet;

use super::{json, scan::index::PAD};

#[derive(Debug, Clone, PartialEq)]
pub enum Layout {
    Delimited,
    /// Cells are separated by runs of spaces and tabs.
    Aligned,
    /// One object a line; these keys are the columns.
    JsonLines(IndexSet<String>),
}

/// Which line, counted from 0, could not be rewritten, and why.
pub struct BadLine(pub u64, pub String);

impl Layout {
    /// Whether a cell can hold a line break.
    pub fn has_quoted_breaks(&self) -> bool {
        *self == Self::Delimited
    }

    /// The whole `lines` as a padded buffer of delimited text, and where in it they lie.
    pub fn rewrite(&self, lines: &[u8]) -> Result<(Vec<u8>, Range<usize>), BadLine> {
        let mut text = Vec::with_capacity(lines.len() + 2 * PAD);
        text.resize(PAD, b'\n');
        let lines = if matches!(self, Self::JsonLines(_)) { json::strict(lines) } else { lines.into() };
        let (mut values, mut start) = (Vec::new(), 0);
        let unended = lines.last().is_some_and(|&last| last != b'\n').then_some(lines.len());
        for (number, end) in (0..).zip(memchr::memchr_iter(b'\n', &lines).chain(unended)) {
            let line = &lines[start..end];
            match self {
                Self::Delimited => text.extend(line),
                Self::Aligned => write_aligned(&mut text, line),
                Self::JsonLines(_) if line.trim_ascii().is_empty() => {}
                Self::JsonLines(keys) => json::read_values(line, keys, &mut values)
                    .and_then(|()| write_json(&mut text, &values))
                    .map_err(|error| BadLine(number, format!("this is not one whole JSON object ({error})")))?,
            }
            text.push(b'\n');
            start = end + 1;
        }
        let end = text.len();
        text.resize(end + PAD, 0);
        Ok((text, PAD..end))
    }
}

/// Appends `cell` in quotes, with its own quotes doubled.
pub fn write_quoted(text: &mut Vec<u8>, cell: &[u8]) {
    text.push(b'"');
    for piece in cell.split_inclusive(|&byte| byte == b'"') {
        text.extend(piece.iter().chain(piece.last().filter(|&&last| last == b'"')));
    }
    text.push(b'"');
}

/// Appends a value that its format declares. A number such as `1.234` gets a fourth decimal, so
/// that its point is never taken for a thousands mark.
pub fn write_typed(text: &mut Vec<u8>, value: &str) {
    text.extend(value.as_bytes());
    text.extend(looks_grouped(value.as_bytes()).then_some(b'0'));
}

/// `cell` without the decimal that [`write_typed`] may have added.
pub fn untyped(cell: &[u8]) -> &[u8] {
    cell.strip_suffix(b"0").filter(|value| looks_grouped(value)).unwrap_or(cell)
}

fn looks_grouped(value: &[u8]) -> bool {
    // The place of the point is tested first, as it is the one thing that a column's values tend to share.
    matches!(value, [.., b'.', _, _, _])
        && matches!(value.strip_prefix(b"-").unwrap_or(value), [b'1'..=b'9', middle @ .., _, _, b'0'..=b'9', _] if middle.len() < 3)
        && !value.iter().any(|byte| byte.eq_ignore_ascii_case(&b'e'))
}

fn write_aligned(text: &mut Vec<u8>, line: &[u8]) {
    let mut rest = line.trim_ascii();
    while !rest.is_empty() {
        let ends_quoted = |&at: &usize| rest[at - 1] == b'"' && rest.get(at).is_none_or(u8::is_ascii_whitespace);
        let quoted = if rest[0] == b'"' { (2..=rest.len()).find(ends_quoted) } else { None };
        let (cell, later) =
            rest.split_at(quoted.or_else(|| rest.iter().position(u8::is_ascii_whitespace)).unwrap_or(rest.len()));
        if cell.iter().any(|byte| b",\"".contains(byte)) {
            write_quoted(text, &super::scan::index::content(cell));
        } else {
            text.extend(cell);
        }
        rest = later.trim_ascii_start();
        text.extend((!rest.is_empty()).then_some(b','));
    }
}

fn write_json(text: &mut Vec<u8>, values: &[&str]) -> serde_json::Result<()> {
    for (index, &value) in values.iter().enumerate() {
        text.extend((index > 0).then_some(b','));
        match value.as_bytes() {
            b"null" => text.extend(b"\"\""),
            [b'"', ..] if !value.contains('\\') => text.extend(value.as_bytes()),
            [b'"', ..] => write_quoted(text, serde_json::from_str::<String>(value)?.replace('\n', " ").as_bytes()),
            [b'[' | b'{', ..] => write_quoted(text, value.as_bytes()),
            _ => write_typed(text, value),
        }
    }
    Ok(())
}

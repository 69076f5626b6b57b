//! Aligned columns and JSON Lines, rewritten line for line as comma-separated text.

use std::{borrow::Cow, ops::Range};

use indexmap::{IndexMap, IndexSet};
use serde_json::value::RawValue;

use super::scan::index::PAD;

#[derive(Debug, Clone, PartialEq)]
pub enum Layout {
    Delimited,
    /// Cells are separated by runs of spaces and tabs.
    Aligned,
    /// One object a line; these keys are the columns.
    JsonLines(IndexSet<String>),
}

type Object<'a> = IndexMap<Cow<'a, str>, &'a RawValue>;

/// Which line, counted from 0, could not be rewritten, and why.
pub struct BadLine(pub u64, pub String);

impl Layout {
    /// JSON Lines, if the first line of `head` is an object. Its columns are the keys that `head` shows.
    pub fn json_lines(head: &[u8], line_end: u8) -> Option<Self> {
        let keys = |line: &[u8]| {
            Some(
                serde_json::from_slice::<Object<'_>>(&strict_json(line))
                    .ok()?
                    .into_keys()
                    .map(Cow::into_owned)
                    .collect::<Vec<_>>(),
            )
        };
        let mut objects = head.trim_ascii_start().split(|&byte| byte == line_end).map(keys);
        Some(Self::JsonLines(objects.next()??.into_iter().chain(objects.flatten().flatten()).collect()))
    }

    /// Whether a cell can hold a line break.
    pub fn has_quoted_breaks(&self) -> bool {
        *self == Self::Delimited
    }

    /// The whole `lines` as a padded buffer of delimited text, and where in it they lie.
    pub fn rewrite(&self, lines: &[u8]) -> Result<(Vec<u8>, Range<usize>), BadLine> {
        let mut text = Vec::with_capacity(lines.len() + 2 * PAD);
        text.resize(PAD, b'\n');
        for (number, line) in (0..).zip(lines.split_inclusive(|&byte| byte == b'\n')) {
            match self {
                Self::Delimited => text.extend(line.strip_suffix(b"\n").unwrap_or(line)),
                Self::Aligned => write_aligned(&mut text, line),
                Self::JsonLines(_) if line.trim_ascii().is_empty() => {}
                Self::JsonLines(keys) => write_object(&mut text, line, keys)
                    .map_err(|error| BadLine(number, format!("this is not one whole JSON object ({error})")))?,
            }
            text.push(b'\n');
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
    if matches!(value.trim_start_matches('-').as_bytes(), [b'1'..=b'9', middle @ .., b'.', _, b'0'..=b'9', _] if middle.len() < 3 && !value.contains(['e', 'E']))
    {
        text.push(b'0');
    }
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

/// Python writes `NaN` and `Infinity`, which JSON lacks.
fn strict_json(line: &[u8]) -> Cow<'_, [u8]> {
    const WORDS: [(&[u8], &[u8]); 2] = [(b"NaN", b"null"), (b"Infinity", b"1e999")];
    if WORDS.iter().all(|(word, _)| memchr::memmem::find(line, word).is_none()) {
        return line.into();
    }
    let (mut strict, mut rest, mut in_string) = (Vec::new(), line, false);
    while let [first, ..] = rest {
        let plain = &rest[..if *first == b'\\' { rest.len().min(2) } else { 1 }];
        let (taken, written) =
            WORDS.into_iter().find(|(word, _)| !in_string && rest.starts_with(word)).unwrap_or((plain, plain));
        strict.extend(written);
        (in_string, rest) = (in_string != (*first == b'"'), &rest[taken.len()..]);
    }
    strict.into()
}

fn write_object(text: &mut Vec<u8>, line: &[u8], keys: &IndexSet<String>) -> serde_json::Result<()> {
    let line = strict_json(line);
    let object: Object<'_> = serde_json::from_slice(&line)?;
    for (index, key) in keys.iter().enumerate() {
        text.extend((index > 0).then_some(b','));
        match object.get(key.as_str()).map_or("null", |value| value.get()) {
            "null" => text.extend(b"\"\""),
            string if string.starts_with('"') => {
                write_quoted(text, serde_json::from_str::<String>(string)?.replace('\n', " ").as_bytes())
            }
            nested if nested.starts_with(['[', '{']) => write_quoted(text, nested.as_bytes()),
            plain => write_typed(text, plain),
        }
    }
    Ok(())
}

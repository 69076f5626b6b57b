//! A column of plain decimals to `f64`, correctly rounded, four cells at a time.

use super::{
    index::Cells,
    vector::{Bytes, dispatch},
};

/// Parses one column into `numbers`. The rows of cells that need the general parser are put in `declined`.
pub fn parse_column(cells: &Cells<'_>, column: usize, point: u8, numbers: &mut [f64], declined: &mut Vec<usize>) {
    let ends_in_return = || cells.spans(column).next().is_some_and(|span| cells.text[span.end - 1] == b'\r');
    if cells.has_quotes || ends_in_return() {
        dispatch!(parse_trimmed(cells, column, point, numbers, declined));
    } else {
        dispatch!(parse_bare(cells, column, point, numbers, declined));
    }
}

#[inline(always)]
fn parse_bare(
    bytes: impl Bytes,
    cells: &Cells<'_>,
    column: usize,
    point: u8,
    numbers: &mut [f64],
    declined: &mut Vec<usize>,
) {
    parse::<false>(bytes, cells, column, point, numbers, declined);
}

#[inline(always)]
fn parse_trimmed(
    bytes: impl Bytes,
    cells: &Cells<'_>,
    column: usize,
    point: u8,
    numbers: &mut [f64],
    declined: &mut Vec<usize>,
) {
    parse::<true>(bytes, cells, column, point, numbers, declined);
}

#[inline(always)]
fn parse<const TRIM: bool>(
    bytes: impl Bytes,
    cells: &Cells<'_>,
    column: usize,
    point: u8,
    numbers: &mut [f64],
    declined: &mut Vec<usize>,
) {
    let (text, ends) = (cells.text, cells.ends.get(column..).unwrap_or_default());
    let ((groups, last_rows), (targets, last_targets)) = (cells.rows.as_chunks::<4>(), numbers.as_chunks_mut::<4>());
    for (group, (rows, target)) in groups.iter().zip(targets).enumerate() {
        let failed;
        (*target, failed) = four::<TRIM>(bytes, text, ends, *rows, point);
        if failed != 0 {
            declined.extend((0..4).filter(|lane| failed >> lane & 1 == 1).map(|lane| 4 * group + lane));
        }
    }
    if let Some(last) = last_rows.len().checked_sub(1) {
        let (values, failed) =
            four::<TRIM>(bytes, text, ends, std::array::from_fn(|lane| last_rows[lane.min(last)]), point);
        last_targets.iter_mut().zip(values).for_each(|(target, value)| *target = value);
        declined.extend((0..=last).filter(|lane| failed >> lane & 1 == 1).map(|lane| 4 * groups.len() + lane));
    }
}

#[inline(always)]
fn four<const TRIM: bool>(bytes: impl Bytes, text: &[u8], ends: &[u32], rows: [u32; 4], point: u8) -> ([f64; 4], u32) {
    let mut spans = [(0, 0); 4];
    for (span, row) in spans.iter_mut().zip(rows) {
        let mut end = ends[row as usize + 1] as usize;
        let mut start = ends[row as usize] as usize + 1;
        if TRIM {
            end -= usize::from(text[end - 1] == b'\r');
            let quotes = usize::from((text[start] == b'"') & (text[end - 1] == b'"'));
            (start, end) = (start + quotes, end - quotes);
        }
        *span = (end, end.wrapping_sub(start));
    }
    bytes.four_decimals(text, spans, point)
}

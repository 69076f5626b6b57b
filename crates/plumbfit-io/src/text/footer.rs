//! The row of sums that a spreadsheet's table often ends in, which would outweigh all the others in a fit.

use super::scan::index::content;

const LABELS: [&str; 4] = ["total", "totals", "grand total", "sum"];

/// How much of a file's end is looked at. Its last chunk always has that much.
pub const TAIL_BYTES: usize = 16 << 10;

/// Whether the first of a row's cells that is not empty calls it a total.
pub fn is_total(mut cells: impl Iterator<Item = impl AsRef<[u8]>>) -> bool {
    cells.find(|cell| !cell.as_ref().is_empty()).is_some_and(|first| {
        let first = first.as_ref().strip_suffix(b":").unwrap_or(first.as_ref());
        LABELS.iter().any(|label| label.as_bytes().eq_ignore_ascii_case(first))
    })
}

/// Where the last of `rows` begins, if it is called a total and none just before it is.
pub fn total_row(rows: &[u8], delimiter: u8) -> Option<usize> {
    let is_filler = |byte: &u8| *byte == delimiter || byte.is_ascii_whitespace();
    let start_of_row = |at: usize| memchr::memrchr(b'\n', &rows[..at]).map_or(0, |end| end + 1);
    let last = start_of_row(rows.iter().rposition(|byte| !is_filler(byte))?);
    let is_total = |row: &[u8]| is_total(row.split(|&byte| byte == delimiter).map(content));
    let others = &rows[start_of_row(rows.len().saturating_sub(TAIL_BYTES)).min(last)..last];
    (is_total(&rows[last..]) && !others.split(|&byte| byte == b'\n').any(is_total)).then_some(last)
}

//! The row of sums that a spreadsheet's table often ends in, which would outweigh all the others in a fit.

use super::index::content;

const LABELS: [&str; 4] = ["total", "totals", "grand total", "sum"];

/// Where the last of `rows` begins, if its first cell calls it a total and no other row's does.
pub fn total_row(rows: &[u8], delimiter: u8) -> Option<usize> {
    let is_filler = |byte: &u8| *byte == delimiter || byte.is_ascii_whitespace();
    let last = rows[..rows.iter().rposition(|byte| !is_filler(byte))?]
        .iter()
        .rposition(|&byte| byte == b'\n')
        .map_or(0, |end| end + 1);
    let is_total = |row: &[u8]| {
        let first = row.split(|&byte| byte == delimiter).map(content).find(|cell| !cell.is_empty()).unwrap_or_default();
        LABELS.iter().any(|label| label.as_bytes().eq_ignore_ascii_case(first.strip_suffix(b":").unwrap_or(&first)))
    };
    (last > 0 && is_total(&rows[last..]) && !rows[..last].split(|&byte| byte == b'\n').any(is_total)).then_some(last)
}

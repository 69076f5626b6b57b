//! What separates a file's cells and rows.

use super::layout::Layout;

#[derive(Debug, Clone)]
pub struct Dialect {
    pub layout: Layout,
    /// Of the text once `layout` has rewritten it.
    pub delimiter: u8,
    /// `\n`, also after `\r`; or `\r` alone.
    pub line_end: u8,
    /// The bytes and lines that a byte-order mark, a `sep=` line and `--skip` take.
    pub start: usize,
    pub skipped_lines: u64,
}

impl Dialect {
    pub fn unify_line_ends(&self, text: &mut [u8]) {
        if self.line_end == b'\r' {
            text.iter_mut().for_each(|byte| *byte = if *byte == b'\r' { b'\n' } else { *byte });
        }
    }

    /// Whether a row holds nothing. A lone `""` is a missing value, as writers of one column spell
    /// it, and a JSON object with only nulls is still a row.
    #[inline(always)]
    pub fn is_empty(&self, row: &[u8]) -> bool {
        let is_filler =
            |&byte: &u8| byte == self.delimiter || byte.is_ascii_whitespace() || byte == b'"' || byte == 0x1a;
        let has_cell = || {
            !row.contains(&self.delimiter)
                || matches!(self.layout, Layout::JsonLines(_))
                || row.windows(3).any(|three| three == b"\"\"\"")
        };
        row.first().is_none_or(|&first| first <= b'"' || first == self.delimiter)
            && row.iter().all(is_filler)
            && !(row.contains(&b'"') && has_cell())
    }

    /// The decimal mark that goes with the separator.
    pub fn usual_point(&self) -> Option<char> {
        if self.delimiter == b';' { Some(',') } else { (!self.allows_commas()).then_some('.') }
    }

    /// Whether a bare cell can hold a comma.
    pub fn allows_commas(&self) -> bool {
        self.delimiter != b',' || self.layout == Layout::Aligned
    }
}

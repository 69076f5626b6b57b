//! The sizes past which a file is refused, before time or memory is spent on it.

/// The bytes in one row of text, line breaks inside quotes included.
pub const ROW_BYTES: usize = 32 << 20;

/// The columns of a text file.
pub const COLUMNS: usize = 1_000_000;

/// The cells in the rectangle that a worksheet's contents span.
pub const SHEET_CELLS: u64 = 100_000_000;

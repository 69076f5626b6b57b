//! One opened file, of any format.

use std::{fmt::Display, io, panic};

use plumbfit::{
    Error, Result,
    source::{Parts, Positions, Request, Schema},
};

pub trait Table: Send {
    fn schema(&self) -> &Schema;

    fn expected_rows(&self) -> Option<u64>;

    /// Whether the file shows what a column holds. One with only missing cells does not.
    fn knows_kind(&self, _column: usize) -> bool {
        true
    }

    fn has_decimal_commas(&self) -> bool {
        false
    }

    /// A choice that was made in opening it, which could be why a column is not found.
    fn caveat(&self) -> Option<&str> {
        None
    }

    /// That of a column of amounts.
    fn currency(&self, _column: usize) -> Option<char> {
        None
    }

    fn scan<'a>(self: Box<Self>, name: &'a str, request: &'a Request, positions: Positions) -> Result<Parts<'a>>;
}

/// A failure to read. The decompressors report bad data as errors that no system call gave.
pub fn unreadable(name: &str, error: &io::Error) -> Error {
    if error.raw_os_error().is_some() { Error::io(name, error) } else { damaged(name, error) }
}

pub fn damaged(name: &str, why: impl Display) -> Error {
    Error::data(format!("the file is cut off or damaged ({why}). Get a whole copy of it.")).at(name)
}

/// Runs another crate's decoder. On some damaged files they panic, which is then the file's fault too.
pub fn guarded<T, E: Display>(name: &str, decoder: impl FnOnce() -> Result<T, E>) -> Result<T> {
    match panic::catch_unwind(panic::AssertUnwindSafe(decoder)) {
        Ok(result) => result.map_err(|error| damaged(name, error)),
        Err(_) => Err(damaged(name, "it cannot be decoded")),
    }
}

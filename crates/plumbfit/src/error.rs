//! What can go wrong, in words for the user.

use std::{fmt, io};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. Its message says what went wrong, where, and what to do.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// Whose mistake an [`Error`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// A mistake in the formula or the options that shows without any data.
    Usage,
    /// The data cannot be read as asked, or the model cannot be fitted to it.
    Data,
    /// A model file is damaged, or comes from a newer release.
    Model,
    /// The operating system refused.
    Io(io::ErrorKind),
    /// The [`Monitor`](crate::Monitor) asked to stop.
    Interrupted,
}

impl Error {
    /// An error of any kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// An error of kind [`ErrorKind::Usage`].
    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    /// An error of kind [`ErrorKind::Data`].
    pub fn data(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    /// The operating system's refusal to read or write `place`.
    pub fn io(place: impl fmt::Display, error: &io::Error) -> Self {
        Self::new(ErrorKind::Io(error.kind()), format!("{place}: {error}"))
    }

    /// An error of kind [`ErrorKind::Interrupted`].
    pub fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    /// Puts a file name or a line in front of the message.
    #[must_use]
    pub fn at(self, place: impl fmt::Display) -> Self {
        Self::new(self.kind, format!("{place}: {}", self.message))
    }

    /// Whose mistake this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

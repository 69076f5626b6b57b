//! Results of [`plumbfit`], laid out for people: as text for a terminal, and as HTML for a notebook.

mod figures;
mod fit;
mod sheet;

pub use sheet::{Sheet, printable};

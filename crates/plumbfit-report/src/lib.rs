//! Results of [`plumbfit`], laid out for people: as text for a terminal, and as HTML for a notebook or a page.

mod comparison;
mod digits;
mod figure;
mod findings;
mod fit;
mod groups;
mod page;
mod sheet;
mod tuning;

pub use findings::{Findings, notes_of, plot_errors};
pub use sheet::{Sheet, printable};

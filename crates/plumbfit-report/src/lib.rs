//! Results of [`plumbfit`], laid out for people: as text for a terminal, and as HTML for a notebook.

mod figures;
mod fit;
mod plot;
mod sheet;
mod tuning;

pub use plot::{plot_descent, plot_errors};
pub use sheet::{Sheet, printable};

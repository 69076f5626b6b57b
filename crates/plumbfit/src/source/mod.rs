//! Where rows come from.
//!
//! A [`Source`] hands out [`Part`]s in order, and threads read them independently. Where a part
//! begins never depends on the number of threads, so neither does any bit of a result.

mod arrow;
mod batch;
pub(crate) mod cluster;
mod labels;
mod matrix;
mod numbered;
mod numbers;
mod schema;
mod sparse;
pub(crate) mod spellings;
mod subset;
mod table;

pub use arrow::{ArrowPart, Batches, arrow_parts};
pub use batch::Batch;
pub use labels::{Labels, Missing, decode};
pub use matrix::Matrix;
pub(crate) use numbered::{Numbered, number};
pub(crate) use numbers::Numbers;
pub use schema::{Column, Kind, Positions, Schema};
pub use sparse::Sparse;
pub(crate) use subset::{Aside, Subset};
pub use table::Table;

use crate::{Note, Result};

/// A table that can be read in parts.
pub trait Source: Sync {
    /// What to call the table in messages.
    fn name(&self) -> String;

    /// Its columns.
    fn schema(&self) -> &Schema;

    /// About how many rows it has, if that is known.
    fn expected_rows(&self) -> Option<u64>;

    /// Whether [`Self::scan`] may be called more than once.
    fn is_repeatable(&self) -> bool {
        true
    }

    /// What the user should know about how the table was read.
    fn notes(&self) -> Vec<Note> {
        Vec::new()
    }

    /// Whether it spells numbers with a decimal comma, so that `1.200` in later data may well be a thousand.
    fn has_decimal_commas(&self) -> bool {
        false
    }

    /// The machines that hold its rows, if this one does not. Passes then run there, and [`Self::scan`] may fail.
    fn cluster(&self) -> Option<&dyn cluster::Cluster> {
        None
    }

    /// Begins a pass over the columns of `request`.
    fn scan<'a>(&'a self, request: &'a Request) -> Result<Parts<'a>>;
}

/// The parts of a source, in order. Only one thread at a time advances this, so heavy work belongs in [`Part::read`].
pub type Parts<'a> = Box<dyn Iterator<Item = Result<Box<dyn Part + 'a>>> + Send + 'a>;

/// A run of consecutive rows.
pub trait Part: Send {
    /// How many rows it has. If this is asked, it is before any is read.
    fn count(&mut self) -> Result<u64>;

    /// Writes the next rows into the empty `batch`, at most [`Request::block_rows`], and returns how many. Zero is the end.
    fn read(&mut self, batch: &mut Batch) -> Result<usize>;

    /// Where a row of the last batch stands, as in `sales.csv, line 12`.
    fn locate(&self, row: usize) -> String;
}

/// The columns that a pass needs, in the order that a [`Batch`] holds them.
#[derive(Debug, Clone)]
pub struct Request {
    /// Columns to read as numbers.
    pub numbers: Vec<Column>,
    /// Columns to read as the levels of a factor.
    pub labels: Vec<Column>,
    /// Columns to pass through unchanged.
    pub copies: Vec<String>,
    /// The spellings of a missing value.
    pub missing: Missing,
    /// The most rows in a batch.
    pub block_rows: usize,
    /// How many rows make the work on a part outweigh the cost of starting and merging it.
    pub part_rows: usize,
    /// About the most rows in a part, where each makes much output.
    pub most_part_rows: usize,
}

impl Request {
    /// How many rows to put in each part of `total` rows that are already in memory.
    pub fn rows_per_part(&self, total: Option<usize>) -> usize {
        const CELLS: usize = 1 << 19;
        let width = (self.numbers.len() + self.labels.len() + self.copies.len()).max(1);
        let wanted = self.part_rows.max(CELLS / width).min(self.most_part_rows).max(1);
        // A few parts share out evenly among the usual numbers of cores only if they are a power of two.
        let rows = total.filter(|&total| total < 64 * wanted).map_or(wanted, |total| {
            let pays_second_thread = total * width >= CELLS / 8 && total >= self.part_rows / 2;
            total.div_ceil(total.div_ceil(wanted).next_power_of_two().max(1 + usize::from(pays_second_thread)))
        });
        rows.max(1).next_multiple_of(self.block_rows)
    }
}

//! Rows that stay on other machines.

use crate::Result;

/// The machines that hold the partitions of a table. Each job must meet the same rows.
pub trait Cluster: Sync {
    /// How many rows the table has.
    fn rows(&self) -> Result<u64>;

    /// The [combination](crate::cluster::combine) of every partition's [`work`](crate::cluster::work), each counted once.
    fn run(&self, job: Job<'_>) -> Result<Vec<u8>>;
}

/// One pass over the partitions.
#[derive(Debug, Clone, Copy)]
pub struct Job<'a> {
    /// What [`work`](crate::cluster::work) and [`combine`](crate::cluster::combine) take. They trust it, as a worker does its driver.
    pub bytes: &'a [u8],
    /// The only columns that it reads.
    pub columns: &'a [&'a str],
    /// Whether [`first_row`](crate::cluster::Partition::first_row) matters to it.
    pub needs_positions: bool,
}

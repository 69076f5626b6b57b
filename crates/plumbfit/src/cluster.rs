//! Fits on other machines.
//!
//! Every pass of a fit is a *job*: bytes that say what to add up. A [`Cluster`] has each partition do the job with
//! [`work`], and the answers merged with [`combine`] in any tree that keeps their order. No rows travel.
//!
//! ```
//! use plumbfit::{Control, Result, cluster::*, source::{Source, Table}};
//!
//! /// Two partitions that happen to be at hand.
//! struct Halves<'a>([Table<'a>; 2]);
//!
//! impl Cluster for Halves<'_> {
//!     fn rows(&self) -> Result<u64> {
//!         Ok(4)
//!     }
//!
//!     fn run(&self, Job { bytes: job, .. }: Job<'_>) -> Result<Vec<u8>> {
//!         let first = work(job, &self.0[0], Partition { index: 0, first_row: 0 }, Control::default())?;
//!         let second = work(job, &self.0[1], Partition { index: 1, first_row: 2 }, Control::default())?;
//!         combine(job, &[first, second])
//!     }
//! }
//!
//! let half = |x, y| Table::new().numbers("x", x).numbers("y", y);
//! let halves = Halves([half(&[1.0, 2.0], &[3.0, 5.0]), half(&[3.0, 4.0], &[7.0, 9.0])]);
//! let model = plumbfit::fit("y ~ x", &Remote::new(halves.0[0].schema().clone(), &halves))?;
//! assert_eq!(model.report().coefficient("x").unwrap().estimate, Some(2.0));
//! # Ok::<(), plumbfit::Error>(())
//! ```

use std::ops::Deref;

pub use crate::source::cluster::{Cluster, Job};
use crate::{
    Control, Error, ErrorKind, Result,
    apply::{CountErrors, CountMistakes, LeaveOneOut},
    design::Tally,
    fitting::NameFolds,
    inference::{clusters::SumClusters, uneven::SumMeat},
    learn::Gather,
    models::likelihood::Differentiate,
    problem::ridge::LeaveEachOut,
    reduce::{Answer, Heading, Plan, Reduction, VERSION, decode, encode},
    source::{Parts, Request, Schema, Source},
    summary::{CountCells, SumNarrowGroups, Summarize},
};

/// Where a partition stands in its table.
#[derive(Debug, Clone, Copy)]
pub struct Partition {
    /// Its number, for messages.
    pub index: usize,
    /// How many rows come before it.
    pub first_row: u64,
}

/// The table that a cluster holds, as a [`Source`].
pub struct Remote<C> {
    schema: Schema,
    cluster: C,
}

impl<C> Remote<C> {
    /// `cluster` is a reference to one, or a box.
    pub fn new(schema: Schema, cluster: C) -> Self {
        Self { schema, cluster }
    }
}

impl<C: Deref<Target: Cluster + Sized> + Sync> Source for Remote<C> {
    fn name(&self) -> String {
        "the data".into()
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn expected_rows(&self) -> Option<u64> {
        None
    }

    fn cluster(&self) -> Option<&dyn Cluster> {
        Some(&*self.cluster)
    }

    fn scan<'a>(&'a self, _: &'a Request) -> Result<Parts<'a>> {
        Err(Error::usage(
            "this needs the rows themselves, and they stay on the cluster. Collect a sample of them for it.",
        ))
    }
}

enum Task<'a> {
    Work(&'a dyn Source, Partition, Control<'a>),
    Combine(Vec<&'a [u8]>),
}

/// One partition's answer to a job. A fault in its rows is an answer too, which becomes the error of the fit.
pub fn work(job: &[u8], rows: &dyn Source, partition: Partition, control: Control<'_>) -> Result<Vec<u8>> {
    dispatch(job, Task::Work(rows, partition, control))
}

/// The answer for the rows of all `answers`, which are in the order of their partitions. There may be none.
pub fn combine(job: &[u8], answers: &[impl AsRef<[u8]>]) -> Result<Vec<u8>> {
    dispatch(job, Task::Combine(answers.iter().map(AsRef::as_ref).collect()))
}

fn dispatch(job: &[u8], task: Task<'_>) -> Result<Vec<u8>> {
    let ([version, name], job) = decode::<Heading<'_>>(job)?;
    if version != VERSION {
        return Err(Error::usage(format!(
            "this worker has plumbfit {VERSION}, and the driver {version}. Install the same on both."
        )));
    }
    macro_rules! any_of {
        ($($reduction:ty),*) => {
            $(if name == <$reduction>::NAME {
                return perform::<$reduction>(job, task);
            })*
        };
    }
    any_of!(Summarize, Gather, CountCells, NameFolds, Differentiate, CountErrors, CountMistakes);
    any_of!(SumNarrowGroups, SumMeat, SumClusters, LeaveOneOut, LeaveEachOut);
    Err(Error::usage(format!("there is no job {name:?}")))
}

fn perform<R: Reduction>(job: &[u8], task: Task<'_>) -> Result<Vec<u8>> {
    let ((plan, reduction), _) = decode::<(Plan<'_>, R)>(job)?;
    let outcome = match task {
        Task::Work(rows, Partition { index, first_row }, control) => plan
            .pass(rows, first_row, control)
            .reduce(&reduction)
            .map_err(|error| error.at(format_args!("partition {index}"))),
        Task::Combine(answers) => answers.into_iter().try_fold(
            (reduction.empty(&plan.design), Tally::new(&plan.design)),
            |(mut total, mut tally), answer| {
                let (next, more) = decode::<Answer<R::Total>>(answer)?.0.map_err(Error::data)?;
                tally.add(&more);
                reduction.merge(&plan.design, &mut total, next).map(|()| (total, tally))
            },
        ),
    };
    let answer: Answer<R::Total> = match outcome {
        Err(error) if error.kind() != ErrorKind::Data => return Err(error),
        outcome => outcome.map_err(|error| error.to_string()),
    };
    Ok(encode(&answer))
}

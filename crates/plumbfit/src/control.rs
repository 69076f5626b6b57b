//! How work is run: on how many threads, and watched by whom. Nothing here changes a result.

use std::{
    num::NonZeroUsize,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use crate::{Error, Result};

/// Watches long work. It is called often and from every working thread, so it must be quick.
pub trait Monitor: Sync {
    /// A pass over the data has read this many rows, out of about `expected`.
    fn progress(&self, _rows: u64, _expected: Option<u64>) {}

    /// Whether to stop, with an error of kind [`Interrupted`](crate::ErrorKind::Interrupted).
    fn interrupted(&self) -> bool {
        false
    }
}

/// The means that a call may use.
#[derive(Clone, Copy, Default)]
pub struct Control<'a> {
    /// At most this many threads; by default, one per core.
    pub threads: Option<NonZeroUsize>,
    /// Who watches the work.
    pub monitor: Option<&'a dyn Monitor>,
}

impl Control<'_> {
    pub(crate) fn threads(&self) -> usize {
        // Asking the system reads several files, which would be most of a small fit's time.
        static CORES: OnceLock<NonZeroUsize> = OnceLock::new();
        let cores = || *CORES.get_or_init(|| thread::available_parallelism().unwrap_or(NonZeroUsize::MIN));
        self.threads.unwrap_or_else(cores).get()
    }

    /// Runs `job` for each index below `count`, on several threads if each takes long enough, by its
    /// `cost` in operations. The first error, by index, is returned.
    pub(crate) fn map<T: Send + Sync>(
        &self,
        count: usize,
        cost: usize,
        job: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let (next, results) = (AtomicUsize::new(0), (0..count).map(|_| OnceLock::new()).collect::<Vec<_>>());
        let work = || {
            for index in
                std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&index| index < count)
            {
                results[index].get_or_init(|| self.carry_on().and_then(|()| job(index)));
            }
        };
        thread::scope(|scope| {
            for _ in 1..if cost > 500_000 { self.threads().min(count) } else { 1 } {
                // If the system has no thread to spare, those that run do the work.
                let _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        results.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    pub(crate) fn carry_on(&self) -> Result<()> {
        if self.monitor.is_some_and(Monitor::interrupted) { Err(Error::interrupted()) } else { Ok(()) }
    }
}

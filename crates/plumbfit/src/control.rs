//! How work is run: on how many threads, and watched by whom. Nothing here changes a result.

use std::{
    num::NonZeroUsize,
    sync::{Mutex, OnceLock},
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

    /// The same, for work that is already one thread's share.
    pub(crate) fn alone(self) -> Self {
        Self { threads: Some(NonZeroUsize::MIN), ..self }
    }

    /// [`Self::each`] of the indices below `count`.
    pub(crate) fn map<T: Send + Sync>(
        &self,
        count: usize,
        cost: usize,
        job: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.each((0..count).collect(), cost, job)
    }

    /// Runs `job` for each of `items`, on several threads if each takes long enough, by its
    /// `cost` in operations. The first error, in their order, is returned.
    pub(crate) fn each<I: Send, T: Send + Sync>(
        &self,
        items: Vec<I>,
        cost: usize,
        job: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
        let queue = Mutex::new(items.into_iter().zip(&results));
        let next = || queue.lock().expect("taking an item does not panic").next();
        let work = || {
            while let Some((item, result)) = next() {
                result.get_or_init(|| self.carry_on().and_then(|()| job(item)));
            }
        };
        thread::scope(|scope| {
            for _ in 1..if cost > 500_000 { self.threads().min(results.len()) } else { 1 } {
                // If the system has no thread to spare, those that run do the work.
                let _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        drop(queue);
        results.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    pub(crate) fn carry_on(&self) -> Result<()> {
        if self.monitor.is_some_and(Monitor::interrupted) { Err(Error::interrupted()) } else { Ok(()) }
    }
}

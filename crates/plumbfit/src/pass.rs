//! The one driver: folds a source through a design, on all cores, in a fixed order.
//!
//! Each pass starts its own threads and joins them, so a process may fork between two passes.

use std::{
    collections::BTreeMap,
    panic::{self, AssertUnwindSafe},
    sync::{
        Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, Scope},
};

use crate::{
    Control, Error, OnMissing, Result,
    design::{Block, Design, Fault, Holdout, Split, Tally},
    kernel::Extent,
    source::{self, Missing, Part, Parts, Request, Source},
};

/// One reading of a source.
pub(crate) struct Pass<'a> {
    pub source: &'a dyn Source,
    pub design: &'a Design,
    pub request: Request,
    /// How incomplete rows are screened out. With `None`, every row comes through as it is.
    pub screen: Option<OnMissing>,
    /// How screened rows are sorted into segments.
    pub split: Option<Split>,
    /// Which of them are kept, if not all.
    pub holdout: Option<Holdout<'a>>,
    /// Whether its work asks where rows stand in the source. Dealt folds do so in any case.
    pub is_numbered: bool,
    /// The position of the source's first row, if it is a partition of a larger table.
    pub first_row: u64,
    pub control: Control<'a>,
}

/// Whether a pass goes on after a part.
#[derive(PartialEq)]
pub(crate) enum Flow {
    Continue,
    Stop,
}

/// The blocks of one part.
pub(crate) struct Blocks<'a, 'b> {
    pub pass: &'a Pass<'a>,
    part: &'b mut dyn Part,
    block: &'b mut Block<'a>,
    tally: Tally,
    extents: Vec<Extent>,
    stopped: &'b AtomicBool,
    count: usize,
}

impl<'a> Blocks<'a, '_> {
    /// The next block that has rows.
    pub fn next(&mut self) -> Result<Option<&mut Block<'a>>> {
        loop {
            // Asking can mean reading a clock, which would show in the time of a narrow block.
            if self.count.is_multiple_of(if self.pass.design.dense.len() < 100 { 32 } else { 1 }) {
                self.pass.control.carry_on()?;
            }
            self.count += 1;
            if self.stopped.load(Ordering::Relaxed) {
                return Err(Error::interrupted());
            }
            self.block.clear();
            self.block.rows = self.part.read(&mut self.block.batch)?;
            self.tally.read += self.block.rows as u64;
            self.tally.empty = self.block.batch.empty_rows;
            self.tally.remarks.append(&mut self.block.batch.notes);
            if self.block.rows == 0 {
                return Ok(None);
            }
            self.block.fill_levels(&mut self.tally.missing[self.pass.design.inputs().len()..]);
            match self.pass.screen {
                None => self.block.accept(),
                Some(on_missing) => self
                    .block
                    .screen(on_missing, self.pass.split, self.pass.holdout, &mut self.tally, &mut self.extents)
                    .map_err(|fault| self.locate(fault))?,
            }
            if self.block.rows > 0 {
                return Ok(Some(self.block));
            }
        }
    }

    /// How many rows the part has, without reading them.
    pub fn count(&mut self) -> Result<u64> {
        self.part.count()
    }

    /// Where a row of the last batch stands in the source.
    pub fn place(&self, original_row: usize) -> String {
        self.part.locate(original_row)
    }

    fn locate(&self, fault: Fault) -> Error {
        Error::data(fault.message).at(self.place(fault.row))
    }
}

impl<'a> Pass<'a> {
    pub fn new(
        source: &'a dyn Source,
        design: &'a Design,
        missing: &Missing,
        screen: Option<OnMissing>,
        control: Control<'a>,
    ) -> Self {
        let request = design.request(missing, None, source.expected_rows());
        Self { source, design, request, screen, split: None, holdout: None, is_numbered: false, first_row: 0, control }
    }

    #[must_use]
    pub fn split(self, split: Option<Split>) -> Self {
        Self { request: self.design.request(&self.request.missing, split, self.source.expected_rows()), split, ..self }
    }

    /// For work that goes over each column only once or twice, where starting a block would be much of the time.
    #[must_use]
    pub fn in_long_blocks(mut self) -> Self {
        let fitting = (16_384 / (self.design.dense.len() + self.design.families.len() + 1)).min(1_024);
        let needed = self.source.expected_rows().map_or(fitting, |rows| fitting.min(rows as usize));
        self.request.block_rows = self.request.block_rows.max(needed / 256 * 256);
        self
    }

    pub fn needs_positions(&self) -> bool {
        self.is_numbered
            || matches!(self.split.or(self.holdout.map(|holdout| holdout.split)), Some(Split::Dealt { .. }))
    }

    /// Runs `each_part` on any thread, with that thread's scratch, and `in_order` on its results in the order of the rows.
    /// Of several errors it returns the earliest.
    pub fn run<S, T: Send>(
        &'a self,
        new_scratch: impl Fn() -> S + Sync,
        each_part: impl Fn(&mut S, &mut Blocks<'a, '_>) -> Result<T> + Sync,
        in_order: impl FnMut(T) -> Result<Flow> + Send,
    ) -> Result<Tally> {
        let mut parts = self.source.scan(&self.request)?;
        if self.needs_positions() {
            parts = source::number(parts, self.first_row, |part| Box::new(part));
        }
        let run = Run {
            pass: self,
            new_scratch,
            each_part,
            queue: Mutex::new(Queue { parts: parts.peekable(), handed_out: 0, threads: 1 }),
            done: Mutex::new(Done { waiting: BTreeMap::new(), merged: 0, merging: false }),
            progress: Condvar::new(),
            total: Mutex::new(Total {
                in_order,
                tally: Tally { remarks: self.source.notes(), ..Tally::new(self.design) },
                failure: None,
            }),
            stopped: AtomicBool::new(false),
        };
        thread::scope(|scope| run.work(scope));
        let total = run.total.into_inner().unwrap_or_else(PoisonError::into_inner);
        total.failure.map_or(Ok(total.tally), Err)
    }
}

struct Run<'a, T, N, F, G> {
    pass: &'a Pass<'a>,
    new_scratch: N,
    each_part: F,
    queue: Mutex<Queue<'a>>,
    done: Mutex<Done<T>>,
    progress: Condvar,
    total: Mutex<Total<G>>,
    stopped: AtomicBool,
}

struct Queue<'a> {
    parts: std::iter::Peekable<Parts<'a>>,
    handed_out: usize,
    threads: usize,
}

struct Done<T> {
    /// Results that came ahead of their turn.
    waiting: BTreeMap<usize, Result<(T, Tally)>>,
    merged: usize,
    merging: bool,
}

struct Total<G> {
    in_order: G,
    tally: Tally,
    failure: Option<Error>,
}

/// A panic stops the run and is raised again when the threads join, so poison needs no second report.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a, S, T, N, F, G> Run<'a, T, N, F, G>
where
    T: Send,
    N: Fn() -> S + Sync,
    F: Fn(&mut S, &mut Blocks<'a, '_>) -> Result<T> + Sync,
    G: FnMut(T) -> Result<Flow> + Send,
{
    fn work<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            let (mut block, mut scratch) = (Block::new(self.pass.design, &self.pass.request), (self.new_scratch)());
            while let Some((index, part)) = self.take(scope) {
                self.finish(index, part.and_then(|part| self.read(part, &mut block, &mut scratch)));
            }
        }));
        if let Err(payload) = outcome {
            self.stop();
            panic::resume_unwind(payload);
        }
    }

    /// The next part. While more follow it, this also starts another thread.
    fn take<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) -> Option<(usize, Result<Box<dyn Part + 'a>>)> {
        let mut queue = lock(&self.queue);
        // Threads run only so far ahead of the slowest, which bounds the results in memory.
        let too_far = |done: &mut Done<T>| {
            queue.handed_out >= done.merged + 2 * queue.threads && !self.stopped.load(Ordering::Relaxed)
        };
        drop(self.progress.wait_while(lock(&self.done), too_far));
        if self.stopped.load(Ordering::Relaxed) {
            return None;
        }
        let part = queue.parts.next()?;
        queue.handed_out += 1;
        if part.is_err() {
            queue.parts = (Box::new(std::iter::empty()) as Parts<'a>).peekable();
        }
        if queue.threads < self.pass.control.threads() && queue.parts.peek().is_some() {
            // If the system has no thread to spare, those that run do the work.
            queue.threads += usize::from(thread::Builder::new().spawn_scoped(scope, || self.work(scope)).is_ok());
        }
        Some((queue.handed_out - 1, part))
    }

    fn read(&self, mut part: Box<dyn Part + 'a>, block: &mut Block<'a>, scratch: &mut S) -> Result<(T, Tally)> {
        block.restart();
        let mut blocks = Blocks {
            pass: self.pass,
            part: &mut *part,
            block,
            tally: Tally::new(self.pass.design),
            extents: Vec::new(),
            stopped: &self.stopped,
            count: 0,
        };
        Ok(((self.each_part)(scratch, &mut blocks)?, blocks.tally))
    }

    /// Files a result, then merges all whose turn has come, unless another thread is doing so.
    fn finish(&self, index: usize, result: Result<(T, Tally)>) {
        let mut done = lock(&self.done);
        done.waiting.insert(index, result);
        while !done.merging && !self.stopped.load(Ordering::Relaxed) {
            let turn = done.merged;
            let Some(result) = done.waiting.remove(&turn) else { return };
            done.merging = true;
            drop(done);
            self.merge(result);
            done = lock(&self.done);
            (done.merged, done.merging) = (turn + 1, false);
            self.progress.notify_all();
        }
    }

    fn merge(&self, result: Result<(T, Tally)>) {
        let mut total = lock(&self.total);
        let flow = result.and_then(|(value, tally)| {
            total.tally.add(&tally);
            (total.in_order)(value)
        });
        if let Some(monitor) = self.pass.control.monitor {
            monitor.progress(total.tally.read, self.pass.source.expected_rows());
        }
        if !matches!(flow, Ok(Flow::Continue)) {
            total.failure = flow.err();
            self.stop();
        }
    }

    fn stop(&self) {
        let _done = lock(&self.done);
        self.stopped.store(true, Ordering::Relaxed);
        self.progress.notify_all();
    }
}

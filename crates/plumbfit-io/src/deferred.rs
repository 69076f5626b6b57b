//! A whole small file as one part, so that the thread that reads it also opens it.

use plumbfit::{
    Result,
    source::{Batch, Part, Parts},
};

/// Up to this size, finding a file's dialect takes about as long as reading it.
pub const SMALL_BYTES: u64 = 256 << 10;

pub struct Deferred<'a, F> {
    scan: F,
    rest: Option<Parts<'a>>,
    current: Option<Box<dyn Part + 'a>>,
}

impl<'a, F: Fn() -> Result<Parts<'a>>> Deferred<'a, F> {
    pub fn new(scan: F) -> Self {
        Self { scan, rest: None, current: None }
    }
}

impl<'a, F: Fn() -> Result<Parts<'a>> + Send> Part for Deferred<'a, F> {
    fn count(&mut self) -> Result<u64> {
        (self.scan)()?.map(|part| part?.count()).sum()
    }

    fn read(&mut self, batch: &mut Batch) -> Result<usize> {
        let rest = match &mut self.rest {
            Some(rest) => rest,
            unopened => unopened.insert((self.scan)()?),
        };
        loop {
            let rows = self.current.as_mut().map_or(Ok(0), |part| part.read(batch))?;
            if rows > 0 {
                return Ok(rows);
            }
            self.current = None;
            let Some(next) = rest.next() else { return Ok(0) };
            self.current = Some(next?);
        }
    }

    fn locate(&self, row: usize) -> String {
        self.current.as_ref().expect("the last batch came from it").locate(row)
    }
}

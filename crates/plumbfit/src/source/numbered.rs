//! Tells each batch the position of its first row in the whole source.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use super::{Batch, Part, Parts};
use crate::{Error, Result};

/// Parts count their rows at the same time, and each passes the running total on to the next.
pub struct Numbered<'a> {
    part: Box<dyn Part + 'a>,
    relay: Option<(Receiver<u64>, SyncSender<u64>)>,
    /// The positions of the rows that are still to be read.
    rows: std::ops::Range<u64>,
}

pub fn number<'a>(
    parts: Parts<'a>,
    first_row: u64,
    wrap: impl Fn(Numbered<'a>) -> Box<dyn Part + 'a> + Send + 'a,
) -> Parts<'a> {
    let (first, mut receiver) = sync_channel(1);
    first.send(first_row).expect("the receiver is at hand");
    Box::new(parts.map(move |part| {
        let (to_next, next_receiver) = sync_channel(1);
        Ok(wrap(Numbered {
            relay: Some((std::mem::replace(&mut receiver, next_receiver), to_next)),
            part: part?,
            rows: 0..0,
        }))
    }))
}

impl Numbered<'_> {
    pub fn unread(&mut self) -> Result<std::ops::Range<u64>> {
        if let Some((from_previous, to_next)) = self.relay.take() {
            let count = self.part.count()?;
            // If the part before failed, its own error is the one that is reported.
            let first = from_previous.recv().map_err(|_| Error::interrupted())?;
            self.rows = first..first.saturating_add(count);
            // Nobody listens after the last part.
            let _ = to_next.send(self.rows.end);
        }
        Ok(self.rows.clone())
    }
}

impl Part for Numbered<'_> {
    fn count(&mut self) -> Result<u64> {
        self.unread().map(|rows| rows.end - rows.start)
    }

    fn read(&mut self, batch: &mut Batch) -> Result<usize> {
        let first = self.unread()?.start;
        let rows = self.part.read(batch)?;
        (batch.first_row, self.rows.start) = (first, first + rows as u64);
        Ok(rows)
    }

    fn locate(&self, row: usize) -> String {
        self.part.locate(row)
    }
}

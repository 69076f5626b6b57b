//! Cuts a file into chunks of whole rows.
//!
//! Threads read their bytes at the same time. Each then waits for the unfinished row that the
//! chunk before leaves over, so that it scans from a true row start: no join is guessed, and a
//! line break inside quotes can never pass for the end of a row.

use std::{
    io::{self, Read},
    ops::Range,
    sync::{
        Arc, Mutex, PoisonError,
        mpsc::{Receiver, SyncSender, sync_channel},
    },
};

use plumbfit::{Error, Result};

use super::dialect::Dialect;
use super::footer::TAIL_BYTES;
use super::scan::index::{self, PAD};
use crate::{
    input::{Disk, Input},
    limits,
    table::unreadable,
};

/// The room in front of a chunk's own bytes, which the row left over usually fits in.
const FRONT: usize = 16 << 10;

/// What one chunk tells the next.
struct Handover {
    unfinished: Vec<u8>,
    /// The line that `unfinished` begins on.
    line: u64,
}

/// Bytes that go back to a pool when dropped, since fresh pages cost as much as reading into them.
pub struct Buffer {
    pub bytes: Vec<u8>,
    pool: Arc<Mutex<Vec<Vec<u8>>>>,
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner).push(std::mem::take(&mut self.bytes));
    }
}

impl Buffer {
    /// Reads up to `len` bytes to the place after [`FRONT`], and returns how many there were.
    fn fill(&mut self, reader: &mut dyn Read, len: usize) -> io::Result<usize> {
        self.bytes = self.pool.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default();
        if self.bytes.len() <= FRONT + len + PAD {
            self.bytes = vec![0; FRONT + len + 1 + PAD];
        }
        let mut filled = 0;
        while filled < len {
            match reader.read(&mut self.bytes[FRONT + filled..FRONT + len]) {
                Ok(0) => break,
                Ok(read) => filled += read,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(filled)
    }
}

/// A stretch of a file, not yet cut at rows.
pub struct Chunk {
    buffer: Buffer,
    /// Where to read it from, unless it came from a stream and is read already.
    unread: Option<(Disk, u64)>,
    len: usize,
    is_last: bool,
    from_previous: Receiver<Handover>,
    to_next: SyncSender<Handover>,
}

/// Whole rows, each ending in `\n`, with [`PAD`] bytes around them.
pub struct Rows {
    pub buffer: Buffer,
    pub range: Range<usize>,
    pub first_line: u64,
    pub is_last: bool,
}

/// The chunks of `input` from byte `offset` on, which is the start of line `line`.
pub fn split(
    mut input: Input,
    mut offset: u64,
    line: u64,
    chunk_bytes: usize,
    name: &str,
) -> Result<impl Iterator<Item = Result<Chunk>> + Send> {
    if let Input::Stream(stream) = &mut input {
        io::copy(&mut stream.take(offset), &mut io::sink()).map_err(|error| unreadable(name, &error))?;
    }
    let (pool, (first, receiver)) = (Arc::default(), sync_channel(1));
    first.send(Handover { unfinished: Vec::new(), line }).expect("the receiver is at hand");
    let (mut receiver, mut ahead) = (Some(receiver), Vec::new());
    // A short end joins the chunk before it, so that the last rows are seen together.
    let most = chunk_bytes + chunk_bytes.min(TAIL_BYTES);
    Ok(std::iter::from_fn(move || {
        let (from_previous, (to_next, next_receiver)) = (receiver.take()?, sync_channel(1));
        let mut buffer = Buffer { bytes: Vec::new(), pool: Arc::clone(&pool) };
        let (unread, available) = match &mut input {
            Input::Disk(disk) => {
                (Some((disk.clone(), offset)), disk.len.saturating_sub(offset).min(most as u64) as usize)
            }
            Input::Stream(stream) => match buffer.fill(&mut (&ahead[..]).chain(stream), most) {
                Ok(len) => (None, len),
                Err(error) => return Some(Err(unreadable(name, &error))),
            },
        };
        let is_last = available < most;
        let len = if is_last { available } else { chunk_bytes };
        ahead = buffer.bytes.get(FRONT + len..FRONT + available).unwrap_or_default().to_vec();
        offset += len as u64;
        receiver = (!is_last).then_some(next_receiver);
        Some(Ok(Chunk { buffer, unread, len, is_last, from_previous, to_next }))
    }))
}

pub fn row_too_long(name: &str, line: u64) -> Error {
    let message =
        format!("this row is longer than {} MB. Look for a quote that is never closed.", limits::ROW_BYTES >> 20);
    Error::data(message).at(format_args!("{name}, line {line}"))
}

impl Chunk {
    pub fn into_rows(mut self, dialect: &Dialect, name: &str) -> Result<Rows> {
        if let Some((disk, offset)) = &self.unread
            && self.buffer.fill(&mut disk.at(*offset), self.len).map_err(|error| unreadable(name, &error))? < self.len
        {
            return Err(Error::data("the file became shorter while it was read").at(name));
        }
        let (text, mut range) = (&mut self.buffer.bytes, FRONT..FRONT + self.len);
        dialect.unify_line_ends(&mut text[range.clone()]);
        if self.is_last && (self.len == 0 || text[range.end - 1] != b'\n') {
            (text[range.end], range.end) = (b'\n', range.end + 1);
        }
        let (own_lines, has_quotes) = index::survey(text, range.clone());

        // If the chunk before failed, its own error is the one that is reported.
        let Handover { unfinished, line } = self.from_previous.recv().map_err(|_| Error::interrupted())?;
        if unfinished.len() + PAD > FRONT {
            text.splice(..0, std::iter::repeat_n(0, unfinished.len()));
            range = range.start + unfinished.len()..range.end + unfinished.len();
        }
        range.start -= unfinished.len();
        text[range.start..][..unfinished.len()].copy_from_slice(&unfinished);
        text[range.start - 1] = b'\n';
        let end = if dialect.layout.has_quoted_breaks() && (has_quotes || unfinished.contains(&b'"')) {
            index::end_of_rows(text, range.clone(), dialect.delimiter)
        } else {
            memchr::memrchr(b'\n', &text[range.clone()]).map_or(range.start, |at| range.start + at + 1)
        };
        let breaks = |bytes: &[u8]| memchr::memchr_iter(b'\n', bytes).count() as u64;
        let left_over = &text[end..range.end];
        let next_line = line + breaks(&unfinished) + own_lines - breaks(left_over);
        if left_over.len() > limits::ROW_BYTES {
            return Err(row_too_long(name, next_line));
        }
        if self.is_last && !left_over.is_empty() {
            return Err(Error::data("a quote opens in this row and is never closed. Close it, or remove it.")
                .at(format_args!("{name}, line {next_line}")));
        }
        // Nobody listens after the last chunk, or once the pass has stopped.
        let _ = self.to_next.send(Handover { unfinished: left_over.to_vec(), line: next_line });
        // A table without rows gets an empty last line, which is not the user's.
        let end = if self.len == 0 { range.start } else { end };
        Ok(Rows { buffer: self.buffer, range: range.start..end, first_line: line, is_last: self.is_last })
    }
}

//! A file's or a pipe's bytes, decompressed and in an ASCII-compatible encoding.

use std::{
    fs::File,
    io::{self, Cursor, Read},
    path::Path,
    sync::Arc,
};

pub type Stream = Box<dyn Read + Send>;

/// Bytes that any thread can read at any offset.
#[derive(Clone)]
pub struct Disk {
    file: Arc<File>,
    pub len: u64,
}

impl Disk {
    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self { len: file.metadata()?.len(), file: Arc::new(file) })
    }

    /// Copies `stream` to an unnamed temporary file.
    pub fn spool(stream: &mut dyn Read) -> io::Result<Self> {
        let mut file = tempfile::tempfile()?;
        io::copy(stream, &mut file)?;
        Self::new(file)
    }

    pub fn at(&self, offset: u64) -> DiskReader {
        DiskReader { disk: self.clone(), offset }
    }
}

/// A cursor of its own, where a cloned `File` would share one.
pub struct DiskReader {
    disk: Disk,
    offset: u64,
}

impl Read for DiskReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let read = std::os::unix::fs::FileExt::read_at(&*self.disk.file, buffer, self.offset)?;
        #[cfg(windows)]
        let read = std::os::windows::fs::FileExt::seek_read(&*self.disk.file, buffer, self.offset)?;
        self.offset += read as u64;
        Ok(read)
    }
}

impl io::Seek for DiskReader {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        let offset = match to {
            io::SeekFrom::Start(offset) => Some(offset),
            io::SeekFrom::End(step) => self.disk.len.checked_add_signed(step),
            io::SeekFrom::Current(step) => self.offset.checked_add_signed(step),
        };
        self.offset = offset.ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(self.offset)
    }
}

pub enum Input {
    Disk(Disk),
    Stream(Stream),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Parquet,
    ArrowFile,
    ArrowStream,
    Workbook,
}

impl Input {
    /// Opens a file, a named pipe, or for `-` standard input.
    pub fn open(path: &Path) -> io::Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::Stream(Box::new(io::stdin())));
        }
        let file = File::open(path)?;
        Ok(if file.metadata()?.is_file() { Self::Disk(Disk::new(file)?) } else { Self::Stream(Box::new(file)) })
    }

    /// The first `len` bytes, which stay to be read.
    pub fn peek(&mut self, len: usize) -> io::Result<Vec<u8>> {
        let mut head = Vec::with_capacity(len.min(1 << 20));
        match self {
            Self::Disk(disk) => drop(disk.at(0).take(len as u64).read_to_end(&mut head)?),
            Self::Stream(stream) => {
                stream.take(len as u64).read_to_end(&mut head)?;
                *stream = Box::new(Cursor::new(head.clone()).chain(std::mem::replace(stream, Box::new(io::empty()))));
            }
        }
        Ok(head)
    }

    pub fn into_stream(self) -> Stream {
        match self {
            Self::Disk(disk) => Box::new(disk.at(0)),
            Self::Stream(stream) => stream,
        }
    }

    /// For formats that are read from their end.
    pub fn into_disk(self) -> io::Result<Disk> {
        match self {
            Self::Disk(disk) => Ok(disk),
            Self::Stream(mut stream) => Disk::spool(&mut stream),
        }
    }

    /// Undoes compression and UTF-16, and tells the format by its first bytes.
    pub fn unpack(mut self) -> io::Result<(Self, Format)> {
        self = match self.peek(4)?[..] {
            [0x1f, 0x8b, ..] => Self::Stream(Box::new(flate2::read::MultiGzDecoder::new(self.into_stream()))),
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
                Self::Stream(Box::new(zstd::Decoder::new(self.into_stream())?))
            }
            _ => self,
        };
        let format = match self.peek(8)?[..] {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
                return Ok((
                    Self::Stream(Box::new(encoding_rs_io::DecodeReaderBytes::new(self.into_stream()))),
                    Format::Text,
                ));
            }
            [b'P', b'A', b'R', b'1', ..0x20, ..] => Format::Parquet,
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] => Format::ArrowFile,
            [0xff, 0xff, 0xff, 0xff, ..] => Format::ArrowStream,
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => Format::Workbook,
            _ => Format::Text,
        };
        Ok((self, format))
    }
}

//! A destination that shows its contents only once they are whole.

use std::{
    fs::{self, File},
    io::{self, Seek, Write},
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use plumbfit::{Error, Result};
use tempfile::NamedTempFile;

/// The temporary files that exist now.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Deletes every unfinished [`Output`], then calls `exit`, before which no other can be begun.
/// It is for a signal handler, since a process that is ended runs no destructors.
pub fn remove_unfinished_files(exit: impl FnOnce()) {
    let paths = unfinished();
    for path in paths.iter() {
        // It may just have been renamed into place.
        let _ = fs::remove_file(path);
    }
    exit();
}

/// A file or standard output. Dropped without [`Self::finish`], it leaves a file as it was.
pub struct Output {
    name: String,
    target: Target,
}

enum Target {
    /// Written beside the path, and renamed over it.
    Replace(Temporary, PathBuf),
    /// Standard output, a pipe or a device, which cannot be replaced.
    Direct(Box<dyn Write + Send>),
    /// Copied to standard output at the end.
    Held(File),
}

struct Temporary(Option<NamedTempFile>, PathBuf);

impl Drop for Temporary {
    fn drop(&mut self) {
        drop(self.0.take());
        unfinished().retain(|path| *path != self.1);
    }
}

impl Output {
    /// The file at `path`. A link is followed, and an existing file keeps its permissions.
    pub fn file(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        Ok(Self { target: Self::target(path).map_err(|error| Error::io(&name, &error))?, name })
    }

    fn target(path: &Path) -> io::Result<Target> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Ok(Target::Direct(Box::new(File::options().write(true).open(path)?)));
        }
        let path = if existing.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
        let mut paths = unfinished();
        // Made as any file is, with the user's usual permissions and not a temporary file's.
        let create = |path: &Path| File::create_new(path);
        let file = tempfile::Builder::new().prefix(".plumb-").make_in(path.parent().unwrap_or(&path), create)?;
        if let Some(metadata) = existing {
            file.as_file().set_permissions(metadata.permissions())?;
        }
        paths.push(file.path().to_owned());
        let temporary_path = file.path().to_owned();
        Ok(Target::Replace(Temporary(Some(file), temporary_path), path))
    }

    /// Standard output. If `held`, nothing appears before [`Self::finish`].
    pub fn stdout(held: bool) -> Result<Self> {
        let target = if held {
            Target::Held(tempfile::tempfile().map_err(|error| Error::io("a temporary file", &error))?)
        } else {
            Target::Direct(Box::new(io::stdout()))
        };
        Ok(Self { name: "standard output".into(), target })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// Makes the contents appear.
    pub fn finish(self) -> Result<()> {
        let finished = match self.target {
            Target::Replace(mut temporary, path) => {
                let file = temporary.0.take().expect("it is taken only here");
                file.as_file().sync_all().and_then(|()| file.persist(path).map(drop).map_err(|error| error.error))
            }
            Target::Direct(mut writer) => writer.flush(),
            Target::Held(mut file) => {
                file.rewind().and_then(|()| io::copy(&mut file, &mut io::stdout())).and_then(|_| io::stdout().flush())
            }
        };
        finished.map_err(|error| Error::io(&self.name, &error))
    }

    /// Writes `contents` and makes them appear.
    pub fn finish_with(mut self, contents: &[u8]) -> Result<()> {
        self.write_all(contents).map_err(|error| Error::io(&self.name, &error))?;
        self.finish()
    }

    fn writer(&mut self) -> &mut dyn Write {
        match &mut self.target {
            Target::Replace(temporary, _) => temporary.0.as_mut().expect("it is taken only at the end").as_file_mut(),
            Target::Direct(writer) => writer,
            Target::Held(file) => file,
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

//! Runs the engine without the GIL, lets Ctrl-C stop it, and turns its errors into Python's.

use std::{
    num::NonZeroUsize,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, ThreadId},
    time::{Duration, Instant},
};

use plumbfit::{Control, Error, ErrorKind, Monitor};
use pyo3::{
    exceptions::{PyKeyboardInterrupt, PyTypeError, PyValueError},
    prelude::*,
};
use serde::de::DeserializeOwned;

/// Taking the GIL can mean waiting for another thread, so signals are looked at only this often.
const PATIENCE: Duration = Duration::from_millis(100);

/// Watches one call into the engine.
pub struct Watch {
    /// Python runs signal handlers only on its own threads.
    caller: ThreadId,
    last_look: Mutex<Instant>,
    stopped: AtomicBool,
    /// The exception that stopped the work, from a signal handler or from the user's own iterator.
    exception: Mutex<Option<PyErr>>,
}

impl Watch {
    pub fn new() -> Self {
        Self {
            caller: thread::current().id(),
            last_look: Mutex::new(Instant::now()),
            stopped: AtomicBool::new(false),
            exception: Mutex::new(None),
        }
    }

    /// Stops the work, and keeps `exception` to be raised in place of the error that this returns.
    pub fn fail(&self, exception: PyErr) -> Error {
        self.exception.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(exception);
        self.stopped.store(true, Ordering::Relaxed);
        Error::interrupted()
    }

    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        threads: Option<NonZeroUsize>,
        work: impl FnOnce(Control<'_>) -> plumbfit::Result<T> + Send,
    ) -> PyResult<T> {
        let result = py.detach(|| work(Control { threads, monitor: Some(self) }));
        self.exception.lock().unwrap_or_else(PoisonError::into_inner).take().map_or_else(|| result.map_err(raise), Err)
    }
}

impl Monitor for Watch {
    fn interrupted(&self) -> bool {
        if thread::current().id() == self.caller {
            let mut last_look = self.last_look.lock().unwrap_or_else(PoisonError::into_inner);
            if last_look.elapsed() > PATIENCE {
                drop(Python::attach(|py| py.check_signals()).map_err(|exception| self.fail(exception)));
                *last_look = Instant::now();
            }
        }
        self.stopped.load(Ordering::Relaxed)
    }
}

/// [`Watch::run`] for work that never calls back into Python.
pub fn run<T: Send>(
    py: Python<'_>,
    threads: Option<NonZeroUsize>,
    work: impl FnOnce(Control<'_>) -> plumbfit::Result<T> + Send,
) -> PyResult<T> {
    Watch::new().run(py, threads, work)
}

pub fn raise(error: Error) -> PyErr {
    match error.kind() {
        ErrorKind::Io(kind) => std::io::Error::new(kind, error.to_string()).into(),
        ErrorKind::Interrupted => PyKeyboardInterrupt::new_err(()),
        ErrorKind::Usage | ErrorKind::Data | ErrorKind::Model => PyValueError::new_err(error.to_string()),
    }
}

/// Options, from a JSON object. Each is tried alone if they fail, so that the error can name it.
pub fn options<T: DeserializeOwned>(json: &str) -> PyResult<T> {
    let given: serde_json::Map<String, serde_json::Value> =
        serde_json::from_str(json).map_err(|_| PyValueError::new_err("an option is NaN or infinite"))?;
    serde_json::from_value(given.clone().into()).map_err(|error| {
        let culprit = given
            .iter()
            .find(|&(name, value)| serde_json::from_value::<T>(serde_json::json!({ name: value })).is_err());
        let why = if error.to_string().contains("untagged") {
            "expected a whole number or 'loo'".into()
        } else {
            error.to_string().replace("variant", "choice")
        };
        let message = culprit.map_or_else(|| why.clone(), |(name, value)| format!("{name}={value}: {why}"));
        if why.starts_with("invalid type") { PyTypeError::new_err(message) } else { PyValueError::new_err(message) }
    })
}

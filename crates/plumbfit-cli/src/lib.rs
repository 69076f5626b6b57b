//! The `plumb` command, as a function, so that the Python package can carry it too.

mod arguments;
mod commands;
mod terminal;

use std::{ffi::OsString, io, panic, sync::OnceLock};

use clap::Parser;
use plumbfit::ErrorKind;

/// It serves the Python package too. The system's gives large buffers back to be faulted in again, and is slow to free
/// what another thread made: a fifth of the time of a fit to Parquet, and half that of one to many groups.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const FAILED: u8 = 1;
const MISUSED: u8 = 2;
/// What shells report for a process that Ctrl-C ended.
const INTERRUPTED: u8 = 130;
/// What Rust programs report for a panic.
const BROKEN: u8 = 101;

/// Runs the command and returns its exit status. It takes over the process's signals and panics.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments = match arguments::Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(error) => {
            // A closed pipe leaves nobody to tell.
            let _ = error.print();
            return if error.use_stderr() { MISUSED } else { 0 };
        }
    };
    let progress = terminal::Progress::new();
    let bar = progress.clone();
    // Without the handler, Ctrl-C still ends the process; it only leaves a hidden temporary file.
    let _ = ctrlc::set_handler(move || {
        bar.clear();
        plumbfit_io::remove_unfinished_files(|| std::process::exit(INTERRUPTED.into()));
    });
    // Decoders' panics on damaged files are caught and become errors, so only one that escapes is shown.
    static FIRST_PANIC: OnceLock<String> = OnceLock::new();
    panic::set_hook(Box::new(|panic| drop(FIRST_PANIC.set(panic.to_string()))));

    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| commands::run(arguments, &progress)));
    progress.clear();
    match outcome {
        Ok(Ok(())) => 0,
        Ok(Err(error)) if error.kind() == ErrorKind::Io(io::ErrorKind::BrokenPipe) => 0,
        Ok(Err(error)) => {
            terminal::say("error", &error.to_string());
            if error.kind() == ErrorKind::Usage { MISUSED } else { FAILED }
        }
        Err(_) => {
            let panic = FIRST_PANIC.get().map_or("", String::as_str);
            terminal::say(
                "error",
                &format!("this is a bug in plumb; please report it with the command that you ran.\n{panic}"),
            );
            BROKEN
        }
    }
}

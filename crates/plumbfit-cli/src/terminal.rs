//! Standard error: notes, errors and the progress bar.

use std::{
    io::{self, Write},
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};
use plumbfit::{Monitor, Note};
use plumbfit_report::printable;

pub fn say(label: &str, message: &str) {
    let lines: Vec<String> = message.split('\n').map(printable).collect();
    // If standard error is closed, there is nowhere to say so.
    let _ = writeln!(io::stderr(), "{label}: {}", lines.join("\n"));
}

pub fn say_notes(notes: &[Note]) {
    notes.iter().for_each(|note| say(&format!("note ({})", note.kind), &note.message));
}

/// A bar that appears only on a terminal, and only once the work has taken a while.
#[derive(Clone)]
pub struct Progress {
    bar: ProgressBar,
    start: Instant,
}

impl Progress {
    const DELAY: Duration = Duration::from_millis(500);

    pub fn new() -> Self {
        Self { bar: ProgressBar::no_length(), start: Instant::now() }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}

impl Monitor for Progress {
    fn progress(&self, rows: u64, expected: Option<u64>) {
        if self.start.elapsed() < Self::DELAY || self.bar.is_hidden() {
            return;
        }
        // The count falls back when another pass begins.
        if self.bar.position() == 0 || self.bar.is_finished() || rows < self.bar.position() {
            let template = if expected.is_some() {
                "{wide_bar} {human_pos} rows, {eta} left"
            } else {
                "{spinner} {human_pos} rows, {elapsed}"
            };
            self.bar.set_style(ProgressStyle::with_template(template).expect("a valid template"));
            self.bar.reset();
        }
        self.bar.update(|state| {
            state.set_len(expected.unwrap_or(0).max(rows));
            state.set_pos(rows);
        });
    }
}

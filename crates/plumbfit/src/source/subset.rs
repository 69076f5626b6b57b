//! The test rows of a source, or all the others, as a source.

use super::{Batch, Numbered, Part, Parts, Request, Schema, Source, number};
use crate::{Note, Result, random};

/// Which rows are set aside.
#[derive(Debug, Clone, Copy)]
pub enum Aside {
    /// One row at random from each run of 1/`share`.
    Share {
        share: f64,
        seed: u64,
    },
    From(u64),
}

impl Aside {
    fn holds(self, position: u64) -> bool {
        match self {
            Self::From(first) => position >= first,
            Self::Share { share, seed } => {
                let run = (position as f64 * share).floor();
                let [first, end] = [run, run + 1.0].map(|run| (run / share).ceil() as u64);
                position == first + random::below(end - first, !seed, run as u64)
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Subset<'a> {
    pub source: &'a dyn Source,
    pub aside: Aside,
    /// Whether this is the rows that are set aside.
    pub is_aside: bool,
}

impl Source for Subset<'_> {
    fn name(&self) -> String {
        format!("{}, {} rows", self.source.name(), if self.is_aside { "test" } else { "training" })
    }

    fn schema(&self) -> &Schema {
        self.source.schema()
    }

    fn expected_rows(&self) -> Option<u64> {
        self.source.expected_rows()
    }

    fn is_repeatable(&self) -> bool {
        self.source.is_repeatable()
    }

    fn has_decimal_commas(&self) -> bool {
        self.source.has_decimal_commas()
    }

    fn notes(&self) -> Vec<Note> {
        self.source.notes()
    }

    fn scan<'a>(&'a self, request: &'a Request) -> Result<Parts<'a>> {
        Ok(number(self.source.scan(request)?, 0, |part| Box::new(Chosen { part, subset: *self, kept: Vec::new() })))
    }
}

struct Chosen<'a> {
    part: Numbered<'a>,
    subset: Subset<'a>,
    kept: Vec<usize>,
}

impl Part for Chosen<'_> {
    fn count(&mut self) -> Result<u64> {
        Ok(self.part.unread()?.filter(|&position| self.subset.aside.holds(position) == self.subset.is_aside).count()
            as u64)
    }

    fn read(&mut self, batch: &mut Batch) -> Result<usize> {
        loop {
            let rows = self.part.read(batch)?;
            self.kept.clear();
            self.kept.extend(
                (0..rows).filter(|&row| self.subset.aside.holds(batch.first_row + row as u64) == self.subset.is_aside),
            );
            batch.pick(&self.kept);
            if rows == 0 || !self.kept.is_empty() {
                return Ok(self.kept.len());
            }
        }
    }

    fn locate(&self, row: usize) -> String {
        self.part.locate(self.kept[row])
    }
}

//! What each command does.

mod applying;
mod fitting;

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use clap::CommandFactory;
use plumbfit::{Control, Error, Note, Result, Strict};
use plumbfit_io::load_model;
use plumbfit_report::Sheet;
use serde::Serialize;

use crate::{
    arguments::{Arguments, Command, Printing},
    terminal::{self, Progress},
};

struct Context<'a> {
    control: Control<'a>,
    strict: Strict,
    progress: &'a Progress,
}

pub fn run(arguments: Arguments, progress: &Progress) -> Result<()> {
    let context = Context {
        control: Control { threads: arguments.threads, monitor: Some(progress) },
        strict: arguments.strict(),
        progress,
    };
    match arguments.command {
        Command::Fit(fit) => context.fit(fit),
        Command::Show(show) => load_model(&show.model)
            .and_then(|model| context.print(model.report(), &model.report().notes, &show.printing, "")),
        Command::Predict(predict) => context.predict(predict),
        Command::Score(score) => context.score(&score),
        Command::Tune(tune) => context.tune(&tune),
        Command::Transform(transform) => context.transform(transform),
        Command::Residuals(residuals) => context.residuals(residuals),
        Command::Effect(effect) => context.effect(&effect),
        Command::Compare(compare) => context.compare(&compare),
        Command::Update(update) => context.update(&update),
        Command::Merge(merge) => context.merge(&merge),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "plumb", &mut script);
            write_out(&script)
        }
    }
}

fn write_out(bytes: &[u8]) -> Result<()> {
    io::stdout().write_all(bytes).map_err(|error| Error::io("standard output", &error))
}

impl Context<'_> {
    fn print<'a, T: Serialize>(&self, result: &'a T, notes: &[Note], printing: &Printing, plots: &str) -> Result<()>
    where
        Sheet: From<&'a T>,
    {
        self.progress.clear();
        self.strict.check(notes)?;
        let text = if printing.json {
            serde_json::to_string_pretty(result).expect("results are plain data") + "\n"
        } else {
            Sheet::from(result).to_string() + plots
        };
        let printed = write_out(text.as_bytes());
        terminal::say_notes(notes);
        printed
    }
}

/// Fails if writing `output` would replace one of the files that are read.
fn spare_inputs<'a>(output: &Path, mut inputs: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
    let Some(target) = output.canonicalize().ok().filter(|target| target.is_file()) else { return Ok(()) };
    if inputs.any(|input| input.canonicalize().is_ok_and(|input| input == target)) {
        return Err(Error::usage(
            "this is also an input, which writing it would destroy. Give the output another name.",
        )
        .at(output.display()));
    }
    Ok(())
}

//! What each command does.

use std::{
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use plumbfit::{Control, Error, Formula, Model, Note, PredictOptions, Result, Strict};
use plumbfit_io::{Files, Output, RowWriter, load_model};
use plumbfit_report::Sheet;
use serde::Serialize;

use crate::{
    arguments::{Arguments, Command, Data, Fit, Predict, Printing, Score},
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
        Command::Show(show) => {
            let model = load_model(&show.model, context.control)?;
            context.print(model.report(), &model.report().notes, &show.printing)
        }
        Command::Predict(predict) => context.predict(predict),
        Command::Score(score) => context.score(&score),
    }
}

impl Context<'_> {
    fn fit(&self, Fit { formula, output, printing, fitting, data }: Fit) -> Result<()> {
        let (formula, options) = (Formula::parse(&formula)?, fitting.options(&data));
        formula.require_response()?;
        options.check()?;
        let files = Files::open(&data.paths, &data.options(&options.missing))?;
        // Opened first, so that a path that cannot be written shows before a long fit, not after it.
        let output =
            output.map(|path| spare_inputs(&path, files.paths()).and_then(|()| Output::file(&path))).transpose()?;
        let model = Model::fit(&formula, &files, &options, self.control)?;
        self.strict.check(&model.report().notes)?;
        output.map_or(Ok(()), |output| output.finish_with(model.to_json().as_bytes()))?;
        self.print(model.report(), &model.report().notes, &printing)
    }

    fn predict(&self, Predict { model: path, output, interval, keep, applying, data }: Predict) -> Result<()> {
        let options = PredictOptions { interval, keep, ..applying.options(&data) };
        let (model, files) = self.open(&path, &data, &options)?;
        let writer = match &output {
            Some(output) => {
                spare_inputs(output, files.paths().chain([&path])).and_then(|()| RowWriter::file(output))?
            }
            None => RowWriter::csv(Output::stdout(self.strict != Strict::No)?),
        };
        // Rows on a terminal are their own progress, and a bar would cut through them.
        let monitor = self.control.monitor.filter(|_| output.is_some() || !io::stdout().is_terminal());
        let notes = model.predict_into(&files, &options, Control { monitor, ..self.control }, &writer)?;
        self.progress.clear();
        self.strict.check(&notes)?;
        writer.finish()?;
        terminal::say_notes(&notes);
        Ok(())
    }

    fn score(&self, Score { model, printing, applying, data }: &Score) -> Result<()> {
        let options = applying.options(data);
        let (model, files) = self.open(model, data, &options)?;
        let score = model.score(&files, &options, self.control)?;
        self.print(&score, &score.notes, printing)
    }

    fn open(&self, model: &Path, data: &Data, options: &PredictOptions) -> Result<(Model, Files)> {
        options.check()?;
        let model = load_model(model, self.control)?;
        let files = Files::open(&data.paths, &data.options(model.missing(options)))?;
        Ok((model, files))
    }

    fn print<'a, T: Serialize>(&self, result: &'a T, notes: &[Note], printing: &Printing) -> Result<()>
    where
        Sheet: From<&'a T>,
    {
        self.progress.clear();
        self.strict.check(notes)?;
        let text = if printing.json {
            serde_json::to_string_pretty(result).expect("results are plain data") + "\n"
        } else {
            Sheet::from(result).to_string()
        };
        let printed = io::stdout().write_all(text.as_bytes());
        terminal::say_notes(notes);
        printed.map_err(|error| Error::io("standard output", &error))
    }
}

/// Fails if writing `output` would replace one of the files that are read.
fn spare_inputs<'a>(output: &Path, mut inputs: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
    let Some(target) = output.canonicalize().ok().filter(|target| target.is_file()) else { return Ok(()) };
    if inputs.any(|input| input.canonicalize().is_ok_and(|input| input == target)) {
        return Err(Error::usage("this is also an input, which writing it would destroy. Give -o another name.")
            .at(output.display()));
    }
    Ok(())
}

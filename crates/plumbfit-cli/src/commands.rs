//! What each command does.

use std::{
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use plumbfit::{
    Control, Error, Formula, Model, Note, Options, PredictOptions, Result, RowSink, Strict, Transformer, basis::Bases,
};
use plumbfit_io::{Files, Output, RowWriter, load_model};
use plumbfit_report::Sheet;
use serde::Serialize;

use crate::{
    arguments::{Arguments, Command, Data, Fit, Predict, Printing, Score, Transform, Tune},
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
        Command::Fit(fit) => context.fit(&fit),
        Command::Show(show) => load_model(&show.model)
            .and_then(|model| context.print(model.report(), &model.report().notes, &show.printing, "")),
        Command::Predict(predict) => context.predict(predict),
        Command::Score(score) => context.score(&score),
        Command::Tune(tune) => context.tune(&tune),
        Command::Transform(transform) => context.transform(transform),
    }
}

/// The opened files of a fit.
struct Opened {
    training: Files,
    validation: Option<Files>,
    test: Option<Files>,
    output: Option<Output>,
    trace: Option<RowWriter>,
}

impl Opened {
    fn new(Fit { output, fitting, data, .. }: &Fit, options: &Options, takes_passes: bool) -> Result<Self> {
        let reading = data.options(&options.missing);
        let training = if takes_passes {
            Files::open_repeatable(&data.paths, &reading)
        } else {
            Files::open(&data.paths, &reading)
        }?;
        let validation =
            fitting.validating.validation.as_ref().map(|path| Files::open_repeatable(&[path], &reading)).transpose()?;
        let test = fitting
            .validating
            .test
            .as_ref()
            .filter(|_| options.test.is_none())
            .map(|path| Files::open(&[path], &reading))
            .transpose()?;
        let inputs = || training.paths().chain(validation.iter().chain(&test).flat_map(Files::paths));
        // Opened now, so that a path that cannot be written shows before a long fit, not after it.
        let output =
            output.as_ref().map(|path| spare_inputs(path, inputs()).and_then(|()| Output::file(path))).transpose()?;
        let trace = fitting
            .iterating
            .trace
            .as_ref()
            .map(|path| spare_inputs(path, inputs()).and_then(|()| RowWriter::file(path)))
            .transpose()?;
        Ok(Self { training, validation, test, output, trace })
    }

    fn data(&self) -> plumbfit::Data<'_> {
        plumbfit::Data {
            training: &self.training,
            validation: self.validation.as_ref().map(|files| files as _),
            test: self.test.as_ref().map(|files| files as _),
        }
    }

    fn save(self, model: &Model) -> Result<()> {
        if let Some((writer, trace)) = self.trace.zip(model.trace()) {
            writer.write(writer.encode(trace)?)?;
            writer.finish()?;
        }
        self.output.map_or(Ok(()), |output| output.finish_with(model.to_json().as_bytes()))
    }
}

impl Context<'_> {
    fn fit(&self, fit: &Fit) -> Result<()> {
        let (formula, mut options) = (Formula::parse(&fit.formula)?, fit.fitting.options(&fit.data)?);
        options.trace |= fit.plot;
        options.check()?;
        formula.require_response()?;
        let opened = Opened::new(fit, &options, options.takes_passes(&formula))?;
        let model = Model::fit(&formula, opened.data(), &options, self.control)?;
        self.strict.check(&model.report().notes)?;
        opened.save(&model)?;
        let plot =
            if fit.plot { format!("\n{}", plumbfit_report::plot_descent(&model.losses())) } else { String::new() };
        self.print(model.report(), &model.report().notes, &fit.printing, &plot)
    }

    fn tune(&self, Tune { vary, fit }: &Tune) -> Result<()> {
        let (options, bases) = (fit.fitting.options(&fit.data)?, Bases::default());
        vary.candidates(&fit.formula, &options, &bases)?;
        let opened = Opened::new(fit, &options, true)?;
        let (model, tuning) = plumbfit::tune(&fit.formula, vary, &bases, opened.data(), &options, self.control)?;
        self.strict.check(&tuning.notes)?;
        opened.save(&model)?;
        self.print(
            &tuning,
            &tuning.notes,
            &fit.printing,
            &if fit.plot { format!("\n{}", plumbfit_report::plot_errors(&tuning)) } else { String::new() },
        )
    }

    fn predict(&self, Predict { model: path, interval, std_error, writing, applying, data }: Predict) -> Result<()> {
        let options = PredictOptions { interval, std_error, keep: writing.keep, ..applying.options(&data) };
        let (model, files) = open(&path, &data, &options)?;
        self.write_rows(writing.output.as_deref(), files.paths().chain([&path]), |control, writer| {
            model.predict_into(&files, &options, control, writer)
        })
    }

    fn transform(&self, Transform { like, on_missing, writing, applying, mut data }: Transform) -> Result<()> {
        let options = PredictOptions { keep: writing.keep, ..applying.options(&data) };
        let (transformer, files) = match &like {
            Some(path) => open(path, &data, &options).map(|(model, files)| (model.transformer().clone(), files))?,
            None => {
                let formula = Formula::parse(&data.paths.remove(0).to_string_lossy())?;
                let learning = Options {
                    on_missing: on_missing.unwrap_or_default(),
                    missing: data.missing().unwrap_or_default(),
                    ..Options::default()
                };
                let files = Files::open_repeatable(&data.paths, &data.options(&learning.missing))?;
                (Transformer::fit(&formula, &files, &learning, self.control)?, files)
            }
        };
        self.write_rows(writing.output.as_deref(), files.paths().chain(&like), |control, writer| {
            transformer.transform_into(&files, &options, control, writer)
        })
    }

    fn write_rows<'a>(
        &self,
        output: Option<&Path>,
        inputs: impl Iterator<Item = &'a PathBuf>,
        write: impl FnOnce(Control<'_>, &RowWriter) -> Result<Vec<Note>>,
    ) -> Result<()> {
        let writer = match output {
            Some(output) => spare_inputs(output, inputs).and_then(|()| RowWriter::file(output))?,
            None => RowWriter::csv(Output::stdout(self.strict != Strict::No)?),
        };
        // Rows on a terminal are their own progress, and a bar would cut through them.
        let monitor = self.control.monitor.filter(|_| output.is_some() || !io::stdout().is_terminal());
        self.progress.clear();
        let notes = write(Control { monitor, ..self.control }, &writer)?;
        self.progress.clear();
        self.strict.check(&notes)?;
        writer.finish()?;
        terminal::say_notes(&notes);
        Ok(())
    }

    fn score(&self, Score { model, printing, applying, data }: &Score) -> Result<()> {
        let options = applying.options(data);
        let (model, files) = open(model, data, &options)?;
        let score = model.score(&files, &options, self.control)?;
        self.print(&score, &score.notes, printing, "")
    }

    fn print<'a, T: Serialize>(&self, result: &'a T, notes: &[Note], printing: &Printing, plot: &str) -> Result<()>
    where
        Sheet: From<&'a T>,
    {
        self.progress.clear();
        self.strict.check(notes)?;
        let text = if printing.json {
            serde_json::to_string_pretty(result).expect("results are plain data") + "\n"
        } else {
            Sheet::from(result).to_string() + plot
        };
        let printed = io::stdout().write_all(text.as_bytes());
        terminal::say_notes(notes);
        printed.map_err(|error| Error::io("standard output", &error))
    }
}

/// Opens a saved model, and data to apply it to.
fn open(model: &Path, data: &Data, options: &PredictOptions) -> Result<(Model, Files)> {
    options.check()?;
    let model = load_model(model)?;
    let files = Files::open(&data.paths, &data.options(model.transformer().missing(options)))?;
    Ok((model, files))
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

//! The commands that take a model or a formula through rows.

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use plumbfit::{Control, Model, Note, Options, PredictOptions, Result, RowSink, Strict, Transformer};
use plumbfit_io::{Files, Output, RowWriter, load_model};

use super::{Context, spare_inputs};
use crate::{
    arguments::{Data, Effect, Predict, Residuals, Score, Transform},
    terminal,
};

impl Context<'_> {
    pub(super) fn predict(
        &self,
        Predict { model: path, interval, std_error, level, scale, writing, applying, data }: Predict,
    ) -> Result<()> {
        let options = PredictOptions {
            interval,
            std_error,
            original_scale: scale.original_scale,
            confidence: level.confidence,
            keep: writing.keep,
            ..applying.options(&data)
        };
        let (model, files) = open(&path, &data, &options)?;
        self.write_rows(writing.output.as_deref(), files.paths().chain([&path]), |control, writer| {
            model.predict_into(&files, &options, control, writer)
        })
    }

    pub(super) fn residuals(&self, Residuals { model: path, writing, data }: Residuals) -> Result<()> {
        let options = PredictOptions { keep: writing.keep, missing: data.missing(), ..PredictOptions::default() };
        let (model, files) = open(&path, &data, &options)?;
        self.write_rows(writing.output.as_deref(), files.paths().chain([&path]), |control, writer| {
            model.residuals_into(&files, &options, control, writer)
        })
    }

    pub(super) fn effect(
        &self,
        &Effect { ref model, ref column, interval, ref level, ref output, ref scale }: &Effect,
    ) -> Result<()> {
        let options = PredictOptions {
            interval,
            confidence: level.confidence,
            original_scale: scale.original_scale,
            ..PredictOptions::default()
        };
        options.check()?;
        let rows = load_model(model)?.effect(column, &options, self.control)?;
        self.write_rows(output.as_deref(), [model].into_iter(), |_, writer| {
            rows.batches.into_iter().try_for_each(|batch| writer.write(writer.encode(batch)?)).map(|()| rows.notes)
        })
    }

    pub(super) fn transform(
        &self,
        Transform { like, on_missing, writing, applying, mut data }: Transform,
    ) -> Result<()> {
        let options = PredictOptions { keep: writing.keep, ..applying.options(&data) };
        let (transformer, files) = match &like {
            Some(path) => open(path, &data, &options).map(|(model, files)| (model.transformer().clone(), files))?,
            None => {
                let formula = data.take_formula()?;
                let learning = Options {
                    on_missing: on_missing.unwrap_or_default(),
                    missing: data.missing().unwrap_or_default(),
                    ..Options::default()
                };
                let files = Files::open_repeatable(&data.paths, &data.options(&learning.missing, None))?;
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
        let output = output.filter(|path| *path != Path::new("-"));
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

    pub(super) fn score(&self, Score { model, level, scale, printing, applying, data }: &Score) -> Result<()> {
        let options = PredictOptions {
            original_scale: scale.original_scale,
            confidence: level.confidence,
            ..applying.options(data)
        };
        let (model, files) = open(model, data, &options)?;
        let score = model.score(&files, &options, self.control)?;
        self.print(&score, &score.notes, printing, "")
    }
}

/// Opens a saved model, and data to apply it to.
fn open(model: &Path, data: &Data, options: &PredictOptions) -> Result<(Model, Files)> {
    options.check()?;
    let model = load_model(model)?;
    let files = Files::open(&data.paths, &data.options(model.transformer().missing(options), Some(&model)))?;
    Ok((model, files))
}

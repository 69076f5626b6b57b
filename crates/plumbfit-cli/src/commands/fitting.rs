//! The commands that make models.

use std::path::{Path, PathBuf};

use plumbfit::{Error, Formula, Model, Note, Options, Result, RowSink, Tuning, basis::Bases};
use plumbfit_io::{Files, Output, RowWriter, load_model};
use plumbfit_report::{Findings, notes_of};

use super::{Context, spare_inputs};
use crate::arguments::{Compare, Data, Fit, Fitting, Merge, Printing, Showing, Tune, Update};

/// The opened tables of a fit.
struct Tables {
    training: Files,
    validation: Option<Files>,
    test: Option<Files>,
}

impl Tables {
    fn open(
        fitting: &Fitting,
        data: &Data,
        options: &Options,
        like: Option<&Model>,
        takes_passes: bool,
    ) -> Result<Self> {
        let (reading, validating) = (data.options(&options.missing, like), &fitting.validating);
        let takes_passes = takes_passes || validating.validation.is_some();
        let training = if takes_passes {
            Files::open_repeatable(&data.paths, &reading)
        } else {
            Files::open(&data.paths, &reading)
        }?;
        let validation =
            validating.validation.as_ref().map(|path| Files::open_repeatable(&[path], &reading)).transpose()?;
        let test = validating.test.as_ref().filter(|_| options.test.is_none());
        Ok(Self { training, validation, test: test.map(|path| Files::open_repeatable(&[path], &reading)).transpose()? })
    }

    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.training.paths().chain(self.validation.iter().chain(&self.test).flat_map(Files::paths))
    }

    fn data(&self) -> plumbfit::Data<'_> {
        plumbfit::Data {
            training: &self.training,
            validation: self.validation.as_ref().map(|files| files as _),
            test: self.test.as_ref().map(|files| files as _),
        }
    }
}

/// The files that a fit writes. They are opened first, so that a path that cannot be written shows before a long fit.
struct Outputs {
    model: Option<Output>,
    page: Option<Output>,
    trace: Option<RowWriter>,
}

impl Outputs {
    fn open(showing: &Showing, fitting: &Fitting, tables: &Tables, like: Option<&PathBuf>) -> Result<Self> {
        let paths = [&showing.output, &showing.report, &fitting.iterating.trace].map(Option::as_deref);
        let whole: Vec<PathBuf> = paths.iter().flatten().filter_map(|path| resolved(path)).collect();
        if let Some(twice) = (1..whole.len()).find(|&at| whole[..at].contains(&whole[at])) {
            return Err(Error::usage("two outputs have this name. Give each its own.").at(whole[twice].display()));
        }
        paths.iter().flatten().try_for_each(|path| spare_inputs(path, tables.paths().chain(like)))?;
        let [model, page, trace] = paths;
        Ok(Self {
            model: model.map(Output::file).transpose()?,
            page: page.map(Output::file).transpose()?,
            trace: trace.map(RowWriter::file).transpose()?,
        })
    }
}

/// Where a file is or will be, without links or `..`.
fn resolved(path: &Path) -> Option<PathBuf> {
    let absolute = std::path::absolute(path).ok()?;
    absolute.canonicalize().ok().or_else(|| Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?)))
}

impl Showing {
    fn has_plots(&self) -> bool {
        self.plot || self.report.is_some()
    }

    /// `options`, with a descent's epochs kept if they are to be drawn.
    fn tracing(&self, options: Options) -> Options {
        if self.has_plots() { Findings::options_for(options) } else { options }
    }
}

impl Context<'_> {
    pub(super) fn fit(&self, Fit { like: path, showing, fitting, mut data }: Fit) -> Result<()> {
        let formula = path.is_none().then(|| data.take_formula()).transpose()?;
        formula.iter().try_for_each(Formula::require_response)?;
        let like = path.as_deref().map(load_model).transpose()?;
        let options = showing.tracing(fitting.options(&data, like.as_ref())?);
        let takes_passes =
            formula.as_ref().map_or(options.takes_passes_like(), |formula| options.takes_passes(formula));
        let tables = Tables::open(&fitting, &data, &options, like.as_ref(), takes_passes || showing.has_plots())?;
        let outputs = Outputs::open(&showing, &fitting, &tables, path.as_ref())?;
        let model = match (&like, &formula) {
            (Some(like), _) => like.fit_like(tables.data(), &options, self.control),
            (None, formula) => {
                Model::fit(formula.as_ref().expect("there is one or the other"), tables.data(), &options, self.control)
            }
        }?;
        let (notes, plots) = self.conclude(&model, None, &showing, &tables, outputs)?;
        let report = plumbfit::Report { notes, ..model.into_report() };
        self.print(&report, &report.notes, &showing.printing, &plots)
    }

    pub(super) fn tune(&self, Tune { formula, vary, showing, fitting, data }: &Tune) -> Result<()> {
        let (options, bases) = (showing.tracing(fitting.options(data, None)?), Bases::default());
        vary.candidates(formula, &options, &bases)?;
        let tables = Tables::open(fitting, data, &options, None, true)?;
        let outputs = Outputs::open(showing, fitting, &tables, None)?;
        let (model, tuning) = plumbfit::tune(formula, vary, &bases, tables.data(), &options, self.control)?;
        let (notes, plots) = self.conclude(&model, Some(&tuning), showing, &tables, outputs)?;
        let tuning = Tuning { notes, ..tuning };
        self.print(&tuning, &tuning.notes, &showing.printing, &plots)
    }

    /// Looks at the residuals if anything is to be drawn, and writes the files. It returns all the notes, and the plots.
    fn conclude(
        &self,
        model: &Model,
        tuning: Option<&Tuning>,
        showing: &Showing,
        tables: &Tables,
        outputs: Outputs,
    ) -> Result<(Vec<Note>, String)> {
        let findings = showing
            .has_plots()
            .then(|| Findings::new(model, tuning, Some(&tables.training), self.control))
            .transpose()?;
        let notes = findings.as_ref().map_or(notes_of(model, tuning), Findings::notes).to_vec();
        self.strict.check(&notes)?;
        if let Some((writer, trace)) = outputs.trace.zip(model.trace()) {
            writer.write(writer.encode(trace)?)?;
            writer.finish()?;
        }
        outputs.model.map(|output| output.finish_with(model.to_json().as_bytes())).transpose()?;
        outputs
            .page
            .zip(findings.as_ref())
            .map(|(output, findings)| output.finish_with(findings.page().as_bytes()))
            .transpose()?;
        Ok((
            notes,
            findings.filter(|_| showing.plot).map(|findings| format!("\n{}", findings.plots())).unwrap_or_default(),
        ))
    }

    pub(super) fn compare(&self, Compare { formulas, printing, fitting, data }: &Compare) -> Result<()> {
        let (formulas, options) = (
            formulas.iter().map(|text| Formula::parse(text)).collect::<Result<Vec<_>>>()?,
            fitting.options(data, None)?,
        );
        plumbfit::check_comparable(&formulas, &options)?;
        let comparison = plumbfit::compare(
            &formulas,
            Tables::open(fitting, data, &options, None, true)?.data(),
            &options,
            self.control,
        )?;
        self.print(&comparison, &comparison.notes, printing, "")
    }

    pub(super) fn update(&self, Update { model, output, printing, data }: &Update) -> Result<()> {
        let (model, missing) = (load_model(model)?, data.missing());
        let missing = missing.as_ref().unwrap_or(&model.options().missing);
        let files = Files::open(&data.paths, &data.options(missing, Some(&model)))?;
        let output = output
            .as_deref()
            .map(|path| spare_inputs(path, files.paths()).and_then(|()| Output::file(path)))
            .transpose()?;
        self.save_and_print(&model.update_with(&files, missing, self.control)?, output, printing)
    }

    pub(super) fn merge(&self, Merge { models: paths, output, printing }: &Merge) -> Result<()> {
        plumbfit_io::refuse_twice(paths.iter())?;
        let output = output.as_deref().map(Output::file).transpose()?;
        let models = paths.iter().map(|path| Ok((path.display().to_string(), load_model(path)?)));
        self.save_and_print(&Model::merge_named(models, self.control)?, output, printing)
    }

    fn save_and_print(&self, model: &Model, output: Option<Output>, printing: &Printing) -> Result<()> {
        self.strict.check(&model.report().notes)?;
        output.map(|output| output.finish_with(model.to_json().as_bytes())).transpose()?;
        self.print(model.report(), &model.report().notes, printing, "")
    }
}

//! From a formula, data and options to a model: which passes are made, and which method gets their results.

mod assemble;
mod compare;
mod data;
mod groups;
mod iterative;
mod like;
mod logistic;
mod merge;
mod online;
mod summed;
mod tune;
mod update;
mod validate;
mod wide;

use assemble::{Outcome, Size};
pub use compare::{Compared, Comparison, check_comparable, compare};
pub use data::Data;
use iterative::HeldOut;
pub(crate) use iterative::NameFolds;
pub use tune::{Tuning, Vary, tune};

use crate::{
    Control, Folds, Formula, Model, Note, NoteKind, Options, Point, PredictOptions, Result, Transformer,
    design::{Design, Holdout, Learned, Roles, Split},
    pass::Pass,
    source::{Source, Table},
    summary::{Cells, Sums},
};

/// Fits `formula` to `source` by least squares, with the default options.
pub fn fit(formula: &str, source: &dyn Source) -> Result<Model> {
    Model::fit(&formula.parse()?, source, &Options::default(), Control::default())
}

impl Model {
    /// Fits `formula` to `data`: a [`Source`], or [`Data`] with other rows for validation or a test.
    pub fn fit<'a>(
        formula: &Formula,
        data: impl Into<Data<'a>>,
        options: &Options,
        control: Control<'_>,
    ) -> Result<Self> {
        formula.require_response()?;
        data.into().run(options, options.takes_passes(formula), options.chooses_penalty(), control, |job| {
            job.finish(job.fit(formula)?.model)
        })
    }
}

/// Which rows are held out for validation.
#[derive(Clone, Copy)]
enum Scheme<'a> {
    None,
    Folds(Split),
    LeaveOneOut,
    Apart(&'a dyn Source),
}

/// What every fit of one call shares.
#[derive(Clone, Copy)]
struct Job<'a> {
    /// The training rows, without those of a test.
    source: &'a dyn Source,
    scheme: Scheme<'a>,
    options: &'a Options,
    control: Control<'a>,
    /// Whether to fit every penalty that is tried to all the rows, too.
    traces_penalty: bool,
    /// The side of a fold that its passes read, if not all rows.
    holdout: Option<Holdout<'a>>,
    /// The rows that are scored at the end.
    test: Option<&'a dyn Source>,
    /// The model whose columns and knots are used, if the rows are a shard of a larger table.
    like: Option<&'a Transformer>,
    /// A design whose incomplete rows are dropped too.
    beside: Option<&'a Design>,
}

struct Fitted {
    model: Model,
    /// Its error on the training rows and on held-out ones, in the options' metric.
    errors: [Option<f64>; 2],
    points: Vec<Point>,
}

impl<'a> Job<'a> {
    fn new(
        source: &'a dyn Source,
        validation: Option<&'a dyn Source>,
        options: &'a Options,
        must_choose: bool,
        control: Control<'a>,
    ) -> Self {
        let dealt = |count: usize| Scheme::Folds(Split::Dealt { count, seed: options.seed });
        let scheme = match (validation, options.folds, &options.fold_column) {
            (Some(rows), ..) => Scheme::Apart(rows),
            (_, Some(Folds::LeaveOneOut), _) => Scheme::LeaveOneOut,
            (_, Some(Folds::Count(count)), _) => dealt(count),
            (.., Some(_)) => Scheme::Folds(Split::Column),
            _ if must_choose => dealt(10),
            _ => Scheme::None,
        };
        Self {
            source,
            scheme,
            options,
            control,
            traces_penalty: false,
            holdout: None,
            test: None,
            like: None,
            beside: None,
        }
    }

    fn bind(&self, formula: &Formula) -> Result<(Learned, Design)> {
        if let Some(like) = self.like {
            return Ok((like.learned.clone(), like.rebind(self.options, self.source.schema())?));
        }
        let learned = Learned::from_data(formula, self.source, self.options, self.control)?;
        let design = Design::bind(formula, self.source.schema(), self.options, &learned, Roles::ALL)?;
        Ok((learned, self.beside.into_iter().fold(design, Design::requiring)))
    }

    fn transformer(
        &self,
        formula: &Formula,
        learned: &Learned,
        design: &Design,
        cells: &[Cells],
        limit: usize,
    ) -> Result<Transformer> {
        let transformer = Transformer::new(formula, self.options, learned, design, cells, limit)?;
        // A shard may lack the reference level. A classifier is never one.
        if self.like.is_none() || self.options.method.classifies() {
            transformer.coding.check(design)?;
        }
        Ok(transformer)
    }

    /// Takes the passes that only the chosen model needs.
    fn finish(&self, mut model: Model) -> Result<Model> {
        if self.options.is_robust() && model.fits.values().any(|fit| !fit.functions.is_empty()) {
            model.make_robust(&self.pass(self.source, &model.transformer.design.clone()))?;
        }
        self.test.map(|rows| model.test(rows, self.control)).transpose()?;
        Ok(model)
    }

    fn fit(&self, formula: &Formula) -> Result<Fitted> {
        let (learned, design) = self.bind(formula)?;
        if design.is_grouped() {
            return self.fit_groups(formula, &learned, &design);
        }
        if self.options.goes_by_rows() {
            return self.fit_iterative(iterative::Bound { formula, learned: &learned, design: &design });
        }
        if let Some(fitted) = self.fit_wide(formula, &learned, &design)? {
            return Ok(fitted);
        }
        self.summarize(formula, &learned, &design, |sums, apart| self.fit_sums(formula, &learned, &design, sums, apart))
    }

    /// A pass over the rows of `source` that count.
    fn pass<'p>(&'p self, source: &'p dyn Source, design: &'p Design) -> Pass<'p> {
        Pass {
            holdout: self.holdout,
            ..Pass::new(source, design, &self.options.missing, Some(self.options.on_missing), self.control)
        }
    }
}

impl Model {
    /// Adds the score of the test rows to the report.
    fn test(&mut self, rows: &dyn Source, control: Control<'_>) -> Result<()> {
        let score = self.score(rows, &PredictOptions::default(), control)?;
        // Test rows that are part of the data repeat what was said of its files.
        let is_said = |note: &Note| note.kind == NoteKind::Skipped && self.report.notes.contains(note);
        let lost = score.notes.iter().filter(|note| note.kind != NoteKind::Extrapolation && !is_said(note));
        let lost: Vec<Note> =
            lost.map(|note| Note::new(note.kind, format!("In the test rows: {}", note.message))).collect();
        self.report.notes.extend(lost);
        self.report.test = Some(score);
        Ok(())
    }

    /// The least-squares model of a summary that was made without a formula.
    pub(crate) fn of_summary(
        formula: &Formula,
        design: &Design,
        sums: Sums,
        options: &Options,
        control: Control<'_>,
    ) -> Result<Self> {
        let nothing = Table::new();
        let sums = Sums { total: sums.total.trusted(), ..sums };
        let fitted = Job::new(&nothing, None, options, false, control).fit_sums(
            formula,
            &Learned::default(),
            design,
            sums,
            None,
        )?;
        Ok(fitted.expect("its rounding was checked as it was made").model)
    }
}

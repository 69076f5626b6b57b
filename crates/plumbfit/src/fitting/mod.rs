//! From a formula, data and options to a model: which passes are made, and which method gets their results.

mod compare;
mod data;
mod groups;
mod iterative;
mod logistic;
mod online;
mod summed;
mod tune;
mod update;
mod wide;

use std::sync::{Arc, OnceLock};

pub use compare::{Compared, Comparison, check_comparable, compare};
pub use data::Data;
use iterative::HeldOut;
pub(crate) use iterative::NameFolds;
pub use tune::{Point, Tuning, Vary, tune};

use crate::{
    Control, Error, Folds, Formula, Method, Model, Note, NoteKind, Options, PredictOptions, Report, Result, Solver,
    Transformer, Validation,
    coding::Coding,
    design::{Design, Holdout, Learned, Roles, Split, Tally},
    limits,
    model::Solved,
    models::{Estimate, bare_coefficients, penalized},
    pass::Pass,
    problem::Problem,
    report::defined,
    source::{Source, Table},
    summary::{Cells, Summary, Sums},
    words,
};

/// Up to this many columns, their products are cheap whatever the number of rows.
const ALWAYS_SUMMED: usize = 2_000;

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

/// A method's result, before it is made a model.
struct Outcome {
    estimate: Estimate,
    held_out: HeldOut,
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
            return self.fit_iterative(formula, &learned, &design);
        }
        let columns = design.dense.len();
        let is_wide = columns > limits::COEFFICIENTS
            || columns > ALWAYS_SUMMED && self.source.expected_rows().is_some_and(|rows| rows < columns as u64);
        if is_wide
            && self.source.cluster().is_none()
            && self.options.method != Method::Ols
            && self.options.solver == Solver::Exact
        {
            return self.fit_wide(formula, &learned, &design);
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

    fn split(&self) -> Option<Split> {
        if let Scheme::Folds(split) = self.scheme { Some(split) } else { None }
    }

    /// Fails unless `folds` that have rows, of `rows` in all, can validate a fit as asked.
    fn check_folds(&self, folds: usize, rows: u64) -> Result<()> {
        match (self.scheme, self.options.folds) {
            (Scheme::Folds(_), Some(Folds::Count(count))) if count as u64 > rows => Err(Error::data(format!(
                "--folds {count} is more than the {} there are. Use fewer, or --folds loo.",
                words::count(rows, "row")
            ))),
            (Scheme::Folds(_), _) if folds < 2 => {
                Err(Error::data("validation needs rows in at least two folds, and these are all in one"))
            }
            _ => Ok(()),
        }
    }

    /// The root of the mean of the folds' squared `errors`, for each candidate.
    fn pooled(problem: &dyn Problem, errors: &[Vec<f64>]) -> Vec<f64> {
        let weight: f64 = (0..problem.folds()).map(|fold| problem.fold_weight(Some(fold))).sum();
        (0..errors.first().map_or(0, Vec::len))
            .map(|at| (errors.iter().map(|errors| errors[at]).sum::<f64>() / weight).sqrt())
            .collect()
    }

    /// The validation error of each of `lambdas`. `leave_one_out` gives their squared errors.
    fn errors(
        &self,
        problem: &dyn Problem,
        lambdas: &[f64],
        leave_one_out: impl Fn(&[f64]) -> Result<Vec<f64>>,
    ) -> Result<Vec<f64>> {
        Ok(match self.scheme {
            Scheme::None => vec![f64::NAN; lambdas.len()],
            Scheme::LeaveOneOut => {
                leave_one_out(lambdas)?.into_iter().map(|sum| (sum / problem.weight()).sqrt()).collect()
            }
            Scheme::Folds(_) | Scheme::Apart(_) => {
                Self::pooled(problem, &problem.held_out(penalized::rule(self.options), lambdas, self.control)?)
            }
        })
    }

    /// Ridge, the lasso or the elastic net.
    fn penalize(
        &self,
        problem: &dyn Problem,
        design: &Design,
        coding: &Coding,
        leave_one_out: impl Fn(&[f64]) -> Result<Vec<f64>>,
    ) -> Result<Outcome> {
        let (has_intercept, options) = (design.intercept, self.options);
        let curve = penalized::search(problem, options, |lambdas| self.errors(problem, lambdas, &leave_one_out))?;
        let best = penalized::best(curve.iter().map(|&(_, error)| error)).or((curve.len() == 1).then_some(0));
        let best =
            best.ok_or_else(|| Error::data("no penalty can be validated on so few rows. Give one with --penalty."))?;
        let mut estimate = penalized::estimate(problem, coding, has_intercept, curve[best].0, options, self.control)?;
        estimate.notes.extend(penalized::edge_note(options, &curve, best));
        let mut points = Vec::new();
        if self.traces_penalty {
            let lambdas: Vec<f64> = curve.iter().map(|&(lambda, _)| lambda).collect();
            problem.path(penalized::rule(options), &lambdas, None, self.control, &mut |_, index, fit| {
                let train = defined((problem.squared_error(None, 0, &fit.linear) / problem.weight()).sqrt());
                points.push(Point {
                    value: lambdas[index],
                    train,
                    validation: defined(curve[index].1),
                    coefficients: bare_coefficients(coding, has_intercept, &fit.linear),
                });
            })?;
        }
        let held_out = HeldOut::rmse(curve[best].1);
        estimate.history.search = curve;
        Ok(Outcome { estimate, held_out, points })
    }

    /// The model of a fit without groups.
    fn assemble(
        &self,
        transformer: Transformer,
        summary: Option<Summary>,
        tally: Tally,
        size: Size,
        mut outcome: Outcome,
        more_notes: Vec<Note>,
    ) -> Fitted {
        let errors = [
            outcome.estimate.error(self.options.metric(), size.weight),
            defined(outcome.held_out.by(self.options.metric())),
        ];
        let (history, points) = (std::mem::take(&mut outcome.estimate.history), std::mem::take(&mut outcome.points));
        let (solved, mut report) =
            self.conclude(&transformer.formula, Arc::clone(&transformer.coding), summary, size, outcome);
        report.notes.splice(..0, self.data_notes(&transformer, &tally).chain(more_notes));
        report.rows_dropped = tally.incomplete;
        let fits = [(Vec::new(), solved)].into_iter().collect();
        Fitted { model: Model { transformer, tally, fits, history, report }, errors, points }
    }

    fn data_notes(
        &self,
        Transformer { design, coding, .. }: &Transformer,
        tally: &Tally,
    ) -> impl Iterator<Item = Note> + use<> {
        self.source
            .notes()
            .into_iter()
            .chain(design.conversion_notes())
            .chain(tally.notes(design))
            .chain(coding.notes(design))
    }

    /// One fit and its report, without what is known only of the data as a whole.
    fn conclude(
        &self,
        formula: &Formula,
        coding: Arc<Coding>,
        summary: Option<Summary>,
        size: Size,
        outcome: Outcome,
    ) -> (Solved, Report) {
        let Outcome { mut estimate, held_out, .. } = outcome;
        let scheme = match self.scheme {
            _ if estimate.functions.is_empty() => None,
            Scheme::None => None,
            Scheme::Folds(Split::Dealt { .. }) => Some(format!("{} folds", size.folds)),
            Scheme::Folds(Split::Column) => {
                Some(format!("{} folds by {}", size.folds, self.options.fold_column.as_deref().unwrap_or_default()))
            }
            Scheme::LeaveOneOut => Some("leave-one-out".into()),
            Scheme::Apart(rows) => Some(rows.name()),
        };
        if matches!(self.scheme, Scheme::LeaveOneOut) && !held_out.rmse.is_finite() {
            let message = "Some row has leverage 1: the other rows say nothing about it, as when it alone has a level. So there is no leave-one-out error; use a number of folds.";
            estimate.notes.push(Note::new(NoteKind::Leverage, message));
        }
        let report = Report {
            method: self.options.method,
            solver: self.options.solver,
            iteration: estimate.iteration,
            formula: formula.to_string(),
            rows: size.rows,
            rows_dropped: 0,
            confidence: self.options.level(),
            coefficients: estimate.coefficients,
            rss: estimate.rss,
            r_squared: estimate.r_squared,
            details: estimate.details,
            robust: None,
            anova: estimate.anova,
            validation: scheme.map(|scheme| Validation {
                scheme,
                rmse: defined(held_out.rmse),
                error_rate: defined(held_out.error_rate),
                cross_entropy: defined(held_out.cross_entropy),
            }),
            test: None,
            notes: estimate.notes,
            by: Vec::new(),
            groups: Vec::new(),
        };
        // Thousands of groups would hold theirs for intervals that few ask for.
        let spread = estimate.spread.filter(|_| self.options.by.is_empty() || self.options.is_robust());
        let spread = spread.map(Box::new).map_or_else(OnceLock::new, OnceLock::from);
        let Estimate { functions, uncertainty, progress, .. } = estimate;
        (Solved { coding, summary, functions, uncertainty, spread, progress }, report)
    }
}

impl From<Estimate> for Outcome {
    fn from(estimate: Estimate) -> Self {
        Self { estimate, held_out: HeldOut::rmse(f64::NAN), points: Vec::new() }
    }
}

#[derive(Clone, Copy)]
struct Size {
    rows: u64,
    weight: f64,
    folds: usize,
}

impl Size {
    fn of_summary(summary: &Summary) -> Self {
        Self { rows: summary.rows, weight: summary.weight().0, folds: 0 }
    }

    fn of(problem: &dyn Problem) -> Self {
        Self { rows: problem.rows(), weight: problem.weight(), folds: problem.folds() }
    }
}

impl Model {
    /// Adds the score of the test rows to the report.
    fn test(&mut self, rows: &dyn Source, control: Control<'_>) -> Result<()> {
        let score = self.score(rows, &PredictOptions::default(), control)?;
        let lost = score.notes.iter().filter(|note| note.kind != NoteKind::Extrapolation);
        self.report.notes.extend(lost.map(|note| Note::new(note.kind, format!("In the test rows: {}", note.message))));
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

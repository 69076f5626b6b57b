//! From a formula, data and options to a model: which passes are made, and which method gets their results.

mod data;
mod iterative;
mod logistic;
mod online;
mod summed;
mod tune;
mod wide;

use std::sync::OnceLock;

pub use data::Data;
use iterative::HeldOut;
pub use tune::{Point, Tuning, Vary, tune};

use crate::{
    Control, Error, Folds, Formula, Method, Model, Note, NoteKind, Options, PredictOptions, Report, Result, Solver,
    Transformer, Validation,
    design::{Design, Holdout, Learned, Roles, Split, Tally},
    limits,
    models::{Estimate, bare_coefficients, penalized},
    pass::Pass,
    problem::Problem,
    report::defined,
    source::{Source, Table},
    summary::{Summary, Sums},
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
        let must_choose = options.penalties.is_some()
            || matches!(options.method, Method::Ridge | Method::Lasso | Method::ElasticNet)
                && options.penalty.is_none();
        data.into()
            .run(options, options.takes_passes(formula), must_choose, control, |job| Ok((job.fit(formula)?.model, ())))
            .map(|(model, ())| model)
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
        Self { source, scheme, options, control, traces_penalty: false, holdout: None }
    }

    fn bind(&self, formula: &Formula) -> Result<(Learned, Design)> {
        let learned = Learned::from_data(formula, self.source, self.options, self.control)?;
        let design = Design::bind(formula, self.source.schema(), self.options, &learned, Roles::ALL)?;
        Ok((learned, design))
    }

    fn fit(&self, formula: &Formula) -> Result<Fitted> {
        let (learned, design) = self.bind(formula)?;
        if self.options.goes_by_rows() {
            return self.fit_iterative(formula, &learned, &design);
        }
        let columns = design.dense.len();
        let is_wide = columns > limits::COEFFICIENTS
            || columns > ALWAYS_SUMMED && self.source.expected_rows().is_some_and(|rows| rows < columns as u64);
        if is_wide && self.options.method != Method::Ols && self.options.solver == Solver::Exact {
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
        transformer: &Transformer,
        leave_one_out: impl Fn(&[f64]) -> Result<Vec<f64>>,
    ) -> Result<Outcome> {
        let (coding, has_intercept, options) = (&transformer.coding, transformer.design.intercept, self.options);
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
        Ok(Outcome { estimate, held_out: HeldOut::rmse(curve[best].1), points })
    }

    fn assemble(
        &self,
        transformer: Transformer,
        summary: Option<Summary>,
        tally: Tally,
        size: Size,
        outcome: Outcome,
        more_notes: Vec<Note>,
    ) -> Fitted {
        let (Outcome { estimate, held_out, points }, design) = (outcome, &transformer.design);
        let errors = [estimate.error(self.options.metric(), size.weight), defined(held_out.by(self.options.metric()))];
        let scheme = match self.scheme {
            Scheme::None => None,
            Scheme::Folds(Split::Dealt { .. }) => Some(format!("{} folds", size.folds)),
            Scheme::Folds(Split::Column) => {
                Some(format!("{} folds by {}", size.folds, self.options.fold_column.as_deref().unwrap_or_default()))
            }
            Scheme::LeaveOneOut => Some("leave-one-out".into()),
            Scheme::Apart(rows) => Some(rows.name()),
        };
        let mut notes: Vec<Note> = self
            .source
            .notes()
            .into_iter()
            .chain(design.conversion_notes())
            .chain(tally.notes(design))
            .chain(transformer.coding.notes(design))
            .collect();
        notes.extend(more_notes.into_iter().chain(estimate.notes));
        if matches!(self.scheme, Scheme::LeaveOneOut) && !held_out.rmse.is_finite() {
            let message = "Some row has leverage 1: the other rows say nothing about it, as when it alone has a level. So there is no leave-one-out error; use a number of folds.";
            notes.push(Note::new(NoteKind::Leverage, message));
        }
        let report = Report {
            method: self.options.method,
            solver: self.options.solver,
            iteration: estimate.iteration,
            formula: transformer.formula.to_string(),
            rows: size.rows,
            rows_dropped: tally.incomplete,
            confidence: self.options.level(),
            coefficients: estimate.coefficients,
            rss: estimate.rss,
            r_squared: estimate.r_squared,
            details: estimate.details,
            validation: scheme.map(|scheme| Validation {
                scheme,
                rmse: defined(held_out.rmse),
                error_rate: defined(held_out.error_rate),
                cross_entropy: defined(held_out.cross_entropy),
            }),
            test: None,
            notes,
        };
        let spread = estimate.spread.map_or_else(OnceLock::new, OnceLock::from);
        Fitted {
            model: Model {
                transformer,
                summary,
                tally,
                functions: estimate.functions,
                history: estimate.history,
                uncertainty: estimate.uncertainty,
                spread,
                report,
            },
            errors,
            points,
        }
    }
}

#[derive(Clone, Copy)]
struct Size {
    rows: u64,
    weight: f64,
    folds: usize,
}

impl Size {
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
        mut sums: Sums,
        options: &Options,
        control: Control<'_>,
    ) -> Result<Self> {
        let nothing = Table::new();
        sums.total.rounded.fill(0.0);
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

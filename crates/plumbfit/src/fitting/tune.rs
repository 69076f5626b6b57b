//! Training and validation error against complexity.
//!
//! One pass sums the columns of all the candidates together, and each is fitted from its share of those sums.

use std::{ops::RangeInclusive, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{Data, Fitted, Job, summed::Apart};
use crate::{
    Control, Error, ErrorKind, Formula, Method, Metric, Model, Note, NoteKind, Options, Point, Result, Score,
    basis::Bases,
    design::{Design, Roles},
    limits,
    models::penalized::best,
    report::whole_if_it_is,
    summary::{Embedding, Sums},
    words,
};

/// Past this many columns in all, summing the candidates together costs more than a pass for each.
const MOST_TOGETHER: usize = 400;

/// What is varied.
#[derive(Debug, Clone, PartialEq)]
pub enum Vary {
    /// The penalty, over the options' `penalties` or a grid made from the data.
    Penalty,
    /// A name that stands for a whole number in the formula.
    Size(String, RangeInclusive<i64>),
}

impl FromStr for Vary {
    type Err = Error;

    /// Reads `penalty` or `M=0..9`.
    fn from_str(text: &str) -> Result<Self> {
        let size = || {
            let (name, (first, last)) =
                text.split_once('=').and_then(|(name, range)| Some((name.trim(), range.split_once("..")?)))?;
            let (first, last): (i64, i64) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
            // A result tells a search over penalties by that name.
            ((0..limits::CANDIDATES as i64).contains(&last.checked_sub(first)?) && name != "penalty")
                .then(|| Self::Size(name.to_owned(), first..=last))
        };
        let mistake = || {
            Error::usage(format!(
                "--vary is `penalty`, or another name and a rising range of at most {} values such as M=0..9; not {text:?}",
                limits::CANDIDATES
            ))
        };
        if text == "penalty" { Ok(Self::Penalty) } else { size().ok_or_else(mistake) }
    }
}

/// The result of [`tune`]. It serialises to the JSON that `--json` prints.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    /// The formula, as it was given.
    pub formula: String,
    /// The name in it that is varied, or `penalty`.
    pub varied: String,
    /// From the simplest model on.
    pub points: Vec<Point>,
    /// The value with the least validation error; of equals, the simplest.
    #[serde(serialize_with = "whole_if_it_is")]
    pub best: f64,
    /// What the errors are.
    pub metric: Metric,
    /// Which rows were held out, in words.
    pub validated_by: String,
    /// The best model's score, if rows were set aside for a test.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test: Option<Score>,
    /// Those of the best model, and of the search.
    pub notes: Vec<Note>,
}

impl Vary {
    /// Each value with its formula, or why it has none. It fails on a mistake that shows without any data.
    pub fn candidates(&self, formula: &str, options: &Options, bases: &Bases) -> Result<Vec<(i64, Result<Formula>)>> {
        if !options.by.is_empty() {
            return Err(Error::usage("--by goes with `fit`, where each group can choose its own penalty"));
        }
        let parse = |text: &str| {
            Formula::parse_with(text, bases).and_then(|formula| formula.require_response().map(|()| formula))
        };
        let candidates: Vec<_> = match self {
            Self::Penalty if matches!(options.method, Method::Ols | Method::Bayes | Method::Perceptron) => {
                return Err(Error::usage("--vary penalty goes with --method ridge, lasso, elastic-net or logistic"));
            }
            Self::Penalty if options.penalty.is_some() => {
                return Err(Error::usage("--vary penalty takes its values from --penalties, not from --penalty"));
            }
            Self::Penalty => vec![(0, parse(formula))],
            Self::Size(name, values) => {
                let absent =
                    || Error::usage(format!("the formula has no `{name}` to vary, as `y ~ poly(x, {name})` has"));
                values
                    .clone()
                    .map(|value| Ok((value, parse(&Formula::substitute(formula, name, value)?.ok_or_else(absent)?))))
                    .collect::<Result<_>>()?
            }
        };
        let mut responses = candidates.iter().filter_map(|(_, formula)| formula.as_ref().ok()?.response());
        match responses.next() {
            None => Err(candidates
                .into_iter()
                .find_map(|(_, formula)| formula.err())
                .unwrap_or_else(|| Error::usage("--vary has no values"))),
            Some(first) if responses.any(|other| other != first) => {
                Err(Error::usage("the response cannot vary, since errors of different responses do not compare"))
            }
            Some(_) => Ok(candidates),
        }
    }
}

/// Fits `formula` for each value of `vary`, and returns the best model and the errors of all. The data must be repeatable.
pub fn tune<'a>(
    formula: &str,
    vary: &Vary,
    bases: &Bases,
    data: impl Into<Data<'a>>,
    options: &Options,
    control: Control<'_>,
) -> Result<(Model, Tuning)> {
    let candidates = vary.candidates(formula, options, bases)?;
    let mut options = options.clone();
    if *vary == Vary::Penalty && options.method == Method::Logistic {
        options.penalties.get_or_insert_with(|| (-3..=3).map(|decade| 10_f64.powi(decade)).collect());
    }
    let options = &options;
    let (model, (points, best, mut notes)) = data.into().run(options, true, true, control, |job| {
        let (model, search) = match (vary, &candidates[..]) {
            (Vary::Penalty, [(_, Ok(formula))]) => {
                let Fitted { model, points, .. } = Job { traces_penalty: true, ..job }.fit(formula)?;
                let best = model.report.penalty().unwrap_or(0.0);
                (model, (points, best, Vec::new()))
            }
            _ => choose(&candidates, job.fit_each(&candidates)?)?,
        };
        Ok((job.finish(model)?, search))
    })?;
    notes.splice(..0, model.report.notes.iter().cloned());
    let varied = if let Vary::Size(name, _) = vary { name.clone() } else { "penalty".into() };
    let validated_by = model.report.validation.as_ref().map(|validation| validation.scheme.clone()).unwrap_or_default();
    let tuning = Tuning {
        formula: formula.to_owned(),
        varied,
        points,
        best,
        metric: options.metric(),
        validated_by,
        test: model.report.test.clone(),
        notes,
    };
    Ok((model, tuning))
}

type Choice = (Model, (Vec<Point>, f64, Vec<Note>));

fn choose(candidates: &[(i64, Result<Formula>)], mut fits: Vec<Result<Fitted>>) -> Result<Choice> {
    let point = |(&(value, _), fit): (&(i64, _), &Result<Fitted>)| {
        let fit = fit.as_ref().ok();
        Point {
            value: value as f64,
            train: fit.and_then(|fit| fit.errors[0]),
            validation: fit.and_then(|fit| fit.errors[1]),
            coefficients: fit.map(|fit| fit.model.report.coefficients.clone()).unwrap_or_default(),
        }
    };
    let points: Vec<Point> = candidates.iter().zip(&fits).map(point).collect();
    let failed: Vec<(i64, &Error)> =
        candidates.iter().zip(&fits).filter_map(|((value, _), fit)| Some((*value, fit.as_ref().err()?))).collect();
    let Some(best) = best(points.iter().map(|point| point.validation.unwrap_or(f64::NAN))) else {
        return Err(failed.last().map_or_else(
            || Error::data("no value can be validated on these rows. Use a number of folds, or smaller values."),
            |&(_, error)| error.clone(),
        ));
    };
    let mut notes = Vec::new();
    if let Some((first, error)) = failed.first() {
        let (values, reason) = (words::list(failed.iter().map(|(value, _)| value.to_string())), error.to_string());
        notes.push(Note::new(
            NoteKind::Skipped,
            format!("No fit for {values}. For {first}: {}", reason.lines().next().unwrap_or_default()),
        ));
    }
    if best + 1 == points.len() && best > 0 {
        notes.push(Note::new(
            NoteKind::Edge,
            format!("The best value, {}, is the greatest that was tried. Try greater ones.", points[best].value),
        ));
    }
    let value = points[best].value;
    Ok((fits.swap_remove(best)?.model, (points, value, notes)))
}

/// Keeps as a candidate's own failure what is not the whole search's.
fn tolerate<T>(result: Result<T>) -> Result<Result<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::Io(_)) => Err(error),
        other => Ok(other),
    }
}

impl Job<'_> {
    fn fit_each(&self, candidates: &[(i64, Result<Formula>)]) -> Result<Vec<Result<Fitted>>> {
        let formulas: Vec<Formula> = candidates.iter().filter_map(|(_, formula)| formula.clone().ok()).collect();
        let mut together = self.fit_together(&formulas)?.map(Vec::into_iter);
        let fit = |(_, formula): &(i64, Result<Formula>)| match formula {
            Ok(formula) => together.as_mut().and_then(Iterator::next).map_or_else(|| tolerate(self.fit(formula)), Ok),
            Err(error) => Ok(Err(error.clone())),
        };
        candidates.iter().map(fit).collect()
    }

    /// All `formulas` from one pass, unless their columns are too many for that.
    pub(super) fn fit_together(&self, formulas: &[Formula]) -> Result<Option<Vec<Result<Fitted>>>> {
        if self.options.goes_by_rows() {
            return Ok(None);
        }
        let union = Formula::union(formulas, true)?;
        let Ok((learned, all)) = tolerate(self.bind(&union))? else { return Ok(None) };
        let bind = |formula| Design::bind(formula, self.source.schema(), self.options, &learned, Roles::ALL);
        let Ok(designs) = formulas.iter().map(bind).collect::<Result<Vec<_>>>() else { return Ok(None) };
        // Where the candidates nest, as degrees do, the last has the columns of all.
        let embed = |whole: &Design| designs.iter().map(|part| Embedding::new(part, whole)).collect::<Option<Vec<_>>>();
        let (last, largest) = (formulas.len() - 1, &designs[formulas.len() - 1]);
        let (formula, whole, embeddings) = match (embed(largest), embed(&all)) {
            (Some(embeddings), _) if largest.dense.len() <= super::wide::ALWAYS_SUMMED => {
                (&formulas[last], largest, embeddings)
            }
            (_, Some(embeddings)) if all.dense.len() + all.families.len() <= MOST_TOGETHER => {
                (&union, &all, embeddings)
            }
            _ => return Ok(None),
        };
        self.summarize(formula, &learned, whole, |sums, apart| {
            let mut fits = Vec::new();
            for ((formula, design), embedding) in formulas.iter().zip(&designs).zip(&embeddings) {
                let restrict = |sums: &Sums| sums.restrict(whole, design, embedding);
                let apart = apart.map(|apart| Apart { rows: restrict(&apart.rows), notes: apart.notes.clone() });
                let Some(fit) = tolerate(self.fit_sums(
                    formula,
                    &learned.needed_by(design),
                    design,
                    restrict(&sums),
                    apart.as_ref(),
                ))?
                .transpose() else {
                    return Ok(None);
                };
                fits.push(fit);
            }
            Ok(Some(fits))
        })
        .map(Some)
    }
}

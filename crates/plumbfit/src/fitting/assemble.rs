//! From a method's result to a model with its report.

use std::sync::{Arc, OnceLock};

use super::{Fitted, HeldOut, Job, Point, Scheme};
use crate::{
    Formula, Model, Note, NoteKind, Report, Transformer, Validation,
    coding::Coding,
    design::{Split, Tally},
    model::Solved,
    models::Estimate,
    problem::Problem,
    report::defined,
    summary::Summary,
};

/// A method's result, before it is made a model.
pub struct Outcome {
    pub estimate: Estimate,
    pub held_out: HeldOut,
    pub points: Vec<Point>,
}

impl From<Estimate> for Outcome {
    fn from(estimate: Estimate) -> Self {
        Self { estimate, held_out: HeldOut::rmse(f64::NAN), points: Vec::new() }
    }
}

#[derive(Clone, Copy)]
pub struct Size {
    pub rows: u64,
    pub weight: f64,
    pub folds: usize,
}

impl Size {
    pub fn of_summary(summary: &Summary) -> Self {
        Self { rows: summary.rows, weight: summary.weight().0, folds: 0 }
    }

    pub fn of(problem: &dyn Problem) -> Self {
        Self { rows: problem.rows(), weight: problem.weight(), folds: problem.folds() }
    }
}

impl Job<'_> {
    /// The model of a fit without groups.
    pub(super) fn assemble(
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
        report.notes.splice(..0, data_notes(&transformer, &tally).chain(more_notes));
        report.rows_dropped = tally.incomplete;
        let fits = [(Vec::new(), solved)].into_iter().collect();
        Fitted { model: Model { transformer, tally, fits, history, report }, errors, points }
    }

    /// One fit and its report, without what is known only of the data as a whole.
    pub(super) fn conclude(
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

pub fn data_notes(
    Transformer { design, coding, .. }: &Transformer,
    tally: &Tally,
) -> impl Iterator<Item = Note> + use<> {
    design.conversion_notes().into_iter().chain(tally.notes(design)).chain(coding.notes(design))
}

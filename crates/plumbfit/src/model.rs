//! Fitting, and the fitted model.

use crate::{
    Control, Formula, Note, NoteKind, Options, Report, Result,
    coding::Coding,
    design::{Design, Roles, Tally},
    models::{Linear, ols},
    solve::{Products, Solution},
    source::Source,
    summary::{self, Summary},
    words,
};

/// A fitted model. It holds sums over the training rows, but none of the rows.
#[derive(Debug, Clone)]
pub struct Model {
    pub(crate) training: Training,
    pub(crate) coding: Coding,
    pub(crate) linear: Linear,
    report: Report,
}

/// All that a model keeps of how and on what it was fitted. The rest follows from this.
#[derive(Debug, Clone)]
pub(crate) struct Training {
    pub formula: Formula,
    pub options: Options,
    pub design: Design,
    pub summary: Summary,
    pub tally: Tally,
    /// The notes about how the data was read.
    pub notes: Vec<Note>,
}

/// Fits `formula` to `source` by least squares, with the default options.
pub fn fit(formula: &str, source: &dyn Source) -> Result<Model> {
    Model::fit(&formula.parse()?, source, &Options::default(), Control::default())
}

impl Model {
    /// Fits `formula` to `source`.
    pub fn fit(formula: &Formula, source: &dyn Source, options: &Options, control: Control<'_>) -> Result<Self> {
        options.check()?;
        formula.require_response()?;
        let design =
            Design::bind(formula, source.schema(), options, Roles::ALL).map_err(|error| error.at(source.name()))?;
        summary::solve_accurately(source, &design, options, control, |summary, tally| {
            let notes = reading_notes(source, &design);
            Self::solve(
                Training {
                    formula: formula.clone(),
                    options: options.clone(),
                    design: design.clone(),
                    summary,
                    tally,
                    notes,
                },
                control,
                true,
            )
        })
    }

    /// The model, unless it is to `check` the summary's rounding and finds that it could matter.
    pub(crate) fn solve(training: Training, control: Control<'_>, check: bool) -> Result<Option<Self>> {
        let Training { formula, options, design, summary, tally, notes } = &training;
        let coding = Coding::new(design, &summary.cells)?;
        let products = Products::new(design, summary, &coding)?;
        let solution = Solution::new(&products, control)?;
        if check && !solution.survives_rounding(&products) {
            return Ok(None);
        }
        let estimate = ols::estimate(design, summary, &coding, &products, solution, options, control)?;
        let report = Report {
            method: options.method,
            formula: formula.to_string(),
            rows: summary.rows,
            rows_dropped: tally.incomplete,
            confidence: options.confidence,
            coefficients: estimate.coefficients,
            residuals: estimate.residuals,
            least_squares: estimate.least_squares,
            notes: notes
                .iter()
                .cloned()
                .chain(tally.missing_note(design))
                .chain(coding.notes(design))
                .chain(estimate.notes)
                .collect(),
        };
        Ok(Some(Self { training, coding, linear: estimate.linear, report }))
    }

    /// The coefficients, their tests, the measures of fit and the notes.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The options that it was fitted with.
    pub fn options(&self) -> &Options {
        &self.training.options
    }

    /// The covariances of the coefficients, row by row in the order of the report; NaN for those without a standard error.
    pub fn covariance(&self) -> Vec<Vec<f64>> {
        let covariance = self.linear.spread.as_ref().map(|spread| spread.covariance());
        let first = usize::from(!self.training.design.intercept);
        let places: Vec<Option<usize>> = (first..)
            .zip(&self.report.coefficients)
            .map(|(place, coefficient)| coefficient.std_error.map(|_| place))
            .collect();
        let entry = |i: Option<usize>, j: Option<usize>| Some(covariance.as_ref()?[(i?, j?)]);
        places.iter().map(|&i| places.iter().map(|&j| entry(i, j).unwrap_or(f64::NAN)).collect()).collect()
    }
}

fn reading_notes(source: &dyn Source, design: &Design) -> Vec<Note> {
    source.notes().into_iter().chain(design.conversion_notes()).collect()
}

/// Per-row output has no row for an empty one, which a user who pastes it beside the input must know.
pub(crate) fn empty_rows_note(tally: &Tally) -> Option<Note> {
    let message =
        format!("Passed over {} of the input; the output has no row for such.", words::count(tally.empty, "empty row"));
    (tally.empty > 0).then(|| Note::new(NoteKind::Skipped, message))
}

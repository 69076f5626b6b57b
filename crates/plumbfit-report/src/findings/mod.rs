//! All that there is to see of a fit, worked out once for the page and the terminal.

mod classes;
mod coefficients;
mod descent;
mod effects;
mod residuals;
mod shrinkage;

use plumbfit::{
    Control, Model, Note, Options, Result, Tuning, Variable, diagnose::Case, diagnose::Diagnostics, source::Source,
};
pub use shrinkage::plot_errors;

use crate::{
    Sheet,
    figure::{Figure, Ink, Layer, Mark, Point},
    sheet::Table,
};

/// The variables whose effects are drawn, at most.
const MOST_EFFECTS: usize = 9;

const SEARCH: &str = "Complexity and shrinkage";

/// A fit's tables, notes and plots.
pub struct Findings {
    pub(crate) sheets: Vec<Sheet>,
    pub(crate) notes: Vec<Note>,
    /// How many of the notes the fit came with.
    known_notes: usize,
    pub(crate) sections: Vec<Section>,
}

pub(crate) struct Section {
    pub title: &'static str,
    pub items: Vec<Item>,
}

pub(crate) enum Item {
    Figure(Box<Figure>, Claim),
    Table { title: String, caption: String, table: Table },
    Remark(String),
}

/// A plot's claim to the terminal, which takes the two highest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Claim {
    None,
    /// It is shown only where there is nothing better.
    StandIn,
    Calibration,
    Quantiles,
    Residuals,
    Fit,
    Penalty,
    /// Of a boundary between classes, or of a descent's path.
    Picture,
    Loss,
    Search,
}

/// Those of a search, or else of the fit.
pub fn notes_of<'a>(model: &'a Model, tuning: Option<&'a Tuning>) -> &'a [Note] {
    tuning.map_or(&model.report().notes, |tuning| &tuning.notes)
}

impl Figure {
    fn ranked(self, claim: Claim) -> Item {
        Item::Figure(Box::new(self), claim)
    }
}

/// What the parts of the findings are made from.
struct Subject<'a> {
    model: &'a Model,
    /// The model's, and the indices of the weightiest of them, whose values the cases have.
    variables: Vec<Variable>,
    shown: Vec<usize>,
    /// See [`Model::steps`].
    steps: Vec<Option<f64>>,
    diagnostics: Option<Diagnostics>,
    control: Control<'a>,
}

impl Findings {
    /// `options`, with a descent's epochs kept so that they can be drawn.
    pub fn options_for(options: Options) -> Options {
        Options { trace: options.trace || options.descends(), ..options }
    }

    /// `rows` is the data that `model` was fitted to, which is read once. Without it there are no residuals.
    pub fn new(
        model: &Model,
        tuning: Option<&Tuning>,
        rows: Option<&dyn Source>,
        control: Control<'_>,
    ) -> Result<Self> {
        let report = model.report();
        let (variables, steps) = (model.variables(), model.steps()?);
        let shown = weightiest(model, &variables, &steps);
        let names: Vec<&str> = shown.iter().map(|&index| &*variables[index].name).collect();
        let is_fitted =
            report.each().flat_map(|fit| &fit.coefficients).any(|coefficient| coefficient.estimate.is_some());
        let diagnostics = rows.filter(|_| is_fitted).map(|rows| model.diagnose(rows, &names, control)).transpose()?;
        let mut notes = notes_of(model, tuning).to_vec();
        let known_notes = notes.len();
        notes.extend(diagnostics.iter().flat_map(|diagnostics| diagnostics.notes.clone()));

        let subject = Subject { model, variables, shown, steps, diagnostics, control };
        let mut sections = Vec::new();
        if is_fitted {
            sections.extend([
                Section {
                    title: "The fit",
                    items: [subject.classes()?, subject.effects()?, subject.coefficients()]
                        .into_iter()
                        .flatten()
                        .collect(),
                },
                Section { title: "Residuals", items: subject.residuals() },
                Section { title: SEARCH, items: subject.shrinkage(tuning)? },
                Section { title: "Descent", items: subject.descent(rows)? },
            ]);
        }
        if let (Some(_), Some(search)) = (tuning, sections.iter().position(|section| section.title == SEARCH)) {
            sections[..=search].rotate_right(1);
        }
        sections.retain(|section| !section.items.is_empty());
        Ok(Self {
            sheets: [subject.sheet()].into_iter().chain(tuning.map(Sheet::from)).collect(),
            notes,
            known_notes,
            sections,
        })
    }

    /// Those that the fit came with, and then the [new](Self::new_notes) ones.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// What the residuals show, beyond the notes that the fit came with.
    pub fn new_notes(&self) -> &[Note] {
        &self.notes[self.known_notes..]
    }

    /// The main one or two plots, as text.
    pub fn plots(&self) -> String {
        let items = self.sections.iter().flat_map(|section| &section.items);
        let mut figures: Vec<(&Figure, Claim)> = items
            .filter_map(|item| if let Item::Figure(figure, claim) = item { Some((&**figure, *claim)) } else { None })
            .collect();
        figures.sort_by_key(|&(_, claim)| std::cmp::Reverse(claim));
        let least =
            figures.first().map_or(Claim::StandIn, |&(_, claim)| claim.clamp(Claim::StandIn, Claim::Calibration));
        figures
            .iter()
            .filter(|&&(_, claim)| claim >= least)
            .take(2)
            .map(|(figure, _)| figure.to_text())
            .collect::<Vec<_>>()
            .join("\n")
    }
}

/// The indices of the variables whose coefficients are greatest for their columns' spread, in the formula's order.
fn weightiest(model: &Model, variables: &[Variable], steps: &[Option<f64>]) -> Vec<usize> {
    let coefficients = &model.report().coefficients;
    let first = usize::from(coefficients.first().is_some_and(|first| first.name == plumbfit::Coefficient::INTERCEPT));
    let size = |column: usize| {
        Some((coefficients.get(first + column)?.estimate? * steps[first + column].unwrap_or(1.0)).abs())
    };
    let sizes: Vec<f64> = variables
        .iter()
        .map(|variable| variable.coefficients.iter().cloned().flatten().filter_map(size).fold(0.0, f64::max))
        .collect();
    let mut order: Vec<usize> = (0..variables.len()).collect();
    order.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    order.truncate(MOST_EFFECTS);
    order.sort_unstable();
    order
}

impl Subject<'_> {
    /// The fit's sheet, with what a reader who did not give the options must know.
    fn sheet(&self) -> Sheet {
        let (report, options, mut sheet) =
            (self.model.report(), self.model.options(), Sheet::from(self.model.report()));
        options.weights.iter().for_each(|column| sheet.fact("Weights", format!("{column}, as inverse variances")));
        options.frequency.iter().for_each(|column| sheet.fact("Rows are repeated by", column.clone()));
        let references = self.variables.iter().filter_map(|variable| match &variable.domain {
            plumbfit::Domain::Levels(levels) if report.by.is_empty() => {
                let first = format!("{}[{}]", variable.name, levels.first()?);
                report.coefficient(&first).is_none().then_some(first)
            }
            _ => None,
        });
        let references = plumbfit::words::list(references);
        if !references.is_empty() {
            sheet.fact("Reference levels", references);
        }
        options.anova.iter().for_each(|kind| {
            let others = if *kind == plumbfit::Anova::Adjusted {
                "all that do not contain it (type II)"
            } else {
                "those before it (type I)"
            };
            sheet.fact("F tests", format!("each term after {others}"));
        });
        sheet
    }

    fn response(&self) -> &str {
        self.model.formula().response().unwrap_or_default()
    }

    /// The first `most` rows of the sample.
    fn sample(&self, most: usize) -> impl Iterator<Item = &Case> {
        self.diagnostics.iter().flat_map(move |diagnostics| diagnostics.sample.iter().take(most))
    }

    /// The extreme rows outside the sample. They get an ink of their own, or they would look like a cluster.
    fn extremes(&self, point: impl Fn(&Case) -> Point) -> Option<Layer> {
        let extremes = &self.diagnostics.as_ref().filter(|diagnostics| !diagnostics.extremes.is_empty())?.extremes;
        Some(Mark::Points(extremes.iter().map(point).collect()).named(Ink::Series(3), "the most extreme of all rows"))
    }

    /// A sentence that says so, if the points are not all the rows.
    fn sampling(&self, most: usize) -> String {
        let (shown, is_repeated) = (self.sample(most).count(), self.model.options().frequency.is_some());
        match &self.diagnostics {
            Some(all) if (shown as u64) < all.rows && !is_repeated => {
                format!(" The points are {shown} of the {} rows, at random.", all.rows)
            }
            Some(_) if is_repeated => " A repeated row is one point, and of many rows only some are drawn.".into(),
            _ => String::new(),
        }
    }
}

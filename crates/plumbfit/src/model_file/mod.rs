//! A model as JSON.
//!
//! The file holds the report and the coefficients as they were fitted, so neither changes with the
//! release that reads them, and the sums from which intervals are worked out.

mod envelope;

use std::{
    borrow::Cow,
    sync::{Arc, OnceLock},
};

use envelope::{damaged, seal, unseal};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{
    Error, ErrorKind, Formula, Group, Model, Options, Report, Result, Transformer,
    basis::Bases,
    design::{Design, Learned, Roles, Tally},
    double::Doubles,
    limits,
    model::Solved,
    models::Uncertainty,
    online::Progress,
    solve::{Intercept, Linear},
    source::Column,
    summary::{Cells, SavedSummary},
};

const MODEL: &str = "plumbfit-model";
const TRANSFORMER: &str = "plumbfit-transformer";

#[derive(Serialize, Deserialize)]
struct SavedDesign {
    formula: String,
    options: Options,
    columns: Vec<Column>,
    learned: Learned,
    cells: SavedCells,
}

/// By grouping: each cell's levels and weight.
#[derive(Serialize, Deserialize)]
struct SavedCells(Vec<Vec<(Vec<String>, f64)>>);

#[derive(Serialize, Deserialize)]
struct SavedModel {
    fit: Report,
    design: SavedDesign,
    tally: Tally,
    /// Empty if there are groups.
    #[serde(flatten)]
    solved: SavedSolved,
}

#[derive(Serialize, Deserialize)]
struct SavedGroup<'a> {
    fit: Cow<'a, Group>,
    #[serde(flatten)]
    solved: SavedSolved,
}

#[derive(Default, Serialize, Deserialize)]
struct SavedSolved {
    /// Each one's intercept and slopes, in high and low parts.
    functions: Vec<((f64, f64), Doubles)>,
    uncertainty: Option<Uncertainty>,
    summary: Option<SavedSummary>,
    /// Those of the summary, if they are not the design's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cells: Option<SavedCells>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    progress: Option<Box<Progress>>,
}

impl SavedCells {
    fn new(cells: &[Cells]) -> Self {
        Self(cells.iter().map(|cells| cells.clone().into_iter().collect()).collect())
    }

    fn restore(self, design: &Design) -> Result<Vec<Cells>> {
        let cells: Vec<Cells> = self.0.into_iter().map(Cells::from_iter).collect();
        let fits = |(cells, factors): (&Cells, &Vec<usize>)| cells.keys().all(|key| key.len() == factors.len());
        if cells.len() == design.groupings.len() && cells.iter().zip(&design.groupings).all(fits) {
            Ok(cells)
        } else {
            Err(damaged("its levels do not match its formula"))
        }
    }
}

impl SavedDesign {
    fn new(Transformer { formula, options, learned, design, cells, .. }: &Transformer) -> Self {
        Self {
            formula: formula.to_string(),
            options: options.clone(),
            columns: design.columns.clone(),
            learned: learned.clone(),
            cells: SavedCells::new(cells),
        }
    }

    fn restore(self, bases: &Bases, roles: Roles) -> Result<Transformer> {
        // The checksum holds, so a formula that does not parse calls a basis that this program lacks.
        let formula = Formula::parse_with(&self.formula, bases).map_err(|error| {
            Error::new(ErrorKind::Model, format!("the model's formula cannot be used here: {error}"))
        })?;
        self.options.check().map_err(damaged)?;
        let design = Design::bind(&formula, &self.columns.into_iter().collect(), &self.options, &self.learned, roles)
            .map_err(damaged)?;
        let cells = self.cells.restore(&design)?;
        Transformer::new(
            &formula,
            &self.options,
            &self.learned,
            &design,
            &cells,
            if self.options.goes_by_rows() {
                limits::ONLINE_COEFFICIENTS
            } else {
                limits::TERMS + limits::COEFFICIENTS
            },
        )
        .map_err(damaged)
    }
}

impl Transformer {
    /// Its state as text, for [`Self::from_json`].
    pub fn to_json(&self) -> String {
        seal(TRANSFORMER, SavedDesign::new(self), 0, |_| ())
    }

    /// Reads the text of [`Self::to_json`].
    pub fn from_json(text: &[u8], bases: &Bases) -> Result<Self> {
        unseal::<SavedDesign, ()>(TRANSFORMER, text)?.0.restore(bases, Roles::NONE)
    }
}

impl SavedSolved {
    fn new(solved: &Solved, Transformer { design, cells, .. }: &Transformer) -> Self {
        let is_own =
            |own: &&Vec<Cells>| design.is_grouped() || own.iter().zip(cells).any(|(own, cells)| !own.iter().eq(cells));
        Self {
            functions: (solved.functions.iter())
                .map(|Linear { intercept, slopes }| ((intercept.0, intercept.1), slopes.clone()))
                .collect(),
            uncertainty: solved.uncertainty.clone(),
            summary: solved.summary.as_ref().map(|summary| SavedSummary::new(summary, design)),
            cells: solved
                .summary
                .as_ref()
                .map(|summary| &summary.cells)
                .filter(is_own)
                .map(|cells| SavedCells::new(cells)),
            progress: solved.progress.clone(),
        }
    }

    fn restore(self, report: &Report, transformer: &Transformer) -> Result<Solved> {
        let (Self { functions, uncertainty, summary, cells, progress }, design) = (self, &transformer.design);
        let cells = cells.map(|cells| cells.restore(design)).transpose()?;
        let coding = match &cells {
            _ if !design.is_grouped() => Arc::clone(&transformer.coding),
            Some(cells) => transformer.coding_of_group(cells).map_err(damaged)?,
            None => transformer.coding_of_group(&vec![Cells::default(); design.groupings.len()]).map_err(damaged)?,
        };
        let (size, classes) = (coding.names.len(), coding.classes().len());
        let has_precisions = |uncertainty: &Uncertainty| {
            [0, size + usize::from(uncertainty.intercept == Intercept::Column)].contains(&uncertainty.precisions.len())
        };
        let fits = (design.responses == 1 && functions.len() <= 1
            || classes > 1 && (classes - 1..=classes).contains(&functions.len()))
            && functions.iter().all(|(_, slopes)| slopes.has_len(size))
            && report.coefficients.len() == functions.len().max(1) * (size + usize::from(design.intercept))
            && uncertainty
                .as_ref()
                .is_none_or(|uncertainty| has_precisions(uncertainty) && functions.len() == 1 && summary.is_some())
            && progress.as_ref().is_none_or(|progress| progress.fits(&coding));
        let summary = summary.map(|summary| {
            summary
                .restore(design, cells.as_ref().unwrap_or(&transformer.cells))
                .filter(|_| size <= limits::COEFFICIENTS)
        });
        if !fits || summary.as_ref().is_some_and(Option::is_none) {
            return Err(damaged("its numbers do not match its formula"));
        }
        let functions =
            functions.into_iter().map(|((hi, lo), slopes)| Linear { intercept: qd::Quad(hi, lo), slopes }).collect();
        Ok(Solved { coding, summary: summary.flatten(), functions, uncertainty, spread: OnceLock::new(), progress })
    }
}

impl Model {
    /// The text of a model file.
    pub fn to_json(&self) -> String {
        let (transformer, groups) = (&self.transformer, &self.report.groups);
        let saved = SavedModel {
            fit: self.report.without_groups(),
            design: SavedDesign::new(transformer),
            tally: self.tally.clone(),
            solved: self.only().map(|solved| SavedSolved::new(solved, transformer)).unwrap_or_default(),
        };
        let group = |index: usize| SavedGroup {
            fit: Cow::Borrowed(&groups[index]),
            solved: SavedSolved::new(&self.fits[index], transformer),
        };
        seal(MODEL, saved, groups.len(), group)
    }

    /// Reads the text of a model file.
    pub fn from_json(text: &[u8]) -> Result<Self> {
        Self::from_json_with(text, &Bases::default())
    }

    /// The same, for a model with basis functions of one's own.
    pub fn from_json_with(text: &[u8], bases: &Bases) -> Result<Self> {
        let (SavedModel { fit: mut report, design, tally, solved }, groups) = unseal::<_, SavedGroup<'_>>(MODEL, text)?;
        let mut transformer = design.restore(bases, Roles::ALL)?;
        let (keys, mut fits) = (transformer.design.key_columns().len(), IndexMap::default());
        if keys == 0 {
            fits.insert(Vec::new(), solved.restore(&report, &transformer)?);
        }
        for SavedGroup { fit, solved } in groups {
            fits.insert(fit.key.clone(), solved.restore(&fit.fit, &transformer)?);
            report.groups.push(fit.into_owned());
        }
        let is_whole = tally.fits(&transformer.design)
            && report.method == transformer.options.method
            && report.by.len() == keys
            && report.groups.len() == if keys == 0 { 0 } else { fits.len() }
            && fits.keys().chain(tally.incomplete_by_group.keys()).all(|key| key.len() == keys);
        if !is_whole {
            return Err(damaged("its parts do not match its formula"));
        }
        transformer.spell_keys(fits.keys());
        Ok(Self { transformer, tally, fits, history: Default::default(), report })
    }
}

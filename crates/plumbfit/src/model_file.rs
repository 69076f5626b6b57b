//! A model as JSON.
//!
//! The file holds the report and the coefficients as they were fitted, so neither changes with the
//! release that reads them, and the sums from which intervals are worked out.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    Error, ErrorKind, Formula, Model, Options, Report, Result, Transformer,
    basis::Bases,
    design::{Design, Learned, Roles, Tally},
    double::Doubles,
    limits,
    models::Uncertainty,
    solve::{Intercept, Linear},
    source::Column,
    summary::{Cells, SavedSummary},
};

const MODEL: &str = "plumbfit-model";
const TRANSFORMER: &str = "plumbfit-transformer";
const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct SavedDesign {
    formula: String,
    options: Options,
    columns: Vec<Column>,
    learned: Learned,
    /// By grouping: each cell's levels and weight.
    cells: Vec<Vec<(Vec<String>, f64)>>,
}

#[derive(Serialize, Deserialize)]
struct SavedModel {
    fit: Report,
    design: SavedDesign,
    /// Each one's intercept and slopes, in high and low parts.
    functions: Vec<((f64, f64), Doubles)>,
    uncertainty: Option<Uncertainty>,
    tally: Tally,
    summary: Option<SavedSummary>,
}

fn damaged(why: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Model,
        format!("this model file is damaged ({why}). Restore it from a copy, or fit the model again."),
    )
}

fn seal(format: &str, contents: impl Serialize) -> String {
    let contents = json!(contents);
    format!(
        "{{\"format\": \"{format}\", \"version\": {VERSION}, \"checksum\": {}, \"model\":\n{contents}\n}}\n",
        checksum(&contents)
    )
}

fn unseal<T: DeserializeOwned>(format: &str, text: &[u8]) -> Result<T> {
    let not_a_model = || {
        Error::new(
            ErrorKind::Model,
            "this is not a model file. One is saved by `plumb fit -o FILE`, or by `save` in Python.",
        )
    };
    if !text.trim_ascii_start().starts_with(b"{") {
        return Err(not_a_model());
    }
    let mut file: Value = serde_json::from_slice(text).map_err(damaged)?;
    if file["format"] != format {
        return Err(not_a_model());
    }
    match file["version"].as_u64() {
        Some(VERSION) => {}
        Some(newer) if newer > VERSION => {
            return Err(Error::new(
                ErrorKind::Model,
                format!(
                    "this model file has format version {newer}, and this release reads up to {VERSION}. Upgrade plumbfit."
                ),
            ));
        }
        _ => return Err(damaged("it has no valid version")),
    }
    // A fuzzer would never get past it to the checks behind.
    if file["checksum"] != checksum(&file["model"]) && !cfg!(fuzzing) {
        return Err(damaged("its checksum is wrong"));
    }
    serde_json::from_value(file["model"].take()).map_err(damaged)
}

impl SavedDesign {
    fn new(Transformer { formula, options, learned, design, cells, .. }: &Transformer) -> Self {
        let cells = cells.iter().map(|cells| cells.clone().into_iter().collect()).collect();
        Self {
            formula: formula.to_string(),
            options: options.clone(),
            columns: design.columns.clone(),
            learned: learned.clone(),
            cells,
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
        let cells: Vec<Cells> = self.cells.into_iter().map(Cells::from_iter).collect();
        if cells.len() != design.groupings.len()
            || cells
                .iter()
                .zip(&design.groupings)
                .any(|(cells, factors)| cells.keys().any(|key| key.len() != factors.len()))
        {
            return Err(damaged("its levels do not match its formula"));
        }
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
        seal(TRANSFORMER, SavedDesign::new(self))
    }

    /// Reads the text of [`Self::to_json`].
    pub fn from_json(text: &[u8], bases: &Bases) -> Result<Self> {
        unseal::<SavedDesign>(TRANSFORMER, text)?.restore(bases, Roles::NONE)
    }
}

impl Model {
    /// The text of a model file.
    pub fn to_json(&self) -> String {
        let saved = SavedModel {
            fit: self.report.clone(),
            design: SavedDesign::new(&self.transformer),
            functions: self
                .functions
                .iter()
                .map(|Linear { intercept, slopes }| ((intercept.0, intercept.1), slopes.clone()))
                .collect(),
            uncertainty: self.uncertainty.clone(),
            tally: self.tally.clone(),
            summary: self.summary.as_ref().map(|summary| SavedSummary::new(summary, &self.transformer.design)),
        };
        seal(MODEL, saved)
    }

    /// Reads the text of a model file.
    pub fn from_json(text: &[u8]) -> Result<Self> {
        Self::from_json_with(text, &Bases::default())
    }

    /// The same, for a model with basis functions of one's own.
    pub fn from_json_with(text: &[u8], bases: &Bases) -> Result<Self> {
        let SavedModel { fit: report, design, functions, uncertainty, tally, summary } = unseal(MODEL, text)?;
        let transformer = design.restore(bases, Roles::ALL)?;
        let (design, size) = (&transformer.design, transformer.names().len());
        let has_precisions = |uncertainty: &Uncertainty| {
            [0, size + usize::from(uncertainty.intercept == Intercept::Column)].contains(&uncertainty.precisions.len())
        };
        let classes = transformer.coding.classes().len();
        let fits = (design.responses == 1 && functions.len() == 1
            || classes > 1 && (classes - 1..=classes).contains(&functions.len()))
            && tally.fits(design)
            && functions.iter().all(|(_, slopes)| slopes.has_len(size))
            && report.coefficients.len() == functions.len() * (size + usize::from(design.intercept))
            && uncertainty.as_ref().is_none_or(has_precisions);
        let summary =
            summary.map(|summary| summary.restore(design, &transformer.cells).filter(|_| size <= limits::COEFFICIENTS));
        if !fits || summary.as_ref().is_some_and(Option::is_none) {
            return Err(damaged("its numbers do not match its formula"));
        }
        let functions =
            functions.into_iter().map(|((hi, lo), slopes)| Linear { intercept: qd::Quad(hi, lo), slopes }).collect();
        Ok(Self {
            transformer,
            summary: summary.flatten(),
            tally,
            functions,
            history: Default::default(),
            uncertainty,
            spread: OnceLock::new(),
            report,
        })
    }
}

/// A CRC-32 of the values, not of their spelling, so that a file may be reindented or kept in a database.
fn checksum(value: &Value) -> u32 {
    fn feed(crc: &mut crc32fast::Hasher, value: &Value) {
        match value {
            Value::Null => crc.update(b"n"),
            Value::Bool(truth) => crc.update(if *truth { b"t" } else { b"f" }),
            // Adding zero turns -0, which not every program keeps, into 0.
            Value::Number(number) => crc.update(&(number.as_f64().unwrap_or(f64::NAN) + 0.0).to_le_bytes()),
            Value::String(text) => crc.update(&[text.as_bytes(), b"\""].concat()),
            Value::Array(items) => {
                crc.update(&(items.len() as u64).to_le_bytes());
                items.iter().for_each(|item| feed(crc, item));
            }
            Value::Object(fields) => {
                for (key, item) in fields.iter().collect::<std::collections::BTreeMap<_, _>>() {
                    crc.update(key.as_bytes());
                    feed(crc, item);
                }
            }
        }
    }
    let mut crc = crc32fast::Hasher::new();
    feed(&mut crc, value);
    crc.finalize()
}

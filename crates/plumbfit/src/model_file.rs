//! A model as JSON.
//!
//! The file holds what the model was fitted to, as sums, and loading solves those again. `fit`
//! repeats the report for other programs to read.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Control, Error, ErrorKind, Formula, Model, Note, Options, Result,
    design::{Design, Roles, Tally},
    model::Training,
    source::Column,
    summary::SavedSummary,
};

const FORMAT: &str = "plumbfit-model";
const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Saved {
    formula: String,
    options: Options,
    columns: Vec<Column>,
    notes: Vec<Note>,
    tally: Tally,
    summary: SavedSummary,
}

fn damaged(why: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Model,
        format!("this model file is damaged ({why}). Restore it from a copy, or fit the model again."),
    )
}

impl Model {
    /// The text of a model file.
    pub fn to_json(&self) -> String {
        let Training { formula, options, design, summary, tally, notes } = &self.training;
        let model = json!(Saved {
            formula: formula.to_string(),
            options: options.clone(),
            columns: design.columns.clone(),
            notes: notes.clone(),
            tally: tally.clone(),
            summary: SavedSummary::new(summary, design),
        });
        let (checksum, fit) = (checksum(&model), json!(self.report()));
        format!(
            "{{\n\"format\": \"{FORMAT}\",\n\"version\": {VERSION},\n\"checksum\": {checksum},\n\"fit\": {fit},\n\"model\": {model}\n}}\n"
        )
    }

    /// Reads the text of a model file.
    pub fn from_json(text: &[u8], control: Control<'_>) -> Result<Self> {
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
        if file["format"] != FORMAT {
            return Err(not_a_model());
        }
        match file["version"].as_u64() {
            Some(VERSION) => {}
            Some(newer) if newer > VERSION => {
                let message = format!(
                    "this model file has format version {newer}, and this release reads up to {VERSION}. Upgrade plumbfit."
                );
                return Err(Error::new(ErrorKind::Model, message));
            }
            _ => return Err(damaged("it has no valid version")),
        }
        if file["checksum"] != checksum(&file["model"]) {
            return Err(damaged("its checksum is wrong"));
        }
        let saved: Saved = serde_json::from_value(file["model"].take()).map_err(damaged)?;
        let model = Self::solve(saved.restore()?, control, false)
            .map_err(|error| if error.kind() == ErrorKind::Interrupted { error } else { damaged(error) })?;
        Ok(model.expect("only the check of rounding declines"))
    }
}

impl Saved {
    fn restore(self) -> Result<Training> {
        let formula = Formula::parse(&self.formula).map_err(damaged)?;
        formula.require_response().and(self.options.check()).map_err(damaged)?;
        let design =
            Design::bind(&formula, &self.columns.into_iter().collect(), &self.options, Roles::ALL).map_err(damaged)?;
        let summary = self
            .summary
            .restore(&design)
            .filter(|_| self.tally.fits(&design))
            .ok_or_else(|| damaged("its sums do not match its formula"))?;
        Ok(Training { formula, options: self.options, design, summary, tally: self.tally, notes: self.notes })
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

//! Folders named `key=value`, as columns that are constant within each file.

use std::sync::Arc;

use arrow_array::StringArray;
use plumbfit::{
    Error, Result,
    source::{Batch, Column, Missing, Part, Parts, Request},
    words,
};

use crate::{paths::Found, text};

/// A column for each key of the first file, of the kind that all the files' values show.
pub fn columns<'a>(files: impl Iterator<Item = &'a Found> + Clone, missing: &Missing) -> Vec<Column> {
    let column = |(key, _): &(String, String)| {
        let values = files.clone().flat_map(|file| &file.partitions).filter(|(other, _)| other == key);
        text::column_of(key, values.map(|(_, value)| value.as_str()), missing)
    };
    files.clone().take(1).flat_map(|first| &first.partitions).map(column).collect()
}

/// The requested constants, each with its index in the request.
#[derive(Default)]
struct Constants {
    numbers: Vec<(usize, f64)>,
    labels: Vec<(usize, String)>,
    copies: Vec<(usize, String)>,
}

/// Adds the `constants` that `request` asks for to every batch of `parts`.
pub fn fill<'a>(parts: Parts<'a>, constants: &[(String, String)], request: &Request, file: &str) -> Result<Parts<'a>> {
    if constants.is_empty() {
        return Ok(parts);
    }
    let pick = |names: &mut dyn Iterator<Item = &String>| -> Vec<(usize, String)> {
        names
            .enumerate()
            .filter_map(|(slot, name)| Some((slot, constants.iter().find(|(key, _)| key == name)?.1.clone())))
            .collect()
    };
    let number = |(slot, value): (usize, String)| {
        let mistake = || {
            Error::data(format!(
                "the folder's `{}` must be a number, but is {}",
                request.numbers[slot].name,
                words::quoted(&value)
            ))
            .at(file)
        };
        Ok((slot, text::number_of(&value, &request.missing).ok_or_else(mistake)?))
    };
    let constants = Arc::new(Constants {
        numbers: pick(&mut request.numbers.iter().map(|column| &column.name))
            .into_iter()
            .map(number)
            .collect::<Result<_>>()?,
        labels: pick(&mut request.labels.iter().map(|column| &column.name)),
        copies: pick(&mut request.copies.iter()),
    });
    Ok(Box::new(
        parts.map(move |part| Ok(Box::new(Filled { part: part?, constants: constants.clone() }) as Box<dyn Part>)),
    ))
}

struct Filled<'a> {
    part: Box<dyn Part + 'a>,
    constants: Arc<Constants>,
}

impl Part for Filled<'_> {
    fn count(&mut self) -> Result<u64> {
        self.part.count()
    }

    fn read(&mut self, batch: &mut Batch) -> Result<usize> {
        let rows = self.part.read(batch)?;
        if rows > 0 {
            self.constants.numbers.iter().for_each(|&(slot, number)| batch.numbers(slot).fill(number));
            for (slot, level) in &self.constants.labels {
                let code = batch.labels[*slot].code(level.as_bytes(), level.len());
                batch.labels[*slot].codes.resize(rows, code);
            }
            for (slot, text) in &self.constants.copies {
                batch.copies.insert(*slot, Arc::new(StringArray::new_repeated(text, rows)));
            }
        }
        Ok(rows)
    }

    fn locate(&self, row: usize) -> String {
        self.part.locate(row)
    }
}

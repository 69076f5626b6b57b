//! Folders named `key=value`, as columns that are constant within each file.

use std::{collections::HashMap, sync::Arc};

use arrow_array::StringArray;
use plumbfit::{
    Error, Result,
    source::{Batch, Column, Part, Parts, Request, Schema},
};

use crate::{
    ReadOptions,
    paths::Found,
    text::{self, Spelling},
};

/// By key: the column that all the files' values make, and how it spells them.
pub struct Partitions(HashMap<String, (Column, Spelling)>);

/// One file's values that a request asks for, each with its index there.
pub struct Constants {
    /// As the request spells them.
    pub names: Vec<String>,
    numbers: Vec<(usize, f64)>,
    labels: Vec<(usize, String)>,
    copies: Vec<(usize, String)>,
}

impl Partitions {
    pub fn new<'a>(files: impl Iterator<Item = &'a Found>, options: &ReadOptions) -> Self {
        let mut values: HashMap<&str, Vec<&str>> = HashMap::new();
        files.flat_map(|file| &file.partitions).for_each(|(key, value)| values.entry(key).or_default().push(value));
        Self(
            values
                .into_iter()
                .map(|(key, values)| (key.into(), text::column_of(key, values.into_iter(), options)))
                .collect(),
        )
    }

    pub fn column(&self, key: &str) -> Column {
        self.0[key].0.clone()
    }

    /// A column that the file has of its `own` goes before a folder of that name.
    pub fn constants(&self, file: &Found, own: &Schema, request: &Request) -> Result<Constants> {
        let folders: Vec<_> = file.partitions.iter().filter(|(key, _)| own.find(key).is_err()).collect();
        let mut names = Vec::new();
        let mut pick = |wanted: &mut dyn Iterator<Item = &String>| -> Vec<(usize, &(String, String))> {
            let find = |(slot, name): (usize, &String)| {
                let alike = folders.iter().filter(|(key, _)| key.to_lowercase() == name.to_lowercase());
                let folder = alike.min_by_key(|(key, _)| key != name)?;
                names.push(name.clone());
                Some((slot, *folder))
            };
            wanted.enumerate().filter_map(find).collect()
        };
        let number = |(slot, (key, value)): (usize, &(String, String))| {
            let spelling = &self.0[key].1;
            let mistake = || Error::data(format!("the folders' `{key}` {}", spelling.complaint(value.as_bytes(), key)));
            let mut number = [spelling.read(value.as_bytes(), &request.missing).ok_or_else(mistake)?];
            spelling.drop_sentinels(&mut number, &request.missing);
            Ok((slot, number[0]))
        };
        let text = |picked: Vec<(usize, &(String, String))>| {
            picked.into_iter().map(|(slot, (_, value))| (slot, value.clone())).collect()
        };
        Ok(Constants {
            numbers: pick(&mut request.numbers.iter().map(|column| &column.name))
                .into_iter()
                .map(number)
                .collect::<Result<_>>()?,
            labels: text(pick(&mut request.labels.iter().map(|column| &column.name))),
            copies: text(pick(&mut request.copies.iter())),
            names,
        })
    }
}

impl Constants {
    /// Adds them to every batch of `parts`.
    pub fn fill(self, parts: Parts<'_>) -> Parts<'_> {
        let constants = Arc::new(self);
        Box::new(
            parts.map(move |part| Ok(Box::new(Filled { part: part?, constants: constants.clone() }) as Box<dyn Part>)),
        )
    }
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

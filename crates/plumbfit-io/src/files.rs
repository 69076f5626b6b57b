//! Files, folders, globs and standard input, stacked by column name into one source.

use std::{
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use plumbfit::{
    Error, Note, Result,
    source::{Column, Part, Parts, Request, Schema, Source},
};

use crate::{
    ReadOptions,
    deferred::{Deferred, SMALL_BYTES},
    input::{Disk, Input},
    partitions,
    paths::{self, Found},
    table::{self, Table},
};

/// Tables on disk or in a pipe, as one [`Source`]. Each file's format and dialect are found on their own.
pub struct Files {
    members: Vec<Member>,
    options: ReadOptions,
    schema: Schema,
    name: String,
    expected_rows: Option<u64>,
    notes: Vec<Note>,
    has_decimal_commas: bool,
}

struct Member {
    found: Found,
    name: String,
    /// The table as it was opened to learn the schema, which the first pass reads.
    opened: Mutex<Option<Box<dyn Table>>>,
    /// A copy of a pipe, if it is to be read again.
    spool: Option<Disk>,
    /// The size of a regular file.
    size: Option<u64>,
}

impl Member {
    fn new(found: Found, spool: bool) -> Result<Self> {
        let is_stdin = found.path == Path::new("-");
        let name = if is_stdin { "standard input".into() } else { found.path.display().to_string() };
        let metadata =
            (!is_stdin).then(|| found.path.metadata()).transpose().map_err(|error| Error::io(&name, &error))?;
        let size = metadata.filter(|metadata| metadata.is_file()).map(|metadata| metadata.len());
        let spool = (spool && size.is_none())
            .then(|| Input::open(&found.path)?.into_disk())
            .transpose()
            .map_err(|error| Error::io(&name, &error))?;
        Ok(Self { size: size.or(spool.as_ref().map(|disk| disk.len)), found, name, opened: Mutex::new(None), spool })
    }

    fn open(&self, options: &ReadOptions) -> Result<Box<dyn Table>> {
        if let Some(table) = self.opened.lock().unwrap_or_else(PoisonError::into_inner).take() {
            return Ok(table);
        }
        let input = self.spool.clone().map_or_else(|| Input::open(&self.found.path), |disk| Ok(Input::Disk(disk)));
        table::open(input.map_err(|error| Error::io(&self.name, &error))?, &self.name, options)
    }

    fn put_back(&self, table: Box<dyn Table>) {
        *self.opened.lock().unwrap_or_else(PoisonError::into_inner) = Some(table);
    }

    fn scan<'a>(&'a self, stacked: &Schema, options: &ReadOptions, request: &'a Request) -> Result<Parts<'a>> {
        let table = self.open(options)?;
        let constants: Vec<(String, String)> =
            self.found.partitions.iter().filter(|(key, _)| table.schema().find(key).is_err()).cloned().collect();
        let keys: Vec<String> = constants.iter().map(|(key, _)| key.clone()).collect();
        let positions =
            table.schema().positions(request, &keys).map_err(|error| error.at(describe(&self.name, &*table)))?;
        for &(_, position) in positions.numbers.iter().filter(|&&(_, position)| table.knows_kind(position)) {
            let Column { name, conversion, .. } = &table.schema().columns()[position];
            let first = stacked.find(name).map_or(*conversion, |at| stacked.columns()[at].conversion);
            if first != *conversion {
                let [here, there] = [*conversion, first].map(|conversion| conversion.unwrap_or("plain numbers"));
                return Err(Error::data(format!(
                    "column `{name}` holds {here}, but in the first file {there}. Spell them alike."
                ))
                .at(&self.name));
            }
        }
        partitions::fill(table.scan(&self.name, request, positions)?, &constants, request, &self.name)
    }
}

fn describe(name: &str, table: &dyn Table) -> String {
    table.caveat().map_or_else(|| name.to_owned(), |caveat| format!("{name} ({caveat})"))
}

impl Files {
    /// Opens files, folders and globs; `-` is standard input, which can then be read once.
    pub fn open(paths: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Self> {
        Self::new(paths, options, false)
    }

    /// The same, for work that takes several passes: a pipe is first copied to a temporary file.
    pub fn open_repeatable(paths: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Self> {
        Self::new(paths, options, true)
    }

    fn new(paths: &[impl AsRef<Path>], options: &ReadOptions, spool: bool) -> Result<Self> {
        options.check()?;
        if paths.iter().filter(|path| path.as_ref() == Path::new("-")).count() > 1 {
            return Err(Error::usage("standard input, `-`, can be given only once"));
        }
        let mut members = Vec::new();
        for path in paths {
            for found in paths::expand(path.as_ref())? {
                members.push(Member::new(found, spool)?);
            }
        }
        let first = members.first().ok_or_else(|| Error::usage("no data file was given"))?;
        let table = first.open(options)?;
        let mut columns = table.schema().columns().to_vec();
        settle_kinds(&mut columns, &*table, &members[1..], options)?;
        columns.extend(
            partitions::columns(members.iter().map(|member| &member.found), &options.missing)
                .into_iter()
                .filter(|column| table.schema().find(&column.name).is_err()),
        );

        let total: Option<u64> = members.iter().map(|member| member.size).sum();
        let expected_rows = table
            .expected_rows()
            .zip(first.size)
            .zip(total)
            .map(|((rows, size), total)| (rows as f64 * total as f64 / size.max(1) as f64) as u64);
        let name = match members.len() - 1 {
            0 => describe(&first.name, &*table),
            others => {
                format!("{} and {}", describe(&first.name, &*table), plumbfit::words::count(others, "other file"))
            }
        };
        let (notes, has_decimal_commas) = (table.notes(), table.has_decimal_commas());
        first.put_back(table);
        Ok(Self {
            members,
            options: options.clone(),
            schema: columns.into_iter().collect(),
            name,
            expected_rows,
            notes,
            has_decimal_commas,
        })
    }

    /// The files that are read.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.members.iter().map(|member| &member.found.path)
    }
}

/// Where the first file has only missing cells, later ones say what the column holds.
fn settle_kinds(columns: &mut [Column], first: &dyn Table, later: &[Member], options: &ReadOptions) -> Result<()> {
    const ASKED: usize = 100;
    let mut unknown: Vec<usize> =
        (0..columns.len()).filter(|&column| !first.knows_kind(column) && !columns[column].name.is_empty()).collect();
    for member in later.iter().take(ASKED) {
        if unknown.is_empty() {
            break;
        }
        let table = member.open(options)?;
        unknown.retain(|&column| {
            let known = table.schema().find(&columns[column].name).ok().filter(|&position| table.knows_kind(position));
            known
                .inspect(|&position| {
                    columns[column] =
                        Column { name: columns[column].name.clone(), ..table.schema().columns()[position] }
                })
                .is_none()
        });
        member.put_back(table);
    }
    Ok(())
}

impl Source for Files {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn expected_rows(&self) -> Option<u64> {
        self.expected_rows
    }

    fn is_repeatable(&self) -> bool {
        self.members.iter().all(|member| member.size.is_some())
    }

    fn has_decimal_commas(&self) -> bool {
        self.has_decimal_commas
    }

    fn notes(&self) -> Vec<Note> {
        self.notes.clone()
    }

    fn scan<'a>(&'a self, request: &'a Request) -> Result<Parts<'a>> {
        Ok(Box::new(self.members.iter().enumerate().flat_map(move |(index, member)| {
            let scan = move || member.scan(&self.schema, &self.options, request);
            let only = |part: Result<Box<dyn Part + 'a>>| Box::new(std::iter::once(part)) as Parts<'a>;
            // The first is open already. A small file may still unpack to more rows than a part's output may have.
            let is_small = index > 0 && member.size.is_some_and(|size| size <= SMALL_BYTES);
            if is_small && request.most_part_rows == usize::MAX {
                only(Ok(Box::new(Deferred::new(scan))))
            } else {
                scan().unwrap_or_else(|error| only(Err(error)))
            }
        })))
    }
}

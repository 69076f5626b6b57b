//! Files, folders, globs and standard input, stacked by column name into one source.

use std::{
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use plumbfit::{
    Error, Result,
    source::{Column, Part, Parts, Request, Schema, Source},
};

use crate::{
    ReadOptions,
    deferred::{Deferred, SMALL_BYTES},
    formats,
    input::{Disk, Input},
    partitions::Partitions,
    paths::{self, Found, refuse_twice},
    table::Table,
};

/// Tables on disk or in a pipe, as one [`Source`]. Each file's format and dialect are found on their own.
pub struct Files {
    members: Vec<Member>,
    options: ReadOptions,
    schema: Schema,
    name: String,
    expected_rows: Option<u64>,
    partitions: Partitions,
    /// By column of the first file.
    currencies: Vec<Option<char>>,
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
        formats::open(input.map_err(|error| Error::io(&self.name, &error))?, &self.name, options)
    }

    fn put_back(&self, table: Box<dyn Table>) {
        *self.opened.lock().unwrap_or_else(PoisonError::into_inner) = Some(table);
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
        // One folder or glob lists no file twice.
        if paths.len() > 1 {
            refuse_twice(members.iter().map(|member| &member.found.path))?;
        }
        let first = members.first().ok_or_else(|| Error::usage("no data file was given"))?;
        let table = first.open(options)?;
        let mut columns = table.schema().columns().to_vec();
        settle_kinds(&mut columns, &*table, &members[1..], options)?;
        let currencies = (0..columns.len()).map(|column| table.currency(column)).collect();
        let partitions = Partitions::new(members.iter().map(|member| &member.found), options);
        let keys = first.found.partitions.iter().filter(|(key, _)| table.schema().find(key).is_err());
        columns.extend(keys.map(|(key, _)| partitions.column(key)));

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
        let has_decimal_commas = table.has_decimal_commas();
        first.put_back(table);
        Ok(Self {
            members,
            options: options.clone(),
            schema: columns.into_iter().collect(),
            name,
            expected_rows,
            partitions,
            currencies,
            has_decimal_commas,
        })
    }

    /// The files that are read.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.members.iter().map(|member| &member.found.path)
    }

    fn scan_member<'a>(&self, member: &'a Member, request: &'a Request) -> Result<Parts<'a>> {
        let (table, here) = (member.open(&self.options)?, |error: Error| error.at(&member.name));
        let constants = self.partitions.constants(&member.found, table.schema(), request).map_err(here)?;
        let positions = table.schema().positions(request, &constants.names);
        let positions = positions.map_err(|error| error.at(describe(&member.name, &*table)))?;
        positions.numbers.iter().try_for_each(|&(_, position)| self.check_unit(&*table, position)).map_err(here)?;
        Ok(constants.fill(table.scan(&member.name, request, positions)?))
    }

    /// Fails if a column of `table` holds other things than in the first file.
    fn check_unit(&self, table: &dyn Table, position: usize) -> Result<()> {
        let own = &table.schema().columns()[position];
        let Some(first) = self.schema.find(&own.name).ok().filter(|_| table.knows_kind(position)) else {
            return Ok(());
        };
        let units = match table.currency(position).zip(self.currencies.get(first).copied().flatten()) {
            Some((here, there)) => [here, there].map(|currency| format!("amounts in {currency}")),
            None => [own, &self.schema.columns()[first]].map(|column| column.unit().to_owned()),
        };
        match units {
            [here, there] if here != there => Err(Error::data(format!(
                "column `{}` holds {here}, but in the first file {there}. Spell them alike.",
                own.name
            ))),
            _ => Ok(()),
        }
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

    fn scan<'a>(&'a self, request: &'a Request) -> Result<Parts<'a>> {
        Ok(Box::new(self.members.iter().enumerate().flat_map(move |(index, member)| {
            let scan = move || self.scan_member(member, request);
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

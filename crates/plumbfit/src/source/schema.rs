//! The names and kinds of a table's columns, and how a name finds its column.

use std::sync::OnceLock;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Request;
use crate::{Error, Result, words};

/// What a column holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Numbers.
    Number,
    /// Numbers that were rounded to `f32`.
    Single,
    /// Text, which a formula takes as a factor.
    Text,
    /// Levels that the table itself declares, which may look like numbers.
    Category,
}

impl Kind {
    /// Whether a formula takes such a column as numbers.
    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Number | Self::Single)
    }
}

/// One column of a table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Column {
    /// Its name. An unnamed column is left out of a formula's `.`.
    pub name: String,
    /// What it holds.
    pub kind: Kind,
    /// How its cells become numbers, if they are not plain ones: "dates, read as days since 1970".
    #[serde(skip)]
    pub conversion: Option<&'static str>,
}

impl Column {
    /// The [`conversion`](Self::conversion) of dates and times.
    pub const DATES: &str = "dates, read as days since 1970";

    /// That of times of day and durations.
    pub const TIMES: &str = "times, read as days";
    /// That of percentages.
    pub const PERCENTAGES: &str = "percentages, read as fractions: 50% is 0.5";

    /// What its cells are, in a word or two.
    pub fn unit(&self) -> &'static str {
        self.conversion.map_or("plain numbers", |conversion| conversion.split(',').next().unwrap_or(conversion))
    }

    /// A column of plain values.
    pub fn new(name: impl Into<String>, kind: Kind) -> Self {
        Self { name: name.into(), kind, conversion: None }
    }
}

/// For each spelling, its column, or `None` if several share it.
type Index = HashMap<String, Option<usize>>;

/// The columns of a table.
#[derive(Debug, Clone, Default)]
pub struct Schema {
    columns: Vec<Column>,
    exact: OnceLock<Index>,
    caseless: OnceLock<Index>,
}

/// Pairs each column's index in a [`Request`] with its position in a table.
#[derive(Debug, Clone)]
pub struct Positions {
    /// Of [`Request::numbers`].
    pub numbers: Vec<(usize, usize)>,
    /// Of [`Request::labels`].
    pub labels: Vec<(usize, usize)>,
    /// Of [`Request::copies`].
    pub copies: Vec<(usize, usize)>,
}

impl Positions {
    /// The table's columns that are needed, in order, and the positions as they are once only those are read.
    pub fn projected(mut self) -> (Vec<usize>, Self) {
        let mut needed: Vec<usize> =
            self.numbers.iter().chain(&self.labels).chain(&self.copies).map(|&(_, position)| position).collect();
        needed.sort_unstable();
        needed.dedup();
        for (_, position) in self.numbers.iter_mut().chain(&mut self.labels).chain(&mut self.copies) {
            *position = needed.partition_point(|other| other < position);
        }
        (needed, self)
    }
}

impl FromIterator<Column> for Schema {
    fn from_iter<I: IntoIterator<Item = Column>>(columns: I) -> Self {
        Self { columns: columns.into_iter().collect(), ..Self::default() }
    }
}

impl Schema {
    /// The columns, in order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub(crate) fn push(&mut self, column: Column) {
        self.columns.push(column);
        (self.exact, self.caseless) = Default::default();
    }

    /// The column of this name or, failing that, the one that differs only in letter case.
    pub fn find(&self, name: &str) -> Result<usize> {
        if name.is_empty() {
            return Err(Error::data("a column without a name cannot be used. Give it one in the header."));
        }
        let exact = self.exact.get_or_init(|| self.index(str::to_owned)).get(name);
        match exact.or_else(|| self.caseless.get_or_init(|| self.index(str::to_lowercase)).get(&name.to_lowercase())) {
            Some(&Some(position)) => Ok(position),
            Some(None) if exact.is_some() => {
                Err(Error::data(format!("several columns are named `{name}`. Rename all but one.")))
            }
            Some(None) => {
                let alike = words::names(self.names().filter(|other| other.to_lowercase() == name.to_lowercase()));
                Err(Error::data(format!("`{name}` could be any of {alike}. Spell it as the one you mean.")))
            }
            None => Err(Error::data(match words::nearest(name, self.names()) {
                Some(nearest) => format!("there is no column `{name}`; did you mean `{nearest}`?"),
                None => format!("there is no column `{name}`; the columns are {}", words::names(self.names())),
            })),
        }
    }

    /// Finds every column of `request`, but for those that are supplied from `elsewhere`.
    pub fn positions(&self, request: &Request, elsewhere: &[String]) -> Result<Positions> {
        let find_all = |names: &mut dyn Iterator<Item = &String>| {
            let own = names.enumerate().filter(|(_, name)| !elsewhere.contains(name));
            own.map(|(slot, name)| Ok((slot, self.find(name)?))).collect::<Result<_>>()
        };
        Ok(Positions {
            numbers: find_all(&mut request.numbers.iter().map(|column| &column.name))?,
            labels: find_all(&mut request.labels.iter().map(|column| &column.name))?,
            copies: find_all(&mut request.copies.iter())?,
        })
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    fn index(&self, spell: fn(&str) -> String) -> Index {
        let mut index = Index::default();
        for (position, name) in self.names().enumerate() {
            index.entry(spell(name)).and_modify(|entry| *entry = None).or_insert(Some(position));
        }
        index
    }
}

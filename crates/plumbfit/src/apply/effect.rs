//! The prediction as some columns vary, with other numbers at their means and other factors averaged.

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use arrow_array::{ArrayRef, BooleanArray, StringArray, cast::AsArray, types::Float64Type};

use crate::{
    Control, Error, Interval, Model, Note, NoteKind, PredictOptions, Result, Rows, Unseen,
    design::Value,
    source::{Column, Kind, Missing, Schema, Table, spellings},
    words,
};

/// The points across a range.
const POINTS: usize = 101;

/// A level that no fit has seen, and so stands for the average.
const AVERAGE: &str = "\0average";

/// The rows of a sweep, over all groups.
const MOST_ROWS: usize = 20_000_000;

/// A column that a model's predictions depend on.
#[derive(Debug, Clone, PartialEq)]
pub struct Variable {
    /// Its name in the data.
    pub name: String,
    /// What the training rows had in it.
    pub domain: Domain,
    /// Whether its numbers are days since 1970.
    pub is_date: bool,
    /// The coefficients that it enters, counted without the intercept.
    pub coefficients: Vec<Range<usize>>,
    /// The other variables with which it shares a term, by their index.
    pub partners: BTreeSet<usize>,
}

/// The values of a [`Variable`].
#[derive(Debug, Clone, PartialEq)]
pub enum Domain {
    /// The least and the greatest number.
    Range([f64; 2]),
    /// A factor's levels, in the order of its coefficients.
    Levels(Vec<String>),
}

/// The values that one column takes in turn.
#[derive(Debug, Clone, PartialEq)]
pub enum Sweep {
    /// Of a numeric column.
    Numbers(Vec<f64>),
    /// Of a factor.
    Levels(Vec<String>),
}

impl Sweep {
    /// So many evenly spaced numbers, with both ends.
    pub fn across([least, greatest]: [f64; 2], points: usize) -> Self {
        let steps = if least < greatest { points.max(2) - 1 } else { 0 };
        let inner = (0..steps).map(|step| least + (greatest - least) * step as f64 / steps as f64);
        Self::Numbers(inner.chain([greatest]).collect())
    }

    fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Levels(levels) => levels.len(),
        }
    }
}

impl Model {
    /// The columns that its predictions depend on: the numbers, then the factors.
    pub fn variables(&self) -> Vec<Variable> {
        let (design, coding) = (&self.transformer.design, &self.transformer.coding);
        let inputs = design.inputs()[..design.predictor_inputs].iter().zip(&self.tally.ranges);
        let mut domains: indexmap::IndexMap<&str, Domain> =
            inputs.map(|(column, &range)| (&*column.name, Domain::Range(range))).collect();
        let mut places = Vec::new();
        for factor in 0..design.factors.len() - usize::from(design.classes.is_some()) {
            let levels = || Domain::Levels(coding.levels[factor].keys().cloned().collect());
            places.push(design.column_of(factor).map(|column| domains.insert_full(&column.name, levels()).0));
        }
        let variable = |(name, domain): (&str, Domain)| Variable {
            name: name.into(),
            is_date: matches!(domain, Domain::Range(_))
                && self.transformer.learned.units.get(name).is_some_and(|unit| Column::DATES.starts_with(unit)),
            domain,
            coefficients: Vec::new(),
            partners: BTreeSet::new(),
        };
        let mut variables: Vec<Variable> = domains.into_iter().map(variable).collect();
        let dense = design.dense[..coding.dense.len()].iter().map(|column| design.sources(column.value));
        let sparse = design.families.iter().map(|family| {
            let numbers = family.multiplier.iter().flat_map(|multiplier| design.sources(multiplier.value));
            numbers.chain(design.groupings[family.grouping].iter().filter_map(|&factor| places[factor])).collect()
        });
        let columns = coding
            .dense
            .iter()
            .map(|&column| column..column + 1)
            .chain((0..design.families.len()).map(|family| coding.term_of(family)));
        for (members, columns) in dense.chain(sparse).zip(columns) {
            for &member in &members {
                variables[member].partners.extend(members.iter().filter(|&&other| other != member));
                variables[member].coefficients.push(columns.clone());
            }
        }
        variables
    }

    /// The prediction across the training range or the levels of `column`, with a confidence band if the model has one.
    /// Other numbers stand at their means, and other factors are averaged over the training rows.
    pub fn effect(&self, column: &str, options: &PredictOptions, control: Control<'_>) -> Result<Rows> {
        let mut variables = self.variables();
        let schema: Schema = variables.iter().map(|variable| Column::new(&variable.name, Kind::Number)).collect();
        let place = schema.find(column).map_err(|error| error.at("among the model's predictors"))?;
        let variable = variables.swap_remove(place);
        let values = match variable.domain.clone() {
            // Dates are spelled, and so are whole days where there are enough of those.
            Domain::Range([first, last]) if variable.is_date && last - first >= POINTS as f64 => Sweep::Numbers(
                (0..POINTS).map(|step| (first + (last - first) * step as f64 / (POINTS - 1) as f64).floor()).collect(),
            ),
            Domain::Range(range) => Sweep::across(range, POINTS),
            Domain::Levels(levels) => Sweep::Levels(levels),
        };
        let has_band = options.confidence.is_some() || self.has_intervals(Interval::Confidence);
        let options = PredictOptions {
            interval: options.interval.or(has_band.then_some(Interval::Confidence)),
            ..options.clone()
        };
        let (mut rows, place) = (self.sweep(&[(&variable.name, values)], &options, control)?, self.report.by.len());
        if variable.is_date {
            let dates = |days: &ArrayRef| {
                days.as_primitive::<Float64Type>().iter().map(|day| day.map(spellings::date)).collect::<StringArray>()
            };
            rows.change(|_, at, column| if at == place { Arc::new(dates(column)) } else { column.clone() });
        }
        rows.notes.extend(self.is_confounded(&variable).then(|| {
            let message = format!(
                "A column of `{}` depends on others and was dropped, so the data cannot tell its effect from theirs.",
                variable.name
            );
            Note::new(NoteKind::Aliased, message)
        }));
        Ok(rows)
    }

    /// Whether a fit without groups dropped a column that `variable` enters.
    pub fn is_confounded(&self, variable: &Variable) -> bool {
        let slopes = self.report.coefficients.get(usize::from(self.transformer.design.intercept)..).unwrap_or_default();
        variable
            .coefficients
            .iter()
            .filter_map(|columns| slopes.get(columns.clone()))
            .flatten()
            .any(|slope| slope.estimate.is_none())
    }

    /// The same for every combination of the values of some [variables](Self::variables), the first varying fastest,
    /// and for each group. The groups' keys and those variables come before the columns of [`Self::predict`].
    pub fn sweep(&self, axes: &[(&str, Sweep)], options: &PredictOptions, control: Control<'_>) -> Result<Rows> {
        let design = &self.transformer.design;
        let keys: Vec<_> = self.fits.iter().filter(|(_, fit)| !fit.functions.is_empty()).map(|(key, _)| key).collect();
        let each = axes.iter().fold(1_usize, |rows, (_, values)| rows.saturating_mul(values.len()));
        let (rows, others) = (each.saturating_mul(keys.len()), self.variables().len());
        if rows > MOST_ROWS || rows.saturating_mul(others) > 10 * MOST_ROWS {
            return Err(Error::data(format!(
                "this effect would have {rows} rows, too many to hold. Use `predict` on the rows that matter."
            )));
        }
        let (mut numbers, mut table, mut stride, mut is_absent) = (Vec::new(), Table::new(), 1, vec![false; rows]);
        let text = |table: Table<'static>, name: &str, code: &dyn Fn(usize) -> usize, levels: Vec<String>| {
            table.coded(Column::new(name, Kind::Text), (0..rows).map(|row| code(row) as u32).collect(), levels)
        };
        let mut keep: Vec<String> = design.key_columns().iter().map(|column| column.name.clone()).collect();
        for (at, name) in keep.iter().enumerate() {
            table = text(table, name, &|row| row / each, keys.iter().map(|key| key[at].clone()).collect());
        }
        for &(name, ref values) in axes {
            if keep.iter().any(|known| known == name) {
                return Err(Error::data(format!("`{name}` cannot vary within the groups that it names")));
            }
            let index = |row: usize| row / stride % values.len();
            match values {
                Sweep::Numbers(values) => numbers.push((name, (0..rows).map(|row| values[index(row)]).collect())),
                Sweep::Levels(levels) => {
                    table = text(table, name, &index, levels.clone());
                    // A level that a group lacks must not pass for that group's average.
                    for factor in (0..design.factors.len())
                        .filter(|&factor| design.column_of(factor).is_some_and(|column| column.name == name))
                    {
                        let lacks = |row: usize| {
                            !self.fits[keys[row / each]].coding.levels[factor].contains_key(&levels[index(row)])
                        };
                        is_absent.iter_mut().enumerate().for_each(|(row, is_absent)| *is_absent |= lacks(row));
                    }
                }
            }
            stride *= values.len();
            keep.push(name.into());
        }
        let mut given: foldhash::HashSet<&str> = keep.iter().map(String::as_str).collect();
        for (input, column) in design.inputs()[..design.predictor_inputs].iter().enumerate() {
            if given.insert(&column.name) {
                numbers.push((&column.name, vec![self.mean(input)?; rows]));
            }
        }
        for column in (0..design.factors.len()).filter_map(|factor| design.column_of(factor)) {
            if given.insert(&column.name) {
                table = text(table, &column.name, &|_| 0, vec![AVERAGE.into()]);
            }
        }
        let table = numbers.iter().fold(table, |table, (name, values): &(&str, Vec<f64>)| table.numbers(*name, values));
        let options =
            PredictOptions { keep, unseen: Unseen::Average, missing: Some(Missing(Vec::new())), ..options.clone() };
        let mut result = self.predict(&table, &options, control)?;
        result.change(|first, at, column| {
            let mask = BooleanArray::from(is_absent[first..][..column.len()].to_vec());
            if at < options.keep.len() {
                column.clone()
            } else {
                arrow_select::nullif::nullif(column, &mask).expect("a mask of its length")
            }
        });
        result.notes.retain(|note| note.kind == NoteKind::Missing);
        Ok(result)
    }

    fn mean(&self, input: usize) -> Result<f64> {
        let design = &self.transformer.design;
        // Format 1 has the means only of the inputs that are columns of the model as they are.
        let summed = || {
            let slot = 1 + design.dense.iter().position(|column| column.value == Value::Input(input))?;
            Some(self.only()?.summary.as_ref()?.mean(slot))
        };
        self.tally.mean(input).or_else(summed).ok_or_else(|| {
            let name = words::names([&design.inputs()[input].name]);
            Error::data(format!(
                "this model does not hold the mean of {name}, as those of format 1 do not. Fit it again."
            ))
        })
    }
}

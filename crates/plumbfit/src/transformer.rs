//! A formula with all that it learned from the data: knots, scales and levels.

use std::sync::Arc;

use crate::{
    Control, Error, Formula, Note, Options, PredictOptions, Result,
    coding::Coding,
    design::{Design, Key, Learned, Roles, Tally},
    limits,
    pass::Pass,
    source::{Column, Missing, Schema, Source},
    summary::{Cells, CountCells},
};

/// Turns rows into a model's columns, without the intercept, for other methods to use.
#[derive(Debug, Clone)]
pub struct Transformer {
    pub(crate) formula: Formula,
    pub(crate) options: Options,
    pub(crate) learned: Learned,
    pub(crate) design: Design,
    pub(crate) cells: Vec<Cells>,
    pub(crate) coding: Arc<Coding>,
}

impl Transformer {
    pub(crate) fn new(
        formula: &Formula,
        options: &Options,
        learned: &Learned,
        design: &Design,
        cells: &[Cells],
        limit: usize,
    ) -> Result<Self> {
        let coding = Arc::new(Coding::new(design, cells, options.codes_every_level(), limit)?);
        let mut design = design.clone();
        for (factor, levels) in coding.levels.iter().enumerate() {
            design.column_of(factor).cloned().into_iter().for_each(|column| design.spell(&column, levels.keys()));
        }
        Ok(Self {
            formula: formula.clone(),
            options: options.clone(),
            learned: learned.clone(),
            design,
            cells: cells.to_vec(),
            coding,
        })
    }

    /// Learns from `source`, which is read once for the functions that need it and once for any factors.
    /// The formula need not have a response. Of `options`, the method decides whether factors have a reference level.
    pub fn fit(formula: &Formula, source: &dyn Source, options: &Options, control: Control<'_>) -> Result<Self> {
        options.check()?;
        let learned = Learned::from_data(formula, source, options, control)?;
        let design = Design::bind(formula, source.schema(), options, &learned, Roles::NONE)?;
        let pass = Pass::new(source, &design, &options.missing, None, control);
        let cells = if design.groupings.is_empty() { Vec::new() } else { pass.reduce(&CountCells)?.0 };
        let transformer =
            Self::new(formula, options, &learned, &design, &cells, design.dense.len() + limits::COEFFICIENTS)?;
        transformer.coding.check(&design)?;
        if transformer.names().is_empty() {
            Err(Error::data("the formula makes no columns from this data").at(source.name()))
        } else {
            Ok(transformer)
        }
    }

    /// The names of the columns that it makes.
    pub fn names(&self) -> &[String] {
        &self.coding.names
    }

    /// The names of the columns that it and a model's response and weights are made from.
    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.design.field_names()
    }

    /// The spellings of a missing value in new data.
    pub fn missing<'a>(&'a self, options: &'a PredictOptions) -> &'a Missing {
        options.missing.as_ref().unwrap_or(&self.options.missing)
    }

    /// Its design under other `options`, which may name further columns of `schema`.
    pub(crate) fn rebind(&self, options: &Options, schema: &Schema) -> Result<Design> {
        let own: Schema = self.design.formula_columns().cloned().collect();
        let former: Schema = self.design.columns.iter().cloned().collect();
        let mut columns = own.columns().to_vec();
        let named =
            [&options.weights, &options.frequency, &options.fold_column, &options.cluster].into_iter().flatten();
        for name in named.chain(&options.by).filter(|name| own.find(name).is_err()) {
            let from = |schema: &Schema| schema.find(name).map(|position| schema.columns()[position].clone());
            let column = from(&former).or_else(|_| from(schema))?;
            if columns.iter().all(|known| known.name != column.name) {
                columns.push(column);
            }
        }
        for column in &mut columns {
            column.conversion =
                schema.find(&column.name).ok().and_then(|position| schema.columns()[position].conversion);
        }
        let mut design =
            Design::bind(&self.formula, &columns.into_iter().collect(), options, &self.learned, Roles::ALL)?;
        design.spellings.clone_from(&self.design.spellings);
        Ok(design)
    }

    /// Fails if the rows that a pass through `design` met cannot be summed with its own.
    pub(crate) fn check_new_rows(&self, design: &Design, source: &dyn Source, tally: &Tally) -> Result<()> {
        for (input, (Column { name, .. }, [least, greatest])) in design.inputs().iter().zip(&tally.ranges).enumerate() {
            let lacks_indicator = self.learned.fills.get(name).is_some_and(|&(_, had_gaps)| !had_gaps);
            let message = match self.learned.change_of_unit(name, source.schema()).filter(|_| least <= greatest) {
                Some(change) => format!("{change}. Spell them alike."),
                None if lacks_indicator && tally.missing[input] > 0 => format!(
                    "`{name}` has gaps here, but had none when the model was fitted, so there is no column `{name}[missing]` for them. Fit all the rows together."
                ),
                None => continue,
            };
            return Err(Error::data(message).at(source.name()));
        }
        Ok(())
    }

    /// Has later rows spell their keys as these do.
    pub(crate) fn spell_keys<'a>(&mut self, keys: impl Iterator<Item = &'a Key> + Clone) {
        for (at, column) in self.design.key_columns().to_vec().iter().enumerate() {
            self.design.spell(column, keys.clone().map(|key| &key[at]));
        }
    }

    /// Whether its data spelled numbers with a decimal comma, so that `1.200` in new data may well be a thousand.
    pub fn had_decimal_commas(&self) -> bool {
        self.learned.has_decimal_commas
    }

    /// The coding of one group, whose levels are its own.
    pub(crate) fn coding_of_group(&self, cells: &[Cells]) -> Result<Arc<Coding>> {
        if self.design.groupings.is_empty() {
            return Ok(Arc::clone(&self.coding));
        }
        Coding::new(&self.design, cells, self.options.codes_every_level(), limits::COEFFICIENTS).map(Arc::new)
    }

    pub(crate) fn design_for(&self, source: &dyn Source, wanted: Roles) -> Result<(Design, Vec<Note>)> {
        self.design.for_new_data(&self.formula, &self.options, &self.learned, source, wanted)
    }
}

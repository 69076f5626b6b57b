//! A formula with all that it learned from the data: knots, scales and levels.

use crate::{
    Control, Error, Formula, Note, Options, PredictOptions, Result, RowSink, Rows,
    apply::Stream,
    coding::Coding,
    design::{Design, Learned, Roles},
    limits,
    pass::{Flow, Pass},
    source::{Missing, Source},
    summary::{Cells, Census, check_size, merge_cells},
};

/// Turns rows into a model's columns, without the intercept, for other methods to use.
#[derive(Debug, Clone)]
pub struct Transformer {
    pub(crate) formula: Formula,
    pub(crate) options: Options,
    pub(crate) learned: Learned,
    pub(crate) design: Design,
    pub(crate) cells: Vec<Cells>,
    pub(crate) coding: Coding,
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
        let coding = Coding::new(design, cells, options.codes_every_level(), limit)?;
        Ok(Self {
            formula: formula.clone(),
            options: options.clone(),
            learned: learned.clone(),
            design: design.clone(),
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
        let mut cells = vec![Cells::default(); design.groupings.len()];
        let check = |cells: &[Cells]| {
            check_size(&design, design.dense.len() + limits::COEFFICIENTS, |grouping| cells[grouping].len())
        };
        if !cells.is_empty() {
            Pass::new(source, &design, &options.missing, None, control).run(
                || (),
                |(), blocks| {
                    let (mut census, mut cells) = (Census::default(), vec![Cells::default(); design.groupings.len()]);
                    while let Some(block) = blocks.next()? {
                        census.count(block, &mut cells);
                    }
                    Ok(cells)
                },
                |more| {
                    cells.iter_mut().zip(more).for_each(|(cells, more)| drop(merge_cells(cells, more)));
                    check(&cells).map(|()| Flow::Continue)
                },
            )?;
        }
        let transformer =
            Self::new(formula, options, &learned, &design, &cells, design.dense.len() + limits::COEFFICIENTS)?;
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

    /// The columns of each row of `source`, into memory.
    pub fn transform(&self, source: &dyn Source, options: &PredictOptions, control: Control<'_>) -> Result<Rows> {
        Rows::collect(|sink| self.transform_into(source, options, control, sink))
    }

    /// Streams the columns of each row of `source` into `sink`, and returns the notes.
    pub fn transform_into(
        &self,
        source: &dyn Source,
        options: &PredictOptions,
        control: Control<'_>,
        sink: &impl RowSink,
    ) -> Result<Vec<Note>> {
        if options.interval.is_some() || options.confidence.is_some() || options.std_error {
            return Err(Error::usage("intervals and standard errors belong to predictions, not to a model's columns"));
        }
        let names: Vec<&str> = self.names().iter().map(String::as_str).collect();
        Stream { transformer: self, ranges: &[], source, options, roles: Roles::NONE, classes: &[], control }.run(
            &names,
            sink,
            |block, evaluator, results| {
                let columns = evaluator.whole_rows(block);
                results.iter_mut().enumerate().for_each(|(column, result)| result.extend(columns.col_as_slice(column)));
            },
        )
    }

    pub(crate) fn design_for(&self, source: &dyn Source, wanted: Roles) -> Result<(Design, Vec<Note>)> {
        self.design.for_new_data(&self.formula, &self.options, &self.learned, source, wanted)
    }
}

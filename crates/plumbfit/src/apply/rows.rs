//! One row of output for each row of input.

use std::sync::{Arc, Mutex};

use arrow_array::{
    Array, ArrayRef, Float64Array, RecordBatch, RecordBatchOptions, StringArray, cast::AsArray, new_empty_array,
    types::Float64Type,
};
use arrow_schema::{DataType, Field, Schema};

use super::{Predictor, Predictors};
use crate::{
    Control, Error, Note, PredictOptions, Result, Transformer,
    coding::as_number,
    design::{Block, Roles},
    evaluate::{Doubts, Evaluator},
    pass::{Flow, Pass},
    source::Source,
};

/// About how many numbers one part's results may hold.
const PART_CELLS: usize = 1 << 18;

/// Takes per-row results as they are computed.
pub trait RowSink: Sync {
    /// Some rows, made ready to be written.
    type Encoded: Send;

    /// Called on any thread and in any order, so that slow work such as printing numbers is shared.
    fn encode(&self, rows: RecordBatch) -> Result<Self::Encoded>;

    /// Called in the order of the rows, at least once.
    fn write(&self, encoded: Self::Encoded) -> Result<()>;
}

impl RowSink for Mutex<Vec<RecordBatch>> {
    type Encoded = RecordBatch;

    fn encode(&self, rows: RecordBatch) -> Result<RecordBatch> {
        Ok(rows)
    }

    fn write(&self, rows: RecordBatch) -> Result<()> {
        self.lock().expect("pushing does not panic").push(rows);
        Ok(())
    }
}

/// Per-row results in memory.
#[derive(Debug, Clone)]
pub struct Rows {
    /// At least one. What cannot be computed is null.
    pub batches: Vec<RecordBatch>,
    /// What to doubt.
    pub notes: Vec<Note>,
}

impl Rows {
    pub(crate) fn collect(fill: impl FnOnce(&Mutex<Vec<RecordBatch>>) -> Result<Vec<Note>>) -> Result<Self> {
        let batches = Mutex::new(Vec::new());
        let notes = fill(&batches)?;
        Ok(Self { batches: batches.into_inner().expect("pushing does not panic"), notes })
    }

    /// Replaces each column of each batch, given the batch's first row and the column's index.
    pub(crate) fn change(&mut self, new: impl Fn(usize, usize, &ArrayRef) -> ArrayRef) {
        let mut first = 0;
        for batch in &mut self.batches {
            let columns = batch.schema_ref().fields().iter().zip(batch.columns()).enumerate();
            let columns = columns.map(|(at, (field, column))| (field.name(), new(first, at, column), true));
            *batch = RecordBatch::try_from_iter_with_nullable(columns).expect("columns of one length");
            first += batch.num_rows();
        }
    }

    /// A classifier's `prediction`, as its classes are spelled.
    pub fn classes(&self) -> Vec<Option<String>> {
        let texts = |array: &ArrayRef| match array.as_string_opt::<i32>() {
            Some(texts) => texts.iter().map(|text| text.map(String::from)).collect::<Vec<_>>(),
            None => array
                .as_primitive::<Float64Type>()
                .iter()
                .map(|number| number.map(|number| number.to_string()))
                .collect(),
        };
        self.batches.iter().filter_map(|batch| batch.column_by_name("prediction")).flat_map(texts).collect()
    }

    /// A column of numbers, with NaN for null.
    pub fn column(&self, name: &str) -> Option<Vec<f64>> {
        let arrays = self
            .batches
            .iter()
            .map(|batch| batch.column_by_name(name)?.as_primitive_opt::<Float64Type>())
            .collect::<Option<Vec<_>>>()?;
        Some(arrays.into_iter().flatten().map(|value| value.unwrap_or(f64::NAN)).collect())
    }
}

/// A pass that computes some numbers for each row.
pub struct Stream<'a> {
    pub transformer: &'a Transformer,
    pub predictors: &'a Predictors<'a>,
    pub source: &'a dyn Source,
    pub options: &'a PredictOptions,
    pub roles: Roles,
    /// If there are any, the first result is an index among them.
    pub classes: &'a [&'a str],
    pub control: Control<'a>,
}

impl Stream<'_> {
    /// `compute` appends a block's results to a column for each of `results`.
    pub fn run(
        self,
        results: &[&str],
        sink: &impl RowSink,
        compute: impl Fn(&Block<'_>, &Predictor<'_>, &mut Evaluator<'_>, &mut [Vec<f64>]) + Sync,
    ) -> Result<Vec<Note>> {
        self.run_adding(
            results,
            sink,
            |block, (_, predictor), evaluator, results, ()| compute(block, predictor, evaluator, results),
            drop,
        )
    }

    /// The same, where `compute` is told the fit's index too, and adds to a state of each part, which `merge` gets in order.
    pub fn run_adding<T: Default + Send>(
        self,
        results: &[&str],
        sink: &impl RowSink,
        compute: impl Fn(&Block<'_>, (usize, &Predictor<'_>), &mut Evaluator<'_>, &mut [Vec<f64>], &mut T) + Sync,
        mut merge: impl FnMut(T) + Send,
    ) -> Result<Vec<Note>> {
        let Self { transformer, predictors, source, options, roles, classes, control } = self;
        let names: Vec<&str> = options.keep.iter().map(String::as_str).chain(results.iter().copied()).collect();
        if let Some(twice) = (0..options.keep.len()).find(|&at| names[at + 1..].contains(&names[at])) {
            return Err(Error::usage(format!(
                "the output would have two columns named `{}`. Keep another, or rename it.",
                names[twice]
            )));
        }
        let (design, mut notes) = transformer.design_for(source, roles)?;
        let mut pass = Pass::new(source, &design, transformer.missing(options), None, control).in_long_blocks();
        (pass.request.copies, pass.request.most_part_rows) = (options.keep.clone(), PART_CELLS / names.len().max(1));
        let encode = |columns: Vec<ArrayRef>, rows: usize| {
            let schema = Schema::new(
                names
                    .iter()
                    .zip(&columns)
                    .map(|(&name, column)| Field::new(name, column.data_type().clone(), true))
                    .collect::<Vec<_>>(),
            );
            sink.encode(
                RecordBatch::try_new_with_options(
                    Arc::new(schema),
                    columns,
                    &RecordBatchOptions::new().with_row_count(Some(rows)),
                )
                .expect("columns of one length"),
            )
        };

        let array = |(at, numbers): (usize, Vec<f64>)| {
            if at == 0 && !classes.is_empty() { named(&numbers, classes) } else { with_nulls(numbers) }
        };
        let (mut doubts, mut wrote) = (Doubts::default(), false);
        let tally = pass.run(
            || 0,
            |last_rows, blocks| {
                let (mut walk, mut state) = (predictors.walk(), T::default());
                let (mut copies, mut numbers, mut rows) = (
                    vec![Vec::new(); options.keep.len()],
                    results.iter().map(|_| Vec::with_capacity(*last_rows)).collect::<Vec<_>>(),
                    0,
                );
                while let Some(block) = blocks.next()? {
                    // Rows that no predictor takes are left as NaN.
                    let pad = |numbers: &mut [Vec<f64>], end: usize| {
                        numbers.iter_mut().for_each(|column| column.resize(rows + end, f64::NAN))
                    };
                    walk.through(block, |block, predictor, evaluator| {
                        pad(&mut numbers, block.start);
                        compute(block, predictor, evaluator, &mut numbers, &mut state);
                        Ok(())
                    })?;
                    pad(&mut numbers, block.rows);
                    for column in numbers.iter_mut().filter(|_| design.is_grouped()) {
                        let sorted = column[rows..].to_vec();
                        sorted
                            .into_iter()
                            .enumerate()
                            .for_each(|(row, value)| column[rows + block.original_row(row)] = value);
                    }
                    copies.iter_mut().zip(&block.batch.copies).for_each(|(pieces, piece)| pieces.push(piece.clone()));
                    rows += block.rows;
                }
                *last_rows = rows;
                let columns =
                    copies.iter().map(|pieces| join(pieces)).chain(numbers.into_iter().enumerate().map(array).map(Ok));
                Ok((
                    (rows > 0).then(|| encode(columns.collect::<Result<_>>()?, rows)).transpose()?,
                    walk.evaluator.doubts,
                    state,
                ))
            },
            |(encoded, more, state)| {
                merge(state);
                doubts.add(more);
                wrote |= encoded.is_some();
                encoded.map_or(Ok(()), |encoded| sink.write(encoded)).map(|()| Flow::Continue)
            },
        )?;
        if !wrote {
            let copies = options.keep.iter().map(|_| new_empty_array(&DataType::Utf8));
            sink.write(encode(copies.chain((0..results.len()).map(|at| array((at, Vec::new())))).collect(), 0)?)?;
        }
        notes.extend(tally.empty_rows_note().into_iter().chain(tally.notes(&design)).chain(doubts.notes(
            &design,
            &predictors.ranges,
            options.unseen,
        )));
        Ok(notes)
    }
}

fn join(pieces: &[ArrayRef]) -> Result<ArrayRef> {
    arrow_select::concat::concat(&pieces.iter().map(|piece| &**piece).collect::<Vec<&dyn Array>>())
        .map_err(|error| Error::data(format!("--keep: {error}")))
}

/// The `classes` that have these `indices`: numbers if all of them are, so that they compare equal to the response.
fn named(indices: &[f64], classes: &[&str]) -> ArrayRef {
    let known = indices.iter().map(|&index| (index >= 0.0).then_some(index as usize));
    let number = |class: &&str| as_number(class).filter(|number| number.to_string() == *class);
    match classes.iter().map(number).collect::<Option<Vec<f64>>>() {
        Some(numbers) => Arc::new(known.map(|index| Some(numbers[index?])).collect::<Float64Array>()),
        None => Arc::new(known.map(|index| Some(classes[index?])).collect::<StringArray>()),
    }
}

/// An Arrow array in which whatever is not finite is null.
fn with_nulls(values: Vec<f64>) -> ArrayRef {
    let nulls =
        crate::kernel::finite_range(&values).is_none().then(|| values.iter().map(|value| value.is_finite()).collect());
    Arc::new(Float64Array::new(values.into(), nulls))
}

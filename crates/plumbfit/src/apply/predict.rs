//! One row of output for each row of input.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, Float64Array, RecordBatch, cast::AsArray, new_empty_array, types::Float64Type};
use arrow_schema::DataType;

use super::{doubts::Doubts, evaluate::Evaluator, leverage::Margins};
use crate::{
    Control, Error, Interval, Model, Note, PredictOptions, Result,
    design::Roles,
    model::empty_rows_note,
    pass::{Blocks, Flow, Pass},
    source::Source,
};

/// Takes per-row results as they are computed.
pub trait RowSink: Sync {
    /// Some rows, made ready to be written.
    type Encoded: Send;

    /// Called on any thread and in any order, so that slow work such as printing numbers is shared.
    fn encode(&self, rows: RecordBatch) -> Result<Self::Encoded>;

    /// Called in the order of the rows, at least once.
    fn write(&self, encoded: Self::Encoded) -> Result<()>;
}

impl RowSink for std::sync::Mutex<Vec<RecordBatch>> {
    type Encoded = RecordBatch;

    fn encode(&self, rows: RecordBatch) -> Result<RecordBatch> {
        Ok(rows)
    }

    fn write(&self, rows: RecordBatch) -> Result<()> {
        self.lock().expect("pushing does not panic").push(rows);
        Ok(())
    }
}

/// The result of [`Model::predict`].
#[derive(Debug, Clone)]
pub struct Predictions {
    /// The kept columns, `prediction`, and with an interval `lower` and `upper`. What cannot be computed is null.
    pub batches: Vec<RecordBatch>,
    /// What to doubt.
    pub notes: Vec<Note>,
}

impl Predictions {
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

impl Model {
    /// Predicts each row of `source`, into memory.
    pub fn predict(&self, source: &dyn Source, options: &PredictOptions, control: Control<'_>) -> Result<Predictions> {
        let batches = std::sync::Mutex::new(Vec::new());
        let notes = self.predict_into(source, options, control, &batches)?;
        Ok(Predictions { batches: batches.into_inner().expect("pushing does not panic"), notes })
    }

    /// Streams the prediction of each row of `source` into `sink`, and returns the notes.
    pub fn predict_into(
        &self,
        source: &dyn Source,
        options: &PredictOptions,
        control: Control<'_>,
        sink: &impl RowSink,
    ) -> Result<Vec<Note>> {
        options.check()?;
        let margins = options
            .interval
            .map(|interval| Margins::new(self, interval, options.confidence.unwrap_or(self.options().confidence)))
            .transpose()?;
        let results = &["prediction", "lower", "upper"][..if margins.is_some() { 3 } else { 1 }];
        let names: Vec<&str> = options.keep.iter().map(String::as_str).chain(results.iter().copied()).collect();
        if let Some(twice) = (1..names.len()).find(|&at| names[..at].contains(&names[at])) {
            return Err(Error::usage(format!(
                "with --keep, the output would have two columns named `{}`",
                names[twice]
            )));
        }
        let (design, mut notes) =
            self.design_for(source, Roles { weights: options.interval == Some(Interval::Prediction), ..Roles::NONE })?;
        let mut request = design.request(self.missing(options));
        request.copies.clone_from(&options.keep);
        let encode = |columns: Vec<ArrayRef>| {
            sink.encode(
                RecordBatch::try_from_iter_with_nullable(
                    names.iter().zip(columns).map(|(name, column)| (name, column, true)),
                )
                .expect("columns of one length"),
            )
        };

        let (mut doubts, mut wrote) = (Doubts::default(), false);
        let pass = Pass { source, design: &design, request, screen: None, control };
        let tally = pass.run(
            || (),
            |(), blocks| {
                let mut evaluator = Evaluator::new(self, options.unseen);
                let columns = predict_part(blocks, &mut evaluator, margins.as_ref())?;
                Ok((columns.map(encode).transpose()?, evaluator.doubts))
            },
            |(encoded, more)| {
                doubts.add(more);
                wrote |= encoded.is_some();
                encoded.map_or(Ok(()), |encoded| sink.write(encoded)).map(|()| Flow::Continue)
            },
        )?;
        if !wrote {
            let types = options.keep.iter().map(|_| DataType::Utf8).chain(results.iter().map(|_| DataType::Float64));
            sink.write(encode(types.map(|data_type| new_empty_array(&data_type)).collect())?)?;
        }
        notes.extend(empty_rows_note(&tally).into_iter().chain(doubts.notes(self, options.unseen)));
        Ok(notes)
    }
}

/// The kept columns and the results, unless the part has no rows.
fn predict_part(
    blocks: &mut Blocks<'_, '_>,
    evaluator: &mut Evaluator<'_>,
    margins: Option<&Margins<'_>>,
) -> Result<Option<Vec<ArrayRef>>> {
    let (mut copies, mut results): (Vec<Vec<ArrayRef>>, [Vec<f64>; 3]) = Default::default();
    while let Some(block) = blocks.next()? {
        evaluator.evaluate(block);
        let fitted = &evaluator.fitted.hi;
        results[0].extend(fitted);
        if let Some(margins) = margins.map(|margins| margins.of(block, evaluator)) {
            results[1].extend(fitted.iter().zip(&margins).map(|(fitted, margin)| fitted - margin));
            results[2].extend(fitted.iter().zip(&margins).map(|(fitted, margin)| fitted + margin));
        }
        copies.resize(block.batch.copies.len(), Vec::new());
        copies.iter_mut().zip(&block.batch.copies).for_each(|(pieces, piece)| pieces.push(piece.clone()));
    }
    if results[0].is_empty() {
        return Ok(None);
    }
    let join = |pieces: Vec<ArrayRef>| {
        arrow_select::concat::concat(&pieces.iter().map(|piece| &**piece).collect::<Vec<&dyn Array>>())
            .map_err(|error| Error::data(format!("--keep: {error}")))
    };
    let results = results.into_iter().filter(|values| !values.is_empty()).map(|values| Ok(with_nulls(values)));
    copies.into_iter().map(join).chain(results).collect::<Result<_>>().map(Some)
}

/// An Arrow array in which whatever is not finite is null.
fn with_nulls(values: Vec<f64>) -> ArrayRef {
    let nulls =
        crate::kernel::finite_range(&values).is_none().then(|| values.iter().map(|value| value.is_finite()).collect());
    Arc::new(Float64Array::new(values.into(), nulls))
}

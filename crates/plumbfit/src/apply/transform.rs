//! A formula's columns for each row.

use super::{Predictors, RowSink, Rows, Stream};
use crate::{Control, Note, PredictOptions, Result, Transformer, design::Roles, source::Source};

impl Transformer {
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
        options.check_for("a model's columns")?;
        let names: Vec<&str> = self.names().iter().map(String::as_str).collect();
        let predictors = &Predictors::of(&self.coding, &[], options.unseen);
        Stream { transformer: self, predictors, source, options, roles: Roles::NONE, classes: &[], control }.run(
            &names,
            sink,
            |block, _, evaluator, results| evaluator.append_columns(block, results),
        )
    }
}

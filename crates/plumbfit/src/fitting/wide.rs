//! Fits with many more columns than rows, from the rows in memory.

use super::{Fitted, HeldOut, Job, Outcome, Size};
use crate::{
    Formula, Method, Result,
    design::{Design, Learned},
    limits,
    models::bayes,
    problem::{Collected, Wide},
};

impl Job<'_> {
    pub(super) fn fit_wide(&self, formula: &Formula, learned: &Learned, design: &Design) -> Result<Fitted> {
        let (options, control) = (self.options, self.control);
        let (mut rows, tally) = Collected::read(&self.pass(self.source, design).split(self.split()))?;
        self.check_folds(rows.folds.len(), rows.count)?;
        let transformer = self.transformer(formula, learned, design, &rows.cells, limits::TERMS)?;
        let mut notes = Vec::new();
        if let Some(apart) =
            self.read_apart(formula, learned, design, |source, design| Collected::read(&self.pass(source, design)))?
        {
            notes = apart.all_notes(design, &transformer.coding, &apart.rows.cells);
            rows.append(apart.rows)?;
        }
        let (columns, responses) = rows.take_columns(design, &transformer.coding);
        let problem =
            Wide::new(columns, responses, &rows, bayes::intercept(design.intercept, options)?, options.standardize);
        let leave_one_out = |lambdas: &[f64]| problem.leave_one_out(lambdas, control);
        let outcome = if options.method == Method::Bayes {
            let (estimate, penalty) = bayes::from_rows(&problem, &transformer.coding, options, control)?;
            Outcome {
                estimate,
                held_out: HeldOut::rmse(self.errors(&problem, &[penalty], leave_one_out)?[0]),
                points: Vec::new(),
            }
        } else {
            self.penalize(&problem, design, &transformer.coding, leave_one_out)?
        };
        Ok(self.assemble(transformer, None, tally, Size::of(&problem), outcome, notes))
    }
}

//! Fits with more columns than rows, from the rows in memory.

use super::{Fitted, HeldOut, Job, Outcome, Scheme, Size};
use crate::{
    Formula, Method, Note, Result, Solver, Transformer,
    design::{Design, Learned, Tally},
    limits,
    models::{bayes, penalized},
    problem::{Collected, Purpose, Summed, Wide, is_short},
    solve::Products,
    summary::{Kernel, Summary, solve_accurately},
};

/// Up to this many columns, their products are affordable whatever the number of rows.
pub const ALWAYS_SUMMED: usize = 2_000;

struct Held {
    problem: Wide,
    transformer: Transformer,
    tally: Tally,
    notes: Vec<Note>,
}

impl Job<'_> {
    /// The fit, unless it is better made from the sums.
    pub(super) fn fit_wide(&self, formula: &Formula, learned: &Learned, design: &Design) -> Result<Option<Fitted>> {
        let (columns, rows) = (design.dense.len(), self.source.expected_rows().unwrap_or(u64::MAX));
        let Self { options, source, scheme, .. } = *self;
        if source.cluster().is_some() || options.method == Method::Ols || options.solver != Solver::Exact {
            return Ok(None);
        }
        if columns > limits::COEFFICIENTS || columns > ALWAYS_SUMMED && rows < columns as u64 {
            return self.fit_without_sums(self.hold(formula, learned, design, limits::TERMS)?, design).map(Some);
        }
        let can_fall_back = source.is_repeatable() && !matches!(scheme, Scheme::Apart(rows) if !rows.is_repeatable());
        let searches = options.method != Method::Bayes && !matches!(scheme, Scheme::None);
        if is_short(rows, columns - 1) && can_fall_back && searches && self.like.is_none() {
            return self.search_by_rows(self.hold(formula, learned, design, limits::COEFFICIENTS)?, design);
        }
        Ok(None)
    }

    fn hold(&self, formula: &Formula, learned: &Learned, design: &Design, limit: usize) -> Result<Held> {
        let (mut rows, tally) = Collected::read(&self.pass(self.source, design).split(self.split()))?;
        self.check_folds(rows.folds.len(), rows.count)?;
        let transformer = self.transformer(formula, learned, design, &rows.cells, limit)?;
        let mut notes = Vec::new();
        if let Some(apart) =
            self.read_apart(formula, learned, design, |source, design| Collected::read(&self.pass(source, design)))?
        {
            notes = apart.all_notes(design, &transformer.coding, &apart.rows.cells);
            rows.append(apart.rows)?;
        }
        let (columns, responses) = rows.take_columns(design, &transformer.coding);
        let intercept = bayes::intercept(design.intercept, self.options)?;
        let problem = Wide::new(columns, responses, &rows, intercept, self.options.standardize);
        Ok(Held { problem, transformer, tally, notes })
    }

    fn fit_without_sums(&self, Held { problem, transformer, tally, notes }: Held, design: &Design) -> Result<Fitted> {
        let (options, control) = (self.options, self.control);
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

    /// The rows choose the penalty, unless that needs double-double. The fit itself is made from the sums, which it keeps.
    fn search_by_rows(
        &self,
        Held { problem, transformer, tally, notes }: Held,
        design: &Design,
    ) -> Result<Option<Fitted>> {
        let (options, control, coding) = (self.options, self.control, &transformer.coding);
        let keeps_digits =
            |lambdas: &[f64]| problem.keeps_digits(penalized::rule(options), lambdas, Purpose::Search, control);
        let given = penalized::given(options);
        if !keeps_digits(given.as_deref().unwrap_or_default())? {
            return Ok(None);
        }
        let curve = self.search(&problem, |lambdas| problem.leave_one_out(lambdas, control))?;
        // A grid's penalties are known only once it has stopped growing.
        if given.is_none() && !keeps_digits(&curve.iter().map(|&(lambda, _)| lambda).collect::<Vec<_>>())? {
            return Ok(None);
        }
        let is_exact = |total: &Summary| total.kernel() == Kernel::Exact;
        let total = solve_accurately(&self.pass(self.source, design), |sums| Ok(Some(sums.total).filter(is_exact)))?;
        let products = Products::new(design, &total, coding)?;
        let summed = Summed::new(products, total.rows, problem.intercept, options.standardize);
        let outcome = self.fit_best(&summed, design, coding, curve)?;
        Ok(Some(self.assemble(transformer, Some(total), tally, Size::of(&problem), outcome, notes)))
    }
}

//! Fits from the cross-products, which is every fit but those with more columns than rows.

use std::borrow::Cow;

use super::{Fitted, HeldOut, Job, Outcome, Scheme, Size};
use crate::{
    Details, ErrorKind, Formula, Method, Note, NoteKind, Result, Solver,
    apply::{LeaveOneOut, Leverages, Predictor},
    coding::Coding,
    design::{Design, Learned, Roles, Tally},
    limits,
    models::{Estimate, bayes, descent, ols},
    problem::{Shrinkage, Summed},
    solve::{Absorbed, Products, Solution},
    source::Source,
    summary::{Cells, Summary, Sums, solve_accurately, solve_even_without_rows},
};

/// What was read from the rows for validation, and the notes about it.
pub struct Apart<T> {
    pub rows: T,
    pub notes: Vec<Note>,
}

impl Job<'_> {
    /// Reads the validation rows, if they are a table of their own.
    pub(super) fn read_apart<T>(
        &self,
        formula: &Formula,
        learned: &Learned,
        design: &Design,
        read: impl FnOnce(&dyn Source, &Design) -> Result<(T, Tally)>,
    ) -> Result<Option<Apart<T>>> {
        let Scheme::Apart(source) = self.scheme else { return Ok(None) };
        let (design, mut notes) = design.for_new_data(formula, self.options, learned, source, Roles::KNOWN)?;
        let (rows, tally) = read(source, &design)?;
        notes.extend(
            tally.notes(&design).map(|note| Note::new(note.kind, format!("In {}: {}", source.name(), note.message))),
        );
        Ok(Some(Apart { rows, notes }))
    }

    /// Hands the sums of the training and validation rows to `solve`, as [`solve_accurately`] does.
    pub(super) fn summarize<T>(
        &self,
        formula: &Formula,
        learned: &Learned,
        design: &Design,
        solve: impl Fn(Sums, Option<&Apart<Sums>>) -> Result<Option<T>>,
    ) -> Result<T> {
        let apart = self.read_apart(formula, learned, design, |source, design| {
            solve_accurately(&self.pass(source, design), |sums| Ok(Some((sums.clone(), sums.tally))))
        })?;
        let (pass, solve) = (self.pass(self.source, design).split(self.split()), |sums| solve(sums, apart.as_ref()));
        if self.like.is_some() { solve_even_without_rows(&pass, solve) } else { solve_accurately(&pass, solve) }
    }

    /// The fit, unless the fast kernel's rounding could matter to it.
    pub(super) fn fit_sums(
        &self,
        formula: &Formula,
        learned: &Learned,
        design: &Design,
        Sums { total, folds, tally }: Sums,
        apart: Option<&Apart<Sums>>,
    ) -> Result<Option<Fitted>> {
        let transformer = self.transformer(formula, learned, design, &total.cells, limits::COEFFICIENTS)?;
        let (coding, folds) = (&transformer.coding, folds.into_values().collect());
        let solved = match self.like {
            Some(_) => self.solve_if_possible(design, coding, &total, folds, apart),
            None => self.solve_sums(design, coding, &total, folds, apart),
        };
        let Some((outcome, size)) = solved? else { return Ok(None) };
        let notes = apart.map(|apart| apart.all_notes(design, coding, &apart.rows.total.cells)).unwrap_or_default();
        Ok(Some(self.assemble(transformer, Some(total).filter(|total| total.rows > 0), tally, size, outcome, notes)))
    }

    /// [`Self::solve_sums`] for a shard or a group, where too few rows are no error.
    pub(super) fn solve_if_possible(
        &self,
        design: &Design,
        coding: &Coding,
        total: &Summary,
        folds: Vec<Summary>,
        apart: Option<&Apart<Sums>>,
    ) -> Result<Option<(Outcome, Size)>> {
        let coefficients = coding.names.len() + usize::from(design.intercept);
        let is_underdetermined =
            self.options.method == Method::Ols && !self.options.min_norm && total.rows < coefficients as u64;
        let is_finite =
            |outcome: &Outcome| outcome.estimate.functions.iter().all(|linear| linear.intercept.0.is_finite());
        let reason = if total.rows == 0 {
            "there is no complete row".into()
        } else if is_underdetermined {
            format!("{} cannot determine {coefficients} coefficients", crate::words::count(total.rows, "row"))
        } else {
            match self.solve_sums(design, coding, total, folds, apart) {
                Err(error) if error.kind() == ErrorKind::Data => error.to_string(),
                Ok(Some((outcome, _))) if !is_finite(&outcome) => "there are too few rows".into(),
                solved => return solved,
            }
        };
        Ok(Some((Estimate::unfitted(coding, design.intercept, &reason).into(), Size::of_summary(total))))
    }

    /// What the method makes of the sums, unless the fast kernel's rounding could matter to it.
    fn solve_sums(
        &self,
        design: &Design,
        coding: &Coding,
        total: &Summary,
        folds: Vec<Summary>,
        apart: Option<&Apart<Sums>>,
    ) -> Result<Option<(Outcome, Size)>> {
        let (options, control) = (self.options, self.control);
        self.check_folds(folds.len(), total.rows)?;
        // With factors, only a solution shows whether the response is nearly explained, and so lost in rounding.
        let is_lost =
            |estimate: &Estimate| estimate.rss < Some(crate::summary::MARGIN * total.rounded[design.dense.len()]);
        if self.asks_for_plain_least_squares()
            && let Some(absorbed) = Absorbed::new(design, total, coding, control)?
        {
            let estimate = ols::estimate_absorbed(design, total, coding, &absorbed, options);
            return Ok((absorbed.survives_rounding() && !is_lost(&estimate))
                .then(|| (estimate.into(), Size::of_summary(total))));
        }
        let folds = folds
            .into_iter()
            .map(|fold| Products::new(design, &fold, coding))
            .chain(apart.map(|apart| Products::new(design, &apart.rows.total, coding)));
        let problem = Summed::new(
            Products::new(design, total, coding)?,
            total.rows,
            bayes::intercept(design.intercept, options)?,
            options.standardize,
        );
        let problem = problem.with_folds(folds.collect::<Result<_>>()?, apart.is_some());
        let (size, pass) = (Size::of(&problem), || self.pass(self.source, design));
        let held_out = |problem: &Summed, prior: &Shrinkage| -> Result<Option<f64>> {
            let errors = problem
                .held_out_under(prior, control)?
                .map(|errors| errors.into_iter().map(|error| vec![error]).collect::<Vec<_>>());
            Ok(errors.map(|errors| Self::pooled(problem, &errors).first().copied().unwrap_or(f64::NAN)))
        };
        let with_error = |estimate: Estimate, mut validation_rmse: f64| -> Result<Outcome> {
            if let (Scheme::LeaveOneOut, Some(spread)) = (self.scheme, &estimate.spread) {
                let (functions, leverages) =
                    (Cow::Borrowed(&estimate.functions[..]), Some(Leverages::new(spread, coding)));
                let each = LeaveOneOut(Predictor { coding: Cow::Borrowed(coding), functions, leverages });
                validation_rmse = (pass().reduce(&each)?.0 / size.weight).sqrt();
            }
            Ok(Outcome { estimate, held_out: HeldOut::rmse(validation_rmse), points: Vec::new() })
        };
        let outcome = match options.method {
            Method::Ols | Method::Ridge if options.solver == Solver::Gd => {
                // Validation is of the optimum, which the sums give at once for every fold and penalty.
                let (penalty, errors, points, (notes, search)) =
                    if options.method == Method::Ols || matches!(self.scheme, Scheme::None) {
                        let Some(error) = held_out(&problem, &Shrinkage::default())? else { return Ok(None) };
                        (options.penalty.unwrap_or(0.0), HeldOut::rmse(error), Vec::new(), Default::default())
                    } else {
                        let Outcome { estimate, held_out, points } =
                            self.penalize(&problem, design, coding, |lambdas| {
                                problem.leave_one_out(&pass(), coding, lambdas)
                            })?;
                        let Details::Penalized(chosen) = estimate.details else { unreachable!("ridge has a penalty") };
                        (chosen.penalty, held_out, points, (estimate.notes, estimate.history.search))
                    };
                let mut estimate = descent::estimate(&problem, coding, penalty, options, control)?;
                estimate.notes.extend(notes);
                estimate.history.search = search;
                Outcome { estimate, held_out: errors, points }
            }
            Method::Logistic | Method::Perceptron => unreachable!("classifiers go by rows"),
            Method::Ols => {
                let Some(error) = held_out(&problem, &Shrinkage::default())? else { return Ok(None) };
                let products = problem.into_training();
                let solution = Solution::new(&products, control)?;
                if !solution.survives_rounding(&products) {
                    return Ok(None);
                }
                with_error(ols::estimate(design, total, coding, &products, solution, options, control)?, error)?
            }
            _ if !design.families.is_empty() && !problem.survives_rounding(control)? => return Ok(None),
            Method::Bayes => {
                let (estimate, prior) = bayes::from_sums(&problem, coding, total.log_weights, options, control)?;
                with_error(estimate, held_out(&problem, &prior)?.unwrap_or(f64::NAN))?
            }
            Method::Ridge | Method::Lasso | Method::ElasticNet => {
                self.penalize(&problem, design, coding, |lambdas| problem.leave_one_out(&pass(), coding, lambdas))?
            }
        };
        Ok((!is_lost(&outcome.estimate)).then_some((outcome, size)))
    }

    /// Whether nothing is asked for that needs the products of all columns.
    fn asks_for_plain_least_squares(&self) -> bool {
        let options = self.options;
        options.method == Method::Ols
            && options.solver != Solver::Gd
            && matches!(self.scheme, Scheme::None)
            && options.anova.is_none()
            && !options.is_robust()
    }
}

impl<T> Apart<T> {
    /// With one more if its `cells` have levels that the training rows lack.
    pub fn all_notes(&self, design: &Design, coding: &Coding, cells: &[Cells]) -> Vec<Note> {
        let has_unseen = |&factor: &usize| {
            let mut places = design
                .groupings
                .iter()
                .zip(cells)
                .filter_map(|(factors, cells)| Some((factors.iter().position(|&other| other == factor)?, cells)));
            places.any(|(axis, cells)| cells.keys().any(|key| !coding.levels[factor].contains_key(&key[axis])))
        };
        let names = crate::words::names(
            (0..design.factors.len()).filter(has_unseen).map(|factor| &design.factors[factor].label),
        );
        let note = Note::new(
            NoteKind::UnseenLevel,
            format!(
                "The validation rows have levels of {names} that the training rows lack, which add nothing to their predictions."
            ),
        );
        self.notes.iter().cloned().chain((!names.is_empty()).then_some(note)).collect()
    }
}

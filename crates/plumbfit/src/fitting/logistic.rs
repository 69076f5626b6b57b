//! Logistic regression, from a first summary of the columns to its report.

use super::{
    Job, Size,
    iterative::{Bound, Trained, Visit},
};
use crate::{
    Classifier, Coefficient, Details, Error, Iteration, Note, NoteKind, Result, Transformer, Unseen,
    apply::{CountMistakes, Predictors},
    coding::Coding,
    design::{Design, Tally},
    distribution,
    double::Double,
    kernel, limits,
    models::{
        Estimate, Uncertainty, iterated,
        logistic::{Fitted, Logistic},
        ols,
    },
    problem::{Summed, ridge},
    solve::{Intercept, Linear, Products, Solution},
    summary::{Sums, solve_accurately},
    words,
};

/// What the plain products tell: the levels, the classes, the dependent columns, and which kernel the data needs.
struct Plain {
    transformer: Transformer,
    /// With a free intercept.
    products: Products,
    solution: Solution,
    aliased: Option<Note>,
    sums: Sums,
}

impl Job<'_> {
    pub(super) fn train_logistic(
        &self,
        Bound { formula, learned, design }: Bound<'_>,
        penalties: &[f64],
        visit: Visit<'_>,
    ) -> Result<(Transformer, Tally)> {
        let plain = solve_accurately(&self.pass(self.source, design), |sums: Sums| {
            let transformer = self.transformer(formula, learned, design, &sums.total.cells, limits::COEFFICIENTS)?;
            self.check_classes(&transformer.coding)?;
            let products = Products::new(design, &sums.total, &transformer.coding)?;
            let framed = products.clone().framed(Intercept::new(design.intercept, false));
            let solution = Solution::new(&framed, self.control)?;
            let aliased = ols::aliased_note(design, &transformer.coding, &framed, &solution, false);
            Ok(solution.survives_rounding(&framed).then_some(Plain { transformer, products, solution, aliased, sums }))
        })?;
        for (index, &penalty) in penalties.iter().enumerate() {
            visit(index, &plain.transformer, self.maximize_likelihood(design, &plain, penalty)?)?;
        }
        Ok((plain.transformer, plain.sums.tally))
    }

    fn check_classes(&self, coding: &Coding) -> Result<()> {
        let (classes, columns) = (coding.classes().len(), coding.names.len());
        if (classes - 1) * (columns + 1) > limits::COEFFICIENTS {
            let most = limits::COEFFICIENTS;
            return Err(Error::data(format!(
                "{classes} classes of {columns} columns make more than {most} coefficients. Use fewer of either."
            )));
        }
        if classes > 2 && self.options.is_robust() {
            return Err(Error::data(
                "--se and --cluster go with two classes, and this response has more. Leave them out, or fit one class against the rest.",
            ));
        }
        Ok(())
    }

    fn maximize_likelihood(
        &self,
        design: &Design,
        Plain { transformer, products: plain, solution, aliased, sums }: &Plain,
        penalty: f64,
    ) -> Result<Trained> {
        let (options, intercept) = (self.options, Intercept::new(design.intercept, false));
        let (coding, classes) = (&transformer.coding, transformer.coding.classes().len());
        let kept: Vec<usize> = if penalty > 0.0 { (0..plain.size).collect() } else { solution.kept.clone() };
        let scales = Summed::new(plain.clone(), sums.total.rows, intercept, options.standardize).scales;
        let reweighted = design.reweighted();
        let pass = self.pass(self.source, &reweighted);

        let logistic = Logistic {
            pass: &pass,
            coding,
            plain,
            kept: &kept,
            precisions: ridge::precisions(&scales, penalty),
            kernel: sums.total.kernel(),
            most_passes: options.epochs,
            tolerance: options.tolerance,
        };
        let mut fitted = logistic.fit()?;
        if penalty > 0.0 && classes > 2 {
            centre(&mut fitted.functions);
        }

        let ((mistakes, _), _) = self.pass(self.source, design).reduce(&CountMistakes(Predictors::of(
            coding,
            &fitted.functions,
            Unseen::Empty,
        )))?;
        let parameters = ((classes - 1) * (kept.len() + usize::from(design.intercept))) as f64;
        let details = Classifier {
            cross_entropy: Some(mistakes.surprise / mistakes.weight),
            log_likelihood: Some(fitted.log_likelihood),
            aic: (penalty == 0.0).then_some(2.0 * (parameters - fitted.log_likelihood)),
            penalty: (penalty > 0.0).then_some(penalty),
            ..iterated::classifier(coding, mistakes.wrong / mistakes.weight)
        };
        let iteration = Iteration { converged: fitted.converged, epochs: fitted.passes as u64 };
        let mut estimate = Estimate {
            iteration: Some(iteration),
            ..Estimate::new(coding, design.intercept, fitted.functions.clone(), Details::Classifier(details))
        };
        if penalty == 0.0 {
            test(&mut estimate.coefficients, &fitted, design.intercept, &kept, options.level());
            estimate.notes.extend(aliased.clone());
        }
        estimate.notes.extend(match &fitted.separating {
            Some(columns) => Some(separation_note(columns.iter().map(|&column| &coding.names[column]))),
            None => iterated::note(iteration, false),
        });
        let summary = fitted.information.filter(|_| fitted.converged && penalty == 0.0);
        estimate.uncertainty = summary.as_ref().map(|_| Uncertainty {
            noise: 1.0,
            df: None,
            intercept,
            precisions: Vec::new(),
            sandwich: None,
            chosen: solution.chosen(),
        });
        estimate.history.losses = fitted.losses;
        Ok(Trained { summary, size: Size::of_summary(&sums.total), estimate })
    }
}

/// From a first class of zero to a function for every class, which sum to zero.
fn centre(functions: &mut Vec<Linear>) {
    let share = -Double::ONE / Double::from(functions.len() as f64 + 1.0);
    let mut first = Linear { intercept: Double::ZERO, slopes: vec![0.0; functions[0].slopes.len()].into() };
    let add = |target: &mut Linear, factor: Double, other: &Linear| {
        target.intercept += factor * other.intercept;
        kernel::add_scaled(target.slopes.all_mut(), factor, other.slopes.all());
    };
    functions.iter().for_each(|function| add(&mut first, share, function));
    functions.iter_mut().for_each(|function| add(function, Double::ONE, &first));
    functions.insert(0, first);
}

/// Adds Wald's tests and intervals. A column that separates the classes has none, nor has the intercept then, nor any of an unfinished fit.
fn test(coefficients: &mut [Coefficient], fitted: &Fitted, has_intercept: bool, kept: &[usize], level: f64) {
    let critical = distribution::t_critical(level, f64::INFINITY);
    let places =
        fitted.variances.iter().flat_map(|variances| variances.iter().enumerate().skip(usize::from(!has_intercept)));
    for (coefficient, (place, &variance)) in coefficients.iter_mut().zip(places) {
        let column = place.checked_sub(1);
        let is_unknown = fitted
            .separating
            .as_ref()
            .map_or(!fitted.converged, |columns| column.map_or(variance > 1e6, |column| columns.contains(&column)));
        let estimate = coefficient
            .estimate
            .filter(|_| column.is_none_or(|column| kept.binary_search(&column).is_ok()))
            .unwrap_or(f64::NAN);
        let tested = Coefficient::tested(
            &coefficient.name,
            estimate,
            if is_unknown { f64::NAN } else { variance.sqrt() },
            f64::INFINITY,
            critical,
        );
        *coefficient = Coefficient { class: coefficient.class.take(), ..tested };
    }
}

fn separation_note<'a>(names: impl Iterator<Item = &'a String>) -> Note {
    let message = format!(
        "Some rows' classes follow with certainty from {}, so the likelihood has no maximum and those coefficients grow without end. Give a --penalty, or leave them out.",
        words::names(names)
    );
    Note::new(NoteKind::Separation, message)
}

//! A problem as its cross-products. A fold's own products give its errors, and the total less
//! them gives the fit without it, so validation never goes back to the rows.

use faer::Mat;

use super::{
    Fit, Problem, Rule, Visit,
    gram::Gram,
    lasso::{Descent, Ending, Penalty, top},
    ridge,
};
use crate::{
    Control, Result,
    coding::Coding,
    double::{Double, Doubles},
    pass::Pass,
    solve::{Intercept, Linear, Products, Solution, Spectrum},
};

/// A prior, as [`Products::penalized`] takes it.
#[derive(Default)]
pub struct Shrinkage {
    pub precisions: Vec<f64>,
    pub pulls: Vec<f64>,
}

pub struct Summed {
    /// These have a free intercept, whatever `intercept` is.
    total: Products,
    folds: Vec<Products>,
    /// Whether the one fold is other rows than those of `total`.
    is_apart: bool,
    rows: u64,
    pub intercept: Intercept,
    /// sⱼ for each column of [`Self::training`].
    pub scales: Vec<f64>,
}

impl Summed {
    pub fn new(total: Products, rows: u64, intercept: Intercept, standardize: bool) -> Self {
        let scale = |column: usize| {
            super::scale(
                standardize,
                total.is_indicator[column],
                total.is_constant(column),
                (total.square(column) / total.weight.0).sqrt(),
            )
        };
        let scales = (0..total.size).map(scale).chain((intercept == Intercept::Column).then_some(1.0)).collect();
        Self { total, folds: Vec::new(), is_apart: false, rows, intercept, scales }
    }

    #[must_use]
    pub fn with_folds(self, folds: Vec<Products>, is_apart: bool) -> Self {
        Self { folds, is_apart, ..self }
    }

    pub fn into_training(self) -> Products {
        self.total.framed(self.intercept)
    }

    pub fn training(&self, without: Option<usize>) -> Products {
        without
            .filter(|_| !self.is_apart)
            .map_or_else(|| self.total.clone(), |fold| self.total.less(&self.folds[fold]))
            .framed(self.intercept)
    }

    fn rows_of(&self, fold: Option<usize>) -> &Products {
        fold.map_or(&self.total, |fold| &self.folds[fold])
    }

    /// As [`Solution::survives_rounding`], for any penalty. A slight one on the columns of levels
    /// stands in for their reference.
    pub fn survives_rounding(&self, control: Control<'_>) -> Result<bool> {
        let is_rounded = |column: usize| self.total.rounded[column] > 0.0;
        if (0..self.total.size).all(is_rounded) || self.total.rounded.iter().all(|&rounded| rounded == 0.0) {
            return Ok(true);
        }
        let slight = |column: usize| if is_rounded(column) { 0.0 } else { 1e-5 * self.total.square(column) };
        let products = self.total.clone().penalized(&(0..self.total.size).map(slight).collect::<Vec<_>>(), &[]);
        Ok(Solution::new(&products, control)?.survives_rounding(&products))
    }

    /// Each fold's squared error under a fixed prior, or none; unless the fast kernel's rounding could matter.
    pub fn held_out_under(&self, prior: &Shrinkage, control: Control<'_>) -> Result<Option<Vec<f64>>> {
        let errors = control.map(self.folds.len(), self.size().pow(3), |fold| {
            let products = self.training(Some(fold)).penalized(&prior.precisions, &prior.pulls);
            let solution = Solution::new(&products, control)?;
            let is_accurate = !prior.precisions.is_empty() || solution.survives_rounding(&products);
            Ok(is_accurate
                .then(|| self.folds[fold].squared_error(0, &products.linear(0, solution.slopes(&products, 0)))))
        })?;
        Ok(errors.into_iter().collect())
    }

    /// Ridge's squared error when each row of `pass` is left out in turn, for each response and then each of `lambdas`.
    pub fn leave_one_out<'a>(&self, pass: &'a Pass<'a>, coding: &Coding, lambdas: &[f64]) -> Result<Vec<f64>> {
        let products = self.training(None);
        let spectrum = self.spectrum(&products, lambdas, pass.control)?;
        Ok(pass.reduce(&ridge::LeaveEachOut::new(coding, products, spectrum, lambdas))?.0)
    }

    /// One over each column's scale; zero for a constant column, which then never gets a slope.
    fn factors(&self, products: &Products) -> Vec<f64> {
        self.scales
            .iter()
            .enumerate()
            .map(|(column, scale)| if products.is_constant(column) { 0.0 } else { scale.recip() })
            .collect()
    }

    fn spectrum(&self, products: &Products, penalties: &[f64], control: Control<'_>) -> Result<Spectrum> {
        self.spectrum_of(products, &self.scales, penalties.iter().copied().fold(f64::INFINITY, f64::min), control)
    }

    /// [`Spectrum::new`] of some of these rows and columns.
    pub fn spectrum_of(
        &self,
        products: &Products,
        scales: &[f64],
        least_penalty: f64,
        control: Control<'_>,
    ) -> Result<Spectrum> {
        // The exact factor has a row for each of the data's at most, so with few it is the faster way too.
        // A perfect fit needs it in any case.
        if self.rows < products.size as u64 / 2 || least_penalty == 0.0 && self.rows <= products.size as u64 {
            Spectrum::exact(products, scales, control)
        } else {
            Spectrum::new(products, scales, least_penalty, control)
        }
    }

    /// Xᵀy for the scaled columns.
    fn across(products: &Products, factors: &[f64], response: usize) -> Vec<f64> {
        products
            .gram
            .row(products.size + response)
            .hi
            .iter()
            .zip(factors)
            .map(|(product, factor)| product * factor)
            .collect()
    }

    fn descent<'a>(products: &Products, scaled: &'a Mat<f64>, factors: &[f64], response: usize) -> Descent<Gram<'a>> {
        let across = Self::across(products, factors, response);
        Descent::new(Gram {
            products: scaled,
            across,
            total: products.square(products.size + response),
            correlations: Vec::new(),
        })
    }

    /// Once the signs are known, the lasso's slopes solve linear equations, and so can have all their digits.
    fn sharpen(
        &self,
        products: &Products,
        response: usize,
        penalty: Penalty,
        slopes: &Doubles,
        control: Control<'_>,
    ) -> Result<Option<Doubles>> {
        let active: Vec<usize> = (0..products.size).filter(|&column| slopes.hi[column] != 0.0).collect();
        let scales: Vec<f64> = active.iter().map(|&column| self.scales[column]).collect();
        let pulls: Vec<f64> = active
            .iter()
            .zip(&scales)
            .map(|(&column, scale)| -(penalty.l1 * scale).copysign(slopes.hi[column]))
            .collect();
        let equations = products.select(&active, response).penalized(&ridge::precisions(&scales, penalty.l2), &pulls);
        let solution = Solution::new(&equations, control)?;
        let (mut sharp, solved) = (slopes.clone(), solution.slopes(&equations, 0));
        active.iter().zip(solved.iter()).for_each(|(&column, slope)| sharp.set(column, slope));
        Ok(active.iter().all(|&column| sharp.hi[column] * slopes.hi[column] > 0.0).then_some(sharp))
    }

    fn descend(
        &self,
        products: &Products,
        rule: Rule,
        lambdas: &[f64],
        sharpen: bool,
        control: Control<'_>,
        visit: Visit<'_>,
    ) -> Result<()> {
        let factors = self.factors(products);
        let scaled = products.scaled(&(0..products.size).collect::<Vec<_>>(), &factors);
        for response in 0..self.responses() {
            let mut descent = Self::descent(products, &scaled, &factors, response);
            for (index, &lambda) in lambdas.iter().enumerate() {
                let penalty = rule.penalty(lambda, products.weight.0);
                let ending = descent.solve(penalty, control)?;
                let slopes: Doubles =
                    descent.slopes.iter().zip(&factors).map(|(slope, factor)| Double::from(slope * factor)).collect();
                let sharp = if sharpen { self.sharpen(products, response, penalty, &slopes, control)? } else { None };
                visit(response, index, Fit { linear: products.linear(response, sharp.unwrap_or(slopes)), ending });
            }
        }
        Ok(())
    }
}

impl Problem for Summed {
    fn size(&self) -> usize {
        self.scales.len()
    }

    fn responses(&self) -> usize {
        self.total.responses().len()
    }

    fn rows(&self) -> u64 {
        self.rows
    }

    fn folds(&self) -> usize {
        self.folds.len()
    }

    fn fold_weight(&self, fold: Option<usize>) -> f64 {
        self.rows_of(fold).weight.0
    }

    fn mean_square(&self) -> f64 {
        let offset = |column: usize| {
            if self.intercept == Intercept::Free { 0.0 } else { self.weight() * self.total.means.hi[column].powi(2) }
        };
        let square = |column: usize| {
            if column < self.total.size { self.total.square(column) + offset(column) } else { self.weight() }
        };
        self.scales.iter().enumerate().map(|(column, scale)| square(column) / (scale * scale)).sum::<f64>()
            / self.size().max(1) as f64
    }

    fn top(&self, response: usize, positive: bool) -> f64 {
        let products = self.training(None);
        top(&Self::across(&products, &self.factors(&products), response), positive)
    }

    fn variation(&self, fold: Option<usize>, response: usize, centred: bool) -> f64 {
        let (rows, column) = (self.rows_of(fold), self.total.size + response);
        match centred {
            true if rows.is_constant(column) => f64::NAN,
            true => rows.square(column),
            false => rows.square(column) + rows.weight.0 * rows.means.hi[column].powi(2),
        }
    }

    fn squared_error(&self, fold: Option<usize>, response: usize, linear: &Linear) -> f64 {
        self.rows_of(fold).squared_error(response, linear)
    }

    fn solve(&self, rule: Rule, lambda: f64, control: Control<'_>) -> Result<Vec<Fit>> {
        let mut fits = Vec::new();
        if rule.is_smooth(&[lambda]) {
            self.path(rule, &[lambda], None, control, &mut |_, _, fit| fits.push(fit))?;
        } else {
            self.descend(&self.training(None), rule, &[lambda], true, control, &mut |_, _, fit| fits.push(fit))?;
        }
        Ok(fits)
    }

    fn path(
        &self,
        rule: Rule,
        lambdas: &[f64],
        without: Option<usize>,
        control: Control<'_>,
        visit: Visit<'_>,
    ) -> Result<()> {
        let products = self.training(without);
        if !rule.is_smooth(lambdas) {
            return self.descend(&products, rule, lambdas, false, control, visit);
        }
        let penalties: Vec<f64> = lambdas.iter().map(|&lambda| rule.penalty(lambda, products.weight.0).l2).collect();
        if let [penalty] = penalties[..] {
            (0..)
                .zip(ridge::solve(products, &self.scales, penalty, control)?)
                .for_each(|(response, linear)| visit(response, 0, Fit { linear, ending: Ending::direct(true) }));
            return Ok(());
        }
        let spectrum = self.spectrum(&products, &penalties, control)?;
        for (response, (index, &penalty)) in
            (0..self.responses()).flat_map(|response| std::iter::repeat(response).zip(penalties.iter().enumerate()))
        {
            visit(
                response,
                index,
                Fit {
                    linear: products.linear(response, spectrum.slopes(response, penalty)),
                    ending: Ending::direct(true),
                },
            );
        }
        Ok(())
    }
}

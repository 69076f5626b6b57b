//! The shortest of the many solutions that dependent columns allow.
//!
//! With the dependent columns equal to the kept ones times B, the solutions are those of
//! u + Bv = β. The shortest has (I + BBᵀ)u = β and v = Bᵀu.

use super::{Products, Regression, Solution, WORSE, exact::Factors};
use crate::{
    Control, Result,
    double::{Double, Doubles, Symmetric},
    kernel,
};

impl Solution {
    /// The kept columns that some dependent column is made of, in order.
    pub fn entangled(&self, products: &Products) -> Vec<usize> {
        let mut is_entangled = vec![false; products.size];
        self.dependent
            .iter()
            .flat_map(|dependent| self.ingredients(products, dependent))
            .for_each(|column| is_entangled[column] = true);
        self.kept.iter().copied().filter(|&column| is_entangled[column]).collect()
    }

    /// For each response, the slopes of least length; and the solution that they come from.
    ///
    /// Moving a slope to a dependent column brings in what that column has beyond the kept ones. If those are nearly
    /// dependent themselves, that spoils the fit, and others are chosen.
    pub fn shortest(mut self, products: &Products, control: Control<'_>) -> Result<(Self, Vec<Doubles>)> {
        let mut slopes = self.shorten(products, control)?;
        if self.dependent.is_empty() {
            return Ok((self, slopes));
        }
        let sums_of = |slopes: &[Doubles]| -> Vec<Double> {
            slopes.iter().enumerate().map(|(response, slopes)| products.rss(response, slopes)).collect()
        };
        let is_spoilt = |(regression, rss): (&Regression, &Double)| {
            products.is_visible(regression.column, (rss.0 - WORSE * regression.left_over.0).sqrt())
        };
        let mut sums = sums_of(&slopes);
        if !self.is_pivoted && self.responses.iter().zip(&sums).any(is_spoilt) {
            self = Self::pivoted(products, control)?;
            slopes = self.shorten(products, control)?;
            sums = sums_of(&slopes);
        }
        for (regression, rss) in self.responses.iter_mut().zip(sums) {
            if products.is_visible(regression.column, (rss - regression.left_over).0.abs().sqrt()) {
                (regression.left_over, regression.is_exact) = (rss, false);
            }
        }
        Ok((self, slopes))
    }

    fn shorten(&self, products: &Products, control: Control<'_>) -> Result<Vec<Doubles>> {
        let entangled = self.entangled(products);
        let ranks: Vec<usize> = entangled.iter().filter_map(|column| self.kept.binary_search(column).ok()).collect();
        let slope = |slopes: &Doubles, rank: usize| if rank < slopes.len() { slopes.get(rank) } else { Double::ZERO };
        let recipes: Vec<Doubles> = self
            .dependent
            .iter()
            .map(|dependent| ranks.iter().map(|&rank| slope(&dependent.slopes, rank)).collect())
            .collect();

        let (mut matrix, mut factors) = (Symmetric::zeros(entangled.len()), Factors::default());
        for i in 0..entangled.len() {
            control.carry_on()?;
            recipes
                .iter()
                .for_each(|recipe| kernel::add_scaled(matrix.row_mut(i), recipe.get(i), recipe.slice(0, i + 1)));
            factors.push(&factors.border(matrix.row(i).first(i).to_owned(), matrix.get(i, i) + Double::ONE));
        }
        let shorten = |response: usize| {
            let mut slopes = self.slopes(products, response);
            let shortened =
                factors.border(entangled.iter().map(|&column| slopes.get(column)).collect(), Double::ZERO).solved;
            entangled.iter().zip(shortened.iter()).for_each(|(&column, slope)| slopes.set(column, slope));
            for (dependent, recipe) in self.dependent.iter().zip(&recipes) {
                slopes.set(dependent.column, kernel::dot(recipe.all(), shortened.all()));
            }
            slopes
        };
        Ok((0..self.responses.len()).map(shorten).collect())
    }
}

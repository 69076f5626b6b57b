//! The shortest of the many solutions that dependent columns allow.
//!
//! With the dependent columns equal to the kept ones times B, the solutions are those of
//! u + Bv = β. The shortest has (I + BBᵀ)u = β and v = Bᵀu.

use super::{Products, Solution, exact::Factors};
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

    /// For each response, the slopes of least length.
    pub fn shortest(&self, products: &Products, control: Control<'_>) -> Result<Vec<Doubles>> {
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

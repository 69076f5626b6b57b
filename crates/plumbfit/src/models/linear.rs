//! A fitted linear function of the coded columns, and how uncertain it is.

use faer::Mat;

use crate::{
    double::{Double, Doubles},
    kernel,
    solve::{Products, Root},
};

/// Kept in double-double: the terms of a polynomial in years cancel to many more digits than `f64` has.
#[derive(Debug, Clone)]
pub struct Linear {
    pub intercept: Double,
    /// One for each coded column.
    pub slopes: Doubles,
    pub spread: Option<Spread>,
}

/// At a row x, the fitted value has variance `noise · (base + ‖R(x − means)‖²)`.
#[derive(Debug, Clone)]
pub struct Spread {
    pub root: Root,
    /// Each coded column's place in `root`, if it has one.
    pub ranks: Vec<Option<usize>>,
    /// Of the columns in `root`.
    pub means: Doubles,
    pub base: f64,
    /// σ²
    pub noise: f64,
    /// Of the t distribution.
    pub df: f64,
    /// Whether R·x cancels so much that it needs double-double.
    pub is_delicate: bool,
}

impl Spread {
    pub fn new(products: &Products, kept: &[usize], root: Root, intercept: bool, noise: f64, df: f64) -> Self {
        let mut ranks = vec![None; products.size];
        kept.iter().enumerate().for_each(|(rank, &column)| ranks[column] = Some(rank));
        let is_delicate = root.inflations(products, kept).any(|inflation| inflation > 1e8);
        let means = kept.iter().map(|&column| products.means.get(column)).collect();
        Self {
            root,
            ranks,
            means,
            base: if intercept { products.weight.0.recip() } else { 0.0 },
            noise,
            df,
            is_delicate,
        }
    }

    /// The variance of the intercept, which is the fitted value at zero.
    pub fn intercept_variance(&self) -> f64 {
        self.noise * (self.base + self.root.times(self.means.iter()).hi.iter().map(|value| value * value).sum::<f64>())
    }

    /// The variance of a coded column's slope; NaN if the column was dropped.
    pub fn variance(&self, column: usize) -> f64 {
        self.ranks[column].map_or(f64::NAN, |rank| self.noise * self.root.variances[rank])
    }

    /// The covariances of the intercept and the coded columns' slopes, in that order.
    pub fn covariance(&self) -> Mat<f64> {
        let (inverse, at_means) =
            (self.root.matrix().transpose() * self.root.matrix(), self.root.times(self.means.iter()));
        let with_intercept =
            |rank: usize| -kernel::dot(self.root.column(rank), at_means.slice(rank, at_means.len() - rank)).0;
        let size = self.ranks.len() + 1;
        Mat::from_fn(size, size, |i, j| {
            match (i.max(j).checked_sub(1).map(|i| self.ranks[i]), i.min(j).checked_sub(1).map(|j| self.ranks[j])) {
                (None, _) => self.intercept_variance(),
                (Some(Some(i)), None) => self.noise * with_intercept(i),
                (Some(Some(i)), Some(Some(j))) => self.noise * inverse[(i, j)],
                _ => f64::NAN,
            }
        })
    }
}

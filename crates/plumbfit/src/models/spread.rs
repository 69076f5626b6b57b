//! How uncertain a fitted linear function is.

use faer::Mat;
use rand::{Rng, SeedableRng, rngs::SmallRng};
use rand_distr::{ChiSquared, StandardNormal};
use serde::{Deserialize, Serialize};

use crate::{
    Control, Result,
    double::{Double, Doubles},
    kernel,
    solve::{Intercept, Products, Root, Solution},
};

/// What it takes, beside the summary, to work out a [`Spread`]. A model file holds this.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Uncertainty {
    /// σ²
    pub noise: f64,
    /// Of the t distribution; `None` for the normal.
    pub df: Option<f64>,
    pub intercept: Intercept,
    /// What priors add to the diagonal of the products; empty for least squares.
    pub precisions: Vec<f64>,
}

/// At a row x, the fitted value has variance `noise · (base + ‖R(x − means)‖²)`.
#[derive(Debug, Clone)]
pub struct Spread {
    pub root: Root,
    /// Each coded column's place in `root`, if it has one.
    pub ranks: Vec<Option<usize>>,
    /// Of the columns in `root`. A column of ones is not in x, and has −1 here in its stead.
    pub means: Doubles,
    pub base: f64,
    pub noise: f64,
    pub df: f64,
    /// Whether R·x cancels so much that it needs double-double.
    pub is_delicate: bool,
}

impl Uncertainty {
    /// From the model's products, with a free intercept.
    pub fn spread(&self, products: Products, control: Control<'_>) -> Result<Spread> {
        let products = products.framed(self.intercept).penalized(&self.precisions, &[]);
        let Solution { kept, root, .. } = Solution::new(&products, control)?;
        Ok(Spread::new(&products, &kept, root, self))
    }
}

impl Spread {
    pub fn new(products: &Products, kept: &[usize], root: Root, uncertainty: &Uncertainty) -> Self {
        let mut ranks = vec![None; products.size];
        kept.iter().enumerate().for_each(|(rank, &column)| ranks[column] = Some(rank));
        let mut means: Doubles = kept.iter().map(|&column| products.means.get(column)).collect();
        if let Some(ones) = ranks.pop_if(|_| products.intercept == Intercept::Column).flatten() {
            means.set(ones, -Double::ONE);
        }
        let is_delicate = root.inflations(products, kept).any(|inflation| inflation > 1e8);
        let base = if products.intercept == Intercept::Free { products.weight.0.recip() } else { 0.0 };
        Self {
            root,
            ranks,
            means,
            base,
            noise: uncertainty.noise,
            df: uncertainty.df.unwrap_or(f64::INFINITY),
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

    /// Row `rank` of Rᵀ times `vector`.
    fn pulled_back(&self, rank: usize, vector: &Doubles) -> Double {
        kernel::dot(self.root.column(rank), vector.slice(rank, vector.len() - rank))
    }

    /// The covariances of the intercept and the coded columns' slopes, in that order.
    pub fn covariance(&self) -> Mat<f64> {
        let (inverse, at_means) =
            (self.root.matrix().transpose() * self.root.matrix(), self.root.times(self.means.iter()));
        let rank = |place: usize| place.checked_sub(1).map(|column| self.ranks[column]);
        Mat::from_fn(self.ranks.len() + 1, self.ranks.len() + 1, |i, j| match (rank(i.max(j)), rank(i.min(j))) {
            (None, _) => self.intercept_variance(),
            (Some(Some(i)), None) => -self.noise * self.pulled_back(i, &at_means).0,
            (Some(Some(i)), Some(Some(j))) => self.noise * inverse[(i, j)],
            _ => f64::NAN,
        })
    }

    /// Random departures of the intercept and the slopes, from the normal or t distribution that the intervals have.
    pub fn draws(&self, seed: u64) -> impl Iterator<Item = Vec<f64>> {
        let (mut random, chi_squared) =
            (SmallRng::seed_from_u64(seed), ChiSquared::new(self.df).ok().filter(|_| self.df.is_finite()));
        let at_means = self.root.times(self.means.iter());
        std::iter::repeat_with(move || {
            let scale =
                (self.noise * chi_squared.map_or(1.0, |chi_squared| self.df / random.sample(chi_squared))).sqrt();
            let mut normal = || scale * random.sample::<f64, _>(StandardNormal);
            let shocks: Doubles = (0..self.root.size()).map(|_| Double::from(normal())).collect();
            let intercept = self.base.sqrt() * normal() - kernel::dot(at_means.all(), shocks.all()).0;
            [intercept]
                .into_iter()
                .chain(self.ranks.iter().map(|rank| rank.map_or(f64::NAN, |rank| self.pulled_back(rank, &shocks).0)))
                .collect()
        })
    }
}

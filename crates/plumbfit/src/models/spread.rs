//! How uncertain a fitted linear function is.

use faer::{
    Accum, Col, Mat, Par, Side,
    linalg::matmul::triangular::{self, BlockStructure},
};
use rand::{Rng, SeedableRng, rngs::SmallRng};
use rand_distr::{ChiSquared, StandardNormal};
use serde::{Deserialize, Serialize};

use crate::{
    Control, Error, ErrorKind, Result, distribution,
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
    /// If the standard errors are robust.
    #[serde(default)]
    pub sandwich: Option<Sandwich>,
    /// The independent columns, if they are not simply those that do not depend on earlier ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chosen: Option<Vec<usize>>,
}

/// With v = (R(x − means), √base), the fitted value at x has variance vᵀ·`matrix`·v. Classically that matrix is σ²I.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sandwich {
    #[serde(with = "crate::wire::matrix")]
    pub matrix: Mat<f64>,
    /// Of the t distribution; `None` for the normal.
    pub df: Option<f64>,
}

/// At a row x, the fitted value has variance `noise · (base + ‖R(x − means)‖²)`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Spread {
    pub root: Root,
    /// Each coded column's place in `root`, if it has one.
    pub ranks: Vec<Option<usize>>,
    /// Of the columns in `root`. A column of ones is not in x, and has −1 here in its stead.
    pub means: Doubles,
    pub base: f64,
    pub noise: f64,
    /// Of the noise; infinite if it is known.
    pub df: f64,
    pub sandwich: Option<Sandwich>,
    /// The greatest variance inflation, by which R·x cancels.
    pub inflation: f64,
}

impl Uncertainty {
    /// From the model's products, with a free intercept.
    pub fn spread(&self, products: Products, control: Control<'_>) -> Result<Spread> {
        let products = products.framed(self.intercept).penalized(&self.precisions, &[]);
        let Solution { kept, root, .. } = Solution::of_columns(&products, self.chosen.as_deref(), control)?;
        if self.sandwich.as_ref().is_some_and(|sandwich| sandwich.matrix.shape() != (kept.len() + 1, kept.len() + 1)) {
            return Err(Error::new(ErrorKind::Model, "the model's robust errors do not match its sums. Fit it again."));
        }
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
        let inflation = root.inflations(products, kept).fold(1.0, f64::max);
        let base = if products.intercept == Intercept::Free { products.weight.0.recip() } else { 0.0 };
        Self {
            root,
            ranks,
            means,
            base,
            noise: uncertainty.noise,
            df: uncertainty.df.unwrap_or(f64::INFINITY),
            inflation,
            sandwich: uncertainty.sandwich.clone(),
        }
    }

    /// Of the t distribution that tests and intervals come from.
    pub fn test_df(&self) -> f64 {
        self.sandwich.as_ref().map_or(self.df, |sandwich| sandwich.df.unwrap_or(f64::INFINITY))
    }

    /// How many standard errors an interval reaches to each side.
    pub fn critical(&self, confidence: f64) -> f64 {
        distribution::t_critical(confidence, self.test_df())
    }

    /// The coded columns that have a place in `root`.
    pub fn kept(&self) -> Vec<usize> {
        (0..self.ranks.len()).filter(|&column| self.ranks[column].is_some()).collect()
    }

    /// What is subtracted from a coded column.
    pub fn centre(&self, column: usize) -> Double {
        self.ranks[column].map_or(Double::ZERO, |rank| self.means.get(rank))
    }

    /// The independent columns, with the intercept.
    pub fn rank(&self) -> usize {
        self.root.size() + usize::from(self.base > 0.0)
    }

    /// The variance of the intercept, which is the fitted value at zero, and then of each slope; NaN for a dropped column.
    pub fn variances(&self) -> Vec<f64> {
        if let Some(sandwich) = &self.sandwich {
            return sandwich.variances(&self.images(&[]));
        }
        let at_zero = self.base + self.root.times(self.means.iter()).hi.iter().map(|value| value * value).sum::<f64>();
        let slopes = self.ranks.iter().map(|rank| rank.map_or(f64::NAN, |rank| self.root.variances[rank]));
        [at_zero].into_iter().chain(slopes).map(|variance| self.noise * variance).collect()
    }

    /// The [`Sandwich`]'s v for the fitted value at `origin`, which is zero if it is empty, and for each slope, as columns.
    fn images(&self, origin: &[Double]) -> Mat<f64> {
        let mut offsets = self.means.clone();
        self.ranks
            .iter()
            .zip(origin)
            .for_each(|(rank, &at)| rank.iter().for_each(|&rank| offsets.set(rank, offsets.get(rank) - at)));
        let (size, at_means) = (self.root.size(), self.root.times(offsets.iter()));
        Mat::from_fn(size + 1, self.ranks.len() + 1, |i, place| {
            match place.checked_sub(1).map(|column| self.ranks[column]) {
                None => at_means.hi.get(i).map_or(self.base.sqrt(), |value| -value),
                Some(Some(rank)) if i < size => self.root.matrix()[(i, rank)],
                Some(Some(_)) => 0.0,
                Some(None) => f64::NAN,
            }
        })
    }

    /// The upper triangle of the covariances of the fitted value at `origin` and of the slopes; in units of the noise unless `is_robust`.
    pub fn form(&self, origin: &[Double], is_robust: bool) -> Mat<f64> {
        let images = self.images(origin);
        let weighed = self.sandwich.as_ref().filter(|_| is_robust).map(|sandwich| &sandwich.matrix * &images);
        let (mut product, whole) = (Mat::zeros(images.ncols(), images.ncols()), BlockStructure::Rectangular);
        let right = weighed.as_ref().unwrap_or(&images);
        triangular::matmul(
            &mut product,
            BlockStructure::TriangularUpper,
            Accum::Replace,
            images.transpose(),
            whole,
            right,
            whole,
            1.0,
            Par::Seq,
        );
        product
    }

    /// The covariances of the intercept and the coded columns' slopes, in that order.
    pub fn covariance(&self) -> Mat<f64> {
        let (form, unit) = (self.form(&[], true), if self.sandwich.is_some() { 1.0 } else { self.noise });
        Mat::from_fn(form.nrows(), form.ncols(), |i, j| unit * form[(i.min(j), i.max(j))])
    }

    /// Random departures of the intercept and the slopes, from the normal or t distribution that the intervals have.
    pub fn draws(&self, seed: u64) -> Result<impl Iterator<Item = Vec<f64>>> {
        let (df, size) = (self.test_df(), self.root.size());
        let (mut random, chi_squared) =
            (SmallRng::seed_from_u64(seed), ChiSquared::new(df).ok().filter(|_| df.is_finite()));
        let (images, root) = (self.images(&[]), self.sandwich.as_ref().map(Sandwich::root).transpose()?);
        Ok(std::iter::repeat_with(move || {
            let stretch = chi_squared.map_or(1.0, |chi_squared| df / random.sample(chi_squared)).sqrt();
            let shocks: Col<f64> = (0..=size).map(|_| stretch * random.sample::<f64, _>(StandardNormal)).collect();
            let shocks = root.as_ref().map_or_else(|| &shocks * faer::Scale(self.noise.sqrt()), |root| root * &shocks);
            (images.transpose() * shocks).iter().copied().collect()
        }))
    }
}

impl Sandwich {
    /// vᵀ·matrix·v for each column v of `images`.
    pub fn variances(&self, images: &Mat<f64>) -> Vec<f64> {
        let weighed = &self.matrix * images;
        let variance = |j: usize| kernel::dot_rounded(images.col_as_slice(j), weighed.col_as_slice(j));
        // Rounding can take a variance of zero below it.
        (0..images.ncols()).map(|j| variance(j).clamp(0.0, f64::INFINITY)).collect()
    }

    /// S, with S·Sᵀ the matrix.
    fn root(&self) -> Result<Mat<f64>> {
        let (eigen, size) =
            (self.matrix.self_adjoint_eigen(Side::Lower).map_err(crate::solve::failed)?, self.matrix.nrows());
        Ok(Mat::from_fn(size, size, |i, j| eigen.U()[(i, j)] * eigen.S()[j].max(0.0).sqrt()))
    }
}

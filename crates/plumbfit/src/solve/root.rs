//! R, the inverse of the Cholesky factor of the kept columns' cross-products: (XᵀX)⁻¹ = RᵀR.
//!
//! Every variance is the squared length of R times a vector, and so cannot come out negative.

use faer::{Col, Mat, MatRef, Scale, Side};
use serde::{Deserialize, Serialize};

use super::Products;
use crate::{
    double::{Double, Doubles, Slice},
    kernel,
};

/// Past this many columns, the condition number is estimated by power iteration.
pub(super) const DIRECT: usize = 300;

/// Lower triangular.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Root {
    #[serde(with = "crate::wire::matrix")]
    hi: Mat<f64>,
    /// Empty if the factor was computed in `f64`.
    #[serde(with = "crate::wire::matrix")]
    lo: Mat<f64>,
    zeros: Vec<f64>,
    /// The diagonal of RᵀR.
    pub variances: Vec<f64>,
}

impl Root {
    pub(super) fn new(hi: Mat<f64>, lo: Option<Mat<f64>>) -> Self {
        let variances = (0..hi.ncols()).map(|j| hi.col(j).get(j..).squared_norm_l2()).collect();
        Self { zeros: vec![0.0; hi.nrows()], hi, lo: lo.unwrap_or_else(Mat::new), variances }
    }

    pub fn size(&self) -> usize {
        self.hi.nrows()
    }

    /// Whether it was computed in double-double.
    pub fn is_exact(&self) -> bool {
        self.lo.ncols() > 0
    }

    /// R, rounded to `f64`.
    pub fn matrix(&self) -> MatRef<'_, f64> {
        self.hi.as_ref()
    }

    /// Column `j` of R, from the diagonal down.
    pub fn column(&self, j: usize) -> Slice<'_> {
        Slice {
            hi: &self.hi.col_as_slice(j)[j..],
            lo: &(if self.is_exact() { self.lo.col_as_slice(j) } else { &self.zeros })[j..],
        }
    }

    /// Adds `factor` times column `j` of R to `target`.
    pub fn add_column(&self, target: &mut Doubles, j: usize, factor: Double) {
        kernel::add_scaled(target.slice_mut(j, self.size() - j), factor, self.column(j));
    }

    /// R·x
    pub fn times(&self, x: impl Iterator<Item = Double>) -> Doubles {
        let mut product = Doubles::zeros(self.size());
        x.enumerate().for_each(|(j, value)| self.add_column(&mut product, j, value));
        product
    }

    /// (XᵀX)⁻¹·b and bᵀ(XᵀX)⁻¹b, in `f64`.
    pub fn solve(&self, b: impl Iterator<Item = f64>) -> (Col<f64>, f64) {
        let half = &self.hi * b.collect::<Col<f64>>();
        (self.hi.transpose() * &half, half.squared_norm_l2())
    }

    /// The first response's coordinate along what each of the `kept` columns adds to the earlier ones.
    /// Their squares add up to the explained sum.
    pub fn effects(&self, products: &Products, kept: &[usize]) -> Vec<f64> {
        self.times(kept.iter().map(|&column| products.gram.get(products.size, column))).hi
    }

    /// The variance inflation of each of the `kept` columns.
    pub fn inflations(&self, products: &Products, kept: &[usize]) -> impl Iterator<Item = f64> {
        kept.iter().zip(&self.variances).map(|(&column, variance)| variance * products.square(column))
    }

    /// The ratio of the extreme singular values of the `kept` columns, centred and scaled to length 1.
    pub fn condition_number(&self, products: &Products, kept: &[usize]) -> f64 {
        let size = kept.len();
        let (correlations, scales) = products.correlations(kept);
        let (greatest, inverse_least) = if size == 0 {
            (1.0, 1.0)
        } else if size <= DIRECT {
            let ends = |matrix: Mat<f64>| {
                matrix
                    .self_adjoint_eigenvalues(Side::Lower)
                    .map_or([f64::NAN; 2], |values| [values[0], values[size - 1]])
            };
            let [least, greatest] = ends(correlations);
            // A small eigenvalue has lost its digits, but is the greatest of the inverse.
            let inverse = || {
                let scaled = Mat::from_fn(size, size, |i, j| self.hi[(i, j)] / scales[j]);
                ends(scaled.transpose() * &scaled)[1]
            };
            (greatest, if least > 1e-4 * greatest { least.recip() } else { inverse() })
        } else {
            let unscale = |x: &Col<f64>| Col::from_fn(size, |j| x[j] / scales[j]);
            (
                power_iteration(size, |x| &correlations * x),
                power_iteration(size, |x| unscale(&self.solve(unscale(x).iter().copied()).0)),
            )
        };
        (greatest * inverse_least).sqrt()
    }
}

/// The greatest eigenvalue of a positive definite matrix, to within some percent.
pub(super) fn power_iteration(size: usize, times: impl Fn(&Col<f64>) -> Col<f64>) -> f64 {
    let mut x = Col::from_fn(size, |i| 1.0 + 2.0 * (i as f64).sin());
    for _ in 0..20 {
        x = times(&(&x * Scale(x.norm_l2().recip())));
    }
    x.norm_l2()
}

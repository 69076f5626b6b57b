//! The singular values of the scaled columns, from which any penalty's solution costs O(p²).
//!
//! It serves searches. What is reported is solved again from the sums.

use faer::{Col, Mat, Side};

use super::{Products, pivoted};
use crate::{Control, Error, Result, double::Doubles};

/// With Z the columns over their scales, Z = U·√D·Vᵀ.
#[derive(Debug, Clone)]
pub struct Spectrum {
    /// The diagonal of D, all positive.
    pub values: Vec<f64>,
    /// Uᵀy, a column for each response.
    pub projections: Mat<f64>,
    /// Each response's sum of squares outside the span of U.
    pub rest: Vec<f64>,
    /// V, with each row over its column's scale.
    pub directions: Mat<f64>,
    /// Whether it comes from the double-double factor.
    pub is_exact: bool,
}

pub fn failed(_: impl std::fmt::Debug) -> Error {
    Error::data("the columns' eigenvalues cannot be computed. Bring their units closer together.")
}

impl Spectrum {
    /// Good for penalties of at least `least_penalty`.
    ///
    /// Eigenvalues of the products are off by 1e-16 of the greatest. Where that matters, they come
    /// from the singular values of the double-double Cholesky factor, which doubles their digits.
    pub fn new(products: &Products, scales: &[f64], least_penalty: f64, control: Control<'_>) -> Result<Self> {
        let (size, responses) = (products.size, products.responses().len());
        let factors: Vec<f64> = scales.iter().map(|scale| scale.recip()).collect();
        if size > 0 {
            let eigen = products
                .scaled(&(0..size).collect::<Vec<_>>(), &factors)
                .self_adjoint_eigen(Side::Lower)
                .map_err(failed)?;
            let (all, greatest) = (eigen.S().column_vector(), eigen.S()[size - 1]);
            let below = |share: f64| all.iter().take_while(|&&value| value <= share * greatest).count();
            // The levels of a factor add up to a constant, which is no reason to take the slow way.
            let is_zero = |i: usize| {
                let direction = Doubles::from((0..size).map(|j| eigen.U()[(j, i)] * factors[j]).collect::<Vec<_>>());
                let parts: f64 = (0..size).map(|j| direction.hi[j].powi(2) * products.square(j)).sum();
                products.gram.quadratic(direction.all()).0 <= 1e-22 * parts
            };
            let first = if all[0] + least_penalty > 1e-8 * greatest {
                Some(below(1e-14))
            } else {
                Some(below(1e-8)).filter(|&small| small <= size / 10 && (0..small).all(is_zero))
            };
            if let Some(first) = first {
                let values: Vec<f64> = all.iter().skip(first).copied().collect();
                let directions = Mat::from_fn(size, size - first, |j, i| eigen.U()[(j, first + i)] * factors[j]);
                let across = directions.transpose()
                    * Mat::from_fn(size, responses, |j, response| products.gram.get(size + response, j).0);
                let projections =
                    Mat::from_fn(values.len(), responses, |i, response| across[(i, response)] / values[i].sqrt());
                let rest = (0..responses)
                    .map(|response| {
                        (products.square(size + response) - projections.col(response).squared_norm_l2()).max(0.0)
                    })
                    .collect();
                return Ok(Self { values, projections, rest, directions, is_exact: false });
            }
        }
        Self::exact(products, scales, control)
    }

    pub fn exact(products: &Products, scales: &[f64], control: Control<'_>) -> Result<Self> {
        let (size, responses) = (products.size, products.responses().len());
        let (root, rest) = pivoted::square_root(products, control)?;
        let rank = root.nrows();
        if rank == 0 {
            return Ok(Self {
                values: Vec::new(),
                projections: Mat::zeros(0, responses),
                rest,
                directions: Mat::zeros(size, 0),
                is_exact: true,
            });
        }
        let svd = Mat::from_fn(rank, size, |i, j| root[(i, j)] / scales[j]).thin_svd().map_err(failed)?;
        Ok(Self {
            values: svd.S().column_vector().iter().map(|value| (value * value).max(f64::MIN_POSITIVE)).collect(),
            projections: svd.U().transpose() * root.subcols(size, responses),
            rest,
            directions: Mat::from_fn(size, rank, |j, i| svd.V()[(j, i)] / scales[j]),
            is_exact: true,
        })
    }

    /// The ridge solution's component along each of the `directions`.
    pub fn components(&self, response: usize, penalty: f64) -> Col<f64> {
        Col::from_fn(self.values.len(), |i| {
            self.values[i].sqrt() * self.projections[(i, response)] / (self.values[i] + penalty)
        })
    }

    pub fn slopes(&self, response: usize, penalty: f64) -> Doubles {
        (&self.directions * self.components(response, penalty)).iter().copied().collect::<Vec<_>>().into()
    }
}

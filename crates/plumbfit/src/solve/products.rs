//! The cross-products of a model's coded columns and its responses.

use faer::Mat;

use crate::{
    Error, Result,
    coding::Coding,
    design::{Design, Numeric},
    double::{Double, Doubles, Symmetric},
    kernel, limits,
    summary::Summary,
};

/// What is left of a dependent column, relative to the lengths of those that make it. It is
/// above the rounding of numbers saved with 15 digits, and below a millisecond on a timestamp.
const TOLERANCE: f64 = 1e-14;
/// The same for `f32`, whose rounding is at most 6e-8.
const SINGLE_TOLERANCE: f64 = 1e-7;

/// The columns come first, then the responses.
#[derive(Debug, Clone)]
pub struct Products {
    /// The number of columns.
    pub size: usize,
    /// About the means.
    pub gram: Symmetric,
    /// Zero without an intercept.
    pub means: Doubles,
    pub weight: Double,
    /// How large a residual each column's own rounding can leave.
    slack: Vec<f64>,
    /// See [`Summary::rounded`].
    pub rounded: Vec<f64>,
}

impl Products {
    pub fn new(design: &Design, summary: &Summary, coding: &Coding) -> Result<Self> {
        let size = coding.names.len();
        let all = size + design.responses;
        let slots: Vec<usize> = coding.dense.iter().copied().chain(size..all).collect();
        let (mut gram, mut sums, mut shift) = (Symmetric::zeros(all), Doubles::zeros(all), Doubles::zeros(all));
        let (mut rounded, mut numerics): (_, Vec<Option<&Numeric>>) = (vec![0.0; all], vec![None; all]);
        for (slot, &column) in (1..).zip(&slots) {
            let row = summary.dense.row(slot);
            (1..=slot).zip(&slots).for_each(|(other, &partner)| gram.set(column, partner, row.get(other)));
            sums.set(column, row.get(0));
            (shift.hi[column], rounded[column], numerics[column]) =
                (summary.shift[slot], summary.rounded[slot], Some(&design.dense[slot - 1]));
        }

        let mut columns: Vec<Vec<Option<usize>>> = Vec::new();
        for (index, family) in design.families.iter().enumerate() {
            columns.push(
                summary.cells[family.grouping]
                    .keys()
                    .map(|key| coding.columns(index, key).first().map(|&(column, _)| column))
                    .collect(),
            );
            for (cell, column) in columns[index].iter().enumerate().filter_map(|(cell, &column)| Some((cell, column?)))
            {
                let row = summary.with_dense(index, cell);
                (1..).zip(&slots).for_each(|(slot, &partner)| gram.set(column, partner, row.get(slot)));
                sums.set(column, row.get(0));
                numerics[column] = family.multiplier.as_ref();
            }
        }
        summary.for_each_pair(design, |(first, a), (second, b), sum| {
            if let (Some(a), Some(b)) = (columns[first][a], columns[second][b]) {
                gram.set(a, b, sum);
            }
        });

        let is_single = |column: usize| numerics[column].is_some_and(|numeric| design.is_single(numeric.value));
        let mut products = Self::from_sums(size, gram, &sums, &shift, summary.weight(), design.intercept, is_single);
        products.rounded = rounded;
        if !(1e-50..=1e50).contains(&(products.weight.0 / summary.rows as f64)) {
            return Err(Error::data("the weights are too large or too small to sum. Rescale them towards 1."));
        }
        for (column, numeric) in numerics.iter().enumerate().filter_map(|(column, numeric)| Some((column, (*numeric)?)))
        {
            // The sum does not underflow where the squares do.
            let magnitude = (products.square(column) / products.weight.0).sqrt()
                + shift.hi[column].abs()
                + (sums.hi[column] / products.weight.0).abs();
            if products.gram.get(column, column).0.is_nan()
                || magnitude != 0.0 && !limits::MAGNITUDE.contains(&magnitude)
            {
                let (least, most) = (limits::MAGNITUDE.start(), limits::MAGNITUDE.end());
                return Err(Error::data(format!(
                    "`{}` is too large or too small to square. Change its unit, to bring it between {least:e} and {most:e}.",
                    numeric.label
                )));
            }
        }
        Ok(products)
    }

    /// From `gram` = Σw·uuᵀ and `sums` = Σw·u, where u is the columns less `shift`.
    pub fn from_sums(
        size: usize,
        mut gram: Symmetric,
        sums: &Doubles,
        shift: &Doubles,
        weight: Double,
        intercept: bool,
        is_single: impl Fn(usize) -> bool,
    ) -> Self {
        let mut means = Doubles::zeros(sums.len());
        if intercept {
            for (column, sum) in sums.iter().enumerate() {
                kernel::add_scaled(gram.row_mut(column), -sum / weight, sums.slice(0, column + 1));
                means.set(column, shift.get(column) + sum / weight);
            }
        } else {
            let about_shift = std::mem::replace(&mut gram, Symmetric::zeros(sums.len()));
            gram.add_translated(&about_shift, sums.all(), weight, shift.all());
        }
        let length = |column: usize| (gram.get(column, column).0 + weight.0 * means.hi[column].powi(2)).max(0.0).sqrt();
        let slack = (0..sums.len())
            .map(|column| length(column) * if is_single(column) { SINGLE_TOLERANCE } else { TOLERANCE })
            .collect();
        Self { size, gram, means, weight, slack, rounded: vec![0.0; sums.len()] }
    }

    pub fn responses(&self) -> std::ops::Range<usize> {
        self.size..self.means.len()
    }

    /// A column's sum of squares about its mean.
    pub fn square(&self, column: usize) -> f64 {
        self.gram.get(column, column).0.max(0.0)
    }

    /// The length of residual that the inputs' rounding alone could leave, when `column` is
    /// regressed on the first of `others` with these `slopes`.
    pub fn rounding(&self, column: usize, others: &[usize], slopes: &[f64]) -> f64 {
        let (mut rounding, mut intercept) = (self.slack[column], self.means.hi[column]);
        for (&other, slope) in others.iter().zip(slopes) {
            rounding += slope.abs() * self.slack[other];
            intercept -= slope * self.means.hi[other];
        }
        rounding + TOLERANCE * intercept.abs() * self.weight.0.sqrt()
    }

    /// The intercept that goes with a response's `slopes`.
    pub fn intercept(&self, response: usize, slopes: &Doubles) -> Double {
        self.means.get(self.size + response) - kernel::dot(slopes.all(), self.means.slice(0, self.size))
    }

    /// The correlations of `columns`, and the factors that scale each to length 1.
    pub fn correlations(&self, columns: &[usize]) -> (Mat<f64>, Vec<f64>) {
        let scales: Vec<f64> = columns.iter().map(|&column| self.square(column).sqrt().recip()).collect();
        let mut matrix = Mat::zeros(columns.len(), columns.len());
        for (i, &column) in columns.iter().enumerate() {
            let (row, target) = (self.gram.row(column).hi, matrix.col_as_slice_mut(i));
            (0..=i).for_each(|j| target[j] = row[columns[j]] * scales[i] * scales[j]);
        }
        super::mirror_upper(&mut matrix);
        (matrix, scales)
    }
}

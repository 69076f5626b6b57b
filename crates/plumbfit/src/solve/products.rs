//! The cross-products of a model's coded columns and its responses.

use std::ops::Range;

use faer::Mat;
use serde::{Deserialize, Serialize};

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

/// The same for the rounding of double-double sums, which is all that can hide a penalty.
const PENALIZED_TOLERANCE: f64 = 1e-15;

/// The part that the intercept plays in a solution.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Intercept {
    /// It is solved for by centring.
    Free,
    Absent,
    /// It is the slope of one more column, of ones, so that it can have a penalty or a prior.
    Column,
}

impl Intercept {
    pub fn new(is_present: bool, is_penalized: bool) -> Self {
        match (is_present, is_penalized) {
            (false, _) => Self::Absent,
            (true, false) => Self::Free,
            (true, true) => Self::Column,
        }
    }
}

/// The columns come first, then the responses.
#[derive(Debug, Clone)]
pub struct Products {
    /// The number of columns.
    pub size: usize,
    pub intercept: Intercept,
    /// About `means`.
    pub gram: Symmetric,
    /// Zero unless the intercept is free.
    pub means: Doubles,
    pub weight: Double,
    /// How large a residual each column's own rounding can leave.
    slack: Vec<f64>,
    /// See [`Summary::rounded`].
    pub rounded: Vec<f64>,
    /// Whether each column is an indicator: of a level, or of a missing value.
    pub is_indicator: Vec<bool>,
    /// Whether every column has a penalty, so that none depends on the others.
    pub(super) is_penalized: bool,
}

impl Products {
    /// With a free intercept. The cells of levels that `coding` lacks fill no column.
    pub fn new(design: &Design, summary: &Summary, coding: &Coding) -> Result<Self> {
        Self::without(design, summary, coding, &(0..0))
    }

    /// The same, but for the `omitted` columns, which must be those of levels. The later ones move up.
    pub(super) fn without(design: &Design, summary: &Summary, coding: &Coding, omitted: &Range<usize>) -> Result<Self> {
        let (size, weight) = (coding.names.len() - omitted.len(), summary.weight());
        let all = size + design.responses;
        let slots: Vec<usize> =
            coding.dense.iter().filter_map(|&column| place(column, omitted)).chain(size..all).collect();
        let (mut gram, mut sums, mut shift) = (Symmetric::zeros(all), Doubles::zeros(all), vec![0.0; all]);
        let (mut rounded, mut numerics): (_, Vec<Option<&Numeric>>) = (vec![0.0; all], vec![None; all]);
        for (slot, &column) in (1..).zip(&slots) {
            let row = summary.dense.row(slot);
            (1..=slot).zip(&slots).for_each(|(other, &partner)| gram.set(column, partner, row.get(other)));
            sums.set(column, row.get(0));
            (shift[column], rounded[column], numerics[column]) =
                (summary.shift[slot], summary.rounded[slot], Some(&design.dense[slot - 1]));
        }

        let mut columns: Vec<Vec<Option<usize>>> = Vec::new();
        for (index, family) in design.families.iter().enumerate() {
            columns.push(
                summary.cells[family.grouping].keys().map(|key| place(coding.column(index, key)?, omitted)).collect(),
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

        check_weights(weight.0 / summary.rows as f64)?;
        let (mut means, mut slack) = (Doubles::zeros(all), Vec::new());
        for (column, (sum, numeric)) in sums.iter().zip(&numerics).enumerate() {
            kernel::add_scaled(gram.row_mut(column), -sum / weight, sums.slice(0, column + 1));
            means.set(column, Double::from(shift[column]) + sum / weight);
            // The mean does not underflow where the squares do.
            let magnitude = (gram.get(column, column).0.abs() / weight.0).sqrt().hypot(means.hi[column]);
            numeric.map_or(Ok(()), |numeric| check_magnitude(magnitude, &numeric.label))?;
            slack.push(
                magnitude
                    * weight.0.sqrt()
                    * if numeric.is_some_and(|numeric| design.is_single(numeric.value)) {
                        SINGLE_TOLERANCE
                    } else {
                        TOLERANCE
                    },
            );
        }
        let is_indicator = numerics[..size]
            .iter()
            .map(|numeric| numeric.is_none_or(|numeric| design.is_indicator(numeric.value)))
            .collect();
        Ok(Self {
            size,
            intercept: Intercept::Free,
            gram,
            means,
            weight,
            slack,
            rounded,
            is_indicator,
            is_penalized: false,
        })
    }

    /// Equations in `size` unknowns, whose right side is the last row of `gram`.
    pub fn of_equations(gram: Symmetric, size: usize) -> Self {
        let zeros = vec![0.0; size + 1];
        Self {
            size,
            intercept: Intercept::Absent,
            gram,
            means: Doubles::zeros(size + 1),
            weight: Double::ONE,
            slack: zeros.clone(),
            rounded: zeros,
            is_indicator: vec![false; size],
            is_penalized: true,
        }
    }

    /// Adds `factor` times the outer product of `vector`.
    pub(super) fn add_outer(&mut self, factor: Double, vector: &Doubles) {
        for (column, value) in vector.iter().enumerate() {
            kernel::add_scaled(self.gram.row_mut(column), factor * value, vector.slice(0, column + 1));
        }
    }

    /// The products of all these rows but those of `fold`. Both must have a free intercept.
    pub fn less(&self, fold: &Self) -> Self {
        let (mut rest, mut gap) = (Self { weight: self.weight - fold.weight, ..self.clone() }, fold.means.clone());
        kernel::add_scaled(gap.all_mut(), -Double::ONE, self.means.all());
        kernel::add_scaled(rest.gram.0.all_mut(), -Double::ONE, fold.gram.0.all());
        kernel::add_scaled(rest.means.all_mut(), -fold.weight / rest.weight, gap.all());
        rest.add_outer(-self.weight * fold.weight / rest.weight, &gap);
        rest
    }

    /// From a free intercept to any.
    pub fn framed(mut self, intercept: Intercept) -> Self {
        if intercept == Intercept::Column {
            let (size, old) = (self.size, std::mem::take(&mut self.gram));
            let before = |column: usize| (column != size).then(|| column - usize::from(column > size));
            let all = 0..self.means.len() + 1;
            self.gram.0 = all
                .flat_map(|i| (0..=i).map(move |j| (i, j)))
                .map(|(i, j)| before(i).zip(before(j)).map_or(Double::ZERO, |(i, j)| old.get(i, j)))
                .collect();
            self.means.hi.insert(size, 1.0);
            self.means.lo.insert(size, 0.0);
            self.slack.insert(size, TOLERANCE * self.weight.0.sqrt());
            self.rounded.insert(size, 0.0);
            self.is_indicator.push(true);
            self.size += 1;
        }
        if intercept != Intercept::Free {
            let zeros = Doubles::zeros(self.means.len());
            let means = std::mem::replace(&mut self.means, zeros);
            self.add_outer(self.weight, &means);
        }
        Self { intercept, ..self }
    }

    /// The products of the columns less `centres`, and then of a column of ones. These must have a free intercept.
    pub fn about(mut self, centres: impl Fn(usize) -> Double) -> Symmetric {
        (0..self.size).for_each(|column| self.means.set(column, self.means.get(column) - centres(column)));
        self.framed(Intercept::Column).gram
    }

    /// The equations whose solution minimises RSS + Σ precisionⱼ·βⱼ² − 2 Σ pullⱼ·βⱼ. Without `pulls`, all are zero.
    pub fn penalized(mut self, precisions: &[f64], pulls: &[f64]) -> Self {
        self.is_penalized = !precisions.is_empty() && precisions.iter().all(|&precision| precision > 0.0);
        for (column, &precision) in precisions.iter().enumerate() {
            self.gram.set(column, column, self.gram.get(column, column) + Double::from(precision));
        }
        for response in self.responses() {
            pulls.iter().enumerate().for_each(|(column, &pull)| {
                self.gram.set(response, column, self.gram.get(response, column) + Double::from(pull))
            });
        }
        self
    }

    /// Only these `columns`, in this order, and one response.
    pub fn select(&self, columns: &[usize], response: usize) -> Self {
        let all: Vec<usize> = columns.iter().copied().chain([self.size + response]).collect();
        let pick = |values: &[f64]| all.iter().map(|&column| values[column]).collect();
        Self {
            size: columns.len(),
            gram: Symmetric(
                all.iter()
                    .enumerate()
                    .flat_map(|(i, &row)| all[..=i].iter().map(move |&column| self.gram.get(row, column)))
                    .collect(),
            ),
            means: all.iter().map(|&column| self.means.get(column)).collect(),
            slack: pick(&self.slack),
            rounded: pick(&self.rounded),
            is_indicator: columns.iter().map(|&column| self.is_indicator[column]).collect(),
            ..*self
        }
    }

    pub fn responses(&self) -> std::ops::Range<usize> {
        self.size..self.means.len()
    }

    /// A column's sum of squares about its mean.
    pub fn square(&self, column: usize) -> f64 {
        self.gram.get(column, column).0.max(0.0)
    }

    /// Whether a column varies about its mean by no more than its rounding.
    pub fn is_constant(&self, column: usize) -> bool {
        self.square(column).sqrt() <= self.rounding(column, &[], &[])
    }

    /// The length of residual that the inputs' rounding alone could leave, when `column` is
    /// regressed on the first of `others` with these `slopes`.
    pub fn rounding(&self, column: usize, others: &[usize], slopes: &[f64]) -> f64 {
        if self.is_penalized && column < self.size {
            return PENALIZED_TOLERANCE * (self.square(column).sqrt() + self.reach(others, slopes));
        }
        let (mut rounding, mut intercept) = (self.slack[column], self.means.hi[column]);
        for (&other, slope) in others.iter().zip(slopes) {
            rounding += slope.abs() * self.slack[other];
            intercept -= slope * self.means.hi[other];
        }
        rounding + TOLERANCE * intercept.abs() * self.weight.0.sqrt()
    }

    /// Σ |bₖ|·‖xₖ‖, for the first of `columns` with these `slopes`.
    pub fn reach(&self, columns: &[usize], slopes: &[f64]) -> f64 {
        columns.iter().zip(slopes).map(|(&column, slope)| slope.abs() * self.square(column).sqrt()).sum()
    }

    /// Whether a `residual` of this length is a real part of `column`, and far beyond that column's own rounding.
    pub fn is_visible(&self, column: usize, residual: f64) -> bool {
        residual > (1e-6 * self.square(column).sqrt()).max(10.0 * self.rounding(column, &[], &[]))
    }

    /// The intercept and the coded columns' slopes, from a response's slopes for all columns here.
    pub fn linear(&self, response: usize, mut slopes: Doubles) -> Linear {
        if self.intercept == Intercept::Column {
            let intercept = slopes.get(self.size - 1);
            slopes.resize(self.size - 1);
            return Linear { intercept, slopes };
        }
        Linear {
            intercept: self.means.get(self.size + response) - kernel::dot(slopes.all(), self.means.slice(0, self.size)),
            slopes,
        }
    }

    /// Σ w(y − ŷ)² over these rows, which must have a free intercept, for any linear function.
    pub fn squared_error(&self, response: usize, linear: &Linear) -> f64 {
        let offset = self.linear(response, linear.slopes.clone()).intercept - linear.intercept;
        (self.rss(response, &linear.slopes) + self.weight * offset * offset).0.max(0.0)
    }

    /// The same for `slopes` of the columns here, with the intercept that suits them.
    pub fn rss(&self, response: usize, slopes: &Doubles) -> Double {
        let column = self.size + response;
        let across = kernel::dot(slopes.all(), self.gram.row(column).first(self.size));
        self.gram.get(column, column) - across - across + self.gram.quadratic(slopes.all())
    }

    /// The products of `columns`, each multiplied by its factor, in `f64`.
    pub fn scaled(&self, columns: &[usize], factors: &[f64]) -> Mat<f64> {
        let mut matrix = Mat::zeros(columns.len(), columns.len());
        for (i, &column) in columns.iter().enumerate() {
            let (row, target) = (self.gram.row(column).hi, matrix.col_as_slice_mut(i));
            (0..=i).for_each(|j| target[j] = row[columns[j]] * factors[i] * factors[j]);
        }
        kernel::mirror_upper(&mut matrix);
        matrix
    }

    /// The correlations of `columns`, and the factors that scale each to length 1.
    pub fn correlations(&self, columns: &[usize]) -> (Mat<f64>, Vec<f64>) {
        let factors: Vec<f64> = columns.iter().map(|&column| self.square(column).sqrt().recip()).collect();
        (self.scaled(columns, &factors), factors)
    }
}

/// A linear function of the coded columns. It is kept in double-double: the terms of a polynomial
/// in years cancel to many more digits than `f64` has.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Linear {
    #[serde(with = "crate::wire::double")]
    pub intercept: Double,
    pub slopes: Doubles,
}

/// Where a coded column stands once the `omitted` are gone.
pub(super) fn place(column: usize, omitted: &Range<usize>) -> Option<usize> {
    if column < omitted.start { Some(column) } else { (column >= omitted.end).then(|| column - omitted.len()) }
}

pub fn check_weights(mean: f64) -> Result<()> {
    if (1e-50..=1e50).contains(&mean) {
        Ok(())
    } else {
        Err(Error::data("the weights are too large or too small to sum. Rescale them towards 1."))
    }
}

pub fn check_magnitude(magnitude: f64, label: &str) -> Result<()> {
    if magnitude == 0.0 || limits::MAGNITUDE.contains(&magnitude) {
        return Ok(());
    }
    let (least, most) = (limits::MAGNITUDE.start(), limits::MAGNITUDE.end());
    Err(Error::data(format!(
        "`{label}` is too large or too small to square. Change its unit, to bring it between {least:e} and {most:e}."
    )))
}

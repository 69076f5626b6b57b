//! The leverage of a row, xᵀ(XᵀWX)⁻¹x: the variance of its fitted value in units of the noise.

use faer::{Accum, Mat, Par, linalg::matmul::matmul};

use super::evaluate::Evaluator;
use crate::{
    Error, Interval, Model, Result,
    design::Block,
    distribution,
    double::{Double, Doubles},
    models::Spread,
};

/// Works out the half-widths of intervals.
pub struct Margins<'a> {
    spread: &'a Spread,
    critical: f64,
    interval: Interval,
    /// The dense predictors that were kept: their index in the design, and their rank.
    dense: Vec<(usize, usize)>,
    /// Their columns of R.
    dense_root: Mat<f64>,
    /// −R times the means of the other columns, which are never centred row by row.
    start: Doubles,
}

impl<'a> Margins<'a> {
    pub fn new(model: &'a Model, interval: Interval, confidence: f64) -> Result<Self> {
        let spread = model
            .linear
            .spread
            .as_ref()
            .ok_or_else(|| Error::data("this model has no estimate of its noise, so it gives no intervals"))?;
        let dense: Vec<(usize, usize)> = model
            .coding
            .dense
            .iter()
            .enumerate()
            .filter_map(|(index, &column)| Some((index, spread.ranks[column]?)))
            .collect();
        let mut sparse_means = spread.means.clone();
        dense.iter().for_each(|&(_, rank)| sparse_means.set(rank, Double::ZERO));
        Ok(Self {
            spread,
            critical: distribution::t_critical(confidence, spread.df),
            interval,
            dense_root: Mat::from_fn(spread.root.size(), dense.len(), |i, j| spread.root.matrix()[(i, dense[j].1)]),
            dense,
            start: spread.root.times(sparse_means.iter().map(|mean| -mean)),
        })
    }

    /// For each row of the block that `evaluator` last saw; NaN where the row's weight is not positive.
    pub fn of(&self, block: &Block<'_>, evaluator: &Evaluator<'_>) -> Vec<f64> {
        let mut margins =
            if self.spread.is_delicate { self.exact_lengths(block, evaluator) } else { self.lengths(block, evaluator) };
        let weights = block.inverse_variances();
        for (row, margin) in margins.iter_mut().enumerate() {
            let own_noise = match (self.interval, weights.map_or(1.0, |weights| weights[row])) {
                (Interval::Confidence, _) => 0.0,
                (Interval::Prediction, weight) if weight > 0.0 => weight.recip(),
                _ => f64::NAN,
            };
            *margin = self.critical * (self.spread.noise * (self.spread.base + *margin + own_noise)).sqrt();
        }
        margins
    }

    /// ‖R(x − means)‖² in `f64`, with one matrix product for the dense columns of the whole block.
    fn lengths(&self, block: &Block<'_>, evaluator: &Evaluator<'_>) -> Vec<f64> {
        let mut centred = Mat::zeros(block.rows, self.dense.len());
        for (j, &(index, rank)) in self.dense.iter().enumerate() {
            let (values, mean) = (block.value(block.design.dense[index].value), self.spread.means.get(rank));
            centred
                .col_as_slice_mut(j)
                .iter_mut()
                .zip(values.iter())
                .for_each(|(target, value)| *target = (value.0 - mean.0) + (value.1 - mean.1));
        }
        let mut images = Mat::zeros(self.start.len(), block.rows);
        matmul(&mut images, Accum::Replace, &self.dense_root, centred.transpose(), 1.0, Par::Seq);
        let length = |row: usize| {
            let image = images.col_as_slice_mut(row);
            self.for_each_sparse(block, evaluator, row, |rank, value| {
                image[rank..]
                    .iter_mut()
                    .zip(self.spread.root.column(rank).hi)
                    .for_each(|(target, entry)| *target += value.0 * entry);
            });
            image.iter().zip(&self.start.hi).map(|(value, start)| (value + start).powi(2)).sum()
        };
        (0..block.rows).map(length).collect()
    }

    /// The same in double-double.
    fn exact_lengths(&self, block: &Block<'_>, evaluator: &Evaluator<'_>) -> Vec<f64> {
        let length = |row: usize| {
            let mut image = self.start.clone();
            for &(index, rank) in &self.dense {
                self.spread.root.add_column(
                    &mut image,
                    rank,
                    block.value(block.design.dense[index].value).get(row) - self.spread.means.get(rank),
                );
            }
            self.for_each_sparse(block, evaluator, row, |rank, value| {
                self.spread.root.add_column(&mut image, rank, value)
            });
            image.hi.iter().map(|value| value * value).sum()
        };
        (0..block.rows).map(length).collect()
    }

    /// Visits the rank and value of each kept column that the row's cells fill.
    fn for_each_sparse(
        &self,
        block: &Block<'_>,
        evaluator: &Evaluator<'_>,
        row: usize,
        mut visit: impl FnMut(usize, Double),
    ) {
        for (index, family) in block.design.families.iter().enumerate() {
            let multiplier =
                family.multiplier.as_ref().map_or(Double::ONE, |multiplier| block.value(multiplier.value).get(row));
            for &(column, share) in
                evaluator.meaning(index, block.cells(family.grouping)[row]).map_or(&[][..], |meaning| &meaning.columns)
            {
                if let Some(rank) = self.spread.ranks[column] {
                    visit(rank, multiplier * Double::from(share));
                }
            }
        }
    }
}

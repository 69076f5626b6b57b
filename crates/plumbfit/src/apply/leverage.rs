//! The variance of a row's fitted value in units of the noise, xᵀ(XᵀWX)⁻¹x, and what follows from it.

use faer::{Accum, Mat, Par, linalg::matmul::matmul};

use super::evaluate::Evaluator;
use crate::{
    Control, Interval, Model, Result, Unseen,
    coding::Coding,
    design::Block,
    distribution,
    double::{Double, Doubles},
    kernel,
    models::{Spread, ridge::SLACK_OF_LEVERAGE},
    pass::{Flow, Pass},
    solve::Linear,
};

pub struct Leverages<'a> {
    spread: &'a Spread,
    /// The dense predictors that were kept: their index in the design, and their rank.
    dense: Vec<(usize, usize)>,
    /// Their columns of R.
    dense_root: Mat<f64>,
    /// −R times the means of the other columns, which are never centred row by row.
    start: Doubles,
}

impl<'a> Leverages<'a> {
    pub fn new(spread: &'a Spread, coding: &Coding) -> Self {
        let dense: Vec<(usize, usize)> = coding
            .dense
            .iter()
            .enumerate()
            .filter_map(|(index, &column)| Some((index, spread.ranks[column]?)))
            .collect();
        let mut sparse_means = spread.means.clone();
        dense.iter().for_each(|&(_, rank)| sparse_means.set(rank, Double::ZERO));
        let dense_root = Mat::from_fn(spread.root.size(), dense.len(), |i, j| spread.root.matrix()[(i, dense[j].1)]);
        Self { spread, dense_root, dense, start: spread.root.times(sparse_means.iter().map(|mean| -mean)) }
    }

    /// For each row of the block that `evaluator` last saw, as if its weight were 1.
    pub fn of(&self, block: &Block<'_>, evaluator: &Evaluator<'_>) -> Vec<f64> {
        let lengths =
            if self.spread.is_delicate { self.exact_lengths(block, evaluator) } else { self.lengths(block, evaluator) };
        lengths.into_iter().map(|length| self.spread.base + length).collect()
    }

    /// ‖R(x − means)‖² in `f64`, with one matrix product for the dense columns of the whole block.
    fn lengths(&self, block: &Block<'_>, evaluator: &Evaluator<'_>) -> Vec<f64> {
        let mut centred = Mat::zeros(block.rows, self.dense.len());
        for (j, &(index, rank)) in self.dense.iter().enumerate() {
            let (target, mean) = (centred.col_as_slice_mut(j), self.spread.means.get(rank));
            kernel::shift_rounded(target, block.value(block.design.dense[index].value), mean.0);
            target.iter_mut().for_each(|value| *value -= mean.1);
        }
        let mut images = Mat::from_fn(self.start.len(), block.rows, |i, _| self.start.hi[i]);
        matmul(&mut images, Accum::Add, &self.dense_root, centred.transpose(), 1.0, Par::Seq);
        evaluator.for_each_sparse(block, |row, column, value| {
            if let Some(rank) = self.spread.ranks[column] {
                kernel::add_scaled_rounded(
                    &mut images.col_as_slice_mut(row)[rank..],
                    value.0,
                    self.spread.root.column(rank).hi,
                );
            }
        });
        (0..block.rows).map(|row| kernel::dot_rounded(images.col_as_slice(row), images.col_as_slice(row))).collect()
    }

    /// The same in double-double.
    fn exact_lengths(&self, block: &Block<'_>, evaluator: &Evaluator<'_>) -> Vec<f64> {
        let mut images = vec![self.start.clone(); block.rows];
        for &(index, rank) in &self.dense {
            for (image, value) in images.iter_mut().zip(block.value(block.design.dense[index].value).iter()) {
                self.spread.root.add_column(image, rank, value - self.spread.means.get(rank));
            }
        }
        evaluator.for_each_sparse(block, |row, column, value| {
            if let Some(rank) = self.spread.ranks[column] {
                self.spread.root.add_column(&mut images[row], rank, value);
            }
        });
        images.iter().map(|image| kernel::dot_rounded(&image.hi, &image.hi)).collect()
    }

    /// Σ w(e / (1 − h))² over the training rows in `pass`: their squared errors when each is left out in turn.
    pub fn leave_one_out<'p>(&self, pass: &'p Pass<'p>, coding: &Coding, linear: &Linear) -> Result<f64> {
        let mut total = 0.0;
        pass.run(
            || (),
            |(), blocks| {
                let (mut evaluator, mut sum) = (Evaluator::new(coding, Unseen::Empty), 0.0);
                while let Some(block) = blocks.next()? {
                    evaluator.see(block);
                    let (mut errors, ones) = (evaluator.fitted(block, linear), vec![1.0; block.rows]);
                    kernel::add_scaled(errors.all_mut(), -Double::ONE, block.response());
                    sum += kernel::left_out_squares(
                        &errors.hi,
                        &vec![0.0; block.rows],
                        &self.of(block, &evaluator),
                        block.weights().unwrap_or(&ones),
                        0.0,
                        SLACK_OF_LEVERAGE,
                    );
                }
                Ok(sum)
            },
            |sum| {
                total += sum;
                Ok(Flow::Continue)
            },
        )?;
        Ok(total)
    }
}

/// Works out the standard errors of predictions.
pub struct Margins<'a> {
    leverages: Leverages<'a>,
    interval: Interval,
    /// How many of them an interval reaches to each side.
    pub critical: f64,
}

impl<'a> Margins<'a> {
    pub fn new(model: &'a Model, interval: Interval, confidence: Option<f64>, control: Control<'_>) -> Result<Self> {
        let spread = model.spread(control)?;
        let critical = distribution::t_critical(confidence.unwrap_or(model.options().level()), spread.df);
        Ok(Self { leverages: Leverages::new(spread, &model.transformer.coding), interval, critical })
    }

    /// For each row of the block that `evaluator` last saw; NaN where the row's weight is not positive.
    pub fn std_errors(&self, block: &Block<'_>, evaluator: &Evaluator<'_>) -> Vec<f64> {
        let weights = block.inverse_variances();
        let own_noise = |row: usize| match (self.interval, weights.map_or(1.0, |weights| weights[row])) {
            (Interval::Confidence, _) => 0.0,
            (Interval::Prediction, weight) if weight > 0.0 => weight.recip(),
            _ => f64::NAN,
        };
        self.leverages
            .of(block, evaluator)
            .into_iter()
            .enumerate()
            .map(|(row, leverage)| (self.leverages.spread.noise * (leverage + own_noise(row))).sqrt())
            .collect()
    }
}

//! The variance of a row's fitted value in units of the noise, xᵀ(XᵀWX)⁻¹x, and what follows from it.

use std::borrow::Cow;

use faer::{Accum, Mat, Par, linalg::matmul::matmul};
use serde::{Deserialize, Serialize};

use super::{Predictor, form::Form};
use crate::{
    Interval, Result, Unseen,
    coding::Coding,
    design::{Block, Design},
    double::{Double, Doubles},
    evaluate::Evaluator,
    kernel,
    models::Spread,
    pass::Blocks,
    problem::ridge::SLACK_OF_LEVERAGE,
    reduce::Reduction,
};

/// A quadratic form loses as many digits as the variance inflation has. Past this, R·x is taken first, which loses half.
const FORM_INFLATION: f64 = 1e5;

/// Past this, that needs double-double.
const ROUNDED_INFLATION: f64 = 1e8;

#[derive(Serialize, Deserialize)]
pub struct Leverages<'a> {
    pub spread: Cow<'a, Spread>,
    way: Way,
}

#[derive(Serialize, Deserialize)]
enum Way {
    /// That of the leverage, and that of any robust variance.
    Forms(Form, Option<Form>),
    Images(Images),
}

#[derive(Serialize, Deserialize)]
struct Images {
    /// The dense predictors that were kept: their index in the design, and their rank.
    dense: Vec<(usize, usize)>,
    /// Their columns of R.
    #[serde(with = "crate::wire::matrix")]
    dense_root: Mat<f64>,
    /// −R times the means of the other columns, which are never centred row by row.
    start: Doubles,
}

impl<'a> Leverages<'a> {
    pub fn new(spread: &'a Spread, coding: &Coding) -> Self {
        let way = if spread.inflation <= FORM_INFLATION {
            Way::Forms(
                Form::new(spread, coding, false),
                spread.sandwich.is_some().then(|| Form::new(spread, coding, true)),
            )
        } else {
            Way::Images(Images::new(spread, coding))
        };
        Self { spread: Cow::Borrowed(spread), way }
    }

    /// For each row of the block that `evaluator` last saw, as if its weight were 1.
    pub fn of(&self, block: &Block<'_>, evaluator: &Evaluator<'_>) -> Vec<f64> {
        match &self.way {
            Way::Forms(form, _) => form.of(block, evaluator, None),
            Way::Images(images) => {
                let images = images.of(&self.spread, block, evaluator);
                (0..block.rows)
                    .map(|row| kernel::dot_rounded(images.col_as_slice(row), images.col_as_slice(row)))
                    .collect()
            }
        }
    }

    /// The variance of the fitted value of each row, or of the `chosen` ones, and its unit.
    fn variances(&self, block: &Block<'_>, evaluator: &Evaluator<'_>, chosen: Option<&[usize]>) -> (Vec<f64>, f64) {
        let pick = |all: Vec<f64>| chosen.map(|rows| rows.iter().map(|&row| all[row]).collect()).unwrap_or(all);
        match (&self.way, &self.spread.sandwich) {
            (Way::Forms(_, Some(robust)), _) => (robust.of(block, evaluator, chosen), 1.0),
            (Way::Forms(form, None), _) => (form.of(block, evaluator, chosen), self.spread.noise),
            (Way::Images(images), Some(sandwich)) => {
                (pick(sandwich.variances(&images.of(&self.spread, block, evaluator))), 1.0)
            }
            (Way::Images(_), None) => (pick(self.of(block, evaluator)), self.spread.noise),
        }
    }

    /// The rows, which must have positive weights, whose `errors` lie outside their prediction intervals.
    pub fn outside(&self, errors: &[f64], confidence: f64, block: &Block<'_>, evaluator: &Evaluator<'_>) -> Vec<usize> {
        let (weights, critical, noise) =
            (block.inverse_variances(), self.spread.critical(confidence), self.spread.noise);
        let own_noise = |row: usize| weights.map_or(noise, |weights| noise / weights[row]);
        let square = |row: usize| (errors[row] / critical).powi(2);
        // The noise alone covers most rows, which then need no leverage.
        let (mut doubtful, mut count) = (vec![0; errors.len()], 0);
        for (row, error) in errors.iter().enumerate() {
            doubtful[count] = row;
            count += usize::from(error * error > critical * critical * own_noise(row));
        }
        let (variances, unit) = self.variances(block, evaluator, Some(&doubtful[..count]));
        let rows = doubtful.into_iter().zip(variances);
        rows.filter(|&(row, variance)| square(row) > unit * variance + own_noise(row)).map(|(row, _)| row).collect()
    }

    /// The standard error of each row's mean, or of a new response there; NaN where that has no positive weight.
    pub fn std_errors(&self, interval: Interval, block: &Block<'_>, evaluator: &Evaluator<'_>) -> Vec<f64> {
        let (weights, noise) = (block.inverse_variances(), self.spread.noise);
        let (mut variances, unit) = self.variances(block, evaluator, None);
        let own_noise = if interval == Interval::Prediction { noise } else { 0.0 };
        match weights.filter(|_| interval == Interval::Prediction) {
            None => variances.iter_mut().for_each(|variance| *variance = (unit * *variance + own_noise).sqrt()),
            Some(weights) => variances.iter_mut().zip(weights).for_each(|(variance, &weight)| {
                *variance = if weight > 0.0 { (unit * *variance + own_noise / weight).sqrt() } else { f64::NAN }
            }),
        }
        variances
    }
}

impl Images {
    fn new(spread: &Spread, coding: &Coding) -> Self {
        let dense: Vec<(usize, usize)> = coding
            .dense
            .iter()
            .enumerate()
            .filter_map(|(index, &column)| Some((index, spread.ranks[column]?)))
            .collect();
        let mut sparse_means = spread.means.clone();
        dense.iter().for_each(|&(_, rank)| sparse_means.set(rank, Double::ZERO));
        let dense_root = Mat::from_fn(spread.root.size(), dense.len(), |i, j| spread.root.matrix()[(i, dense[j].1)]);
        Self { dense_root, dense, start: spread.root.times(sparse_means.iter().map(|mean| -mean)) }
    }

    /// (R(x − means), √base), a column for each row.
    fn of(&self, spread: &Spread, block: &Block<'_>, evaluator: &Evaluator<'_>) -> Mat<f64> {
        let (size, level) = (self.start.len(), spread.base.sqrt());
        if spread.inflation > ROUNDED_INFLATION {
            let images = self.exactly(spread, block, evaluator);
            return Mat::from_fn(size + 1, block.rows, |i, row| images[row].hi.get(i).copied().unwrap_or(level));
        }
        let mut centred = Mat::zeros(block.rows, self.dense.len());
        for (j, &(index, rank)) in self.dense.iter().enumerate() {
            kernel::shift_rounded(
                centred.col_as_slice_mut(j),
                block.value(block.design.dense[index].value),
                spread.means.get(rank),
            );
        }
        let mut images = Mat::from_fn(size + 1, block.rows, |i, _| self.start.hi.get(i).copied().unwrap_or(level));
        matmul(images.subrows_mut(0, size), Accum::Add, &self.dense_root, centred.transpose(), 1.0, Par::Seq);
        evaluator.for_each_sparse(block, |row, column, value| {
            if let Some(rank) = spread.ranks[column] {
                kernel::add_scaled_rounded(
                    &mut images.col_as_slice_mut(row)[rank..],
                    value.0,
                    spread.root.column(rank).hi,
                );
            }
        });
        images
    }

    /// R(x − means) in double-double.
    fn exactly(&self, spread: &Spread, block: &Block<'_>, evaluator: &Evaluator<'_>) -> Vec<Doubles> {
        let mut images = vec![self.start.clone(); block.rows];
        for &(index, rank) in &self.dense {
            for (image, value) in images.iter_mut().zip(block.value(block.design.dense[index].value).iter()) {
                spread.root.add_column(image, rank, value - spread.means.get(rank));
            }
        }
        evaluator.for_each_sparse(block, |row, column, value| {
            if let Some(rank) = spread.ranks[column] {
                spread.root.add_column(&mut images[row], rank, value);
            }
        });
        images
    }
}

/// Σ w(e / (1 − h))² over the training rows: their squared errors when each is left out in turn. The predictor has leverages.
#[derive(Serialize, Deserialize)]
pub struct LeaveOneOut<'a>(pub Predictor<'a>);

impl Reduction for LeaveOneOut<'_> {
    const NAME: &'static str = "leave one out";
    type Total = f64;
    type Scratch = ();

    fn empty(&self, _: &Design) -> f64 {
        0.0
    }

    fn read(&self, (): &mut (), blocks: &mut Blocks<'_, '_>) -> Result<f64> {
        let (Predictor { coding, functions, leverages }, mut sum) = (&self.0, 0.0);
        let (mut evaluator, leverages) =
            (Evaluator::new(coding, Unseen::Empty), leverages.as_ref().expect("it has leverages"));
        while let Some(block) = blocks.next()? {
            evaluator.see(block);
            let mut errors = evaluator.fitted(block, &functions[0]);
            kernel::add_scaled(errors.all_mut(), -Double::ONE, block.response());
            let (zeros, weights) = (vec![0.0; block.rows], &block.weights_or_ones());
            sum += kernel::left_out_squares(
                &errors.hi,
                &zeros,
                &leverages.of(block, &evaluator),
                weights,
                0.0,
                SLACK_OF_LEVERAGE,
            );
        }
        Ok(sum)
    }

    fn merge(&self, _: &Design, total: &mut f64, next: f64) -> Result<()> {
        *total += next;
        Ok(())
    }
}

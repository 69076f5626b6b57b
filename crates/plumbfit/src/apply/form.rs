//! The variance of each row's fitted value as a quadratic form in its columns, in time that does not grow with the levels.

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::Evaluator;
use crate::{
    coding::Coding,
    design::Block,
    double::Double,
    kernel::{self, Columns},
    models::Spread,
};

/// Its coordinates are 1 and the coded columns, of which the dense ones are centred.
#[derive(Serialize, Deserialize)]
pub struct Form {
    /// The lower triangle counts; it is zero for dropped columns. Without factors it is left empty.
    #[serde(with = "crate::wire::matrix")]
    matrix: Mat<f64>,
    /// The rows of its dense block, with those entries doubled that stand for two.
    triangle: Vec<f64>,
    /// The coordinate of 1 and of each dense column, and what is subtracted from it.
    dense: Vec<(usize, [f64; 2])>,
}

impl Form {
    /// Of the leverage, or with `is_robust` of the sandwich's variance.
    pub fn new(spread: &Spread, coding: &Coding, is_robust: bool) -> Self {
        let mut origin = vec![Double::ZERO; coding.names.len()];
        coding.dense.iter().for_each(|&column| origin[column] = spread.centre(column));
        let mut matrix = spread.form(&origin, is_robust);
        (0..matrix.ncols()).for_each(|j| {
            matrix.col_as_slice_mut(j).iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = 0.0)
        });
        let centres = coding.dense.iter().map(|&column| (column + 1, [origin[column].0, origin[column].1]));
        let dense: Vec<_> = [(0, [0.0; 2])].into_iter().chain(centres).collect();
        let pairs = (0..dense.len()).flat_map(|i| (0..=i).map(move |j| (i, j)));
        let triangle = pairs.map(|(i, j)| matrix[(dense[i].0, dense[j].0)] * if i == j { 1.0 } else { 2.0 }).collect();
        Self { matrix: if dense.len() < matrix.ncols() { matrix } else { Mat::new() }, triangle, dense }
    }

    /// For each row of the block that `evaluator` last saw.
    pub fn of(&self, block: &Block<'_>, evaluator: &Evaluator<'_>) -> Vec<f64> {
        let (rows, padded) = (block.rows, block.rows.next_multiple_of(32));
        let (mut centred, mut values) = (Columns::zeros(self.dense.len(), padded), vec![0.0; padded]);
        centred.column_mut(0, rows).fill(1.0);
        for (at, (&(_, [hi, lo]), column)) in (1..).zip(self.dense[1..].iter().zip(&block.design.dense)) {
            let target = centred.column_mut(at, rows);
            kernel::shift_rounded(target, block.value(column.value), hi);
            target.iter_mut().for_each(|value| *value -= lo);
        }
        kernel::quadratic_forms(&mut values, &centred, &self.triangle);
        values.truncate(rows);
        if self.matrix.ncols() > 0 {
            let entry = |i: usize, j: usize| self.matrix[(i.max(j), i.min(j))];
            // Each row's entries so far, as a list that is linked backwards.
            let (mut last, mut entries) = (vec![usize::MAX; rows], Vec::<(usize, f64, usize)>::new());
            evaluator.for_each_sparse(block, |row, column, qd::Quad(value, _)| {
                let dense = self
                    .dense
                    .iter()
                    .enumerate()
                    .map(|(at, &(other, _))| entry(column + 1, other) * centred.column(at, rows)[row]);
                let earlier = std::iter::successors(entries.get(last[row]), |&&(.., before)| entries.get(before));
                let across: f64 = dense.chain(earlier.map(|&(other, value, _)| entry(column + 1, other) * value)).sum();
                values[row] += value * (2.0 * across + value * entry(column + 1, column + 1));
                entries.push((column + 1, value, std::mem::replace(&mut last[row], entries.len())));
            });
        }
        // Rounding can take a variance of zero below it.
        values.iter_mut().for_each(|value| *value = value.clamp(0.0, f64::INFINITY));
        values
    }
}

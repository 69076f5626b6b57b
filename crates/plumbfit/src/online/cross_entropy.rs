//! The cross-entropy of some rows, and its gradient.
//!
//! A point has the value at the centres and then the slopes. With several functions it has all of theirs for one column
//! together, so that a sparse entry reads and writes one stretch of memory, and dense rows are a matrix product.

use std::ops::Range;

use faer::{Accum, Mat, MatMut, MatRef, Par, linalg::matmul::matmul};

use super::Chunk;
use crate::kernel::{self, Stepper};

/// Turns the `scores` of `rows`, class after class, into the derivatives of their loss, and returns that loss.
fn differentiate(chunk: &Chunk<'_>, rows: Range<usize>, scores: &mut [f64], losses: &mut [f64]) -> f64 {
    let (own, losses) = (&chunk.targets[rows.clone()], &mut losses[..rows.len()]);
    losses.copy_from_slice(own);
    kernel::probabilities(scores, losses);
    for (class, steps) in scores.chunks_mut(rows.len()).enumerate() {
        for ((step, &own), row) in steps.iter_mut().zip(own).zip(rows.clone()) {
            *step = chunk.weight(row) * (*step - f64::from(own == class as f64));
        }
    }
    rows.zip(losses).map(|(row, loss)| chunk.weight(row) * *loss).sum()
}

/// With one function, for the second of two classes. `sums` starts at zero.
pub fn of_two(stepper: &Stepper, mut sums: Stepper, chunk: &Chunk<'_>, rows: Range<usize>) -> (f64, Vec<f64>) {
    let (mut loss, mut scores, mut losses) = (0.0, [0.0; 2 * kernel::RUN], [0.0; kernel::RUN]);
    for run in kernel::runs(rows) {
        let (count, scores) = (run.len(), &mut scores[..2 * run.len()]);
        scores[..count].fill(0.0);
        kernel::evaluate(stepper, chunk, run.clone(), &mut scores[count..]);
        loss += differentiate(chunk, run.clone(), scores, &mut losses);
        kernel::add_rows(&mut sums, chunk, run, &scores[count..]);
    }
    (loss, sums.point())
}

/// With a function for each of the `classes`.
pub fn of_many(
    point: &[f64],
    classes: usize,
    centres: &[f64],
    chunk: &Chunk<'_>,
    rows: Range<usize>,
) -> (f64, Vec<f64>) {
    const RUN: usize = 48;
    let width = 1 + chunk.width;
    let (dense, sparse) = point.split_at(width * classes);
    let dense = MatRef::from_row_major_slice(dense, width, classes).to_owned();
    let (mut loss, mut gradient, mut dense_gradient) = (0.0, vec![0.0; point.len()], Mat::zeros(width, classes));
    let (mut centred, mut scores, mut losses) = (Mat::ones(width, RUN), vec![0.0; RUN * classes], [0.0; RUN]);
    let mut of_row = vec![0.0; classes];
    for first in rows.clone().step_by(RUN) {
        let run = first..rows.end.min(first + RUN);
        let (count, scores) = (run.len(), &mut scores[..run.len() * classes]);
        let with_entries = || run.clone().enumerate().filter(|&(_, row)| !chunk.span(row).is_empty());
        for (at, row) in run.clone().enumerate() {
            let values = chunk.dense(row).iter().zip(centres);
            centred.col_as_slice_mut(at)[1..]
                .iter_mut()
                .zip(values)
                .for_each(|(target, (x, centre))| *target = x - centre);
        }
        let (centred, target) =
            (centred.subcols(0, count), MatMut::from_column_major_slice_mut(scores, count, classes));
        matmul(target, Accum::Replace, centred.transpose(), &dense, 1.0, Par::Seq);
        for (at, row) in with_entries() {
            of_row.fill(0.0);
            kernel::gather_entries(&mut of_row, sparse, chunk, row);
            scores[at..].iter_mut().step_by(count).zip(&of_row).for_each(|(score, more)| *score += more);
        }
        loss += differentiate(chunk, run.clone(), scores, &mut losses);
        let steps = MatRef::from_column_major_slice(scores, count, classes);
        matmul(&mut dense_gradient, Accum::Add, centred, steps, 1.0, Par::Seq);
        for (at, row) in with_entries() {
            of_row.iter_mut().zip(steps.row(at).iter()).for_each(|(target, step)| *target = *step);
            kernel::scatter_entries(&mut gradient[width * classes..], &of_row, chunk, row);
        }
    }
    MatMut::from_row_major_slice_mut(&mut gradient[..width * classes], width, classes).copy_from(dense_gradient);
    (loss, gradient)
}

//! The variance of each row's fitted value as a quadratic form in its columns, in time that does not grow with the levels.

use faer::Mat;
use serde::{Deserialize, Serialize};

use crate::{
    coding::Coding,
    design::Block,
    double::Double,
    evaluate::Evaluator,
    kernel::{self, Columns},
    models::Spread,
};

/// Its coordinates are 1 and the coded columns, of which the dense ones are centred.
#[derive(Serialize, Deserialize)]
pub struct Form {
    /// It is zero for dropped columns. Without factors it is left empty.
    #[serde(with = "crate::wire::matrix")]
    matrix: Mat<f64>,
    /// Its diagonal, which is kept apart to stay in cache.
    diagonal: Vec<f64>,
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
        kernel::mirror_upper(&mut matrix);
        let centres = coding.dense.iter().map(|&column| (column + 1, [origin[column].0, origin[column].1]));
        let dense: Vec<_> = [(0, [0.0; 2])].into_iter().chain(centres).collect();
        let pairs = (0..dense.len()).flat_map(|i| (0..=i).map(move |j| (i, j)));
        let triangle = pairs.map(|(i, j)| matrix[(dense[i].0, dense[j].0)] * if i == j { 1.0 } else { 2.0 }).collect();
        let matrix = if dense.len() < matrix.ncols() { matrix } else { Mat::new() };
        Self { diagonal: (0..matrix.ncols()).map(|at| matrix[(at, at)]).collect(), matrix, triangle, dense }
    }

    /// For each row of the block that `evaluator` last saw, or for the `chosen` ones.
    pub fn of(&self, block: &Block<'_>, evaluator: &Evaluator<'_>, chosen: Option<&[usize]>) -> Vec<f64> {
        let rows = chosen.map_or(block.rows, <[usize]>::len);
        let padded = rows.next_multiple_of(32);
        let (mut centred, mut values) = (Columns::zeros(self.dense.len(), padded), vec![0.0; padded]);
        centred.column_mut(0, rows).fill(1.0);
        for (at, (&(_, [hi, lo]), column)) in (1..).zip(self.dense[1..].iter().zip(&block.design.dense)) {
            let (target, all) = (centred.column_mut(at, rows), block.value(column.value));
            match chosen {
                None => kernel::shift_rounded(target, all, qd::Quad(hi, lo)),
                Some(chosen) => target
                    .iter_mut()
                    .zip(chosen)
                    .for_each(|(target, &row)| *target = (all.hi[row] - hi) + (all.lo[row] - lo)),
            }
        }
        kernel::quadratic_forms(&mut values, &centred, &self.triangle);
        values.truncate(rows);
        if self.matrix.ncols() > 0 {
            self.add_sparse(&mut values, &centred, &layers(block, evaluator, chosen));
        }
        // Rounding can take a variance of zero below it.
        values.iter_mut().for_each(|value| *value = value.clamp(0.0, f64::INFINITY));
        values
    }

    /// Adds the terms that involve a level.
    fn add_sparse(&self, values: &mut [f64], centred: &Columns, layers: &[Layer]) {
        let (rows, matrix) = (values.len(), self.matrix.as_ref());
        // An average over a factor's levels makes a layer of each, which is the same in every row.
        let is_even: Vec<bool> = layers
            .iter()
            .map(|(places, factors)| places.iter().zip(factors).all(|entry| entry == (&places[0], &factors[0])))
            .collect();
        for (depth, (places, factors)) in layers.iter().enumerate() {
            let (mut across, mut shared) = (vec![0.0; rows], 0.0);
            for (at, &(other, _)) in self.dense.iter().enumerate() {
                let (entries, others) = (self.matrix.col_as_slice(other), centred.column(at, rows));
                across
                    .iter_mut()
                    .zip(places)
                    .zip(others)
                    .for_each(|((sum, &place), other)| *sum += entries[place] * other);
            }
            for ((others, other_factors), &is_other_even) in layers[..depth].iter().zip(&is_even) {
                if is_even[depth] && is_other_even {
                    shared += matrix[(others[0], places[0])] * other_factors[0];
                    continue;
                }
                for (((sum, &place), &other), factor) in across.iter_mut().zip(places).zip(others).zip(other_factors) {
                    *sum += matrix[(place, other)] * factor;
                }
            }
            for (((value, across), &place), factor) in values.iter_mut().zip(across).zip(places).zip(factors) {
                *value += factor * (2.0 * (across + shared) + factor * self.diagonal[place]);
            }
        }
    }
}

/// At most one entry for each row: its coordinate, and its value or zero.
type Layer = (Vec<usize>, Vec<f64>);

/// The entries that the cells of the block, or of its `chosen` rows, fill.
fn layers(block: &Block<'_>, evaluator: &Evaluator<'_>, chosen: Option<&[usize]>) -> Vec<Layer> {
    let (rows, mut ranks) = (chosen.map_or(block.rows, <[usize]>::len), vec![None; chosen.map_or(0, |_| block.rows)]);
    chosen.into_iter().flatten().enumerate().for_each(|(rank, &row)| ranks[row] = Some(rank));
    let (mut layers, mut depths) = (Vec::<Layer>::new(), vec![0; rows]);
    evaluator.for_each_sparse(block, |row, column, value| {
        let Some(row) = ranks.get(row).copied().unwrap_or(Some(row)) else { return };
        if depths[row] == layers.len() {
            layers.push((vec![0; rows], vec![0.0; rows]));
        }
        let (places, factors) = &mut layers[depths[row]];
        (places[row], factors[row], depths[row]) = (column + 1, value.0, depths[row] + 1);
    });
    layers
}

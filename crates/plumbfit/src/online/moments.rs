//! The columns' means and spreads, by which steps are centred and scaled.

use serde::{Deserialize, Serialize};

use super::{Chunk, Rows};
use crate::{Control, Error, Result, kernel};

/// Weighted sums over the rows, by column: the dense ones less their `shifts`, then the sparse ones.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Moments {
    pub rows: f64,
    pub weight: f64,
    shifts: Vec<f64>,
    /// Of the values, of their squares, and of the weights of the rows that have the column.
    sums: Vec<f64>,
    squares: Vec<f64>,
    pub present: Vec<f64>,
    /// The responses' shift, and the sums of their values less that and of the squares of those.
    response: [f64; 3],
}

impl Moments {
    /// Adds `rows` to those that were counted before.
    pub fn add(&mut self, rows: &dyn Rows, control: Control<'_>) -> Result<()> {
        let [dense, sparse] = rows.widths();
        let zeros = || vec![0.0; dense + sparse];
        if self.rows == 0.0 {
            (self.sums, self.squares, self.present, self.shifts) = (zeros(), zeros(), zeros(), vec![0.0; dense]);
        }
        let (is_first, shifts) = (self.rows == 0.0, std::sync::OnceLock::new());
        let known = (self.shifts.clone(), self.response[0]);
        let measure = |chunk: &Chunk<'_>, range: std::ops::Range<usize>| {
            let first = || {
                (0..chunk.len())
                    .find(|&row| chunk.weight(row) > 0.0)
                    .filter(|_| is_first)
                    .map_or_else(|| known.clone(), |row| (chunk.dense(row).to_vec(), chunk.targets[row]))
            };
            let ((shifts, origin), mut part) = (
                shifts.get_or_init(first),
                Self { sums: zeros(), squares: zeros(), present: zeros(), ..Self::default() },
            );
            kernel::add_moments(chunk, range.clone(), shifts, &mut part.sums, &mut part.squares);
            for row in range {
                let (weight, target) = (chunk.weight(row), chunk.targets[row] - origin);
                part.response[1] += weight * target;
                part.response[2] += weight * target * target;
                (part.rows, part.weight) = (part.rows + f64::from(weight > 0.0), part.weight + weight);
                for (column, value) in chunk.entries(row).map(|(column, value)| (dense + column, value)) {
                    part.sums[column] += weight * value;
                    part.squares[column] += weight * value * value;
                    part.present[column] += weight;
                }
            }
            part.present[..dense].fill(part.weight);
            part
        };
        rows.reduce(control, measure, |part| {
            (self.rows, self.weight) = (self.rows + part.rows, self.weight + part.weight);
            kernel::add_scaled_rounded(&mut self.response, 1.0, &part.response);
            for (totals, more) in
                [(&mut self.sums, part.sums), (&mut self.squares, part.squares), (&mut self.present, part.present)]
            {
                kernel::add_scaled_rounded(totals, 1.0, &more);
            }
        })?;
        (self.shifts, self.response[0]) = shifts.into_inner().unwrap_or(known);
        if self.squares.iter().all(|square| *square < 1e250) {
            Ok(())
        } else {
            Err(Error::data("a column contains NaN, infinity, or numbers too large to square"))
        }
    }

    /// Whether `rows` have the columns of those before.
    pub fn fits(&self, rows: &dyn Rows) -> bool {
        rows.widths() == [self.shifts.len(), self.sums.len() - self.shifts.len()]
    }

    pub fn has_shape(&self, dense: usize, all: usize) -> bool {
        self.rows > 0.0
            && self.shifts.len() == dense
            && dense <= all
            && [&self.sums, &self.squares, &self.present].iter().all(|sums| sums.len() == all)
    }

    /// With these of its columns, the dense ones first as they were. `None` is a column that no row has had.
    pub fn rearranged(&self, columns: &[Option<usize>]) -> Self {
        let pick = |sums: &[f64]| columns.iter().map(|column| column.map_or(0.0, |column| sums[column])).collect();
        Self {
            sums: pick(&self.sums),
            squares: pick(&self.squares),
            present: pick(&self.present),
            shifts: self.shifts.clone(),
            ..*self
        }
    }

    pub fn mean(&self, column: usize) -> f64 {
        self.shifts.get(column).copied().unwrap_or(0.0) + self.sums[column] / self.weight
    }

    /// The responses' sum of squares, about their mean if `centred`.
    pub fn variation(&self, centred: bool) -> f64 {
        let [shift, sum, square] = self.response;
        let offset = if centred { 0.0 } else { self.weight * (shift + sum / self.weight).powi(2) };
        (square - sum * sum / self.weight).max(0.0) + offset
    }

    pub fn variance(&self, column: usize) -> f64 {
        let variance = self.squares[column] / self.weight - (self.sums[column] / self.weight).powi(2);
        if variance > 1e-13 * self.squares[column] / self.weight { variance } else { 0.0 }
    }

    /// What is subtracted from each dense column. Centring a sparse one would make it dense.
    pub fn centres(&self, centred: bool) -> Vec<f64> {
        (0..self.shifts.len()).map(|column| if centred { self.mean(column) } else { 0.0 }).collect()
    }

    /// Each column's mean square about its centre.
    pub fn spreads(&self, centred: bool) -> Vec<f64> {
        let offset =
            |column: usize| if centred && column < self.shifts.len() { 0.0 } else { self.mean(column).powi(2) };
        (0..self.sums.len()).map(|column| self.variance(column) + offset(column)).collect()
    }
}

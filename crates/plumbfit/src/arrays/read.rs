//! The three ways in which arrays are read: as a table, as sparse rows, and into columns.

use std::collections::BTreeMap;

use super::Arrays;
use crate::{
    Control, Error, OnMissing, Result,
    design::{Design, Split, Tally},
    kernel::{self, Columns},
    limits,
    pass::Pass,
    problem::{Collected, Column, Wide, is_short},
    solve::{Intercept, check_magnitude, check_weights},
    source::{Matrix, Missing, Source, Sparse, Table},
    summary::{Summary, Sums, check_size, solve_accurately, total_of},
};

/// Up to this many columns, their products are affordable whatever the number of rows.
pub const ALWAYS_SUMMED: usize = 1_000;

impl<'a> Arrays<'a> {
    /// Whether the columns are too many to sum their products, or so many that it would not pay.
    pub fn is_wide(&self) -> bool {
        let [rows, columns] = self.x.shape();
        if self.x.as_sparse().is_some() {
            columns > ALWAYS_SUMMED
        } else {
            columns > limits::COEFFICIENTS || columns > rows.max(ALWAYS_SUMMED)
        }
    }

    pub(super) fn is_short(&self) -> bool {
        let [rows, columns] = self.x.shape();
        self.x.as_sparse().is_none() && is_short(rows as u64, columns)
    }

    fn check_lengths(&self) -> Result<()> {
        let (rows, others) = (self.x.shape()[0], [self.weights, self.folds].into_iter().flatten().map(<[f64]>::len));
        let other = others.chain([self.y.shape()[0]]).find(|&other| other != rows);
        other.map_or(Ok(()), |other| Err(Error::data(format!("X has {rows} rows, but another array has {other}"))))
    }

    pub(super) fn table(&self) -> Result<(Table<'a>, Design)> {
        let columns = self.x.shape()[1];
        self.check_lengths()?;
        let mut table = Table::new()
            .matrix((0..).map(|j| format!("X[:, {j}]")), self.x)
            .matrix((0..).map(|j| if self.y.shape()[1] == 1 { "y".into() } else { format!("y[:, {j}]") }), self.y);
        for (name, values) in [("sample_weight", self.weights), ("fold", self.folds)] {
            table = if let Some(values) = values { table.numbers(name, values) } else { table };
        }
        let design =
            Design::of_columns(table.schema(), [columns, self.y.shape()[1]], self.intercept, self.weights.is_some());
        Ok((table, design))
    }

    pub(super) fn sums(&self, control: Control<'_>) -> Result<(Design, Sums)> {
        let (table, design) = self.table()?;
        let mut sums = match self.x.as_sparse() {
            Some(x) => self.sparse_sums(x, &design, control)?,
            None => {
                let pass = Pass::new(&table, &design, &Missing::default(), Some(OnMissing::Error), control);
                solve_accurately(&pass.split(self.folds.map(|_| Split::Column)), |sums| Ok(Some(sums)))?
            }
        };
        // Padded, the folds' names sort as their numbers do.
        sums.folds =
            std::mem::take(&mut sums.folds).into_iter().map(|(name, fold)| (format!("{name:0>9}"), fold)).collect();
        Ok((design, sums))
    }

    /// What a pass would check of `y` and the weights.
    pub(super) fn check_rows(&self) -> Result<()> {
        let [rows, responses] = self.y.shape();
        let each_is_finite =
            || (0..rows).all(|row| (0..responses).all(|response| self.y.get(row, response).is_finite()));
        if !self.y.as_rows().map_or_else(each_is_finite, |values| kernel::finite_range(values).is_some()) {
            return Err(Error::data("y contains NaN or infinity"));
        }
        match self.weights.map(kernel::finite_range) {
            None => Ok(()),
            Some(Some([_, 0.0])) => Err(Error::data("every row has a weight of zero")),
            Some(Some([least, greatest])) if least >= 0.0 => check_weights(greatest),
            Some(_) => Err(Error::data("weights must be finite, and cannot be negative")),
        }
    }

    fn fold_of(&self, row: usize) -> usize {
        self.folds.map_or(0, |folds| folds[row] as usize)
    }

    fn fold_count(&self) -> usize {
        self.folds.map_or(1, |folds| folds.iter().map(|&fold| (fold as usize).saturating_add(1)).max().unwrap_or(0))
    }

    fn sparse_sums(&self, x: &Sparse<'_>, design: &Design, control: Control<'_>) -> Result<Sums> {
        const PIECES: usize = 4;
        let (rows, folds) = (x.shape()[0], self.fold_count().min(limits::FOLDS + 1));
        check_size(design, limits::COEFFICIENTS, |_| 0)?;
        crate::summary::check_room(design, folds, folds * design.dense.len().pow(2))?;
        self.check_rows()?;
        if kernel::finite_range(x.parts().2).is_none() {
            return Err(Error::data("X contains NaN or infinity"));
        }
        // Folds share the work among threads; without them, a few runs of rows do, if the rows outweigh the sums.
        let count = if self.folds.is_some() {
            folds
        } else if rows > 10 * design.dense.len().max(1_000) {
            PIECES
        } else {
            1
        };
        let parts = control.map(count, 100 * rows, |index| {
            let run = if self.folds.is_some() { 0..rows } else { rows * index / count..rows * (index + 1) / count };
            let ours = run.filter(|&row| self.folds.is_none() || self.fold_of(row) == index);
            Summary::of_sparse(design, x, &self.y, self.weights, ours, control)
        })?;
        let mut folds: BTreeMap<String, Summary> = parts
            .into_iter()
            .enumerate()
            .filter(|(_, part)| part.rows > 0)
            .map(|(index, part)| (index.to_string(), part))
            .collect();
        let total = total_of(design, folds.values())?;
        folds.retain(|_, _| self.folds.is_some());
        let tally = Tally { ranges: vec![[f64::MIN, f64::MAX]; design.inputs().len()], ..Tally::new(design) };
        if total.rows == 0 { Err(tally.nothing_to_fit(design)) } else { Ok(Sums { total, folds, tally }) }
    }

    pub(super) fn columns(&self) -> Result<Wide> {
        let rows = self.x.shape()[0];
        self.check_lengths()?;
        if rows == 0 {
            return Err(Error::data("there are no rows to fit"));
        }
        self.check_rows()?;
        let columns = self.x.as_sparse().map_or_else(|| dense_columns(&self.x), sparse_columns);
        for (j, column) in columns.iter().enumerate() {
            let [least, greatest] =
                kernel::finite_range(&column.values).ok_or_else(|| Error::data("X contains NaN or infinity"))?;
            if !column.values.is_empty() && !limits::MAGNITUDE.contains(&greatest.max(-least)) {
                check_magnitude(greatest.max(-least), &format!("X[:, {j}]"))?;
            }
        }
        let mut all = Collected::default();
        all.weights = self.weights.map_or_else(|| vec![1.0; rows], <[f64]>::to_vec);
        (all.training_rows, all.count) = (rows, all.weights.iter().filter(|&&weight| weight > 0.0).count() as u64);
        if self.folds.is_some() {
            all.fold_of_row = (0..rows).map(|row| self.fold_of(row) as u32).collect();
            all.folds = (0..self.fold_count().min(rows)).map(|fold| fold.to_string()).collect();
        }
        Ok(Wide::new(columns, dense_columns(&self.y), &all, Intercept::new(self.intercept, false), false))
    }
}

fn dense_columns(matrix: &Matrix<'_>) -> Vec<Column> {
    const PANEL: usize = 64;
    let [rows, width] = matrix.shape();
    let (mut panel, mut columns) = (Columns::zeros(PANEL.min(width), rows), Vec::with_capacity(width));
    for first in (0..width).step_by(PANEL) {
        let count = PANEL.min(width - first);
        matrix.copy(&(0..rows), first..first + count, &mut panel, 0);
        columns.extend((0..count).map(|at| Column { values: panel.column(at, rows).to_vec(), ..Column::default() }));
    }
    columns
}

fn sparse_columns(matrix: &Sparse<'_>) -> Vec<Column> {
    // Columns of the right size from the start lie in order in memory, which halves the time of a pass over them.
    let mut counts = vec![0; matrix.shape()[1]];
    (0..matrix.shape()[0]).flat_map(|row| matrix.entries(row)).for_each(|(column, _)| counts[column] += 1);
    let mut columns: Vec<Column> = counts.into_iter().map(Column::sparse).collect();
    (0..matrix.shape()[0])
        .for_each(|row| matrix.entries(row).for_each(|(column, value)| columns[column].push(row, value)));
    columns
}

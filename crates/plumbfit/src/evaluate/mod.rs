//! A block's rows as coded columns, and their fitted values.

mod classes;
mod doubts;

pub(crate) use classes::Classes;
pub(crate) use doubts::Doubts;
use faer::Mat;
use foldhash::HashMap;

use crate::{
    Unseen,
    coding::Coding,
    design::Block,
    double::{Double, Doubles, Slice},
    kernel,
    solve::Linear,
    source::Labels,
};

/// What a cell of a family means, if it is not one coded column. All are above any column.
const UNMET: u32 = u32::MAX;
const REFERENCE: u32 = u32::MAX - 1;
const UNSEEN: u32 = u32::MAX - 2;

/// Evaluates the blocks of one part. Each must be shown to [`Self::see`] first.
pub struct Evaluator<'a> {
    coding: &'a Coding,
    unseen: Unseen,
    /// By family and cell, as they are met.
    meanings: Vec<Vec<u32>>,
    /// The families and cells that have one.
    met: Vec<(usize, u32)>,
    /// The coded columns, with their shares, of those with a level that the fit never saw, if it stands for the average.
    averages: HashMap<(usize, u32), Vec<(usize, f64)>>,
    /// By family: the meaning of each row of the last block.
    rows: Vec<Vec<u32>>,
    /// The rows of the last block that have no result, each with whether an unseen level is why. Empty if all have one.
    gaps: Vec<Option<bool>>,
    pub doubts: Doubts,
}

impl<'a> Evaluator<'a> {
    pub fn new(coding: &'a Coding, unseen: Unseen) -> Self {
        let (meanings, met, averages, rows, gaps, doubts) = Default::default();
        Self { coding, unseen, meanings, met, averages, rows, gaps, doubts }
    }

    /// Goes on with another group's coding.
    pub fn switch(&mut self, coding: &'a Coding) {
        if !std::ptr::eq(coding, self.coding) {
            self.coding = coding;
            self.met.drain(..).for_each(|(family, cell)| self.meanings[family][cell as usize] = UNMET);
            self.averages.clear();
        }
    }

    /// Looks up the block's cells.
    pub fn see(&mut self, block: &Block<'_>) {
        self.meanings.resize_with(block.design.families.len(), Vec::new);
        self.rows.resize_with(block.design.families.len(), Vec::new);
        self.gaps.clear();
        for (index, family) in block.design.families.iter().enumerate() {
            let (cells, mut rows) = (block.cells(family.grouping), std::mem::take(&mut self.rows[index]));
            let meaning = |meanings: &[u32], cell: u32| meanings.get(cell as usize).copied().unwrap_or(UNMET);
            rows.clear();
            rows.extend(cells.iter().map(|&cell| meaning(&self.meanings[index], cell)));
            if rows.iter().fold(false, |any, &meaning| any | (meaning == UNMET) | (meaning == UNSEEN)) {
                self.gaps.resize(block.rows, None);
                for (row, (&cell, known)) in cells.iter().zip(&mut rows).enumerate() {
                    if cell != Labels::MISSING && meaning(&self.meanings[index], cell) == UNMET {
                        self.look_up(block, index, cell);
                    }
                    *known = meaning(&self.meanings[index], cell);
                    match *known {
                        UNMET => self.gaps[row] = Some(false),
                        UNSEEN => self.gaps[row] = self.gaps[row].or(Some(true)),
                        _ => {}
                    }
                }
            }
            self.rows[index] = rows;
        }
        self.doubts.unseen_rows += self.gaps.iter().filter(|&&gap| gap == Some(true)).count() as u64;
        if self.unseen == Unseen::Average {
            self.gaps.iter_mut().for_each(|gap| *gap = gap.filter(|&is_unseen| !is_unseen));
        }
    }

    fn look_up(&mut self, block: &Block<'_>, family: usize, cell: u32) {
        let (grouping, coding) = (block.design.families[family].grouping, self.coding);
        let key = block.key(grouping, cell);
        let mut meaning = coding.column(family, &key).map_or(REFERENCE, |column| column as u32);
        let levels = block.design.groupings[grouping].iter().zip(&key).filter(|_| meaning == REFERENCE);
        for (&factor, level) in
            levels.filter(|&(&factor, level)| !coding.levels[factor].contains_key(level)).collect::<Vec<_>>()
        {
            self.doubts.meet_unseen(factor, level.clone());
            meaning = UNSEEN;
        }
        if meaning == UNSEEN && self.unseen == Unseen::Average {
            self.averages.insert((family, cell), coding.columns(family, &key));
        }
        let meanings = &mut self.meanings[family];
        meanings.resize(meanings.len().max(cell as usize + 1), UNMET);
        meanings[cell as usize] = meaning;
        self.met.push((family, cell));
    }

    /// For each family: each row's coded column, or a number past all columns; and the rows' multipliers.
    fn families<'b>(&'b self, block: &'b Block<'_>) -> impl Iterator<Item = (&'b [u32], Option<Slice<'b>>)> {
        let multipliers = block
            .design
            .families
            .iter()
            .map(|family| family.multiplier.as_ref().map(|multiplier| block.value(multiplier.value)));
        self.rows.iter().map(Vec::as_slice).zip(multipliers)
    }

    /// Visits the row, the coded column and the value of each entry that the block's cells fill.
    #[inline]
    pub fn for_each_sparse(&self, block: &Block<'_>, mut visit: impl FnMut(usize, usize, Double)) {
        for (columns, multipliers) in self.families(block) {
            for (row, &column) in columns.iter().enumerate().filter(|&(_, &column)| column < UNSEEN) {
                visit(row, column as usize, multipliers.map_or(Double::ONE, |multipliers| multipliers.get(row)));
            }
        }
        self.for_each_average(block, visit);
    }

    fn for_each_average(&self, block: &Block<'_>, mut visit: impl FnMut(usize, usize, Double)) {
        for (index, (columns, multipliers)) in self.families(block).enumerate().filter(|_| !self.averages.is_empty()) {
            let cells = block.cells(block.design.families[index].grouping);
            for row in (0..block.rows).filter(|&row| columns[row] == UNSEEN) {
                let multiplier = multipliers.map_or(Double::ONE, |multipliers| multipliers.get(row));
                self.averages[&(index, cells[row])]
                    .iter()
                    .for_each(|&(column, share)| visit(row, column, multiplier * Double::from(share)));
            }
        }
    }

    /// The rows that have no result or whose `probe` is not finite. They are counted.
    fn mark_gaps(&mut self, probe: &[f64]) -> Vec<usize> {
        if kernel::finite_range(probe).is_none() {
            self.gaps.resize(probe.len(), None);
            self.gaps
                .iter_mut()
                .zip(probe)
                .for_each(|(gap, probe)| *gap = gap.or((!probe.is_finite()).then_some(false)));
        }
        self.doubts.incomputable += self.gaps.iter().filter(|&&gap| gap == Some(false)).count() as u64;
        self.gaps.iter().enumerate().filter_map(|(row, gap)| gap.map(|_| row)).collect()
    }

    /// NaN for a row that has none.
    pub fn fitted(&mut self, block: &Block<'_>, linear: &Linear) -> Doubles {
        let mut fitted = Doubles { hi: vec![linear.intercept.0; block.rows], lo: vec![linear.intercept.1; block.rows] };
        let dense = block.design.dense.iter().zip(&self.coding.dense);
        kernel::add_combination(
            fitted.all_mut(),
            &dense
                .map(|(numeric, &column)| (linear.slopes.get(column), block.value(numeric.value)))
                .collect::<Vec<_>>(),
        );
        for (columns, multipliers) in self.families(block) {
            let gather = |slopes: &[f64]| {
                columns.iter().map(|&column| slopes.get(column as usize).copied().unwrap_or(0.0)).collect()
            };
            let mut terms = Doubles { hi: gather(&linear.slopes.hi), lo: gather(&linear.slopes.lo) };
            // A missing multiplier spoils its row even where the cell is the reference, whose slope is zero.
            if let Some(multipliers) = multipliers {
                let slopes = terms.clone();
                kernel::multiply(terms.all_mut(), slopes.all(), multipliers);
            }
            kernel::add_scaled(fitted.all_mut(), Double::ONE, terms.all());
        }
        self.for_each_average(block, |row, column, value| {
            fitted.set(row, fitted.get(row) + linear.slopes.get(column) * value)
        });
        self.mark_gaps(&fitted.hi).into_iter().for_each(|row| fitted.hi[row] = f64::NAN);
        fitted
    }

    /// Class after class, each row's value. If one `functions` is lacking, the first class has zero.
    pub fn scores(&mut self, block: &Block<'_>, functions: &[Linear], classes: usize) -> Vec<f64> {
        let (mut scores, counted) = (Vec::with_capacity(classes * block.rows), self.doubts.incomputable);
        scores.resize((classes - functions.len()) * block.rows, 0.0);
        for linear in functions {
            // Each function finds the same gaps.
            self.doubts.incomputable = counted;
            scores.extend(self.fitted(block, linear).hi);
        }
        scores
    }

    /// Writes the coded columns, less their `means`, into the first rows of `target`.
    pub fn columns(&self, block: &Block<'_>, means: &Doubles, target: &mut Mat<f64>) {
        let mut dense = block.design.dense.iter().zip(&self.coding.dense).peekable();
        for column in 0..self.coding.names.len() {
            let target = &mut target.col_as_slice_mut(column)[..block.rows];
            match dense.next_if(|&(_, &place)| place == column) {
                Some((numeric, _)) => {
                    kernel::shift_rounded(target, block.value(numeric.value), means.hi[column].into())
                }
                None => target.fill(0.0 - means.hi[column]),
            }
        }
        self.for_each_sparse(block, |row, column, value| target[(row, column)] += value.0);
    }

    /// Appends the coded columns to `results`, with NaN throughout a row that has a gap.
    pub fn append_columns(&mut self, block: &Block<'_>, results: &mut [Vec<f64>]) {
        let (first, mut probe) = (results.first().map_or(0, Vec::len), vec![0.0; block.rows]);
        for (numeric, &column) in block.design.dense.iter().zip(&self.coding.dense) {
            results[column].extend_from_slice(block.value(numeric.value).hi);
        }
        results.iter_mut().for_each(|column| column.resize(first + block.rows, 0.0));
        self.for_each_sparse(block, |row, column, value| results[column][first + row] += value.0);
        for numeric in block
            .design
            .dense
            .iter()
            .chain(block.design.families.iter().filter_map(|family| family.multiplier.as_ref()))
        {
            // Zero times what is not finite is NaN.
            kernel::add_scaled_rounded(&mut probe, 0.0, block.value(numeric.value).hi);
        }
        for row in self.mark_gaps(&probe) {
            results.iter_mut().for_each(|column| column[first + row] = f64::NAN);
        }
    }
}

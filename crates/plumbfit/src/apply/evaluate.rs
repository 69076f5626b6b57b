//! A block's rows as coded columns, and their fitted values.

use faer::Mat;

use super::doubts::Doubts;
use crate::{
    Unseen,
    coding::Coding,
    design::Block,
    double::{Double, Doubles},
    kernel,
    solve::Linear,
    source::Labels,
};

/// What one cell of a family means to the model.
struct Meaning {
    /// The coded columns that it fills, with their shares.
    columns: Vec<(usize, f64)>,
    is_unseen: bool,
}

/// Evaluates the blocks of one part. Each must be shown to [`Self::see`] first.
pub struct Evaluator<'a> {
    coding: &'a Coding,
    unseen: Unseen,
    /// By family and cell, as they are met.
    meanings: Vec<Vec<Option<Meaning>>>,
    /// The families and cells that have one.
    met: Vec<(usize, u32)>,
    /// The rows of the last block that have no result, each with whether an unseen level is why.
    gaps: Vec<Option<bool>>,
    pub doubts: Doubts,
}

impl<'a> Evaluator<'a> {
    pub fn new(coding: &'a Coding, unseen: Unseen) -> Self {
        Self { coding, unseen, meanings: Vec::new(), met: Vec::new(), gaps: Vec::new(), doubts: Doubts::default() }
    }

    /// Goes on with another group's coding.
    pub fn switch(&mut self, coding: &'a Coding) {
        if !std::ptr::eq(coding, self.coding) {
            self.coding = coding;
            self.met.drain(..).for_each(|(family, cell)| self.meanings[family][cell as usize] = None);
        }
    }

    /// Looks up the cells that are new in `block`.
    pub fn see(&mut self, block: &Block<'_>) {
        self.meanings.resize_with(block.design.families.len(), Vec::new);
        self.gaps.clear();
        self.gaps.resize(block.rows, None);
        for (index, family) in block.design.families.iter().enumerate() {
            for (row, &cell) in block.cells(family.grouping).iter().enumerate() {
                if cell != Labels::MISSING && self.meaning(index, cell).is_none() {
                    self.look_up(block, index, cell);
                }
                match self.meaning(index, cell) {
                    None => self.gaps[row] = Some(false),
                    Some(Meaning { is_unseen: true, .. }) => self.gaps[row] = self.gaps[row].or(Some(true)),
                    Some(_) => {}
                }
            }
        }
        self.doubts.unseen_rows += self.gaps.iter().filter(|&&gap| gap == Some(true)).count() as u64;
        if self.unseen == Unseen::Average {
            self.gaps.iter_mut().for_each(|gap| *gap = gap.filter(|&is_unseen| !is_unseen));
        }
    }

    fn meaning(&self, family: usize, cell: u32) -> Option<&Meaning> {
        self.meanings[family].get(cell as usize)?.as_ref()
    }

    fn look_up(&mut self, block: &Block<'_>, family: usize, cell: u32) {
        let (grouping, coding) = (block.design.families[family].grouping, self.coding);
        let key = block.key(grouping, cell);
        let mut is_unseen = false;
        for (&factor, level) in block.design.groupings[grouping]
            .iter()
            .zip(&key)
            .filter(|&(&factor, level)| !coding.levels[factor].contains_key(level))
        {
            self.doubts.meet_unseen(factor, level.clone());
            is_unseen = true;
        }
        let columns = if is_unseen && self.unseen == Unseen::Empty { Vec::new() } else { coding.columns(family, &key) };
        let meanings = &mut self.meanings[family];
        meanings.resize_with(meanings.len().max(cell as usize + 1), || None);
        meanings[cell as usize] = Some(Meaning { columns, is_unseen });
        self.met.push((family, cell));
    }

    /// Visits the row, the coded column and the value of each entry that the block's cells fill.
    #[inline]
    pub fn for_each_sparse(&self, block: &Block<'_>, mut visit: impl FnMut(usize, usize, Double)) {
        for (index, family) in block.design.families.iter().enumerate() {
            let multipliers = family.multiplier.as_ref().map(|multiplier| block.value(multiplier.value));
            for (row, &cell) in block.cells(family.grouping).iter().enumerate() {
                for &(column, share) in self.meaning(index, cell).map_or(&[][..], |meaning| &meaning.columns) {
                    visit(
                        row,
                        column,
                        multipliers
                            .map_or(Double::from(share), |multipliers| multipliers.get(row) * Double::from(share)),
                    );
                }
            }
        }
    }

    /// Gives NaN to the rows that have no result or, by `is_sound`, a bad one, and counts them.
    fn mark_gaps(&mut self, mut is_sound: impl FnMut(usize) -> bool) -> impl Iterator<Item = usize> {
        self.gaps
            .iter_mut()
            .enumerate()
            .for_each(|(row, gap)| *gap = gap.or_else(|| (!is_sound(row)).then_some(false)));
        self.doubts.incomputable += self.gaps.iter().filter(|&&gap| gap == Some(false)).count() as u64;
        self.gaps.iter().enumerate().filter_map(|(row, gap)| gap.map(|_| row))
    }

    /// NaN for a row that has none.
    pub fn fitted(&mut self, block: &Block<'_>, linear: &Linear) -> Doubles {
        let mut fitted = Doubles { hi: vec![linear.intercept.0; block.rows], lo: vec![linear.intercept.1; block.rows] };
        for (numeric, &column) in block.design.dense.iter().zip(&self.coding.dense) {
            kernel::add_scaled(fitted.all_mut(), linear.slopes.get(column), block.value(numeric.value));
        }
        self.for_each_sparse(block, |row, column, value| {
            let slope = linear.slopes.get(column);
            fitted.set(row, fitted.get(row) + if value == Double::ONE { slope } else { slope * value });
        });
        // A missing multiplier spoils its row even where the cell is the reference, which fills no column.
        for multiplier in block.design.families.iter().filter_map(|family| family.multiplier.as_ref()) {
            kernel::add_scaled_rounded(&mut fitted.hi, 0.0, block.value(multiplier.value).hi);
        }
        let gaps: Vec<usize> = self.mark_gaps(|row| fitted.hi[row].is_finite()).collect();
        gaps.into_iter().for_each(|row| fitted.hi[row] = f64::NAN);
        fitted
    }

    /// Row by row, the value for each of `classes`. If one `functions` is lacking, the first class has zero.
    pub fn scores(&mut self, block: &Block<'_>, functions: &[Linear], classes: usize) -> Vec<f64> {
        let (mut scores, counted) = (vec![0.0; block.rows * classes], self.doubts.incomputable);
        for (class, linear) in (classes - functions.len()..).zip(functions) {
            // Each function finds the same gaps.
            self.doubts.incomputable = counted;
            scores
                .chunks_mut(classes)
                .zip(self.fitted(block, linear).hi)
                .for_each(|(scores, score)| scores[class] = score);
        }
        scores
    }

    /// Writes the coded columns, less their `means`, into the first rows of `target`.
    pub fn columns(&self, block: &Block<'_>, means: &Doubles, target: &mut Mat<f64>) {
        let mut dense = block.design.dense.iter().zip(&self.coding.dense).peekable();
        for column in 0..self.coding.names.len() {
            let target = &mut target.col_as_slice_mut(column)[..block.rows];
            match dense.next_if(|&(_, &place)| place == column) {
                Some((numeric, _)) => kernel::shift_rounded(target, block.value(numeric.value), means.hi[column]),
                None => target.fill(0.0 - means.hi[column]),
            }
        }
        self.for_each_sparse(block, |row, column, value| target[(row, column)] += value.0);
    }

    /// The same without means, and with NaN throughout a row that has a gap.
    pub fn whole_rows(&mut self, block: &Block<'_>) -> Mat<f64> {
        let mut columns = Mat::zeros(block.rows, self.coding.names.len());
        self.columns(block, &Doubles::zeros(columns.ncols()), &mut columns);
        let mut poison = vec![0.0; block.rows];
        for numeric in block
            .design
            .dense
            .iter()
            .chain(block.design.families.iter().filter_map(|family| family.multiplier.as_ref()))
        {
            kernel::add_scaled_rounded(&mut poison, 0.0, block.value(numeric.value).hi);
        }
        self.mark_gaps(|row| poison[row] == 0.0).for_each(|row| columns.row_mut(row).fill(f64::NAN));
        columns
    }
}

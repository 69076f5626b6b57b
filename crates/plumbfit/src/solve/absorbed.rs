//! Least squares beside a factor of many levels, in time and memory that grow with their number, not its square.
//!
//! No row has two levels, so their block of XᵀX is diagonal. Centring the other columns within each
//! level eliminates it, and leaves those columns their slopes and variances (Frisch and Waugh, 1933).

use std::ops::Range;

use faer::{Col, Mat};

use super::{
    Linear, Products, Solution,
    products::place,
    root::{DIRECT, power_iteration},
};
use crate::{
    Control, Result,
    coding::Coding,
    design::Design,
    double::{Double, Doubles},
    kernel,
    summary::Summary,
};

/// The levels must outnumber the other columns by this much, since each costs the square of those in double-double.
const LEVELS_PER_COLUMN: usize = 3;

#[derive(Clone)]
struct Level {
    weight: Double,
    /// Its means of the other columns and the response, less those of all rows.
    offsets: Doubles,
}

/// The solution of a design with an intercept, in which no column depends on others.
pub struct Absorbed {
    /// The factor's columns.
    columns: Range<usize>,
    /// The reference, and then one for each of `columns`.
    levels: Vec<Level>,
    /// Of the other columns and the response, about the means of all rows.
    pub overall: Products,
    /// The same, about each level's means.
    within: Products,
    /// Of `within`.
    pub solution: Solution,
}

impl Absorbed {
    /// It is `None` if the design has no such factor, or a dependent column.
    pub fn new(design: &Design, summary: &Summary, coding: &Coding, control: Control<'_>) -> Result<Option<Self>> {
        let is_plain = |&family: &usize| {
            let (columns, grouping) = (coding.term_of(family), design.families[family].grouping);
            design.families[family].multiplier.is_none()
                && design.groupings[grouping].len() == 1
                && coding.levels[design.groupings[grouping][0]].len() == columns.len() + 1
                && summary.cells[grouping].len() == columns.len() + 1
                && columns.len() > DIRECT.max(LEVELS_PER_COLUMN * (coding.names.len() - columns.len()))
        };
        let Some(family) = (0..design.families.len()).find(is_plain).filter(|_| design.intercept) else {
            return Ok(None);
        };
        let columns = coding.term_of(family);
        let overall = Products::without(design, summary, coding, &columns)?;
        let Some(levels) = levels(design, summary, coding, family, &overall) else { return Ok(None) };
        let mut within = overall.clone();
        for level in &levels {
            control.carry_on()?;
            within.add_outer(-level.weight, &level.offsets);
        }
        let solution = Solution::new(&within, control)?;
        Ok(solution.dependent.is_empty().then_some(Self { columns, levels, overall, within, solution }))
    }

    /// See [`Solution::survives_rounding`].
    pub fn survives_rounding(&self) -> bool {
        self.solution.survives_rounding(&self.within)
    }

    /// A value for each coded column, from those of the other columns and of the levels but the reference.
    fn merge<T>(&self, others: impl Iterator<Item = T>, levels: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        let mut all: Vec<T> = others.collect();
        all.splice(self.columns.start..self.columns.start, levels);
        all.into_iter()
    }

    pub fn linear(&self) -> Linear {
        let (slopes, size) = (&self.solution.responses[0].slopes, self.overall.size);
        let height = |level: &Level| level.offsets.get(size) - kernel::dot(slopes.all(), level.offsets.slice(0, size));
        let reference = height(&self.levels[0]);
        Linear {
            intercept: self.overall.linear(0, slopes.clone()).intercept + reference,
            slopes: self.merge(slopes.iter(), self.levels[1..].iter().map(|level| height(level) - reference)).collect(),
        }
    }

    /// Of the intercept and then of each slope, in units of the noise.
    pub fn variances(&self) -> Vec<f64> {
        let (root, reference) = (&self.solution.root, &self.levels[0]);
        let from_reference = |factor: Double, point: &Doubles| {
            let gaps = reference.offsets.iter().zip(point.iter()).map(|(offset, at)| offset + factor * at);
            let image = root.times(gaps.take(self.overall.size)).hi;
            reference.weight.0.recip() + kernel::dot_rounded(&image, &image)
        };
        let of_levels =
            self.levels[1..].iter().map(|level| level.weight.0.recip() + from_reference(-Double::ONE, &level.offsets));
        let slopes = self.merge(root.variances.iter().copied(), of_levels);
        [from_reference(Double::ONE, &self.overall.means)].into_iter().chain(slopes).collect()
    }

    /// Each coded column's sum of squares about its mean.
    pub fn squares(&self) -> Vec<f64> {
        let total = self.overall.weight;
        let of_levels = self.levels[1..].iter().map(|level| (level.weight * (total - level.weight) / total).0);
        self.merge((0..self.overall.size).map(|column| self.overall.square(column)), of_levels).collect()
    }

    /// See [`super::Root::condition_number`].
    pub fn condition_number(&self) -> f64 {
        let (size, lengths) = (self.overall.size, self.squares().into_iter().map(f64::sqrt).collect::<Vec<_>>());
        let offsets = Mat::from_fn(self.levels.len(), size, |level, column| self.levels[level].offsets.hi[column]);
        let weights: Col<f64> = self.levels.iter().map(|level| level.weight.0).collect();
        let gram = self.overall.scaled(&self.solution.kept, &vec![1.0; size]);
        // Applies `map` to the other columns' part of x and to the levels', with a zero for the reference, between two scalings.
        let scaled = |x: &Col<f64>, power: i32, map: &dyn Fn(Col<f64>, Col<f64>) -> [Col<f64>; 2]| -> Col<f64> {
            let at = |column: usize| x[column] * lengths[column].powi(power);
            let others = (0..lengths.len()).filter(|column| !self.columns.contains(column)).map(at).collect();
            let [others, levels] = map(others, [0.0].into_iter().chain(self.columns.clone().map(at)).collect());
            let all = self.merge(others.iter(), levels.iter().skip(1));
            all.zip(&lengths).map(|(value, length)| value * length.powi(power)).collect()
        };
        let times = |others: Col<f64>, levels: Col<f64>| {
            let weighed = weights.as_diagonal() * &levels;
            let (mean, along) = (weighed.sum() / self.overall.weight.0, &offsets * &others);
            let of_levels = Col::from_fn(levels.nrows(), |at| weights[at] * (along[at] + levels[at] - mean));
            [&gram * &others + offsets.transpose() * weighed, of_levels]
        };
        let solve = |others: Col<f64>, mut levels: Col<f64>| {
            levels[0] = -levels.sum();
            let slopes = self.solution.root.solve((others - offsets.transpose() * &levels).iter().copied()).0;
            let along = &offsets * &slopes;
            let height = |at: usize| levels[at] / weights[at] - along[at];
            [slopes, Col::from_fn(levels.nrows(), |at| height(at) - height(0))]
        };
        let greatest = power_iteration(lengths.len(), |x| scaled(x, -1, &times));
        (greatest * power_iteration(lengths.len(), |x| scaled(x, 1, &solve))).sqrt()
    }
}

/// It is `None` unless each level of the `family` has rows.
fn levels(
    design: &Design,
    summary: &Summary,
    coding: &Coding,
    family: usize,
    overall: &Products,
) -> Option<Vec<Level>> {
    let (columns, width) = (coding.term_of(family), overall.means.len());
    let (grouping, mut means) = (design.families[family].grouping, overall.means.clone());
    let known = &coding.levels[design.groupings[grouping][0]];
    let ranks: Vec<usize> =
        summary.cells[grouping].keys().map(|key| known.get_index_of(&key[0])).collect::<Option<_>>()?;
    let mut levels = vec![Level { weight: Double::ZERO, offsets: Doubles::zeros(width) }; ranks.len()];

    // The offsets begin as sums, in which the dense columns are shifted.
    let slots = coding.dense.iter().filter_map(|&column| place(column, &columns)).chain(overall.responses());
    for (slot, column) in (1..).zip(slots) {
        means.set(column, summary.dense.get(slot, 0) / overall.weight);
        for (cell, &rank) in ranks.iter().enumerate() {
            levels[rank].offsets.set(column, summary.with_dense(family, cell).get(slot));
        }
    }
    let places = |other: usize| -> Vec<Option<usize>> {
        let keys = summary.cells[design.families[other].grouping].keys();
        keys.map(|key| place(coding.column(other, key)?, &columns)).collect()
    };
    let places: Vec<_> = (0..design.families.len()).map(places).collect();
    summary.for_each_pair(design, |first, second, sum| {
        let ((ours, cell), (other, theirs)) = if first.0 == family { (first, second) } else { (second, first) };
        match places[other][theirs] {
            _ if ours != family => {}
            Some(column) => levels[ranks[cell]].offsets.set(column, sum),
            None if other == family => levels[ranks[cell]].weight = sum,
            None => {}
        }
    });
    for Level { weight, offsets } in &mut levels {
        *offsets = offsets.iter().zip(means.iter()).map(|(sum, mean)| sum / *weight - mean).collect();
    }
    levels.iter().all(|level| level.weight.0 > 0.0).then_some(levels)
}

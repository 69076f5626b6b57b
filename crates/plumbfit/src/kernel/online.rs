//! The loops that go through rows one at a time.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{
    Chunk,
    lanes::{Isa, Lanes, each},
};

/// How many rows ahead memory is asked for. Shuffled rows come from all over it.
const AHEAD: usize = 6;

/// Rows that are evaluated and then added go in runs this short, so that the next arrive from memory meanwhile.
pub const RUN: usize = 16;

pub fn runs(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(RUN).map(move |start| start..rows.end.min(start + RUN))
}

/// A linear function of the columns.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Function {
    /// Its value where all columns are zero.
    pub intercept: f64,
    /// One for each column.
    pub slopes: Vec<f64>,
}

/// One column's part in a step. The three lie together, since a sparse row reads them at random.
#[derive(Debug, Clone, Copy, Default)]
pub struct Coordinate {
    pub slope: f64,
    /// How far it moves per unit of gradient.
    pub gain: f32,
    /// The share by which a penalty shrinks it at each step that has it, per unit of rate.
    pub decay: f32,
}

/// A linear function of centred columns, and how it moves.
#[derive(Debug, Clone, Default)]
pub struct Stepper {
    /// Its value at the centres, and that value's gain: 1, or 0 without an intercept.
    pub level: f64,
    pub level_gain: f64,
    /// Of the dense columns.
    pub centres: Vec<f64>,
    pub slopes: Vec<f64>,
    pub gains: Vec<f64>,
    pub decays: Vec<f64>,
    pub sparse: Vec<Coordinate>,
}

impl Stepper {
    /// `gains` and `decays` are for all columns, and `centres` for the dense ones.
    pub fn new(start: &Function, centres: Vec<f64>, gains: &[f64], decays: &[f64], has_intercept: bool) -> Self {
        let dense = centres.len();
        let slope = |column: usize| start.slopes.get(column).copied().unwrap_or(0.0);
        let slopes: Vec<f64> = (0..dense).map(slope).collect();
        Self {
            level: start.intercept + super::dot_rounded(&slopes, &centres),
            level_gain: f64::from(has_intercept),
            sparse: (dense..gains.len())
                .map(|column| Coordinate {
                    slope: slope(column),
                    gain: gains[column].min(1e38) as f32,
                    decay: decays[column].min(1e38) as f32,
                })
                .collect(),
            gains: gains[..dense].to_vec(),
            decays: decays[..dense].to_vec(),
            centres,
            slopes,
        }
    }

    /// One that is only evaluated or added to. A point is the level, and then the slopes.
    pub fn at(point: &[f64], centres: Vec<f64>, has_intercept: bool) -> Self {
        let (function, zeros) = (Function { intercept: 0.0, slopes: point[1..].to_vec() }, vec![0.0; point.len() - 1]);
        Self { level: point[0], ..Self::new(&function, centres, &zeros, &zeros, has_intercept) }
    }

    pub fn point(&self) -> Vec<f64> {
        [self.level].into_iter().chain(self.function().slopes).collect()
    }

    pub fn function(&self) -> Function {
        let slopes = self.slopes.iter().copied().chain(self.sparse.iter().map(|coordinate| coordinate.slope)).collect();
        Function { intercept: self.level - super::dot_rounded(&self.slopes, &self.centres), slopes }
    }

    /// The function's value at a row, and how far a step of 1 would move that value.
    #[inline(always)]
    fn read<S: Isa>(&self, simd: S, chunk: &Chunk<'_>, row: usize) -> (f64, f64) {
        let (x, zero) = (chunk.dense(row), Lanes::splat(simd, 0.0));
        let (centres, slopes, gains) = (&self.centres[..x.len()], &self.slopes[..x.len()], &self.gains[..x.len()]);
        let (mut value, mut reach) = ([zero; 2], [zero; 2]);
        each!(simd, x.len(), |at| {
            let centred = at.read(x) - at.read(centres);
            value = [value[1], centred.mul_add(at.read(slopes), value[0])];
            reach = [reach[1], (centred * centred).mul_add(at.read(gains), reach[0])];
        });
        let (mut value, mut reach) =
            (self.level + (value[0] + value[1]).total(), self.level_gain + (reach[0] + reach[1]).total());
        for (column, x) in chunk.entries(row) {
            let coordinate = self.sparse[column];
            (value, reach) = (value + x * coordinate.slope, reach + x * x * f64::from(coordinate.gain));
        }
        (value, reach)
    }

    /// Moves by `step` along the row, and shrinks by `rate` times the decays.
    #[inline(always)]
    fn advance<S: Isa>(&mut self, simd: S, chunk: &Chunk<'_>, row: usize, step: f64, rate: f64) {
        let x = chunk.dense(row);
        let (centres, slopes, gains, decays) =
            (&self.centres[..x.len()], &mut self.slopes[..x.len()], &self.gains[..x.len()], &self.decays[..x.len()]);
        let (one, steps, rates) = (Lanes::splat(simd, 1.0), Lanes::splat(simd, step), Lanes::splat(simd, rate));
        each!(simd, x.len(), |at| {
            let kept = one - Lanes(simd, simd.min_f64s((rates * at.read(decays)).1, one.1));
            at.write(slopes, ((at.read(x) - at.read(centres)) * at.read(gains)).mul_add(steps, at.read(slopes) * kept));
        });
        self.level += step * self.level_gain;
        for (column, x) in chunk.entries(row) {
            let coordinate = &mut self.sparse[column];
            let shrink = rate * f64::from(coordinate.decay);
            coordinate.slope +=
                step * x * f64::from(coordinate.gain) - coordinate.slope * if shrink < 1.0 { shrink } else { 1.0 };
        }
    }
}

#[inline(always)]
fn prefetch<S: Isa>(simd: S, chunk: &Chunk<'_>, order: &[u32], at: usize) {
    if let Some(&row) = order.get(at + 2 * AHEAD) {
        simd.prefetch(chunk.starts.as_ptr().wrapping_add(row as usize));
        simd.prefetch(chunk.targets.as_ptr().wrapping_add(row as usize));
        simd.prefetch(chunk.weights.as_ptr().wrapping_add(row as usize));
    }
    if let Some(&row) = order.get(at + AHEAD) {
        let (dense, span) = (row as usize * chunk.width, chunk.span(row as usize));
        (dense..dense + chunk.width + 7).step_by(8).for_each(|at| simd.prefetch(chunk.dense.as_ptr().wrapping_add(at)));
        for at in (span.start..span.end + 7).step_by(8) {
            simd.prefetch(chunk.values.as_ptr().wrapping_add(at));
            simd.prefetch(chunk.columns.as_ptr().wrapping_add(at));
        }
    }
}

kernel! {
    /// The Widrow-Hoff rule over the rows in `order`, in batches. An `implicit` step takes its
    /// gradient where it ends, and so cannot overshoot however long the row is.
    pub fn descend(simd: S, stepper: &mut Stepper, chunk: &Chunk<'_>, order: &[u32], batch: usize, rate: f64, implicit: bool) {
        let mut steps = vec![0.0; batch.min(order.len())];
        for (first, rows) in (0..).step_by(batch).zip(order.chunks(batch)) {
            for ((at, &row), step) in (first..).zip(rows).zip(&mut steps) {
                prefetch(simd, chunk, order, at);
                let ((value, reach), rate) = (stepper.read(simd, chunk, row as usize), rate * chunk.weight(row as usize));
                *step = (chunk.targets[row as usize] - value) * if implicit { rate / (1.0 + rate * reach) } else { rate };
            }
            for (&row, &step) in rows.iter().zip(&steps) {
                stepper.advance(simd, chunk, row as usize, step, rate * chunk.weight(row as usize));
            }
        }
    }
}

kernel! {
    /// The perceptron rule for one `class` against the rest. Each update is also added to `history`
    /// times the number of rows seen before it, from `seen` on, and its row is put in `mistakes`.
    pub fn correct(simd: S, steppers: [&mut Stepper; 2], chunk: &Chunk<'_>, order: &[u32], class: f64, seen: f64, mistakes: &mut Vec<u32>) {
        let [stepper, history] = steppers;
        for (at, &row) in order.iter().enumerate() {
            prefetch(simd, chunk, order, at);
            let step = chunk.weight(row as usize) * if chunk.targets[row as usize] == class { 1.0 } else { -1.0 };
            if step * stepper.read(simd, chunk, row as usize).0 <= 0.0 && step != 0.0 {
                stepper.advance(simd, chunk, row as usize, step, 0.0);
                history.advance(simd, chunk, row as usize, step * (seen + at as f64), 0.0);
                mistakes.push(row);
            }
        }
    }
}

kernel! {
    /// Puts each row's value in `values`.
    pub fn evaluate(simd: S, stepper: &Stepper, chunk: &Chunk<'_>, rows: Range<usize>, values: &mut [f64]) {
        for (row, value) in rows.zip(values) {
            let ahead = (row + 2 * AHEAD) * chunk.width;
            (ahead..ahead + chunk.width).step_by(8).for_each(|at| simd.prefetch(chunk.dense.as_ptr().wrapping_add(at)));
            *value = stepper.read(simd, chunk, row).0;
        }
    }
}

kernel! {
    /// Adds each row's centred values times its step to the slopes, and the steps to the level.
    pub fn add_rows(simd: S, sums: &mut Stepper, chunk: &Chunk<'_>, rows: Range<usize>, steps: &[f64]) {
        let (centres, slopes) = (&sums.centres[..chunk.width], &mut sums.slopes[..chunk.width]);
        // Four rows to a store. Past the end the last row stands in, with a step of zero.
        for first in rows.clone().step_by(4) {
            let row = |ahead: usize| chunk.dense((first + ahead).min(rows.end - 1));
            let step = |ahead: usize| if first + ahead < rows.end { steps[first + ahead - rows.start] } else { 0.0 };
            let (x, steps) = ([row(0), row(1), row(2), row(3)], [step(0), step(1), step(2), step(3)]);
            each!(simd, chunk.width, |at| {
                let (centre, mut sum) = (at.read(centres), at.read(slopes));
                for (x, step) in x.into_iter().zip(steps) {
                    sum = (at.read(x) - centre).mul_add(Lanes::splat(simd, step), sum);
                }
                at.write(slopes, sum);
            });
        }
        for (row, &step) in rows.zip(steps) {
            sums.level += step * sums.level_gain;
            chunk.entries(row).for_each(|(column, x)| sums.sparse[column].slope += step * x);
        }
    }
}

/// Asks for what the next row's entries will need of `table`, which has `count` numbers for each sparse column.
#[inline(always)]
fn prefetch_entries<S: Isa>(simd: S, table: &[f64], count: usize, chunk: &Chunk<'_>, row: usize) {
    for &column in &chunk.columns[chunk.span((row + 1).min(chunk.len() - 1))] {
        let first = column as usize * count;
        (first..first + count).step_by(8).for_each(|at| simd.prefetch(table.as_ptr().wrapping_add(at)));
    }
}

kernel! {
    /// Adds each entry of the row, times its column's stretch of `table`, to `sums`.
    pub fn gather_entries(simd: S, sums: &mut [f64], table: &[f64], chunk: &Chunk<'_>, row: usize) {
        let count = sums.len();
        prefetch_entries(simd, table, count, chunk, row);
        each!(simd, count, |at| {
            let mut sum = at.read(sums);
            for (column, x) in chunk.entries(row) {
                sum = at.read(&table[column * count..][..count]).mul_add(Lanes::splat(simd, x), sum);
            }
            at.write(sums, sum);
        });
    }
}

kernel! {
    /// Adds each entry of the row, times `steps`, to its column's stretch of `table`.
    pub fn scatter_entries(simd: S, table: &mut [f64], steps: &[f64], chunk: &Chunk<'_>, row: usize) {
        prefetch_entries(simd, table, steps.len(), chunk, row);
        each!(simd, steps.len(), |at| {
            let step = at.read(steps);
            for (column, x) in chunk.entries(row) {
                let sums = &mut table[column * steps.len()..][..steps.len()];
                at.write(sums, step.mul_add(Lanes::splat(simd, x), at.read(sums)));
            }
        });
    }
}

kernel! {
    /// Adds the weighted dense values less their `shifts`, and the squares of those.
    pub fn add_moments(simd: S, chunk: &Chunk<'_>, rows: Range<usize>, shifts: &[f64], sums: &mut [f64], squares: &mut [f64]) {
        let (shifts, sums, squares) = (&shifts[..chunk.width], &mut sums[..chunk.width], &mut squares[..chunk.width]);
        for row in rows {
            let (x, weight, ahead) = (chunk.dense(row), Lanes::splat(simd, chunk.weight(row)), (row + AHEAD) * chunk.width);
            (ahead..ahead + chunk.width).step_by(8).for_each(|at| simd.prefetch(chunk.dense.as_ptr().wrapping_add(at)));
            each!(simd, x.len(), |at| {
                let shifted = at.read(x) - at.read(shifts);
                at.write(sums, shifted.mul_add(weight, at.read(sums)));
                at.write(squares, (shifted * shifted).mul_add(weight, at.read(squares)));
            });
        }
    }
}

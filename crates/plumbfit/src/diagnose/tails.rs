//! What is kept of any number of rows, in bounded memory: the highest by some score, and a histogram.

use crate::distribution;

/// The items with the highest scores. Of equals, the earlier stays.
pub struct Highest<T> {
    most: usize,
    /// No item at or below this can stay.
    pub floor: f64,
    pub items: Vec<(f64, T)>,
}

impl<T> Highest<T> {
    pub fn new(most: usize, floor: f64) -> Self {
        Self { most, floor, items: Vec::new() }
    }

    #[inline]
    pub fn offer(&mut self, score: f64, item: impl FnOnce() -> T) {
        if score > self.floor {
            self.items.push((score, item()));
            if self.items.len() >= 2 * self.most {
                self.thin();
            }
        }
    }

    /// Sorts them, the highest first, and drops those that cannot stay.
    pub fn thin(&mut self) {
        self.items.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.items.truncate(self.most);
        self.floor = self.items.get(self.most - 1).map_or(self.floor, |&(score, _)| score);
    }
}

/// Each doubling of 1 + |z| has 2⁸ bins, so a bin is found from the bits of that number.
const SHIFT: u32 = 52 - 8;
const FIRST: u64 = 1_f64.to_bits() >> SHIFT;

/// The counts of negative and of other values, by their size.
#[derive(Default)]
pub struct Histogram([Vec<f64>; 2]);

impl Histogram {
    #[inline]
    pub fn count(&mut self, value: f64, count: f64) {
        if value.is_finite() {
            let (bins, bin) = (
                &mut self.0[usize::from(value >= 0.0)],
                (((1.0 + value.abs().min(1e12)).to_bits() >> SHIFT) - FIRST) as usize,
            );
            if bin >= bins.len() {
                bins.resize(bin + 1, 0.0);
            }
            bins[bin] += count;
        }
    }

    pub fn add(&mut self, other: &Self) {
        for (bins, more) in self.0.iter_mut().zip(&other.0) {
            bins.resize(bins.len().max(more.len()), 0.0);
            crate::kernel::add_scaled_rounded(bins, 1.0, more);
        }
    }

    /// For some hundreds of ranks, with all of the outermost: the normal quantile, and the value.
    pub fn quantiles(&self) -> Vec<[f64; 2]> {
        let size = |bin: usize| f64::from_bits((bin as u64 + FIRST) << SHIFT | 1 << (SHIFT - 1)) - 1.0;
        let negative = self.0[0].iter().enumerate().rev().map(|(bin, &count)| (-size(bin), count));
        let bins = negative.chain(self.0[1].iter().enumerate().map(|(bin, &count)| (size(bin), count)));
        let running = |total: &mut f64, (value, count): (f64, f64)| {
            *total += count;
            Some((value, *total))
        };
        let cumulative: Vec<(f64, f64)> = bins.scan(0.0, running).collect();
        let rows = cumulative.last().map_or(0.0, |&(_, total)| total);
        // From either end, steps of one row, and then of a fixed share of the rank.
        let outer =
            std::iter::successors(Some(1.0_f64), |rank| Some(rank + (0.04 * rank).min(rows / 300.0).floor().max(1.0)));
        let mut ranks: Vec<f64> =
            outer.take_while(|&rank| 2.0 * rank <= rows + 1.0).flat_map(|rank| [rank, rows + 1.0 - rank]).collect();
        ranks.sort_by(f64::total_cmp);
        ranks.dedup();
        let point = |rank: f64| {
            let lean = (2.0 * rank - 1.0) / rows - 1.0;
            let normal = if lean.abs() < 1e-9 {
                0.0
            } else {
                distribution::t_critical(lean.abs(), f64::INFINITY).copysign(lean)
            };
            [normal, cumulative[cumulative.partition_point(|&(_, total)| total < rank).min(cumulative.len() - 1)].0]
        };
        ranks.into_iter().map(point).collect()
    }
}

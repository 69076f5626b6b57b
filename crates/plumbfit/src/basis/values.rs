//! What a basis may learn about its column.

use serde::{Deserialize, Serialize};

use super::Needs;
use crate::double::{Double, Doubles, sortable, unsortable};

/// Quantiles are exact up to this many rows, and come from a seeded sample of this many beyond.
const SAMPLE: usize = 1_000_000;

/// The non-missing values of a column, each as often as its frequency says.
#[derive(Debug, Clone, Default)]
pub struct Values {
    /// How many there are.
    pub count: f64,
    /// Their mean.
    pub mean: f64,
    /// Their standard deviation, with divisor `count` − 1.
    pub sd: f64,
    /// The least and the greatest.
    pub range: [f64; 2],
    /// How many rows are missing.
    pub(crate) missing: u64,
    /// Sorted values, each with the count up to and including it.
    sorted: Vec<(f64, f64)>,
}

impl Values {
    /// The quantile for a `share` from 0 to 1, interpolated as R's default is. It is NaN without [`Needs::Quantiles`].
    pub fn quantile(&self, share: f64) -> f64 {
        let Some(&(greatest, total)) = self.sorted.last() else { return f64::NAN };
        let ranked = |rank: f64| {
            self.sorted
                .get(self.sorted.partition_point(|&(_, count)| count <= rank))
                .map_or(greatest, |&(value, _)| value)
        };
        let rank = (total - 1.0) * share;
        let (below, above) = (ranked(rank.floor()), ranked(rank.floor() + 1.0));
        below + rank.fract() * (above - below)
    }

    /// The range, or an error for the user if it is one point.
    pub fn proper_range(&self) -> Result<[f64; 2], String> {
        if self.range[0] < self.range[1] {
            Ok(self.range)
        } else {
            Err("its column has the same value in every row".into())
        }
    }
}

/// [`Values`], as they are collected.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Gatherer {
    needs: Needs,
    /// The sums of the powers 0, 1 and 2 of the values less `center`.
    moments: Doubles,
    center: f64,
    range: [f64; 2],
    missing: u64,
    /// Each value with its count and its row's random draw. The lowest draws stay, so the order of merging does not matter.
    sample: Vec<(f64, f64, u64)>,
    /// No higher draw can stay.
    highest: u64,
    sampled_from: u64,
}

impl Gatherer {
    pub fn new(needs: Needs) -> Self {
        Self {
            needs,
            moments: Doubles::zeros(3),
            highest: u64::MAX,
            center: 0.0,
            range: [f64::MAX, f64::MIN],
            missing: 0,
            sample: Vec::new(),
            sampled_from: 0,
        }
    }

    /// A draw that leaves enough of so many rows for a sample, unless most of them are missing.
    pub fn ceiling(rows: u64) -> u64 {
        (u64::MAX / rows.max(1)).saturating_mul(2 * SAMPLE as u64)
    }

    /// Whether a ceiling left too few.
    pub fn is_short(&self) -> bool {
        self.needs == Needs::Quantiles && (self.sample.len() as u64) < self.sampled_from.min(SAMPLE as u64)
    }

    fn moments(&self) -> [Double; 3] {
        [0, 1, 2].map(|power| self.moments.get(power))
    }

    pub fn add_block(&mut self, values: &[f64], counts: Option<&[f64]>, draw: impl Fn(usize) -> Option<u64>) {
        let rows =
            values.iter().enumerate().map(|(row, &value)| (value, counts.map_or(1.0, |counts| counts[row]), row));
        let present = rows.filter(|&(value, count, _)| value.is_finite() && count > 0.0);
        let (center, mut moments) = (present.clone().next().map_or(0.0, |(value, ..)| value), [0.0; 3]);
        for (value, count, _) in present.clone() {
            self.sampled_from += 1;
            let deviation = value - center;
            moments = [moments[0] + count, moments[1] + count * deviation, moments[2] + count * deviation * deviation];
            self.range = [self.range[0].min(value), self.range[1].max(value)];
        }
        self.add_moments(center, moments.map(Double::from));
        self.missing += values.iter().filter(|value| value.is_nan()).count() as u64;
        if self.needs == Needs::Quantiles {
            self.sample.extend(present.filter_map(|(value, count, row)| Some((value, count, draw(row)?))));
        }
    }

    fn add_moments(&mut self, center: f64, [count, first, second]: [Double; 3]) {
        let known = self.moments();
        if known[0].0 == 0.0 {
            self.center = center;
        }
        let delta = Double::from(center) - Double::from(self.center);
        let moved = first + delta * count;
        for (power, more) in [count, moved, second + delta * (first + moved)].into_iter().enumerate() {
            self.moments.set(power, known[power] + more);
        }
    }

    pub fn add_part(&mut self, part: Self) {
        self.add_moments(part.center, part.moments());
        self.range = [self.range[0].min(part.range[0]), self.range[1].max(part.range[1])];
        (self.missing, self.sampled_from) = (self.missing + part.missing, self.sampled_from + part.sampled_from);
        self.sample.extend(part.sample.into_iter().filter(|row| row.2 <= self.highest));
        if self.sample.len() > SAMPLE + SAMPLE / 2 {
            self.thin();
        }
    }

    fn thin(&mut self) {
        if self.sample.len() > SAMPLE {
            self.highest = self.sample.select_nth_unstable_by_key(SAMPLE, |row| row.2).1.2;
            self.sample.truncate(SAMPLE);
        }
    }

    pub fn finish(mut self) -> Values {
        self.thin();
        let mut sorted: Vec<(i64, f64)> =
            self.sample.iter().map(|&(value, count, _)| (sortable(value), count)).collect();
        sorted.sort_unstable_by_key(|&(key, _)| key);
        (1..sorted.len()).for_each(|at| sorted[at].1 += sorted[at - 1].1);
        let [count, first, second] = self.moments();
        let (mean, variance) =
            (Double::from(self.center) + first / count, (second - first * first / count).0 / (count.0 - 1.0));
        Values {
            count: count.0,
            mean: mean.0,
            sd: variance.sqrt(),
            range: self.range,
            missing: self.missing,
            sorted: sorted.into_iter().map(|(key, count)| (unsortable(key), count)).collect(),
        }
    }
}

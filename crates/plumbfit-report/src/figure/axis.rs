//! An axis: its range, its scale and its ticks.

use chrono::NaiveDate;
use plotters::coord::{ranged1d::Ranged, types::RangedCoordf64};

use crate::digits::{shortened, significant};

const YEAR: f64 = 365.2425;

#[derive(Debug, Clone)]
pub struct Axis {
    pub label: String,
    /// At its start and its end; for a logarithmic one, their logarithms.
    range: [f64; 2],
    /// The same without a margin.
    tight: [f64; 2],
    scale: Scale,
}

#[derive(Debug, Clone, PartialEq)]
enum Scale {
    Linear,
    Whole,
    Dates,
    Log,
    /// They stand at 0, 1, ...
    Levels(Vec<String>),
}

/// The least and the greatest of the finite `values`.
pub fn extent(values: impl IntoIterator<Item = f64>) -> Option<[f64; 2]> {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite.map(|value| [value; 2]).reduce(|[low, high], [value, _]| [low.min(value), high.max(value)])
}

impl Axis {
    /// It spans all finite `values`, with a margin.
    pub fn around(label: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        let [low, high] = extent(values).unwrap_or([0.0, 1.0]);
        let size = low.abs().max(high.abs());
        let margin = if high - low > 1e-12 * size {
            0.05 * (high - low)
        } else if size > 0.0 {
            0.1 * size
        } else {
            1.0
        };
        let range = [low - margin, high + margin];
        Self { tight: if high - low > margin { [low, high] } else { range }, ..Self::exactly(label, range) }
    }

    pub fn exactly(label: impl Into<String>, range: [f64; 2]) -> Self {
        Self { label: label.into(), range, tight: range, scale: Scale::Linear }
    }

    /// It spans the positive ones of `values`.
    pub fn log(label: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        Self { scale: Scale::Log, ..Self::around(label, values.into_iter().map(f64::log10)) }
    }

    /// Logarithmic if the `values` are positive and span more than two decades.
    pub fn fitting(label: impl Into<String>, values: impl IntoIterator<Item = f64> + Clone) -> Self {
        match extent(values.clone()) {
            Some([low, high]) if low > 0.0 && high > 100.0 * low => Self::log(label, values),
            _ => Self::around(label, values),
        }
    }

    /// The first stands at the top.
    pub fn levels(label: impl Into<String>, names: Vec<String>) -> Self {
        let range = [names.len() as f64 - 0.4, -0.6];
        Self { scale: Scale::Levels(names), ..Self::exactly(label, range) }
    }

    #[must_use]
    pub fn reversed(self) -> Self {
        Self { range: [self.range[1], self.range[0]], tight: [self.tight[1], self.tight[0]], ..self }
    }

    /// Without its margins, for a plot that can label only its ends.
    #[must_use]
    pub fn tightened(self) -> Self {
        Self { range: self.tight, ..self }
    }

    /// With ticks at whole numbers only.
    #[must_use]
    pub fn whole(self) -> Self {
        Self { scale: Scale::Whole, ..self }
    }

    /// With its numbers read as days since 1970, if `are_dates`.
    #[must_use]
    pub fn dated(self, are_dates: bool) -> Self {
        if are_dates && self.range.iter().all(|days| days.abs() < 2e6) {
            Self { scale: Scale::Dates, ..self }
        } else {
            self
        }
    }

    pub fn level_count(&self) -> Option<usize> {
        if let Scale::Levels(names) = &self.scale { Some(names.len()) } else { None }
    }

    /// From 0 at its start to 1 at its end.
    pub fn place(&self, value: f64) -> f64 {
        ((if self.scale == Scale::Log { value.log10() } else { value }) - self.range[0])
            / (self.range[1] - self.range[0])
    }

    /// The value at a place.
    pub fn value(&self, place: f64) -> f64 {
        let value = self.range[0] + place * (self.range[1] - self.range[0]);
        if self.scale == Scale::Log { 10_f64.powf(value) } else { value }
    }

    pub fn ends(&self) -> [f64; 2] {
        [0.0, 1.0].map(|place| self.value(place))
    }

    /// A value in just enough digits to tell it from others along the axis.
    pub fn spell(&self, value: f64) -> String {
        let span = (self.range[1] - self.range[0]).abs();
        let date = NaiveDate::from_epoch_days(value.round() as i32);
        match (&self.scale, date) {
            (Scale::Dates, Some(date)) if span > 3.0 => date.to_string(),
            (Scale::Log, _) => trimmed(significant(value, if span < 0.5 { 4 } else { 2 })),
            _ if value.abs() < 1e-6 * span => "0".into(),
            _ => trimmed(significant(value, (3.0 + (value.abs() / span).log10()).clamp(2.0, 15.0) as usize)),
        }
    }

    /// At most about `most`, each with its place and its label.
    pub fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        let [low, high] = extent(self.range).unwrap_or([0.0, 1.0]);
        // The library's steps lose their digits far from 1, so it is asked in units of the span's decade.
        let nice = |[low, high]: [f64; 2], most: usize| {
            let unit = 10_f64.powf((high - low).log10().floor());
            let points = if unit.is_normal() {
                RangedCoordf64::from(low / unit..high / unit).key_points(most)
            } else {
                Vec::new()
            };
            points.into_iter().map(move |point| point * unit)
        };
        let whole = |range: [f64; 2], most: usize| {
            nice(range, most).filter(|value| (value - value.round()).abs() < 1e-6).map(f64::round)
        };
        let values: Vec<f64> = match &self.scale {
            Scale::Levels(names) => {
                return (0..).zip(names).map(|(at, name)| (self.place(f64::from(at)), shortened(name, 26))).collect();
            }
            Scale::Dates if high - low > 3.0 * YEAR => {
                let years = whole([low, high].map(|days| 1970.0 + days / YEAR), most);
                return years.map(|year| (self.place((year - 1970.0) * YEAR), year.to_string())).collect();
            }
            Scale::Dates if high - low > 90.0 => {
                let step = [1, 2, 3, 6, 12]
                    .into_iter()
                    .find(|&step| high - low < 30.4 * f64::from(step) * most.min(5) as f64)
                    .unwrap_or(12);
                let months = ((low / YEAR * 12.0) as i32 - 1..=(high / YEAR * 12.0) as i32 + 1)
                    .filter(|month| month % step == 0);
                let firsts = months.filter_map(|month| {
                    NaiveDate::from_ymd_opt(1970 + month.div_euclid(12), 1 + month.rem_euclid(12) as u32, 1)
                });
                firsts.map(|first| f64::from(first.to_epoch_days())).collect()
            }
            Scale::Dates => whole([low, high], most.min(5)).collect(),
            Scale::Whole => whole([low, high], most + 3).collect(),
            Scale::Log if high - low > 2.0 => whole([low, high], most).map(|power| 10_f64.powf(power)).collect(),
            Scale::Log if high - low > 0.7 => (low.floor() as i32..=high as i32)
                .flat_map(|power| [1.0, 2.0, 5.0].map(|step| step * 10_f64.powi(power)))
                .collect(),
            Scale::Log => nice([low, high].map(|power| 10_f64.powf(power)), most).collect(),
            Scale::Linear => nice([low, high], most).collect(),
        };
        let ticks = values.into_iter().map(|value| (self.place(value), self.spell(value)));
        ticks.filter(|(place, _)| (0.0..=1.0).contains(place)).collect()
    }
}

/// Without the zeros that end its fraction.
fn trimmed(number: String) -> String {
    let (digits, exponent) = number.split_at(number.find('e').unwrap_or(number.len()));
    let digits = if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits };
    format!("{digits}{exponent}")
}

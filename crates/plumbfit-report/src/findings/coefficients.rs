//! The coefficients with their intervals: beside each other, or each across the groups.

use plumbfit::Coefficient;

use super::{Claim, Item, Subject};
use crate::{
    digits::percent,
    figure::{Axis, Figure, Ink, Layer, Mark},
};

const MOST_ROWS: usize = 25;
const MOST_COEFFICIENTS: usize = 6;

/// Many groups are drawn at this many ranks.
const RANKS: usize = 120;

/// An estimate and its bounds, which may be NaN.
fn numbers(coefficient: &Coefficient, step: f64) -> Option<[f64; 3]> {
    Some(
        [Some(coefficient.estimate?), coefficient.lower, coefficient.upper]
            .map(|value| value.map_or(f64::NAN, |value| value * step)),
    )
}

/// A row for each of `rows`, from the top.
fn forest(title: String, caption: String, label: String, rows: Vec<(String, [f64; 3])>, has_zero: bool) -> Figure {
    let (names, values): (Vec<String>, Vec<[f64; 3]>) = rows.into_iter().unzip();
    let (x, y) =
        (Axis::around(label, values.concat().into_iter().chain(has_zero.then_some(0.0))), Axis::levels("", names));
    let rows = || (0..).map(f64::from).zip(&values);
    let layers = vec![
        Mark::Guide(y.ends().map(|y| [0.0, y]).into()).inked(Ink::Grey),
        Mark::Segments(rows().map(|(y, &[_, lower, upper])| [[lower, y], [upper, y]]).collect()).inked(Ink::MAIN),
        Mark::Dots(rows().map(|(y, values)| [values[0], y]).collect()).inked(Ink::MAIN),
    ];
    Figure { title, caption, x, y, layers }
}

impl Subject<'_> {
    pub(super) fn coefficients(&self) -> Vec<Item> {
        let report = self.model.report();
        if !report.groups.is_empty() {
            return self.across_groups();
        }
        let scaled = report
            .coefficients
            .iter()
            .zip(&self.steps)
            .filter_map(|(coefficient, step)| Some((coefficient.label(), numbers(coefficient, (*step)?)?)));
        let mut rows: Vec<_> = scaled.enumerate().collect();
        let all = rows.len();
        // The columns of one curve mean nothing apart.
        if all < 2 || self.variables.len() < 2 {
            return Vec::new();
        }
        rows.sort_by(|(_, (_, a)), (_, (_, b))| b[0].abs().total_cmp(&a[0].abs()));
        rows.truncate(MOST_ROWS);
        rows.sort_by_key(|&(place, _)| place);
        let mut caption = format!(
            "For a step of one standard deviation in a column of numbers, or to a level{}.",
            self.with_intervals(rows[0].1.1)
        );
        if all > rows.len() {
            caption += &format!(" These are the {} greatest of {all}.", rows.len());
        }
        let label = if report.method.classifies() {
            "change in the log odds".into()
        } else {
            format!("change in {}", self.response())
        };
        vec![
            forest(
                "Coefficients on one scale".into(),
                caption,
                label,
                rows.into_iter().map(|(_, row)| row).collect(),
                true,
            )
            .ranked(Claim::None),
        ]
    }

    fn with_intervals(&self, [_, lower, _]: [f64; 3]) -> String {
        if lower.is_nan() {
            String::new()
        } else {
            format!(", with {} intervals", percent(self.model.report().confidence))
        }
    }

    fn across_groups(&self) -> Vec<Item> {
        let (report, mut names) = (self.model.report(), Vec::new());
        for coefficient in report.groups.iter().take(1_000).flat_map(|group| &group.fit.coefficients) {
            if names.len() < MOST_COEFFICIENTS && !names.contains(&&coefficient.name) {
                names.push(&coefficient.name);
            }
        }
        let figure = |name: &String| {
            let known = report
                .groups
                .iter()
                .filter_map(|group| Some((&group.name, numbers(group.fit.coefficient(name)?, 1.0)?)));
            let mut rows: Vec<_> = known.collect();
            let (title, intervals) =
                (format!("{name} by {}", report.by.join(", ")), self.with_intervals(rows.first()?.1));
            if rows.len() <= MOST_ROWS {
                let rows = rows.into_iter().map(|(group, values)| (crate::groups::label(group), values)).collect();
                return Some(forest(
                    title,
                    format!("Each group's estimate{intervals}."),
                    name.clone(),
                    rows,
                    name != Coefficient::INTERCEPT,
                ));
            }
            rows.sort_by(|a, b| a.1[0].total_cmp(&b.1[0]));
            let (all, shown) = (rows.len(), RANKS.min(rows.len()));
            let ranked: Vec<(f64, [f64; 3])> = (0..shown)
                .map(|at| at * (all - 1) / (shown - 1))
                .map(|rank| (rank as f64 + 1.0, rows[rank].1))
                .collect();
            let layers: Vec<Layer> = vec![
                Mark::Segments(ranked.iter().map(|&(x, [_, lower, upper])| [[x, lower], [x, upper]]).collect())
                    .inked(Ink::Grey),
                Mark::Points(ranked.iter().map(|&(x, values)| [x, values[0]]).collect()).inked(Ink::MAIN),
            ];
            // The intervals of a few tiny groups would flatten the rest.
            let mut margins: Vec<f64> =
                ranked.iter().map(|(_, values)| values[2] - values[0]).filter(|margin| margin.is_finite()).collect();
            margins.sort_by(f64::total_cmp);
            let margin = margins.get(margins.len() / 2).copied().unwrap_or(0.0);
            let caption = format!(
                "The estimates of {all} groups in order{intervals}{}.",
                if shown < all { ", at evenly spaced ranks" } else { "" }
            );
            let y = Axis::around(name, [rows[0].1[0] - margin, rows[all - 1].1[0] + margin]);
            Some(Figure { title, caption, x: Axis::around("rank of the group", [1.0, all as f64]).whole(), y, layers })
        };
        names.into_iter().filter_map(figure).map(|figure| figure.ranked(Claim::None)).collect()
    }
}

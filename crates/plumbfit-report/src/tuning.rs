//! The sheet of a search over sizes or penalties.

use plumbfit::{Coefficient, Metric, Point, Tuning};

use crate::{Sheet, digits::significant, fit, sheet::Table};

/// A long search is thinned to about this many rows, and the coefficients shown at this many points.
const MOST_ROWS: usize = 25;
const MOST_COLUMNS: usize = 6;
const MOST_COEFFICIENTS: usize = 25;

/// About `most` evenly spaced points, with the first, the last and the best among them.
fn spread_out(tuning: &Tuning, most: usize) -> Vec<&Point> {
    let (count, step) = (tuning.points.len(), tuning.points.len().div_ceil(most));
    let is_shown =
        |&(index, point): &(usize, &Point)| index % step == 0 || index + 1 == count || point.value == tuning.best;
    tuning.points.iter().enumerate().filter(is_shown).map(|(_, point)| point).collect()
}

pub fn is_penalty(tuning: &Tuning) -> bool {
    tuning.varied == "penalty"
}

fn label(tuning: &Tuning, value: f64) -> String {
    if is_penalty(tuning) { significant(value, 3) } else { value.to_string() }
}

fn errors(tuning: &Tuning) -> Vec<Vec<String>> {
    let header = [&tuning.varied, "training", "validation", "coefficients", "largest", ""].map(String::from).to_vec();
    let row = |point: &Point| {
        let slopes = point.coefficients.iter().filter(|coefficient| coefficient.name != Coefficient::INTERCEPT);
        let sizes =
            slopes.filter_map(|coefficient| coefficient.estimate).filter(|&estimate| estimate != 0.0).map(f64::abs);
        let mark = if point.value == tuning.best { "best" } else { "" };
        vec![
            label(tuning, point.value),
            significant(point.train, 5),
            significant(point.validation, 5),
            sizes.clone().count().to_string(),
            significant(sizes.reduce(f64::max), 3),
            mark.into(),
        ]
    };
    [header].into_iter().chain(spread_out(tuning, MOST_ROWS).into_iter().map(row)).collect()
}

/// A row for each coefficient and a column for each of some points, if they have few enough names between them.
fn coefficients(tuning: &Tuning) -> Option<Vec<Vec<String>>> {
    let (points, mut names) = (spread_out(tuning, MOST_COLUMNS), Vec::new());
    for coefficient in points.iter().flat_map(|point| &point.coefficients) {
        if !names.contains(&coefficient.label()) {
            names.push(coefficient.label());
        }
        if names.len() > MOST_COEFFICIENTS {
            return None;
        }
    }
    let header =
        [tuning.varied.clone()].into_iter().chain(points.iter().map(|point| label(tuning, point.value))).collect();
    let cell = |point: &Point, name: &str| {
        point
            .coefficients
            .iter()
            .find(|coefficient| coefficient.label() == name)
            .map(|coefficient| significant(coefficient.estimate, 4))
    };
    let row = |name: &String| {
        [name.clone()].into_iter().chain(points.iter().map(|point| cell(point, name).unwrap_or_default())).collect()
    };
    Some([header].into_iter().chain(names.iter().map(row)).collect())
}

impl From<&Tuning> for Sheet {
    fn from(tuning: &Tuning) -> Self {
        let errors_are = match tuning.metric {
            Metric::Rmse => "Root mean squared errors",
            Metric::ErrorRate => "Error rates",
            Metric::CrossEntropy => "Cross-entropies",
        };
        let mut sheet =
            Self::new("Tuning", &tuning.formula, format!("{errors_are}; validation by {}", tuning.validated_by));
        sheet.tables.extend([errors(tuning)].into_iter().chain(coefficients(tuning)).map(Table::new));
        sheet.fact(&format!("Best {}", tuning.varied), label(tuning, tuning.best));
        fit::test(&mut sheet, tuning.test.as_ref());
        sheet
    }
}

//! The prediction across each variable, with the data about it.

use plumbfit::{Details, Domain, Interval, Method, PredictOptions, Result, Rows, Sweep, Variable, diagnose::Case};

use super::{Claim, Item, Subject};
use crate::{
    digits::percent,
    figure::{Axis, Figure, Ink, Mark, Point, extent},
};

const POINTS: usize = 161;
const MOST_LEVELS: usize = 30;

/// The rows in each of several plots.
const SHARED_SAMPLE: usize = 500;

/// How far past the data the curve of a model with one input goes, as a share of their range.
const BEYOND: f64 = 0.07;

/// One line of a plot: the prediction at each value, and its bounds, which may be NaN.
struct Curve {
    name: Option<String>,
    values: [Vec<f64>; 3],
}

/// What the lines of a plot differ in.
enum Lines {
    Nothing,
    Groups,
    Classes,
    /// The levels of the variable with this index.
    Levels(usize),
    Numbers,
}

impl Subject<'_> {
    pub(super) fn effects(&self) -> Result<Vec<Item>> {
        let (report, count) = (self.model.report(), self.variables.len());
        if report.method == Method::Perceptron || report.groups.len() > Ink::SERIES {
            return Ok(Vec::new());
        }
        let mut items = Vec::new();
        for (slot, variable) in self.shown.iter().map(|&index| &self.variables[index]).enumerate() {
            let figure = match &variable.domain {
                _ if report.by.contains(&variable.name) => continue,
                Domain::Range(_) if count > 1 && self.model.is_confounded(variable) && variable.partners.is_empty() => {
                    Ok(Item::Remark(format!(
                        "No plot of {}: the data cannot tell its effect from those of other columns.",
                        variable.name
                    )))
                }
                &Domain::Range(range) => self
                    .across(slot, variable, range)
                    .map(|figure| figure.ranked(if count == 1 { Claim::Fit } else { Claim::StandIn })),
                Domain::Levels(levels) => self.by_level(variable, levels).map(|figure| figure.ranked(Claim::None)),
            };
            items.push(figure.or_else(|error| match error.kind() {
                plumbfit::ErrorKind::Data => Ok(Item::Remark(format!("No plot of {}: {error}", variable.name))),
                _ => Err(error),
            })?);
        }
        if count > 1 && !items.is_empty() {
            let points =
                " Each point is a row's residual, put about its line.".to_owned() + &self.sampling(SHARED_SAMPLE);
            let points = if self.diagnostics.is_some() && !report.method.classifies() { &points } else { "" };
            items.insert(
                0,
                Item::Remark(format!(
                    "In each effect, other numbers stand at their means and other factors are averaged.{points}"
                )),
            );
        }
        if count > self.shown.len() {
            items.push(Item::Remark(format!(
                "These are the {} weightiest of {count} variables. `plumb effect` gives any of them.",
                self.shown.len()
            )));
        }
        Ok(items)
    }

    fn sweep(&self, axes: &[(&str, Sweep)], interval: Interval) -> Result<Rows> {
        let options = PredictOptions {
            interval: self.model.has_intervals(interval).then_some(interval),
            ..PredictOptions::default()
        };
        self.model.sweep(axes, &options, self.control)
    }

    /// The prediction at `values`: for each group, each class, or some values of a variable that this one is crossed with.
    fn curves(&self, variable: &Variable, values: Sweep, interval: Interval) -> Result<(Lines, Vec<Curve>)> {
        let (report, is_numeric) = (self.model.report(), matches!(values, Sweep::Numbers(_)));
        let partners = || {
            variable.partners.iter().map(|&index| (index, &self.variables[index].name, &self.variables[index].domain))
        };
        let factor = partners().find_map(|(index, name, domain)| match domain {
            Domain::Levels(levels) if levels.len() <= Ink::SERIES => Some((index, name, levels)),
            _ => None,
        });
        let number = partners()
            .find_map(|(_, name, domain)| if let Domain::Range(range) = domain { Some((name, range)) } else { None });
        let mut axes = vec![(&*variable.name, values)];
        let (lines, names): (_, Vec<String>) = match (&report.details, factor, number) {
            (Details::Classifier(classifier), ..) if classifier.classes.len() > 2 => {
                (Lines::Classes, classifier.classes.clone())
            }
            _ if !report.groups.is_empty() => {
                (Lines::Groups, self.fitted_groups().map(|(_, name)| name.clone()).collect())
            }
            (_, Some((index, name, levels)), _) => {
                axes.push((name, Sweep::Levels(levels.clone())));
                (Lines::Levels(index), levels.iter().map(|level| format!("{name}: {level}")).collect())
            }
            (_, _, Some((name, &[low, high]))) if is_numeric => {
                let numbers = [0.15, 0.5, 0.85].map(|share| {
                    plumbfit::words::rounded(
                        low + share * (high - low),
                        3 + (high.abs() / (high - low)).log10().clamp(0.0, 12.0) as usize,
                    )
                });
                axes.push((name, Sweep::Numbers(numbers.iter().filter_map(|number| number.parse().ok()).collect())));
                (Lines::Numbers, numbers.iter().map(|number| format!("{name} = {number}")).collect())
            }
            _ => (Lines::Nothing, Vec::new()),
        };
        let rows = self.sweep(&axes, interval)?;
        let all = rows.batches.iter().map(|batch| batch.num_rows()).sum();
        let column = |name: &str| rows.column(name).unwrap_or_else(|| vec![f64::NAN; all]);
        if matches!(lines, Lines::Classes) {
            let curve = |class: String| Curve {
                values: [&format!("probability[{class}]"), "lower", "upper"].map(column),
                name: Some(class),
            };
            return Ok((lines, names.into_iter().take(Ink::SERIES).map(curve).collect()));
        }
        let columns =
            [if report.method.classifies() { "probability" } else { "prediction" }, "lower", "upper"].map(column);
        let (count, each) = (names.len().max(1), all / names.len().max(1));
        let curve = |at: usize| Curve {
            name: names.get(at).cloned(),
            values: columns.each_ref().map(|column| column[at * each..][..each].to_vec()),
        };
        Ok((lines, (0..count).map(curve).collect()))
    }

    /// The index and the name of each group that has a fit.
    fn fitted_groups(&self) -> impl Iterator<Item = (usize, &String)> {
        let groups = self.model.report().groups.iter().enumerate();
        groups.filter(|(_, group)| group.fit.rss.is_some()).map(|(index, group)| (index, &group.name))
    }

    /// The index of the line that a row belongs to, if its residual can be put about one.
    fn line_of(&self, lines: &Lines, case: &Case) -> Option<usize> {
        match *lines {
            Lines::Nothing => Some(0),
            Lines::Groups => self.fitted_groups().position(|(index, _)| index == case.group),
            Lines::Levels(partner) => {
                Some(case.values[self.shown.iter().position(|&shown| shown == partner)?] as usize)
            }
            Lines::Classes | Lines::Numbers => None,
        }
    }

    fn outcome(&self) -> String {
        match &self.model.report().details {
            Details::Classifier(classifier) if classifier.classes.len() == 2 => {
                format!("probability of {} = {}", self.response(), classifier.classes[1])
            }
            Details::Classifier(_) => "probability".into(),
            _ => self.response().into(),
        }
    }

    fn across(&self, slot: usize, variable: &Variable, [low, high]: [f64; 2]) -> Result<Figure> {
        let (is_alone, classifies) = (self.variables.len() == 1, self.model.report().method.classifies());
        let beyond = if is_alone { BEYOND * (high - low) } else { 0.0 };
        let values = Sweep::across([low - beyond, high + beyond], POINTS);
        let Sweep::Numbers(xs) = values.clone() else { unreachable!("a range has numbers") };
        let (lines, mut curves) = self.curves(variable, values.clone(), Interval::Confidence)?;
        let along = |ys: &[f64]| xs.iter().zip(ys).map(|(&x, &y)| [x, y]).collect::<Vec<Point>>();
        let band = |curve: &Curve| Mark::Band([along(&curve.values[1]), along(&curve.values[2])]);
        let (level, most) =
            (percent(self.model.report().confidence), if is_alone { usize::MAX } else { SHARED_SAMPLE });

        let mut points = vec![Vec::new(); curves.len()];
        for case in self.sample(most).filter(|_| is_alone || !classifies) {
            let Some(line) = self.line_of(&lines, case).filter(|&line| line < curves.len()) else { continue };
            let x = case.values[slot];
            points[line].push([
                x,
                case.residual + if is_alone { case.fitted } else { interpolate(&xs, &curves[line].values[0], x) },
            ]);
        }
        // A group's line stops where its rows do.
        for (curve, points) in
            curves.iter_mut().zip(&points).filter(|(_, points)| matches!(lines, Lines::Groups) && points.len() > 1)
        {
            let [first, last] = extent(points.iter().map(|point| point[0])).unwrap_or([low, high]);
            let outside = xs
                .iter()
                .enumerate()
                .filter(|&(_, &x)| x < first - BEYOND * (high - low) || x > last + BEYOND * (high - low));
            outside.for_each(|(at, _)| curve.values.iter_mut().for_each(|ys| ys[at] = f64::NAN));
        }
        let extremes = self
            .extremes(|case| [case.values[slot], case.fitted + case.residual])
            .filter(|_| is_alone && curves.len() == 1 && !classifies);
        let (mut layers, is_single) = (Vec::new(), curves.len() == 1);
        let mut spanned: Vec<f64> = points
            .iter()
            .flatten()
            .map(|point| point[1])
            .chain(extremes.iter().flat_map(|layer| layer.values(1)))
            .collect();
        let within = |ys: &[f64]| {
            xs.iter().zip(ys).filter(|(x, _)| (low..=high).contains(*x)).map(|(_, &y)| y).collect::<Vec<_>>()
        };
        // A wild curve is to show as wild, without flattening the data.
        let [floor, ceiling] = extent(spanned.clone())
            .map_or([f64::MIN, f64::MAX], |[low, high]| [low - 0.4 * (high - low), high + 0.4 * (high - low)]);
        if is_alone
            && is_single
            && self.model.has_intervals(Interval::Prediction)
            && self.model.options().weights.is_none()
        {
            let wide = self.curves(variable, values, Interval::Prediction)?.1.swap_remove(0);
            spanned.extend(wide.values.iter().flat_map(|ys| within(ys)));
            layers.push(band(&wide).named(Ink::Grey, format!("{level} of new rows")));
        }
        for (index, (curve, points)) in curves.iter().zip(points).enumerate() {
            layers.push(Mark::Points(points).inked(if is_single { Ink::Dark } else { Ink::Series(index) }));
            spanned.extend(curve.values.iter().flat_map(|ys| within(ys)).chain(curve.values[0].clone()));
        }
        layers.extend(extremes);
        for (index, curve) in curves.iter().enumerate() {
            if curve.values[1].iter().any(|bound| bound.is_finite()) {
                layers.push(if is_single {
                    band(curve).named(Ink::MAIN, format!("{level} for the mean"))
                } else {
                    band(curve).inked(Ink::Series(index))
                });
            }
            layers.push(crate::figure::Layer {
                name: curve.name.clone(),
                ..Mark::Line(along(&curve.values[0])).inked(Ink::Series(index))
            });
        }
        let y =
            if classifies { vec![0.0, 1.0] } else { spanned.into_iter().map(|y| y.clamp(floor, ceiling)).collect() };
        let caption = if is_alone {
            "The curve goes a little past the data.".to_owned() + &self.sampling(most)
        } else {
            String::new()
        };
        let x = Axis::around(&variable.name, xs.clone()).dated(variable.is_date);
        Ok(Figure {
            title: if is_alone { "The data and the fit".into() } else { format!("Effect of {}", variable.name) },
            caption,
            x,
            y: Axis::around(self.outcome(), y),
            layers,
        })
    }

    fn by_level(&self, variable: &Variable, levels: &[String]) -> Result<Figure> {
        let (mut levels, all) = (levels.to_vec(), levels.len());
        if all > MOST_LEVELS {
            let (_, mut curves) = self.curves(variable, Sweep::Levels(levels.clone()), Interval::Confidence)?;
            let [heights, ..] = curves.swap_remove(0).values;
            let mut ranked: Vec<(f64, String)> = heights.into_iter().zip(levels).collect();
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            ranked.drain(MOST_LEVELS / 2..all - MOST_LEVELS / 2);
            levels = ranked.into_iter().map(|(_, level)| level).collect();
        }
        let (_, curves) = self.curves(variable, Sweep::Levels(levels.clone()), Interval::Confidence)?;
        let mut layers = Vec::new();
        for (index, Curve { name, values: [middle, lower, upper] }) in curves.iter().enumerate() {
            let height = |level: usize| level as f64 + 0.6 * ((index as f64 + 0.5) / curves.len() as f64 - 0.5);
            let ends = (0..levels.len()).map(|level| [lower, upper].map(|bounds| [bounds[level], height(level)]));
            let dots = Mark::Dots((0..levels.len()).map(|level| [middle[level], height(level)]).collect());
            layers.extend([
                Mark::Segments(ends.collect()).inked(Ink::Series(index)),
                crate::figure::Layer { name: name.clone(), ..dots.inked(Ink::Series(index)) },
            ]);
        }
        let mut caption = String::from("The prediction at each level");
        if self.model.has_intervals(Interval::Confidence) {
            caption += &format!(", with its {} interval", percent(self.model.report().confidence));
        }
        caption.push('.');
        if all > levels.len() {
            let by = curves[0].name.as_ref().map(|name| format!(", for {name}")).unwrap_or_default();
            caption += &format!(" These are the highest and the lowest of {all} levels{by}.");
        }
        let x = Axis::around(self.outcome(), curves.iter().flat_map(|curve| curve.values.concat()));
        Ok(Figure { title: format!("Effect of {}", variable.name), caption, x, y: Axis::levels("", levels), layers })
    }
}

/// The height at `x` of the line through the rising `xs` and their `ys`.
fn interpolate(xs: &[f64], ys: &[f64], x: f64) -> f64 {
    if xs.len() == 1 {
        return ys[0];
    }
    let next = xs.partition_point(|&other| other < x).clamp(1, xs.len() - 1);
    ys[next - 1] + (ys[next] - ys[next - 1]) * (x - xs[next - 1]) / (xs[next] - xs[next - 1])
}

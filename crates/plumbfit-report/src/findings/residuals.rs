//! Residuals against fitted values, their distribution, and the rows that move the fit most.

use std::path::Path;

use plumbfit::diagnose::{Case, Diagnostics};

use super::{Claim, Item, Subject};
use crate::{
    digits::{fixed, significant},
    figure::{Axis, Figure, Ink, Layer, Mark, Point, extent},
    sheet::Table,
};

impl Subject<'_> {
    pub(super) fn residuals(&self) -> Vec<Item> {
        let Some(diagnostics) = &self.diagnostics else {
            return vec![Item::Remark("Residuals need the training rows, which this report was not given.".into())];
        };
        if diagnostics.quantiles.is_empty() {
            return Vec::new();
        }
        let has_leverages = diagnostics.influential.iter().any(|case| !case.leverage.is_nan());
        let mut items = if self.model.report().method.classifies() {
            vec![self.calibration(diagnostics).ranked(Claim::Calibration)]
        } else {
            vec![
                self.against_fitted(diagnostics).ranked(Claim::Residuals),
                quantiles(diagnostics).ranked(Claim::Quantiles),
                shares(diagnostics),
            ]
        };
        items.extend(has_leverages.then(|| self.against_leverage(diagnostics).ranked(Claim::None)));
        items.push(self.influential(diagnostics, has_leverages));
        items
    }

    fn scattered(&self, point: impl Fn(&Case) -> Point) -> Vec<Layer> {
        [Mark::Points(self.sample(usize::MAX).map(&point).collect()).inked(Ink::MAIN)]
            .into_iter()
            .chain(self.extremes(point))
            .collect()
    }

    fn against_fitted(&self, diagnostics: &Diagnostics) -> Figure {
        // Weights and groups give rows different variances by design.
        let is_scaled = self.model.options().weights.is_some() || !self.model.report().by.is_empty();
        let point = |case: &Case| [case.fitted, if is_scaled { case.standardized } else { case.residual }];
        let (mut layers, label) = (self.scattered(point), if is_scaled { "standardized residual" } else { "residual" });
        let x = Axis::around(format!("fitted {}", self.response()), layers.iter().flat_map(|layer| layer.values(0)));
        let y = Axis::around(label, layers.iter().flat_map(|layer| layer.values(1)).flat_map(|y| [y, -y]));
        layers.insert(0, Mark::Guide(x.ends().map(|x| [x, 0.0]).into()).inked(Ink::Grey));
        layers
            .push(Mark::Line(smooth(diagnostics.sample.iter().map(point).collect())).named(Ink::ACCENT, "local mean"));
        let caption = "They should make an even band about zero. A bend in the local mean asks for another term, and a funnel for a logarithm or weights.";
        Figure { title: "Residuals".into(), caption: caption.to_owned() + &self.sampling(usize::MAX), x, y, layers }
    }

    fn calibration(&self, diagnostics: &Diagnostics) -> Figure {
        let mut points: Vec<Point> =
            diagnostics.sample.iter().map(|case| [case.fitted, case.fitted + case.residual]).collect();
        points.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let bins = points.chunks(points.len().div_ceil((points.len() / 20).clamp(3, 10)).max(1));
        let means: Vec<(Point, f64)> = bins
            .map(|bin| {
                let mean = [0, 1].map(|axis| bin.iter().map(|point| point[axis]).sum::<f64>() / bin.len() as f64);
                (mean, 2.0 * bin.iter().map(|point| point[0] * (1.0 - point[0])).sum::<f64>().sqrt() / bin.len() as f64)
            })
            .collect();
        let ends = means.iter().map(|&([x, y], margin)| [[x, (y - margin).max(0.0)], [x, (y + margin).min(1.0)]]);
        let span = || ends.clone().flatten().flatten().chain([0.0]);
        let sampled = if (points.len() as u64) < diagnostics.rows {
            format!(" They are {} of the rows, at random.", points.len())
        } else {
            String::new()
        };
        Figure {
            title: "Calibration".into(),
            caption: format!(
                "Rows in bins of like probability, with two standard errors. The dots should lie on the diagonal.{sampled}"
            ),
            x: Axis::around("predicted probability", span()),
            y: Axis::around("observed share", span()),
            layers: vec![
                Mark::Guide(vec![[0.0; 2], [1.0; 2]]).inked(Ink::Grey),
                Mark::Segments(ends.clone().collect()).inked(Ink::MAIN),
                Mark::Dots(means.iter().map(|&(mean, _)| mean).collect()).inked(Ink::MAIN),
            ],
        }
    }

    fn against_leverage(&self, diagnostics: &Diagnostics) -> Figure {
        let point = |case: &Case| [case.leverage, case.standardized];
        let mut layers = self.scattered(|case| if case.standardized.is_finite() { point(case) } else { [f64::NAN; 2] });
        let x = Axis::around("leverage", layers.iter().flat_map(|layer| layer.values(0)).chain([0.0]));
        let y = Axis::around(
            "standardized residual",
            layers.iter().flat_map(|layer| layer.values(1)).flat_map(|y| [y, -y]),
        );
        let top = || diagnostics.influential.iter().filter(|case| case.standardized.is_finite()).take(3);
        let label = |case: &Case| (point(case), case.line().to_owned());
        layers.insert(0, Mark::Guide(x.ends().map(|x| [x, 0.0]).into()).inked(Ink::Grey));
        layers.extend([
            Mark::Dots(top().map(point).collect()).inked(Ink::ACCENT),
            Mark::Labels(top().map(label).collect()).inked(Ink::Dark),
        ]);
        let caption = "A row far to the right and far from zero pulls the fit towards itself. The three that pull most are marked.";
        Figure { title: "Leverage".into(), caption: caption.to_owned() + &self.sampling(usize::MAX), x, y, layers }
    }

    fn influential(&self, diagnostics: &Diagnostics, has_leverages: bool) -> Item {
        let shown = if has_leverages { 6 } else { 4 };
        let header = [
            "",
            "fitted",
            "residual",
            if has_leverages { "studentized" } else { "in σ" },
            "leverage",
            "Cook's distance",
        ]
        .map(String::from);
        // The file is named once, if all are in one.
        let shared = diagnostics.influential.first().and_then(Case::file);
        let shared = shared.filter(|&first| diagnostics.influential.iter().all(|case| case.file() == Some(first)));
        let row = |case: &Case| {
            let known = |value: f64| Some(value).filter(|value| value.is_finite());
            [
                if shared.is_some() { case.line().to_owned() } else { case.short_place() },
                significant(case.fitted, 4),
                significant(case.residual, 4),
                fixed(known(if has_leverages { case.studentized } else { case.standardized }), 2),
                significant(known(case.leverage), 2),
                significant(known(case.cooks_distance), 2),
            ]
        };
        let rows =
            [header].into_iter().chain(diagnostics.influential.iter().map(row)).map(|cells| cells[..shown].to_vec());
        let (title, caption) = if has_leverages {
            (
                "The most influential rows",
                "A row with a Cook's distance of 1 would move the fit by about a standard error.",
            )
        } else {
            ("The greatest residuals", "With normal noise, 3 rows in 1,000 lie beyond 3 standard deviations.")
        };
        let name = shared.and_then(Path::file_name);
        let place = name.map(|name| format!(" They are in {}.", name.display())).unwrap_or_default();
        Item::Table { title: title.into(), caption: caption.to_owned() + &place, table: Table::new(rows) }
    }
}

fn quantiles(diagnostics: &Diagnostics) -> Figure {
    let points = diagnostics.quantiles.clone();
    let x = Axis::around("normal quantile", points.iter().map(|point| point[0]));
    let y = Axis::around("standardized residual", points.iter().flatten().copied());
    let layers =
        vec![Mark::Guide(x.ends().map(|x| [x, x]).into()).inked(Ink::Dark), Mark::Points(points).inked(Ink::MAIN)];
    let caption = "Normal noise lies on the line. Ends that leave it mean skew or heavy tails, which prediction intervals do not allow for. All rows count.";
    Figure { title: "Normal Q-Q".into(), caption: caption.into(), x, y, layers }
}

fn shares(diagnostics: &Diagnostics) -> Item {
    let row = |(reach, (share, normal)): (u8, (f64, &str))| {
        vec![format!("within {reach} σ"), format!("{:.1}%", 100.0 * share), normal.into()]
    };
    let rows = (1..).zip(diagnostics.within.into_iter().zip(["68.3%", "95.4%", "99.7%"])).map(row);
    let table = Table::new([["", "these rows", "normal noise"].map(String::from).into()].into_iter().chain(rows));
    Item::Table {
        title: "Shares of the residuals".into(),
        caption: "Heavy tails would show as too many within 1 σ, and too few within 3 σ.".into(),
        table,
    }
}

/// A local straight line through the nearest half of the `points`, or more if they are few, with tricube weights, along all but their outermost.
fn smooth(mut points: Vec<Point>) -> Vec<Point> {
    const STEPS: usize = 40;
    points.retain(|point| point[1].is_finite());
    points.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let inner = &points[points.len() / 100..points.len() - points.len() / 100];
    let Some([low, high]) =
        extent(inner.iter().map(|point| point[0])).filter(|[low, high]| points.len() >= 10 && high > low)
    else {
        return Vec::new();
    };
    let height = |x: f64| {
        let mut distances: Vec<f64> = points.iter().map(|point| (point[0] - x).abs()).collect();
        let reach = 1.1
            * distances
                .select_nth_unstable_by((points.len() / 2).max(25).min(points.len() - 1), f64::total_cmp)
                .1
                .max(0.2 * (high - low));
        let [weight, first, second, level, tilt] = points.iter().fold([0.0; 5], |sums, &[other, y]| {
            let d = (other - x) / reach;
            let weight = (1.0 - d.abs().powi(3)).max(0.0).powi(3);
            let terms = [1.0, d, d * d, y, d * y];
            std::array::from_fn(|at| sums[at] + weight * terms[at])
        });
        // A slight pull towards a flat line covers a neighbourhood with one value.
        let second = second + 1e-3 * weight;
        (second * level - first * tilt) / (weight * second - first * first)
    };
    (0..=STEPS).map(|step| low + (high - low) * step as f64 / STEPS as f64).map(|x| [x, height(x)]).collect()
}

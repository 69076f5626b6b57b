//! The loss by epoch, and the path of two weights over its contours.

use std::f64::consts::TAU;

use plumbfit::{Method, Result, diagnose::LossSurface, source::Source};

use super::{Claim, Item, Subject};
use crate::figure::{Axis, Figure, Ink, Mark, Point};

const MOST_POINTS: usize = 600;

/// All of the first `points`, where most happens, and then evenly spaced ones.
fn thinned(points: Vec<Point>) -> Vec<Point> {
    let (all, step) = (points.len(), points.len().div_ceil(MOST_POINTS / 2));
    points
        .into_iter()
        .enumerate()
        .filter(|&(at, _)| at < MOST_POINTS / 2 || at % step == 0 || at + 1 == all)
        .map(|(_, point)| point)
        .collect()
}

impl Subject<'_> {
    pub(super) fn descent(&self, rows: Option<&dyn Source>) -> Result<Vec<Item>> {
        let (losses, method) = (self.model.losses(), self.model.report().method);
        if losses.is_empty() {
            return Ok(Vec::new());
        }
        let (label, caption) = match method {
            Method::Perceptron => {
                ("mistakes", "The corrections in each pass. They reach zero only if the columns separate the classes.")
            }
            Method::Logistic => {
                ("−log likelihood", "At each Newton step, with any penalty. It should fall and level off.")
            }
            _ => ("RSS", "With any penalty. It should fall and level off."),
        };
        let points = thinned((1..).map(f64::from).zip(&losses).map(|(epoch, &loss)| [epoch, loss]).collect());
        let epochs = [1.0, losses.len() as f64];
        let x = if losses.len() > 1_000 { Axis::log("epoch", epochs) } else { Axis::around("epoch", epochs).whole() };
        let dots = Mark::Dots(if points.len() <= 30 { points.clone() } else { Vec::new() });
        let layers = vec![Mark::Line(points).inked(Ink::MAIN), dots.inked(Ink::MAIN)];
        let figure = Figure {
            title: "The loss after each epoch".into(),
            caption: caption.into(),
            x,
            y: Axis::fitting(label, losses.iter().copied()),
            layers,
        };
        let surface = if self.model.options().descends() { self.model.loss_surface(rows, self.control)? } else { None };
        Ok([figure.ranked(if method == Method::Logistic { Claim::StandIn } else { Claim::Loss })]
            .into_iter()
            .chain(surface.map(|surface| self.path(&surface).ranked(Claim::Picture)))
            .collect())
    }

    fn path(&self, &LossSurface { optimum, curvature: [[a, b], [_, c]], .. }: &LossSurface) -> Figure {
        let path = thinned(self.model.iterates().map(|weights| [weights[0], weights[1]]).collect());
        // Only the plain rule begins at zero in the data's own units.
        let path: Vec<Point> = self.model.options().textbook.then_some([0.0; 2]).into_iter().chain(path).collect();
        let excess = |&[x, y]: &Point| {
            let [dx, dy] = [x - optimum[0], y - optimum[1]];
            a * dx * dx + 2.0 * b * dx * dy + c * dy * dy
        };
        let farthest = path.iter().map(excess).fold(1e-12 * excess(&[0.0; 2]), f64::max).sqrt();
        // With LLᵀ the curvature, a contour is the optimum plus L⁻ᵀ times a circle.
        let (first, lean, second) = (a.sqrt(), b / a.sqrt(), (c - b * b / a).sqrt());
        let contour = |radius: f64| {
            let on_circle = (0..=240).map(|step| (TAU * f64::from(step) / 240.0).sin_cos());
            on_circle
                .map(|(sin, cos)| {
                    [optimum[0] + radius * (cos - lean * sin / second) / first, optimum[1] + radius * sin / second]
                })
                .collect::<Vec<_>>()
        };
        let axis = |at: usize| {
            let values = path.iter().chain([&optimum]).flat_map(|point| {
                [optimum[at] + 1.1 * (point[at] - optimum[at]), optimum[at] - 0.5 * (point[at] - optimum[at])]
            });
            Axis::around(
                &self.model.report().coefficients[at].name,
                values.chain(contour(farthest / 8.0).into_iter().map(|point| point[at])),
            )
        };
        let (x, y) = (axis(0), axis(1));
        let mut layers: Vec<_> =
            (-1..=6).map(|halvings| Mark::Guide(contour(farthest / 2_f64.powi(halvings))).inked(Ink::Grey)).collect();
        layers.extend([
            Mark::Line(path.clone()).named(Ink::MAIN, "path"),
            Mark::Points(path.into_iter().take(60).collect()).inked(Ink::MAIN),
            Mark::Dots(vec![optimum]).named(Ink::ACCENT, "optimum"),
        ]);
        let caption = "The weights after each epoch, over contours of the loss. Each contour is four times as far above the least as the one inside it.";
        Figure { title: "The path of the descent".into(), caption: caption.into(), x, y, layers }
    }
}

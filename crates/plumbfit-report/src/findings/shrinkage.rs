//! Error against complexity, the coefficients' path, the eigenvalues that a penalty lifts, and priors beside posteriors.

use plumbfit::{
    Coefficient, Metric, Point, Result, Tuning,
    diagnose::{Prior, Spectrum},
};

use super::{Claim, Item, Subject};
use crate::{
    digits::significant,
    figure::{self, Axis, Figure, Ink, Mark, extent},
    tuning::is_penalty,
};

const MOST_PATHS: usize = 40;
const MOST_POINTS: usize = 150;
const MOST_PRIORS: usize = 6;

/// Some fits, from the simplest on.
struct Search<'a> {
    points: Vec<&'a Point>,
    /// The name of what varies, unless it is the penalty.
    size: Option<&'a str>,
    best: f64,
    metric: Metric,
}

/// Training and validation error against complexity, as text.
pub fn plot_errors(tuning: &Tuning) -> String {
    Search::of(tuning).errors().map(|figure| figure.to_text()).unwrap_or_default()
}

impl<'a> Search<'a> {
    fn new(points: &'a [Point], size: Option<&'a str>, best: f64, metric: Metric) -> Self {
        let step = points.len().div_ceil(MOST_POINTS).max(1);
        let shown = points.iter().enumerate().filter(|&(index, point)| index % step == 0 || point.value == best);
        Self {
            points: shown.map(|(_, point)| point).filter(|point| size.is_some() || point.value > 0.0).collect(),
            size,
            best,
            metric,
        }
    }

    fn of(tuning: &'a Tuning) -> Self {
        Self::new(&tuning.points, (!is_penalty(tuning)).then_some(&*tuning.varied), tuning.best, tuning.metric)
    }

    /// Complexity grows to the right.
    fn axis(&self) -> Axis {
        let values = self.points.iter().map(|point| point.value);
        self.size.map_or_else(
            || Axis::log("penalty λ", values.clone()).reversed(),
            |name| Axis::around(name, values.clone()).whole(),
        )
    }

    fn line(&self, height: impl Fn(&Point) -> Option<f64>) -> Vec<figure::Point> {
        self.points.iter().filter_map(|point| Some([point.value, height(point)?])).collect()
    }

    fn marker(&self, y: &Axis) -> figure::Layer {
        Mark::Guide(y.ends().map(|y| [self.best, y]).into()).inked(Ink::Dark)
    }

    fn chosen(&self) -> String {
        self.size.map_or_else(|| format!("λ = {}", significant(self.best, 3)), |name| format!("{name} = {}", self.best))
    }

    fn errors(&self) -> Option<Figure> {
        let (training, validation) = (self.line(|point| point.train), self.line(|point| point.validation));
        // An overfitted model's error can be a thousand times the others, and would flatten them.
        let [_, ceiling] = extent(training.iter().chain([validation.first()?]).map(|point| 1.5 * point[1]))?;
        let label = match self.metric {
            Metric::Rmse => "root mean squared error",
            Metric::ErrorRate => "error rate",
            Metric::CrossEntropy => "cross-entropy",
        };
        let y = Axis::around(label, training.iter().chain(&validation).map(|point| point[1].min(ceiling)));
        let cut =
            if validation.iter().any(|point| y.place(point[1]) > 1.0) { " Greater errors are cut off." } else { "" };
        let best = validation.iter().copied().filter(|point| point[0] == self.best).collect();
        let mut layers = vec![
            self.marker(&y),
            Mark::Line(validation).named(Ink::ACCENT, "validation"),
            Mark::Dots(best).inked(Ink::ACCENT),
        ];
        layers.extend((!training.is_empty()).then(|| Mark::Dashed(training).named(Ink::MAIN, "training")));
        let caption = format!(
            "Complexity grows to the right. The upright line marks the least validation error, at {}.{cut}",
            self.chosen()
        );
        Some(Figure { title: "Error against complexity".into(), caption, x: self.axis(), y, layers })
    }

    /// `steps` are those of the coefficients, which are the same at every penalty.
    fn path(&self, steps: &[Option<f64>]) -> Option<Figure> {
        let best = self
            .points
            .iter()
            .min_by(|a, b| (a.value - self.best).abs().total_cmp(&(b.value - self.best).abs()))
            .filter(|_| self.size.is_none())?;
        let is_scaled = steps.iter().any(Option::is_some);
        let height =
            |point: &Point, at: usize| Some(point.coefficients.get(at)?.estimate? * steps.get(at)?.unwrap_or(1.0));
        let mut slopes: Vec<usize> =
            (0..best.coefficients.len()).filter(|&at| best.coefficients[at].name != Coefficient::INTERCEPT).collect();
        let (all, last) = (slopes.len(), self.points.last()?);
        let size = |at: usize| [best, last].map(|point| height(point, at).map_or(0.0, f64::abs));
        slopes.sort_by(|&a, &b| size(b).partial_cmp(&size(a)).unwrap_or(std::cmp::Ordering::Equal));
        slopes.truncate(MOST_PATHS);
        let lines: Vec<_> = slopes.iter().map(|&at| self.line(|point| height(point, at))).collect();
        // Without a penalty they may grow a thousandfold.
        let reach = 5.0 * Some(size(*slopes.first()?)[0]).filter(|&size| size > 0.0).unwrap_or(f64::INFINITY);
        let y = Axis::around(
            if is_scaled { "coefficient × standard deviation" } else { "coefficient" },
            lines.iter().flatten().map(|point| point[1].clamp(-reach, reach)),
        );
        let (mut named, mut layers) = (Vec::new(), vec![self.marker(&y)]);
        for (rank, (line, &at)) in lines.into_iter().zip(&slopes).enumerate() {
            if rank < Ink::SERIES {
                named.push(Mark::Line(line).named(Ink::Series(rank), best.coefficients[at].label()))
            } else {
                layers.push(Mark::Guide(line).inked(Ink::Grey))
            }
        }
        layers.extend(named);
        let more =
            if all > MOST_PATHS { format!(" These are the {MOST_PATHS} greatest of {all}.") } else { String::new() };
        let caption = format!(
            "The coefficients as the penalty falls. The upright line marks this fit, at {}.{more}",
            self.chosen()
        );
        Some(Figure { title: "Coefficient path".into(), caption, x: self.axis(), y, layers })
    }
}

impl Subject<'_> {
    pub(super) fn shrinkage(&self, tuning: Option<&Tuning>) -> Result<Vec<Item>> {
        let (report, options) = (self.model.report(), self.model.options());
        let own = if tuning.is_some_and(is_penalty) { Vec::new() } else { self.model.penalty_path(self.control)? };
        let penalties = Search::new(&own, None, report.penalty().unwrap_or(0.0), options.metric());
        let (mut errors, mut others) = (Vec::new(), Vec::new());
        for (search, claim) in
            tuning.map(|tuning| (Search::of(tuning), Claim::Search)).into_iter().chain([(penalties, Claim::Penalty)])
        {
            if search.points.len() > 1 {
                errors.extend(search.errors().map(|figure| figure.ranked(claim)));
                others.extend(search.path(&self.steps));
            }
        }
        others.extend(self.model.spectrum(self.control)?.and_then(eigenvalues));
        let mut priors: Vec<_> = report
            .coefficients
            .iter()
            .zip(self.model.priors()?)
            .filter_map(|(coefficient, prior)| Some((coefficient, prior?)))
            .collect();
        // The user's own priors come first, and then those that the data moved furthest.
        let interest = |&(coefficient, prior): &(&Coefficient, Prior)| {
            (
                options.prior.contains_key(&coefficient.name),
                ((coefficient.estimate.unwrap_or(0.0) - prior.mean) / prior.sd).abs().to_bits(),
            )
        };
        priors.sort_by_key(|pair| std::cmp::Reverse(interest(pair)));
        others
            .extend(priors.into_iter().filter_map(|(coefficient, prior)| belief(coefficient, prior)).take(MOST_PRIORS));
        Ok(errors.into_iter().chain(others.into_iter().map(|figure| figure.ranked(Claim::None))).collect())
    }
}

fn eigenvalues(Spectrum { eigenvalues, lift }: Spectrum) -> Option<Figure> {
    let points =
        |lift: f64| (1..).zip(&eigenvalues).map(|(rank, value)| [f64::from(rank), value + lift]).collect::<Vec<_>>();
    let zeros = eigenvalues.iter().filter(|&&value| value == 0.0).count();
    let unseen = if zeros > 0 { format!(" {zeros} of them would be zero without it.") } else { String::new() };
    let x = Axis::around("rank", [1.0, eigenvalues.len() as f64]).whole();
    (eigenvalues.len() > 1 && lift > 0.0).then(|| Figure {
        title: "Eigenvalues of XᵀX".into(),
        caption: format!("The penalty adds λ = {} to each. Directions whose eigenvalue lies below λ are shrunk by more than half.{unseen}", significant(lift, 3)),
        y: Axis::log("eigenvalue", eigenvalues.iter().flat_map(|value| [*value, value + lift]).chain([lift])),
        layers: vec![
            Mark::Dashed(x.ends().map(|x| [x, lift]).into()).named(Ink::Grey, "λ"),
            Mark::Line(points(lift)).named(Ink::ACCENT, "lifted by λ"),
            Mark::Points(points(0.0)).named(Ink::MAIN, "of the scaled columns"),
        ],
        x,
    })
}

fn belief(coefficient: &Coefficient, prior: Prior) -> Option<Figure> {
    let posterior =
        Prior { mean: coefficient.estimate?, sd: coefficient.std_error.filter(|&sd| sd > 0.0 && prior.sd > 0.0)? };
    let bell = |Prior { mean, sd }: Prior| {
        (-50..=50).map(|step| f64::from(step) / 12.5).map(|z| [mean + z * sd, (-0.5 * z * z).exp()]).collect::<Vec<_>>()
    };
    let reach =
        [(prior, 3.0), (posterior, 4.0)].map(|(Prior { mean, sd }, reach)| [mean - reach * sd, mean + reach * sd]);
    Some(Figure {
        title: format!("Prior and posterior of {}", coefficient.name),
        caption: format!(
            "The data took its standard deviation from {} to {}.",
            significant(prior.sd, 3),
            significant(posterior.sd, 3)
        ),
        x: Axis::around(&coefficient.name, reach.concat()),
        y: Axis::exactly("density, over its peak", [0.0, 1.05]),
        layers: vec![
            Mark::Dashed(bell(prior)).named(Ink::ACCENT, "prior"),
            Mark::Line(bell(posterior)).named(Ink::MAIN, "posterior"),
        ],
    })
}

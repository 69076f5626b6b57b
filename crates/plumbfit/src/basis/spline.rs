//! `bs(x, df)`, B-splines, and `ns(x, df)`, natural cubic splines.
//!
//! Inner knots lie at quantiles and the outer two at the ends of the range, past which every
//! column continues as a straight line. The first B-spline is left out, for the intercept.

use super::{Arguments, Basis, Expansion, Needs, Values};
use crate::limits;

const CUBIC: usize = 3;
const MOST_DEGREE: usize = 7;

pub struct Piecewise;
pub struct Natural;

/// The number of inner knots that `df` asks for, where a spline without any has `least` columns.
fn inner_count(arguments: &Arguments, least: usize) -> Result<Option<usize>, String> {
    match (arguments.whole("df", least, limits::BASIS_COLUMNS)?, arguments.list("knots")) {
        (Some(df), None) => Ok(Some(df - least)),
        (None, Some(knots)) if knots.len() + least <= limits::BASIS_COLUMNS => Ok(None),
        (None, Some(_)) => Err(format!("it can have at most {} columns", limits::BASIS_COLUMNS)),
        _ => Err("it needs either a number of columns, as in `(x, 4)`, or `knots=c(...)`".into()),
    }
}

fn needs(arguments: &Arguments, least: usize) -> Result<Needs, String> {
    inner_count(arguments, least)
        .map(|count| if count.is_some_and(|count| count > 0) { Needs::Quantiles } else { Needs::Moments })
}

/// The degree, then the knots in order with the outer two.
fn learn(arguments: &Arguments, values: &Values, least: usize, degree: usize) -> Result<Vec<f64>, String> {
    let [low, high] = values.proper_range()?;
    let is_inside = |knot: &f64| low < *knot && *knot < high;
    let mut inner: Vec<f64> = match inner_count(arguments, least)? {
        // Where many rows tie at an end, a quantile falls on it, and would only add a column of zeros.
        Some(count) => {
            (1..=count).map(|index| values.quantile(index as f64 / (count + 1) as f64)).filter(is_inside).collect()
        }
        None => arguments.list("knots").unwrap_or_default().to_vec(),
    };
    if let Some(knot) = inner.iter().find(|knot| !is_inside(knot)) {
        return Err(format!("its knot {knot} is not inside its column's range, {low} to {high}"));
    }
    inner.sort_by(f64::total_cmp);
    // More equal knots than the degree would break the curve.
    let inner = inner.chunk_by(PartialEq::eq).flat_map(|equal| equal.iter().take(degree));
    Ok([degree as f64, low].iter().chain(inner).chain([&high]).copied().collect())
}

fn degree(arguments: &Arguments) -> Result<usize, String> {
    Ok(arguments.whole("degree", 1, MOST_DEGREE)?.unwrap_or(CUBIC))
}

impl Basis for Piecewise {
    fn name(&self) -> &str {
        "bs"
    }

    fn parameters(&self) -> &[&str] {
        &["df", "knots", "degree"]
    }

    fn needs(&self, arguments: &Arguments) -> Result<Needs, String> {
        needs(arguments, degree(arguments)?)
    }

    fn learn(&self, arguments: &Arguments, values: &Values) -> Result<Vec<f64>, String> {
        learn(arguments, values, degree(arguments)?, degree(arguments)?)
    }

    fn expansion(&self, learned: &[f64]) -> Option<Expansion> {
        let splines = Splines::new(learned)?;
        Some(Expansion::new(splines.count() - 1, move |x, columns| {
            columns.fill(0.0);
            splines.continued(x, |column, value| columns[column] += value);
        }))
    }
}

impl Basis for Natural {
    fn name(&self) -> &str {
        "ns"
    }

    fn parameters(&self) -> &[&str] {
        &["df", "knots"]
    }

    fn needs(&self, arguments: &Arguments) -> Result<Needs, String> {
        needs(arguments, 1)
    }

    fn learn(&self, arguments: &Arguments, values: &Values) -> Result<Vec<f64>, String> {
        learn(arguments, values, 1, CUBIC)
    }

    fn expansion(&self, learned: &[f64]) -> Option<Expansion> {
        let splines = Splines::new(learned).filter(|splines| splines.degree == CUBIC)?;
        let mixtures = straight_ended(&splines);
        Some(Expansion::new(splines.count() - 3, move |x, columns| {
            columns.fill(0.0);
            splines.continued(x, |spline, value| {
                columns.iter_mut().zip(&mixtures[spline]).for_each(|(column, share)| *column += value * share)
            });
        }))
    }
}

/// For each B-spline but the first, its share in each combination that has no curvature at either
/// end. Two reflections turn those two conditions onto the first two axes; the other axes remain.
fn straight_ended(splines: &Splines) -> Vec<Vec<f64>> {
    let size = splines.count() - 1;
    let reflect = |mirror: &[f64], vector: &mut [f64]| {
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let factor = 2.0 * dot(mirror, vector) / dot(mirror, mirror);
        vector.iter_mut().zip(mirror).for_each(|(value, mirror)| *value -= factor * mirror);
    };
    let mut mirrors: Vec<Vec<f64>> = Vec::new();
    for (axis, end) in splines.range().into_iter().enumerate() {
        let mut curvature = vec![0.0; size];
        splines
            .derivatives(end, 2)
            .filter(|&(index, _)| index > 0)
            .for_each(|(index, value)| curvature[index - 1] = value);
        mirrors.iter().for_each(|mirror| reflect(mirror, &mut curvature));
        curvature[..axis].fill(0.0);
        let length = curvature.iter().fold(0.0, |length: f64, value| length.hypot(*value));
        curvature[axis] += if curvature[axis] < 0.0 { -length } else { length };
        mirrors.push(curvature);
    }
    let shares = |index: usize| {
        let mut axis: Vec<f64> = (0..size).map(|other| f64::from(other == index)).collect();
        mirrors.iter().for_each(|mirror| reflect(mirror, &mut axis));
        axis.split_off(2)
    };
    (0..size).map(shares).collect()
}

struct Splines {
    degree: usize,
    /// With each outer knot repeated `degree` more times.
    knots: Vec<f64>,
}

impl Splines {
    fn new(learned: &[f64]) -> Option<Self> {
        let &[degree, low, ref inner @ .., high] = learned else { return None };
        let degree = degree as usize;
        let is_valid = (1..=MOST_DEGREE).contains(&degree)
            && inner.len() <= limits::BASIS_COLUMNS
            && low < high
            && inner.is_sorted()
            && inner.iter().all(|&knot| low < knot && knot < high);
        is_valid.then(|| Self { degree, knots: [&vec![low; degree + 1], inner, &vec![high; degree + 1]].concat() })
    }

    fn count(&self) -> usize {
        self.knots.len() - self.degree - 1
    }

    fn range(&self) -> [f64; 2] {
        [self.knots[0], self.knots[self.count()]]
    }

    /// Visits the column and value of each B-spline but the first that is not zero at `x`. Outside the range, it visits them
    /// again with what their tangents add.
    #[inline(always)]
    fn continued(&self, x: f64, mut visit: impl FnMut(usize, f64)) {
        let inside = x.clamp(self.range()[0], self.range()[1]);
        self.derivatives(inside, 0).filter(|&(index, _)| index > 0).for_each(|(index, value)| visit(index - 1, value));
        if x != inside {
            self.derivatives(inside, 1)
                .filter(|&(index, _)| index > 0)
                .for_each(|(index, slope)| visit(index - 1, slope * (x - inside)));
        }
    }

    /// The Cox-de Boor recurrence, whose last `order` steps take the derivative's form.
    #[inline(always)]
    fn derivatives(&self, x: f64, order: usize) -> impl Iterator<Item = (usize, f64)> + use<> {
        // With its degree known, the usual case is unrolled into registers.
        if self.degree == CUBIC { self.recur(x, order, CUBIC) } else { self.recur(x, order, self.degree) }
    }

    #[inline(always)]
    fn recur(&self, x: f64, order: usize, last: usize) -> impl Iterator<Item = (usize, f64)> + use<> {
        let span = self.knots[..self.count()].partition_point(|&knot| knot <= x) - 1;
        let mut values = [0.0; MOST_DEGREE + 1];
        values[0] = 1.0;
        for degree in 1..last + 1 {
            let mut carried = 0.0;
            for (at, value) in values[..degree].iter_mut().enumerate() {
                let (left, right) = (self.knots[span + 1 + at - degree], self.knots[span + 1 + at]);
                let (stays, moves) =
                    if degree + order > last { (-(degree as f64), degree as f64) } else { (right - x, x - left) };
                let share = *value / (right - left);
                (*value, carried) = (carried + stays * share, moves * share);
            }
            values[degree] = carried;
        }
        (span - last..span + 1).zip(values)
    }
}

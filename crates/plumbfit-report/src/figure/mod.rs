//! A plot as data. The page and the terminal draw the same one.

mod axis;
mod svg;
mod text;

pub use axis::{Axis, extent};

pub type Point = [f64; 2];

#[derive(Debug, Clone)]
pub struct Figure {
    pub title: String,
    /// How to read it.
    pub caption: String,
    pub x: Axis,
    pub y: Axis,
    pub layers: Vec<Layer>,
}

#[derive(Debug, Clone)]
pub struct Layer {
    pub mark: Mark,
    pub ink: Ink,
    /// What the legend calls it, if anything.
    pub name: Option<String>,
}

#[derive(Debug, Clone)]
pub enum Mark {
    /// Rows of data.
    Points(Vec<Point>),
    /// Estimates, which are larger and solid.
    Dots(Vec<Point>),
    Line(Vec<Point>),
    Dashed(Vec<Point>),
    /// A thin line behind the others.
    Guide(Vec<Point>),
    Segments(Vec<[Point; 2]>),
    /// Its lower and its upper edge.
    Band([Vec<Point>; 2]),
    /// Rectangles, by two corners.
    Area(Vec<[Point; 2]>),
    Labels(Vec<(Point, String)>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ink {
    Grey,
    Dark,
    Series(usize),
}

impl Ink {
    pub const MAIN: Self = Self::Series(0);
    pub const ACCENT: Self = Self::Series(1);

    /// How many series can be told apart.
    pub const SERIES: usize = 6;

    /// The series are Okabe and Ito's, which the colour-blind can tell apart.
    pub fn rgb(self) -> [u8; 3] {
        const COLOURS: [[u8; 3]; Ink::SERIES] =
            [[0, 114, 178], [213, 94, 0], [0, 158, 115], [204, 121, 167], [230, 159, 0], [86, 180, 233]];
        match self {
            Self::Grey => [150, 156, 163],
            Self::Dark => [60, 66, 74],
            Self::Series(index) => COLOURS[index % Self::SERIES],
        }
    }
}

impl Mark {
    pub fn inked(self, ink: Ink) -> Layer {
        Layer { mark: self, ink, name: None }
    }

    pub fn named(self, ink: Ink, name: impl Into<String>) -> Layer {
        Layer { mark: self, ink, name: Some(name.into()) }
    }
}

impl Layer {
    /// The values of its points or dots along one axis.
    pub fn values(&self, axis: usize) -> impl Iterator<Item = f64> {
        let points = if let Mark::Points(points) | Mark::Dots(points) = &self.mark { &points[..] } else { &[] };
        points.iter().map(move |point| point[axis])
    }
}

impl Figure {
    /// Where a point lies, from 0 to 1 along each axis.
    fn place(&self, [x, y]: Point) -> Point {
        [self.x.place(x), self.y.place(y)]
    }

    /// Those of `points` that lie within the frame, placed.
    fn visible(&self, points: &[Point]) -> impl Iterator<Item = Point> {
        points
            .iter()
            .map(|&point| self.place(point))
            .filter(|point| point.iter().all(|share| (0.0..=1.0).contains(share)))
    }

    /// The stretches of a line that lie within the frame, placed.
    fn stretches(&self, line: &[Point]) -> Vec<Vec<Point>> {
        let mut stretches: Vec<Vec<Point>> = Vec::new();
        for [from, to] in line.windows(2).filter_map(|pair| clip(self.place(pair[0]), self.place(pair[1]))) {
            match stretches.last_mut().filter(|stretch| stretch.last() == Some(&from)) {
                Some(stretch) => stretch.push(to),
                None => stretches.push(vec![from, to]),
            }
        }
        stretches
    }
}

/// The part of a segment within the unit square. Both libraries would bend a line that leaves the frame.
fn clip(from: Point, to: Point) -> Option<[Point; 2]> {
    let (mut enters, mut leaves) = (0.0_f64, 1.0_f64);
    for (start, end) in from.into_iter().zip(to) {
        if !(start.is_finite() && end.is_finite()) || start.max(end) < 0.0 || start.min(end) > 1.0 {
            return None;
        }
        if start != end {
            let [a, b] = [0.0, 1.0].map(|edge| (edge - start) / (end - start));
            (enters, leaves) = (enters.max(a.min(b)), leaves.min(a.max(b)));
        }
    }
    let at = |share: f64| {
        if share == 1.0 {
            to
        } else {
            [0, 1].map(|axis| (from[axis] + share * (to[axis] - from[axis])).clamp(0.0, 1.0))
        }
    };
    (enters <= leaves).then(|| [at(enters), at(leaves)])
}

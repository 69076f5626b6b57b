//! A figure as SVG, by `plotters`.

use std::{collections::HashSet, error::Error, ops::Range};

use plotters::{
    coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter},
    element::DashedPathElement,
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};
use unicode_width::UnicodeWidthStr;

use super::{Figure, Ink, Layer, Mark, Point};
use crate::{digits::shortened, printable};

/// The library places things on whole units, so a pixel is several of them.
const PIXEL: i32 = 4;
const WIDTH: i32 = 440 * PIXEL;
const HEIGHT: i32 = 300 * PIXEL;
const LETTER: i32 = 7 * PIXEL;

/// From 0 to 1, with ticks that are already chosen.
struct Ticks(Vec<(f64, String)>);

impl Ranged for Ticks {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, place: &f64, (start, end): (i32, i32)) -> i32 {
        start + (place * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        self.0.iter().filter(|_| !hint.weight().allow_light_points()).map(|&(place, _)| place).collect()
    }

    fn range(&self) -> Range<f64> {
        0.0..1.0
    }
}

impl ValueFormatter<f64> for Ticks {
    fn format_ext(&self, place: &f64) -> String {
        self.0.iter().find(|(other, _)| other == place).map(|(_, label)| printable(label)).unwrap_or_default()
    }
}

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Ticks, Ticks>>;

fn colour(ink: Ink) -> RGBColor {
    let [red, green, blue] = ink.rgb();
    RGBColor(red, green, blue)
}

fn font(pixels: i32) -> TextStyle<'static> {
    // The library takes a size for the height of a line, and not of the letters.
    ("sans-serif", f64::from(pixels * PIXEL) * 1.24).into_font().color(&colour(Ink::Dark))
}

impl Figure {
    pub fn to_svg(&self) -> String {
        let mut svg = String::new();
        self.draw(&mut svg).expect("drawing into a string does not fail");
        svg
    }

    fn draw(&self, svg: &mut String) -> Result<(), Box<dyn Error>> {
        let height = self.y.level_count().map_or(HEIGHT, |levels| ((levels as i32 * 18).max(110) + 60) * PIXEL);
        let area = SVGBackend::with_string(svg, (WIDTH as u32, height as u32)).into_drawing_area();
        let widest =
            |ticks: &[(f64, String)]| ticks.iter().map(|(_, label)| printable(label).width() as i32).max().unwrap_or(1);
        let upright = self.y.ticks(7);
        let left = (widest(&upright) * LETTER + if self.y.label.is_empty() { 10 } else { 30 } * PIXEL).min(WIDTH / 2);
        let room = (WIDTH - left) / ((widest(&self.x.ticks(8)) + 3) * LETTER);
        let mut chart = ChartBuilder::on(&area)
            .margin_top(8 * PIXEL)
            .margin_right(20 * PIXEL)
            .x_label_area_size(42 * PIXEL)
            .y_label_area_size(left)
            .build_cartesian_2d(Ticks(self.x.ticks(room.clamp(3, 8) as usize)), Ticks(upright))?;
        let [x_label, y_label] =
            [(&self.x, 50), (&self.y, 36)].map(|(axis, most)| printable(&shortened(&axis.label, most)));
        chart
            .configure_mesh()
            .bold_line_style(RGBColor(234, 236, 239).stroke_width(PIXEL as u32))
            .axis_style(colour(Ink::Grey).stroke_width(PIXEL as u32))
            .set_all_tick_mark_size(3 * PIXEL)
            .label_style(font(12))
            .axis_desc_style(font(13))
            .x_desc(x_label)
            .y_desc(y_label)
            .draw()?;
        self.layers.iter().try_for_each(|layer| self.draw_layer(&mut chart, layer))?;
        Ok(area.present()?)
    }

    fn draw_layer(&self, chart: &mut Chart<'_, '_>, Layer { mark, ink, .. }: &Layer) -> Result<(), Box<dyn Error>> {
        let (colour, pair) = (colour(*ink), |[x, y]: Point| (x, y));
        let paths = |line: &[Point]| {
            self.stretches(line).into_iter().map(|stretch| stretch.into_iter().map(pair).collect::<Vec<_>>())
        };
        let stroke = |quarters: u32| colour.stroke_width(quarters * PIXEL as u32 / 4);
        let confined = |&point: &Point| pair(self.place(point).map(|share| share.clamp(0.0, 1.0)));
        match mark {
            Mark::Points(points) => {
                let all = self
                    .layers
                    .iter()
                    .map(|layer| if let Mark::Points(points) = &layer.mark { points.len() } else { 0 });
                let (radius, opacity) = if all.sum::<usize>() > 150 { (2 * PIXEL, 0.42) } else { (3 * PIXEL, 0.7) };
                let mut seen = HashSet::new();
                let distinct =
                    self.visible(points).filter(|point| seen.insert(point.map(|share| (share * 1e3) as i32)));
                chart
                    .draw_series(distinct.map(|point| Circle::new(pair(point), radius, colour.mix(opacity).filled())))?
            }
            Mark::Dots(points) => chart.draw_series(
                self.visible(points).map(|point| Circle::new(pair(point), 7 * PIXEL / 2, colour.filled())),
            )?,
            Mark::Line(line) => chart.draw_series(paths(line).map(|path| PathElement::new(path, stroke(8))))?,
            Mark::Guide(line) => chart.draw_series(paths(line).map(|path| PathElement::new(path, stroke(4))))?,
            Mark::Dashed(line) => chart
                .draw_series(paths(line).map(|path| DashedPathElement::new(path, 5 * PIXEL, 4 * PIXEL, stroke(6))))?,
            Mark::Segments(segments) => chart.draw_series(
                segments.iter().flat_map(|ends| paths(ends)).map(|path| PathElement::new(path, stroke(6))),
            )?,
            Mark::Band([lower, upper]) => {
                let outline = lower.iter().chain(upper.iter().rev()).filter(|point| !point[1].is_nan());
                chart.draw_series([Polygon::new(outline.map(confined).collect::<Vec<_>>(), colour.mix(0.16))])?
            }
            Mark::Area(boxes) => chart.draw_series(
                boxes.iter().map(|corners| Rectangle::new(corners.each_ref().map(confined), colour.mix(0.14).filled())),
            )?,
            Mark::Labels(labels) => {
                let mut taken: Vec<Point> = Vec::new();
                let clear = labels.iter().filter_map(|(point, label)| {
                    let [x, y] = self.visible(&[*point]).next()?;
                    taken
                        .iter()
                        .all(|other| (other[0] - x).abs() > 0.2 || (other[1] - y).abs() > 0.055)
                        .then(|| taken.push([x, y]))?;
                    let (side, step) = if x > 0.6 { (HPos::Right, -0.015) } else { (HPos::Left, 0.015) };
                    Some(Text::new(
                        printable(&shortened(label, 24)),
                        (x + step, y),
                        font(11).pos(Pos::new(side, VPos::Center)),
                    ))
                });
                chart.draw_series(clear)?
            }
        };
        Ok(())
    }
}

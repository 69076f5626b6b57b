//! A figure in Braille dots, by `textplots`.

use textplots::{
    AxisBuilder, Chart, LabelBuilder, LabelFormat, LineStyle, Plot, Shape, TickDisplay, TickDisplayBuilder,
};

use super::{Figure, Mark, Point};
use crate::printable;

/// In dots, of which a character has two across and four down.
const SIZE: (u32, u32) = (128, 64);

/// Points along a line, a few dots apart.
fn dotted(stretch: Vec<Point>) -> Vec<Point> {
    let (mut dots, mut ahead) = (Vec::new(), 0.0);
    for pair in stretch.windows(2) {
        let step = [0, 1].map(|axis| pair[1][axis] - pair[0][axis]);
        let length = (step[0] * f64::from(SIZE.0)).hypot(step[1] * f64::from(SIZE.1));
        while ahead < length {
            dots.push([0, 1].map(|axis| pair[0][axis] + step[axis] * ahead / length));
            ahead += 4.0;
        }
        ahead -= length;
    }
    dots
}

impl Figure {
    pub fn to_text(&self) -> String {
        Self { x: self.x.clone().tightened(), y: self.y.clone().tightened(), ..self.clone() }.braille()
    }

    fn braille(&self) -> String {
        let (mut lines, mut dots, mut legend) = (Vec::new(), Vec::new(), Vec::new());
        let broken = |line: &[Point]| self.stretches(line).into_iter().flat_map(dotted);
        for layer in &self.layers {
            match &layer.mark {
                Mark::Points(points) | Mark::Dots(points) => dots.extend(self.visible(points)),
                Mark::Line(line) => lines.extend(self.stretches(line)),
                Mark::Segments(segments) => lines.extend(segments.iter().flat_map(|ends| self.stretches(ends))),
                Mark::Dashed(line) | Mark::Guide(line) => dots.extend(broken(line)),
                Mark::Band(_) | Mark::Area(_) | Mark::Labels(_) => {}
            }
            legend.extend(layer.name.as_ref().and_then(|name| match layer.mark {
                Mark::Line(_) => Some(format!("solid: {name}")),
                Mark::Dashed(_) => Some(format!("dotted: {name}")),
                _ => None,
            }));
        }
        let narrow = |points: &Vec<Point>| points.iter().map(|&[x, y]| (x as f32, y as f32)).collect::<Vec<_>>();
        let (lines, dots): (Vec<_>, _) = (lines.iter().map(narrow).collect(), narrow(&dots));
        let shapes: Vec<Shape<'_>> =
            lines.iter().map(|line| Shape::Lines(line)).chain([Shape::Points(&dots)]).collect();
        let label = |axis: &super::Axis| {
            let axis = axis.clone();
            LabelFormat::Custom(Box::new(move |place| axis.spell(axis.value(f64::from(place)))))
        };
        let mut chart = Chart::new_with_y_range(SIZE.0, SIZE.1, 0.0, 1.0, 0.0, 1.0);
        let chart =
            chart.x_label_format(label(&self.x)).y_label_format(label(&self.y)).y_tick_display(TickDisplay::Sparse);
        let chart = shapes.iter().fold(chart.x_axis_style(LineStyle::None), Plot::lineplot);
        chart.figures();
        let legend = if (1..=2).contains(&legend.len())
            && !legend.iter().all(|key| legend.len() > 1 && key.starts_with("solid"))
        {
            format!(" ({})", legend.join("; "))
        } else {
            String::new()
        };
        let heading = format!("{}: {} against {}{legend}", self.title, self.y.label, self.x.label);
        format!("{}\n{}\n", printable(&heading), chart.to_string().trim_end())
    }
}

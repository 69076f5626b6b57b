//! A classifier's confusion table, and with two inputs its decision boundary.

use plumbfit::{Details, Domain, PredictOptions, Result, Sweep};

use super::{Claim, Item, Subject};
use crate::{
    figure::{Axis, Figure, Ink, Mark, Point},
    sheet::Table,
};

/// The cells along each side of the plot.
const CELLS: usize = 200;
const MOST_CLASSES: usize = 20;

impl Subject<'_> {
    pub(super) fn classes(&self) -> Result<Vec<Item>> {
        let Details::Classifier(classifier) = &self.model.report().details else { return Ok(Vec::new()) };
        let (classes, mut items) = (&classifier.classes, Vec::new());
        if let [first, second] = &self.variables[..]
            && let (&Domain::Range(across), &Domain::Range(up)) = (&first.domain, &second.domain)
            && classes.len() <= Ink::SERIES
        {
            let [x, y] = [(first, across), (second, up)]
                .map(|(variable, range)| Axis::around(&variable.name, range).dated(variable.is_date));
            items.push(self.boundary(classes, x, y)?.ranked(Claim::Picture));
        }
        if let Some(diagnostics) = &self.diagnostics {
            let shown = &classes[..classes.len().min(MOST_CLASSES)];
            let header = ["is\u{a0}↓ predicted\u{a0}→".into()]
                .into_iter()
                .chain(shown.iter().cloned())
                .chain(["right".into()])
                .collect();
            let row = |(at, (class, counts)): (usize, (&String, &Vec<u64>))| {
                let right = format!("{:.1}%", 100.0 * counts[at] as f64 / counts.iter().sum::<u64>().max(1) as f64);
                [class.clone()]
                    .into_iter()
                    .chain(counts[..shown.len()].iter().map(u64::to_string))
                    .chain([right])
                    .collect()
            };
            let table =
                Table::new([header].into_iter().chain(shown.iter().zip(&diagnostics.confusion).enumerate().map(row)));
            let more = if shown.len() < classes.len() {
                format!(" These are the first {} of {} classes.", shown.len(), classes.len())
            } else {
                String::new()
            };
            items.push(Item::Table {
                title: "Confusion".into(),
                caption: format!("The training rows, by their own class and the predicted one.{more}"),
                table,
            });
        }
        Ok(items)
    }

    fn boundary(&self, classes: &[String], x: Axis, y: Axis) -> Result<Figure> {
        let centres = |axis: &Axis| {
            Sweep::Numbers((0..CELLS).map(|cell| axis.value((cell as f64 + 0.5) / CELLS as f64)).collect())
        };
        let rows = self.model.sweep(
            &[(&x.label, centres(&x)), (&y.label, centres(&y))],
            &PredictOptions::default(),
            self.control,
        )?;
        let winners: Vec<Option<usize>> = rows
            .classes()
            .into_iter()
            .map(|class| classes.iter().position(|known| Some(known) == class.as_ref()))
            .collect();
        let corner =
            |column: usize, row: usize| [x.value(column as f64 / CELLS as f64), y.value(row as f64 / CELLS as f64)];
        let (mut areas, mut edges): (_, Vec<[Point; 2]>) = (vec![Vec::new(); classes.len()], Vec::new());
        for (row, cells) in winners.chunks(CELLS).enumerate() {
            let mut start = 0;
            for run in cells.chunk_by(PartialEq::eq) {
                run[0]
                    .into_iter()
                    .for_each(|class| areas[class].push([corner(start, row), corner(start + run.len(), row + 1)]));
                start += run.len();
            }
            for column in (0..CELLS - 1).filter(|_| row + 1 < CELLS) {
                // The boundary joins the middles of those sides of a square of centres whose ends differ.
                let around = [(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)].map(|(right, up)| (column + right, row + up));
                let sides = around
                    .windows(2)
                    .filter(|ends| winners[ends[0].1 * CELLS + ends[0].0] != winners[ends[1].1 * CELLS + ends[1].0]);
                let middle = |axis: &Axis, a: usize, b: usize| axis.value((a + b + 1) as f64 / (2 * CELLS) as f64);
                let middles: Vec<Point> =
                    sides.map(|ends| [middle(&x, ends[0].0, ends[1].0), middle(&y, ends[0].1, ends[1].1)]).collect();
                edges.extend(middles.windows(2).map(|pair| [pair[0], pair[1]]));
            }
        }
        // A boundary that winds through most cells would fill the page, and show nothing.
        let is_simple = edges.len() <= 15 * CELLS;
        let mut layers: Vec<_> = (0..)
            .zip(areas)
            .filter(|_| is_simple)
            .map(|(class, area)| Mark::Area(area).inked(Ink::Series(class)))
            .collect();
        layers.extend(is_simple.then(|| Mark::Segments(edges).inked(Ink::Dark)));
        for (class, name) in classes.iter().enumerate() {
            let points = self
                .sample(usize::MAX)
                .filter(|case| case.class == Some(class))
                .map(|case| [case.values[0], case.values[1]]);
            layers.push(
                Mark::Points(points.collect()).named(Ink::Series(class), format!("{} = {name}", self.response())),
            );
        }
        let caption = if is_simple {
            "Each region has the colour of the class that is predicted there."
        } else {
            "The boundary is too intricate to draw."
        };
        Ok(Figure {
            title: "Decision boundary".into(),
            caption: caption.to_owned() + &self.sampling(usize::MAX),
            x,
            y,
            layers,
        })
    }
}

//! Plots for the terminal, in Braille dots.

use plumbfit::{Point, Tuning};
use textplots::{Chart, LabelBuilder, LabelFormat, Plot, Shape, TickDisplay, TickDisplayBuilder};

use crate::{figures::significant, printable, tuning::is_penalty};

/// In dots, of which a character has two across and four down.
const SIZE: (u32, u32) = (128, 64);

/// Training and validation error against complexity, which grows to the right.
pub fn plot_errors(tuning: &Tuning) -> String {
    let is_penalty = is_penalty(tuning);
    let place = |point: &Point| (if is_penalty { -point.value.log10() } else { point.value }) as f32;
    let errors = |error: fn(&Point) -> Option<f64>| {
        tuning
            .points
            .iter()
            .filter_map(move |point| Some((place(point), error(point)?)))
            .filter(|(place, _)| place.is_finite())
    };
    let (training, validation) = (errors(|point| point.train), errors(|point| point.validation));
    let (Some(left), Some(right)) = (
        training.clone().map(|(place, _)| place).reduce(f32::min),
        training.clone().map(|(place, _)| place).reduce(f32::max),
    ) else {
        return String::new();
    };
    // An overfitted model's error can be a thousand times the others, and would flatten them.
    let ceiling = 1.5
        * training.clone().chain(validation.clone().take(1)).map(|(_, error)| error).fold(f64::MIN_POSITIVE, f64::max);
    let all = training.clone().chain(validation.clone()).map(|(_, error)| error.min(ceiling));
    let (low, high) = (all.clone().fold(ceiling, f64::min), all.fold(0.0, f64::max));
    let height = move |(place, error): (f32, f64)| {
        (place, ((error.min(ceiling) - low) / (high - low).max(f64::MIN_POSITIVE)) as f32)
    };
    let (training, is_cut): (Vec<_>, _) =
        (training.map(height).collect(), validation.clone().any(|(_, error)| error > ceiling));
    let validation: Vec<_> = validation.map(height).collect();

    let dotted = |pair: &[(f32, f32)]| {
        let (from, to) = (pair[0], pair[1]);
        let dots = (32.0 * (to.0 - from.0) / (right - left)).max(16.0 * (to.1 - from.1).abs()).ceil();
        (0..dots as usize)
            .map(move |dot| dot as f32 / dots)
            .map(move |share| (from.0 + share * (to.0 - from.0), from.1 + share * (to.1 - from.1)))
    };
    let dots: Vec<(f32, f32)> = training
        .windows(2)
        .flat_map(dotted)
        .chain(training.last().copied())
        .step_by(training.len().div_ceil(32))
        .collect();
    let (solid, dots) = (Shape::Lines(&validation), Shape::Points(&dots));
    let mut chart = Chart::new_with_y_range(SIZE.0, SIZE.1, left, right.max(left + 1e-3), 0.0, 1.0);
    let chart = chart
        .x_label_format(LabelFormat::Custom(Box::new(move |place| {
            if is_penalty { significant(10_f64.powf(-f64::from(place)), 2) } else { place.to_string() }
        })))
        .y_label_format(LabelFormat::Custom(Box::new(move |height| {
            significant(low + f64::from(height) * (high - low), 4)
        })))
        .y_tick_display(TickDisplay::Sparse)
        .lineplot(&solid)
        .lineplot(&dots);
    chart.figures();
    let cut = if is_cut { ", cut off at the top" } else { "" };
    format!(
        "Validation error (solid{cut}) and training error (dotted) against {}\n{}\n",
        printable(&tuning.varied),
        chart.to_string().trim_end()
    )
}

/// The loss after each epoch.
pub fn plot_descent(losses: &[f64]) -> String {
    let (low, high) =
        losses.iter().fold((f64::INFINITY, 0.0_f64), |(low, high), &loss| (low.min(loss), high.max(loss)));
    let span = (high - low).max(f64::MIN_POSITIVE);
    let points: Vec<(f32, f32)> =
        (1..).zip(losses).map(|(epoch, loss): (u32, _)| (epoch as f32, ((loss - low) / span) as f32)).collect();
    let line = Shape::Lines(&points);
    let mut chart = Chart::new_with_y_range(SIZE.0, SIZE.1, 1.0, losses.len().max(2) as f32, 0.0, 1.0);
    let chart = chart
        .lineplot(&line)
        .x_label_format(LabelFormat::Custom(Box::new(|epoch| format!("{epoch:.0}"))))
        .y_label_format(LabelFormat::Custom(Box::new(move |share| significant(low + f64::from(share) * span, 4))))
        .y_tick_display(TickDisplay::Sparse);
    chart.figures();
    format!("The loss after each epoch\n{chart}")
}

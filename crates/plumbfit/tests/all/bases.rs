use plumbfit::{Control, NoteKind, OnMissing, Options, Transformer, source::Table};

use crate::common::*;

/// The columns of `formula`, learned from `training`, at `x`; row by row.
fn columns_at(formula: &str, training: &[f64], x: &[f64]) -> Vec<Vec<f64>> {
    let transformer = Transformer::fit(
        &formula.parse().unwrap(),
        &Table::new().numbers("x", training),
        &Options::default(),
        Control::default(),
    )
    .unwrap();
    let rows = transformer.transform(&Table::new().numbers("x", x), &Default::default(), Control::default()).unwrap();
    let columns: Vec<Vec<f64>> = transformer.names().iter().map(|name| rows.column(name).unwrap()).collect();
    (0..x.len()).map(|row| columns.iter().map(|column| column[row]).collect()).collect()
}

const SQUARES: [f64; 8] = [1.0, 4.0, 9.0, 16.0, 25.0, 36.0, 49.0, 64.0];

/// The expected values are from `predict` on R's `ns` and `bs`.
#[test]
fn splines_have_rs_columns() {
    for (formula, x, want) in [
        ("~ ns(x, 3)", 20.0, &[5.40475533765587e-02, 5.81295407542661e-01, -3.56043288810499e-01][..]),
        ("~ ns(x, 1)", 70.0, &[8.78144080569394e-01][..]),
        ("~ ns(x, knots=c(30, 5))", 40.0, &[4.61997187881300e-01, 3.52059578329471e-01, 7.65571064569400e-02][..]),
        (
            "~ bs(x, 4)",
            30.0,
            &[2.27649339855142e-01, 4.80464783203397e-01, 2.81469827204406e-01, 1.04160497370551e-02][..],
        ),
    ] {
        assert_digits(&columns_at(formula, &SQUARES, &[x])[0], want, 11);
    }
}

#[test]
fn splines_continue_as_straight_lines_with_the_slope_at_their_ends() {
    for formula in ["~ ns(x, 4)", "~ bs(x, 6)", "~ bs(x, knots=c(10, 10, 30), degree=2)"] {
        for (end, outward) in [(1.0, -1.0), (64.0, 1.0)] {
            let rows =
                columns_at(formula, &SQUARES, &[end - outward * 1e-6, end, end + outward * 10.0, end + outward * 1e3]);
            for [inside, edge, near, far] in (0..rows[0].len()).map(|column| [0, 1, 2, 3].map(|row| rows[row][column]))
            {
                assert!(
                    ((far - edge) / 1e3 - (near - edge) / 10.0).abs() < 1e-14
                        && ((edge - inside) / 1e-6 - (near - edge) / 10.0).abs() < 1e-6
                );
            }
        }
    }
}

#[test]
fn bumps_waves_and_scales_follow_their_definitions() {
    assert_digits(
        &columns_at("~ rbf(x, 3)", &[0.0, 1.0, 10.0], &[5.0])[0],
        &[(-0.5_f64).exp(), 1.0, (-0.5_f64).exp()],
        15,
    );
    assert_eq!(columns_at("~ fourier(x, 12, 2)", &[0.0], &[1.2e13 + 3.0])[0], [1.0, 0.0, 0.0, -1.0]);
    assert_digits(
        &columns_at("~ scale(x) + poly(scale(log(x)), 2)", &[1.0, 10.0, 100.0, f64::NAN], &[1000.0])[0],
        &[963.0 / 2997_f64.sqrt(), 2.0, 4.0],
        14,
    );
}

#[test]
fn a_wave_that_whole_numbers_cannot_see_is_dropped() {
    let model = Data::new(1, 100).with("month", |row| row as f64).fit("y ~ fourier(month, 12, 6)");
    assert!(
        note(&model.report().notes, NoteKind::Aliased).contains("`fourier(month, 12, 6)[11]` is zero in every row")
    );
}

#[test]
fn a_prediction_does_not_depend_on_its_neighbours() {
    let data = Data::new(2, 600);
    let model = data.fit("y ~ ns(a, 4):h + bs(scale(b), 5) + rbf(w, 3) + poly(a, b, 2)");
    assert_eq!(
        [5, 599].map(|row| predictions(&model, &data.pick([row]))[0]),
        [5, 599].map(|row| predictions(&model, &data)[row])
    );
}

#[test]
fn frequencies_teach_what_repeated_rows_do() {
    let (data, formula) = (Data::new(3, 60), "y ~ ns(a, 4) + scale(b)");
    let repeated = data.pick((0..60).flat_map(|row| vec![row; data.column("n")[row] as usize]));
    assert_same_fit(
        &data.fit_with(formula, &Options { frequency: Some("n".into()), ..Options::default() }),
        &repeated.fit(formula),
        12,
    );
}

#[test]
fn past_a_million_rows_the_knots_come_from_an_even_sample() {
    let rising: Vec<f64> = (0..=3_000_000).map(|row| f64::from(row) / 3e6).collect();
    assert_digits(&columns_at("~ bs(x, 4, degree=1)", &rising, &[0.6])[0][1..3], &[0.6, 0.4], 2);
}

#[test]
fn filling_equals_the_mean_with_an_indicator_and_a_level_of_its_own() {
    let whole = Data::new(4, 900);
    let mut holed = whole
        .with("b", |row| if row % 7 == 0 { f64::NAN } else { whole.column("b")[row] })
        .with("y", |row| if row == 1 { f64::NAN } else { whole.column("y")[row] });
    holed.factors[0].1.iter_mut().step_by(11).for_each(String::clear);
    let model = holed.fit_with("y ~ log(b) + g + a", &Options { on_missing: OnMissing::Fill, ..Options::default() });

    let present = || holed.column("b").iter().filter(|value| !value.is_nan());
    let mean = present().sum::<f64>() / present().count() as f64;
    let mut by_hand = holed
        .with("b", |row| if row % 7 == 0 { mean } else { whole.column("b")[row] })
        .with("gap", |row| f64::from(row % 7 == 0));
    by_hand.factors[0].1.iter_mut().step_by(11).for_each(|cell| *cell = "z".into());
    let want = by_hand.fit("y ~ log(b) + gap + g + a");
    assert_same_fit(&model, &want, 12);
    assert_digits(&predictions(&model, &holed), &predictions(&want, &by_hand), 11);
    let names: Vec<&str> = model.report().coefficients.iter().map(|row| &*row.name).collect();
    assert_eq!(names, ["(Intercept)", "log(b)", "b[missing]", "g[q]", "g[r]", "g[(missing)]", "a"]);
    assert!(note(&model.report().notes, NoteKind::Missing).starts_with(
        "Dropped 1 of 900 rows for missing values in `y` (1). Filled in the missing values of `b` (129) and `g` (82)"
    ));
}

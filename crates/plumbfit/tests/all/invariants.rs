//! What must not change a fit.

use plumbfit::{
    Control, Interval, Model, Options, PredictOptions,
    arrays::{Arrays, Prepared, Rule},
    source::{Matrix, Table},
};
use rand::{Rng, seq::SliceRandom};

use crate::common::*;

const FORMULA: &str = "y ~ . - w - n + g:a + g:h";

/// Data for the exact kernel and solver, and for the fast ones.
fn small_and_large() -> [Data; 2] {
    [Data::new(1, 200), Data::new(2, 40_000).widened(60)]
}

#[test]
fn row_order_and_block_size_change_nothing() {
    for data in small_and_large() {
        let want = data.fit_with(FORMULA, &weighted());
        let mut order: Vec<usize> = (0..data.rows()).collect();
        order.shuffle(&mut seeded(3));
        assert_same_fit(&data.pick(order.clone()).fit_with(FORMULA, &weighted()), &want, 12);
        order.sort_by(|&i, &j| data.column("y")[i].total_cmp(&data.column("y")[j]));
        assert_same_fit(&data.pick(order).fit_with(FORMULA, &weighted()), &want, 12);
        for size in [7, 100, 9_999] {
            assert_same_fit(&fit(FORMULA, &data.batches(size), &weighted()).unwrap(), &want, 12);
        }
    }
}

#[test]
fn units_and_offsets_change_only_what_they_must() {
    for data in small_and_large() {
        // Whole numbers, so that the offset itself rounds nothing.
        let data = data.with("b", |row| (data.column("b")[row] * 100.0).round());
        let want = data.fit(FORMULA);
        for (unit, offset) in [(1e-30, 0.0), (1e30, 0.0), (1.0, 1.7e12)] {
            let got = data.with("b", |row| unit * data.column("b")[row] + offset).fit(FORMULA);
            let statistics = |model: &Model| {
                model.report().coefficients[1..].iter().map(|row| 10.0 + row.statistic.unwrap()).collect::<Vec<_>>()
            };
            assert_digits(&statistics(&got), &statistics(&want), 11);
            assert_digits(&[estimates(&got)[2] * unit], &estimates(&want)[2..3], 12);
        }
    }
}

#[test]
fn any_number_of_threads_gives_the_same_bits() {
    let data = Data::new(4, 300_000).widened(5);
    for formula in [FORMULA, "y ~ poly(b, 9) + g"] {
        let saved = |threads: usize| {
            let control = Control { threads: threads.try_into().ok(), monitor: None };
            Model::fit(&formula.parse().unwrap(), &data.table(), &weighted(), control).unwrap().to_json()
        };
        assert!([2, 3, 8].map(saved).iter().all(|other| *other == saved(1)));
    }
}

#[test]
fn wide_ridge_is_the_same_optimum_on_any_threads() {
    let (rows, width, mut random) = (230, 3_100, seeded(6));
    let values: Vec<f64> = (0..rows * (width + 1)).map(|_| random.random_range(-1.0..1.0)).collect();
    let (x, y) = values.split_at(rows * width);
    let arrays =
        Arrays { x: Matrix::by_rows(x, width), y: Matrix::by_rows(y, 1), weights: None, folds: None, intercept: true };
    let [one, three] = [1, 3].map(|threads| {
        let control = Control { threads: threads.try_into().ok(), monitor: None };
        Prepared::new(&arrays, control).unwrap().solve(Rule::RIDGE, 50.0, control).unwrap()
    });
    assert_eq!(one, three);
    let slopes = &one.slopes[0];
    let fitted = x.chunks(width).map(|row| one.intercepts[0] + row.iter().zip(slopes).map(|(a, b)| a * b).sum::<f64>());
    let errors: Vec<f64> = y.iter().zip(fitted).map(|(y, fitted)| y - fitted).collect();
    for (j, slope) in slopes.iter().enumerate() {
        let pull: f64 = x.chunks(width).zip(&errors).map(|(row, error)| row[j] * error).sum();
        assert!((pull - 50.0 * slope).abs() < 1e-11, "column {j}");
    }
}

#[test]
fn the_layout_of_a_matrix_changes_no_bit() {
    let data = Data::new(5, 1000).widened(8);
    let (rows, width) = (data.rows(), data.numbers.len());
    let value = |row: usize, column: usize| data.numbers[column].1[row];
    let by_rows: Vec<f64> = (0..rows * width).map(|at| value(at / width, at % width)).collect();
    let by_columns: Vec<f64> = (0..rows * width).map(|at| value(at % rows, at / rows)).collect();
    let backwards: Vec<f64> = by_rows.iter().rev().copied().collect();
    let layouts = [
        Matrix::by_rows(&by_rows, width),
        Matrix::strided(&by_columns[..], 0, [rows, width], [1, rows as isize]),
        Matrix::strided(&backwards[..], rows * width - 1, [rows, width], [-(width as isize), -1]),
    ];
    for matrix in layouts {
        let table = Table::new().matrix(data.numbers.iter().map(|(name, _)| name), matrix);
        assert_eq!(
            plumbfit::fit("y ~ . - n", &table).unwrap().report().coefficients,
            data.fit("y ~ . - n - g - h").report().coefficients
        );
    }
}

#[test]
fn frequencies_equal_repeated_rows() {
    let data = Data::new(6, 50);
    let repeated =
        data.pick((0..50).flat_map(|row| vec![row; data.column("n")[row] as usize])).fit_with(FORMULA, &weighted());
    let counted = data.fit_with(FORMULA, &Options { frequency: Some("n".into()), ..weighted() });
    assert_same_fit(&counted, &repeated, 14);
    let criteria = |model: &Model| {
        model.report().least_squares().map(|fit| [fit.df_residual as f64, fit.bic.unwrap(), fit.sigma_ml]).unwrap()
    };
    assert_digits(&criteria(&counted), &criteria(&repeated), 13);
}

#[test]
fn residuals_are_orthogonal_to_every_column() {
    for data in small_and_large() {
        let fitted = data
            .fit_with(FORMULA, &weighted())
            .predict(&data.table(), &PredictOptions::default(), Control::default())
            .unwrap()
            .column("prediction")
            .unwrap();
        let assert_orthogonal = |column: &dyn Fn(usize) -> f64| {
            let terms =
                (0..data.rows()).map(|row| data.column("w")[row] * (data.column("y")[row] - fitted[row]) * column(row));
            assert!(terms.clone().sum::<f64>().abs() < 1e-13 * terms.map(f64::abs).sum::<f64>());
        };
        data.numbers
            .iter()
            .filter(|(name, _)| !["y", "w", "n"].contains(&&**name))
            .for_each(|(_, values)| assert_orthogonal(&|row| values[row]));
        (0..6).for_each(|cell| assert_orthogonal(&|row| f64::from(row % 6 == cell)));
        (0..3).for_each(|level| assert_orthogonal(&|row| f64::from(row % 3 == level) * data.column("a")[row]));
    }
}

#[test]
fn intervals_cover_at_their_stated_rate() {
    const TRIALS: u64 = 3000;
    let mut covered = [0.0; 3];
    for seed in 0..TRIALS {
        // Eight rows and five coefficients: a normal interval in place of t would cover 86%.
        let data = Data::new(seed, 9);
        let (model, new) = (data.pick(0..8).fit("y ~ a + b + g"), data.pick([8]));
        let slope = model.report().coefficient("a").unwrap();
        covered[0] += f64::from((slope.lower..=slope.upper).contains(&Some(2.0)));
        let mean = 3.0 + 2.0 * new.column("a")[0] - 0.5 * new.column("b")[0];
        for (count, (interval, truth)) in
            covered[1..].iter_mut().zip([(Interval::Confidence, mean), (Interval::Prediction, new.column("y")[0])])
        {
            let bounds = model
                .predict(
                    &new.table(),
                    &PredictOptions { interval: Some(interval), ..Default::default() },
                    Control::default(),
                )
                .unwrap();
            *count +=
                f64::from((bounds.column("lower").unwrap()[0]..=bounds.column("upper").unwrap()[0]).contains(&truth));
        }
    }
    // Three standard errors of the simulation.
    assert!(covered.iter().all(|count| (count / TRIALS as f64 - 0.95).abs() < 0.012), "{covered:?}");
}

#[test]
fn a_sparse_matrix_is_taken_just_if_each_rows_columns_rise_within_its_width() {
    for code in 0..4_i32.pow(4) {
        let columns: Vec<i32> = (0..4).map(|at| (code >> (2 * at) & 3) - i32::from(code % 7 == 0)).collect();
        for starts in [[0, 0, 2, 4], [0, 1, 1, 4], [0, 2, 3, 3], [0, 0, 0, 0]] {
            let rows = starts.windows(2).map(|ends| &columns[ends[0] as usize..ends[1] as usize]);
            let is_valid = rows.clone().all(|row| row.is_sorted_by(|a, b| a < b))
                && rows.flatten().all(|column| (0..3).contains(column));
            assert_eq!(plumbfit::source::Sparse::new(&starts, &columns, &[1.0; 4], 3).is_ok(), is_valid);
        }
    }
}

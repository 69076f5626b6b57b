//! Against least squares in exact rational arithmetic.

use num_rational::BigRational;
use num_traits::{One, ToPrimitive, Zero};
use plumbfit::{Control, Interval, PredictOptions};
use rand::Rng;

use crate::common::*;

fn exact(value: f64) -> BigRational {
    BigRational::from_float(value).unwrap()
}

fn dot<'a>(a: impl IntoIterator<Item = &'a BigRational>, b: impl IntoIterator<Item = &'a BigRational>) -> BigRational {
    a.into_iter().zip(b).map(|(a, b)| a * b).sum()
}

struct Answer {
    estimates: Vec<BigRational>,
    inverse: Vec<Vec<BigRational>>,
    rss: BigRational,
}

/// Gauss-Jordan elimination of [XᵀWX | I].
fn solve(rows: &[Vec<BigRational>], y: &[f64], weights: &[f64]) -> Answer {
    let size = rows[0].len();
    let product = |i: usize, other: &dyn Fn(usize) -> BigRational| {
        (0..rows.len()).map(|row| &rows[row][i] * other(row) * exact(weights[row])).sum::<BigRational>()
    };
    let entry = |i: usize, j: usize| {
        if j < size { product(i, &|row| rows[row][j].clone()) } else { exact(f64::from(j - size == i)) }
    };
    let mut matrix: Vec<Vec<BigRational>> = (0..size).map(|i| (0..2 * size).map(|j| entry(i, j)).collect()).collect();
    for i in 0..size {
        let pivot: Vec<BigRational> = matrix[i].iter().map(|value| value / &matrix[i][i]).collect();
        for row in &mut matrix {
            *row = row.iter().zip(&pivot).map(|(value, pivot)| value - &row[i] * pivot).collect();
        }
        matrix[i] = pivot;
    }
    let inverse: Vec<Vec<BigRational>> = matrix.into_iter().map(|row| row[size..].to_vec()).collect();
    let with_y: Vec<BigRational> = (0..size).map(|i| product(i, &|row| exact(y[row]))).collect();
    let estimates: Vec<BigRational> = inverse.iter().map(|row| dot(row, &with_y)).collect();
    let rss = y.iter().zip(weights).map(|(&y, &weight)| exact(y) * exact(y) * exact(weight)).sum::<BigRational>()
        - dot(&estimates, &with_y);
    Answer { estimates, inverse, rss }
}

fn rounded(values: impl IntoIterator<Item = BigRational>) -> Vec<f64> {
    values.into_iter().map(|value| value.to_f64().unwrap()).collect()
}

/// A polynomial far from zero, with a slope for each level: the columns of `y ~ poly(b, degree) + g + g:a`.
fn design(data: &Data, degree: i32) -> Vec<Vec<BigRational>> {
    let row = |row: usize| {
        let level = |level: usize, value: BigRational| if row % 3 == level { value } else { BigRational::zero() };
        let powers = (0..=degree).map(|power| exact(data.column("b")[row]).pow(power));
        powers
            .chain((1..3).map(|index| level(index, BigRational::one())))
            .chain((0..3).map(|index| level(index, exact(data.column("a")[row]))))
            .collect()
    };
    (0..data.rows()).map(row).collect()
}

#[test]
fn estimates_errors_and_intervals_have_twelve_digits_on_ill_conditioned_data() {
    for (seed, offset, degree) in [(0, 0.0, 6), (1, 2000.0, 3), (2, 1.7e9, 1), (3, -40.0, 4), (4, 1e5, 2)] {
        let data = Data::new(seed, 30);
        let data = data.with("b", |row| (data.column("b")[row] * 1024.0).round() / 1024.0 + offset);
        let rows = design(&data, degree);
        let answer = solve(&rows, data.column("y"), data.column("w"));
        let noise = &answer.rss / exact((30 - rows[0].len()) as f64);

        let model = data.fit_with(&format!("y ~ poly(b, {degree}) + g + g:a"), &weighted());
        assert_digits(&estimates(&model), &rounded(answer.estimates.clone()), 12);
        let variances: Vec<f64> = std_errors(&model).iter().map(|error| error * error).collect();
        assert_digits(&variances, &rounded((0..rows[0].len()).map(|j| &answer.inverse[j][j] * &noise)), 12);
        assert_digits(
            &model.covariance(Control::default()).unwrap().concat(),
            &rounded(answer.inverse.iter().flatten().map(|entry| entry * &noise)),
            9,
        );
        assert_digits(&[model.report().rss.unwrap()], &rounded([answer.rss.clone()]), 12);

        let options = PredictOptions { interval: Some(Interval::Confidence), ..PredictOptions::default() };
        let predictions = model.predict(&data.pick(0..4).table(), &options, Control::default()).unwrap();
        let (fitted, upper) = (predictions.column("prediction").unwrap(), predictions.column("upper").unwrap());
        assert_digits(&fitted, &rounded(rows[..4].iter().map(|row| dot(row, &answer.estimates))), 12);
        let first = &model.report().coefficients[0];
        let critical = (first.upper.unwrap() - first.lower.unwrap()) / 2.0 / first.std_error.unwrap();
        let variances: Vec<f64> =
            upper.iter().zip(&fitted).map(|(upper, fitted)| ((upper - fitted) / critical).powi(2)).collect();
        let variance = |row: &Vec<BigRational>| {
            dot(row, &answer.inverse.iter().map(|line| dot(line, row)).collect::<Vec<_>>()) * &noise
        };
        assert_digits(&variances, &rounded(rows[..4].iter().map(variance)), 11);
    }
}

/// Many copies of a few rows take the fast kernel, or fall back from it, and have the few rows' answer.
#[test]
fn large_data_keeps_eleven_digits_on_both_sides_of_the_accuracy_check() {
    for (seed, closeness) in (0..).zip([1.0, 0.1, 0.03, 0.02, 0.01, 1e-4, 1e-9]) {
        let (data, random) = (Data::new(seed, 24), &mut seeded(seed));
        let data = data.with("b", |row| 1e3 + data.column("a")[row] + closeness * random.random_range(-2.0..2.0));
        let answer = solve(&design(&data, 1), data.column("y"), &[1.0; 24]);
        let model = data.pick((0..24 * 25_000).map(|row| row % 24)).fit("y ~ b + g + g:a");
        assert_digits(&estimates(&model), &rounded(answer.estimates), 11);
        assert_digits(&[model.report().rss.unwrap() / 25_000.0], &rounded([answer.rss]), 11);
    }
}

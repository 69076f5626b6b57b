//! Least squares through the Rust library, beside `linfa-linear` and `smartcore`. Only ours gives standard errors.

use std::time::Instant;

use linfa::{DatasetBase, traits::Fit};
use ndarray::{ArrayView1, ArrayView2};
use plumbfit::source::{Matrix, Table};
use rand::{Rng, SeedableRng, rngs::SmallRng};
use smartcore::{
    linalg::basic::{arrays::Array, matrix::DenseMatrix},
    linear::{linear_regression, ridge_regression},
};

/// The least time of the runs that fit in a second, or of one, and the first slope.
fn best_time(mut work: impl FnMut() -> f64) -> (f64, f64) {
    let (begun, mut least) = (Instant::now(), f64::INFINITY);
    loop {
        let start = Instant::now();
        let slope = work();
        least = least.min(start.elapsed().as_secs_f64());
        if begun.elapsed().as_secs() >= 1 {
            return (least, slope);
        }
    }
}

fn main() {
    for (rows, columns) in [(100, 3), (10_000, 10), (1_000_000, 10), (50_000, 200)] {
        let mut random = SmallRng::seed_from_u64(0);
        let x: Vec<f64> = (0..rows * columns).map(|_| random.random()).collect();
        let y: Vec<f64> = x.chunks(columns).map(|row| row.iter().sum::<f64>() + random.random::<f64>()).collect();
        let (ours, slope) = best_time(|| {
            let table = Table::new().matrix((0..).map(|j| format!("x{j}")), Matrix::by_rows(&x, columns));
            plumbfit::fit("y ~ .", &table.numbers("y", &y)).unwrap().report().coefficients[1].estimate.unwrap()
        });
        let view = DatasetBase::new(ArrayView2::from_shape((rows, columns), &x).unwrap(), ArrayView1::from(&y));
        let linfa = best_time(|| linfa_linear::LinearRegression::new().fit(&view).unwrap().params()[0]);
        let by_columns = (0..columns).flat_map(|j| x[j..].iter().step_by(columns).copied()).collect();
        let matrix = DenseMatrix::new(rows, columns, by_columns, true).unwrap();
        let qr = best_time(|| {
            let solver = linear_regression::LinearRegressionSolverName::QR;
            let options = linear_regression::LinearRegressionParameters::default().with_solver(solver);
            *linear_regression::LinearRegression::fit(&matrix, &y, options).unwrap().coefficients().get((0, 0))
        });
        let cholesky = best_time(|| {
            let options = ridge_regression::RidgeRegressionParameters::default().with_alpha(1e-12);
            *ridge_regression::RidgeRegression::fit(&matrix, &y, options).unwrap().coefficients().get((0, 0))
        });
        assert!([linfa, qr, cholesky].iter().all(|(_, theirs)| (theirs - slope).abs() < 1e-6), "the answers differ");
        println!("{rows} {columns} {ours} {} {}", linfa.0, qr.0.min(cholesky.0));
    }
}

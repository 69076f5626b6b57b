//! Every instruction set that this processor has, against plain double-double arithmetic.

use std::cell::Cell;

use pulp::Arch;
use rand::{Rng, SeedableRng, rngs::SmallRng};

use super::*;
use crate::{
    Control, Model, Options,
    double::{Double, Doubles, Slice, Symmetric},
    source::{Matrix, Table},
};

thread_local! {
    pub static FORCED: Cell<Option<Arch>> = const { Cell::new(None) };
}

/// Runs `test` on this thread once for each instruction set, the plain one first.
fn on_each_instruction_set(mut test: impl FnMut(&mut SmallRng)) {
    let sets = [Arch::Scalar, Arch::new()];
    #[cfg(target_arch = "x86_64")]
    let sets = sets.into_iter().chain(pulp::x86::V3::try_new().map(Arch::V3));
    for set in sets {
        FORCED.set(Some(set));
        test(&mut SmallRng::seed_from_u64(1));
    }
    FORCED.set(None);
}

fn random_doubles(random: &mut SmallRng, len: usize) -> Doubles {
    (0..len).map(|_| Double::from(random.random_range(-1.0..1.0)) / Double::from(3.0)).collect()
}

fn plain_dot(a: Slice<'_>, b: Slice<'_>) -> Double {
    a.iter().zip(b.iter()).fold(Double::ZERO, |sum, (a, b)| sum + a * b)
}

fn as_columns(values: &[Doubles], rows: usize) -> [Columns; 2] {
    let mut parts = [(); 2].map(|()| Columns::zeros(values.len(), rows));
    for (column, values) in values.iter().enumerate() {
        parts[0].column_mut(column, rows).copy_from_slice(&values.hi);
        parts[1].column_mut(column, rows).copy_from_slice(&values.lo);
    }
    parts
}

#[test]
fn cross_products_are_right_for_every_tile_shape() {
    on_each_instruction_set(|random| {
        for (size, rows) in [(1, 8), (3, 16), (7, 256), (13, 40), (33, 256), (50, 64), (161, 256)] {
            let [left, right] = [(); 2].map(|()| (0..size).map(|_| random_doubles(random, rows)).collect::<Vec<_>>());
            let (left_parts, right_parts) = (as_columns(&left, rows), as_columns(&right, rows));
            let (mut fast, mut exact) = (Symmetric::zeros(size), Symmetric::zeros(size));
            add_products(&mut fast.0.hi, &left_parts[0], &right_parts[0], rows, usize::MAX);
            add_exact_products(&mut exact, left_parts.each_ref(), right_parts.each_ref(), rows, usize::MAX);
            for (i, j) in (0..size).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                let want = plain_dot(left[i].all(), right[j].all());
                assert!((fast.get(i, j) - want).0.abs() < 1e-14, "fast {i} {j} of {size}");
                assert!((exact.get(i, j) - want).0.abs() < 2e-29, "exact {i} {j} of {size}");
            }
        }
    });
}

#[test]
fn array_kernels_are_right_for_every_length() {
    on_each_instruction_set(|random| {
        for len in 0..40 {
            let (a, b) = (random_doubles(random, len), random_doubles(random, len));
            let close = |got: &Doubles, want: &dyn Fn(usize) -> Double| {
                (0..len).all(|at| (got.get(at) - want(at)).0.abs() < 1e-31)
            };
            assert!((dot(a.all(), b.all()) - plain_dot(a.all(), b.all())).0.abs() < 1e-31);
            let mut target = a.clone();
            add_scaled(target.all_mut(), Double::PI, b.all());
            assert!(close(&target, &|at| a.get(at) + Double::PI * b.get(at)));
            multiply(target.all_mut(), a.all(), b.all());
            assert!(close(&target, &|at| a.get(at) * b.get(at)));
            shift(target.all_mut(), a.all(), 0.7);
            assert!(close(&target, &|at| a.get(at) - Double::from(0.7)));

            assert_eq!(
                finite_range(&a.hi),
                Some(a.hi.iter().fold([f64::MAX, f64::MIN], |[low, high], &x| [low.min(x), high.max(x)]))
            );
            for (at, bad) in (0..len).zip([f64::NAN, f64::INFINITY, f64::NEG_INFINITY].into_iter().cycle()) {
                let mut values = a.hi.clone();
                values[at] = bad;
                assert_eq!(finite_range(&values), None);
            }
        }
    });
}

#[test]
fn transposing_moves_each_number_and_touches_nothing_else() {
    on_each_instruction_set(|_| {
        for (lines, length, stride) in [(8, 8, 8), (19, 3, 3), (40, 11, 14), (5, 30, 30), (64, 17, 17)] {
            let source: Vec<f32> = (0..(lines - 1) * stride + length).map(|at| at as f32).collect();
            let mut target = vec![-1.0; (length + 1) * 70];
            transpose(&mut target, 70, &source, stride, [lines, length]);
            let want = |at: usize| {
                if at % 70 < lines && at / 70 < length { (at % 70 * stride + at / 70) as f64 } else { -1.0 }
            };
            assert!(target.iter().enumerate().all(|(at, &got)| got == want(at)));
        }
    });
}

#[test]
fn a_whole_fit_agrees_on_every_instruction_set() {
    let mut plain: Option<Model> = None;
    on_each_instruction_set(|random| {
        let values: Vec<f64> = (0..30_000 * 20).map(|_| random.random_range(1.0..2.0)).collect();
        let groups: Vec<String> = (0..30_000).map(|_| random.random_range('a'..'f').into()).collect();
        let table =
            Table::new().matrix((0..20).map(|j| format!("x{j}")), Matrix::by_rows(&values, 20)).text("g", &groups);
        let options = Options { weights: Some("x1".into()), ..Options::default() };
        let control = Control { threads: 1.try_into().ok(), monitor: None };
        let model = Model::fit(&"x0 ~ . + g:x2".parse().unwrap(), &table, &options, control).unwrap();
        for (got, want) in
            model.report().coefficients.iter().zip(&plain.get_or_insert(model.clone()).report().coefficients)
        {
            assert!((got.estimate.unwrap() - want.estimate.unwrap()).abs() < 1e-11 * want.std_error.unwrap());
        }
    });
}

#[test]
fn probabilities_and_losses_keep_their_digits() {
    on_each_instruction_set(|random| {
        for (classes, rows, spread) in
            [(2, 37, 1e-3), (2, 999, 3.0), (3, 500, 40.0), (7, 205, 300.0), (100, 99, 0.5), (4, 9, 0.0)]
        {
            let scores: Vec<f64> = (0..classes * rows).map(|_| spread * random.random_range(-1.0..1.0)).collect();
            let own: Vec<usize> = (0..rows).map(|_| random.random_range(0..classes)).collect();
            let (mut chances, mut losses) = (scores.clone(), own.iter().map(|&class| class as f64).collect::<Vec<_>>());
            probabilities(&mut chances, &mut losses);
            for (row, winner) in winners(&scores, rows).into_iter().enumerate() {
                let score = |class: usize| scores[class * rows + row];
                let top = (0..classes).rev().max_by(|&a, &b| score(a).partial_cmp(&score(b)).unwrap()).unwrap();
                let share = |class: usize| (score(class) - score(top)).exp();
                let rest: f64 = (0..classes).filter(|&class| class != top).map(share).sum();
                let is_close = |got: f64, want: f64| (got - want).abs() <= 1e-15 * want;
                assert_eq!(winner, top as f64);
                assert!((0..classes).all(|class| is_close(chances[class * rows + row], share(class) / (1.0 + rest))));
                assert!(is_close(losses[row], score(top) - score(own[row]) + rest.ln_1p()));
            }
        }
        let (mut scores, mut own) = ([0.0, 0.0, 0.0, f64::NAN, 1e300, 1.0], [0.0, 0.0, 5.0]);
        assert!(winners(&scores, 3)[0].is_nan());
        probabilities(&mut scores, &mut own);
        assert!([scores[0], scores[3], own[0]].iter().all(|value| value.is_nan()));
        assert_eq!([scores[1], scores[4], own[1], own[2]], [0.0, 1.0, 1e300, f64::INFINITY]);
    });
}

#[test]
fn a_tiled_factor_and_its_inverse_are_right_on_any_number_of_threads() {
    let (size, random) = (900, &mut SmallRng::seed_from_u64(1));
    let rows = faer::Mat::from_fn(2 * size, size, |_, _| random.random_range(-1.0..1.0));
    let mut products = rows.transpose() * &rows;
    let [one, three] = [1, 3].map(|threads| {
        let control = Control { threads: threads.try_into().ok(), monitor: None };
        invert_lower(&cholesky(products.clone(), control).unwrap().unwrap(), control).unwrap()
    });
    assert!(one == three);
    assert!((&one * &products * one.transpose() - faer::Mat::<f64>::identity(size, size)).norm_max() < 1e-13);
    products[(800, 800)] = 1.0;
    assert!(cholesky(products, Control::default()).unwrap().is_none());
}

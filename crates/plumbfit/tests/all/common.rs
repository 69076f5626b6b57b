use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray};
use plumbfit::{
    Control, Method, Model, NoteKind, Options,
    source::{Batches, Source, Table},
};
use rand::{Rng, SeedableRng, rngs::SmallRng};

pub fn seeded(seed: u64) -> SmallRng {
    SmallRng::seed_from_u64(seed)
}

pub fn normal(random: &mut SmallRng) -> f64 {
    (-2.0 * (1.0 - random.random::<f64>()).ln()).sqrt() * (std::f64::consts::TAU * random.random::<f64>()).cos()
}

/// Generated rows: numbers `y`, `a`, `b`, weights `w`, counts `n`, and factors `g` (p, q, r) and `h` (u, v).
#[derive(Clone)]
pub struct Data {
    pub numbers: Vec<(String, Vec<f64>)>,
    pub factors: Vec<(String, Vec<String>)>,
}

impl Data {
    pub fn new(seed: u64, rows: usize) -> Self {
        let random = &mut seeded(seed);
        let mut column = |draw: &dyn Fn(&mut SmallRng) -> f64| (0..rows).map(|_| draw(random)).collect::<Vec<_>>();
        let (a, b, noise) = (column(&normal), column(&|random| random.random_range(1.0..9.0)), column(&normal));
        let (w, n) =
            (column(&|random| random.random_range(0.2..3.0)), column(&|random| random.random_range(1..4).into()));
        let y = (0..rows).map(|row| 1.0 + 2.0 * a[row] - 0.5 * b[row] + (row % 3) as f64 + noise[row]).collect();
        let factor = |name: &str, levels: &[&str]| {
            (name.to_owned(), (0..rows).map(|row| levels[row % levels.len()].to_owned()).collect())
        };
        Self {
            numbers: [("y", y), ("a", a), ("b", b), ("w", w), ("n", n)]
                .map(|(name, values)| (name.to_owned(), values))
                .into(),
            factors: vec![factor("g", &["p", "q", "r"]), factor("h", &["u", "v"])],
        }
    }

    /// Adds `count` columns `x0`, `x1`, ... of noise.
    pub fn widened(mut self, count: usize) -> Self {
        let (random, rows) = (&mut seeded(99), self.rows());
        self.numbers.extend((0..count).map(|j| (format!("x{j}"), (0..rows).map(|_| normal(random)).collect())));
        self
    }

    pub fn rows(&self) -> usize {
        self.numbers[0].1.len()
    }

    pub fn column(&self, name: &str) -> &[f64] {
        &self.numbers.iter().find(|(other, _)| other == name).unwrap().1
    }

    /// Adds or replaces a column.
    pub fn with(&self, name: &str, value: impl FnMut(usize) -> f64) -> Self {
        let (mut data, values) = (self.clone(), (0..self.rows()).map(value).collect());
        match data.numbers.iter_mut().find(|(other, _)| other == name) {
            Some(column) => column.1 = values,
            None => data.numbers.push((name.to_owned(), values)),
        }
        data
    }

    pub fn pick(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let rows: Vec<usize> = rows.into_iter().collect();
        Self {
            numbers: self
                .numbers
                .iter()
                .map(|(name, values)| (name.clone(), rows.iter().map(|&row| values[row]).collect()))
                .collect(),
            factors: self
                .factors
                .iter()
                .map(|(name, cells)| (name.clone(), rows.iter().map(|&row| cells[row].clone()).collect()))
                .collect(),
        }
    }

    pub fn table(&self) -> Table<'_> {
        let table = self.numbers.iter().fold(Table::new(), |table, (name, values)| table.numbers(name, values));
        self.factors.iter().fold(table, |table, (name, cells)| table.text(name, cells))
    }

    pub fn batches(&self, size: usize) -> Batches {
        let numbers =
            self.numbers.iter().map(|(name, values)| (name, Arc::new(Float64Array::from(values.clone())) as ArrayRef));
        let factors =
            self.factors.iter().map(|(name, cells)| (name, Arc::new(StringArray::from(cells.clone())) as ArrayRef));
        let whole = RecordBatch::try_from_iter(numbers.chain(factors)).unwrap();
        Batches::new((0..self.rows()).step_by(size).map(|start| whole.slice(start, size.min(self.rows() - start))))
            .unwrap()
    }

    pub fn fit(&self, formula: &str) -> Model {
        plumbfit::fit(formula, &self.table()).unwrap()
    }

    pub fn fit_with(&self, formula: &str, options: &Options) -> Model {
        fit(formula, &self.table(), options).unwrap()
    }

    pub fn error(&self, formula: &str, options: &Options) -> String {
        fit(formula, &self.table(), options).unwrap_err().to_string()
    }
}

pub fn fit(formula: &str, source: &dyn Source, options: &Options) -> plumbfit::Result<Model> {
    Model::fit(&formula.parse()?, source, options, Control::default())
}

pub fn weighted() -> Options {
    Options { weights: Some("w".into()), ..Options::default() }
}

pub fn estimates(model: &Model) -> Vec<f64> {
    model.report().coefficients.iter().map(|row| row.estimate.unwrap_or(f64::NAN)).collect()
}

pub fn std_errors(model: &Model) -> Vec<f64> {
    model.report().coefficients.iter().map(|row| row.std_error.unwrap_or(f64::NAN)).collect()
}

pub fn note(notes: &[plumbfit::Note], kind: NoteKind) -> &str {
    &notes.iter().find(|note| note.kind == kind).unwrap_or_else(|| panic!("no {kind} note in {notes:?}")).message
}

/// Each number agrees to `digits`, or both are NaN.
#[track_caller]
pub fn assert_digits(got: &[f64], want: &[f64], digits: i32) {
    assert_eq!(got.len(), want.len());
    for (at, (got, want)) in got.iter().zip(want).enumerate() {
        assert!(
            (got - want).abs() <= 10_f64.powi(-digits) * want.abs() || got.is_nan() && want.is_nan(),
            "[{at}]: {got:e} is not {want:e} to {digits} digits"
        );
    }
}

/// The standard errors agree to `digits`, and the estimates to that many digits of the greater of themselves and their errors.
#[track_caller]
pub fn assert_same_fit(got: &Model, want: &Model, digits: i32) {
    assert_digits(&std_errors(got), &std_errors(want), digits);
    for ((got, want), error) in estimates(got).into_iter().zip(estimates(want)).zip(std_errors(want)) {
        assert!(
            (got - want).abs() <= 10_f64.powi(-digits) * want.abs().max(error) || got.is_nan() && want.is_nan(),
            "{got:e} is not {want:e}"
        );
    }
}

pub fn method(method: Method) -> Options {
    Options { method, ..weighted() }
}

pub fn predictions(model: &Model, data: &Data) -> Vec<f64> {
    model.predict(&data.table(), &Default::default(), Control::default()).unwrap().column("prediction").unwrap()
}

pub fn validation_rmse(model: &Model) -> f64 {
    model.report().validation.as_ref().unwrap().rmse.unwrap()
}

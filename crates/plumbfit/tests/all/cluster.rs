use plumbfit::{
    Control, Folds, Method, Model, Options, Result, Solver, StdErrors, Test,
    cluster::{Cluster, Job, Partition, Remote, combine, work},
    source::Source,
};

use crate::common::*;

/// Partitions in this process, to which only bytes go.
struct Local(Vec<Data>);

impl Local {
    fn new(data: &Data, cuts: &[usize]) -> Self {
        Self(cuts.windows(2).map(|ends| data.pick(ends[0]..ends[1])).collect())
    }

    fn source(&self) -> Remote<&Self> {
        Remote::new(self.0[0].table().schema().clone(), self)
    }
}

impl Cluster for Local {
    fn rows(&self) -> Result<u64> {
        Ok(self.0.iter().map(|data| data.rows() as u64).sum())
    }

    fn run(&self, job: Job<'_>) -> Result<Vec<u8>> {
        let (mut answers, mut first_row) = (Vec::new(), 0);
        for (index, data) in self.0.iter().enumerate() {
            answers.push(work(job.bytes, &data.table(), Partition { index, first_row }, Control::default())?);
            first_row += data.rows() as u64 * u64::from(job.needs_positions);
        }
        combine(job.bytes, &answers.chunks(2).map(|pair| combine(job.bytes, pair)).collect::<Result<Vec<_>>>()?)
    }
}

#[test]
fn every_job_gives_what_one_machine_does() {
    let data = Data::new(1, 900).with("c", |row| (row / 7 % 30) as f64);
    let cluster = Local::new(&data, &[0, 0, 1, 333, 334, 900]);
    let folds = |folds: Folds, options: Options| Options { folds: Some(folds), ..options };
    for (formula, options) in [
        ("y ~ a * g + ns(b, 3) + h", folds(Folds::Count(5), weighted())),
        ("y ~ a + g", folds(Folds::LeaveOneOut, weighted())),
        ("y ~ a + rbf(b, 4) + g", folds(Folds::LeaveOneOut, method(Method::Ridge))),
        ("y ~ (a + b + g)^2", method(Method::Lasso)),
        ("y ~ a + g", Options { se: StdErrors::Hc3, by: vec!["h".into()], ..weighted() }),
        ("y ~ a * g", Options { cluster: Some("c".into()), ..weighted() }),
        ("I(y > 0) ~ a + g", Options { cluster: Some("c".into()), ..method(Method::Logistic) }),
        ("g ~ y + a", folds(Folds::Count(3), Options { penalties: Some(vec![0.1, 10.0]), ..method(Method::Logistic) })),
    ] {
        let (remote, local) = (fit(formula, &cluster.source(), &options).unwrap(), data.fit_with(formula, &options));
        assert_same_fit(&remote, &local, 9);
        let numbers = |model: &Model, rows: &dyn Source| {
            let (score, validation) = (
                model.score(rows, &Default::default(), Control::default()).unwrap(),
                model.report().validation.as_ref(),
            );
            let held_out = validation.and_then(|validation| validation.rmse.or(validation.cross_entropy));
            [score.rmse, score.coverage, score.cross_entropy, held_out, model.report().penalty()]
                .map(|number| number.unwrap_or(f64::NAN))
        };
        assert_digits(&numbers(&remote, &cluster.source()), &numbers(&local, &data.table()), 9);
    }
}

#[test]
fn knots_from_a_sample_are_those_of_one_machine() {
    let rows = 2_600_000;
    let spread = |row: usize| (row * 7_919 % 1_000_003) as f64;
    let full =
        Data { numbers: vec![("y".into(), (0..rows).map(|row| (row % 5) as f64).collect())], factors: Vec::new() }
            .with("x", spread);
    for data in [full.with("x", |row| if row % 3 == 0 { spread(row) } else { f64::NAN }), full] {
        let remote = plumbfit::fit("y ~ ns(x, 3)", &Local::new(&data, &[0, 1_900_000, rows]).source()).unwrap();
        assert_same_fit(&remote, &data.fit("y ~ ns(x, 3)"), 9);
    }
}

#[test]
fn the_first_bad_row_is_the_error_and_what_needs_order_is_refused() {
    let data = Data::new(2, 30).with("b", |row| if row >= 14 { -(row as f64) } else { 1.0 });
    let cluster = Local::new(&data, &[0, 10, 20, 30]);
    let error = |options: Options| fit("y ~ log(b)", &cluster.source(), &options).unwrap_err().to_string();
    assert!(
        error(Options::default()).starts_with("partition 1: row 5: `log(b)` is not a finite number where `b` is -14")
    );
    assert!(
        error(Options { solver: Solver::Sgd, ..Options::default() })
            .starts_with("--solver sgd needs the rows in order")
    );
    assert!(error(method(Method::Perceptron)).starts_with("--method perceptron needs"));
    assert!(error(Options { test: Some(Test::Last(3)), ..Options::default() }).starts_with("--test"));
}

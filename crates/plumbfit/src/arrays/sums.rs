//! The sums of arrays, which grow batch by batch and give least squares with all its inference.

use super::{Arrays, Coefficients, Ending};
use crate::{
    Control, Error, ErrorKind, Formula, Model, Options, Result,
    coding::Coding,
    design::{Design, Learned, Roles, Tally},
    double::{Doubles, Symmetric},
    limits,
    problem::{Fit, Problem, Rule, Summed},
    solve::{Intercept, Products, Solution, Spectrum},
    source::{Column, Kind, Schema},
    summary::{Embedding, Summary, Sums},
};

/// The cross-products of some arrays.
#[derive(Debug, Clone)]
pub struct ArraySums {
    design: Design,
    sums: Sums,
}

impl ArraySums {
    /// Reads `arrays` once, or twice if they turn out to need double-double.
    pub fn new(arrays: &Arrays<'_>, control: Control<'_>) -> Result<Self> {
        arrays.sums(control).map(|(design, sums)| Self { design, sums })
    }

    fn shape(&self) -> [usize; 2] {
        [self.design.predictor_inputs, self.design.responses]
    }

    /// Adds more rows. The fit is then the fit to all of them together.
    pub fn merge(&mut self, more: Self) -> Result<()> {
        if more.shape() != self.shape() {
            return Err(Error::data(format!(
                "these arrays have {:?} columns and responses, but earlier ones had {:?}",
                more.shape(),
                self.shape()
            )));
        }
        self.sums.tally.add(&more.sums.tally);
        self.sums.total.merge(&self.design, more.sums.total)
    }

    pub(super) fn coding(&self) -> Result<Coding> {
        Coding::new(&self.design, &[], false, limits::COEFFICIENTS)
    }

    pub(super) fn problem(&self) -> Result<Summed> {
        let (coding, total) = (self.coding()?, &self.sums.total);
        let folds =
            self.sums.folds.values().map(|fold| Products::new(&self.design, fold, &coding)).collect::<Result<_>>()?;
        Ok(Summed::new(
            Products::new(&self.design, total, &coding)?,
            total.rows,
            Intercept::new(self.design.intercept, false),
            false,
        )
        .with_folds(folds, false))
    }

    /// The shortest least-squares solution, or the best without a negative slope; and the rank of the centred columns.
    pub fn least_squares(&self, positive: bool, control: Control<'_>) -> Result<(Coefficients, usize)> {
        let problem = self.problem()?;
        let bounded = positive.then(|| problem.solve(Rule::RIDGE.positive(true), 0.0, control)).transpose()?;
        let products = problem.into_training();
        let solution = Solution::new(&products, control)?;
        if let Some(fits) = bounded {
            return Ok((fits.into_iter().collect(), solution.kept.len()));
        }
        let (solution, slopes) = solution.shortest(&products, control)?;
        let fits = (0..)
            .zip(slopes)
            .map(|(response, slopes)| Fit { linear: products.linear(response, slopes), ending: Ending::direct(true) });
        Ok((fits.collect(), solution.kept.len()))
    }

    /// The singular values of the centred and weighted columns that are not zero, from the greatest down.
    pub fn singular_values(&self, control: Control<'_>) -> Result<Vec<f64>> {
        let products = self.problem()?.into_training();
        let mut values: Vec<f64> = Spectrum::new(&products, &vec![1.0; products.size], 0.0, control)?
            .values
            .iter()
            .map(|value| value.sqrt())
            .collect();
        values.sort_by(|a, b| b.total_cmp(a));
        Ok(values)
    }

    /// The model of one response, as `y ~ .` with `--min-norm` would give it. `names` are those of the columns, then of that response.
    pub fn model(
        &self,
        response: usize,
        names: &[String],
        confidence: Option<f64>,
        control: Control<'_>,
    ) -> Result<Model> {
        let [columns, responses] = self.shape();
        if response >= responses {
            return Err(Error::usage(format!(
                "the outputs are numbered from 0 to {}, so there is no {response}",
                responses - 1
            )));
        }
        if names.len() != columns + 1 {
            return Err(Error::usage(format!(
                "give a name to each of the {columns} columns, and then to the response"
            )));
        }
        let inputs: Vec<usize> = (0..columns).chain([columns + response]).collect();
        let schema: Schema = inputs
            .iter()
            .zip(names)
            .map(|(&input, name)| Column::new(name, self.design.inputs()[input].kind))
            .collect();
        let formula =
            Formula::parse(&format!("`{}` ~ {}.", names[columns], if self.design.intercept { "" } else { "0 + " }))?;
        let options = Options { min_norm: true, confidence, ..Options::default() };
        options.check()?;
        let design = Design::bind(&formula, &schema, &options, &Learned::default(), Roles::ALL)?;
        if design.dense.len() != names.len() {
            return Err(Error::usage("every column needs a name"));
        }
        Model::of_summary(
            &formula,
            &design,
            self.sums.restrict(&self.design, &design, &Embedding::of_inputs(&inputs)),
            &options,
            control,
        )
    }

    /// Its state, for [`Self::from_numbers`].
    pub fn to_numbers(&self) -> Vec<f64> {
        let (total, [columns, responses]) = (&self.sums.total, self.shape());
        let is_single = self.design.inputs()[0].kind == Kind::Single;
        let head = [
            FORMAT,
            columns as f64,
            responses as f64,
            f64::from(self.design.intercept),
            f64::from(is_single),
            total.rows as f64,
            total.log_weights,
        ];
        [
            &head,
            &total.shift[..],
            &total.rounded,
            self.sums.tally.ranges[..columns + responses].as_flattened(),
            &total.dense.0.hi,
            &total.dense.0.lo,
        ]
        .concat()
    }

    /// Reads the numbers of [`Self::to_numbers`].
    pub fn from_numbers(numbers: &[f64]) -> Result<Self> {
        let unreadable = || Error::new(ErrorKind::Model, "these saved sums are damaged, or come from a newer release");
        let &[FORMAT, columns, responses, intercept, is_single, rows, log_weights, ref rest @ ..] = numbers else {
            return Err(unreadable());
        };
        let [columns, responses] = [columns, responses].map(|count| (count as usize).min(rest.len()));
        let slots = columns + responses + 1;
        if responses == 0 || rest.len() != 4 * slots - 2 + 2 * Symmetric::start(slots) {
            return Err(unreadable());
        }
        let kind = if is_single == 1.0 { Kind::Single } else { Kind::Number };
        let schema = (0..slots - 1)
            .map(|j| Column::new(format!("column {j}"), if j < columns { kind } else { Kind::Number }))
            .collect();
        let design = Design::of_columns(&schema, [columns, responses], intercept == 1.0, false);
        let mut rest = rest.iter().copied();
        let mut take = |count: usize| rest.by_ref().take(count).collect::<Vec<f64>>();
        let mut total = Summary::empty(&design);
        (total.rows, total.log_weights, total.shift, total.rounded) =
            (rows as u64, log_weights, take(slots), take(slots));
        let tally = Tally { ranges: take(2 * slots - 2).as_chunks().0.to_vec(), ..Tally::new(&design) };
        total.dense = Symmetric(Doubles { hi: take(Symmetric::start(slots)), lo: take(Symmetric::start(slots)) });
        Ok(Self { sums: Sums { total, folds: Default::default(), tally }, design })
    }
}

/// The version of the layout of [`ArraySums::to_numbers`].
const FORMAT: f64 = 1.0;

//! The first passes, in which basis functions learn their knots and scales, and `fill` its means.

use serde::{Deserialize, Serialize};

use crate::{
    Control, Error, Formula, OnMissing, Options, Result,
    basis::{Gatherer, Needs, Values},
    design::{Design, Learned, Lesson, Roles, Value, bind},
    pass::{Blocks, Pass},
    random,
    reduce::Reduction,
    source::Source,
};

impl Learned {
    /// Takes no pass unless something needs one, and a further pass only for one basis inside another.
    pub fn from_data(formula: &Formula, source: &dyn Source, options: &Options, control: Control<'_>) -> Result<Self> {
        // Each function sees its column as it is, with no value filled in.
        let plain = Options { on_missing: OnMissing::Drop, ..options.clone() };
        let (mut learned, mut fills_wanted) = (Self::default(), options.on_missing == OnMissing::Fill);
        loop {
            let (design, lessons) = bind::formula(formula, source.schema(), &plain, &learned, Roles::ALL)
                .map_err(|error| error.at(source.name()))?;
            let filled = 0..if std::mem::take(&mut fills_wanted) { design.predictor_inputs } else { 0 };
            if lessons.is_empty() && filled.is_empty() {
                let converted = design.inputs().iter().map(|column| (column.name.clone(), column.unit().to_owned()));
                return Ok(Self {
                    units: converted.collect(),
                    has_decimal_commas: source.has_decimal_commas(),
                    ..learned
                });
            }
            refuse_homonyms(&lessons)?;
            let wanted = lessons
                .iter()
                .map(|lesson| (lesson.argument, lesson.call.needs))
                .chain(filled.clone().map(|input| (Value::Input(input), Needs::Moments)));
            let mut values = gather(&design, wanted.collect(), source, options, control)?.into_iter();
            for (Lesson { call, .. }, values) in lessons.iter().zip(values.by_ref()) {
                let outcome = if values.count > 0.0 {
                    call.basis.learn(&call.arguments, &values)
                } else {
                    Err("its column has no values".into())
                };
                let outcome = outcome.and_then(|numbers| {
                    if numbers.iter().all(|number| number.is_finite()) {
                        Ok(numbers)
                    } else {
                        Err("its column is too large to sum".into())
                    }
                });
                learned.bases.insert(
                    call.label.clone(),
                    outcome.map_err(|why| {
                        Error::data(format!("`{}` cannot be made: {why}", call.label)).at(source.name())
                    })?,
                );
            }
            for (input, values) in filled.zip(values) {
                learned.fills.insert(
                    design.inputs()[input].name.clone(),
                    (if values.mean.is_finite() { values.mean } else { 0.0 }, values.missing > 0),
                );
            }
        }
    }
}

/// What is learned goes by the text of the call, which does not show backticks.
fn refuse_homonyms(lessons: &[Lesson]) -> Result<()> {
    let mut arguments = foldhash::HashMap::default();
    let twin = lessons
        .iter()
        .find(|lesson| *arguments.entry(&lesson.call.label).or_insert(lesson.argument) != lesson.argument);
    twin.map_or(Ok(()), |Lesson { call, .. }| {
        Err(Error::data(format!(
            "`{}` names both a function of a column and one of arithmetic. Rename that column.",
            call.label
        )))
    })
}

fn gather(
    design: &Design,
    wanted: Vec<(Value, Needs)>,
    source: &dyn Source,
    options: &Options,
    control: Control<'_>,
) -> Result<Vec<Values>> {
    // Several functions of one column, as when sizes are compared, share what is gathered.
    let distinct: indexmap::IndexSet<(Value, bool)> =
        wanted.iter().map(|&(value, needs)| (value, needs == Needs::Quantiles)).collect();
    let (design, values) = design.computing_only(distinct.iter().map(|&(value, _)| value));
    let needs = distinct.iter().map(|&(_, quantiles)| if quantiles { Needs::Quantiles } else { Needs::Moments });
    let mut gather = Gather { values: values.into_iter().zip(needs).collect(), seed: options.seed, ceiling: u64::MAX };
    let is_numbered = distinct.iter().any(|&(_, quantiles)| quantiles);
    // Each partition would otherwise send a whole sample of its own.
    if let Some(cluster) = source.cluster().filter(|_| is_numbered) {
        gather.ceiling = Gatherer::ceiling(cluster.rows()?);
    }
    let pass = Pass { is_numbered, ..Pass::new(source, &design, &options.missing, None, control) };
    let mut totals = pass.reduce(&gather)?.0;
    if totals.iter().any(Gatherer::is_short) {
        totals = pass.reduce(&Gather { ceiling: u64::MAX, ..gather })?.0;
    }
    let totals: Vec<Values> = totals.into_iter().map(Gatherer::finish).collect();
    Ok(wanted
        .into_iter()
        .filter_map(|(value, needs)| distinct.get_index_of(&(value, needs == Needs::Quantiles)))
        .map(|index| totals[index].clone())
        .collect())
}

/// Collects what bases need to know of some values.
#[derive(Serialize, Deserialize)]
pub struct Gather {
    values: Vec<(Value, Needs)>,
    seed: u64,
    /// Rows with a higher draw are left out of the samples.
    ceiling: u64,
}

impl Reduction for Gather {
    const NAME: &str = "gather";
    type Total = Vec<Gatherer>;
    type Scratch = ();

    fn empty(&self, _: &Design) -> Self::Total {
        self.values.iter().map(|&(_, needs)| Gatherer::new(needs)).collect()
    }

    fn read(&self, (): &mut (), blocks: &mut Blocks<'_, '_>) -> Result<Self::Total> {
        let mut parts = self.empty(blocks.pass.design);
        while let Some(block) = blocks.next()? {
            let draw = |row: usize| {
                Some(random::below(u64::MAX, self.seed ^ 1 << 63, block.batch.first_row + row as u64))
                    .filter(|&draw| draw <= self.ceiling)
            };
            for (part, &(value, _)) in parts.iter_mut().zip(&self.values) {
                part.add_block(block.value(value).hi, block.frequencies(), draw);
            }
        }
        Ok(parts)
    }

    fn merge(&self, _: &Design, total: &mut Self::Total, next: Self::Total) -> Result<()> {
        total.iter_mut().zip(next).for_each(|(total, next)| total.add_part(next));
        Ok(())
    }
}

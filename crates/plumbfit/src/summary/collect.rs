//! Summarises a source with the fastest kernel that is accurate enough for it.

use std::collections::BTreeMap;

use foldhash::{HashMap, fast::RandomState};
use indexmap::{IndexMap, map::Entry};
use serde::{Deserialize, Serialize};

use super::{Accumulator, Census, Kernel, Summary, accumulate::Scratch, check_size};
use crate::{
    Error, Result,
    design::{Design, Key, Segment, Tally},
    limits,
    pass::{Blocks, Pass},
    reduce::Reduction,
};

/// Up to this many products in all, the exact kernel takes a millisecond or less.
const SMALL: u64 = 4_000_000;

/// What one pass sums up.
#[derive(Debug, Clone)]
pub struct Sums {
    pub total: Summary,
    /// By name, if the pass splits its rows.
    pub folds: BTreeMap<String, Summary>,
    pub tally: Tally,
}

/// The summaries of some rows, by group and by the name of the fold.
#[derive(Default, Serialize, Deserialize)]
pub struct Summaries {
    pub each: IndexMap<(Key, String), Summary, RandomState>,
    /// The sum of the squares of their numbers of columns, to which their memory is proportional.
    squares: usize,
}

impl Summaries {
    /// Of distinct groups without folds.
    pub fn of(design: &Design, groups: impl Iterator<Item = (Key, Summary)>) -> Self {
        let each: IndexMap<_, _, _> = groups.map(|(key, summary)| ((key, String::new()), summary)).collect();
        Self { squares: each.values().map(|summary: &Summary| summary.columns(design).pow(2)).sum(), each }
    }

    pub fn add(&mut self, design: &Design, name: (Key, String), summary: Summary) -> Result<()> {
        match self.each.entry(name) {
            Entry::Vacant(entry) => self.squares += entry.insert(summary).columns(design).pow(2),
            Entry::Occupied(mut entry) => {
                self.squares -= entry.get().columns(design).pow(2);
                entry.get_mut().merge(design, summary)?;
                self.squares += entry.get().columns(design).pow(2);
            }
        }
        check_room(design, self.each.len(), self.squares)
    }

    fn into_sums(self, pass: &Pass<'_>, tally: Tally) -> Result<Sums> {
        let mut folds: BTreeMap<_, _> = self.each.into_iter().map(|((_, fold), summary)| (fold, summary)).collect();
        let total = match pass.split.is_none().then(|| folds.pop_first()).flatten() {
            Some((_, total)) => total,
            None => total_of(pass.design, folds.values())?,
        };
        Ok(Sums { total, folds, tally })
    }
}

/// Sums the rows of each group and fold.
#[derive(Serialize, Deserialize)]
pub struct Summarize(pub Kernel);

impl Reduction for Summarize {
    const NAME: &str = "summarize";
    type Total = Summaries;
    type Scratch = Option<Scratch>;

    fn empty(&self, _: &Design) -> Summaries {
        Summaries::default()
    }

    fn read(&self, scratch: &mut Option<Scratch>, blocks: &mut Blocks<'_, '_>) -> Result<Summaries> {
        let Pass { design, split, request, .. } = blocks.pass;
        let scratch = scratch.get_or_insert_with(|| Scratch::new(design, self.0, request.block_rows));
        let (mut places, mut accumulators, mut census) = (HashMap::default(), Vec::new(), Census::default());
        while let Some(block) = blocks.next()? {
            for index in 0..block.segments.len() {
                let Segment { group, fold, rows } = block.segments[index].clone();
                let place = *places.entry((group, fold)).or_insert(accumulators.len());
                if place == accumulators.len() {
                    check_room(design, place + 1, (place + 1) * design.dense.len().pow(2))?;
                    let fold = split.map(|split| block.fold_name(split, fold)).unwrap_or_default();
                    accumulators.push(((block.group_key(group), fold), Accumulator::new(design, self.0)));
                }
                accumulators[place].1.add_run(block, rows, scratch, &mut census)?;
            }
        }
        let mut part = Summaries::default();
        part.each.reserve(accumulators.len());
        accumulators.into_iter().try_for_each(|(name, accumulator)| part.add(design, name, accumulator.finish()))?;
        Ok(part)
    }

    fn merge(&self, design: &Design, total: &mut Summaries, next: Summaries) -> Result<()> {
        if total.each.is_empty() {
            *total = next;
            return Ok(());
        }
        next.each.into_iter().try_for_each(|(name, summary)| total.add(design, name, summary))
    }
}

/// Summarises a source and hands the sums to `solve`. If the fast kernel's rounding could matter,
/// as the sums show or `solve` finds and says by returning `None`, both run again exactly.
pub fn solve_accurately<'a, T>(pass: &'a Pass<'a>, solve: impl Fn(Sums) -> Result<Option<T>>) -> Result<T> {
    solve_even_without_rows(pass, |sums| {
        if sums.total.rows == 0 {
            Err(sums.tally.nothing_to_fit(pass.design).at(pass.source.name()))
        } else {
            solve(sums)
        }
    })
}

/// The same, for a `solve` that has a use for sums of no rows.
pub fn solve_even_without_rows<'a, T>(pass: &'a Pass<'a>, solve: impl Fn(Sums) -> Result<Option<T>>) -> Result<T> {
    check_size(pass.design, limits::COEFFICIENTS, |_| 1)?;
    let products = (pass.design.dense.len() as u64 + 1).pow(2) / 2;
    // With no more rows than columns, some depend on the others.
    let is_small_or_short = pass.source.expected_rows().is_some_and(|rows| {
        rows.saturating_mul(products) <= SMALL || rows <= (pass.design.dense.len() - pass.design.responses) as u64
    });
    // What cannot be read twice has no second chance.
    if pass.source.is_repeatable()
        && !is_small_or_short
        && let Some(sums) = summarize_fast(pass)?
        && sums.total.dense_columns_are_apart(pass.design, pass.control)?
        && let Some(solution) = solve(sums)?
    {
        return Ok(solution);
    }
    let (summaries, tally) = pass.reduce(&Summarize(Kernel::Exact))?;
    Ok(solve(summaries.into_sums(pass, tally)?)?.expect("exact sums have no rounding to doubt"))
}

/// It gives up at once if the first rows are already ill-conditioned.
fn summarize_fast<'a>(pass: &'a Pass<'a>) -> Result<Option<Sums>> {
    let mut is_apart = None;
    let (summaries, tally) = pass.reduce_until(&Summarize(Kernel::Fast), |Summaries { each, .. }| {
        let rows = || each.values().fold(0_u64, |rows, summary| rows.saturating_add(summary.rows));
        let is_early = || pass.source.expected_rows().is_none_or(|expected| rows() < expected / 2);
        if is_apart.is_none() && rows() >= 4 * pass.design.dense.len() as u64 && is_early() {
            is_apart = Some(match each.len() {
                1 => each[0].dense_columns_are_apart(pass.design, pass.control)?,
                _ => total_of(pass.design, each.values())?.dense_columns_are_apart(pass.design, pass.control)?,
            });
        }
        Ok(is_apart == Some(false))
    })?;
    (is_apart != Some(false)).then(|| summaries.into_sums(pass, tally)).transpose()
}

pub fn total_of<'a>(design: &Design, mut folds: impl Iterator<Item = &'a Summary>) -> Result<Summary> {
    let mut total = Summary::empty(design);
    folds.try_for_each(|fold| total.merge(design, fold.clone()))?;
    Ok(total)
}

/// Each fold and group has its own sums, and all `count` of them together get the memory of the largest single fit.
/// `squares` adds up the squares of their numbers of columns.
pub fn check_room(design: &Design, count: usize, squares: usize) -> Result<()> {
    let is_too_large = count > 1 && squares > limits::COEFFICIENTS.pow(2);
    let message = if design.is_grouped() && (count > limits::GROUPS || is_too_large) {
        format!(
            "--by makes at least {count} groups, counting each fold of one, which need more memory than a fit may take. Use fewer groups, folds or columns."
        )
    } else if let Some(column) = design.fold_column().filter(|_| !design.is_grouped() && count > limits::FOLDS) {
        format!(
            "--fold-column `{}` has more than {} values. Give a column with one value for each fold.",
            column.name,
            limits::FOLDS
        )
    } else if is_too_large {
        format!(
            "{count} folds of {} columns need more memory than a fit may take. Use fewer folds or columns, or --validation.",
            (squares / count).isqrt()
        )
    } else {
        return Ok(());
    };
    Err(Error::data(message))
}

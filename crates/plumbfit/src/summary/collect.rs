//! Summarises a source with the fastest kernel that is accurate enough for it.

use std::collections::BTreeMap;

use super::{Accumulator, Kernel, Summary, accumulate::Scratch, check_size};
use crate::{
    Error, Result,
    design::{Design, Tally},
    limits,
    pass::{Flow, Pass},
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

/// Summarises a source and hands the sums to `solve`. If the fast kernel's rounding could matter,
/// as the sums show or `solve` finds and says by returning `None`, both run again exactly.
pub fn solve_accurately<'a, T>(pass: &'a Pass<'a>, solve: impl Fn(Sums) -> Result<Option<T>>) -> Result<T> {
    let products = (pass.design.dense.len() as u64 + 1).pow(2) / 2;
    let is_small = pass.source.expected_rows().is_some_and(|rows| rows.saturating_mul(products) <= SMALL);
    // What cannot be read twice has no second chance.
    if pass.source.is_repeatable()
        && !is_small
        && let Some(sums) = summarize(pass, Kernel::Fast)?
        && sums.total.dense_columns_are_apart()
        && let Some(solution) = solve(sums)?
    {
        return Ok(solution);
    }
    let sums = summarize(pass, Kernel::Exact)?.expect("the exact kernel never gives up");
    Ok(solve(sums)?.expect("exact sums have no rounding to doubt"))
}

/// One pass. The fast kernel gives up at once if the first rows are already ill-conditioned.
fn summarize<'a>(pass: &'a Pass<'a>, kernel: Kernel) -> Result<Option<Sums>> {
    let design = pass.design;
    check_size(design, limits::COEFFICIENTS, |_| 1)?;
    let (mut folds, mut rows) = (BTreeMap::<String, Summary>::new(), 0_u64);
    let (mut probed, mut gave_up) = (kernel == Kernel::Exact, false);
    let tally = pass.run(
        || Scratch::new(design, kernel, pass.request.block_rows),
        |scratch, blocks| {
            let mut accumulators = BTreeMap::new();
            while let Some(block) = blocks.next()? {
                for (key, rows) in std::mem::take(&mut block.segments) {
                    check_folds(design, accumulators.len(), design.dense.len())?;
                    let fresh = || {
                        (
                            pass.split.map(|split| block.fold_name(split, key)).unwrap_or_default(),
                            Accumulator::new(design, kernel),
                        )
                    };
                    let (_, accumulator) = accumulators.entry(key).or_insert_with(fresh);
                    block.focus(rows);
                    accumulator.add(block, scratch)?;
                }
            }
            Ok(accumulators.into_values().map(|(name, accumulator)| (name, accumulator.finish())).collect::<Vec<_>>())
        },
        |parts| {
            for (name, part) in parts {
                rows = rows.saturating_add(part.rows);
                match folds.get_mut(&name) {
                    Some(fold) => fold.merge(design, part)?,
                    None => drop(folds.insert(name, part)),
                }
            }
            check_folds(design, folds.len(), folds.values().map(|fold| fold.columns(design)).max().unwrap_or(0))?;
            if !probed && rows >= 4 * design.dense.len() as u64 {
                let is_apart = if pass.split.is_some() {
                    total_of(design, &folds)?.dense_columns_are_apart()
                } else {
                    folds.values().all(Summary::dense_columns_are_apart)
                };
                (probed, gave_up) = (true, !is_apart);
            }
            Ok(if gave_up { Flow::Stop } else { Flow::Continue })
        },
    )?;
    if rows == 0 {
        return Err(tally.nothing_to_fit(design).at(pass.source.name()));
    }
    if pass.split.is_some() && !gave_up {
        return Ok(Some(Sums { total: total_of(design, &folds)?, folds, tally }));
    }
    Ok(folds.pop_first().filter(|_| !gave_up).map(|(_, total)| Sums { total, folds, tally }))
}

pub fn total_of(design: &Design, folds: &BTreeMap<String, Summary>) -> Result<Summary> {
    let mut total = Summary::empty(design);
    folds.values().try_for_each(|fold| total.merge(design, fold.clone()))?;
    Ok(total)
}

/// Each fold has its own sums, and all together get the memory of the largest single fit.
pub fn check_folds(design: &Design, folds: usize, columns: usize) -> Result<()> {
    if folds > limits::FOLDS {
        let name = design.field_names().last().unwrap_or_default();
        return Err(Error::data(format!(
            "--fold-column `{name}` has more than {} values. Give a column with one value for each fold.",
            limits::FOLDS
        )));
    }
    if folds > 1 && folds * columns * columns > limits::COEFFICIENTS.pow(2) {
        return Err(Error::data(format!(
            "{folds} folds of {columns} columns need more memory than a fit may take. Use fewer folds or columns, or --validation."
        )));
    }
    Ok(())
}

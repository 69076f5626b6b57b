//! Summarises a source with the fastest kernel that is accurate enough for it.

use super::{Accumulator, Kernel, Summary, accumulate::Scratch, check_size};
use crate::{
    Control, Error, Options, Result,
    design::{Design, Tally},
    pass::{Flow, Pass},
    source::Source,
};

/// Up to this many products in all, the exact kernel takes a millisecond or less.
const SMALL: u64 = 4_000_000;

/// Summarises `source` and hands the summary to `solve`. If the fast kernel's rounding could
/// matter, as the summary shows or `solve` finds and says by returning `None`, both run again exactly.
pub fn solve_accurately<T>(
    source: &dyn Source,
    design: &Design,
    options: &Options,
    control: Control<'_>,
    solve: impl Fn(Summary, Tally) -> Result<Option<T>>,
) -> Result<T> {
    check_size(design, |_| 1)?;
    let pass =
        Pass { source, design, request: design.request(&options.missing), screen: Some(options.on_missing), control };
    let products = (design.dense.len() as u64 + 1).pow(2) / 2;
    let is_small = source.expected_rows().is_some_and(|rows| rows.saturating_mul(products) <= SMALL);
    // What cannot be read twice has no second chance.
    if source.is_repeatable()
        && !is_small
        && let Some((summary, tally)) = summarize(&pass, Kernel::Fast)?
        && summary.dense_columns_are_apart()
        && let Some(solution) = solve(summary, tally)?
    {
        return Ok(solution);
    }
    let (summary, tally) = summarize(&pass, Kernel::Exact)?.expect("the exact kernel never gives up");
    Ok(solve(summary, tally)?.expect("an exact summary has no rounding to doubt"))
}

/// One pass. The fast kernel gives up at once if the first part is already ill-conditioned.
fn summarize<'a>(pass: &'a Pass<'a>, kernel: Kernel) -> Result<Option<(Summary, Tally)>> {
    let design = pass.design;
    let mut total = Summary::empty(design);
    let (mut probed, mut gave_up) = (kernel == Kernel::Exact, false);
    let tally = pass.run(
        || Scratch::new(design, kernel, pass.request.block_rows),
        |scratch, blocks| {
            let mut accumulator = Accumulator::new(design, kernel);
            while let Some(block) = blocks.next()? {
                accumulator.add(block, scratch)?;
            }
            Ok(accumulator.finish(scratch))
        },
        |part| {
            total.merge(design, part)?;
            if !probed && total.rows >= 4 * total.shift.len() as u64 {
                (probed, gave_up) = (true, !total.dense_columns_are_apart());
            }
            Ok(if gave_up { Flow::Stop } else { Flow::Continue })
        },
    )?;
    if total.rows == 0 {
        return Err(nothing_to_fit(design, &tally).at(pass.source.name()));
    }
    Ok((!gave_up).then_some((total, tally)))
}

fn nothing_to_fit(design: &Design, tally: &Tally) -> Error {
    Error::data(if tally.read == 0 {
        "there are no rows to fit".into()
    } else if tally.incomplete == tally.read {
        format!(
            "no row is complete. The columns with the most missing values are {}. Leave them out of the formula.",
            tally.emptiest(design)
        )
    } else {
        "every complete row has a weight of zero".into()
    })
}

//! The sums of each group for a design of a few numbers, without sorting the rows.

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::{Summaries, Summary, check_room};
use crate::{
    Result,
    design::{Design, Key},
    double::{Doubles, Symmetric},
    kernel::{self, LANES, Record},
    pass::Blocks,
    reduce::Reduction,
};

/// The pass's design must be [`unsorted`](Design::unsorted).
#[derive(Serialize, Deserialize)]
pub struct SumNarrowGroups;

#[derive(Default, Serialize, Deserialize)]
pub struct Records {
    keys: IndexSet<Key, RandomState>,
    sums: Vec<Record>,
    /// As in a [`Summary`]: the rows, and the logarithms of their weights.
    counts: Vec<(u64, f64)>,
}

impl SumNarrowGroups {
    pub fn can_sum(design: &Design) -> bool {
        design.groupings.is_empty() && design.dense.len() < LANES
    }
}

impl Records {
    /// The index of a group, which begins with this `shift` if it is new.
    fn place(&mut self, design: &Design, key: Key, shift: [f64; LANES]) -> Result<usize> {
        let (place, is_new) = self.keys.insert_full(key);
        if is_new {
            self.sums.push(Record::about(shift));
            self.counts.push((0, 0.0));
        }
        check_room(design, self.keys.len(), 0).map(|()| place)
    }

    pub fn into_summaries(self, design: &Design) -> Summaries {
        let slots = design.dense.len() + 1;
        let summary = |(record, &(rows, log_weights)): (&Record, _)| {
            let mut dense = Symmetric::zeros(slots);
            (0..slots).for_each(|i| (0..=i).for_each(|j| dense.set(i, j, record.get(i, j))));
            let (cells, with_dense, pairs) = Default::default();
            Summary {
                rows,
                log_weights,
                shift: record.shift[..slots].to_vec(),
                dense,
                rounded: vec![0.0; slots],
                cells,
                with_dense,
                pairs,
            }
        };
        Summaries::of(design, self.keys.into_iter().zip(self.sums.iter().zip(&self.counts).map(summary)))
    }
}

impl Reduction for SumNarrowGroups {
    const NAME: &str = "sum narrow groups";
    type Total = Records;
    /// A block, row by row.
    type Scratch = Doubles;

    fn empty(&self, _: &Design) -> Records {
        Records::default()
    }

    fn read(&self, rows: &mut Doubles, blocks: &mut Blocks<'_, '_>) -> Result<Records> {
        let (design, mut records) = (blocks.pass.design, Records::default());
        rows.resize(blocks.pass.request.block_rows * LANES);
        rows.hi.iter_mut().step_by(LANES).for_each(|one| *one = 1.0);
        // By the part's number for a group: its place.
        let (mut known, mut places): (Vec<u32>, Vec<u32>) = Default::default();
        while let Some(block) = blocks.next()? {
            block.write_rows(&design.dense, rows, 1, LANES);
            places.clear();
            places.extend(block.groups().unwrap_or_default());
            for (row, place) in places.iter_mut().enumerate() {
                let group = *place as usize;
                if known.get(group).is_none_or(|&place| place == u32::MAX) {
                    // A group's first row is its shift, which turns a column that is constant in it into exact zeros.
                    let shift = std::array::from_fn(|slot| if slot == 0 { 0.0 } else { rows.hi[row * LANES + slot] });
                    known.resize(known.len().max(group + 1), u32::MAX);
                    known[group] = records.place(design, block.group_key(*place), shift)? as u32;
                }
                *place = known[group];
            }
            kernel::add_rows_to_records(&mut records.sums, &places, rows.all(), block.weights());
            let (counts, weights) = (block.frequencies(), block.inverse_variances());
            for (row, &place) in places.iter().enumerate() {
                let ((total, logs), count) =
                    (&mut records.counts[place as usize], counts.map_or(1.0, |counts| counts[row]));
                (*total, *logs) = (
                    total.saturating_add(count as u64),
                    *logs + weights.map_or(0.0, |weights| count * weights[row].ln()),
                );
            }
        }
        Ok(records)
    }

    fn merge(&self, design: &Design, total: &mut Records, next: Records) -> Result<()> {
        if total.keys.is_empty() {
            *total = next;
            return Ok(());
        }
        let places = next.keys.into_iter().zip(&next.sums).map(|(key, record)| total.place(design, key, record.shift));
        let places = places.collect::<Result<Vec<_>>>()?;
        kernel::merge_records(&mut total.sums, &places, &next.sums);
        for (place, (rows, logs)) in places.into_iter().zip(next.counts) {
            total.counts[place] = (total.counts[place].0.saturating_add(rows), total.counts[place].1 + logs);
        }
        Ok(())
    }
}

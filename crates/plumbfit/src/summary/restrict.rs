//! The summary of a smaller design, cut out of a larger one's.

use super::{Summary, Sums, family_pairs};
use crate::design::{Design, Tally};

/// Where the columns of one design stand in another.
pub struct Embedding {
    slots: Vec<usize>,
    groupings: Vec<usize>,
    families: Vec<usize>,
    /// Of [`Design::field_names`].
    fields: Vec<usize>,
}

impl Embedding {
    /// Matches columns by name. It is `None` if `whole` lacks one that `part` has.
    pub fn new(part: &Design, whole: &Design) -> Option<Self> {
        let names = |design: &Design, grouping: usize| {
            design.groupings[grouping].iter().map(|&factor| design.factors[factor].label.clone()).collect::<Vec<_>>()
        };
        let groupings = (0..part.groupings.len())
            .map(|ours| (0..whole.groupings.len()).find(|&theirs| names(whole, theirs) == names(part, ours)));
        let groupings: Vec<usize> = groupings.collect::<Option<_>>()?;
        let multiplier =
            |family: &crate::design::Family| family.multiplier.as_ref().map(|multiplier| multiplier.label.clone());
        let families = part.families.iter().map(|ours| {
            whole.families.iter().position(|theirs| {
                theirs.grouping == groupings[ours.grouping] && multiplier(theirs) == multiplier(ours)
            })
        });
        let families = families.collect::<Option<_>>()?;
        let by_name: foldhash::HashMap<&str, usize> =
            whole.dense.iter().map(|column| &*column.label).zip(1..).collect();
        let slots = [Some(0)]
            .into_iter()
            .chain(part.dense.iter().map(|column| by_name.get(&*column.label).copied()))
            .collect::<Option<_>>()?;
        let (numbers, labels) = (
            whole.field_names().zip(0..).take(whole.inputs().len()),
            whole.field_names().zip(0..).skip(whole.inputs().len()),
        );
        let by_name: [foldhash::HashMap<&str, usize>; 2] = [numbers.collect(), labels.collect()];
        let fields = part
            .field_names()
            .enumerate()
            .map(|(field, name)| by_name[usize::from(field >= part.inputs().len())].get(name).copied())
            .collect::<Option<_>>()?;
        Some(Self { slots, groupings, families, fields })
    }

    /// For designs whose columns are their inputs, of which the smaller has these.
    pub fn of_inputs(inputs: &[usize]) -> Self {
        let slots = [0].into_iter().chain(inputs.iter().map(|input| input + 1)).collect();
        Self { slots, groupings: Vec::new(), families: Vec::new(), fields: inputs.to_vec() }
    }
}

impl Sums {
    /// The sums of `part`, from these of `whole`.
    pub fn restrict(&self, whole: &Design, part: &Design, embedding: &Embedding) -> Self {
        Self {
            total: self.total.restrict(whole, part, embedding),
            folds: (self.folds.iter())
                .map(|(name, fold)| (name.clone(), fold.restrict(whole, part, embedding)))
                .collect(),
            tally: self.tally.restrict(part, embedding),
        }
    }
}

impl Tally {
    pub fn restrict(&self, part: &Design, Embedding { fields, .. }: &Embedding) -> Self {
        let inputs = &fields[..part.inputs().len()];
        Self {
            missing: fields.iter().map(|&field| self.missing[field]).collect(),
            ranges: inputs.iter().map(|&input| self.ranges[input]).collect(),
            sums: inputs.iter().filter_map(|&input| self.sums.get(input).copied()).collect(),
            ..self.clone()
        }
    }
}

impl Summary {
    pub fn restrict(
        &self,
        whole: &Design,
        part: &Design,
        Embedding { slots, groupings, families, .. }: &Embedding,
    ) -> Self {
        let mut summary = Self {
            rows: self.rows,
            log_weights: self.log_weights,
            shift: slots.iter().map(|&slot| self.shift[slot]).collect(),
            rounded: slots.iter().map(|&slot| self.rounded[slot]).collect(),
            cells: groupings.iter().map(|&grouping| self.cells[grouping].clone()).collect(),
            ..Self::empty(part)
        };
        summary.dense.0 = slots
            .iter()
            .enumerate()
            .flat_map(|(i, &row)| slots[..=i].iter().map(move |&column| self.dense.get(row, column)))
            .collect();
        summary.make_room(part);
        let width = summary.width();
        for (sums, &family) in summary.with_dense.iter_mut().zip(families) {
            for cell in 0..sums.len() / width {
                slots
                    .iter()
                    .enumerate()
                    .for_each(|(at, &slot)| sums.set(cell * width + at, self.with_dense(family, cell).get(slot)));
            }
        }
        let tables: foldhash::HashMap<(usize, usize), _> = family_pairs(whole).zip(&self.pairs).collect();
        for ((first, second), pairs) in family_pairs(part).zip(&mut summary.pairs) {
            let is_turned =
                families[first] < families[second] && part.families[first].grouping != part.families[second].grouping;
            let table = tables[&(families[first].max(families[second]), families[first].min(families[second]))];
            table.iter().for_each(|(a, b, sum)| *(if is_turned { pairs.at(b, a) } else { pairs.at(a, b) }) = sum);
        }
        summary
    }
}

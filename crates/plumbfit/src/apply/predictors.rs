//! A model's fits, made ready to go through rows: each row by the fit of its own group.

use std::borrow::Cow;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Leverages;
use crate::{
    Control, Error, Model, Result, Unseen,
    coding::Coding,
    design::{BLOCK_ROWS, Block, Segment},
    evaluate::Evaluator,
    solve::Linear,
};

#[derive(Serialize, Deserialize)]
pub struct Predictor<'a> {
    pub coding: Cow<'a, Coding>,
    pub functions: Cow<'a, [Linear]>,
    /// If they were asked for, and the fit has an estimate of its noise.
    pub leverages: Option<Leverages<'a>>,
}

#[derive(Serialize, Deserialize)]
pub struct Predictors<'a> {
    /// By key, in the order of the model's fits; `None` for a group without one. At least one has one.
    pub each: IndexMap<Cow<'a, [String]>, Option<Predictor<'a>>, RandomState>,
    pub unseen: Unseen,
    /// Of the training rows, by input. Values outside them get a note.
    pub ranges: Cow<'a, [[f64; 2]]>,
}

impl<'a> Predictors<'a> {
    /// Of one fit without groups.
    pub fn of(coding: &'a Coding, functions: &'a [Linear], unseen: Unseen) -> Self {
        let predictor =
            Predictor { coding: Cow::Borrowed(coding), functions: Cow::Borrowed(functions), leverages: None };
        Self { each: IndexMap::from_iter([(Cow::default(), Some(predictor))]), unseen, ranges: Cow::default() }
    }

    /// A fit, if it has leverages and its residuals are not all zero.
    pub fn with_noise(&self, fit: usize) -> Option<(&Predictor<'a>, &Leverages<'a>)> {
        let predictor = self.each[fit].as_ref()?;
        predictor
            .leverages
            .as_ref()
            .filter(|leverages| leverages.spread.noise > 0.0)
            .map(|leverages| (predictor, leverages))
    }

    /// Begins one part.
    pub fn walk(&self) -> Walk<'_> {
        let first = self.each.values().flatten().next().expect("some group has a fit");
        Walk { predictors: self, places: Vec::new(), evaluator: Evaluator::new(&first.coding, self.unseen) }
    }
}

impl Model {
    pub(crate) fn predictors(
        &self,
        unseen: Unseen,
        with_leverages: bool,
        control: Control<'_>,
    ) -> Result<Predictors<'_>> {
        if self.fits.values().all(|fit| fit.functions.is_empty()) {
            return Err(Error::data(
                "this model had too few rows to be fitted. Update it with more, or merge it with others.",
            ));
        }
        let each = control.map(self.fits.len(), if with_leverages { self.fits.len() * 1_000 } else { 0 }, |index| {
            let (key, fit) = self.fits.get_index(index).expect("an index of a fit");
            let spread = if with_leverages { fit.spread(&self.transformer.design, control)? } else { None };
            let predictor = (!fit.functions.is_empty()).then(|| Predictor {
                coding: Cow::Borrowed(&*fit.coding),
                functions: Cow::Borrowed(&fit.functions),
                leverages: spread.map(|spread| Leverages::new(spread, &fit.coding)),
            });
            Ok((Cow::Borrowed(&key[..]), predictor))
        })?;
        Ok(Predictors { each: each.into_iter().collect(), unseen, ranges: Cow::Borrowed(&self.tally.ranges) })
    }
}

/// Takes the blocks of one part through the [`Predictors`].
pub struct Walk<'a> {
    predictors: &'a Predictors<'a>,
    /// By the part's own number for a group, once it is met: the index of its predictor.
    places: Vec<Option<Option<usize>>>,
    pub evaluator: Evaluator<'a>,
}

impl<'a> Walk<'a> {
    /// Shows `visit` each run of the block's rows that has a predictor, with that one and its index, and an evaluator that has seen the run.
    pub fn through<'b>(
        &mut self,
        block: &mut Block<'b>,
        mut visit: impl FnMut(&mut Block<'b>, (usize, &'a Predictor<'a>), &mut Evaluator<'a>) -> Result<()>,
    ) -> Result<()> {
        let (all, each) = (block.rows, &self.predictors.each);
        for index in 0..block.segments.len() {
            let Segment { group, rows, .. } = block.segments[index].clone();
            self.places.resize(self.places.len().max(group as usize + 1), None);
            let place =
                *self.places[group as usize].get_or_insert_with(|| each.get_index_of(&block.group_key(group)[..]));
            let Some((place, predictor)) = place.and_then(|place| Some((place, each[place].as_ref()?))) else {
                self.evaluator.doubts.meet_groupless(rows.len(), || block.group_key(group));
                continue;
            };
            self.evaluator.switch(&predictor.coding);
            // A block of groups is far too long for the cache.
            let run = if block.design.is_grouped() { BLOCK_ROWS } else { all };
            for start in rows.clone().step_by(run) {
                block.focus(start..rows.end.min(start + run));
                self.evaluator.see(block);
                visit(block, (place, predictor), &mut self.evaluator)?;
            }
        }
        block.focus(0..all);
        self.evaluator.doubts.check_ranges(&self.predictors.ranges, block);
        Ok(())
    }
}

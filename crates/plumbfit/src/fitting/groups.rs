//! A fit for each group, from one pass.

use super::{Fitted, Job, Size, assemble::data_notes};
use crate::{
    Error, Formula, Group, Model, Note, NoteKind, Report, Result, Transformer,
    coding::as_number,
    design::{Design, Key, Learned, Tally},
    double::sortable,
    limits,
    model::{Fits, Solved},
    models::Estimate,
    summary::{Cells, Kernel, SumNarrowGroups, Summaries, Summarize, Summary, check_size, merge_cells, total_of},
    words,
};

/// The groups that a thread takes at a time, at most.
const CHUNK: usize = 256;

impl Job<'_> {
    /// A group may have few rows or dependent columns, and cannot be summed again alone, so all take the exact kernel.
    pub(super) fn sum_groups(&self, design: &Design) -> Result<(Summaries, Tally)> {
        check_size(design, limits::COEFFICIENTS, |_| 1)?;
        if self.split().is_none() && SumNarrowGroups::can_sum(design) {
            let (records, tally) = self.pass(self.source, &design.unsorted()).reduce(&SumNarrowGroups)?;
            return Ok((records.into_summaries(design), tally));
        }
        self.pass(self.source, design).split(self.split()).reduce(&Summarize(Kernel::Exact))
    }

    pub(super) fn fit_groups(&self, formula: &Formula, learned: &Learned, design: &Design) -> Result<Fitted> {
        let (summaries, tally) = self.sum_groups(design)?;
        if summaries.each.is_empty() && self.like.is_none() {
            return Err(tally.nothing_to_fit(design).at(self.source.name()));
        }
        Ok(Fitted {
            model: self.solve_groups(formula, learned, design, summaries, tally)?,
            errors: [None; 2],
            points: Vec::new(),
        })
    }

    pub(super) fn solve_groups(
        &self,
        formula: &Formula,
        learned: &Learned,
        design: &Design,
        summaries: Summaries,
        tally: Tally,
    ) -> Result<Model> {
        let (mut cells, mut rows) = (vec![Cells::default(); design.groupings.len()], 0_u64);
        for summary in summaries.each.values() {
            cells.iter_mut().zip(&summary.cells).for_each(|(cells, more)| drop(merge_cells(cells, more.clone())));
            rows = rows.saturating_add(summary.rows);
        }
        let mut transformer =
            self.transformer(formula, learned, design, &cells, limits::TERMS + limits::COEFFICIENTS)?;
        transformer.spell_keys(summaries.each.keys().map(|(key, _)| key));
        let groups = in_order(summaries, &tally);
        let (count, cost) = (groups.len(), groups.len().saturating_mul(10_000 + design.dense.len().pow(3)));
        let (size, mut groups) = ((count / 16).clamp(1, CHUNK), groups.into_iter());
        let chunks: Vec<Vec<_>> = (0..count.div_ceil(size)).map(|_| groups.by_ref().take(size).collect()).collect();
        let alone = Job { control: self.control.alone(), ..*self };
        let solved = self.control.each(chunks, cost, |chunk| {
            chunk
                .into_iter()
                .map(|(key, folds)| alone.solve_group(&transformer, &tally, key, folds))
                .collect::<Result<Vec<_>>>()
        })?;

        let nothing = Estimate::new(&transformer.coding, false, Vec::new(), crate::Details::Plain {});
        let (_, mut report) = self.conclude(
            formula,
            transformer.coding.clone(),
            None,
            Size { rows, weight: 0.0, folds: 0 },
            nothing.into(),
        );
        let mut fits = Fits::with_capacity_and_hasher(count, Default::default());
        report.groups.reserve(count);
        for (fit, group) in solved.into_iter().flatten() {
            fits.insert(group.key.clone(), fit);
            report.groups.push(group);
        }
        report.by = design.key_columns().iter().map(|column| column.name.clone()).collect();
        (report.rows_dropped, report.notes) = (tally.incomplete, data_notes(&transformer, &tally).collect());
        report.note_groups(&NoteKind::NAMES.iter().filter_map(|name| name.parse().ok()).collect::<Vec<_>>());
        report.notes.extend(references_note(&transformer, &fits, &report.groups));
        if self.like.is_none() && fits.values().all(|fit| fit.functions.is_empty()) {
            let reason =
                report.notes.iter().find(|note| note.kind == NoteKind::Unfitted).map_or("", |note| &note.message);
            return Err(Error::data(format!("none of the {count} groups of --by can be fitted. {reason}")));
        }
        Ok(Model { transformer, tally, fits, history: Default::default(), report })
    }

    fn solve_group(
        &self,
        transformer: &Transformer,
        tally: &Tally,
        key: Key,
        mut folds: Vec<Summary>,
    ) -> Result<(Solved, Group)> {
        let design = &transformer.design;
        let whole = if self.split().is_none() { folds.pop() } else { None };
        let total = whole.map_or_else(|| total_of(design, folds.iter()), Ok)?;
        let (coding, name) = (transformer.coding_of_group(&total.cells), key.join(","));
        let coding = coding.map_err(|error| error.at(format_args!("group {}", words::quoted(&name))))?;
        let (outcome, size) = self
            .solve_if_possible(design, &coding, &total, folds, None)?
            .expect("exact sums have no rounding to doubt");
        let (solved, mut fit) =
            self.conclude(&transformer.formula, coding, Some(total).filter(|total| total.rows > 0), size, outcome);
        fit.rows_dropped = tally.incomplete_by_group.get(&key).copied().unwrap_or(0);
        Ok((solved, Group { name, key, fit }))
    }
}

/// Points out a group that lacks the reference level, and whose coefficients are so measured against another.
fn references_note(
    Transformer { design, coding, options, .. }: &Transformer,
    fits: &Fits,
    groups: &[Group],
) -> Option<Note> {
    let mut pairs =
        design.factors.iter().enumerate().flat_map(|factor| std::iter::repeat(factor).zip(fits.values().zip(groups)));
    let message = pairs.find_map(|((index, factor), (fit, group))| {
        let [usual, own] = [coding, &fit.coding].map(|coding| coding.levels[index].first().map(|(level, _)| level));
        let (usual, own) = usual.zip(own).filter(|_| own != usual && !fit.functions.is_empty() && !options.codes_every_level())?;
        Some(format!(
            "The groups do not all have the same reference level of `{}`, so their coefficients for it and their intercepts do not compare: group {} lacks {}, and has {} in its place.",
            factor.label,
            words::quoted(&group.name),
            words::quoted(usual), words::quoted(own)
        ))
    })?;
    Some(Note::new(NoteKind::Levels, message))
}

/// Each group with the summaries of its folds, sorted as levels are, and with the missing key last.
fn in_order(mut summaries: Summaries, tally: &Tally) -> Vec<(Key, Vec<Summary>)> {
    if summaries.each.keys().any(|(_, fold)| !fold.is_empty()) {
        summaries.each.sort_unstable_keys();
    }
    let mut groups: Vec<(Key, Vec<Summary>)> = Vec::with_capacity(summaries.each.len());
    for ((key, fold), summary) in summaries.each {
        match groups.last_mut().filter(|(last, _)| !fold.is_empty() && *last == key) {
            Some((_, folds)) => folds.push(summary),
            None => groups.push((key, vec![summary])),
        }
    }
    let mut rowless = tally.incomplete_by_group.clone();
    groups.iter().for_each(|(key, _)| _ = rowless.swap_remove(key));
    groups.extend(rowless.into_keys().map(|key| (key, Vec::new())));
    let columns = groups.first().map_or(0, |(key, _)| key.len());
    for column in (0..columns).rev() {
        if groups.iter().all(|(key, _)| key[column].is_empty() || as_number(&key[column]).is_some()) {
            groups.sort_by_cached_key(|(key, _)| as_number(&key[column]).map_or(i64::MAX, sortable));
        } else {
            groups
                .sort_by(|(a, _), (b, _)| (a[column].is_empty(), &a[column]).cmp(&(b[column].is_empty(), &b[column])));
        }
    }
    groups
}

impl Report {
    /// Adds one note for each of these `kinds` that some groups have, which would otherwise be thousands.
    pub(crate) fn note_groups(&mut self, kinds: &[NoteKind]) {
        let noted: Vec<&Group> = self.groups.iter().filter(|group| !group.fit.notes.is_empty()).collect();
        for &kind in kinds {
            let notes = noted
                .iter()
                .filter_map(|group| Some((&group.name, group.fit.notes.iter().find(|note| note.kind == kind)?)));
            let Some((name, note)) = notes.clone().next() else { continue };
            let others = words::list(notes.skip(1).map(|(name, _)| words::quoted(name)));
            let likewise = if others.is_empty() { others } else { format!(" There is such a note in {others} too.") };
            self.notes.push(Note::new(kind, format!("In group {}: {}{likewise}", words::quoted(name), note.message)));
        }
    }
}

//! Sorts a block's rows into groups and folds, so that the rows of each can be taken in one run.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Block;
use crate::random;

/// How rows are divided among summaries.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Split {
    /// Each run of `count` rows is dealt out to the folds, from a random one on. So folds are
    /// balanced, and a row's fold depends only on the seed and its position.
    Dealt { count: usize, seed: u64 },
    /// By the design's fold column.
    Column,
}

/// One fold alone, or all the others.
#[derive(Debug, Clone, Copy)]
pub struct Holdout<'a> {
    pub split: Split,
    pub name: &'a str,
    pub is_held_out: bool,
}

/// A run of rows that share a group and a fold. Both are numbered within the part, and are 0 if there are none.
#[derive(Debug, Clone)]
pub struct Segment {
    pub group: u32,
    pub fold: u32,
    pub rows: Range<usize>,
}

/// Each key that occurs with its run of `order`, which lists the rows by key. It is left empty if they are in order already.
fn runs(keys: &[u32], order: &mut Vec<usize>) -> Vec<(u32, Range<usize>)> {
    let mut next = vec![0_u32; keys.iter().max().map_or(0, |&last| last as usize + 1)];
    keys.iter().for_each(|&key| next[key as usize] += 1);
    let (mut runs, mut end) = (Vec::new(), 0);
    for (key, next) in (0..).zip(&mut next).filter(|(_, count)| **count > 0) {
        runs.push((key, end as usize..(end + *next) as usize));
        (*next, end) = (end, end + *next);
    }
    order.clear();
    if !keys.is_sorted() {
        order.resize(keys.len(), 0);
        for (row, &key) in keys.iter().enumerate() {
            order[next[key as usize] as usize] = row;
            next[key as usize] += 1;
        }
    }
    runs
}

impl Block<'_> {
    /// Keeps only the rows on one side of `holdout`.
    pub(super) fn select(&mut self, Holdout { split, name, is_held_out }: Holdout<'_>) {
        self.sort(Some(split));
        let segments = std::mem::take(&mut self.segments).into_iter();
        let mut rows: Vec<usize> = segments
            .filter(|segment| (self.fold_name(split, segment.fold) == name) == is_held_out)
            .flat_map(|segment| segment.rows)
            .collect();
        self.keep(&mut rows);
    }

    /// Keeps these `rows`, in this order. The list is left as spare room.
    fn keep(&mut self, rows: &mut Vec<usize>) {
        self.batch.pick(rows);
        if !self.kept.is_empty() {
            rows.iter_mut().for_each(|row| *row = self.kept[*row]);
        }
        self.rows = rows.len();
        std::mem::swap(&mut self.kept, rows);
    }

    /// Orders the rows by group and then by fold, and finds the `segments`.
    pub(super) fn sort(&mut self, split: Option<Split>) {
        let (folds, mut order) = (split.map(|split| self.folds(split)), std::mem::take(&mut self.spare));
        order.clear();
        let groups = if self.design.sorts_groups { self.groups() } else { None };
        match (groups.map(|groups| runs(groups, &mut order)), folds) {
            (None, None) => self.segments.push(Segment { group: 0, fold: 0, rows: 0..self.rows }),
            (None, Some(folds)) => {
                self.segments.extend(runs(&folds, &mut order).into_iter().map(|(fold, rows)| Segment {
                    group: 0,
                    fold,
                    rows,
                }));
            }
            (Some(groups), None) => {
                self.segments.extend(groups.into_iter().map(|(group, rows)| Segment { group, fold: 0, rows }));
            }
            (Some(groups), Some(folds)) => {
                order.extend(order.len()..self.rows);
                for (group, Range { mut start, end }) in groups {
                    order[start..end].sort_by_key(|&row| folds[row]);
                    for run in order[start..end].chunk_by(|&a, &b| folds[a] == folds[b]) {
                        self.segments.push(Segment { group, fold: folds[run[0]], rows: start..start + run.len() });
                        start += run.len();
                    }
                }
            }
        }
        if !order.is_empty() {
            self.keep(&mut order);
        }
        self.spare = order;
    }

    fn folds(&self, split: Split) -> Vec<u32> {
        match split {
            Split::Column => {
                self.batch.labels[self.design.fold_column.expect("the design reads its fold column")].codes.clone()
            }
            Split::Dealt { count, seed } => {
                let (count, mut run, mut fold) = (count as u64, 0..0, 0);
                let deal = |row: usize| {
                    let position = self.batch.first_row + self.original_row(row) as u64;
                    if !run.contains(&position) {
                        run = position / count * count..(position / count + 1) * count;
                        fold = random::below(count, seed, position / count);
                    }
                    let dealt = fold + position - run.start;
                    (if dealt < count { dealt } else { dealt - count }) as u32
                };
                (0..self.rows).map(deal).collect()
            }
        }
    }

    /// The name of a segment's fold, which is the same in every part.
    pub fn fold_name(&self, split: Split, fold: u32) -> String {
        match (split, self.design.fold_column) {
            (Split::Column, Some(column)) => self.batch.labels[column].level(fold).to_owned(),
            _ => fold.to_string(),
        }
    }
}

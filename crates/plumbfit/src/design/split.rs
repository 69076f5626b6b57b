//! Sorts a block's rows into folds, so that each fold's rows can be summed in one run.

use super::Block;
use crate::random;

/// How rows are divided among summaries.
#[derive(Debug, Clone, Copy, PartialEq)]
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

impl Block<'_> {
    /// Keeps only the rows on one side of `holdout`.
    pub(super) fn select(&mut self, Holdout { split, name, is_held_out }: Holdout<'_>) {
        self.sort(split);
        let segments = std::mem::take(&mut self.segments).into_iter();
        let rows: Vec<usize> = segments
            .filter(|&(key, _)| (self.fold_name(split, key) == name) == is_held_out)
            .flat_map(|(_, rows)| rows)
            .collect();
        self.batch.pick(&rows);
        self.kept = rows.iter().map(|&row| self.original_row(row)).collect();
        self.rows = rows.len();
    }

    /// Orders the rows by fold, and finds the `segments`.
    pub(super) fn sort(&mut self, split: Split) {
        let keys: Vec<u32> = match split {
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
        };
        let mut next = vec![0; keys.iter().max().map_or(0, |&last| last as usize + 1)];
        keys.iter().for_each(|&key| next[key as usize] += 1);
        let mut end = 0;
        for (key, next) in (0..).zip(&mut next).filter(|(_, count)| **count > 0) {
            self.segments.push((key, end..end + *next));
            (*next, end) = (end, end + *next);
        }
        if !keys.is_sorted() {
            let mut order = vec![0; self.rows];
            for (row, &key) in keys.iter().enumerate() {
                order[next[key as usize]] = row;
                next[key as usize] += 1;
            }
            self.batch.pick(&order);
            self.kept = order.into_iter().map(|row| self.original_row(row)).collect();
        }
    }

    /// The name of the fold that a segment has the `key` of, which is the same in every part.
    pub fn fold_name(&self, split: Split, key: u32) -> String {
        match (split, self.design.fold_column) {
            (Split::Column, Some(column)) => self.batch.labels[column].level(key).to_owned(),
            _ => key.to_string(),
        }
    }
}

//! A batch of rows, carried through a design.

use std::ops::Range;

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::{Design, Origin, Value, program::Results};
use crate::{
    double::Slice,
    source::{Batch, Kind, Labels, Missing, Request},
};

/// Something wrong with one row of a batch.
pub struct Fault {
    pub row: usize,
    pub message: String,
}

/// The values, cells and weights of some rows. One thread reuses it for every batch.
pub struct Block<'a> {
    pub design: &'a Design,
    pub batch: Batch,
    /// The rows in view, which begin at `start`.
    pub rows: usize,
    start: usize,
    /// The runs of rows that share a fold, each with its key; one run if there are no folds.
    pub segments: Vec<(u32, Range<usize>)>,
    /// For each row, its row in the batch as it was read. Empty while none has been dropped.
    pub(super) kept: Vec<usize>,
    /// The product of both kinds of weight, once the block is screened, if the design has either.
    pub(super) weights: Vec<f64>,
    results: Results,
    /// The levels of computed factors, by factor.
    computed: Vec<Labels>,
    /// The cells of groupings of several factors, by grouping.
    combined: Vec<Combinations>,
}

#[derive(Default)]
struct Combinations {
    keys: IndexSet<Vec<u32>, RandomState>,
    cells: Vec<u32>,
}

impl<'a> Block<'a> {
    pub fn new(design: &'a Design, request: &Request) -> Self {
        Self {
            design,
            batch: Batch::new(request),
            rows: 0,
            start: 0,
            segments: Vec::new(),
            kept: Vec::new(),
            weights: Vec::new(),
            results: Results::new(&design.program, request.block_rows),
            computed: design.factors.iter().map(|_| Labels::new(Kind::Number, &Missing(Vec::new()))).collect(),
            combined: design.groupings.iter().map(|_| Combinations::default()).collect(),
        }
    }

    /// Forgets the cells, for a new part.
    pub fn restart(&mut self) {
        self.batch.labels.iter_mut().chain(&mut self.computed).for_each(Labels::restart);
        self.combined.iter_mut().for_each(|combinations| combinations.keys.clear());
        self.batch.empty_rows = 0;
    }

    /// Empties the batch, for the next rows.
    pub fn clear(&mut self) {
        self.batch.clear();
        self.kept.clear();
        self.segments.clear();
        self.start = 0;
    }

    /// Narrows the view to some of the rows.
    pub fn focus(&mut self, rows: Range<usize>) {
        (self.start, self.rows) = (rows.start, rows.len());
    }

    /// Gives missing levels a level of their own, if the design says so, and counts them by column.
    pub fn fill_levels(&mut self, counts: &mut [u64]) {
        let factors = if self.design.fills { self.design.predictor_labels } else { 0 };
        self.batch.labels[..factors].iter_mut().zip(counts).for_each(|(labels, count)| *count += labels.fill());
    }

    #[inline]
    pub fn value(&self, value: Value) -> Slice<'_> {
        let Slice { hi, lo } = self.results.get(&self.batch.numbers, value, self.start + self.rows);
        Slice { hi: &hi[self.start..], lo: &lo[self.start..] }
    }

    /// The last response.
    pub fn response(&self) -> Slice<'_> {
        self.value(self.design.dense.last().expect("the design has a response").value)
    }

    /// The weight of each row, unless all are 1.
    pub fn weights(&self) -> Option<&[f64]> {
        self.design.is_weighted().then(|| &self.weights[self.start..][..self.rows])
    }

    pub fn reweigh(&mut self, weights: impl Iterator<Item = f64>) {
        self.weights[self.start..].iter_mut().zip(weights).for_each(|(old, new)| *old = new);
    }

    /// The column given as `--weights`.
    pub fn inverse_variances(&self) -> Option<&[f64]> {
        self.design.weights.as_ref().map(|weights| self.value(weights.value).hi)
    }

    /// The column given as `--frequency`.
    pub fn frequencies(&self) -> Option<&[f64]> {
        self.design.frequency.as_ref().map(|frequency| self.value(frequency.value).hi)
    }

    /// A row's frequency, and its whole weight.
    #[inline]
    pub fn count_and_weight(&self, row: usize) -> [f64; 2] {
        [self.frequencies(), self.weights()].map(|weights| weights.map_or(1.0, |weights| weights[row]))
    }

    /// The rows, each as often as its frequency says.
    pub fn counted_rows(&self) -> u64 {
        self.frequencies().map_or(self.rows as u64, |counts| counts.iter().sum::<f64>() as u64)
    }

    /// Σ ln w over the inverse variances.
    pub fn log_weights(&self) -> f64 {
        match (self.inverse_variances(), self.frequencies()) {
            (None, _) => 0.0,
            (Some(weights), None) => weights.chunks(16).map(log_of_product).sum(),
            (Some(weights), Some(counts)) => {
                weights.iter().zip(counts).map(|(weight, count)| count * weight.ln()).sum()
            }
        }
    }

    /// Where `row` stood in the batch before any were dropped.
    pub fn original_row(&self, row: usize) -> usize {
        self.kept.get(row).copied().unwrap_or(row)
    }

    /// Each row's cell, numbered within the part; [`Labels::MISSING`] if any of its levels is.
    pub fn cells(&self, grouping: usize) -> &[u32] {
        let cells = match self.design.groupings[grouping][..] {
            [factor] => &self.labels(factor).codes,
            _ => &self.combined[grouping].cells,
        };
        &cells[self.start..][..self.rows]
    }

    /// The levels that make up `cell`, one for each of the grouping's factors.
    pub fn key(&self, grouping: usize, cell: u32) -> Vec<String> {
        let factors = &self.design.groupings[grouping];
        let codes = if factors.len() == 1 { &[cell] } else { &self.combined[grouping].keys[cell as usize][..] };
        factors.iter().zip(codes).map(|(&factor, &code)| self.labels(factor).level(code).to_owned()).collect()
    }

    fn labels(&self, factor: usize) -> &Labels {
        match self.design.factors[factor].origin {
            Origin::Column(index) => &self.batch.labels[index],
            Origin::Computed(_) => &self.computed[factor],
        }
    }

    /// Computes the design's values and cells from the batch. What is missing stays so.
    pub fn evaluate(&mut self) {
        self.design.program.run(&self.batch.numbers, &mut self.results, self.rows);
        for (factor, labels) in self.design.factors.iter().zip(&mut self.computed) {
            if let Origin::Computed(value) = factor.origin {
                labels.codes.clear();
                labels.push_numbers(self.results.get(&self.batch.numbers, value, self.rows).hi.iter().copied());
            }
        }
        for (grouping, factors) in self.design.groupings.iter().enumerate().filter(|(_, factors)| factors.len() > 1) {
            let mut combinations = std::mem::take(&mut self.combined[grouping]);
            combinations.assign(&factors.iter().map(|&factor| &self.labels(factor).codes[..]).collect::<Vec<_>>());
            self.combined[grouping] = combinations;
        }
    }
}

impl Combinations {
    fn assign(&mut self, codes: &[&[u32]]) {
        let mut key = Vec::with_capacity(codes.len());
        self.cells.clear();
        for row in 0..codes[0].len() {
            key.clear();
            key.extend(codes.iter().map(|codes| codes[row]));
            self.cells.push(match self.keys.get_index_of(&key) {
                Some(cell) => cell as u32,
                None if key.contains(&Labels::MISSING) => Labels::MISSING,
                None => self.keys.insert_full(key.clone()).0 as u32,
            });
        }
    }
}

/// Σ ln x, by one logarithm unless the product leaves the range of `f64`.
fn log_of_product(values: &[f64]) -> f64 {
    if values.iter().all(|value| (1e-18..1e18).contains(value)) {
        values.iter().product::<f64>().ln()
    } else {
        values.iter().map(|value| value.ln()).sum()
    }
}

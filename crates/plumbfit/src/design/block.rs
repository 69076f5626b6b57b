//! A batch of rows, carried through a design.

use std::{borrow::Cow, ops::Range};

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::{Design, Key, Numeric, Origin, Segment, Value, program::Results};
use crate::{
    double::{Doubles, Slice},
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
    pub start: usize,
    /// One run if there are no groups or folds.
    pub segments: Vec<Segment>,
    /// For each row, its row in the batch as it was read. Empty while none has been dropped or moved.
    pub(super) kept: Vec<usize>,
    pub(super) spare: Vec<usize>,
    /// The product of both kinds of weight, if the design has either.
    pub(super) weights: Vec<f64>,
    results: Results,
    /// The levels of computed factors, by factor.
    computed: Vec<Labels>,
    /// The cells of groupings of several factors, by grouping.
    combined: Vec<Combinations>,
    /// The groups, if several columns make their keys.
    groups: Combinations,
}

#[derive(Default)]
struct Combinations {
    keys: IndexSet<Vec<u32>, RandomState>,
    cells: Vec<u32>,
}

impl<'a> Block<'a> {
    pub fn new(design: &'a Design, request: &Request) -> Self {
        let mut batch = Batch::new(request);
        batch
            .labels
            .iter_mut()
            .zip(&design.labels)
            .for_each(|(labels, column)| labels.spellings = design.spellings.get(&column.name).cloned());
        design.cluster.into_iter().for_each(|label| batch.labels[label].is_blind = !design.tells_clusters);
        Self {
            design,
            batch,
            groups: Combinations::default(),
            rows: 0,
            start: 0,
            segments: Vec::new(),
            kept: Vec::new(),
            spare: Vec::new(),
            weights: Vec::new(),
            results: Results::new(&design.program, request.block_rows),
            computed: design.factors.iter().map(|_| Labels::new(Kind::Number, &Missing(Vec::new()))).collect(),
            combined: design.groupings.iter().map(|_| Combinations::default()).collect(),
        }
    }

    /// Forgets the cells, for a new part.
    pub fn restart(&mut self) {
        self.batch.labels.iter_mut().chain(&mut self.computed).for_each(Labels::restart);
        self.combined.iter_mut().chain([&mut self.groups]).for_each(|combinations| combinations.keys.clear());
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
    /// A missing key is the empty text.
    pub fn fill_levels(&mut self, counts: &mut [u64]) {
        let factors = if self.design.fills { self.design.predictor_labels } else { 0 };
        self.batch.labels[..factors]
            .iter_mut()
            .zip(counts)
            .for_each(|(labels, count)| *count += labels.fill(Labels::FILLER));
        for labels in &mut self.batch.labels[self.design.keys.clone()] {
            labels.fill("");
        }
    }

    #[inline]
    pub fn value(&self, value: Value) -> Slice<'_> {
        let Slice { hi, lo } = self.results.get(&self.batch.numbers, value, self.start + self.rows);
        Slice { hi: &hi[self.start..], lo: &lo[self.start..] }
    }

    /// Writes `columns` into `rows`, which are `width` long, from their place `first` on. The low parts of inputs are left as they are.
    pub fn write_rows(&self, columns: &[Numeric], rows: &mut Doubles, first: usize, width: usize) {
        for (at, column) in (first..).zip(columns) {
            let Slice { hi, lo } = self.value(column.value);
            let parts = if matches!(column.value, Value::Step(_)) { 2 } else { 1 };
            for (target, values) in [(&mut rows.hi, hi), (&mut rows.lo, lo)].into_iter().take(parts) {
                target.chunks_exact_mut(width).zip(values).for_each(|(row, &value)| row[at] = value);
            }
        }
    }

    /// The last response.
    pub fn response(&self) -> Slice<'_> {
        self.value(self.design.dense.last().expect("the design has a response").value)
    }

    /// The weight of each row, unless all are 1.
    pub fn weights(&self) -> Option<&[f64]> {
        self.design.is_weighted().then(|| &self.weights[self.start..][..self.rows])
    }

    pub fn weights_or_ones(&self) -> Cow<'_, [f64]> {
        self.weights().map_or_else(|| Cow::Owned(vec![1.0; self.rows]), Cow::Borrowed)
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
        self.kept.get(self.start + row).copied().unwrap_or(self.start + row)
    }

    /// Each row's group, numbered within the part, if there are any.
    pub fn groups(&mut self) -> Option<&[u32]> {
        match &self.batch.labels[self.design.keys.clone()] {
            [] => None,
            [labels] => Some(&labels.codes),
            several => {
                self.groups.assign(&several.iter().map(|labels| &labels.codes[..]).collect::<Vec<_>>());
                Some(&self.groups.cells)
            }
        }
    }

    pub fn group_key(&self, group: u32) -> Key {
        let labels = &self.batch.labels[self.design.keys.clone()];
        let codes = if labels.len() > 1 { &self.groups.keys[group as usize][..] } else { &[group] };
        labels.iter().zip(codes).map(|(labels, &code)| labels.level(code).to_owned()).collect()
    }

    /// Each row's cluster, numbered within the part. The design must be [`clustered`](Design::clustered).
    pub fn clusters(&self) -> &[u32] {
        &self.cluster_labels().codes[self.start..][..self.rows]
    }

    pub fn cluster_name(&self, cluster: u32) -> &str {
        self.cluster_labels().level(cluster)
    }

    fn cluster_labels(&self) -> &Labels {
        &self.batch.labels[self.design.cluster.expect("the design reads the clusters")]
    }

    /// Whether a row that was not screened lacks the fold or the cluster that a fit needs.
    pub fn lacks_label(&self, row: usize) -> bool {
        let mut labels = self.design.cluster.into_iter().chain(self.design.fold_column);
        labels.any(|label| self.batch.labels[label].codes[self.start + row] == Labels::MISSING)
    }

    /// Takes every row as it is, without screening.
    pub fn accept(&mut self) {
        self.sort(None);
        self.evaluate();
        self.multiply_weights();
    }

    pub(super) fn multiply_weights(&mut self) {
        if self.design.is_weighted() {
            let mut weights = std::mem::take(&mut self.weights);
            weights.clear();
            weights.resize(self.rows, 1.0);
            for factors in self.inverse_variances().into_iter().chain(self.frequencies()) {
                weights.iter_mut().zip(factors).for_each(|(weight, factor)| *weight *= factor);
            }
            self.weights = weights;
        }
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
    pub(super) fn evaluate(&mut self) {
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

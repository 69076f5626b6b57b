//! The meat of clustered errors, Σ ssᵀ, where s = Σ w·e·x over one cluster's rows.

use foldhash::{HashMap, fast::RandomState};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::robust::Meat;
use crate::{
    Error, Result,
    apply::{Predictors, Residuals, is_lone},
    design::{BLOCK_ROWS, Design, Tally},
    double::{Double, Doubles, Slice, Symmetric},
    kernel::{self, LANES},
    limits,
    pass::{Blocks, Pass},
    reduce::Reduction,
};

/// The pass's design must be [`clustered`](Design::clustered).
#[derive(Serialize, Deserialize)]
pub struct SumClusters<'a>(pub Predictors<'a>);

/// Each cluster's s. The columns are not centred: double-double has the digits to do that afterwards.
#[derive(Default, Serialize, Deserialize)]
pub struct Scores {
    /// Each one's fit and name.
    clusters: IndexSet<(u32, String), RandomState>,
    /// For each: the dense predictors, then the ones, padded to [`width`].
    dense: Doubles,
    /// By cluster and coded column: the high and low parts of the others.
    sparse: HashMap<(u32, u32), (f64, f64)>,
    /// By fit: its rows of leverage 1.
    lone_rows: HashMap<usize, u64>,
}

fn width(design: &Design) -> usize {
    (design.dense.len() - design.responses + 1).next_multiple_of(LANES)
}

impl Scores {
    fn place(&mut self, design: &Design, cluster: (u32, String)) -> Result<u32> {
        let place = self.clusters.insert_full(cluster).0;
        if self.clusters.len() * width(design) + self.sparse.len() > limits::CLUSTER_CELLS {
            return Err(Error::data(format!(
                "--cluster makes at least {} clusters, whose sums need more memory than a fit may take. If most rows are alone in theirs, use --se hc1.",
                self.clusters.len()
            )));
        }
        self.dense.resize(self.clusters.len() * width(design));
        Ok(place as u32)
    }

    fn add_sparse(&mut self, at: (u32, u32), value: Double) {
        let (hi, lo) = self.sparse.entry(at).or_default();
        qd::Quad(*hi, *lo) = qd::Quad(*hi, *lo) + value;
    }
}

impl Reduction for SumClusters<'_> {
    const NAME: &'static str = "sum clusters";
    type Total = Scores;
    /// The block's dense predictors, row by row.
    type Scratch = Doubles;

    fn empty(&self, _: &Design) -> Scores {
        Scores::default()
    }

    fn read(&self, rows: &mut Doubles, blocks: &mut Blocks<'_, '_>) -> Result<Scores> {
        let (design, zeros) = (blocks.pass.design, [0.0; BLOCK_ROWS]);
        let (predictors, width) = (&design.dense[..design.dense.len() - design.responses], width(design));
        rows.resize(BLOCK_ROWS * width);
        rows.hi.iter_mut().skip(predictors.len()).step_by(width).for_each(|one| *one = 1.0);
        let (mut walk, mut scores) = (self.0.walk(), Scores::default());
        // By the part's number for a cluster: the last fit that had it, and its place there.
        let (mut known, mut places): (Vec<Option<[u32; 2]>>, Vec<u32>) = Default::default();
        while let Some(block) = blocks.next()? {
            walk.through(block, |block, (fit, _), evaluator| {
                let Some((predictor, leverages)) = self.0.with_noise(fit) else { return Ok(()) };
                places.clear();
                for &cluster in block.clusters() {
                    if known.len() <= cluster as usize {
                        known.resize(cluster as usize + 1, None);
                    }
                    let place = match known[cluster as usize] {
                        Some([owner, place]) if owner == fit as u32 => place,
                        _ => scores.place(design, (fit as u32, block.cluster_name(cluster).to_owned()))?,
                    };
                    known[cluster as usize] = Some([fit as u32, place]);
                    places.push(place);
                }
                let residuals = Residuals::new(predictor, block, evaluator);
                if residuals.may_have_lone_rows(leverages, block) {
                    let hats = residuals.hats(leverages, block, evaluator);
                    *scores.lone_rows.entry(fit).or_default() +=
                        hats.into_iter().filter(|&hat| is_lone(hat)).count() as u64;
                }
                let mut factors = residuals.values;
                factors
                    .iter_mut()
                    .zip(block.weights().unwrap_or_default())
                    .for_each(|(factor, weight)| *factor *= weight);
                block.write_rows(predictors, rows, 0, width);
                kernel::add_rows_to_cells(
                    &mut scores.dense,
                    &places,
                    Some(Slice { hi: &factors, lo: &zeros }),
                    rows,
                    width,
                );
                evaluator.for_each_sparse(block, |row, column, value| {
                    scores.add_sparse((places[row], column as u32), value * Double::from(factors[row]));
                });
                Ok(())
            })?;
        }
        Ok(scores)
    }

    fn merge(&self, design: &Design, total: &mut Scores, next: Scores) -> Result<()> {
        let width = width(design);
        let places =
            next.clusters.into_iter().map(|cluster| total.place(design, cluster)).collect::<Result<Vec<_>>>()?;
        kernel::add_rows_to_cells(&mut total.dense, &places, None, &next.dense, width);
        for ((cluster, column), (hi, lo)) in next.sparse {
            total.add_sparse((places[cluster as usize], column), qd::Quad(hi, lo));
        }
        next.lone_rows.into_iter().for_each(|(fit, rows)| *total.lone_rows.entry(fit).or_default() += rows);
        Ok(())
    }
}

impl SumClusters<'_> {
    /// For each fit that has noise.
    pub fn meats<'p>(self, pass: &'p Pass<'p>) -> Result<(Vec<Option<Meat>>, Tally)> {
        let (scores, tally) = pass.reduce(&self)?;
        let mut sparse: Vec<_> = scores.sparse.into_iter().collect();
        sparse.sort_unstable_by_key(|&(at, _)| at);
        let (mut sparse, width) = (sparse.into_iter().peekable(), width(pass.design));
        let mut meats: Vec<Option<Meat>> = self.0.each.iter().map(|_| None).collect();
        for (cluster, &(fit, _)) in scores.clusters.iter().enumerate() {
            if cluster % 1024 == 0 {
                pass.control.carry_on()?;
            }
            let (predictor, leverages) = self.0.with_noise(fit as usize).expect("only those are summed");
            let (coding, dense) = (&predictor.coding, scores.dense.slice(cluster * width, width));
            let (ones, total) = (coding.names.len(), dense.get(coding.dense.len()));
            let mut score = Doubles::zeros(ones + 1);
            for (&column, sum) in coding.dense.iter().zip(dense.iter()) {
                score.set(column, sum - leverages.spread.centre(column) * total);
            }
            while let Some(((_, column), (hi, lo))) = sparse.next_if(|&((owner, _), _)| owner as usize == cluster) {
                score.set(column as usize, qd::Quad(hi, lo));
            }
            score.set(ones, total);
            let lone_rows = scores.lone_rows.get(&(fit as usize)).copied().unwrap_or(0);
            let meat = meats[fit as usize].get_or_insert_with(|| Meat {
                products: Symmetric::zeros(ones + 1),
                clusters: 0,
                lone_rows,
            });
            meat.clusters += 1;
            for (column, value) in score.iter().enumerate().filter(|(_, value)| value.0 != 0.0) {
                kernel::add_scaled(meat.products.row_mut(column), value, score.slice(0, column + 1));
            }
        }
        // Centring the sparse columns cluster by cluster would have made every score dense.
        for (fit, meat) in meats.iter_mut().enumerate().filter_map(|(fit, meat)| Some((fit, meat.as_mut()?))) {
            let (predictor, leverages) = self.0.with_noise(fit).expect("only those are summed");
            let ones = predictor.coding.names.len();
            let mut shift: Doubles =
                (0..ones).map(|column| -leverages.spread.centre(column)).chain([Double::ZERO]).collect();
            predictor.coding.dense.iter().for_each(|&column| shift.set(column, Double::ZERO));
            let uncentred = std::mem::replace(&mut meat.products, Symmetric::zeros(ones + 1));
            meat.products.add_translated(&uncentred, uncentred.row(ones), uncentred.get(ones, ones), shift.all());
        }
        Ok((meats, tally))
    }
}

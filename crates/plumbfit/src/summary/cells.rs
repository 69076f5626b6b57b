//! The combinations of levels that occur.

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{
    Error, Result,
    design::{Block, Design},
    limits,
    pass::Blocks,
    reduce::Reduction,
};

/// A grouping's cells, by their levels, each with the total weight of its rows.
pub type Cells = IndexMap<Vec<String>, f64, RandomState>;

/// Adds `more` to `cells`, and returns where each of them went.
pub fn merge_cells(cells: &mut Cells, more: Cells) -> Vec<u32> {
    let place = |(key, weight)| {
        let entry = cells.entry(key);
        let index = entry.index() as u32;
        *entry.or_default() += weight;
        index
    };
    more.into_iter().map(place).collect()
}

/// Numbers the cells of one part's rows, in the order that they are first counted.
#[derive(Default)]
pub struct Census {
    /// By grouping: the index in the list of cells of each of the part's own cells.
    places: Vec<Vec<Option<u32>>>,
    /// The groupings and cells that have a place.
    placed: Vec<(usize, u32)>,
    /// By grouping: that index for each row of the last block.
    pub rows: Vec<Vec<u32>>,
}

impl Census {
    /// Makes it ready for another list of cells.
    pub fn forget(&mut self) {
        self.placed.drain(..).for_each(|(grouping, cell)| self.places[grouping][cell as usize] = None);
    }

    /// Adds a block to the `cells` of each grouping. A row with a missing level is left out.
    pub fn count(&mut self, block: &Block<'_>, cells: &mut [Cells]) {
        self.places.resize(cells.len(), Vec::new());
        self.rows.resize(cells.len(), Vec::new());
        let weights = block.weights();
        for (grouping, ((places, rows), cells)) in self.places.iter_mut().zip(&mut self.rows).zip(cells).enumerate() {
            rows.clear();
            for (row, &cell) in block.cells(grouping).iter().enumerate() {
                let place = match places.get(cell as usize) {
                    Some(&Some(place)) => place,
                    _ if cell == crate::source::Labels::MISSING => continue,
                    _ => {
                        places.resize(places.len().max(cell as usize + 1), None);
                        self.placed.push((grouping, cell));
                        let entry = cells.entry(block.key(grouping, cell));
                        let place = entry.index() as u32;
                        entry.or_default();
                        *places[cell as usize].insert(place)
                    }
                };
                cells[place as usize] += weights.map_or(1.0, |weights| weights[row]);
                rows.push(place);
            }
        }
    }
}

/// Fails if the design has more than `limit` columns, given the number of `cells` in each grouping.
pub fn check_size(design: &Design, limit: usize, cells: impl Fn(usize) -> usize) -> Result<()> {
    if let Some(grouping) = design.classes.filter(|&grouping| cells(grouping) > limits::CLASSES) {
        let name = &design.factors[design.groupings[grouping][0]].label;
        return Err(Error::data(format!(
            "`{name}` has more than {} values, too many to be classes. To classify by a threshold, write `I({name} > 5) ~ ...`.",
            limits::CLASSES
        )));
    }
    let numeric = design.dense.len() - design.responses;
    let sparse = design.families.iter().fold(0_usize, |sum, family| sum.saturating_add(cells(family.grouping)));
    if numeric.saturating_add(sparse) <= limit {
        return Ok(());
    }
    let too_many = format!("more than the {limit} coefficients that this fit can hold");
    let largest = (0..design.groupings.len()).max_by_key(|&grouping| cells(grouping)).filter(|_| sparse > numeric);
    Err(Error::data(match largest.map(|grouping| (&design.groupings[grouping][..], cells(grouping))) {
        Some((&[factor], count)) => {
            let name = &design.factors[factor].label;
            format!(
                "the factor `{name}` has at least {count} levels, which makes {too_many}. If it is an identifier, leave it out with `- {name}`."
            )
        }
        Some((factors, count)) => {
            let name = factors.iter().map(|&factor| &*design.factors[factor].label).collect::<Vec<_>>().join(":");
            format!(
                "`{name}` has at least {count} combinations of levels, which makes {too_many}. Leave that interaction out."
            )
        }
        None => format!(
            "the formula makes {} columns, {too_many}. Use fewer terms; with fewer rows than columns, ridge and lasso can hold more.",
            numeric + sparse
        ),
    }))
}

/// Finds the cells of each grouping, and no sums.
#[derive(Serialize, Deserialize)]
pub struct CountCells;

impl Reduction for CountCells {
    const NAME: &str = "count cells";
    type Total = Vec<Cells>;
    type Scratch = ();

    fn empty(&self, design: &Design) -> Vec<Cells> {
        vec![Cells::default(); design.groupings.len()]
    }

    fn read(&self, (): &mut (), blocks: &mut Blocks<'_, '_>) -> Result<Vec<Cells>> {
        let (mut census, mut cells) = (Census::default(), self.empty(blocks.pass.design));
        while let Some(block) = blocks.next()? {
            census.count(block, &mut cells);
        }
        Ok(cells)
    }

    fn merge(&self, design: &Design, cells: &mut Vec<Cells>, next: Vec<Cells>) -> Result<()> {
        cells.iter_mut().zip(next).for_each(|(cells, more)| drop(merge_cells(cells, more)));
        check_size(design, design.dense.len() + limits::COEFFICIENTS, |grouping| cells[grouping].len())
    }
}

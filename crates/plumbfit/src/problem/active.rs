//! The Cholesky factor of the lasso's active columns, kept up to date as columns come and go.
//!
//! Between two penalties only a few do, and each costs the square of their number, where a new factor costs its cube.

use faer::{
    Col, Mat, Par,
    linalg::{cholesky::llt::update::rank_r_update_clobber, triangular_solve as triangular},
};

use super::lasso::Coordinates;
use crate::{Control, Result, kernel};

/// With dependent columns, this slight ridge sends a step along their dependence until one drops out.
const RIDGE: f64 = 1e-13;

pub struct Active {
    /// The column in each slot. One that has left has a row and a column of the identity, so nothing needs moving.
    pub slots: Vec<Option<usize>>,
    /// Each slot's products with the slots up to itself.
    products: Vec<Vec<f64>>,
    /// The factor is the leading corner of this, and is that of the products with `l2` on their diagonal.
    lower: Mat<f64>,
    l2: f64,
}

/// What stands between the factor and another set of columns.
pub struct Change {
    leaving: Vec<usize>,
    entering: Vec<usize>,
    l2: f64,
    is_fresh: bool,
    /// Roughly, in reads of one entry from memory.
    pub cost: usize,
}

impl Active {
    pub fn new() -> Self {
        Self { slots: Vec::new(), products: Vec::new(), lower: Mat::new(), l2: 0.0 }
    }

    /// The way to the factor of `wanted`, which are in order.
    pub fn change(&self, columns: &impl Coordinates, wanted: &[usize], l2: f64) -> Change {
        let (mut is_new, mut leaving) = (vec![true; wanted.len()], Vec::new());
        for (slot, column) in self.slots.iter().enumerate() {
            match column.map(|column| wanted.binary_search(&column)) {
                Some(Ok(at)) => is_new[at] = false,
                Some(Err(_)) => leaving.push(slot),
                None => {}
            }
        }
        let entering: Vec<usize> = wanted.iter().zip(is_new).filter_map(|(&j, is_new)| is_new.then_some(j)).collect();
        let (size, room) = (wanted.len(), self.slots.len() + entering.len());
        // Empty slots cost time, and updates gather rounding, so there may not be many.
        let is_fresh = l2 != self.l2 || room > size + size / 8 || room > self.lower.nrows();
        let passes = 1 + if is_fresh { size / 96 } else { leaving.len() / 4 + entering.len() / 32 };
        let products = wanted.iter().map(|&j| columns.product_cost(j, entering.len())).sum::<usize>();
        Change { leaving, entering, l2, is_fresh, cost: passes * size * size + products }
    }

    /// Returns whether the columns have a factor.
    pub fn apply(&mut self, change: Change, columns: &impl Coordinates, control: Control<'_>) -> Result<bool> {
        for slot in change.leaving {
            if change.is_fresh { self.slots[slot] = None } else { self.remove(slot) }
        }
        let known = self.slots.len();
        for entering in change.entering.chunks(192) {
            control.carry_on()?;
            let first = self.slots.len();
            self.slots.extend(entering.iter().copied().map(Some));
            for (slot, mut products) in (first..).zip(columns.products(entering, &self.slots)) {
                products.truncate(slot + 1);
                self.products.push(products);
            }
        }
        self.l2 = change.l2;
        Ok(!change.is_fresh && self.extend(known, control)? || self.factor_afresh(control)?)
    }

    fn factor_afresh(&mut self, control: Control<'_>) -> Result<bool> {
        fn keep_filled<T>(values: &mut Vec<T>, slots: &[Option<usize>]) {
            let mut slots = slots.iter();
            values.retain(|_| slots.next().is_some_and(Option::is_some));
        }
        keep_filled(&mut self.products, &self.slots);
        self.products.iter_mut().for_each(|products| keep_filled(products, &self.slots));
        self.slots.retain(Option::is_some);
        let room = self.slots.len() + self.slots.len() / 8 + 8;
        if room > self.lower.nrows() {
            self.lower = Mat::new();
            self.lower = Mat::zeros(room, room);
        }
        let is_factored = self.extend(0, control)?;
        if !is_factored {
            self.lower = Mat::new();
        }
        Ok(is_factored)
    }

    /// Adds the slots from `known` on to the factor of those before.
    fn extend(&mut self, known: usize, control: Control<'_>) -> Result<bool> {
        let (size, new) = (self.slots.len(), &self.products[known..]);
        let (old, _, mut below, mut corner) = self.lower.get_mut(..size, ..size).split_at_mut(known, known);
        let mut across = Mat::from_fn(known, new.len(), |i, j| new[j][i]);
        triangular::solve_lower_triangular_in_place(old.as_ref(), across.as_mut(), Par::Seq);
        below.copy_from(across.transpose());
        for (i, products) in new.iter().enumerate() {
            products[known..].iter().enumerate().for_each(|(j, &product)| corner[(i, j)] = product);
            corner[(i, i)] = corner[(i, i)] * (1.0 + RIDGE) + self.l2;
        }
        kernel::add_row_products(corner.as_mut(), -1.0, below.as_ref(), control)?;
        kernel::cholesky_in_place(corner, control)
    }

    pub fn remove(&mut self, slot: usize) {
        let size = self.slots.len();
        self.slots[slot] = None;
        self.lower.get_mut(slot, ..slot).fill(0.0);
        self.lower[(slot, slot)] = 1.0;
        let (mut column, rest) = self.lower.get_mut(slot + 1..size, slot..size).split_at_col_mut(1);
        rank_r_update_clobber(rest, column.as_mut(), Col::ones(1).as_diagonal_mut())
            .expect("adding a square leaves every pivot positive");
        column.fill(0.0);
    }

    /// Solves the equations whose right side is `values`, by slot.
    pub fn solve(&self, values: &[f64]) -> Col<f64> {
        let mut solution: Col<f64> = values.iter().copied().collect();
        kernel::solve_factored(self.lower.get(..values.len(), ..values.len()), solution.as_mat_mut());
        solution
    }
}

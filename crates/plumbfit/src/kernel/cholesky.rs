//! Cholesky factors and their inverses in `f64`, on all cores.
//!
//! `faer` does each tile. Its own threads come from a pool, which would not survive a fork. The tiles are the
//! same for any number of threads, and so is every bit of the result.

use faer::{
    Accum, Mat, MatMut, MatRef, Par,
    dyn_stack::{MemBuffer, MemStack},
    linalg::{
        cholesky::llt::factor,
        matmul::triangular::{BlockStructure, matmul},
        triangular_inverse::invert_lower_triangular,
        triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place},
    },
};

use crate::{Control, Result};

const TILE: usize = 384;

/// The matrix in tiles of columns, each with the index of its first.
fn tiles(mut matrix: MatMut<'_, f64>, most: usize) -> Vec<(usize, MatMut<'_, f64>)> {
    let mut tiles = Vec::new();
    while matrix.ncols() > 0 {
        let width = matrix.ncols().min(most);
        let tile;
        (tile, matrix) = matrix.split_at_col_mut(width);
        tiles.push((tiles.len() * most, tile));
    }
    tiles
}

/// Adds `factor` times the products of `rows` with each other to the lower triangle of `target`.
pub fn add_row_products(
    target: MatMut<'_, f64>,
    factor: f64,
    rows: MatRef<'_, f64>,
    control: Control<'_>,
) -> Result<()> {
    // Later tiles are shorter, so it takes several for threads to end together.
    let width = (rows.nrows() / 5).next_multiple_of(32).clamp(96, TILE);
    let cost = width * rows.nrows() * rows.ncols() / 16;
    control.each(tiles(target, width), cost, |(start, tile)| {
        let (width, whole) = (tile.ncols(), BlockStructure::Rectangular);
        let (own, later) = rows.get(start.., ..).split_at_row(width);
        let (square, under) = tile.get_mut(start.., ..).split_at_row_mut(width);
        for (target, shape, left) in [(square, BlockStructure::TriangularLower, own), (under, whole, later)] {
            matmul(target, shape, Accum::Add, left, whole, own.transpose(), whole, factor, Par::Seq);
        }
        Ok(())
    })?;
    Ok(())
}

/// The factor of the lower triangle of `matrix`, in that triangle, if it is positive definite.
pub fn cholesky(mut matrix: Mat<f64>, control: Control<'_>) -> Result<Option<Mat<f64>>> {
    Ok(cholesky_in_place(matrix.as_mut(), control)?.then_some(matrix))
}

/// The same in place. Returns whether it is positive definite.
pub fn cholesky_in_place(mut matrix: MatMut<'_, f64>, control: Control<'_>) -> Result<bool> {
    let size = matrix.nrows();
    let mut scratch =
        MemBuffer::new(factor::cholesky_in_place_scratch::<f64>(size.min(TILE), Par::Seq, Default::default()));
    for first in (0..size).step_by(TILE) {
        let width = TILE.min(size - first);
        let (mut corner, _, mut below, rest) = matrix.as_mut().get_mut(first.., first..).split_at_mut(width, width);
        let stack = MemStack::new(&mut scratch);
        if factor::cholesky_in_place(corner.as_mut(), Default::default(), Par::Seq, stack, Default::default()).is_err()
        {
            return Ok(false);
        }
        control.each(tiles(below.as_mut().transpose_mut(), TILE), TILE.pow(3), |(_, tile)| {
            solve_lower_triangular_in_place(corner.as_ref(), tile, Par::Seq);
            Ok(())
        })?;
        add_row_products(rest, -1.0, below.as_ref(), control)?;
    }
    Ok(true)
}

/// Multiplies `values` by (LLᵀ)⁻¹, where L is the lower triangle of `factor`.
pub fn solve_factored(factor: MatRef<'_, f64>, mut values: MatMut<'_, f64>) {
    solve_lower_triangular_in_place(factor, values.as_mut(), Par::Seq);
    solve_upper_triangular_in_place(factor.transpose(), values, Par::Seq);
}

/// The inverse of the lower triangle of `factor`.
pub fn invert_lower(factor: &Mat<f64>, control: Control<'_>) -> Result<Mat<f64>> {
    let mut inverse = Mat::zeros(factor.nrows(), factor.nrows());
    control.each(tiles(inverse.as_mut(), TILE), TILE.pow(3), |(start, tile)| {
        let (width, whole) = (tile.ncols(), BlockStructure::Rectangular);
        let (corner, _, below, rest) = factor.get(start.., start..).split_at(width, width);
        let (mut square, mut under) = tile.get_mut(start.., ..).split_at_row_mut(width);
        invert_lower_triangular(square.as_mut(), corner, Par::Seq);
        matmul(
            under.as_mut(),
            whole,
            Accum::Replace,
            below,
            whole,
            square,
            BlockStructure::TriangularLower,
            -1.0,
            Par::Seq,
        );
        solve_lower_triangular_in_place(rest, under, Par::Seq);
        Ok(())
    })?;
    Ok(inverse)
}

/// Copies the upper triangle to the lower, in squares that stay in cache.
pub fn mirror_upper(matrix: &mut Mat<f64>) {
    const SIDE: usize = 32;
    let size = matrix.nrows();
    for first in (0..size).step_by(SIDE) {
        for j in 0..size.min(first + SIDE) {
            for i in first.max(j + 1)..size.min(first + SIDE) {
                matrix[(i, j)] = matrix[(j, i)];
            }
        }
    }
}

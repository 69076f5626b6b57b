//! The sizes past which input is refused, before time or memory is spent on it.

/// How deeply brackets, functions and powers may nest in a formula.
pub const FORMULA_DEPTH: usize = 64;

/// The operators in one arithmetic expression.
pub const FORMULA_OPERATORS: usize = 1_000;

/// The degree of `poly`.
pub const DEGREE: usize = 100;

/// The terms of a formula, and the numeric columns that they expand to.
pub const TERMS: usize = 200_000;

/// The coefficients of a model that is solved from its cross-products, levels counted.
/// Solving takes about 32 bytes times the square of their number.
pub const COEFFICIENTS: usize = 12_000;

/// The magnitudes whose squares, summed over any table, neither overflow nor vanish.
pub const MAGNITUDE: std::ops::RangeInclusive<f64> = 1e-100..=1e100;

/// The columns of one basis function.
pub const BASIS_COLUMNS: usize = 2_000;

/// The folds of a validation.
pub const FOLDS: usize = 1_000;

/// The penalties or sizes that one search tries.
pub const CANDIDATES: usize = 10_000;

/// The numbers that a fit with more columns than rows holds in memory, at 8 bytes each.
pub const WIDE_CELLS: usize = 500_000_000;

/// The rows of such a fit, where it needs the n × n products of rows.
pub const WIDE_ROWS: usize = 12_000;

/// The coefficients of a fit by SGD or the perceptron.
pub const ONLINE_COEFFICIENTS: usize = 20_000_000;

/// The classes of a response.
pub const CLASSES: usize = 100;

/// The groups of a fit, times their folds. All together get the memory of one fit of [`COEFFICIENTS`].
pub const GROUPS: usize = 1_000_000;

/// The clusters, times the numeric columns.
pub const CLUSTER_CELLS: usize = 200_000_000;

/// The sets of coefficients that are drawn at once, times their length.
pub const DRAWN_NUMBERS: usize = 100_000_000;

//! The loops where the time goes. Each is written once, for vectors of any width, and compiled
//! for AVX-512, AVX2, NEON and plain arithmetic; the processor picks at run time.

/// Calls `kernel(simd, arguments...)` with the best instructions that the processor has.
macro_rules! dispatch {
    (@with $simd:ident, $kernel:ident($($argument:expr),*)) => {
        pulp::Simd::vectorize($simd, $crate::kernel::once(#[inline(always)] || $kernel($simd, $($argument),*)))
    };
    ($kernel:ident($($argument:expr),* $(,)?)) => {
        match $crate::kernel::instruction_set() {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4(simd) => dispatch!(@with simd, $kernel($($argument),*)),
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3(simd) => dispatch!(@with simd, $kernel($($argument),*)),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon(simd) => dispatch!(@with simd, $kernel($($argument),*)),
            _ => $kernel(pulp::Scalar, $($argument),*),
        }
    };
}

/// Defines a plain function from a body that is generic over the instruction set `S`.
macro_rules! kernel {
    ($(#[$about:meta])* pub fn $name:ident($simd:ident: S $(, $argument:ident: $kind:ty)* $(,)?) $(-> $result:ty)? $body:block) => {
        $(#[$about])*
        pub fn $name($($argument: $kind),*) $(-> $result)? {
            #[inline(always)]
            fn generic<S: $crate::kernel::lanes::Isa>($simd: S $(, $argument: $kind)*) $(-> $result)? $body
            dispatch!(generic($($argument),*))
        }
    };
}

mod arrays;
mod cholesky;
mod chunk;
mod classes;
mod columns;
mod exact;
mod fast;
mod forms;
mod groups;
mod lanes;
mod online;
mod shuffles;
mod sparse;
mod symmetric;
#[cfg(test)]
mod tests;
mod transpose;

pub use arrays::*;
pub use cholesky::{add_row_products, cholesky, cholesky_in_place, invert_lower, mirror_upper, solve_factored};
pub use chunk::Chunk;
pub use classes::{probabilities, winners};
pub use columns::Columns;
pub use exact::{add_exact_products, add_rows_to_cells};
pub use fast::add_products;
pub use forms::quadratic_forms;
pub use groups::{Record, add_rows_to_records, merge_records};
pub use online::*;
pub use sparse::{SparseProducts, add_sparse_row};
pub use transpose::{Element, transpose, widen};

/// The most lanes that any instruction set has. Padded lengths are multiples of it.
pub const LANES: usize = 8;

#[inline]
fn instruction_set() -> pulp::Arch {
    #[cfg(test)]
    if let Some(forced) = tests::FORCED.get() {
        return forced;
    }
    pulp::Arch::new()
}

/// Makes a closure `FnOnce` and nothing more. Any other is called through a shim that may not be
/// inlined, and its body is then compiled without the vector instructions.
#[inline(always)]
fn once<R, F: FnOnce() -> R>(closure: F) -> F {
    closure
}

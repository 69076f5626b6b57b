//! The loops over bytes, where the time goes: finding the cells, and reading plain decimals.

#[cfg(target_arch = "x86_64")]
pub mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
pub mod decimal;
pub mod index;
pub mod vector;

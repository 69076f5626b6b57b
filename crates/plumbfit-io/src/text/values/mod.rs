//! One cell as a number, however people spell it.

pub mod dates;
pub mod numbers;
pub mod spelling;

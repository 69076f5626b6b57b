//! Standard errors that allow for uneven or related noise, from a second pass.

pub(crate) mod clusters;
mod robust;
pub(crate) mod uneven;

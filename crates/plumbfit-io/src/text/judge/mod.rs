//! What the first rows show of a file: its dialect, its header, and what each column holds.

pub mod evidence;
pub mod header;
pub mod sample;
mod sniff;

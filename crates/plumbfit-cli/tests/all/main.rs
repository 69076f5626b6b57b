//! The `plumb` command, run as a user runs it.

#![cfg(unix)]

mod commands;
mod common;
mod reading;
mod stacking;

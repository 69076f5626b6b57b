//! Results, written whole or not at all.

mod csv;
mod output;
mod rows;

use std::path::Path;

pub use output::{Output, remove_unfinished_files};
use plumbfit::{Error, Model, Result};
pub use rows::RowWriter;

/// Writes a model file. An existing file is replaced only once the new one is whole.
pub fn save_model(model: &Model, path: &Path) -> Result<()> {
    Output::file(path)?.finish_with(model.to_json().as_bytes())
}

/// Reads a model file.
pub fn load_model(path: &Path) -> Result<Model> {
    let unreadable = |error| Error::io(path.display(), &error);
    let mut input = crate::input::Input::open(path).map_err(unreadable)?;
    // A large table given in the model's place is refused by its first bytes, without being read.
    let mut text = input.peek(4096).map_err(unreadable)?;
    if text.trim_ascii_start().starts_with(b"{") {
        text.clear();
        input.into_stream().read_to_end(&mut text).map_err(unreadable)?;
    }
    Model::from_json(&text).map_err(|error| error.at(path.display()))
}

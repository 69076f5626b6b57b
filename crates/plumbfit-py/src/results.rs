//! Results, in the forms in which they cross to Python.

use plumbfit::Note;

pub fn to_json(result: &impl serde::Serialize) -> String {
    serde_json::to_string(result).expect("results are plain data")
}

/// Each note's kind and message.
pub type Notes = Vec<(String, String)>;

pub fn notes_of(notes: &[Note]) -> Notes {
    notes.iter().map(|note| (note.kind.to_string(), note.message.clone())).collect()
}

//! Any bytes as a text file: a fit and its predictions, or an error.
#![no_main]

use plumbfit::{Control, Folds, Model, OnMissing, Options, PredictOptions, source::Source};
use plumbfit_io::{Files, ReadOptions};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Other crates decode these, and their panics are caught, which a fuzzer does not allow.
    if [&b"PAR1"[..], b"ARROW1", b"\xff\xff", b"PK", b"\xd0\xcf"].iter().any(|magic| bytes.starts_with(magic)) {
        return;
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let Ok(files) = Files::open(&[file.path()], &ReadOptions::default()) else { return };
    let Some(name) = files.schema().columns().last().map(|column| column.name.clone()) else { return };
    let Ok(formula) = format!("`{name}` ~ .").parse() else { return };
    let filling = Options { on_missing: OnMissing::Fill, folds: Some(Folds::Count(2)), ..Options::default() };
    let options = if bytes.len() % 2 == 0 { Options::default() } else { filling };
    if let Ok(model) = Model::fit(&formula, &files, &options, Control::default()) {
        let _ = model.predict(&files, &PredictOptions { keep: vec![name], ..Default::default() }, Control::default());
    }
});

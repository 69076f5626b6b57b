//! Any text as a formula: an error, or a model that can be saved and loaded.
#![no_main]

mod rows;

use plumbfit::{Control, Formula, Model, Options, Transformer};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (Ok(formula), table) = (Formula::parse(text), rows::table()) else { return };
    // Thousands of columns are allowed, but take too long to try at every turn.
    let columns = Transformer::fit(&formula, &table, &Options::default(), Control::default());
    if columns.is_ok_and(|columns| columns.names().len() < 100)
        && let Ok(model) = Model::fit(&formula, &table, &Options::default(), Control::default())
    {
        assert_eq!(Model::from_json(model.to_json().as_bytes()).unwrap().report(), model.report());
    }
});

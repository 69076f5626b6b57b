//! Any bytes as a model file: an error, or a model that can be used. The checksum is off while fuzzing.
#![no_main]

mod rows;

use plumbfit::{Control, Interval, Model, PredictOptions};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (Ok(model), table, control) = (Model::from_json(bytes), rows::table(), Control::default()) else { return };
    let _ = model.predict(&table, &PredictOptions { interval: Some(Interval::Prediction), ..Default::default() }, control);
    let _ = model.score(&table, &PredictOptions::default(), control);
    let _ = (model.covariance(control), model.draw(1, 0, control), model.to_json());
});

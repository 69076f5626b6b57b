use plumbfit::{Control, ErrorKind, Interval, Method, Model, Options, PredictOptions};
use serde_json::Value;

use crate::common::*;

fn load(text: &str) -> plumbfit::Result<Model> {
    Model::from_json(text.as_bytes())
}

fn saved() -> (Model, String) {
    let model = Data::new(1, 200).fit_with("log(b) ~ . - n + poly(a, 2):g + g:h + factor(y > 0)", &weighted());
    let text = model.to_json();
    (model, text)
}

#[test]
fn a_model_reads_back_bit_for_bit_even_when_reformatted() {
    let (model, text) = saved();
    assert_eq!(load(&text).unwrap().report(), model.report());
    let mut file: Value = serde_json::from_str(&text).unwrap();
    file.sort_all_objects();
    assert_eq!(load(&format!("{file:#}")).unwrap().to_json(), text);
}

#[test]
fn any_cut_or_changed_digit_is_refused() {
    let (_, text) = saved();
    for end in (0..text.len() - 2).step_by(97) {
        assert_eq!(load(&text[..end]).unwrap_err().kind(), ErrorKind::Model);
    }
    let sums = text.find("\"model\":").unwrap();
    for (at, _) in text.match_indices("3.").filter(|&(at, _)| at > sums) {
        assert!(load(&format!("{}4{}", &text[..at], &text[at + 1..])).unwrap_err().to_string().contains("damaged"));
    }
}

#[test]
fn a_newer_version_and_other_json_are_refused_by_name() {
    assert!(
        load(&saved().1.replace("\"version\": 2", "\"version\": 99"))
            .unwrap_err()
            .to_string()
            .contains("format version 99")
    );
    assert!(load("{\"rows\": 3}").unwrap_err().to_string().contains("not a model file"));
}

#[test]
fn every_method_predicts_the_same_bits_after_loading() {
    let data = Data::new(2, 200);
    let data = data.with("a", |row| if row % 9 == 0 { f64::NAN } else { data.column("a")[row] });
    for kind in [Method::Ols, Method::Ridge, Method::Lasso, Method::ElasticNet, Method::Bayes] {
        let options = Options {
            on_missing: plumbfit::OnMissing::Fill,
            penalize_intercept: kind == Method::Bayes,
            ..method(kind)
        };
        let model = data.fit_with("y ~ ns(a, 3) * h + rbf(b, 4) + g", &options);
        let loaded = load(&model.to_json()).unwrap();
        let interval = matches!(kind, Method::Ols | Method::Bayes).then_some(Interval::Prediction);
        let predict = |model: &Model| {
            model
                .predict(&data.table(), &PredictOptions { interval, ..Default::default() }, Control::default())
                .unwrap()
                .batches
        };
        assert_eq!((loaded.report(), predict(&loaded)), (model.report(), predict(&model)));
    }
}

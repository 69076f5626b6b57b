use plumbfit::{Control, Method, Model, NoteKind, Options, Solver, StdErrors};
use rand::{Rng, seq::SliceRandom};

use crate::common::*;

fn merge(models: &[Model]) -> plumbfit::Result<Model> {
    Model::merge(&models.iter().collect::<Vec<_>>(), Control::default())
}

fn like(model: &Model, data: &Data) -> Model {
    let shard = model.fit_like(&data.table(), &model.inherit(&Options::default(), None), Control::default()).unwrap();
    Model::from_json(shard.to_json().as_bytes()).unwrap()
}

fn update(model: &Model, data: &Data) -> Model {
    Model::from_json(model.to_json().as_bytes()).unwrap().update(&data.table(), Control::default()).unwrap()
}

#[test]
fn any_split_merged_in_any_order_agrees_with_one_fit() {
    for seed in 0..40 {
        let random = &mut seeded(seed);
        let mut data = Data::new(seed, random.random_range(60..400));
        data = data
            .with("t", |row| 1.7e9 + 1e3 * row as f64)
            .with("a", |row| if row % 17 == 3 { f64::NAN } else { data.column("a")[row] });
        let formula =
            ["y ~ a * g + t", r#"y ~ ns(b, 3) + C(g, ref="r") * h"#, "y ~ poly(b, 7) + a", "y ~ 0 + g + scale(a)"]
                [seed as usize % 4];
        let options = match seed / 4 % 5 {
            0 => Options::default(),
            1 => Options { frequency: Some("n".into()), ..weighted() },
            2 => method(Method::Ridge),
            3 => Options { on_missing: plumbfit::OnMissing::Fill, ..weighted() },
            _ => Options { penalty: Some(0.01), ..method(Method::ElasticNet) },
        };
        let whole = data.fit_with(formula, &options);
        // Sorted by level, shards lack some; cuts that coincide leave them empty.
        let mut rows: Vec<usize> = (0..data.rows()).collect();
        rows.sort_by_key(|row| row % 3);
        let mut cuts: Vec<usize> =
            (0..5).map(|_| random.random_range(0..data.rows())).chain([0, 0, 1, data.rows()]).collect();
        cuts.sort_unstable();
        let mut pieces: Vec<Data> = cuts.windows(2).map(|ends| data.pick(rows[ends[0]..ends[1]].to_vec())).collect();
        pieces.shuffle(random);
        let mut shards: Vec<Model> = pieces.iter().map(|piece| like(&whole, piece)).collect();
        let updated = pieces[1..].iter().fold(shards[0].clone(), |model, piece| update(&model, piece));
        while shards.len() > 1 {
            let some = shards.split_off(random.random_range(0..shards.len() - 1));
            shards.insert(0, merge(&some).unwrap());
        }
        for model in [&shards[0], &updated] {
            assert_same_fit(model, &whole, 12);
            assert_eq!(
                (model.report().rows, model.report().rows_dropped),
                (whole.report().rows, whole.report().rows_dropped)
            );
        }
    }
}

#[test]
fn large_shards_whose_total_is_ill_conditioned_keep_their_digits() {
    let rows = 600_000;
    let data = Data::new(5, rows);
    let far = |name: &'static str| |row: usize| data.column(name)[row] + 1e6 * (row * 2 / rows) as f64;
    let data = data.with("a", far("a")).with("b", far("b"));
    let halves = [0..rows / 2, rows / 2..rows].map(|rows| data.pick(rows));
    let (whole, first) = (data.fit("y ~ a + b + w"), halves[0].fit("y ~ a + b + w"));
    assert_same_fit(&update(&first, &halves[1]), &whole, 11);
    assert_same_fit(&merge(&[like(&first, &halves[1]), first]).unwrap(), &whole, 11);
}

#[test]
fn groups_are_updated_and_may_be_new() {
    let (data, options) =
        (Data::new(6, 300).with("k", |row| (row / 70) as f64), Options { by: vec!["k".into()], ..weighted() });
    let updated = update(&data.pick(0..141).fit_with("y ~ a + g", &options), &data.pick(141..300));
    assert_digits(&predictions(&updated, &data), &predictions(&data.fit_with("y ~ a + g", &options), &data), 11);
}

#[test]
fn what_was_learned_stays_with_a_note_and_other_designs_are_refused() {
    let (old, new) = (Data::new(7, 100), Data::new(8, 100));
    let model = old.fit_with("y ~ ns(b, 3)", &method(Method::Ridge));
    let updated = update(&model, &new);
    assert_eq!(updated.report().penalty(), model.report().penalty());
    assert!(
        ["ns(b, 3)", "penalty", "validation"]
            .iter()
            .all(|word| note(&updated.report().notes, NoteKind::Kept).contains(word))
    );
    assert!(updated.report().notes.iter().all(|note| note.kind != NoteKind::Drift));

    let refusal = |first: &str, second: Model| merge(&[old.fit(first), second]).unwrap_err().to_string();
    assert!(refusal("y ~ ns(b, 3)", new.fit("y ~ ns(b, 3)")).contains("other knots"));
    assert!(refusal("y ~ a", new.fit("y ~ a + b")).contains("y ~ a + b"));
    assert!(refusal("y ~ a", new.fit("y ~ 0 + a")).contains("y ~ 0 + a"));
    assert!(refusal("y ~ a", new.fit("a ~ y")).contains("a ~ y"));
    assert!(refusal("y ~ g", new.fit(r#"y ~ C(g, ref="q")"#)).contains("ref="));
    assert!(refusal("y ~ g", new.fit("y ~ h")).contains("y ~ h"));
    assert!(refusal("y ~ a", new.fit_with("y ~ a", &weighted())).contains("weights"));
    assert!(
        refusal("y ~ a", new.fit_with("y ~ a", &Options { se: StdErrors::Hc1, ..Options::default() }))
            .contains("--se hc1")
    );
    assert_eq!(merge(&[old.fit("y ~ a + b"), new.fit("y~b+a")]).unwrap().report().rows, 200);
}

#[test]
fn the_plain_rules_go_on_as_if_the_rows_had_come_together() {
    let mut data = Data::new(9, 200);
    // A level that sorts before the reference arrives late.
    (150..200).step_by(4).for_each(|row| data.factors[0].1[row] = "a".into());
    let plain = Options { textbook: true, epochs: Some(1), ..Options::default() };
    for (formula, options) in [
        (r#"y ~ a + C(g, ref="p")"#, Options { solver: Solver::Sgd, learning_rate: Some(0.01), ..plain.clone() }),
        ("I(y > 0) ~ a + g", Options { method: Method::Perceptron, ..plain }),
    ] {
        let first = data.pick(0..120).fit_with(&formula.replace(r#"C(g, ref="p")"#, "g"), &options);
        let (updated, whole) =
            (update(&update(&first, &data.pick(120..121)), &data.pick(121..200)), data.fit_with(formula, &options));
        for coefficient in &whole.report().coefficients {
            assert_digits(
                &[updated.report().coefficient(&coefficient.name).unwrap().estimate.unwrap()],
                &[coefficient.estimate.unwrap()],
                11,
            );
        }
        assert_eq!(updated.report().rows, 200);
    }
}

#[test]
fn sgd_stays_near_the_optimum_over_updates_and_notes_drift() {
    let (data, options) = (Data::new(10, 20_000), Options { solver: Solver::Sgd, ..Options::default() });
    let first = data.pick(0..200).fit_with("y ~ a + b + g", &options);
    let updated = (1..100).fold(first, |model, piece| update(&model, &data.pick(200 * piece..200 * (piece + 1))));
    let error =
        |model: &Model| model.score(&data.table(), &Default::default(), Control::default()).unwrap().rmse.unwrap();
    assert!(error(&updated) < 1.02 * error(&data.fit("y ~ a + b + g")));
    let cents = data.pick(0..50).with("y", |row| 100.0 * data.column("y")[row]);
    assert!(note(&update(&updated, &cents).report().notes, NoteKind::Drift).contains("50 new rows"));
}

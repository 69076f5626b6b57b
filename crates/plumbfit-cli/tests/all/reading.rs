//! Files as people save them give the clean file's fit, or a message that names the cause.

use crate::common::*;

const SLOPE: f64 = 46.0 / 35.0;
const Y: [u8; 6] = [2, 3, 5, 4, 7, 9];

/// [`LINE`] with its `x` spelled as given.
fn with_x(delimiter: char, cells: [&str; 6]) -> Folder {
    let rows: String = cells.iter().zip(Y).map(|(x, y)| format!("\"{x}\"{delimiter}{y}\n")).collect();
    Folder::with(&[("d.csv", &format!("x{delimiter}y\n{rows}"))])
}

#[test]
fn whatever_surrounds_the_table_is_passed_over() {
    let body = LINE.strip_prefix("x,y\n").unwrap();
    let indexed = |quote: &str| {
        body.lines().enumerate().map(|(row, line)| format!("{quote}{row}{quote},{line}\n")).collect::<String>()
    };
    for text in [
        format!("sep=:\n{}", LINE.replace(',', ":")),
        format!("# one, two, three\n# x,z\n{LINE}"),
        format!("Sales, by town, in 2024\n\n{LINE}\n\n,\n"),
        format!("Source:,somewhere\n,\n{LINE}"),
        format!("# x,y\n{body}"),
        format!("x,y\n{}", body.replace('\n', ",\n")),
        format!(",x,y\n{}", indexed("")),
        format!("\"x\",\"y\"\n{}", indexed("\"")),
        format!("  {}", LINE.replace(',', "    ").replace('\n', "\n  ")),
        LINE.replace('\n', "\r"),
        LINE.replace('\n', "\r\r\n"),
        body.lines().map(|line| format!("{{\"x\": {}}}\n", line.replace(',', ", \"y\": "))).collect(),
    ] {
        let fit = Folder::with(&[("d.csv", &text)]).json("plumb fit 'y ~ .' d.csv --strict");
        assert_eq!((&fit["rows"], &fit["df_residual"]), (&6.into(), &4.into()), "{text}");
        assert_close(estimate(&fit, "x"), SLOPE);
    }
}

#[test]
fn cells_mean_what_a_person_reads_in_them() {
    for (delimiter, step, cells) in [
        (';', 0.5, ["0,5", "1", "1,5", "2", "2,5", "3"]),
        (',', 0.01, ["1%", "2 %", "3.0%", "4%", "5%", "6%"]),
        (',', 1000.0, ["($1,000.00)", "$0.00", "$1,000.00", "$2,000.00", "$3,000.00", "$4,000.00"]),
        (';', 1000.0, ["-999,5 €", "0,5 €", "1.000,5 €", "2.000,5 €", "3.000,5 €", "4.000,5 €"]),
        (',', 500_000.0, ["500,000", "1,000,000", "1,500,000", "20,00,000", "2,500,000", "3,000,000"]),
        (';', 1000.0, ["−1 000", "0", "+1'000", "2\u{a0}000", "3e3", "4000"]),
        (',', 1.0, ["27/02/2024", "28/02/2024", "29/02/2024", "01/03/2024", "2/3/2024", "3/3/24"]),
        (',', 1.0, ["2/27/2024", "2/28/2024", "2/29/2024", "3/1/2024", "3/2/2024", "3/3/2024"]),
        (
            ',',
            1.0,
            ["27-Feb-2024", "Feb 28, 2024", "29 February 2024", "2024/03/01", "2024-03-02T00:00:00Z", "03.03.2024"],
        ),
        (
            ',',
            0.25,
            [
                "2024-01-01 00:00",
                "2024-01-01 6:00 AM",
                "2024-01-01 12:00 PM",
                "2024-01-01T20:00:00+02:00",
                "2024-01-02",
                "2024-01-02 06:00:00.0",
            ],
        ),
    ] {
        assert_close(estimate(&with_x(delimiter, cells).json("plumb fit 'y ~ x' d.csv"), "x"), SLOPE / step);
    }
    assert_close(
        estimate(
            &with_x(',', ["false", "FALSE", "False", "true", "TRUE", "True"]).json("plumb fit 'y ~ x' d.csv"),
            "x",
        ),
        10.0 / 3.0,
    );
    assert_close(
        estimate(&with_x(',', ["007", "007", "007", "100", "100", "100"]).json("plumb fit 'y ~ x' d.csv"), "x[100]"),
        10.0 / 3.0,
    );
    assert_close(
        estimate(
            &with_x(';', ["6,0", "6", "6,00", "7,5", "7,50", "7,5"]).json("plumb fit 'y ~ factor(x)' d.csv"),
            "x[7.5]",
        ),
        10.0 / 3.0,
    );
    assert_eq!(
        with_x(',', ["1", "-999", "3", "-999.0", "5", "6"]).json("plumb fit 'y ~ x' d.csv --missing -999")["rows"],
        4
    );
}

#[test]
fn an_ambiguous_column_names_the_option_that_settles_it() {
    for (delimiter, cells, option, step) in [
        (',', ["500", "1,000", "1,500", "2,000", "2,500", "3,000"], "--thousands ,", 500.0),
        (';', ["500", "1.000", "1.500", "2.000", "2.500", "3.000"], "--thousands .", 500.0),
        (';', ["1,125", "1,250", "1,375", "1,500", "1,625", "1,750"], "--decimal ,", 0.125),
        (',', ["01/03/2024", "02/03/2024", "03/03/2024", "04/03/2024", "05/03/2024", "06/03/2024"], "--dates dmy", 1.0),
        (',', ["24-01-15", "24-01-16", "24-01-17", "24-01-18", "24-01-19", "24-01-20"], "--dates ymd", 1.0),
    ] {
        let folder = with_x(delimiter, cells);
        folder.fails("plumb fit 'y ~ x' d.csv", 1, option);
        folder.output("plumb fit 'y ~ 1' d.csv");
        assert_close(estimate(&folder.json(&format!("plumb fit 'y ~ x' d.csv {option}")), "x"), SLOPE / step);
    }
}

#[test]
fn rows_far_below_the_head_settle_what_it_leaves_open() {
    let row = |row: usize| if row < 50_000 { "01/02/2024;;1\n" } else { "13/02/2024;late;2,5\n" };
    let folder = Folder::with(&[("d.csv", &format!("day;g;y\n{}", (0..60_000).map(row).collect::<String>()))]);
    assert_close(estimate(&folder.json("plumb fit 'y ~ day' d.csv"), "day"), 1.5 / 12.0);
    assert_close(estimate(&folder.json("cat d.csv | plumb fit 'y ~ 0 + g' -"), "g[late]"), 2.5);
}

#[test]
fn a_last_row_of_totals_is_not_data_unless_others_are_named_so_too() {
    let named = |name: &str| LINE.replace("x,y", "shop,x,y").replace('\n', &format!("\n{name},")) + "\n";
    let rows = |name: &str| {
        Folder::with(&[("d.csv", &named(name).replace(&format!("{name},\n"), "Total:,21,30\n,,\n"))])
            .json("plumb fit 'y ~ x' d.csv")
    };
    assert_close(estimate(&rows("a"), "x"), SLOPE);
    assert!(rows("a")["notes"][0]["message"].as_str().unwrap().contains("line 8"));
    assert_eq!(rows("total")["rows"], 7);
}

#[test]
fn pythons_nan_in_json_is_missing_but_a_name_with_it_is_not() {
    let text = "{\"g\": \"a\", \"y\": NaN}\r{\"g\": \"\\\" NaN\", \"y\": 2}\r";
    assert_close(estimate(&Folder::with(&[("d.jsonl", text)]).json("plumb fit 'y ~ 0 + g' d.jsonl"), "g[\" NaN]"), 2.0);
}

#[test]
fn json_keys_may_come_in_any_order_or_spelling() {
    let text = r#"{"g": "a\\", "x": 1, "y": 3}
{"y": 5, "x": 2, "g": "a\u005c"}
{"x": 9, "g": "a\\", "y": NaN}
{"g": "a\\", "y": 1}
{"\u0078": 4, "g": "b", "y": 0, "y": 10}"#;
    let fit = Folder::with(&[("d.jsonl", text)]).json("plumb fit 'y ~ x + g' d.jsonl");
    assert_eq!(fit["rows"], 3);
    assert_close(estimate(&fit, "x"), 2.0);
    assert_close(estimate(&fit, "g[b]"), 1.0);
}

#[test]
fn a_bad_row_is_named_by_its_line() {
    for (text, words) in [
        ("x,y\n12kg,1\n2,3\n3,5\n4,4\n", "line 2: column `x` holds numbers, but this cell is \"12kg\""),
        ("Title\n\nx,y\n1,2\n\n2,3,4\n3,5\n", "line 6: this row has 3 cells, but the table has 2 columns"),
        ("x,y\n1,5,2\n2,5,3\n3,5,5\n", "line 2: this row has 3 cells"),
        ("x,y\nm,kg\n1,2\n2,3\n3,5\n", "line 2: column `x`"),
        ("x,y\n1%,2\n2%,3\n3,5\n", "line 4: column `x` holds percentages"),
        ("x,t,y\n1,a,2\n2,\"b,3\n3,c,5\n", "line 3: a quote opens"),
        ("x,t,y\n1,a,2\n2,\"b,3\n3,\"c,5\n4,d,4\n", "line 3: a quote opens"),
        ("x,y\n1,2\n2,inf\n3,5\n", "line 3: column `y` is infinite"),
        ("{\"x\": 1, \"y\": 2}\n{\"x\": 2, \"y\"\n", "line 2: this is not one whole JSON object"),
        ("[{\"x\": 1, \"y\": 2}]", "JSON Lines"),
        ("1,2\n2,3\n", "read without a header"),
        ("", "empty"),
        ("\0\0\0", "not a table"),
    ] {
        Folder::with(&[("d.csv", text)]).fails("plumb fit 'y ~ x' d.csv", 1, words);
    }
}

#[test]
fn folders_and_globs_stack_their_files_with_partitions_as_columns() {
    let folder = Folder::with(&[
        ("data/x=1/town=Old%20Town/a.csv", "y,unused\n2,a\n"),
        ("data/x=2/town=Old%20Town/a.tsv", "unused\tY\nb\t3\n"),
        ("data/x=3/town=Port/a.jsonl", "{\"y\": 5}\n{\"y\": 6}\n"),
        ("data/x=3/town=Port/header-only.csv", "y\n"),
        ("data/_SUCCESS", "not data"),
        ("data/notes.md", "not data"),
    ]);
    for paths in ["data", "'data/**/*.*sv' 'data/*/*/*.jsonl'"] {
        let fit = folder.json(&format!("plumb fit 'y ~ x + town' {paths}"));
        assert_close(estimate(&fit, "x"), 1.0);
        assert_close(estimate(&fit, "town[Port]"), 1.5);
    }
    folder.fails("plumb fit 'y ~ x' 'data/*.parquet'", 1, "no file matches");
}

#[test]
fn any_format_can_come_through_a_pipe_and_none_is_fitted_cut_off() {
    let folder = Folder::with(&[("d.csv", LINE)]);
    folder.output("plumb fit 'y ~ x' d.csv -o m.json && { echo x; seq 200000; } | plumb predict m.json - --interval confidence -o p.parquet");
    folder.output("{ echo x; seq 200000; } | plumb predict m.json - --interval confidence | gzip > p.csv.gz");
    let want = estimate(&folder.json("plumb fit 'upper ~ lower' p.parquet"), "lower");
    for file in ["p.parquet", "p.csv.gz"] {
        assert_close(estimate(&folder.json(&format!("cat {file} | plumb fit 'upper ~ lower' -")), "lower"), want);
        assert_close(estimate(&folder.json(&format!("plumb fit 'upper ~ lower' <(cat {file})")), "lower"), want);
        folder.fails(
            &format!("head -c $(($(wc -c < {file}) - 5)) {file} > cut; plumb fit 'upper ~ lower' cut"),
            1,
            "cut: the file is cut off",
        );
    }
}

#[test]
fn a_point_is_never_silently_taken_for_the_wrong_mark() {
    let lists = "x,y,codes\n1.125,2,\"1,2\"\n1.375,4,\"2,3\"\n1.625,6,\"1,3\"\n";
    let days = "x;y;day\n1,125;2;01.03\n1,375;4;02.03\n1,625;6;03.03\n";
    for (text, option) in
        [(lists, "--decimal ."), (days, "--decimal ,"), ("x;y\n1.125;2\n1.375;4\n1.625;6\n", "--decimal .")]
    {
        let folder = Folder::with(&[("d.csv", text)]);
        folder.fails("plumb fit 'y ~ x' d.csv", 1, option);
        assert_close(estimate(&folder.json(&format!("plumb fit 'y ~ x' d.csv {option}")), "x"), 8.0);
    }
    let objects =
        [(1.125, 2), (1.375, 4), (1.625, 6)].map(|(x, y)| format!("{{\"x\":{x},\"y\":{y},\"s\":\"1,5\"}}\n")).concat();
    assert_close(estimate(&Folder::with(&[("d", &objects)]).json("plumb fit 'y ~ x' d"), "x"), 8.0);
}

#[test]
fn odd_first_rows_are_still_data() {
    for (text, command, rows) in [
        ("#N/A,1,2\n#N/A,2,3\n1,2,4.2\n2,3,6.1\n5,4,8.9\n", "'c3 ~ c2' d.csv --header no", 5),
        ("a,1,2,,?\nb,2,3,1,?\nc,2,4.2,1,1\nd,3,6.1,1,1\ne,4,8.9,2,1\nf,5,8.9,2,1\n", "'c3 ~ c2' d.csv --header no", 6),
        ("id,x,y,\nA,NA,NA,late\nB,2,4.2,\nC,3,6.1,\nD,4,8.2,\n", "'y ~ x' d.csv", 3),
        ("y\n1,5\n2,5\nNA\n", "'y ~ 1' d.csv", 2),
        ("y\n1 200\n2 500\n", "'y ~ 1' d.csv", 2),
        ("Station,North\nSensor,B\nx,y\n1,2\n2,5\n3,5\n", "'y ~ x' d.csv --skip 2", 3),
    ] {
        assert_eq!(Folder::with(&[("d.csv", text)]).json(&format!("plumb fit {command}"))["rows"], rows, "{text}");
    }
}

#[test]
fn dashes_and_other_units_are_not_taken_for_numbers_or_levels() {
    with_x(',', ["-", "-", "-", "-", "1.5", "2.5"]).fails("plumb fit 'y ~ x' d.csv", 1, "--missing");
    let folder = Folder::with(&[("a.csv", LINE), ("b.csv", "x,y\n10%,1\n20%,2\n")]);
    folder.fails("plumb fit 'y ~ x' a.csv b.csv", 1, "percentages");
    folder.fails("plumb fit 'y ~ x' b.csv a.csv", 1, "percentages");
}

#[test]
fn a_column_that_rows_may_lack_cannot_be_asked_for() {
    Folder::with(&[("d.csv", "x,y,\n1,2,3\n2,5,1\n3,4\n")]).fails("plumb fit 'y ~ ``' d.csv", 1, "without a name");
}

#[test]
fn levels_that_look_alike_get_a_note() {
    for twin in ["cafe\u{301}", "café.", "ｃafé"] {
        with_x(',', ["café", "café", twin, "bar", "bar", "bar"]).fails("plumb fit 'y ~ x' d.csv --strict", 1, "beside");
    }
}

#[test]
fn a_total_inside_a_quoted_cell_is_text() {
    let folder = Folder::with(&[("d.csv", "x,y,remark\n1,2,a\n2,5,b\n3,4,\"see below\nTotal, 5\"\n")]);
    assert_eq!(folder.json("plumb fit 'y ~ x' d.csv --strict")["rows"], 3);
}

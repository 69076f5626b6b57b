//! Several files, and folders named `key=value`.

use crate::common::{Folder, LINE, assert_close, estimate};

#[test]
fn lines_that_are_passed_over_get_a_note_in_any_file_and_any_command() {
    let folder = Folder::with(&[("a.csv", LINE), ("titled.csv", &format!("2024\n{LINE}"))]);
    folder.output("plumb fit y~x a.csv -o m.json --strict");
    for line in [
        "fit y~x a.csv titled.csv",
        "fit y~x a.csv --test titled.csv",
        "score m.json titled.csv",
        "predict m.json titled.csv",
        "update m.json titled.csv",
    ] {
        folder.fails(&format!("plumb {line} --strict"), 1, "Took line 1 of titled.csv for a title");
    }
    assert_eq!(folder.run("plumb fit y~x titled.csv --test last:2").err.matches("for a title").count(), 1);
}

#[test]
fn a_file_cannot_count_twice() {
    let folder = Folder::with(&[("d/a.csv", LINE), ("d/b.csv", LINE)]);
    folder.fails("plumb fit y~x d d/../d/a.csv", 2, "given twice");
    assert_eq!(folder.json("plumb fit y~x d/a.csv d/b.csv")["rows"], 12);
}

#[test]
fn a_folder_stands_for_its_workbooks_of_every_kind() {
    for name in ["d/b.ods", "d/b.xlsm", "d/b.xlsb"] {
        // The first bytes tell the format, so the name alone is tested.
        assert_eq!(Folder::with(&[("d/a.csv", LINE), (name, LINE)]).json("plumb fit y~x d")["rows"], 12);
    }
}

#[test]
fn two_currencies_are_not_one_column() {
    let amounts = |sign: &str| format!("x,y\n1,{sign}2\n2,{sign}3\n3,{sign}5\n");
    let folder = Folder::with(&[("a.csv", &amounts("$")), ("b.csv", &amounts("€")), ("c.csv", &amounts(""))]);
    folder.fails("plumb fit y~x a.csv b.csv", 1, "holds amounts in €, but in the first file amounts in $");
    assert_close(estimate(&folder.json("plumb fit y~x a.csv c.csv"), "x"), 1.5);
}

#[test]
fn a_folders_value_is_read_as_a_cell_is() {
    let folder = Folder::with(&[
        ("d/day=01-02-2024/a.csv", "y\n1\n3\n"),
        ("d/day=13-02-2024/a.csv", "y\n7\n9\n"),
        ("e/yr=1/a.csv", "y\n1\n3\n"),
        ("e/yr=2/a.csv", "y\n4\n6\n"),
        ("e/yr=-999.0/a.csv", "y\n50\n"),
    ]);
    assert_close(estimate(&folder.json("plumb fit y~day d"), "day"), 0.5);
    assert_close(estimate(&folder.json("plumb fit y~yr e --missing -999"), "yr"), 3.0);
    assert_eq!(folder.json("plumb fit 'y~factor(yr)' e --missing -999")["rows_dropped"], 1);
    folder.write("upper.csv", "YR,y\n1,1\n2,2\n3,4\n");
    folder.output("plumb fit y~YR upper.csv -o m.json");
    assert_eq!(folder.output("plumb predict m.json e").lines().count(), 6);
}

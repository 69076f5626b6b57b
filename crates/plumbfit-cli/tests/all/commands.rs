use std::{io::Write, process::Stdio, thread, time::Duration};

use crate::common::*;

fn fitted() -> Folder {
    let folder = Folder::with(&[("d.csv", LINE)]);
    folder.output("plumb fit 'y ~ x' d.csv -o m.json");
    folder
}

#[test]
fn a_fit_prints_a_table_and_show_repeats_it() {
    let table = "\
Least squares: y ~ x
6 rows

             estimate  std. error     t      p  95% lower  95% upper
(Intercept)  0.400000      0.9040  0.44  0.681    -2.1098     2.9098
x             1.31429      0.2321  5.66  0.005    0.66983     1.9587

R²                0.8891 (adjusted 0.8613)
Noise σ           0.97101 on 4 degrees of freedom (maximum likelihood 0.79282)
F                 32.061 on 1 and 4, p 0.005
Log-likelihood    -7.12 (AIC 20.24, BIC 19.62)
Condition number  1.00
";
    let folder = fitted();
    assert_eq!([folder.output("plumb fit 'y ~ x' d.csv"), folder.output("plumb show m.json")], [table; 2]);
}

#[test]
fn mistakes_that_need_no_file_have_their_own_status() {
    let folder = fitted();
    folder.fails("plumb fit 'y ~ x +' absent.csv", 2, "formula ends");
    folder.fails("plumb fit 'y ~ x' absent.csv --confidence 95", 2, "such as 0.95");
    folder.fails("plumb fit 'y ~ x' absent.csv --decimal , --thousands ,", 2, "same mark");
    folder.fails("plumb fit 'y ~ x' absent.csv --strict=nonsense", 2, "aliased");
    folder.fails("plumb fit 'y ~ x' absent.csv", 1, "absent.csv: No such file");
    folder.fails("plumb predict d.csv m.json", 1, "d.csv: this is not a model file");
}

#[test]
fn strict_refuses_the_chosen_notes_and_writes_nothing() {
    let folder = fitted();
    folder.write("holes.csv", format!("{LINE}NA,3\n40,1\n"));
    folder.output("plumb fit 'y ~ x' holes.csv --strict=aliased,perfect-fit");
    folder.fails("plumb fit 'y ~ x' holes.csv --strict=missing -o new.json", 1, "`x` (1)");
    folder.fails("plumb predict m.json holes.csv --strict=extrapolation", 1, "training range");
    folder.fails("plumb predict m.json --strict holes.csv -o new.csv", 1, "training range");
    assert_eq!(folder.names(), ["d.csv", "holes.csv", "m.json"]);
}

#[test]
fn a_failure_or_a_slip_never_costs_an_existing_file() {
    let folder = fitted();
    folder.write("old.csv", "precious");
    folder.write("bad.csv", format!("x\n{}oops\n", "1\n".repeat(900_000)));
    folder.fails("plumb predict m.json bad.csv -o old.csv", 1, "bad.csv, line 900002");
    folder.fails("plumb predict m.json d.csv -o ./d.csv", 2, "also an input");
    folder.fails("plumb fit 'y ~ x' d.csv -o d.csv", 2, "also an input");
    assert_eq!(folder.output("cat old.csv d.csv"), format!("precious{LINE}"));
    assert_eq!(folder.names(), ["bad.csv", "d.csv", "m.json", "old.csv"]);
    assert_eq!(folder.output("chmod 600 m.json; ln -s m.json link; plumb fit 'y ~ 1' d.csv -o link > /dev/null; ls -l m.json | cut -c1-10; readlink link"), "-rw-------\nm.json\n");
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let ran = fitted().run("{ echo x; seq 3000000; } > many.csv; plumb predict m.json many.csv | head -n 1");
    assert_eq!((ran.status, &*ran.out, &*ran.err), (0, "prediction\n", ""));
}

#[test]
fn ctrl_c_ends_it_quietly_and_leaves_no_file() {
    let folder = fitted();
    let mut child = folder
        .command("exec plumb predict m.json - -o out.csv")
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut pipe = child.stdin.take().unwrap();
    pipe.write_all(format!("x\n{}", "1\n".repeat(4_000_000)).as_bytes()).unwrap();
    assert!((0..1000).any(|_| {
        thread::sleep(Duration::from_millis(10));
        folder.names().len() == 3
    }));
    folder.output(&format!("kill -INT {}", child.id()));
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len(), folder.names().len()), (Some(130), 0, 2));
}

#[test]
fn predictions_read_back_bit_for_bit_from_csv_and_parquet() {
    let folder = fitted();
    folder.output("plumb predict m.json d.csv --keep y --interval confidence -o p.csv && plumb predict m.json d.csv --keep y --interval confidence -o p.parquet");
    assert_eq!(
        folder.json("plumb fit 'upper ~ prediction' p.csv"),
        folder.json("plumb fit 'upper ~ prediction' p.parquet")
    );
    assert_eq!(folder.output("echo x | plumb predict m.json - --interval prediction"), "prediction,lower,upper\n");
    assert_eq!(folder.output("printf 'x\\nNA\\n' | plumb predict m.json -"), "prediction\n\"\"\n");
}

#[test]
fn the_users_text_stays_text_in_a_spreadsheet_and_a_terminal() {
    let folder = fitted();
    folder.write("new.csv", "x,=id\n,=1+1\n,-3.5\n,@a\n,\"a,\"\"b\"\"\"\n");
    assert_eq!(
        folder.output("plumb predict m.json new.csv --keep =id"),
        "\"'=id\",prediction\n\"'=1+1\",\n-3.5,\n\"'@a\",\n\"a,\"\"b\"\"\",\n"
    );
    folder.write("escape.csv", "g\u{1b}[2J,y\na,1\nb\u{7},2\n,3\n");
    let ran = folder.run("plumb fit 'y ~ .' escape.csv");
    assert!(ran.out.contains("g\\u{1b}[2J[b\\u{7}]") && !(ran.out + &ran.err).contains(['\u{1b}', '\u{7}']));
}

#[test]
fn an_option_that_is_given_as_its_default_overrides_the_models() {
    let folder = Folder::with(&[("a.csv", LINE), ("gap.csv", &format!("{LINE}7,\n"))]);
    folder.output("plumb fit y~x a.csv --on-missing error -o m.json");
    folder.fails("plumb fit --like m.json gap.csv", 1, "is missing");
    assert_eq!(folder.json("plumb fit --like m.json gap.csv --on-missing drop")["rows_dropped"], 1);
    folder.fails("plumb fit --like m.json a.csv --method ridge --penalties 1,nan", 2, "not a finite number");
}

#[test]
fn outputs_are_told_apart_by_where_they_are() {
    let folder = Folder::with(&[("f/a.csv", LINE)]);
    folder.fails("plumb fit y~x f/a.csv -o f/../same --report same", 2, "two outputs");
    folder.output("plumb fit y~x f/a.csv -o m.json");
    assert_eq!(folder.output("plumb predict m.json f/a.csv -o -"), folder.output("plumb predict m.json f/a.csv"));
    folder.fails("plumb predict m.json f/a.csv -o out.ods", 2, "not as .ods");
    assert_eq!(folder.names(), ["f", "m.json"]);
}

#[test]
fn a_page_names_files_but_not_their_folders() {
    let folder = Folder::with(&[("private/a.csv", LINE), ("private/b.csv", "x,y\n3,4\n40,2\n")]);
    assert!(folder.run("plumb fit y~x private --report r.html").err.contains("b.csv, line 3"));
    let page = folder.output("cat r.html");
    assert!(page.contains("b.csv, line 3") && !page.contains("private"));
}

#[test]
fn the_users_names_are_not_taken_for_the_programs() {
    let folder =
        Folder::with(&[("a.csv", &LINE.replace("x,", "Residuals,")), ("b.csv", &LINE.replace("x,", "epoch,"))]);
    let table = folder.output("plumb fit y~Residuals a.csv --anova");
    assert_eq!(
        table.lines().filter(|line| line.starts_with("Residuals")).nth(1).unwrap().split_whitespace().count(),
        5
    );
    folder.output("plumb fit y~epoch b.csv --solver gd --trace t.csv");
    assert_eq!(folder.output("head -1 t.csv"), "epoch,loss,(Intercept),epoch_coefficient\n");
    folder.write("c.csv", "a,b,a-b\n1,2,50\n4,1,70\n9,3,20\n");
    folder.fails("plumb transform '~ scale(a-b) + scale(`a-b`)' c.csv", 1, "Rename that column");
}

#[test]
fn a_negative_size_keeps_its_sign_under_a_power() {
    let tuning = Folder::with(&[("a.csv", LINE)]).json("plumb tune 'y ~ I(x^(d^2))' a.csv --vary d=-1..1 --folds 3");
    assert_eq!(tuning["points"][0]["train"], tuning["points"][2]["train"]);
}

#[test]
fn kept_amounts_stay_numbers_and_rows_are_no_model() {
    let folder =
        Folder::with(&[("a.csv", LINE), ("b.csv", "x,k\n1,-$5\n2,-5+A1\n"), ("c.jsonl", "{\"x\": 1}\n{\"x\": 2}\n")]);
    folder.output("plumb fit y~x a.csv -o m.json");
    assert_eq!(folder.output("plumb predict m.json b.csv --keep k | cut -d, -f1"), "k\n-$5\n\"'-5+A1\"\n");
    folder.fails("plumb predict c.jsonl m.json", 1, "not a model file");
}

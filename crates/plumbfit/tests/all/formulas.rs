use plumbfit::{ErrorKind, Formula, Options};

use crate::common::*;

#[test]
fn terms_are_ordered_coded_and_named_as_documented() {
    let data = Data::new(1, 120);
    for (terms, names) in [
        ("g:h", "g[p]:h[u] g[q]:h[u] g[r]:h[u] g[p]:h[v] g[q]:h[v] g[r]:h[v]"),
        ("0 + a:g + h", "h[u] h[v] a:g[p] a:g[q] a:g[r]"),
        ("a + g:a", "a a:g[q] a:g[r]"),
        ("g*h*a - g:h:a", "g[q] g[r] h[v] a g[q]:h[v] g[r]:h[v] g[q]:a g[r]:a h[v]:a"),
        ("(a + b + g)^2", "a b g[q] g[r] a:b a:g[q] a:g[r] b:g[q] b:g[r]"),
        ("g + h - 1", "g[p] g[q] g[r] h[v]"),
        ("a:b + b + a", "b a a:b"),
        ("g + g:h", "g[q] g[r] g[p]:h[v] g[q]:h[v] g[r]:h[v]"),
        (". - w - n", "a b g[q] g[r] h[v]"),
        (". - w - n - h + C(g, ref=\"r\")", "a b g[p] g[q]"),
        ("a + a^2 + I(a^2) + log(b)^2 + b^-0.5 + a^2:b", "a a^2 log(b)^2 b^-0.5 a^2:b"),
        ("poly(a, b, 2)", "a b a^2 a:b b^2"),
        ("poly(a+b, degree=2, raw=TRUE):h", "a+b:h[u] (a+b)^2:h[u] a+b:h[v] (a+b)^2:h[v]"),
        ("poly(a, 0) + I(`a`/b) + factor(n) + factor(a>0)", "a/b n[2] n[3] a>0[1]"),
        ("A + a", "A"),
    ] {
        let model = data.fit(&format!("y ~ {terms}"));
        let got: Vec<&str> =
            model.report().coefficients.iter().map(|row| &*row.name).filter(|&name| name != "(Intercept)").collect();
        assert_eq!(got.join(" "), names, "for {terms}");
    }
}

#[test]
fn arithmetic_has_the_usual_precedence() {
    let data = Data::new(2, 40);
    let (a, b) = (data.column("a"), data.column("b"));
    let data = data.with("c", |row| {
        -a[row].powi(2) + 3.0 / b[row] / 2.0 - 2_f64.powf(b[row].sqrt()) * f64::from(a[row] + 1.0 > 1.5)
            + b[row].powi(-3)
    });
    assert_same_fit(&data.fit("y ~ I(-a^2 + 3/b/2 - 2^b^.5 * (a + 1 > 15e-1) + b**-3)"), &data.fit("y ~ c"), 12);
}

#[test]
fn a_mistake_is_underlined_where_it_stands() {
    for (formula, underlined, words) in [
        ("y ~ a + * b", "*", "expected a term"),
        ("y ~ a + lg(b)", "lg", "did you mean `log`"),
        ("y ~ sqrt(a + b", "(", "never closed"),
        ("y ~ a/b", "/", "I(a/b)"),
        ("y ~ größe cm", "cm", "backticks"),
        ("y ~ 2*a", "2", "I(2 * x)"),
        ("y ~ (1):a", "(1)", "a number is not a term"),
        ("y ~ b + (0 + 1)^2", "(0 + 1)^2", "a number is not a term"),
        ("y ~ poly(a, 2.5)", "2.5", "whole number"),
        ("y ~ log(poly(a, 2))", "poly", "term of its own"),
        ("y ~ ns(a, 5000)", "ns(a, 5000)", "from 1 to 2000"),
        ("y ~ bs(a, order=2)", "order", "`df`, `knots` and `degree`"),
        ("y ~ a $ b", "$", "no such sign"),
    ] {
        let error = Formula::parse(formula).unwrap_err();
        let text = error.to_string();
        let [message, shown, marks] = text.lines().collect::<Vec<_>>()[..] else { panic!("{text}") };
        let marked: String =
            shown.chars().zip(marks.chars()).filter(|&(_, mark)| mark == '^').map(|(letter, _)| letter).collect();
        assert!(error.kind() == ErrorKind::Usage && message.contains(words) && marked == underlined, "{text}");
    }
}

#[test]
fn what_only_the_data_shows_is_named() {
    let data = Data::new(3, 20).with("weight", |row| row as f64);
    for (formula, words) in [
        ("y ~ wieght", "did you mean `weight`?"),
        ("y ~ log(g)", "column `g` holds text"),
        ("y ~ a + y", "explain itself"),
        ("y ~ C(g, ref=\"s\")", "has no level \"s\""),
        ("y ~ log(weight)", "row 1: `log(weight)` is not a finite number where `weight` is 0"),
        ("~ a", "needs a response"),
    ] {
        let error = data.error(formula, &Options::default());
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn oversized_formulas_are_refused_and_long_ones_are_not() {
    let data = Data::new(4, 20).widened(60);
    for (terms, words) in [
        (format!("{}a{}", "(".repeat(5000), ")".repeat(5000)), "nest at most"),
        (format!("I({}a)", "-".repeat(5000)), "nest at most"),
        (format!("I(a{})", "+a".repeat(5000)), "operators"),
        ("poly(a, 1000)".into(), "from 0 to 100"),
        ("poly(x0, x1, x2, x3, x4, x5, 90)".into(), "more than 200000 columns"),
        (".^9".into(), "more than 200000 terms"),
        (".^3".into(), "12000 coefficients"),
    ] {
        let error = data.error(&format!("y ~ {terms}"), &Options::default());
        assert!(error.contains(words), "{error}");
    }
    assert_eq!(estimates(&data.fit(&format!("y ~ a{}", " + a".repeat(50_000)))), estimates(&data.fit("y ~ a")));
}

#[test]
fn a_column_may_be_called_i() {
    for formula in ["I > a ~ b", "I * a + b ~ c", "y ~ factor(I > a)"] {
        assert!(Formula::parse(formula).is_ok(), "{formula}");
    }
}

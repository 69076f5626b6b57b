//! The tables of a fit by groups.

use plumbfit::{Group, Report, words};

use crate::{
    Sheet,
    digits::{fixed, significant},
    fit,
    sheet::Table,
};

const MOST_GROUPS: usize = 40;

/// Up to this many coefficients stand side by side, in a row for each group.
const MOST_ACROSS: usize = 5;

pub fn label(name: &str) -> String {
    if name.is_empty() { "(missing)".into() } else { name.into() }
}

pub fn add(sheet: &mut Sheet, report: &Report) {
    let (by, all) = (report.by.join(", "), report.groups.len());
    sheet.subtitle += &format!(", in {} by {by}", words::count(all, "group"));
    let (shown, mut names) = (&report.groups[..all.min(MOST_GROUPS)], Vec::new());
    for coefficient in shown.iter().flat_map(|group| &group.fit.coefficients) {
        if names.len() <= MOST_ACROSS && !names.contains(&&coefficient.name) {
            names.push(&coefficient.name);
        }
    }
    let across = if names.len() <= MOST_ACROSS { &names[..] } else { &[] };
    let is_validated = shown.iter().any(|group| group.fit.validation.is_some());
    let has_penalty = shown.iter().any(|group| group.fit.penalty().is_some());
    let measures =
        ["R²"].into_iter().chain(has_penalty.then_some("penalty")).chain(is_validated.then_some("validation error"));
    let header = [&*by, "rows"]
        .into_iter()
        .chain(across.iter().map(|name| name.as_str()))
        .chain(measures)
        .map(String::from)
        .collect();
    let row = |Group { name, fit, .. }: &Group| {
        let cell = |name: &&String| match fit.coefficient(name) {
            Some(known) if known.std_error.is_some() => {
                format!("{} ({})", significant(known.estimate, 5), significant(known.std_error, 3))
            }
            known => significant(known.and_then(|known| known.estimate), 5),
        };
        let measures =
            [fixed(fit.r_squared, 4)].into_iter().chain(has_penalty.then(|| significant(fit.penalty(), 3))).chain(
                is_validated.then(|| significant(fit.validation.as_ref().and_then(|validation| validation.rmse), 5)),
            );
        [label(name), fit.rows.to_string()].into_iter().chain(across.iter().map(cell)).chain(measures).collect()
    };
    sheet.tables.push(Table::new([header].into_iter().chain(shown.iter().map(row))));
    if across.is_empty() {
        sheet.tables.extend(stacked(shown, fit::coefficients));
    } else if shown.iter().flat_map(|group| &group.fit.coefficients).any(|coefficient| coefficient.std_error.is_some())
    {
        sheet.fact("In brackets", "standard errors".into());
    }
    sheet.tables.extend(stacked(shown, |fit| if fit.anova.is_empty() { Vec::new() } else { fit::anova(fit) }));
    if all > shown.len() {
        sheet.fact("Not shown", format!("{}; the JSON has all", words::count(all - shown.len(), "more group")));
    }
}

/// The tables of those `groups` that have a fit, as one.
fn stacked(groups: &[Group], table: impl Fn(&Report) -> Vec<Vec<String>>) -> Option<Table> {
    let tables: Vec<_> =
        groups.iter().filter(|group| group.fit.rss.is_some()).map(|group| (&group.name, table(&group.fit))).collect();
    let header = tables.iter().filter_map(|(_, rows)| rows.first()).max_by_key(|header| header.len())?.clone();
    let width = header.len();
    let rows = tables.into_iter().flat_map(|(name, rows)| {
        rows.into_iter().skip(1).map(move |mut row| {
            row[0] = format!("{}: {}", label(name), row[0]);
            row.resize(width, String::new());
            row
        })
    });
    Some(Table::new([header].into_iter().chain(rows)))
}

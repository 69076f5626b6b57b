//! A result as headings, tables and a list of facts.

use std::fmt;

use html_escape::encode_text;
use unicode_width::UnicodeWidthStr;

use crate::digits::shortened;

/// A result, ready to be shown. It prints as aligned text.
#[derive(Debug, Clone, Default)]
pub struct Sheet {
    pub(crate) title: String,
    pub(crate) subtitle: String,
    pub(crate) tables: Vec<Table>,
    pub(crate) facts: Vec<(String, String)>,
}

/// The first row is the header, and the first column the names.
#[derive(Debug, Clone)]
pub(crate) struct Table(Vec<Vec<String>>);

fn cell(tag: &str, side: &str, text: &str) -> String {
    format!("<{tag} style=\"text-align:{side}\">{}</{tag}>", encode_text(&printable(&shortened(text, 200))))
}

impl Table {
    pub fn new(rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        Self(rows.into_iter().collect())
    }

    pub fn width(&self) -> usize {
        self.0[0].len()
    }

    /// With at most `most` rows below the header.
    pub fn to_html(&self, most: usize) -> String {
        let row = |tag: &str, cells: &[String]| {
            let cells = cells
                .iter()
                .enumerate()
                .map(|(index, text)| if index == 0 { cell("th", "left", text) } else { cell(tag, "right", text) });
            format!("<tr>{}</tr>", cells.collect::<String>())
        };
        let mut body: String = self.0[1..].iter().take(most).map(|cells| row("td", cells)).collect();
        if let Some(more @ 1..) = (self.0.len() - 1).checked_sub(most) {
            body += &format!("<tr><td colspan=\"{}\">and {more} more, which the JSON has</td></tr>", self.width());
        }
        format!("<table><thead>{}</thead><tbody>{body}</tbody></table>", row("th", &self.0[0]))
    }
}

/// `text` with control characters spelled out, so that a name from a file cannot steer the terminal.
pub fn printable(text: &str) -> String {
    let reorders = |letter: char| matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .map(
            |letter| {
                if letter.is_control() || reorders(letter) {
                    letter.escape_default().to_string()
                } else {
                    letter.into()
                }
            },
        )
        .collect()
}

impl Sheet {
    pub(crate) fn new(heading: &str, formula: &str, subtitle: String) -> Self {
        Self {
            title: format!("{heading}: {}", formula.split_whitespace().collect::<Vec<_>>().join(" ")),
            subtitle,
            ..Self::default()
        }
    }

    pub(crate) fn fact(&mut self, name: &str, value: String) {
        self.facts.push((name.to_owned(), value));
    }

    /// A fragment of HTML, which takes its style from the page around it.
    pub fn to_html(&self) -> String {
        let mut html = format!("<div><p><b>{}</b><br>{}</p>", encode_text(&self.title), encode_text(&self.subtitle));
        html.extend(self.tables.iter().map(|table| table.to_html(1_000)));
        let facts: String = self
            .facts
            .iter()
            .map(|(name, value)| format!("<tr>{}{}</tr>", cell("th", "left", name), cell("td", "left", value)))
            .collect();
        html + &format!("<table>{facts}</table></div>")
    }
}

impl fmt::Display for Sheet {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}\n{}", printable(&self.title), printable(&self.subtitle))?;
        for Table(table) in &self.tables {
            let table: Vec<Vec<String>> =
                table.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
            writeln!(out)?;
            let widths: Vec<usize> = (0..table.first().map_or(0, Vec::len))
                .map(|column| table.iter().map(|row| row[column].width()).max().unwrap_or(0))
                .collect();
            for row in &table {
                let mut line = String::new();
                for (column, (cell, width)) in row.iter().zip(&widths).enumerate() {
                    let padding = " ".repeat(width - cell.width());
                    line += &if column == 0 { format!("{cell}{padding}") } else { format!("  {padding}{cell}") };
                }
                writeln!(out, "{}", line.trim_end())?;
            }
        }
        if let Some(width) = self.facts.iter().map(|(name, _)| name.width()).max() {
            writeln!(out)?;
            self.facts.iter().try_for_each(|(name, value)| writeln!(out, "{name:width$}  {}", printable(value)))?;
        }
        Ok(())
    }
}

//! A result as headings, tables and a list of facts.

use std::fmt;

use html_escape::encode_text;
use unicode_width::UnicodeWidthStr;

/// A result, ready to be shown. It prints as aligned text.
#[derive(Debug, Clone, Default)]
pub struct Sheet {
    pub(crate) title: String,
    pub(crate) subtitle: String,
    /// In each, the first row is the header and the first column the names.
    pub(crate) tables: Vec<Vec<Vec<String>>>,
    pub(crate) facts: Vec<(String, String)>,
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
        let cell = |tag: &str, side: &str, text: &str| {
            format!("<{tag} style=\"text-align:{side}\">{}</{tag}>", encode_text(text))
        };
        let row = |tag: &str, cells: &[String]| {
            let cells: String = cells
                .iter()
                .enumerate()
                .map(|(index, text)| if index == 0 { cell("th", "left", text) } else { cell(tag, "right", text) })
                .collect();
            format!("<tr>{cells}</tr>")
        };
        let mut html = format!("<div><p><b>{}</b><br>{}</p>", encode_text(&self.title), encode_text(&self.subtitle));
        for (header, body) in self.tables.iter().filter_map(|table| table.split_first()) {
            html += &format!(
                "<table><thead>{}</thead><tbody>{}</tbody></table>",
                row("th", header),
                body.iter().map(|cells| row("td", cells)).collect::<String>()
            );
        }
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
        for table in &self.tables {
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

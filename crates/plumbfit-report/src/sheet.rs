//! A result as headings, a table and a list of facts.

use std::fmt;

use html_escape::encode_text;
use unicode_width::UnicodeWidthStr;

/// A result, ready to be shown. It prints as aligned text.
#[derive(Debug, Clone, Default)]
pub struct Sheet {
    pub(crate) title: String,
    pub(crate) subtitle: String,
    /// The first row is the header, and the first column the names.
    pub(crate) table: Vec<Vec<String>>,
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
        if let [header, body @ ..] = &self.table[..] {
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
        let table: Vec<Vec<String>> =
            self.table.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
        if let Some(header) = table.first() {
            writeln!(out)?;
            let widths: Vec<usize> = (0..header.len())
                .map(|column| table.iter().map(|row| row[column].width()).max().unwrap_or(0))
                .collect();
            for row in &table {
                for (column, (cell, width)) in row.iter().zip(&widths).enumerate() {
                    let padding = " ".repeat(width - cell.width());
                    if column == 0 { write!(out, "{cell}{padding}")? } else { write!(out, "  {padding}{cell}")? }
                }
                writeln!(out)?;
            }
        }
        if let Some(width) = self.facts.iter().map(|(name, _)| name.width()).max() {
            writeln!(out)?;
            self.facts.iter().try_for_each(|(name, value)| writeln!(out, "{name:width$}  {}", printable(value)))?;
        }
        Ok(())
    }
}

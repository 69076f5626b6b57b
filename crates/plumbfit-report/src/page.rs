//! The findings as one page of HTML, which runs no script and asks for nothing else.

use html_escape::encode_safe;

use crate::{
    Findings, Sheet,
    digits::shortened,
    figure::{Figure, Layer, Mark},
    findings::Item,
    printable,
};

const STYLE: &str = include_str!("page.css");

/// The rows of a table, at most. With the cuts of text, this bounds the page's size.
const MOST_ROWS: usize = 100;

/// Any text, of at most about `most` letters, as HTML.
fn text(text: &str, most: usize) -> String {
    encode_safe(&printable(&shortened(text, most))).into_owned()
}

/// What stands between backticks in a sentence is set as code.
fn sentence(words: &str) -> String {
    let pieces = text(words, 1_500);
    pieces
        .split('`')
        .enumerate()
        .map(|(at, piece)| if at % 2 == 1 { format!("<code>{piece}</code>") } else { piece.into() })
        .collect()
}

fn sheet(sheet: &Sheet) -> String {
    let tables = sheet.tables.iter().map(|table| format!("<div class=\"scroll\">{}</div>", table.to_html(MOST_ROWS)));
    let facts =
        sheet.facts.iter().map(|(name, value)| format!("<dt>{}</dt><dd>{}</dd>", text(name, 80), text(value, 300)));
    format!(
        "<div class=\"sheet\"><div>{}</div><dl>{}</dl></div>",
        tables.collect::<String>(),
        facts.collect::<String>()
    )
}

fn figure(figure: &Figure) -> String {
    let key = |Layer { mark, ink, name }: &Layer| {
        let shape = match mark {
            Mark::Points(_) | Mark::Dots(_) => "dot",
            Mark::Dashed(_) => "dashed",
            Mark::Band(_) | Mark::Area(_) => "band",
            _ => "line",
        };
        let ([red, green, blue], name) = (ink.rgb(), text(name.as_ref()?, 60));
        Some(format!("<span><i class=\"{shape}\" style=\"color:rgb({red},{green},{blue})\"></i>{name}</span>"))
    };
    let (title, legend) = (text(&figure.title, 120), figure.layers.iter().filter_map(key).collect::<String>());
    let svg = figure.to_svg().replacen("<svg ", &format!("<svg role=\"img\" aria-label=\"{title}\" "), 1);
    format!(
        "<figure><h3>{title}</h3>{svg}<p class=\"legend\">{legend}</p><figcaption>{}</figcaption></figure>",
        sentence(&figure.caption)
    )
}

fn item(item: &Item) -> String {
    match item {
        Item::Figure(plot, _) => figure(plot),
        Item::Table { title, caption, table } => format!(
            "<figure class=\"{}\"><h3>{}</h3><div class=\"scroll\">{}</div><figcaption>{}</figcaption></figure>",
            if table.width() > 5 { "wide" } else { "small" },
            text(title, 120),
            table.to_html(MOST_ROWS),
            sentence(caption)
        ),
        Item::Remark(remark) => format!("<p class=\"remark\">{}</p>", sentence(remark)),
    }
}

impl Findings {
    /// The whole page. It stays under 2 MB.
    pub fn page(&self) -> String {
        let (fit, title) = (&self.sheets[0], text(&self.sheets[0].title, 400));
        let mut body = format!("<header><h1>{title}</h1><p>{}</p></header>", text(&fit.subtitle, 400));
        if !self.notes.is_empty() {
            let notes = self
                .notes
                .iter()
                .take(30)
                .map(|note| format!("<li><b>{}</b> {}</li>", note.kind, sentence(&note.message)));
            body += &format!(
                "<section><h2>What to know</h2><ul class=\"notes\">{}</ul></section>",
                notes.collect::<String>()
            );
        }
        body += &format!("<section><h2>Coefficients</h2>{}</section>", sheet(fit));
        for section in &self.sections {
            let items: String = section.items.iter().map(item).collect();
            body += &format!("<section><h2>{}</h2><div class=\"grid\">{items}</div></section>", section.title);
        }
        for search in &self.sheets[1..] {
            body += &format!(
                "<section><h2>{}</h2><p>{}</p>{}</section>",
                text(&search.title, 400),
                text(&search.subtitle, 400),
                sheet(search)
            );
        }
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"><link rel=\"icon\" href=\"data:,\">\
             <title>{title}</title><style>{STYLE}</style></head>\n<body><main>{body}\
             <footer>Made by plumbfit {}.</footer></main></body></html>\n",
            env!("CARGO_PKG_VERSION")
        )
    }
}

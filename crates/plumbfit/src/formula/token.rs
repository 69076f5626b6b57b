//! The words of a formula.

use super::{Span, underlined};
use crate::{ErrorKind, Result};

#[derive(Debug, Clone, PartialEq)]
pub enum Token<'a> {
    Number(f64),
    /// A name, with or without backticks.
    Name(&'a str),
    Text(&'a str),
    /// An operator, a bracket, a comma or the lone dot.
    Symbol(&'static str),
    End,
}

/// Longer symbols come first, so that `<=` is not read as `<`.
const SYMBOLS: [&str; 18] =
    ["**", "<=", ">=", "==", "!=", "<", ">", "=", "~", "+", "-", "*", "/", ":", "^", "(", ")", ","];

/// The tokens of `text`, ending in [`Token::End`].
pub fn split(text: &str) -> Result<Vec<(Token<'_>, Span)>> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let start = text.len() - rest.len();
        let mistake = |length: usize, message| underlined(ErrorKind::Usage, text, &(start..start + length), message);
        let (token, length) = if matches!(first, '`' | '"' | '\'') {
            let (inside, _) = rest[1..].split_once(first).ok_or_else(|| mistake(1, "this quote is never closed"))?;
            (if first == '`' { Token::Name(inside) } else { Token::Text(inside) }, inside.len() + 2)
        } else if let Some(&symbol) = SYMBOLS.iter().find(|&&symbol| rest.starts_with(symbol)) {
            (Token::Symbol(if symbol == "**" { "^" } else { symbol }), symbol.len())
        } else if rest.strip_prefix('.').unwrap_or(rest).starts_with(|letter: char| letter.is_ascii_digit()) {
            let length = number_length(rest);
            match rest[..length].parse::<f64>() {
                Ok(number) if number.is_finite() => (Token::Number(number), length),
                _ => {
                    return Err(mistake(
                        length,
                        "this is not a number; a name that begins with a digit needs `backticks`",
                    ));
                }
            }
        } else {
            match &rest[..word_length(rest)] {
                "" => {
                    return Err(mistake(
                        first.len_utf8(),
                        "formulas have no such sign; a name that holds it needs `backticks`",
                    ));
                }
                "." => (Token::Symbol("."), 1),
                name => (Token::Name(name), name.len()),
            }
        };
        tokens.push((token, start..start + length));
        rest = rest[length..].trim_start();
    }
    tokens.push((Token::End, text.trim_end().len()..text.trim_end().len()));
    Ok(tokens)
}

fn word_length(text: &str) -> usize {
    text.find(|letter: char| !(letter.is_alphanumeric() || matches!(letter, '_' | '.'))).unwrap_or(text.len())
}

/// A word, which goes on past the sign of an exponent.
fn number_length(text: &str) -> usize {
    let length = word_length(text);
    match text[length..].strip_prefix(['+', '-']) {
        Some(exponent) if text[..length].ends_with(['e', 'E']) => length + 1 + word_length(exponent),
        _ => length,
    }
}

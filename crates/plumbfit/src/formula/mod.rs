//! Formulas as syntax. Nothing here knows any data.

mod arithmetic;
mod calls;
mod parser;
mod token;

use std::{fmt, ops::Range, str::FromStr};

pub(crate) use arithmetic::{Arithmetic, BasisCall, Function, Operator};
use unicode_width::UnicodeWidthStr;

use crate::{Error, ErrorKind, Result, basis::Bases};

/// Where something stands in the formula's text, in bytes.
pub(crate) type Span = Range<usize>;

/// A parsed formula, such as `log(price) ~ area * district + poly(age, 2)`.
#[derive(Debug, Clone)]
pub struct Formula {
    text: String,
    pub(crate) response: Option<Quantity>,
    pub(crate) terms: Terms,
    learns: bool,
    bases: Bases,
}

/// The right-hand side: an expression over sets of terms.
#[derive(Debug, Clone)]
pub(crate) enum Terms {
    /// `1` or `0`.
    Intercept(bool),
    Dot,
    Variable(Variable),
    /// Each part is added (true) or removed (false).
    Sum(Vec<(bool, Terms)>),
    /// `a * b`
    Cross(Vec<Terms>),
    /// `a:b`
    Interact(Vec<Terms>),
    /// A power of one numeric term, or the crossings of several.
    Power {
        base: Box<Terms>,
        exponent: f64,
        span: Span,
    },
}

impl Terms {
    /// Whether it has only `1` and `0`, so that a product with it would silently have no terms.
    fn is_number(&self) -> bool {
        match self {
            Self::Sum(parts) => parts.iter().all(|(_, part)| part.is_number()),
            other => matches!(other, Self::Intercept(_)),
        }
    }
}

/// One ingredient of a term.
#[derive(Debug, Clone)]
pub(crate) enum Variable {
    /// A column of either kind, or arithmetic.
    Plain(Quantity),
    /// A text column is a factor without being declared one.
    Factor { of: Quantity, reference: Option<String>, is_declared: bool },
    /// `None` among the inputs stands for `.`.
    Poly { of: Vec<Option<Quantity>>, degree: usize, span: Span },
}

/// Arithmetic, with the name that its coefficient gets.
#[derive(Debug, Clone)]
pub(crate) struct Quantity {
    pub value: Arithmetic,
    pub label: String,
}

impl Formula {
    /// Parses `text`. The error underlines the mistake.
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_with(text, &Bases::default())
    }

    /// The same, with basis functions of one's own.
    pub fn parse_with(text: &str, bases: &Bases) -> Result<Self> {
        parser::parse(text, bases)
    }

    /// Whether a function in it must see the data before it can be computed.
    pub fn learns(&self) -> bool {
        self.learns
    }

    /// The names in `text` that could be columns, or `None` if it has a `.`, which could be any.
    pub fn names_in(text: &str) -> Result<Option<Vec<String>>> {
        let tokens = token::split(text)?;
        let name = |pair: &[(token::Token<'_>, Span)]| match (&pair[0].0, &pair[1].0) {
            (token::Token::Symbol("."), _) => Some(None),
            (_, token::Token::Symbol("(" | "=")) => None,
            (token::Token::Name(name), _) => Some(Some((*name).to_owned())),
            _ => None,
        };
        Ok(tokens.windows(2).filter_map(name).collect())
    }

    /// `text` with `value` in place of each `name`, or `None` if it has no such name.
    pub(crate) fn substitute(text: &str, name: &str, value: i64) -> Result<Option<String>> {
        let tokens = token::split(text)?;
        let is_value = |pair: &&[(token::Token<'_>, Span)]| {
            text[pair[0].1.clone()] == *name && !matches!(pair[1].0, token::Token::Symbol("=" | "("))
        };
        let pairs: Vec<_> = tokens.windows(2).filter(is_value).collect();
        let mut text = text.to_owned();
        for pair in pairs.iter().rev() {
            // -1^2 would be -(1^2).
            let needs_brackets = value < 0 && pair[1].0 == token::Token::Symbol("^");
            text.replace_range(
                pair[0].1.clone(),
                &if needs_brackets { format!("({value})") } else { value.to_string() },
            );
        }
        Ok((!pairs.is_empty()).then_some(text))
    }

    /// A formula with the terms of all `formulas`, which have the response of the first.
    pub(crate) fn union(formulas: &[Self], intercept: bool) -> Result<Self> {
        let sides = |formula: &'_ Self| -> Result<(String, String)> {
            let (_, tilde) = token::split(&formula.text)?
                .into_iter()
                .find(|(token, _)| *token == token::Token::Symbol("~"))
                .expect("it was parsed");
            Ok((formula.text[..tilde.start].to_owned(), format!("({})", &formula.text[tilde.end..])))
        };
        let (responses, terms): (Vec<String>, Vec<String>) = formulas.iter().map(sides).collect::<Result<_>>()?;
        Self::parse_with(&format!("{}~{}+{}", responses[0], terms.join("+"), u8::from(intercept)), &formulas[0].bases)
    }

    /// Whether its response is the same arithmetic as that of `other`, however it is spelled.
    pub(crate) fn has_response_of(&self, other: &Self) -> bool {
        let key = |formula: &Self| {
            formula.response.as_ref().map(|response| response.value.key(&mut |name, _| Ok::<_, ()>(name.to_owned())))
        };
        key(self) == key(other)
    }

    /// The name of the response, unless the formula begins with `~`.
    pub fn response(&self) -> Option<&str> {
        self.response.as_ref().map(|response| response.label.as_str())
    }

    /// Fails unless the formula has a response.
    pub fn require_response(&self) -> Result<()> {
        let message = "a fit needs a response before `~`, as in `y ~ x`";
        self.response.as_ref().map(drop).ok_or_else(|| underlined(ErrorKind::Usage, &self.text, &(0..0), message))
    }

    pub(crate) fn label(&self, span: &Span) -> String {
        label(&self.text, span)
    }

    /// An error about the part of this formula at `span` that only the data could reveal.
    pub(crate) fn mismatch(&self, span: &Span, message: &str) -> Error {
        underlined(ErrorKind::Data, &self.text, span, message)
    }
}

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}

/// The part of a formula at `span`, as a coefficient's name.
fn label(text: &str, span: &Span) -> String {
    text[span.clone()].replace('`', "")
}

/// `message`, then the formula around `span` with that part underlined.
fn underlined(kind: ErrorKind, text: &str, span: &Span, message: &str) -> Error {
    const AROUND: usize = 50;
    if span.end > text.len() {
        return Error::new(kind, message);
    }
    let flat = |letter: char| if letter.is_control() { ' ' } else { letter };
    let start = text[..span.start].char_indices().rev().nth(AROUND).map_or(0, |(at, _)| at);
    let before: String = text[start..span.start].chars().map(flat).collect();
    let fault: String = text[span.clone()].chars().take(AROUND).map(flat).collect();
    let shown: String = text[span.start..].chars().take(2 * AROUND).map(flat).collect();
    let marks = format!("{}{}", " ".repeat(before.width()), "^".repeat(fault.width().max(1)));
    Error::new(kind, format!("{message}\n    {before}{shown}\n    {marks}"))
}

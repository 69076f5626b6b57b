//! Formulas as syntax. Nothing here knows any data.

mod arithmetic;
mod calls;
mod parser;
mod token;

use std::{fmt, ops::Range, str::FromStr};

pub(crate) use arithmetic::{Arithmetic, Function, Operator};
use unicode_width::UnicodeWidthStr;

use crate::{Error, ErrorKind, Result};

/// Where something stands in the formula's text, in bytes.
pub(crate) type Span = Range<usize>;

/// A parsed formula, such as `log(price) ~ area * district + poly(age, 2)`.
#[derive(Debug, Clone)]
pub struct Formula {
    text: String,
    pub(crate) response: Option<Quantity>,
    pub(crate) terms: Terms,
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
        let (response, terms) = parser::parse(text)?;
        Ok(Self { text: text.to_owned(), response, terms })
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

//! The functions that a formula may call, and their arguments.

use super::{Arithmetic, Function, Span, Variable, parser::Parser, token::Token};
use crate::{Result, limits, words};

/// Functions that make a term of their own, and so cannot stand inside arithmetic.
const TERM_FUNCTIONS: [&str; 4] = ["factor", "C", "as.factor", "poly"];

impl Parser<'_> {
    /// A name, with its arguments if it has any.
    pub fn variable(&mut self) -> Result<Variable> {
        let start = self.span().start;
        match *self.peek() {
            Token::Name(name) if self.then_sees("(") && TERM_FUNCTIONS.contains(&name) => {
                self.advance();
                self.bracketed(|parser| if name == "poly" { parser.poly(start) } else { parser.factor() })
            }
            _ => self.labelled(Self::operand).map(Variable::Plain),
        }
    }

    /// The bracketed argument of the arithmetic function `name`.
    pub fn function(&mut self, name: &str, span: &Span) -> Result<Arithmetic> {
        if name == "I" {
            return self.bracketed(|parser| parser.arithmetic(0));
        }
        if let Some(function) = Function::named(name) {
            return Ok(Arithmetic::Call(function, Box::new(self.bracketed(|parser| parser.arithmetic(0))?)));
        }
        let known = || Function::names().chain(TERM_FUNCTIONS).chain(["I"]);
        let message = match words::nearest(name.strip_prefix("np.").unwrap_or(name), known()) {
            _ if TERM_FUNCTIONS.contains(&name) => {
                format!("`{name}` makes a term of its own, and cannot stand inside arithmetic")
            }
            Some(nearest) => format!("there is no function `{name}`; did you mean `{nearest}`?"),
            None => {
                format!("there is no function `{name}`; the functions are {}", known().collect::<Vec<_>>().join(", "))
            }
        };
        Err(self.mistake(span, &message))
    }

    fn factor(&mut self) -> Result<Variable> {
        let of = self.quantity()?;
        if !self.eat(",") {
            return Ok(Variable::Factor { of, reference: None, is_declared: true });
        }
        if !self.keyword("ref") {
            return Err(self.unexpected("`ref=\"level\"`"));
        }
        let reference = match *self.peek() {
            Token::Text(level) => {
                self.advance();
                level.to_owned()
            }
            _ => self.number("a level in quotes")?.to_string(),
        };
        Ok(Variable::Factor { of, reference: Some(reference), is_declared: true })
    }

    fn poly(&mut self, start: usize) -> Result<Variable> {
        let mut of = Vec::new();
        let at_degree = |parser: &Self| {
            let is_last = parser.then_sees(")") || parser.then_sees(",");
            parser.then_sees("=") || parser.sees("-") || (is_last && matches!(parser.peek(), Token::Number(_)))
        };
        while of.is_empty() || !at_degree(self) {
            of.push(if self.eat(".") { None } else { Some(self.quantity()?) });
            if !self.eat(",") {
                return Err(self.unexpected("a comma and the degree, as in `poly(x, 3)`,"));
            }
        }
        self.keyword("degree");
        let degree = self.whole_number("the degree", 0, limits::DEGREE)?;
        if self.eat(",") {
            if !(self.keyword("raw") && matches!(self.peek(), Token::Name("TRUE" | "T" | "True" | "true"))) {
                return Err(
                    self.mistake(&self.span(), "`poly` gives plain powers, so only `raw=TRUE` may follow the degree")
                );
            }
            self.advance();
        }
        Ok(Variable::Poly { of, degree, span: self.since(start) })
    }

    fn whole_number(&mut self, what: &str, least: usize, most: usize) -> Result<usize> {
        let start = self.span().start;
        let number = self.number(what)?;
        if number.fract() != 0.0 || number < least as f64 || number > most as f64 {
            return Err(self.mistake(&self.since(start), &format!("{what} is a whole number from {least} to {most}")));
        }
        Ok(number as usize)
    }

    /// Takes `name =` if it comes next.
    fn keyword(&mut self, name: &str) -> bool {
        let seen = *self.peek() == Token::Name(name) && self.then_sees("=");
        if seen {
            self.advance();
            self.advance();
        }
        seen
    }
}

//! The functions that a formula may call, and their arguments.

use super::{Arithmetic, BasisCall, Function, Quantity, Span, Variable, parser::Parser, token::Token};
use crate::{
    Result,
    basis::{Arguments, Basis, Needs},
    limits, words,
};

/// Functions that make a term of their own, and so cannot stand inside arithmetic.
const TERM_FUNCTIONS: [&str; 4] = ["factor", "C", "as.factor", "poly"];

impl Parser<'_> {
    /// A name, with its arguments if it has any.
    pub fn variable(&mut self) -> Result<Variable> {
        let start = self.span().start;
        match *self.peek() {
            Token::Name(name) if self.then_sees("(") && TERM_FUNCTIONS.contains(&name) => {
                self.advance();
                if name != "poly" {
                    return self.bracketed(Self::factor);
                }
                let (of, degree) = self.bracketed(Self::poly)?;
                Ok(Variable::Poly { of, degree, span: self.since(start) })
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
        if let Some(basis) = self.bases.iter().find(|basis| basis.name() == name).cloned() {
            let (of, arguments) = self.bracketed(|parser| Ok((parser.arithmetic(0)?, parser.arguments(&*basis)?)))?;
            let span = self.since(span.start);
            let needs = basis.needs(&arguments).map_err(|why| self.mistake(&span, &format!("in `{name}`, {why}")))?;
            self.learns |= needs != Needs::Nothing;
            return Ok(Arithmetic::Basis(Box::new(BasisCall {
                basis,
                of,
                arguments,
                needs,
                label: self.label(&span),
                span,
            })));
        }
        let known = || {
            Function::names()
                .map(|name| -> &str { name })
                .chain(TERM_FUNCTIONS)
                .chain(["I"])
                .chain(self.bases.iter().map(|basis| basis.name()))
        };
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

    /// What follows the column in a call of `basis`, by position or by name.
    fn arguments(&mut self, basis: &dyn Basis) -> Result<Arguments> {
        let mut given: Vec<Option<Vec<f64>>> = vec![None; basis.parameters().len()];
        while self.eat(",") {
            let span = self.span();
            let place = if self.then_sees("=") {
                basis.parameters().iter().position(|name| self.keyword(name))
            } else {
                given.iter().position(Option::is_none)
            };
            let Some(place) = place.filter(|&place| given[place].is_none()) else {
                let takes =
                    if given.is_empty() { "nothing".into() } else { words::names(basis.parameters()) + ", once each" };
                return Err(self.mistake(&span, &format!("after its column, `{}` takes {takes}", basis.name())));
            };
            given[place] = Some(self.numbers()?);
        }
        Ok(Arguments(
            basis
                .parameters()
                .iter()
                .zip(given)
                .filter_map(|(&name, numbers)| Some((name.to_owned(), numbers?)))
                .collect(),
        ))
    }

    /// One number, or `c(1, 2, 3)`.
    fn numbers(&mut self) -> Result<Vec<f64>> {
        if *self.peek() != Token::Name("c") {
            return Ok(vec![self.number("a number")?]);
        }
        self.advance();
        self.bracketed(|parser| {
            let mut numbers = vec![parser.number("a number")?];
            while parser.eat(",") {
                numbers.push(parser.number("a number")?);
            }
            Ok(numbers)
        })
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

    /// The inputs and the degree.
    fn poly(&mut self) -> Result<(Vec<Option<Quantity>>, usize)> {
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
        let degree = self.degree()?;
        if self.eat(",") {
            if !(self.keyword("raw") && matches!(self.peek(), Token::Name("TRUE" | "T" | "True" | "true"))) {
                return Err(
                    self.mistake(&self.span(), "`poly` gives plain powers, so only `raw=TRUE` may follow the degree")
                );
            }
            self.advance();
        }
        Ok((of, degree))
    }

    fn degree(&mut self) -> Result<usize> {
        let start = self.span().start;
        let (number, most) = (self.number("the degree")?, limits::DEGREE);
        if number.fract() != 0.0 || !(0.0..=most as f64).contains(&number) {
            return Err(self.mistake(&self.since(start), &format!("the degree is a whole number from 0 to {most}")));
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

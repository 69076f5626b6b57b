//! The grammar. As in R, the same signs mean sets of terms on the right of `~`, and arithmetic
//! on its left and inside functions.

use super::{
    Arithmetic, Formula, Operator, Quantity, Span, Terms,
    token::{self, Token},
    underlined,
};
use crate::{Error, ErrorKind, Result, basis::Bases, limits};

pub fn parse(text: &str, bases: &Bases) -> Result<Formula> {
    let mut parser =
        Parser { text, bases, learns: false, tokens: token::split(text)?, next: 0, depth: 0, operators: 0 };
    if !parser.tokens.iter().any(|(token, _)| *token == Token::Symbol("~")) {
        return Err(
            parser.mistake(&(0..text.len()), "a formula has `~` between the response and the terms, as in `y ~ x`")
        );
    }
    let response = if parser.sees("~") { None } else { Some(parser.quantity()?) };
    parser.expect("~")?;
    let terms = parser.sum()?;
    if *parser.peek() != Token::End {
        return Err(parser.unexpected("`+`, `-`, `:` or `*`"));
    }
    Ok(Formula { text: text.to_owned(), response, terms, learns: parser.learns, bases: bases.clone() })
}

pub struct Parser<'a> {
    text: &'a str,
    pub bases: &'a Bases,
    pub learns: bool,
    tokens: Vec<(Token<'a>, Span)>,
    next: usize,
    depth: usize,
    /// How many operators the current quantity has; each adds a level to its tree.
    operators: usize,
}

impl<'a> Parser<'a> {
    fn sum(&mut self) -> Result<Terms> {
        let mut parts = Vec::new();
        loop {
            let removes = self.eat("-");
            if !removes && !self.eat("+") && !parts.is_empty() {
                return Ok(Terms::Sum(parts));
            }
            let removes = removes != self.eat("-");
            parts.push((
                !removes,
                self.chain("*", Terms::Cross, |parser| parser.chain(":", Terms::Interact, Self::power))?,
            ));
        }
    }

    fn chain(
        &mut self,
        sign: &str,
        join: fn(Vec<Terms>) -> Terms,
        part: fn(&mut Self) -> Result<Terms>,
    ) -> Result<Terms> {
        let mut parts = Vec::new();
        loop {
            let start = self.span().start;
            let terms = part(self)?;
            if parts.is_empty() && !self.sees(sign) {
                return Ok(terms);
            }
            if terms.is_number() {
                return Err(self.stray_number(start));
            }
            parts.push(terms);
            if !self.eat(sign) {
                return Ok(join(parts));
            }
        }
    }

    fn power(&mut self) -> Result<Terms> {
        let start = self.span().start;
        let base = self.term()?;
        if !self.eat("^") {
            return Ok(base);
        }
        let exponent = self.number("an exponent")?;
        if base.is_number() {
            return Err(self.stray_number(start));
        }
        Ok(Terms::Power { base: Box::new(base), exponent, span: self.since(start) })
    }

    fn term(&mut self) -> Result<Terms> {
        let start = self.span().start;
        match *self.peek() {
            Token::Name(_) => self.variable().map(Terms::Variable),
            Token::Number(number) => {
                self.advance();
                if number == 0.0 || number == 1.0 {
                    Ok(Terms::Intercept(number == 1.0))
                } else {
                    Err(self.stray_number(start))
                }
            }
            Token::Symbol(".") => {
                self.advance();
                Ok(Terms::Dot)
            }
            Token::Symbol("(") => self.bracketed(Self::sum),
            _ => Err(self.unexpected("a term")),
        }
    }

    fn stray_number(&self, start: usize) -> Error {
        self.mistake(&self.since(start), "a number is not a term; arithmetic goes inside `I()`, as in `I(2 * x)`")
    }

    /// Arithmetic, labelled as the user wrote it.
    pub fn quantity(&mut self) -> Result<Quantity> {
        self.labelled(|parser| parser.arithmetic(0))
    }

    pub fn labelled(&mut self, parse: impl FnOnce(&mut Self) -> Result<Arithmetic>) -> Result<Quantity> {
        let first = self.next;
        self.operators = 0;
        let value = parse(self)?;
        let mut tokens = &self.tokens[first..self.next];
        if let [(Token::Name("I"), _), (Token::Symbol("("), _), inside @ .., (Token::Symbol(")"), _)] = tokens
            && Self::is_balanced(inside)
        {
            tokens = inside;
        }
        let span = tokens[0].1.start..tokens[tokens.len() - 1].1.end;
        Ok(Quantity { value, label: self.label(&span) })
    }

    /// Whether no bracket closes before it opens, as one does inside `I(a) + log(b)`.
    fn is_balanced(tokens: &[(Token<'_>, Span)]) -> bool {
        let depth = tokens.iter().try_fold(0_usize, |depth, (token, _)| match token {
            Token::Symbol("(") => Some(depth + 1),
            Token::Symbol(")") => depth.checked_sub(1),
            _ => Some(depth),
        });
        depth == Some(0)
    }

    pub fn label(&self, span: &Span) -> String {
        super::label(self.text, span)
    }

    /// Arithmetic whose operators all bind more tightly than `floor`.
    pub fn arithmetic(&mut self, floor: u8) -> Result<Arithmetic> {
        let mut left = self.operand()?;
        while let Token::Symbol(symbol) = *self.peek()
            && let Some((operator, strength)) = Operator::from_symbol(symbol).filter(|&(_, strength)| strength > floor)
        {
            self.operators += 1;
            if self.operators > limits::FORMULA_OPERATORS {
                let message = format!("one expression can have at most {} operators", limits::FORMULA_OPERATORS);
                return Err(self.mistake(&self.span(), &message));
            }
            self.advance();
            // Powers group to the right.
            let right = self.nested(|parser| parser.arithmetic(strength - u8::from(operator == Operator::Power)))?;
            left = Arithmetic::binary(operator, left, right);
        }
        Ok(left)
    }

    pub fn operand(&mut self) -> Result<Arithmetic> {
        let span = self.span();
        match *self.peek() {
            Token::Number(number) => {
                self.advance();
                Ok(Arithmetic::Number(number))
            }
            Token::Name(name) => {
                self.advance();
                if self.sees("(") {
                    self.function(name, &span)
                } else {
                    Ok(Arithmetic::Column { name: name.to_owned(), span })
                }
            }
            // Only a power binds more tightly than a sign: -x^2 is -(x^2).
            Token::Symbol("-") => {
                self.advance();
                Ok(match self.nested(|parser| parser.arithmetic(3))? {
                    Arithmetic::Number(number) => Arithmetic::Number(-number),
                    value => Arithmetic::binary(Operator::Subtract, Arithmetic::Number(0.0), value),
                })
            }
            Token::Symbol("(") => self.bracketed(|parser| parser.arithmetic(0)),
            _ => Err(self.unexpected("a column or a number")),
        }
    }

    /// A literal number, with or without a sign.
    pub fn number(&mut self, what: &str) -> Result<f64> {
        if self.sees("(") {
            return self.bracketed(|parser| parser.number(what));
        }
        let sign = if self.eat("-") { -1.0 } else { 1.0 };
        let Token::Number(number) = *self.peek() else { return Err(self.unexpected(what)) };
        self.advance();
        Ok(sign * number)
    }

    pub fn bracketed<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let opening = self.span();
        self.expect("(")?;
        let inside = self.nested(inside)?;
        if *self.peek() == Token::End {
            return Err(self.mistake(&opening, "this bracket is never closed"));
        }
        self.expect(")")?;
        Ok(inside)
    }

    fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        if self.depth > limits::FORMULA_DEPTH {
            return Err(
                self.mistake(&self.span(), &format!("a formula can nest at most {} deep", limits::FORMULA_DEPTH))
            );
        }
        let inside = inside(self);
        self.depth -= 1;
        inside
    }

    pub fn peek(&self) -> &Token<'a> {
        &self.tokens[self.next].0
    }

    /// Whether the token after the next is `symbol`.
    pub fn then_sees(&self, symbol: &str) -> bool {
        matches!(self.tokens.get(self.next + 1), Some((Token::Symbol(second), _)) if *second == symbol)
    }

    pub fn span(&self) -> Span {
        self.tokens[self.next].1.clone()
    }

    /// From `start` to the end of the last token taken.
    pub fn since(&self, start: usize) -> Span {
        start..self.tokens[self.next - 1].1.end
    }

    pub fn advance(&mut self) {
        self.next = (self.next + 1).min(self.tokens.len() - 1);
    }

    pub fn sees(&self, symbol: &str) -> bool {
        matches!(self.peek(), Token::Symbol(next) if *next == symbol)
    }

    pub fn eat(&mut self, symbol: &str) -> bool {
        let seen = self.sees(symbol);
        if seen {
            self.advance();
        }
        seen
    }

    pub fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.unexpected(&format!("`{symbol}`"))) }
    }

    pub fn unexpected(&self, wanted: &str) -> Error {
        let after_name = self.next > 0 && matches!(self.tokens[self.next - 1].0, Token::Name(_));
        let hint = match self.peek() {
            Token::End => ", but the formula ends",
            Token::Symbol("/") if self.next > 0 => "; write a ratio as `I(a/b)`, or nesting as `a + a:b`",
            Token::Symbol("<" | "<=" | ">" | ">=" | "==" | "!=") => "; a comparison goes inside `I()`",
            Token::Name(_) | Token::Number(_) if after_name => "; a name with spaces needs `backticks`",
            Token::Text(_) if matches!(self.tokens[self.next.saturating_sub(1)].0, Token::Symbol("==" | "!=")) => {
                "; text cannot be compared, but a column of text gets a coefficient for each level"
            }
            Token::Text(_) => "; names are quoted with `backticks`",
            _ => "",
        };
        self.mistake(&self.span(), &format!("expected {wanted} here{hint}"))
    }

    pub fn mistake(&self, span: &Span, message: &str) -> Error {
        underlined(ErrorKind::Usage, self.text, span, message)
    }
}

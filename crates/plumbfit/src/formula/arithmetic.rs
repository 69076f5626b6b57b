//! Arithmetic on columns: the response, and what stands inside `I()` and functions.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Span;
use crate::basis::{Arguments, Basis, Needs};

#[derive(Debug, Clone)]
pub enum Arithmetic {
    Number(f64),
    Column { name: String, span: Span },
    Binary(Operator, Box<Arithmetic>, Box<Arithmetic>),
    Call(Function, Box<Arithmetic>),
    Basis(Box<BasisCall>),
}

/// A call of a basis function.
#[derive(Debug, Clone)]
pub struct BasisCall {
    pub basis: Arc<dyn Basis>,
    pub of: Arithmetic,
    pub arguments: Arguments,
    pub needs: Needs,
    pub label: String,
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    Unequal,
}

impl Operator {
    /// The operator spelled `symbol`, and how tightly it binds.
    pub fn from_symbol(symbol: &str) -> Option<(Self, u8)> {
        Some(match symbol {
            "<" => (Self::Less, 1),
            "<=" => (Self::LessOrEqual, 1),
            ">" => (Self::Greater, 1),
            ">=" => (Self::GreaterOrEqual, 1),
            "==" => (Self::Equal, 1),
            "!=" => (Self::Unequal, 1),
            "+" => (Self::Add, 2),
            "-" => (Self::Subtract, 2),
            "*" => (Self::Multiply, 3),
            "/" => (Self::Divide, 3),
            "^" => (Self::Power, 4),
            _ => return None,
        })
    }
}

/// A function of one number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Function(usize);

type Definition = (&'static str, fn(f64) -> f64);

const FUNCTIONS: [Definition; 9] = [
    ("log", f64::ln),
    ("log2", f64::log2),
    ("log10", f64::log10),
    ("log1p", f64::ln_1p),
    ("exp", f64::exp),
    ("sqrt", f64::sqrt),
    ("abs", f64::abs),
    ("sin", f64::sin),
    ("cos", f64::cos),
];

impl Function {
    pub fn names() -> impl Iterator<Item = &'static str> {
        FUNCTIONS.iter().map(|&(name, _)| name)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::names().position(|known| known == name).map(Self)
    }

    pub fn name(self) -> &'static str {
        FUNCTIONS[self.0].0
    }

    pub fn implementation(self) -> fn(f64) -> f64 {
        FUNCTIONS[self.0].1
    }
}

impl Arithmetic {
    pub fn binary(operator: Operator, left: Self, right: Self) -> Self {
        Self::Binary(operator, Box::new(left), Box::new(right))
    }

    /// Postfix text that is equal for equal arithmetic, given a name for each column.
    pub fn key<E>(&self, column: &mut impl FnMut(&str, &Span) -> Result<String, E>) -> Result<String, E> {
        Ok(match self {
            Self::Number(number) => format!("{number:?}"),
            Self::Column { name, span } => column(name, span)?,
            Self::Binary(operator, left, right) => format!("{} {} {operator:?}", left.key(column)?, right.key(column)?),
            Self::Basis(call) => format!("{} {:?} {:?}", call.of.key(column)?, call.arguments, call.basis),
            Self::Call(function, argument) => format!("{} {function:?}", argument.key(column)?),
        })
    }
}

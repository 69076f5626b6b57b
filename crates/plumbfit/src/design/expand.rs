//! From a formula's set algebra to its list of terms, in R's order.

use std::collections::BTreeSet;

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use crate::{
    Formula, Result,
    formula::{Arithmetic, Operator, Quantity, Span, Terms, Variable},
    limits,
    source::{Kind, Schema},
};

/// A term is the sorted indices of its variables, which are numbered as they first appear.
type TermSet = IndexSet<Vec<usize>, RandomState>;

pub struct Expansion {
    /// A text column is a `Factor` here, and `poly` has no `.` left.
    pub variables: Vec<Variable>,
    pub terms: Vec<Vec<usize>>,
    pub intercept: bool,
    /// The positions of the formula's columns.
    pub mentioned: BTreeSet<usize>,
}

/// Expands `formula`. The columns `reserved` by options are, like the response's, no part of `.`.
pub fn expand(formula: &Formula, schema: &Schema, reserved: &BTreeSet<usize>) -> Result<Expansion> {
    let mut expander = Expander {
        formula,
        schema,
        variables: IndexMap::default(),
        intercept: true,
        mentioned: BTreeSet::new(),
        reserved: BTreeSet::new(),
    };
    let response = formula.response.as_ref().map(|response| expander.key(&response.value)).transpose()?;
    expander.reserved = &expander.mentioned | reserved;
    let mut terms: Vec<Vec<usize>> = expander.terms(&formula.terms, true)?.into_iter().collect();
    terms.sort_by_key(Vec::len);
    if response.and_then(|key| expander.variables.get_index_of(&key)).is_some_and(|same| terms.contains(&vec![same])) {
        return Err(
            formula.mismatch(&UNWRITTEN, "the response also stands among the terms, where it would explain itself")
        );
    }
    Ok(Expansion {
        variables: expander.variables.into_values().collect(),
        terms,
        intercept: expander.intercept,
        mentioned: expander.mentioned,
    })
}

struct Expander<'a> {
    formula: &'a Formula,
    schema: &'a Schema,
    /// By a key that is equal for the same variable, however it is spelled.
    variables: IndexMap<String, Variable, RandomState>,
    intercept: bool,
    mentioned: BTreeSet<usize>,
    reserved: BTreeSet<usize>,
}

/// The span of what the user did not write out, which errors do not underline.
const UNWRITTEN: Span = usize::MAX..usize::MAX;

impl Expander<'_> {
    /// `added` is false on the right of an odd number of minus signs.
    fn terms(&mut self, terms: &Terms, added: bool) -> Result<TermSet> {
        let mut set = TermSet::default();
        match terms {
            Terms::Intercept(present) => self.intercept = *present == added,
            Terms::Dot => {
                for column in self.dot() {
                    set.insert(vec![self.intern(Variable::Plain(column))?]);
                }
            }
            Terms::Variable(variable) => set.extend([vec![self.intern(variable.clone())?]]),
            Terms::Sum(parts) => {
                for (adds, part) in parts {
                    let part = self.terms(part, added == *adds)?;
                    if *adds { set.extend(part) } else { set.retain(|term| !part.contains(term)) }
                }
            }
            Terms::Cross(parts) | Terms::Interact(parts) => {
                set = self.terms(&parts[0], added)?;
                for part in &parts[1..] {
                    let part = self.terms(part, added)?;
                    let products = self.products(&set, &part)?;
                    set = if matches!(terms, Terms::Cross(_)) {
                        set.into_iter().chain(part).chain(products).collect()
                    } else {
                        products
                    };
                }
            }
            Terms::Power { base, exponent, span } => set = self.power(base, *exponent, span, added)?,
        }
        self.check_size(set.len())?;
        Ok(set)
    }

    fn power(&mut self, written: &Terms, exponent: f64, span: &Span, added: bool) -> Result<TermSet> {
        let known = self.variables.len();
        let base = self.terms(written, added)?;
        if let (1, Some(term), false) = (base.len(), base.first(), matches!(written, Terms::Dot))
            && term.iter().all(|&variable| !matches!(self.variables[variable], Variable::Factor { .. }))
        {
            let factors = term.iter().map(|&variable| match &self.variables[variable] {
                Variable::Plain(quantity) => Ok(quantity.value.clone()),
                _ => Err(self
                    .formula
                    .mismatch(span, "a power applies to one column of numbers, and this term has several")),
            });
            let product = factors
                .reduce(|a, b| Ok(Arithmetic::binary(Operator::Multiply, a?, b?)))
                .expect("a term has a variable")?;
            let value = Arithmetic::binary(Operator::Power, product, Arithmetic::Number(exponent));
            // The base has not appeared on its own, so it must not claim a place in the order of names.
            self.variables.truncate(known);
            let label = self.formula.label(span).replace("**", "^");
            return Ok(TermSet::from_iter([vec![self.intern(Variable::Plain(Quantity { value, label }))?]]));
        }
        if exponent < 1.0 || exponent.fract() != 0.0 {
            return Err(self
                .formula
                .mismatch(span, "terms are crossed up to a whole degree of 1 or more; for arithmetic, use `I()`"));
        }
        let mut set = base.clone();
        for _ in 1..(exponent as usize).min(base.len()) {
            set = self.products(&base, &set)?;
        }
        Ok(set)
    }

    fn products(&self, left: &TermSet, right: &TermSet) -> Result<TermSet> {
        let mut set = TermSet::default();
        for a in left {
            set.extend(right.iter().map(|b| a.iter().chain(b).copied().collect::<BTreeSet<_>>().into_iter().collect()));
            self.check_size(set.len())?;
        }
        Ok(set)
    }

    fn check_size(&self, terms: usize) -> Result<()> {
        if terms > limits::TERMS {
            return Err(self.formula.mismatch(
                &UNWRITTEN,
                &format!("the formula expands to more than {} terms. Cross fewer of them.", limits::TERMS),
            ));
        }
        Ok(())
    }

    fn dot(&self) -> Vec<Quantity> {
        let columns = self.schema.columns().iter().enumerate();
        columns
            .filter(|(position, column)| !column.name.is_empty() && !self.reserved.contains(position))
            .map(|(_, column)| Quantity {
                value: Arithmetic::Column { name: column.name.clone(), span: UNWRITTEN },
                label: column.name.clone(),
            })
            .collect()
    }

    fn intern(&mut self, variable: Variable) -> Result<usize> {
        let (key, variable) = match variable {
            Variable::Plain(of) => {
                let key = self.key(&of.value)?;
                let kind = match &of.value {
                    Arithmetic::Column { name, .. } => self.schema.columns()[self.schema.find(name)?].kind,
                    _ => Kind::Number,
                };
                if kind.is_numeric() {
                    (key, Variable::Plain(of))
                } else {
                    (
                        format!("{key} factor"),
                        Variable::Factor { of, reference: None, is_declared: kind == Kind::Category },
                    )
                }
            }
            Variable::Factor { ref of, .. } => (format!("{} factor", self.key(&of.value)?), variable),
            Variable::Poly { of, degree, span } => {
                let of: Vec<Quantity> =
                    of.into_iter().flat_map(|input| input.map_or_else(|| self.dot(), |input| vec![input])).collect();
                let keys = of.iter().map(|input| self.key(&input.value)).collect::<Result<Vec<_>>>()?;
                (
                    format!("{keys:?} poly {degree}"),
                    Variable::Poly { of: of.into_iter().map(Some).collect(), degree, span },
                )
            }
        };
        // `. + C(town, ref="b")` names one factor twice, and means the reference level.
        let says_more = |known: &Variable| {
            matches!(
                (known, &variable),
                (Variable::Factor { reference: None, .. }, Variable::Factor { is_declared: true, .. })
            )
        };
        Ok(match self.variables.get_full(&key) {
            Some((index, _, known)) if !says_more(known) => index,
            _ => self.variables.insert_full(key, variable).0,
        })
    }

    fn key(&mut self, value: &Arithmetic) -> Result<String> {
        value.key(&mut |name, span| {
            let position = self.schema.find(name).map_err(|error| self.formula.mismatch(span, &error.to_string()))?;
            self.mentioned.insert(position);
            Ok(format!("#{position}"))
        })
    }
}

//! Builds a [`Design`] from a formula's terms.

use std::collections::BTreeSet;

use super::{
    Design, Factor, Family, Numeric, Origin, Piece, Roles, Term, Value,
    expand::{Expansion, expand},
    learned::{Learned, Lesson},
    program::{Program, Step},
};
use crate::{
    Error, Formula, OnMissing, Options, Result,
    basis::{Instance, Needs, Values},
    formula::{Arithmetic, BasisCall, Operator, Quantity, Span, Variable},
    limits,
    source::{Kind, Schema},
};

/// The design, which is whole only if no lessons come with it.
pub fn formula(
    formula: &Formula,
    schema: &Schema,
    options: &Options,
    learned: &Learned,
    roles: Roles,
) -> Result<(Design, Vec<Lesson>)> {
    let find = |option: &str, name: &Option<String>| {
        name.as_ref().map(|name| schema.find(name).map_err(|error| error.at(option))).transpose()
    };
    let (weights, frequency, folds, cluster) = (
        find("--weights", &options.weights)?,
        find("--frequency", &options.frequency)?,
        find("--fold-column", &options.fold_column)?,
        find("--cluster", &options.cluster)?,
    );
    let keys = options
        .by
        .iter()
        .map(|name| schema.find(name).map_err(|error| error.at("--by")))
        .collect::<Result<Vec<_>>>()?;
    let reserved: BTreeSet<usize> =
        [weights, frequency, folds, cluster].into_iter().flatten().chain(keys.clone()).collect();
    let expansion = expand(formula, schema, &reserved)?;

    let design = Design { fills: options.on_missing == OnMissing::Fill, ..Design::empty(expansion.intercept) };
    let mut binder = Binder {
        formula,
        schema,
        learned,
        fills: design.fills,
        design,
        bound: vec![None; expansion.variables.len()],
        lessons: Vec::new(),
        unlearned: 0,
    };
    (binder.design.columns, binder.design.reserved) = (expansion.mentioned.union(&reserved))
        .map(|position| (schema.columns()[*position].clone(), !expansion.mentioned.contains(position)))
        .unzip();
    for index in 0..expansion.terms.len() {
        let known = binder.design.inputs().len();
        binder.term(&expansion, index)?;
        binder.indicate_missing(known);
    }
    binder.design.predictor_inputs = binder.design.inputs().len();
    binder.design.predictor_labels = binder.design.labels.len();
    binder.fills = false;
    let response = formula.response.as_ref().filter(|_| roles.response);
    if let Some(response) = response.filter(|_| options.method.classifies()) {
        binder.classes(response)?;
    } else if let Some(response) = response {
        let response = binder.numeric(response)?;
        binder.design.required = binder.design.program.sources(response.value);
        binder.design.dense.push(response);
        binder.design.responses = 1;
    }
    let mut design = binder.design;
    design.weights = weights.filter(|_| roles.weights).map(|position| design.column(schema, position));
    design.frequency = frequency.filter(|_| roles.frequency).map(|position| design.column(schema, position));
    design.required.extend(design.weight_inputs());
    design.keys.start = design.labels.len();
    design.labels.extend(keys.iter().filter(|_| roles.keys).map(|&position| schema.columns()[position].clone()));
    design.keys.end = design.labels.len();
    let mut label = |position: Option<usize>| {
        design.labels.push(schema.columns()[position.filter(|_| roles.training)?].clone());
        Some(design.labels.len() - 1)
    };
    (design.cluster, design.fold_column) = (label(cluster), label(folds));
    Ok((design, binder.lessons))
}

impl Design {
    pub fn empty(intercept: bool) -> Self {
        let (columns, terms, factors, labels, groupings, families, dense) = Default::default();
        Self {
            columns,
            program: Program::default(),
            intercept,
            terms,
            factors,
            labels,
            groupings,
            families,
            dense,
            responses: 0,
            classes: None,
            is_reweighted: false,
            predictor_labels: 0,
            predictor_inputs: 0,
            weights: None,
            frequency: None,
            keys: 0..0,
            spellings: Default::default(),
            sorts_groups: true,
            cluster: None,
            tells_clusters: false,
            fold_column: None,
            reserved: Vec::new(),
            fills: false,
            required: Vec::new(),
        }
    }

    pub(super) fn weight_inputs(&self) -> Vec<usize> {
        self.weights
            .iter()
            .chain(&self.frequency)
            .filter_map(|weights| if let Value::Input(index) = weights.value { Some(index) } else { None })
            .collect()
    }

    pub(super) fn column(&mut self, schema: &Schema, position: usize) -> Numeric {
        let column = &schema.columns()[position];
        Numeric { label: column.name.clone(), value: self.program.input(position, column) }
    }
}

/// What a variable became.
#[derive(Clone)]
enum Bound {
    Numbers { label: String, columns: Vec<Numeric> },
    Factor(usize),
}

struct Binder<'a> {
    formula: &'a Formula,
    schema: &'a Schema,
    design: Design,
    bound: Vec<Option<Bound>>,
    learned: &'a Learned,
    /// Whether columns are being bound as predictors whose gaps are filled.
    fills: bool,
    lessons: Vec<Lesson>,
    /// How many calls so far were bound to a stand-in, for want of what they must learn.
    unlearned: usize,
}

impl Binder<'_> {
    fn term(&mut self, expansion: &Expansion, index: usize) -> Result<()> {
        let (mut pieces, mut factors, mut labels) = (Vec::new(), Vec::new(), Vec::new());
        let mut products: Vec<Option<Numeric>> = vec![None];
        for &variable in &expansion.terms[index] {
            if self.bound[variable].is_none() {
                self.bound[variable] = Some(self.variable(&expansion.variables[variable])?);
            }
            match self.bound[variable].clone().expect("it was just bound") {
                Bound::Factor(factor) => {
                    // Without an intercept, the first factor of all stands in for it.
                    let is_first = !self.design.intercept && factors.is_empty() && self.design.families.is_empty();
                    pieces.push(Piece::Factor {
                        index: factor,
                        contrasts: !is_first && margin_is_present(&expansion.terms, index, variable),
                    });
                    factors.push(factor);
                    labels.push(self.design.factors[factor].label.clone());
                }
                Bound::Numbers { label, columns } => {
                    self.check_room(products.len().saturating_mul(columns.len()), &label)?;
                    let pairs = columns.iter().flat_map(|column| products.iter().map(move |earlier| (earlier, column)));
                    products = pairs.map(|(earlier, column)| Some(self.product(earlier.as_ref(), column))).collect();
                    pieces.push(Piece::Numbers(columns.into_iter().map(|column| column.label).collect()));
                    labels.push(label);
                }
            }
        }
        let design = &mut self.design;
        if factors.is_empty() {
            design.dense.extend(products.into_iter().flatten());
        } else {
            let grouping = design.groupings.iter().position(|known| *known == factors).unwrap_or_else(|| {
                design.groupings.push(factors);
                design.groupings.len() - 1
            });
            design.families.extend(products.into_iter().map(|multiplier| Family { grouping, multiplier }));
        }
        design.terms.push(Term { label: labels.join(":"), variables: expansion.terms[index].clone(), pieces });
        Ok(())
    }

    fn classes(&mut self, response: &Quantity) -> Result<()> {
        self.variable(&Variable::Factor { of: response.clone(), reference: None, is_declared: true })?;
        let (factor, design) = (self.design.factors.len() - 1, &mut self.design);
        if let Origin::Computed(value) = design.factors[factor].origin {
            design.required = design.program.sources(value);
        }
        design.classes = Some(design.groupings.len());
        design.groupings.push(vec![factor]);
        Ok(())
    }

    fn check_room(&self, columns: usize, label: &str) -> Result<()> {
        if columns.saturating_add(self.design.dense.len() + self.design.families.len()) > limits::TERMS {
            return Err(Error::data(format!(
                "with `{label}`, the formula makes more than {} columns. Lower a degree, or cross fewer terms.",
                limits::TERMS
            )));
        }
        Ok(())
    }

    fn product(&mut self, left: Option<&Numeric>, right: &Numeric) -> Numeric {
        match left {
            None => right.clone(),
            Some(left) => Numeric {
                label: format!("{}:{}", left.label, right.label),
                value: self.design.program.multiply(left.value, right.value),
            },
        }
    }

    fn variable(&mut self, variable: &Variable) -> Result<Bound> {
        Ok(match variable {
            Variable::Plain(Quantity { value: Arithmetic::Basis(call), label }) => {
                Bound::Numbers { label: label.clone(), columns: self.basis(call)? }
            }
            Variable::Plain(quantity) => {
                Bound::Numbers { label: quantity.label.clone(), columns: vec![self.numeric(quantity)?] }
            }
            Variable::Poly { of, degree, span } => {
                let label = self.formula.label(span);
                let inputs: Vec<&Quantity> = of.iter().flatten().collect();
                let count =
                    (1..=*degree).fold(1.0, |count, power| count * (inputs.len() + power) as f64 / power as f64);
                self.check_room(count as usize - 1, &label)?;
                Bound::Numbers { label, columns: self.monomials(&inputs, *degree)? }
            }
            Variable::Factor { of, reference, is_declared } => {
                let origin = if let Arithmetic::Column { name, .. } = &of.value {
                    self.design.labels.push(self.schema.columns()[self.schema.find(name)?].clone());
                    Origin::Column(self.design.labels.len() - 1)
                } else {
                    Origin::Computed(self.value(&of.value)?)
                };
                self.design.factors.push(Factor {
                    label: of.label.clone(),
                    reference: reference.as_ref().or(self.learned.references.get(&of.label)).cloned(),
                    is_declared: *is_declared,
                    origin,
                });
                Bound::Factor(self.design.factors.len() - 1)
            }
        })
    }

    /// Every product of `inputs` up to `degree`: a, b, a^2, a:b, b^2, ...
    fn monomials(&mut self, inputs: &[&Quantity], degree: usize) -> Result<Vec<Numeric>> {
        let values = inputs.iter().map(|input| self.value(&input.value)).collect::<Result<Vec<_>>>()?;
        // A monomial is the sorted list of the inputs that it multiplies.
        let mut layer: Vec<(Vec<usize>, Option<Value>)> = vec![(Vec::new(), None)];
        let mut columns = Vec::new();
        for _ in 0..degree {
            for (indices, product) in std::mem::take(&mut layer) {
                for (next, &factor) in values.iter().enumerate().skip(indices.last().copied().unwrap_or(0)) {
                    let indices = [&indices[..], &[next]].concat();
                    let value = product.map_or(factor, |product| self.design.program.multiply(product, factor));
                    let powers: Vec<String> =
                        indices.chunk_by(PartialEq::eq).map(|run| power_label(inputs[run[0]], run.len())).collect();
                    columns.push(Numeric { label: powers.join(":"), value });
                    layer.push((indices, Some(value)));
                }
            }
        }
        Ok(columns)
    }

    fn numeric(&mut self, quantity: &Quantity) -> Result<Numeric> {
        Ok(Numeric { label: quantity.label.clone(), value: self.value(&quantity.value)? })
    }

    fn value(&mut self, arithmetic: &Arithmetic) -> Result<Value> {
        let step = match arithmetic {
            Arithmetic::Number(number) => Step::Constant(number.to_bits()),
            Arithmetic::Column { name, span } => return self.input(name, span),
            Arithmetic::Basis(call) => {
                let [column] = &self.basis(call)?[..] else {
                    return Err(self
                        .formula
                        .mismatch(&call.span, "this makes several columns, and arithmetic needs one"));
                };
                return Ok(column.value);
            }
            Arithmetic::Call(function, argument) => Step::Call(*function, self.value(argument)?),
            Arithmetic::Binary(operator, left, right) => {
                let left = self.value(left)?;
                if let (Operator::Power, Arithmetic::Number(exponent)) = (operator, &**right) {
                    return Ok(self.design.program.power(left, *exponent));
                }
                Step::Binary(*operator, left, self.value(right)?)
            }
        };
        Ok(self.design.program.step(step))
    }

    fn input(&mut self, name: &str, span: &Span) -> Result<Value> {
        let position = self.schema.find(name)?;
        if self.schema.columns()[position].kind == Kind::Text {
            let message = format!(
                "numbers are needed here, but column `{name}` holds text. If that text marks missing values, name it with --missing."
            );
            return Err(self.formula.mismatch(span, &message));
        }
        let value = self.design.column(self.schema, position).value;
        let fill = self.learned.fills.get(&self.schema.columns()[position].name).filter(|_| self.fills);
        Ok(fill.map_or(value, |(mean, _)| self.design.program.step(Step::Fill(value, mean.to_bits()))))
    }

    /// Adds a term `x[missing]` for each input from `first` on that had gaps in training.
    fn indicate_missing(&mut self, first: usize) {
        for input in first..self.design.inputs().len() {
            let name = &self.design.inputs()[input].name;
            if self.fills && self.learned.fills.get(name).is_some_and(|&(_, had_gaps)| had_gaps) {
                let label = format!("{name}[missing]");
                let (variables, pieces) = (vec![self.bound.len() + input], vec![Piece::Numbers(vec![label.clone()])]);
                self.design.terms.push(Term { label: label.clone(), variables, pieces });
                self.design
                    .dense
                    .push(Numeric { label, value: self.design.program.step(Step::IsMissing(Value::Input(input))) });
            }
        }
    }

    fn basis(&mut self, call: &BasisCall) -> Result<Vec<Numeric>> {
        let before = self.unlearned;
        let argument = self.value(&call.of)?;
        let learned = match (call.needs, self.learned.bases.get(&call.label)) {
            (Needs::Nothing, _) => call
                .basis
                .learn(&call.arguments, &Values::default())
                .map_err(|why| self.formula.mismatch(&call.span, &why))?,
            (_, Some(learned)) => learned.clone(),
            (_, None) => {
                if self.unlearned == before {
                    self.lessons.push(Lesson { call: call.clone(), argument });
                }
                self.unlearned += 1;
                return Ok(vec![Numeric { label: call.label.clone(), value: argument }]);
            }
        };
        let expansion = call.basis.expansion(&learned).filter(|expansion| expansion.columns <= limits::BASIS_COLUMNS);
        let expansion = expansion.ok_or_else(|| {
            self.formula.mismatch(&call.span, "what this function learned does not make a basis of a valid size")
        })?;
        let is_numbered = expansion.is_numbered;
        let name = |(value, number): (Value, usize)| Numeric {
            label: if is_numbered { format!("{}[{number}]", call.label) } else { call.label.clone() },
            value,
        };
        let instance = Instance { expansion, basis: call.basis.name().to_owned(), learned };
        Ok(self.design.program.expand(&call.label, instance, argument).into_iter().zip(1..).map(name).collect())
    }
}

fn power_label(base: &Quantity, exponent: usize) -> String {
    match (exponent, &base.value) {
        (1, _) => base.label.clone(),
        (_, Arithmetic::Binary(..)) => format!("({})^{exponent}", base.label),
        _ => format!("{}^{exponent}", base.label),
    }
}

/// R's rule: a factor is coded by contrasts if the rest of its term is empty or lies within an earlier term.
fn margin_is_present(terms: &[Vec<usize>], index: usize, variable: usize) -> bool {
    let rest: BTreeSet<usize> = terms[index].iter().copied().filter(|&other| other != variable).collect();
    rest.is_empty() || terms[..index].iter().any(|earlier| rest.iter().all(|other| earlier.contains(other)))
}

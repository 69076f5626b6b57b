//! A design's arithmetic, as a list of steps over whole columns.
//!
//! Sums, products, quotients and whole powers are kept in double-double: rounding x¹⁰ to `f64`
//! would alone cost half the digits of a polynomial's coefficients.

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use crate::{
    basis::{Expansion, Instance},
    double::{Double, Doubles, Slice},
    formula::{Function, Operator},
    kernel,
    source::{Column, Kind, Numbers},
};

/// A column of numbers: one that is read, or the result of a step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Value {
    Input(usize),
    Step(usize),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Step {
    /// The bits of an `f64`.
    Constant(u64),
    Binary(Operator, Value, Value),
    Call(Function, Value),
    /// The value, or where it is missing the `f64` with these bits.
    Fill(Value, u64),
    IsMissing(Value),
    /// One column of one of the program's expansions. A call's columns are consecutive steps.
    Basis {
        expansion: usize,
        of: Value,
        column: usize,
    },
}

impl Step {
    fn operands(&self) -> Vec<Value> {
        match *self {
            Self::Constant(_) => vec![],
            Self::Binary(_, a, b) => vec![a, b],
            Self::Call(_, a) | Self::Fill(a, _) | Self::IsMissing(a) | Self::Basis { of: a, .. } => vec![a],
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Program {
    inputs: Vec<Column>,
    /// Each input's position in the table.
    positions: IndexSet<usize, RandomState>,
    /// Each step stands once, with whether it comes from `f32` data.
    steps: IndexMap<Step, bool, RandomState>,
    /// By the text of the call.
    expansions: IndexMap<String, Instance, RandomState>,
}

impl Program {
    pub fn inputs(&self) -> &[Column] {
        &self.inputs
    }

    /// How many columns of numbers it holds for each row, counting a step's two parts.
    pub fn width(&self) -> usize {
        self.inputs.len() + 2 * self.steps.len()
    }

    /// Adds an input that no step reads, unless it has one of that name.
    pub fn require(&mut self, column: &Column) {
        if self.inputs.iter().all(|input| input.name != column.name) {
            self.input(usize::MAX - self.inputs.len(), column);
        }
    }

    pub fn input(&mut self, position: usize, column: &Column) -> Value {
        let (index, is_new) = self.positions.insert_full(position);
        if is_new {
            self.inputs.push(column.clone());
        }
        Value::Input(index)
    }

    pub fn step(&mut self, step: Step) -> Value {
        let is_square = matches!(step, Step::Binary(Operator::Multiply, a, b) if a == b);
        let is_single = !is_square && step.operands().into_iter().any(|operand| self.is_single(operand));
        Value::Step(self.steps.insert_full(step, is_single).0)
    }

    pub fn constant(&mut self, number: f64) -> Value {
        self.step(Step::Constant(number.to_bits()))
    }

    pub fn multiply(&mut self, a: Value, b: Value) -> Value {
        self.step(Step::Binary(Operator::Multiply, a, b))
    }

    pub fn power(&mut self, base: Value, exponent: f64) -> Value {
        if exponent.fract() != 0.0 || exponent == 0.0 || exponent.abs() > 1024.0 {
            let exponent = self.constant(exponent);
            self.step(Step::Binary(Operator::Power, base, exponent))
        } else if exponent < 0.0 {
            let (one, power) = (self.constant(1.0), self.power(base, -exponent));
            self.step(Step::Binary(Operator::Divide, one, power))
        } else if exponent == 1.0 {
            base
        } else {
            let half = self.power(base, (exponent / 2.0).floor());
            let square = self.multiply(half, half);
            if exponent % 2.0 == 0.0 { square } else { self.multiply(square, base) }
        }
    }

    pub fn expand(&mut self, label: &str, instance: Instance, of: Value) -> Vec<Value> {
        let columns = instance.expansion.columns;
        let expansion = self.expansions.insert_full(label.to_owned(), instance).0;
        (0..columns).map(|column| self.step(Step::Basis { expansion, of, column })).collect()
    }

    /// Copies into `target` what it takes to compute `value`. `copied` holds what is there already.
    pub fn copy_into(&self, target: &mut Self, value: Value, copied: &mut foldhash::HashMap<Value, Value>) -> Value {
        if let Some(&copy) = copied.get(&value) {
            return copy;
        }
        let mut copy = |target: &mut Self, operand| self.copy_into(target, operand, copied);
        let result = match value {
            Value::Input(index) => target.input(self.positions[index], &self.inputs[index]),
            Value::Step(index) => {
                let step = match *self.steps.get_index(index).expect("a step of this program").0 {
                    Step::Constant(bits) => Step::Constant(bits),
                    Step::Binary(operator, a, b) => Step::Binary(operator, copy(target, a), copy(target, b)),
                    Step::Call(function, a) => Step::Call(function, copy(target, a)),
                    Step::Fill(a, bits) => Step::Fill(copy(target, a), bits),
                    Step::IsMissing(a) => Step::IsMissing(copy(target, a)),
                    Step::Basis { expansion, of, column } => {
                        let ((label, expansion), of) = (
                            self.expansions.get_index(expansion).expect("an expansion of this program"),
                            copy(target, of),
                        );
                        return target.expand(label, expansion.clone(), of)[column];
                    }
                };
                target.step(step)
            }
        };
        *copied.entry(value).or_insert(result)
    }

    pub fn calls(&self, label: &str) -> bool {
        self.expansions.contains_key(label)
    }

    pub fn is_indicator(&self, value: Value) -> bool {
        matches!(value, Value::Step(index) if matches!(self.steps.get_index(index), Some((Step::IsMissing(_), _))))
    }

    /// Whether `value` has the rounding of `f32`. A column and its powers are rounded alike, so it does not count for them.
    pub fn is_single(&self, value: Value) -> bool {
        match value {
            Value::Input(index) => {
                self.inputs[index].kind == Kind::Single
                    && !self.steps.contains_key(&Step::Binary(Operator::Multiply, value, value))
            }
            Value::Step(index) => self.steps[index],
        }
    }

    /// The inputs that `value` is computed from.
    pub fn sources(&self, value: Value) -> Vec<usize> {
        let mut reached: IndexSet<Value> = IndexSet::from([value]);
        let mut next = 0;
        while let Some(&value) = reached.get_index(next) {
            if let Value::Step(index) = value {
                reached.extend(self.steps.get_index(index).expect("a step of this program").0.operands());
            }
            next += 1;
        }
        reached
            .into_iter()
            .filter_map(|value| if let Value::Input(index) = value { Some(index) } else { None })
            .collect()
    }

    /// Computes every step for the first `rows` of `inputs`.
    pub fn run(&self, inputs: &Numbers, results: &mut Results, rows: usize) {
        for (index, step) in self.steps.keys().enumerate() {
            if let Step::Basis { expansion, of, column: 0 } = *step {
                results.expand(
                    index,
                    &self.expansions[expansion].expansion,
                    &results.get(inputs, of, rows).to_owned().hi,
                );
            }
            let mut target = std::mem::take(&mut results.steps[index]);
            let read = |value| results.get(inputs, value, rows);
            match *step {
                Step::Basis { .. } => {}
                Step::Fill(of, bits) => {
                    target.hi.iter_mut().zip(read(of).hi).for_each(|(target, &value)| {
                        *target = if value.is_nan() { f64::from_bits(bits) } else { value }
                    })
                }
                Step::IsMissing(of) => target
                    .hi
                    .iter_mut()
                    .zip(read(of).hi)
                    .for_each(|(target, value)| *target = f64::from(value.is_nan())),
                Step::Constant(bits) => target.hi[..rows].fill(f64::from_bits(bits)),
                Step::Binary(Operator::Multiply, a, b) => kernel::multiply(target.slice_mut(0, rows), read(a), read(b)),
                Step::Binary(operator, a, b) => {
                    let (a, b) = (read(a), read(b));
                    (0..rows).for_each(|row| target.set(row, apply(operator, a.get(row), b.get(row))));
                }
                Step::Call(function, argument) => {
                    let function = function.implementation();
                    target.hi.iter_mut().zip(read(argument).hi).for_each(|(target, &value)| *target = function(value));
                }
            }
            results.steps[index] = target;
        }
    }
}

#[inline(always)]
fn apply(operator: Operator, a: Double, b: Double) -> Double {
    // A comparison with a missing value is missing too.
    let truth =
        |holds: bool| Double::from(if a.0.is_nan() || b.0.is_nan() { f64::NAN } else { f64::from(u8::from(holds)) });
    match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide if b.0 == 0.0 => Double::from(a.0 / b.0),
        Operator::Divide => a / b,
        Operator::Power => Double::from(a.0.powf(b.0)) * truth(true),
        Operator::Less => truth(a.0 < b.0),
        Operator::LessOrEqual => truth(a.0 <= b.0),
        Operator::Greater => truth(a.0 > b.0),
        Operator::GreaterOrEqual => truth(a.0 >= b.0),
        Operator::Equal => truth(a.0 == b.0),
        Operator::Unequal => truth(a.0 != b.0),
    }
}

/// Room for the results of a program's steps on one block.
pub struct Results {
    steps: Vec<Doubles>,
    /// The low parts of every input.
    zeros: Vec<f64>,
}

impl Results {
    pub fn new(program: &Program, rows: usize) -> Self {
        Self { steps: vec![Doubles::zeros(rows); program.steps.len()], zeros: vec![0.0; rows] }
    }

    /// Fills the steps from `first` on with the columns of `expansion`.
    fn expand(&mut self, first: usize, expansion: &Expansion, values: &[f64]) {
        let mut columns = vec![0.0; expansion.columns];
        for (row, &value) in values.iter().enumerate() {
            if value.is_finite() {
                (expansion.evaluate)(value, &mut columns)
            } else {
                columns.fill(f64::NAN)
            }
            self.steps[first..].iter_mut().zip(&columns).for_each(|(step, &column)| step.hi[row] = column);
        }
    }

    #[inline]
    pub fn get<'a>(&'a self, inputs: &'a Numbers, value: Value, rows: usize) -> Slice<'a> {
        match value {
            Value::Input(index) => Slice { hi: inputs.column(index, rows), lo: &self.zeros[..rows] },
            Value::Step(index) => self.steps[index].slice(0, rows),
        }
    }
}

//! Basis functions: one column of numbers in, several out.
//!
//! What a basis learns from the training data is a list of numbers, which is saved with the model.
//! So a row's columns never depend on the rows around it.
//!
//! ```
//! use plumbfit::{Control, Formula, Model, Options, basis::*, source::Table};
//!
//! /// `hinge(x)` is x, and how far x lies above its median.
//! struct Hinge;
//!
//! impl Basis for Hinge {
//!     fn name(&self) -> &str {
//!         "hinge"
//!     }
//!
//!     fn needs(&self, _: &Arguments) -> Result<Needs, String> {
//!         Ok(Needs::Quantiles)
//!     }
//!
//!     fn learn(&self, _: &Arguments, values: &Values) -> Result<Vec<f64>, String> {
//!         Ok(vec![values.quantile(0.5)])
//!     }
//!
//!     fn expansion(&self, learned: &[f64]) -> Option<Expansion> {
//!         let &[median] = learned else { return None };
//!         Some(Expansion::new(2, move |x, columns| columns.copy_from_slice(&[x, (x - median).max(0.0)])))
//!     }
//! }
//!
//! let bases = Bases::default().with(Hinge);
//! let table = Table::new().numbers("x", &[1.0, 2.0, 3.0, 4.0, 5.0]).numbers("y", &[1.0, 1.0, 1.0, 4.0, 7.0]);
//! let model = Model::fit(&Formula::parse_with("y ~ hinge(x)", &bases)?, &table, &Options::default(), Control::default())?;
//!
//! let model = Model::from_json_with(model.to_json().as_bytes(), &bases)?;
//! assert_eq!(model.report().coefficient("hinge(x)[2]").unwrap().estimate, Some(3.0));
//! # Ok::<(), plumbfit::Error>(())
//! ```

mod fourier;
mod rbf;
mod scale;
mod spline;
mod values;

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

pub(crate) use values::Gatherer;
pub use values::Values;

/// A function that a formula can call as `name(x, arguments...)`.
pub trait Basis: Send + Sync {
    /// What formulas call it.
    fn name(&self) -> &str;

    /// The names of the arguments after the column, in order.
    fn parameters(&self) -> &[&str] {
        &[]
    }

    /// Checks the arguments, and says what it must know of the data. The error is for the user.
    fn needs(&self, arguments: &Arguments) -> Result<Needs, String>;

    /// All that [`Self::expansion`] will need.
    fn learn(&self, arguments: &Arguments, values: &Values) -> Result<Vec<f64>, String>;

    /// The function itself, unless `learned` comes from a damaged file.
    fn expansion(&self, learned: &[f64]) -> Option<Expansion>;
}

/// What a basis must know of its column. Anything at all costs a pass over that column.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Needs {
    /// Its arguments are enough.
    Nothing,
    /// The mean, standard deviation and range.
    Moments,
    /// Those, and quantiles.
    Quantiles,
}

/// The arguments of one call, in the order of [`Basis::parameters`]. Each is a list, as `c(1, 2)` is.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Arguments(pub(crate) Vec<(String, Vec<f64>)>);

impl Arguments {
    /// The numbers given for `name`, if any were.
    pub fn list(&self, name: &str) -> Option<&[f64]> {
        self.0.iter().find(|(other, _)| other == name).map(|(_, numbers)| &numbers[..])
    }

    /// The positive number given for `name`, if any was.
    pub fn positive(&self, name: &str) -> Result<Option<f64>, String> {
        match self.list(name) {
            None => Ok(None),
            Some(&[number]) if number > 0.0 => Ok(Some(number)),
            Some(_) => Err(format!("`{name}` is one positive number")),
        }
    }

    /// The whole number from `least` to `most` given for `name`, if any was.
    pub fn whole(&self, name: &str, least: usize, most: usize) -> Result<Option<usize>, String> {
        match self.list(name) {
            None => Ok(None),
            Some(&[number]) if number.fract() == 0.0 && (least as f64..=most as f64).contains(&number) => {
                Ok(Some(number as usize))
            }
            Some(_) => Err(format!("`{name}` is a whole number from {least} to {most}")),
        }
    }
}

type Evaluate = dyn Fn(f64, &mut [f64]) + Send + Sync;

/// A basis that has learned what it needs.
#[derive(Clone)]
pub struct Expansion {
    pub(crate) columns: usize,
    /// Whether its columns' names end in `[1]`, `[2]`, ...
    pub(crate) is_numbered: bool,
    pub(crate) evaluate: Arc<Evaluate>,
}

impl Expansion {
    /// `evaluate` gets a finite number, and fills all of the `columns`.
    pub fn new(columns: usize, evaluate: impl Fn(f64, &mut [f64]) + Send + Sync + 'static) -> Self {
        Self { columns, is_numbered: true, evaluate: Arc::new(evaluate) }
    }

    /// One column, which is named as the call is.
    pub fn single(evaluate: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Self {
        Self { is_numbered: false, ..Self::new(1, move |x, columns| columns[0] = evaluate(x)) }
    }
}

/// An [`Expansion`] with what it was made from, which is how it is sent to another machine.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(into = "(String, Vec<f64>)", try_from = "(String, Vec<f64>)")]
pub(crate) struct Instance {
    pub expansion: Expansion,
    pub basis: String,
    pub learned: Vec<f64>,
}

impl From<Instance> for (String, Vec<f64>) {
    fn from(instance: Instance) -> Self {
        (instance.basis, instance.learned)
    }
}

impl TryFrom<(String, Vec<f64>)> for Instance {
    type Error = &'static str;

    fn try_from((basis, learned): (String, Vec<f64>)) -> Result<Self, Self::Error> {
        let expansion =
            Bases::default().iter().find(|known| known.name() == basis).and_then(|known| known.expansion(&learned));
        Ok(Self { expansion: expansion.ok_or("only the built-in bases run on other machines")?, basis, learned })
    }
}

impl fmt::Debug for Expansion {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Expansion({})", self.columns)
    }
}

impl fmt::Debug for dyn Basis {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

/// The basis functions that formulas may call. The default has `scale`, `ns`, `bs`, `rbf` and `fourier`.
#[derive(Debug, Clone)]
pub struct Bases(Vec<Arc<dyn Basis>>);

impl Default for Bases {
    fn default() -> Self {
        Self(Vec::new())
            .with(scale::Scale)
            .with(spline::Natural)
            .with(spline::Piecewise)
            .with(rbf::Radial)
            .with(fourier::Fourier)
    }
}

impl Bases {
    /// Adds `basis`, in place of any with its name.
    #[must_use]
    pub fn with(mut self, basis: impl Basis + 'static) -> Self {
        self.0.retain(|other| other.name() != basis.name());
        self.0.push(Arc::new(basis));
        self
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Arc<dyn Basis>> {
        self.0.iter()
    }
}

//! How a column spells its values.

use plumbfit::{
    source::{Column, Missing, decode},
    words,
};

use super::dates;
use super::numbers::{self, Formatted, Unit};
use crate::DateOrder;

/// How to turn a column's cells into numbers.
#[derive(Debug, Clone, PartialEq)]
pub enum Spelling {
    Number {
        point: char,
        is_grouped: bool,
        unit: Unit,
    },
    Boolean,
    Date(DateOrder),
    /// Two readings are possible. The text, which follows the column's name, says which and how to choose.
    Unclear(String),
}

pub fn boolean(cell: &[u8]) -> Option<f64> {
    [&b"false"[..], b"true"]
        .iter()
        .position(|word| word.eq_ignore_ascii_case(cell.trim_ascii()))
        .map(|truth| truth as f64)
}

/// Whether a cell is a number, a date, or true or false.
pub fn is_value(cell: &[u8]) -> bool {
    numbers::is_number(cell)
        || boolean(cell).is_some()
        || [DateOrder::DayFirst, DateOrder::MonthFirst].iter().any(|&order| dates::days(cell, order).is_some())
}

impl Spelling {
    /// The decimal mark, if the cells are bare numbers.
    pub fn bare_point(&self) -> Option<u8> {
        if let Self::Number { point, unit: Unit::None, .. } = *self { Some(point as u8) } else { None }
    }

    /// A cell's number, NaN if it is missing, or `None` if it is neither.
    pub fn read(&self, cell: &[u8], missing: &Missing) -> Option<f64> {
        if missing.matches(cell) {
            return Some(f64::NAN);
        }
        match *self {
            Self::Number { point, is_grouped, unit } => {
                let bare = if point == '.' || !cell.contains(&b'.') {
                    fast_float2::parse::<f64, _>(cell).ok().filter(|_| unit == Unit::None)
                } else {
                    None
                };
                let formatted = || {
                    Formatted::new(cell)
                        .filter(|cell| cell.unit == unit)?
                        .read(point)
                        .filter(|reading| is_grouped || !reading.is_grouped)
                };
                bare.filter(|number| !number.is_nan()).or_else(|| Some(formatted()?.value))
            }
            Self::Boolean => boolean(cell),
            Self::Date(order) => dates::days(cell, order),
            Self::Unclear(_) => None,
        }
    }

    /// With `--missing -999`, the cell `-999.0` is missing too.
    pub fn drop_sentinels(&self, numbers: &mut [f64], missing: &Missing) {
        for sentinel in missing.0.iter().filter_map(|text| self.read(text.trim().as_bytes(), &Missing(Vec::new()))) {
            numbers.iter_mut().filter(|number| **number == sentinel).for_each(|number| *number = f64::NAN);
        }
    }

    pub fn currency(&self) -> Option<char> {
        if let Self::Number { unit: Unit::Currency(currency), .. } = *self { Some(currency) } else { None }
    }

    pub fn conversion(&self) -> Option<&'static str> {
        match self {
            Self::Number { unit: Unit::Percent, .. } => Some(Column::PERCENTAGES),
            Self::Date(_) => Some(Column::DATES),
            _ => None,
        }
    }

    /// Why `cell` cannot be read, and what to do; it follows the column's name.
    pub fn complaint(&self, cell: &[u8], name: &str) -> String {
        let holds = match self {
            Self::Unclear(doubt) => return doubt.clone(),
            Self::Number { unit: Unit::Percent, .. } => "percentages".into(),
            Self::Number { unit: Unit::Currency(currency), .. } => format!("amounts in {currency}"),
            Self::Number { point: ',', .. } => "numbers with a decimal comma".into(),
            Self::Number { .. } => "numbers".to_owned(),
            Self::Boolean => "true and false".into(),
            Self::Date(_) => "dates".into(),
        };
        let (text, is_number) = (
            words::quoted(&decode(cell)),
            Formatted::new(cell).is_some_and(|cell| cell.unit == Unit::None) && numbers::is_number(cell),
        );
        let advice = match self {
            Self::Number { unit: Unit::None, .. } if is_number => {
                "Say what its marks mean with --decimal or --thousands.".into()
            }
            Self::Date(_) if is_value(cell) && !is_number => {
                "Spell all its dates alike, or give the order with --dates dmy or --dates mdy.".into()
            }
            _ if is_value(cell) => "Spell all its cells alike.".into(),
            _ => format!("Fix it, or pass --missing {text}. If the column holds levels, write `factor({name})`."),
        };
        format!("holds {holds}, but this cell is {text}. {advice}")
    }
}

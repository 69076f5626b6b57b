//! Numbers as people format them: `1.234,50 €`, `12.5%`, `($3,000)`.

use plumbfit::source::decode;

/// What stands beside a number's digits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Unit {
    #[default]
    None,
    Percent,
    Currency(char),
}

const CURRENCIES: [char; 9] = ['$', '€', '£', '¥', '₹', '₩', '₽', '₺', '₪'];

/// Marks between groups of digits that can be nothing else.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// A cell taken apart.
pub struct Formatted {
    is_negative: bool,
    pub unit: Unit,
    /// With its marks and exponent.
    pub digits: String,
}

/// How a cell reads under one decimal mark.
#[derive(Clone, Copy, PartialEq)]
pub struct Reading {
    pub value: f64,
    /// Whether it takes the other of `.` and `,` as a thousands mark.
    pub is_grouped: bool,
}

impl Formatted {
    pub fn new(cell: &[u8]) -> Option<Self> {
        let cell = decode(cell);
        let mut text = cell.trim();
        let in_brackets = text
            .strip_prefix('(')
            .and_then(|text| text.strip_suffix(')'))
            .inspect(|inside| text = inside.trim())
            .is_some();
        let (mut unit, mut minus, mut plus) = (Unit::None, false, false);
        while let Some(first) = text.chars().next() {
            match first {
                '-' | '−' if !minus && !plus => minus = true,
                '+' if !minus && !plus => plus = true,
                currency if unit == Unit::None && CURRENCIES.contains(&currency) => unit = Unit::Currency(currency),
                space if unit != Unit::None && space.is_whitespace() => {}
                _ => break,
            }
            text = &text[first.len_utf8()..];
        }
        if let Some(last) =
            text.chars().next_back().filter(|last| unit == Unit::None && (*last == '%' || CURRENCIES.contains(last)))
        {
            (unit, text) = (
                if last == '%' { Unit::Percent } else { Unit::Currency(last) },
                text[..text.len() - last.len_utf8()].trim_end(),
            );
        }
        // Brackets mean a loss in accounts, and a footnote anywhere else.
        let is_plausible = text.starts_with(|first: char| first.is_ascii_digit() || ".,".contains(first))
            && (!in_brackets || matches!(unit, Unit::Currency(_)) && !minus);
        is_plausible.then(|| Self { is_negative: minus || in_brackets, unit, digits: text.to_owned() })
    }

    /// The value with `point` as the decimal mark, if any groups of digits are well formed.
    pub fn read(&self, point: char) -> Option<Reading> {
        let mark = if point == '.' { ',' } else { '.' };
        let (whole, rest) = self.digits.split_at(self.digits.find([point, 'e', 'E']).unwrap_or(self.digits.len()));
        let groups: Vec<&str> = whole.split(|letter| letter == mark || SPACERS.contains(&letter)).collect();
        // Indian numbers group by two, except for the last three digits.
        let well_formed = match groups[..] {
            [first, ref middle @ .., last] => {
                (1..=3).contains(&first.len())
                    && !first.starts_with('0')
                    && last.len() == 3
                    && [2, 3].iter().any(|&len| middle.iter().all(|group| group.len() == len && first.len() <= len))
            }
            _ => true,
        };
        if !well_formed || rest.contains(mark) {
            return None;
        }
        let plain = groups.concat() + &rest.replacen(point, ".", 1);
        // Moving the point, where dividing would round twice.
        let value: f64 =
            if self.unit == Unit::Percent { fast_float2::parse(plain + "e-2") } else { fast_float2::parse(plain) }
                .ok()?;
        Some(Reading { value: if self.is_negative { -value } else { value }, is_grouped: whole.contains(mark) })
    }
}

/// Whether a cell is a number under either decimal mark.
pub fn is_number(cell: &[u8]) -> bool {
    fast_float2::parse::<f64, _>(cell).is_ok_and(f64::is_finite)
        || Formatted::new(cell).is_some_and(|cell| cell.read('.').or_else(|| cell.read(',')).is_some())
}

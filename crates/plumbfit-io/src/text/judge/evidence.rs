//! What a sample of a column's cells shows of its kind and its [`Spelling`].

use plumbfit::{
    source::{Kind, decode},
    words,
};

use crate::text::dialect::Dialect;
use crate::text::values::dates;
use crate::text::values::numbers::{Formatted, Unit};
use crate::text::values::spelling::{Spelling, boolean};
use crate::{DateOrder, ReadOptions};

/// What the sampled cells of a column were.
#[derive(Debug, Clone, Default)]
pub struct Evidence {
    numbers: usize,
    booleans: usize,
    dates: usize,
    others: usize,
    /// Those of the others that are one sign, such as the dash of an empty cell in accounts.
    placeholders: usize,
    /// Whole numbers with a leading zero, and numbers that are not bare digits.
    codes: usize,
    measures: usize,
    /// Numbers that read only with a decimal point, and only with a decimal comma.
    only_point: usize,
    only_comma: usize,
    /// Whether some number is grouped when read with a decimal point, and with a decimal comma.
    grouped: [bool; 2],
    /// A cell such as `1,200`, and one such as `1.200`, that read differently under each.
    two_way_comma: Option<String>,
    two_way_point: Option<String>,
    /// Whether such a cell with a point ends in 0, which a writer that drops `.000` from whole numbers would not keep.
    has_idle_zero: bool,
    has_whole_number: bool,
    unit: Option<Unit>,
    /// Dates that read only with the day first, and only with the month first; and one that reads both ways.
    only_day_first: usize,
    only_month_first: usize,
    two_way_date: Option<String>,
    /// A date such as `24-01-15`, and whether another date cannot begin with its year.
    short_date: Option<String>,
    rules_out_year_first: bool,
}

/// Adds a row's cells to the evidence of the `wanted` columns.
pub fn observe(
    evidence: &mut [Evidence],
    cells: impl Iterator<Item = impl AsRef<[u8]>>,
    options: &ReadOptions,
    wanted: impl Fn(usize) -> bool,
) {
    for (column, (evidence, cell)) in evidence.iter_mut().zip(cells).enumerate() {
        if wanted(column) && !options.missing.matches(cell.as_ref()) {
            evidence.observe(cell.as_ref().trim_ascii());
        }
    }
}

fn remember(first: &mut Option<String>, cell: &[u8]) {
    first.get_or_insert_with(|| decode(cell).into_owned());
}

impl Evidence {
    fn observe(&mut self, cell: &[u8]) {
        if cell.iter().all(u8::is_ascii_digit) {
            self.codes += usize::from(cell.len() > 1 && cell[0] == b'0');
            (self.numbers, self.has_whole_number, self.unit) = (self.numbers + 1, true, self.unit.or(Some(Unit::None)));
        } else if self.observe_number(cell) {
            (self.numbers, self.measures) = (self.numbers + 1, self.measures + 1);
        } else if boolean(cell).is_some() {
            self.booleans += 1;
        } else {
            let (day_first, month_first) =
                (dates::days(cell, DateOrder::DayFirst), dates::days(cell, DateOrder::MonthFirst));
            let year_first = dates::days(cell, DateOrder::YearFirst);
            if year_first.is_none() {
                self.rules_out_year_first |= day_first.or(month_first).is_some();
            } else if year_first != day_first && cell.get(2) == Some(&b'-') {
                remember(&mut self.short_date, cell);
            }
            match (day_first, month_first) {
                (None, None) if year_first.is_none() => {
                    self.placeholders +=
                        usize::from(["-", "–", "—", ".", "..", "?"].iter().any(|sign| sign.as_bytes() == cell));
                    return self.others += 1;
                }
                (Some(_), None) => self.only_day_first += 1,
                (None, Some(_)) => self.only_month_first += 1,
                _ if day_first != month_first => remember(&mut self.two_way_date, cell),
                _ => {}
            }
            self.dates += 1;
        }
    }

    fn observe_number(&mut self, cell: &[u8]) -> bool {
        // The usual case, spared the slow reading: one more plain number where the point is settled.
        if (self.only_point > 0 || !cell.contains(&b'.'))
            && fast_float2::parse::<f64, _>(cell).is_ok_and(|number| !number.is_nan())
        {
            self.only_point += usize::from(cell.contains(&b'.'));
            self.has_whole_number |= !cell.contains(&b'.');
            self.unit.get_or_insert(Unit::None);
            return true;
        }
        let Some(formatted) = Formatted::new(cell) else { return false };
        let readings = [formatted.read('.'), formatted.read(',')];
        match readings {
            [None, None] => return false,
            [Some(_), None] => self.only_point += 1,
            [None, Some(_)] => self.only_comma += 1,
            [Some(point), Some(comma)] if point.value == comma.value => self.has_whole_number = true,
            [Some(point), _] => {
                self.has_idle_zero |= formatted.digits.ends_with('0');
                remember(if point.is_grouped { &mut self.two_way_comma } else { &mut self.two_way_point }, cell);
            }
        }
        for (grouped, reading) in self.grouped.iter_mut().zip(readings) {
            *grouped |= reading.is_some_and(|reading| reading.is_grouped);
        }
        self.unit.get_or_insert(formatted.unit);
        true
    }

    pub fn has_cells(&self) -> bool {
        self.numbers + self.booleans + self.dates + self.others > 0
    }

    fn is_text(&self) -> bool {
        self.others - if self.measures > 0 { self.placeholders } else { 0 } > self.numbers + self.booleans + self.dates
    }

    fn is_numbers(&self) -> bool {
        !self.is_text() && self.numbers >= self.booleans.max(self.dates)
    }

    pub fn kind(&self) -> Kind {
        if self.is_text() {
            Kind::Text
        } else if self.codes > 0 && self.measures == 0 && self.is_numbers() {
            Kind::Category
        } else {
            Kind::Number
        }
    }

    fn point(&self) -> Option<char> {
        (self.only_point + self.only_comma > 0).then_some(if self.only_comma > self.only_point { ',' } else { '.' })
    }

    fn spelling(&self, file_point: Option<char>, usual_point: Option<char>, options: &ReadOptions) -> Spelling {
        if !self.is_text() && !self.is_numbers() {
            return if self.booleans > self.dates { Spelling::Boolean } else { self.date_spelling(options) };
        }
        // Other columns may be lists or days, so they alone cannot make the usual decimal mark a thousands mark.
        let is_contested = usual_point.is_some_and(|usual| {
            (if usual == '.' { &self.two_way_point } else { &self.two_way_comma }).is_some()
                && file_point.is_some_and(|point| point != usual)
        });
        let point = stated_point(options).or(self.point()).or(file_point.filter(|_| !is_contested));
        let doubts_points = options.doubts_points
            || is_contested
            || usual_point == Some(',')
            || self.has_whole_number && self.has_idle_zero;
        let two_way = self.two_way_comma.as_ref().or(self.two_way_point.as_ref().filter(|_| doubts_points));
        if let (None, Some(cell)) = (point, two_way) {
            let mark = if cell.contains(',') { ',' } else { '.' };
            return Spelling::Unclear(format!(
                "has {}, which could be either of two numbers. Pass --thousands {mark} or --decimal {mark} to say what the mark means.",
                words::quoted(cell)
            ));
        }
        let point = point.or(usual_point).unwrap_or('.');
        Spelling::Number {
            point,
            is_grouped: options.thousands.is_some() || self.grouped[usize::from(point == ',')],
            unit: self.unit.unwrap_or_default(),
        }
    }

    fn date_spelling(&self, options: &ReadOptions) -> Spelling {
        match (options.dates, &self.two_way_date) {
            (Some(order), _) => Spelling::Date(order),
            _ if self.short_date.is_some() && !self.rules_out_year_first => Spelling::Unclear(format!(
                "has dates such as {}, which could begin or end with the year. Pass --dates ymd, dmy or mdy.",
                words::quoted(self.short_date.as_deref().unwrap_or_default())
            )),
            _ if self.only_month_first > self.only_day_first => Spelling::Date(DateOrder::MonthFirst),
            (None, Some(cell)) if self.only_day_first == 0 => Spelling::Unclear(format!(
                "has dates such as {}, whose day and month cannot be told apart. Pass --dates dmy or --dates mdy.",
                words::quoted(cell)
            )),
            _ => Spelling::Date(DateOrder::DayFirst),
        }
    }
}

fn stated_point(options: &ReadOptions) -> Option<char> {
    options.decimal.or(match options.thousands {
        Some('.') => Some(','),
        Some(',') => Some('.'),
        _ => None,
    })
}

/// The decimal mark, if all the columns that show one agree.
fn file_point(evidence: &[Evidence]) -> Option<char> {
    let mut points = evidence.iter().filter(|column| column.is_numbers()).filter_map(Evidence::point);
    points.next().filter(|&first| points.all(|point| point == first))
}

pub fn decide(evidence: &[Evidence], usual_point: Option<char>, options: &ReadOptions) -> Vec<Spelling> {
    let file_point = file_point(evidence);
    evidence.iter().map(|column| column.spelling(file_point, usual_point, options)).collect()
}

/// The columns for which more cells could change the decision.
pub fn in_doubt(evidence: &[Evidence], dialect: &Dialect, options: &ReadOptions) -> Vec<bool> {
    let lacks_point = dialect.allows_commas()
        && stated_point(options).is_none()
        && evidence.iter().all(|column| column.point().is_none());
    let is_doubtful = |(column, spelling): (&Evidence, Spelling)| {
        !column.has_cells() || matches!(spelling, Spelling::Unclear(_)) || lacks_point && column.is_numbers()
    };
    evidence.iter().zip(decide(evidence, dialect.usual_point(), options)).map(is_doubtful).collect()
}

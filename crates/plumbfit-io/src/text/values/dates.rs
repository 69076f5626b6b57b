//! Dates and times, as days since 1970.

use chrono::{Month, NaiveDate};

use crate::DateOrder;

/// A date such as `2024-03-01`, `1/3/24`, `01.03.2024`, `1-Mar-2024` or `March 1, 2024`, with or
/// without a time and an offset; or a time such as `13:45:00` alone.
pub fn days(cell: &[u8], order: DateOrder) -> Option<f64> {
    let text = str::from_utf8(cell).ok()?.trim();
    let Some(colon) = text.find(':') else { return Some(day_number(text, order)?.into()) };
    let (date, time) = text.split_at(text[..colon].trim_end_matches(|letter: char| letter.is_ascii_digit()).len());
    let day = match date {
        // Without seconds, `12:30` could as well be minutes, or a score.
        "" if time.matches(':').count() == 2 => 0,
        _ => day_number(date.strip_suffix([' ', 'T'])?.trim_end_matches([' ', ',']), order)?,
    };
    Some((f64::from(day) * 86_400.0 + seconds(time)?) / 86_400.0)
}

fn number(digits: &str, lengths: std::ops::RangeInclusive<usize>) -> Option<u32> {
    (lengths.contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit()))
        .then(|| digits.parse().ok())?
}

fn day_number(text: &str, order: DateOrder) -> Option<i32> {
    let mut fields = text.split(['-', '/', '.', ' ', ',']).filter(|field| !field.is_empty());
    let (a, b, c, None) = (fields.next()?, fields.next()?, fields.next()?, fields.next()) else { return None };
    let is_name = |field: &str| field.starts_with(|first: char| first.is_ascii_alphabetic());
    let (year, month, day) = match order {
        _ if a.len() == 4 && !is_name(a) => (a, b, c),
        _ if is_name(b) => (c, b, a),
        _ if is_name(a) => (c, a, b),
        DateOrder::DayFirst => (c, b, a),
        DateOrder::MonthFirst => (c, a, b),
        DateOrder::YearFirst => (a, b, c),
    };
    // Three numbers are a date only with one mark between them, and `1.2.10` is a version.
    let marks = [a.len(), a.len() + b.len() + 1].map(|at| text.as_bytes()[at]);
    let is_version = marks[0] == b'.' && year.len() == 2 && a.len() + b.len() < 4;
    if !is_name(month)
        && (marks[0] != marks[1]
            || !b"-/.".contains(&marks[0])
            || is_version
            || text.len() != a.len() + b.len() + c.len() + 2)
    {
        return None;
    }
    // Two digits are 1969 to 2068, as in POSIX.
    let year =
        number(year, 4..=4).or_else(|| number(year, 2..=2).map(|year| year + if year < 69 { 2000 } else { 1900 }))?;
    let month = number(month, 1..=2).or_else(|| Some(month.parse::<Month>().ok()?.number_from_month()))?;
    Some(NaiveDate::from_ymd_opt(year as i32, month, number(day, 1..=2)?)?.to_epoch_days())
}

/// `13:45`, `1:45:10.5 PM` or `13:45:10+02:00`, as seconds after midnight in UTC.
fn seconds(time: &str) -> Option<f64> {
    let (clock, suffix) = time
        .split_at(time.find(|letter: char| !letter.is_ascii_digit() && !":.".contains(letter)).unwrap_or(time.len()));
    let mut fields = clock.splitn(3, ':');
    let (hour, minute) = (number(fields.next()?, 1..=2)?, number(fields.next()?, 2..=2)?);
    let second: f64 = fields.next().map_or(Ok(0.0), str::parse).ok()?;
    let (hour, offset) = match suffix.trim_start() {
        "" | "Z" | "UTC" | "GMT" => (hour, 0.0),
        "AM" | "am" if hour <= 12 => (hour % 12, 0.0),
        "PM" | "pm" if hour <= 12 => (hour % 12 + 12, 0.0),
        zone => {
            let digits = zone.strip_prefix(['+', '-'])?.replacen(':', "", 1);
            let (hours, minutes) = number(&digits, 4..=4)
                .map(|both| (both / 100, both % 100))
                .or_else(|| Some((number(&digits, 2..=2)?, 0)))?;
            (hour, f64::from(hours * 3600 + minutes * 60) * if zone.starts_with('-') { -1.0 } else { 1.0 })
        }
    };
    (hour <= 24 && minute < 60 && second < 61.0).then(|| f64::from(hour * 3600 + minute * 60) + second - offset)
}

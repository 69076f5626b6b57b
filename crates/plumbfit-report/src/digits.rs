//! Numbers, rounded for reading.

/// What stands for an undefined number.
const UNDEFINED: &str = "-";

/// `value` to so many significant digits, with an exponent only where it is very large or small.
pub fn significant(value: impl Into<Option<f64>>, digits: usize) -> String {
    let Some(value) = value.into() else { return UNDEFINED.into() };
    let scientific = format!("{value:.*e}", digits - 1);
    match scientific.split_once('e').and_then(|(_, exponent)| exponent.parse::<i32>().ok()) {
        _ if value == 0.0 => "0".into(),
        Some(exponent @ -4..=8) => format!("{value:.*}", (digits as i32 - 1 - exponent).max(0) as usize),
        _ => scientific,
    }
}

/// `value` to so many decimals, unless it is too large for that to make sense.
pub fn fixed(value: impl Into<Option<f64>>, decimals: usize) -> String {
    match value.into() {
        Some(value) if value.abs() < 1e9 => format!("{value:.decimals$}"),
        other => significant(other, 4),
    }
}

pub fn p_value(value: Option<f64>) -> String {
    match value {
        Some(p) if p < 1e-300 => "<1e-300".into(),
        Some(p) if p < 1e-3 => format!("{p:.1e}"),
        other => fixed(other, 3),
    }
}

/// 0.95 as `95%`.
pub fn percent(share: f64) -> String {
    format!("{}%", format!("{:.8}", 100.0 * share).trim_end_matches('0').trim_end_matches('.'))
}

/// `text`, cut to about `most` letters. The middle goes, since long names tend to differ at their ends.
pub fn shortened(text: &str, most: usize) -> String {
    let (head, tail) = (text.char_indices().nth(most / 2), text.char_indices().nth_back(most / 2 - 1));
    match head.zip(tail).filter(|_| text.chars().nth(most + 1).is_some()) {
        Some(((end, _), (start, _))) => format!("{}…{}", &text[..end], &text[start..]),
        None => text.to_owned(),
    }
}

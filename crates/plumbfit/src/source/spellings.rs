//! Truths and dates, which each format spells in its own way, as one level wherever they come from.

use std::{borrow::Cow, collections::BTreeMap};

use arrow_array::temporal_conversions::timestamp_us_to_datetime;
use serde::{Deserialize, Serialize};

use crate::words;

const MICROSECONDS: f64 = 86_400e6;

/// Days since 1970 as `2024-03-01`, or as `2024-03-01T12:30:00` if they are not whole.
pub fn date(days: f64) -> String {
    let text = timestamp_us_to_datetime((days * MICROSECONDS).round() as i64)
        .map_or_else(|| words::number(days), |time| format!("{time:?}"));
    text.strip_suffix("T00:00:00").unwrap_or(&text).to_owned()
}

/// The number that a truth or a date stands for, and any other level as it is.
pub fn meaning(level: &str) -> Cow<'_, str> {
    let truth = ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(level)).map(|truth| truth as f64);
    let days = || Some(arrow_cast::parse::string_to_timestamp_nanos(level).ok()? as f64 / (1e3 * MICROSECONDS));
    let number = truth.or_else(|| (level.as_bytes().get(4) == Some(&b'-')).then(days)?);
    number.map_or(Cow::Borrowed(level), |number| Cow::Owned(words::number(number)))
}

/// How a model spells a column's truths or dates.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Spellings {
    Numbers,
    /// By their [`meaning`].
    Words(BTreeMap<String, String>),
}

impl Spellings {
    /// If the `levels` are all numbers of a numeric column, or all truths or dates.
    pub fn of<'a>(mut levels: impl Iterator<Item = &'a String> + Clone, is_numeric: bool) -> Option<Self> {
        let is_word = |level: &str| matches!(meaning(level), Cow::Owned(_));
        let counts = |level: &&String| !level.is_empty() && *level != super::Labels::FILLER;
        if !is_word(levels.clone().find(counts)?) {
            return (is_numeric && levels.all(|level| !counts(&level) || level.parse::<f64>().is_ok()))
                .then_some(Self::Numbers);
        }
        let mut known = BTreeMap::new();
        for level in levels.filter(counts) {
            // A model that tells two spellings apart must go on doing so.
            (is_word(level) && known.insert(meaning(level).into_owned(), level.clone()).is_none()).then_some(())?;
        }
        for pair in [["false", "true"], ["False", "True"], ["FALSE", "TRUE"]] {
            if known.values().any(|level| pair.contains(&&**level)) {
                pair.into_iter().for_each(|word| _ = known.entry(meaning(word).into_owned()).or_insert(word.into()));
            }
        }
        Some(Self::Words(known))
    }

    pub fn respell<'a>(&'a self, level: &'a str) -> Cow<'a, str> {
        match self {
            Self::Numbers => meaning(level),
            Self::Words(known) => Cow::Borrowed(known.get(&*meaning(level)).map_or(level, String::as_str)),
        }
    }
}

//! The cells of a factor, as codes into the levels met so far.

use std::{borrow::Cow, sync::Arc};

use foldhash::{HashMap, fast::RandomState};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::{
    Kind,
    spellings::{self, Spellings},
};
use crate::words;

/// The spellings of a missing value. Letter case and padding are ignored, and an empty cell is always missing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Missing(pub Vec<String>);

impl Default for Missing {
    fn default() -> Self {
        Self(["NA", "N/A", "#N/A", "NaN", "null"].map(String::from).into())
    }
}

impl Missing {
    /// Whether `cell` is missing.
    pub fn matches(&self, cell: &[u8]) -> bool {
        let cell = cell.trim_ascii();
        cell.is_empty() || self.0.iter().any(|spelling| spelling.as_bytes().trim_ascii().eq_ignore_ascii_case(cell))
    }
}

/// A name or a cell as text: UTF-8 if it is valid as that, and otherwise Windows-1252.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0, Cow::Borrowed)
}

/// One factor's column of a [`Batch`](super::Batch). Codes hold from one batch of a part to the next.
pub struct Labels {
    /// One code for each row.
    pub codes: Vec<u32>,
    levels: IndexSet<String, RandomState>,
    short_spellings: HashMap<u128, u32>,
    long_spellings: HashMap<Vec<u8>, u32>,
    numbers: HashMap<u64, u32>,
    integers: HashMap<i64, u32>,
    /// One more than the code of each small one, or zero.
    small_integers: Vec<u32>,
    kind: Kind,
    missing: Missing,
    /// Those of the model that the rows are for.
    pub(crate) spellings: Option<Arc<Spellings>>,
    /// Whether it tells only missing cells from others, which all get the code 0.
    pub(crate) is_blind: bool,
}

impl Labels {
    /// The code of a missing cell.
    pub const MISSING: u32 = u32::MAX;

    /// The level that `--on-missing fill` gives such a cell.
    pub(crate) const FILLER: &str = "(missing)";

    pub(crate) fn new(kind: Kind, missing: &Missing) -> Self {
        let (codes, levels, short_spellings, long_spellings, numbers, integers, small_integers, spellings, is_blind) =
            Default::default();
        Self {
            codes,
            levels,
            short_spellings,
            long_spellings,
            numbers,
            integers,
            small_integers,
            kind,
            missing: missing.clone(),
            spellings,
            is_blind,
        }
    }

    /// Forgets the levels, for a new part.
    pub(crate) fn restart(&mut self) {
        self.levels.clear();
        self.short_spellings.clear();
        self.long_spellings.clear();
        self.numbers.clear();
        self.integers.clear();
        self.small_integers.clear();
    }

    /// Gives the missing cells a level of their own, and counts them.
    pub(crate) fn fill(&mut self, level: &str) -> u64 {
        let count = self.codes.iter().filter(|&&code| code == Self::MISSING).count();
        if count > 0 {
            let filler = self.levels.insert_full(level.to_owned()).0 as u32;
            self.codes.iter_mut().filter(|code| **code == Self::MISSING).for_each(|code| *code = filler);
        }
        count as u64
    }

    pub(crate) fn level(&self, code: u32) -> &str {
        &self.levels[code as usize]
    }

    /// The code of the cell whose text is the first `len` bytes of `onward`.
    /// What follows them is ignored, but lets a short cell be loaded in one go.
    #[inline]
    pub fn code(&mut self, onward: &[u8], len: usize) -> u32 {
        if self.is_blind {
            return if self.missing.matches(&onward[..len]) { Self::MISSING } else { 0 };
        }
        if len >= 16 {
            return self.code_of_long(&onward[..len]);
        }
        let bytes = onward
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|at| onward.get(at).copied().unwrap_or(0)));
        let key = (u128::from_le_bytes(bytes) & ((1 << (8 * len)) - 1)) | (len as u128) << 120;
        if let Some(&code) = self.short_spellings.get(&key) {
            return code;
        }
        let code = self.learn(&onward[..len]);
        self.short_spellings.insert(key, code);
        code
    }

    fn code_of_long(&mut self, cell: &[u8]) -> u32 {
        if let Some(&code) = self.long_spellings.get(cell) {
            return code;
        }
        let code = self.learn(cell);
        self.long_spellings.insert(cell.to_vec(), code);
        code
    }

    /// The code of a number taken as a level. NaN is missing.
    #[inline]
    fn code_of_number(&mut self, number: f64) -> u32 {
        if number.abs() < 1e7 && f64::from(number as i32) == number {
            return self.code_of_integer(number as i64);
        }

        if let Some(&code) = self.numbers.get(&number.to_bits()) {
            return code;
        }
        let narrow = number as f32;
        let text = if self.kind == Kind::Single && f64::from(narrow) == number {
            narrow.to_string()
        } else {
            words::number(number)
        };
        let code = if number.is_nan() { Self::MISSING } else { self.learn(text.as_bytes()) };
        self.numbers.insert(number.to_bits(), code);
        code
    }

    pub(crate) fn push_numbers(&mut self, numbers: impl Iterator<Item = f64>) {
        for number in numbers {
            let code = self.code_of_number(number);
            self.codes.push(code);
        }
    }

    /// Days since 1970.
    pub(crate) fn push_dates(&mut self, days: impl Iterator<Item = f64>) {
        for day in days {
            let code = self.numbers.get(&day.to_bits()).copied().unwrap_or_else(|| {
                let code = if day.is_nan() { Self::MISSING } else { self.learn(spellings::date(day).as_bytes()) };
                *self.numbers.entry(day.to_bits()).or_insert(code)
            });
            self.codes.push(code);
        }
    }

    /// Identifiers of 64 bits need not fit an `f64`.
    pub(crate) fn push_integers(&mut self, cells: impl Iterator<Item = Option<i64>>) {
        for cell in cells {
            let code = cell.map_or(Self::MISSING, |integer| self.code_of_integer(integer));
            self.codes.push(code);
        }
    }

    #[inline]
    fn code_of_integer(&mut self, integer: i64) -> u32 {
        const SMALL: usize = 1 << 17;
        let small = usize::try_from(integer).ok().filter(|&small| small < SMALL);
        let known = small.map_or_else(
            || self.integers.get(&integer).copied(),
            |small| self.small_integers.get(small)?.checked_sub(1),
        );
        known.unwrap_or_else(|| {
            let code = self.learn(integer.to_string().as_bytes());
            if let Some(small) = small {
                self.small_integers.resize(self.small_integers.len().max(small + 1), 0);
                self.small_integers[small] = code.wrapping_add(1);
            } else {
                self.integers.insert(integer, code);
            }
            code
        })
    }

    pub(crate) fn push_text<'a>(&mut self, cells: impl Iterator<Item = Option<&'a str>>) {
        for cell in cells {
            let code = cell.map_or(Self::MISSING, |cell| self.code(cell.as_bytes(), cell.len()));
            self.codes.push(code);
        }
    }

    #[cold]
    fn learn(&mut self, cell: &[u8]) -> u32 {
        if self.missing.matches(cell) {
            return Self::MISSING;
        }
        let text = decode(cell);
        let level = if self.kind.is_numeric() { without_trailing_zeros(text.trim()) } else { &text };
        // With `--missing -999`, the cell `-999.0` is missing too.
        if self.missing.matches(level.as_bytes()) {
            return Self::MISSING;
        }
        let level = self.spellings.as_ref().map_or(Cow::Borrowed(level), |spellings| spellings.respell(level));
        self.levels.insert_full(level.into_owned()).0 as u32
    }
}

/// `6.0` is the level `6`, however the file was saved. Leading zeros stay: they mark codes.
fn without_trailing_zeros(text: &str) -> &str {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    match text.split_once('.') {
        Some((whole, fraction)) if is_digits(whole.trim_start_matches('-')) && is_digits(fraction) => {
            text.trim_end_matches('0').trim_end_matches('.')
        }
        _ => text,
    }
}

//! JSON Lines: the keys of the objects, and their values in the order of those keys.

use std::{borrow::Cow, fmt};

use indexmap::{IndexMap, IndexSet};
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;

/// The keys that the lines of `head` show, if the first is an object.
pub fn keys(head: &[u8], line_end: u8) -> Option<IndexSet<String>> {
    let keys = |line: &[u8]| {
        serde_json::from_slice::<IndexMap<String, IgnoredAny>>(&strict(line)).ok().map(IndexMap::into_keys)
    };
    let mut objects = head.trim_ascii_start().split(|&byte| byte == line_end).map(keys);
    Some(objects.next()??.chain(objects.flatten().flatten()).collect())
}

/// Python writes `NaN` and `Infinity`, which JSON lacks.
pub fn strict(text: &[u8]) -> Cow<'_, [u8]> {
    const WORDS: [(&[u8], &[u8]); 2] = [(b"NaN", b"null"), (b"Infinity", b"1e999")];
    if WORDS.iter().all(|(word, _)| memchr::memmem::find(text, word).is_none()) {
        return text.into();
    }
    let (mut strict, mut copied, mut in_string) = (Vec::with_capacity(text.len()), 0, false);
    for at in memchr::memchr3_iter(b'"', b'N', b'I', text) {
        if text[at] == b'"' {
            in_string ^= text[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0;
        } else if let Some((word, written)) =
            WORDS.into_iter().find(|(word, _)| !in_string && at >= copied && text[at..].starts_with(word))
        {
            strict.extend(&text[copied..at]);
            strict.extend(written);
            copied = at + word.len();
        }
    }
    strict.extend(&text[copied..]);
    strict.into()
}

/// Puts in `values` the JSON text that the object on `line` has for each of `keys`, or `null`.
pub fn read_values<'a>(line: &'a [u8], keys: &IndexSet<String>, values: &mut Vec<&'a str>) -> serde_json::Result<()> {
    values.clear();
    values.resize(keys.len(), "null");
    // Checked once for the line, text is not checked again for each key and value.
    let mut parser = serde_json::Deserializer::from_str(str::from_utf8(line).map_err(serde::de::Error::custom)?);
    parser.deserialize_map(Object { keys, values })?;
    parser.end()
}

struct Object<'a, 'b> {
    keys: &'b IndexSet<String>,
    values: &'b mut [&'a str],
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Visitor<'a> for Object<'a, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut object: M) -> Result<(), M::Error> {
        let mut next = 0;
        while let Some((Key(key), value)) = object.next_entry::<Key<'a>, &'a RawValue>()? {
            // Most files keep one order, which spares looking the key up.
            let is_next = self.keys.get_index(next).is_some_and(|expected| *expected == key);
            if let Some(place) = if is_next { Some(next) } else { self.keys.get_index_of(&*key) } {
                (self.values[place], next) = (value.get(), place + 1);
            }
        }
        Ok(())
    }
}

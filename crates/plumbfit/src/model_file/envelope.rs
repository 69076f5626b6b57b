//! What surrounds the contents of a file: its format, its version and a checksum.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};

use crate::{Control, Error, ErrorKind, Result};

/// Version 2 only adds keys to version 1.
const VERSION: u64 = 2;

/// About the operations that a group takes to write or read.
const GROUP_COST: usize = 10_000;

/// Groups are converted one at a time, since a tree of JSON values takes ten times the room of their text.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Envelope<'a> {
    format: Value,
    version: Value,
    checksum: Value,
    model: Value,
    #[serde(borrow)]
    groups: Vec<&'a RawValue>,
}

pub fn damaged(why: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Model,
        format!("this model file is damaged ({why}). Restore it from a copy, or fit the model again."),
    )
}

pub fn seal<G: Serialize>(
    format: &str,
    contents: impl Serialize,
    groups: usize,
    group: impl Fn(usize) -> G + Sync,
) -> String {
    let contents = json!(contents);
    let groups = Control::default().map(groups, GROUP_COST * groups, |index| {
        let group = json!(group(index));
        Ok((group.to_string(), checksum(&group, [])))
    });
    let (groups, sums): (Vec<String>, Vec<u32>) = groups.expect("nothing interrupts it").into_iter().unzip();
    let sum = checksum(&contents, sums);
    let mut text =
        format!("{{\"format\": \"{format}\", \"version\": {VERSION}, \"checksum\": {sum}, \"model\":\n{contents}");
    let end = if groups.is_empty() { "\n}\n" } else { "\n]}\n" };
    for (index, group) in groups.into_iter().enumerate() {
        text.extend([if index == 0 { ",\n\"groups\": [\n" } else { ",\n" }, &group]);
    }
    text + end
}

pub fn unseal<T: DeserializeOwned, G: DeserializeOwned + Send + Sync>(
    format: &str,
    text: &[u8],
) -> Result<(T, Vec<G>)> {
    let not_a_model = || {
        Error::new(
            ErrorKind::Model,
            "this is not a model file. One is saved by `plumb fit -o FILE`, or by `save` in Python.",
        )
    };
    if !text.trim_ascii_start().starts_with(b"{") {
        return Err(not_a_model());
    }
    let file: Envelope<'_> = serde_json::from_slice(text)
        .map_err(|error| if String::from_utf8_lossy(text).contains(format) { damaged(error) } else { not_a_model() })?;
    if file.format != format {
        return Err(not_a_model());
    }
    match file.version.as_u64() {
        Some(1..=VERSION) => {}
        Some(newer) if newer > VERSION => {
            return Err(Error::new(
                ErrorKind::Model,
                format!(
                    "this model file has format version {newer}, and this release reads up to {VERSION}. Upgrade plumbfit."
                ),
            ));
        }
        _ => return Err(damaged("it has no valid version")),
    }
    let groups = Control::default().map(file.groups.len(), GROUP_COST * file.groups.len(), |index| {
        let group: Value = serde_json::from_str(file.groups[index].get()).map_err(damaged)?;
        Ok((checksum(&group, []), serde_json::from_value(group).map_err(damaged)?))
    })?;
    let (sums, groups): (Vec<u32>, Vec<G>) = groups.into_iter().unzip();
    // A fuzzer would never get past it to the checks behind.
    if file.checksum != checksum(&file.model, sums) && !cfg!(fuzzing) {
        return Err(damaged("its checksum is wrong"));
    }
    Ok((serde_json::from_value(file.model).map_err(damaged)?, groups))
}

/// A CRC-32 of the values, not of their spelling, so that a file may be reindented or kept in a database.
/// The checksums of any `groups` follow.
fn checksum(value: &Value, groups: impl IntoIterator<Item = u32>) -> u32 {
    fn feed(crc: &mut crc32fast::Hasher, value: &Value) {
        match value {
            Value::Null => crc.update(b"n"),
            Value::Bool(truth) => crc.update(if *truth { b"t" } else { b"f" }),
            // Adding zero turns -0, which not every program keeps, into 0.
            Value::Number(number) => crc.update(&(number.as_f64().unwrap_or(f64::NAN) + 0.0).to_le_bytes()),
            Value::String(text) => crc.update(&[text.as_bytes(), b"\""].concat()),
            Value::Array(items) => {
                crc.update(&(items.len() as u64).to_le_bytes());
                items.iter().for_each(|item| feed(crc, item));
            }
            Value::Object(fields) => {
                for (key, item) in fields.iter().collect::<std::collections::BTreeMap<_, _>>() {
                    crc.update(key.as_bytes());
                    feed(crc, item);
                }
            }
        }
    }
    let mut crc = crc32fast::Hasher::new();
    feed(&mut crc, value);
    groups.into_iter().for_each(|sum| crc.update(&sum.to_le_bytes()));
    crc.finalize()
}

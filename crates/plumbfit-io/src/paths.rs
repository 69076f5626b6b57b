//! From files, folders and globs to a list of files.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use plumbfit::{Error, Result};

/// What a folder's tables end in, before any `.gz` or `.zst`. Its other files are not data.
pub const EXTENSIONS: [&str; 20] = [
    "csv", "tsv", "tab", "psv", "txt", "dat", "data", "parquet", "pq", "arrow", "arrows", "feather", "ipc", "jsonl",
    "ndjson", "xlsx", "xls", "xlsm", "xlsb", "ods",
];

/// A file to read, with the `key=value` folders that it was found in.
pub struct Found {
    pub path: PathBuf,
    pub partitions: Vec<(String, String)>,
}

/// Fails if two of `paths`, of tables or of models, are one file.
pub fn refuse_twice<'a>(mut paths: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
    let mut seen = HashSet::new();
    let twice = paths.find(|path| path.canonicalize().is_ok_and(|path| !seen.insert(path)));
    twice.map_or(Ok(()), |path| {
        Err(Error::usage("this is given twice, which would count its rows twice").at(path.display()))
    })
}

pub fn expand(given: &Path) -> Result<Vec<Found>> {
    let pattern = given.to_str().filter(|text| text.contains(['*', '?', '[']) && !given.exists());
    let Some(pattern) = pattern else { return found_in(given, given) };
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let matches = glob::glob_with(pattern, options).map_err(|error| Error::usage(format!("{pattern}: {error}")))?;
    let root: PathBuf =
        given.components().take_while(|part| !part.as_os_str().to_string_lossy().contains(['*', '?', '['])).collect();
    let mut found = Vec::new();
    for path in matches {
        found.extend(found_in(&path.map_err(|error| Error::io(error.path().display(), error.error()))?, &root)?);
    }
    if found.is_empty() {
        return Err(Error::io(
            pattern,
            &std::io::Error::new(std::io::ErrorKind::NotFound, "no file matches this pattern"),
        ));
    }
    // `**/*` matches a folder and its files too.
    found.sort_by(|a, b| a.path.cmp(&b.path));
    found.dedup_by(|a, b| a.path == b.path);
    Ok(found)
}

fn found_in(path: &Path, root: &Path) -> Result<Vec<Found>> {
    let mut paths = Vec::new();
    if path.is_dir() {
        walk(path, &mut paths).map_err(|error| Error::io(path.display(), &error))?;
        if paths.is_empty() && path == root {
            return Err(Error::data(format!(
                "{}: this folder holds no file that is named like a table ({})",
                path.display(),
                EXTENSIONS.join(", ")
            )));
        }
    } else {
        paths.push(path.to_owned());
    }
    let partitions = |path: &Path| {
        let folders = path.strip_prefix(root).ok().and_then(Path::parent).into_iter().flatten();
        folders
            .filter_map(|folder| folder.to_str()?.split_once('='))
            .map(|(key, value)| (unescape(key), unescape(value)))
            .collect()
    };
    Ok(paths.into_iter().map(|path| Found { partitions: partitions(&path), path }).collect())
}

fn unescape(text: &str) -> String {
    if text == "__HIVE_DEFAULT_PARTITION__" {
        String::new()
    } else {
        percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
    }
}

fn walk(folder: &Path, paths: &mut Vec<PathBuf>) -> std::io::Result<()> {
    // Writers mark their bookkeeping with a leading dot or underscore, and Excel its locks with a tilde.
    let is_data = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || name.contains('=') || !name.starts_with(['.', '_', '~'])
    };
    for entry in walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_data)
    {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let extension =
            name.trim_end_matches(".gz").trim_end_matches(".zst").rsplit_once('.').map(|(_, extension)| extension);
        // Hadoop's writers name their parts `part-00000` or `000000_0`.
        let is_table = extension
            .map_or(name.starts_with("part") || name.starts_with(|first: char| first.is_ascii_digit()), |extension| {
                EXTENSIONS.contains(&extension)
            });
        if entry.file_type().is_file() && is_table && !name.starts_with("readme") && entry.metadata()?.len() > 0 {
            paths.push(entry.into_path());
        }
    }
    Ok(())
}

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

/// Six rows whose slope is 46/35.
pub const LINE: &str = "x,y\n1,2\n2,3\n3,5\n4,4\n5,7\n6,9\n";

/// An empty folder in which shell commands find `plumb`.
pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<String> =
            fs::read_dir(self.path()).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn command(&self, line: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_plumb")).parent().unwrap();
        let mut command = Command::new("bash");
        command.args(["-o", "pipefail", "-c", line]).current_dir(self.path()).stdin(Stdio::null());
        command.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        let output = self.command(line).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { status: output.status.code().unwrap(), out, err }
    }

    #[track_caller]
    pub fn output(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.status, 0, "{line}: {}", ran.err);
        ran.out
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.output(&format!("{line} --json"))).unwrap()
    }

    /// Checks that `line` ends with `status`, prints nothing, and says `words`.
    #[track_caller]
    pub fn fails(&self, line: &str, status: i32, words: &str) {
        let ran = self.run(line);
        assert!(
            ran.status == status && ran.out.is_empty() && ran.err.contains(words),
            "{line}: wanted {words:?}, got {ran:?}"
        );
    }
}

pub fn estimate(fit: &Value, name: &str) -> f64 {
    let found = fit["coefficients"].as_array().unwrap().iter().find(|row| row["name"] == name);
    found.and_then(|row| row["estimate"].as_f64()).unwrap_or_else(|| panic!("no {name} in {fit}"))
}

#[track_caller]
pub fn assert_close(got: f64, want: f64) {
    assert!((got - want).abs() <= 1e-12 * want.abs(), "{got} is not {want}");
}

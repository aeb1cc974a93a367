//! The guest's own commands and units.

use std::fs;
use std::path::Path;

use crate::support::{Recording, Rows, run, shell};

/// A user that Debian has, and no image does.
pub const USER: &str = "backup";

/// The output of a script that must succeed, trimmed.
#[track_caller]
pub fn sh(script: &str) -> String {
    run(&mut shell(&format!("set -e; {script}"))).trim().to_owned()
}

/// A command that writes this many bytes, in one call.
pub fn write(file: &str, bytes: usize) -> String {
    format!("dd if=/dev/zero of={file} bs={bytes} count=1 conv=notrunc status=none")
}

/// Makes an empty directory that anyone may write to.
pub fn volume(path: &'static str) -> &'static str {
    assert!(!Path::new(path).exists(), "{path} is another test's");
    fs::create_dir_all(path).unwrap();
    sh(&format!("chmod 777 {path}"));
    path
}

/// Runs a command as the service `name`, and waits for its end.
pub fn service(name: &str, options: &str, command: &str) {
    sh(&format!("systemd-run --quiet --unit {name} --service-type oneshot {options} {command}"));
}

/// A line for each group of the writes to files called `name`: its `fields`, and then its bytes.
pub fn writes(recording: &Recording, name: &str, fields: &str) -> Vec<String> {
    let rows = recording.by(&format!("{fields},name,op")).with("name", name).with("op", "write");

    let mut lines = Vec::from_iter(rows.iter().map(|row| {
        let values = Vec::from_iter(fields.split(',').map(|field| row.text(field)));
        format!("{} {}", values.join(" "), row.write_bytes.unwrap())
    }));
    lines.sort();
    lines
}

/// The rows of a daemon's directory, or of one of its files.
pub fn history(path: &str, fields: &str) -> Rows {
    Rows::parse(&sh(&format!("iortop export {path} --format jsonl --by {fields}")))
}

//! What iortop tells its user on standard error, and the exit status that goes with it.

use std::fmt::Display;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;

use iortop_profile::Name;

/// Wrong usage that only shows once the command line has been parsed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

/// An error that says what failed and why, and what to do about it.
pub fn failure(cause: impl Display, remedy: impl Display) -> anyhow::Error {
    anyhow::anyhow!("{cause}\n  try: {remedy}")
}

/// Like [`failure`], for a mistake on the command line.
pub fn usage(cause: impl Display, remedy: impl Display) -> anyhow::Error {
    Usage(failure(cause, remedy).to_string()).into()
}

/// Prints `error` and gives its exit status.
pub fn fail(error: &anyhow::Error) -> ExitCode {
    say(format_args!("{error:#}"));
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}

/// Prints a line in one write, so that a traced command's output cannot split it. A terminal that
/// has hung up is no reason to lose a recording, so failure is ignored.
pub fn say(text: impl Display) {
    let _ = io::stderr().write_all(format!("iortop: {text}\n").as_bytes());
}

pub fn warn(text: impl Display) {
    say(format_args!("warning: {text}"));
}

/// A path as inert text.
pub fn shown(path: &Path) -> Name {
    path.as_os_str().as_bytes().into()
}

/// A word as inert text that a shell reads back as the same bytes.
pub fn quoted(word: impl AsRef<std::ffi::OsStr>) -> String {
    let bytes = word.as_ref().as_bytes();
    let text = Name::from(bytes).to_string();
    if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "/._-+,:=@%".contains(c)) {
        text
    } else if text.as_bytes() == bytes {
        format!("'{}'", text.replace('\'', r"'\''"))
    } else {
        format!("$'{}'", text.replace('\'', r"\'"))
    }
}

/// The system's words for an error, without the number that Rust adds.
pub fn reason(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;
    use std::process::Command;

    use super::*;

    #[test]
    fn bash_reads_a_quoted_word_back() {
        for word in [&b"a/b.c"[..], b"", b"it's $HOME", b"a\n'\x1b[2J\xff\\", "猫 *".as_bytes()] {
            let text = quoted(OsStr::from_bytes(word));
            assert!(!text.contains(char::is_control), "{text:?}");
            let script = format!("printf %s {text}");
            assert_eq!(Command::new("bash").args(["-c", &script]).output().unwrap().stdout, word);
        }
    }
}

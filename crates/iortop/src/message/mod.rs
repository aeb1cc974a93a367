//! What iortop tells its user on standard error, and the exit status that goes with it.

pub mod relay;

use std::fmt::Display;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;

use iortop_profile::Name;
use rustix::process::Resource;

use crate::output::Stalled;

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
    let text = format!("{error:#}");
    match error.downcast_ref::<Stalled>() {
        Some(stalled) => say(failure(text, stalled.remedy())),
        None => say(out_of_descriptors(&text).map_or(text, |error| error.to_string())),
    }
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}

/// Running out of descriptors can fail any step, deep in any library, and has only one remedy.
pub fn out_of_descriptors(text: &str) -> Option<anyhow::Error> {
    let words = reason(&rustix::io::Errno::MFILE.into());
    let (step, _) = text.split_once(&words).filter(|(_, rest)| !rest.starts_with(" in system"))?;
    let limit = rustix::process::getrlimit(Resource::Nofile).current?;
    let step = step.split_inclusive(": ").next().unwrap_or_default();
    let cause = format!("{step}the limit of {limit} open files (ulimit -n) is too low");
    Some(failure(cause, format!("ulimit -n {}", (2 * limit).max(1024))))
}

/// Prints a line in one write, so that a traced command's output cannot split it.
pub fn say(text: impl Display) {
    relay::send(inert(&format!("iortop: {text}\n")));
}

/// Lines of text with whatever could act on a terminal escaped. What is inert already stays as it is.
pub fn inert(text: &str) -> String {
    let escape = |part: &str| match part {
        "\n" | "\\" => part.to_owned(),
        _ => Name::from(part).to_string(),
    };
    text.split_inclusive(|_| true).map(escape).collect()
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

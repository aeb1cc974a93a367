//! Names and errors as text that cannot act on a terminal.

use std::io;
use std::path::Path;

use iortop_profile::Name;

/// Lines of text with whatever could act on a terminal escaped. What is inert already stays as it is.
pub fn inert(text: &str) -> String {
    let escape = |part: &str| match part {
        "\n" | "\\" => part.to_owned(),
        _ => Name::from(part).to_string(),
    };
    text.split_inclusive(|_| true).map(escape).collect()
}

/// A path as inert text.
pub fn shown(path: &Path) -> Name {
    path.as_os_str().into()
}

/// A word as inert text that a shell reads back as the same bytes.
pub fn quoted(word: impl AsRef<std::ffi::OsStr>) -> String {
    Name::from(word.as_ref()).shell_word()
}

/// The system's words for an error, without the number that Rust adds.
pub fn reason(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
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

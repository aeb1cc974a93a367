//! Names stay bytes until they are shown. Escaping and its inverse live here and nowhere else.

use std::borrow::{Borrow, Cow};
use std::ffi::OsStr;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

/// A path, command or function name as the kernel or a file gave it. Cheap to clone.
///
/// `Display` gives inert text: a backslash is `\\`, and a control character or a byte that is not
/// UTF-8 is `\xNN`.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(Arc<[u8]>);

impl Name {
    /// Like `Display`, and also writes each character that `also` picks as `\xNN`.
    pub fn escape(bytes: &[u8], also: impl Fn(char) -> bool) -> String {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            for c in chunk.valid().chars() {
                if c == '\\' {
                    text.push_str("\\\\");
                } else if is_active(c) || also(c) {
                    push_hex(&mut text, c.encode_utf8(&mut [0; 4]).as_bytes());
                } else {
                    text.push(c);
                }
            }
            push_hex(&mut text, chunk.invalid());
        }
        text
    }

    /// What it takes from the allocator: its bytes, two counts, and the allocator's own header.
    pub(crate) fn memory(&self) -> usize {
        self.len() + 32
    }

    /// The inverse of escaping. A backslash that starts no escape stands for itself.
    pub fn unescape(text: &[u8]) -> Self {
        Self(Self::unescaped_bytes(text).into())
    }

    /// The bytes of [`Name::unescape`], which are `text` itself where it has no backslash.
    pub fn unescaped_bytes(mut text: &[u8]) -> Cow<'_, [u8]> {
        if !text.contains(&b'\\') {
            return text.into();
        }
        let digit = |byte: &u8| char::from(*byte).to_digit(16);
        let mut bytes = Vec::with_capacity(text.len());
        while let [first, rest @ ..] = text {
            let (byte, rest) = match (first, rest) {
                (b'\\', [b'\\', after @ ..]) => (b'\\', after),
                (b'\\', [b'x', high, low, after @ ..]) => match digit(high).zip(digit(low)) {
                    Some((high, low)) => ((high * 16 + low) as u8, after),
                    None => (*first, rest),
                },
                _ => (*first, rest),
            };
            bytes.push(byte);
            text = rest;
        }
        bytes.into()
    }

    /// Inert text that a shell reads back as one word with the same bytes.
    pub fn shell_word(&self) -> String {
        let text = self.to_string();
        if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "/._-+,:=@%".contains(c))
        {
            text
        } else if *text.as_bytes() == **self {
            format!("'{}'", text.replace('\'', r"'\''"))
        } else {
            format!("$'{}'", text.replace('\'', r"\'"))
        }
    }
}

/// Controls, and the characters that break a line, reorder the text around them or are no XML.
fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn push_hex(text: &mut String, bytes: &[u8]) {
    for byte in bytes {
        text.push_str(&format!("\\x{byte:02x}"));
    }
}

impl Deref for Name {
    type Target = [u8];
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Borrow<[u8]> for Name {
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl From<&[u8]> for Name {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

impl From<Vec<u8>> for Name {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes.into())
    }
}

impl From<&OsStr> for Name {
    fn from(text: &OsStr) -> Self {
        text.as_encoded_bytes().into()
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&Self::escape(self, |_| false))
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}

//! Brings text to UTF-8, however it was saved.

use std::io::{self, Read};

use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::stream::Input;

/// Other bytes stay as they are, since a name need not be UTF-8.
pub(super) fn as_utf8<'a>(mut input: Input<'a>) -> Input<'a> {
    // Without a byte order mark, UTF-16 shows in the zero halves of its first two characters.
    let utf16 = match input.ahead(4) {
        [0xff, 0xfe, ..] | [1..=0xff, 0, 1..=0xff, 0, ..] => Some(UTF_16LE),
        [0xfe, 0xff, ..] | [0, 1..=0xff, 0, 1..=0xff, ..] => Some(UTF_16BE),
        _ => None,
    };
    let bytes: Box<dyn Read + 'a> =
        if utf16.is_some() { Box::new(WholeUnits(input)) } else { Box::new(input) };
    let mut decoder = DecodeReaderBytesBuilder::new();
    Input::new(decoder.encoding(utf16).utf8_passthru(true).strip_bom(true).build(bytes))
}

/// UTF-16 without a lone last byte, which is the newline that a shell added or else shows a cut.
struct WholeUnits<'a>(Input<'a>);

impl Read for WholeUnits<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let is_between_units = self.0.offset().is_multiple_of(2);
        let all_but_last = match self.0.ahead(2) {
            [b'\n'] if is_between_units => {
                return self.0.failure().map(|()| 0).map_err(io::Error::other);
            }
            [_] if is_between_units => return Err(io::Error::other(self.0.shortfall())),
            ahead => ahead.len().max(2) - 1,
        };
        self.0.by_ref().take(all_but_last as u64).read(into)
    }
}

/// Whether there is a control character that no editor would have written.
pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    bytes.iter().any(|byte| matches!(byte, 0..=8 | 0x0e..=0x19))
}

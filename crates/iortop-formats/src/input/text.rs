//! Brings text to UTF-8, however it was saved.

use std::io::{self, BufRead, Read};

use super::Input;

pub(crate) const BOM: &[u8] = "\u{feff}".as_bytes();

pub(super) fn as_utf8(mut input: Input<'_>) -> Input<'_> {
    // Without a byte order mark, UTF-16 shows in the zero halves of its first two characters.
    let unit = match input.ahead(4) {
        [0xff, 0xfe, ..] | [1..=0xff, 0, 1..=0xff, 0, ..] => Some(u16::from_le_bytes as fn(_) -> _),
        [0xfe, 0xff, ..] | [0, 1..=0xff, 0, 1..=0xff, ..] => Some(u16::from_be_bytes as fn(_) -> _),
        _ => None,
    };
    if let Some(unit) = unit {
        input = Input::new(Utf16 { input, unit, decoded: io::Cursor::default() });
    }
    if input.ahead(BOM.len()).starts_with(BOM) {
        input.consume(BOM.len());
    }
    input
}

struct Utf16<'a> {
    input: Input<'a>,
    unit: fn([u8; 2]) -> u16,
    decoded: io::Cursor<String>,
}

impl Utf16<'_> {
    fn decode(&mut self) -> io::Result<()> {
        let (mut pairs, _) = self.input.ahead(4).as_chunks();
        // The second half of a surrogate pair may be yet to come.
        if let [before @ .., last] = pairs
            && !before.is_empty()
            && (0xd800..0xdc00).contains(&(self.unit)(*last))
        {
            pairs = before;
        }
        let units: Vec<u16> = pairs.iter().copied().map(self.unit).collect();
        self.input.consume(2 * units.len());
        // A lone byte at the end is the newline that a shell or an editor added, or a cut.
        if units.is_empty() && !matches!(self.input.fill_buf()?, [] | [b'\n']) {
            return Err(io::Error::other(self.input.shortfall()));
        }
        self.decoded = io::Cursor::new(String::from_utf16_lossy(&units));
        Ok(())
    }
}

impl Read for Utf16<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.decoded.fill_buf()?.is_empty() {
            self.decode()?;
        }
        self.decoded.read(into)
    }
}

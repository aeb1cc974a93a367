//! Takes the compression off a file.

use std::cell::Cell;
use std::io::{self, Read};

use flate2::bufread::MultiGzDecoder;

use super::Input;
use super::zstd_frames::ZstdFrames;
use crate::error::{Problem, ReadError};
use crate::limits;

/// Shows `watch` every byte that is read, and lets it refuse them.
pub(super) struct Watched<R, F> {
    pub(super) source: R,
    pub(super) watch: F,
}

impl<R: Read, F: FnMut(&[u8]) -> Result<(), Problem>> Read for Watched<R, F> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let read = self.source.read(into)?;
        (self.watch)(&into[..read])?;
        Ok(read)
    }
}

struct Gzip<'a>(MultiGzDecoder<Input<'a>>);

impl Read for Gzip<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.0.read(into).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => Problem::Cut.into(),
            io::ErrorKind::InvalidInput => Problem::Damaged(error.to_string()).into(),
            _ => error,
        })
    }
}

/// The content of `file`. `packed` counts the bytes of the file itself.
pub(super) fn unpack<'a>(
    file: impl Read + 'a,
    packed: &'a Cell<u64>,
) -> Result<Input<'a>, ReadError> {
    let watch = |bytes: &[u8]| {
        packed.update(|size| size + bytes.len() as u64);
        Ok(())
    };
    let mut input = Input::new(Watched { source: file, watch });
    for _ in 0..=limits::LAYERS {
        input = match input.ahead(4) {
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                within_expansion(ZstdFrames::new(input)?, packed)
            }
            [0x1f, 0x8b, ..] => within_expansion(Gzip(MultiGzDecoder::new(input)), packed),
            [0x28] | [0x28, 0xb5] | [0x28, 0xb5, 0x2f] | [0x1f] => return Err(input.shortfall()),
            _ => return Ok(input),
        };
    }
    Err(Problem::TooManyLayers.into())
}

fn within_expansion<'a>(source: impl Read + 'a, packed: &'a Cell<u64>) -> Input<'a> {
    let mut unpacked = 0;
    let watch = move |bytes: &[u8]| {
        unpacked += bytes.len() as u64;
        let allowed = limits::FREE_EXPANSION + packed.get() * limits::EXPANSION;
        if unpacked > allowed { Err(Problem::Expands) } else { Ok(()) }
    };
    Input::new(Watched { source, watch })
}

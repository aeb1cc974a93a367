//! Takes the compression off a file.

use std::cell::Cell;
use std::io::{self, Read};

use flate2::bufread::MultiGzDecoder;
use iortop_profile::Bytes;
use memchr::memmem;

use crate::error::{Problem, ReadError};
use crate::import::{is_binary, riot};
use crate::limits::{self, HEAD};
use crate::snapshot;
use crate::stream::zstd_frames::{self, ZstdFrames};
use crate::stream::{Input, Watched};

struct Gzip<'a>(MultiGzDecoder<Input<'a>>);

impl Read for Gzip<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.0.read(into).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => Problem::Cut.into(),
            io::ErrorKind::InvalidInput => Problem::Damaged(error.to_string()).into(),
            _ => ReadError::beyond_repair(error),
        })
    }
}

/// How far a file may expand.
pub(super) struct Expansion {
    /// The bytes of the file itself that have been read.
    packed: Cell<u64>,
    /// It is raised once the file is known to be a snapshot.
    pub factor: Cell<u64>,
}

impl Expansion {
    pub fn new() -> Self {
        Self { packed: Cell::new(0), factor: Cell::new(limits::EXPANSION) }
    }

    fn limit<'a>(&'a self, source: impl Read + 'a) -> Input<'a> {
        let mut unpacked = 0;
        let watch = move |bytes: &[u8]| {
            unpacked += bytes.len() as u64;
            let factor = self.factor.get();
            let allowed = self.packed.get().saturating_mul(factor);
            match unpacked.saturating_sub(limits::FREE_EXPANSION) > allowed {
                true => Err(Problem::Expands(factor)),
                false => Ok(()),
            }
        };
        Input::new(Watched { source, watch })
    }
}

/// The content of `file`.
pub(super) fn unpack<'a>(
    file: impl Read + 'a,
    expansion: &'a Expansion,
    budget: Bytes,
) -> Result<Input<'a>, ReadError> {
    let watch = |bytes: &[u8]| {
        expansion.packed.update(|size| size + bytes.len() as u64);
        Ok(())
    };
    let zstd = |input| expansion.limit(ZstdFrames::new(input, limits::window(budget)));
    let mut input = Input::new(Watched { source: file, watch });
    for layer in 0..=limits::LAYERS {
        input = match input.ahead(HEAD) {
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => zstd(input),
            [0x1f, 0x8b, ..] => expansion.limit(Gzip(MultiGzDecoder::new(input))),
            [0x28] | [0x28, 0xb5] | [0x28, 0xb5, 0x2f] | [0x1f] => return Err(input.shortfall()),
            head if layer == 0 && is_snapshot_without_start(head) => zstd(input),
            _ => return Ok(input),
        };
    }
    Err(Problem::TooManyLayers.into())
}

/// Whether a file of no known kind holds a frame of a snapshot, and so is one whose start is damaged.
fn is_snapshot_without_start(head: &[u8]) -> bool {
    /// More than one stretch of damage leaves of frames that cannot be read.
    const TRIES: usize = 16;
    let holds_segment = |at: usize| {
        let frame = ZstdFrames::new(Input::new(&head[at..]), limits::window(Bytes(0)));
        snapshot::begins_with_segment(Input::new(frame).ahead(1))
    };
    !snapshot::begins(head)
        && !riot::begins(head)
        && is_binary(head)
        && memmem::find_iter(head, zstd_frames::MAGIC).take(TRIES).any(holds_segment)
}

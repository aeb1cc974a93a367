//! Decompresses a run of zstd frames, and tells a cut from damage.

use std::io::{self, BufRead, Read};

use zstd::stream::raw::{Decoder, InBuffer, Operation, OutBuffer};

use super::Input;
use crate::error::Problem;

/// The end of a frame is not handed out before the frame's checksum has been seen. A block holds
/// at most 128 KiB, so this covers whatever a torn block decodes to.
const HELD_BACK: usize = 256 << 10;

pub(super) struct ZstdFrames<'a> {
    input: Input<'a>,
    decoder: Decoder<'static>,
    output: Vec<u8>,
    /// `output[given..ready]` may be handed out.
    given: usize,
    ready: usize,
    /// Where the frame that is being decoded began.
    frame: u64,
}

impl<'a> ZstdFrames<'a> {
    pub(super) fn new(input: Input<'a>) -> io::Result<Self> {
        let (decoder, output) = (Decoder::new()?, Vec::with_capacity(4 * HELD_BACK));
        Ok(Self { input, decoder, output, given: 0, ready: 0, frame: 0 })
    }

    /// Decodes until some output is ready, or the input has ended between two frames.
    fn decode(&mut self) -> io::Result<()> {
        self.output.drain(..self.ready);
        (self.given, self.ready) = (0, 0);
        while self.ready == 0 {
            let between_frames = self.input.offset() == self.frame;
            let ahead = self.input.fill_buf()?;
            if ahead.is_empty() {
                return if between_frames { Ok(()) } else { Err(Problem::Cut.into()) };
            }
            let filled = self.output.len();
            let mut from = InBuffer::around(ahead);
            let mut to = OutBuffer::around_pos(&mut self.output, filled);
            let to_come = match self.decoder.run(&mut from, &mut to) {
                Ok(to_come) => to_come,
                Err(error) => return Err(self.cut_or_damaged(&error)?.into()),
            };
            let used = from.pos();
            self.input.consume(used);
            if to_come == 0 {
                self.frame = self.input.offset();
                self.ready = self.output.len();
            } else if self.output.len() > 2 * HELD_BACK {
                self.ready = self.output.len() - HELD_BACK;
            }
        }
        Ok(())
    }

    /// After a power cut, a file can be longer than what reached the disk, with zeros for the rest.
    fn cut_or_damaged(&mut self, error: &io::Error) -> io::Result<Problem> {
        // zstd does not say how far it got. It is within the bytes that it was just given.
        let mut ends_in_zeros = self.input.fill_buf()?.ends_with(&[0]);
        while ends_in_zeros {
            let seen = self.input.fill_buf()?.len();
            self.input.consume(seen);
            match self.input.fill_buf()? {
                [] => return Ok(Problem::Cut),
                rest => ends_in_zeros = rest.iter().all(|&byte| byte == 0),
            }
        }
        Ok(Problem::BadFrame { frame: self.frame, why: error.to_string().to_lowercase() })
    }
}

impl Read for ZstdFrames<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.given == self.ready {
            self.decode()?;
        }
        let read = (&self.output[self.given..self.ready]).read(into)?;
        self.given += read;
        Ok(read)
    }
}

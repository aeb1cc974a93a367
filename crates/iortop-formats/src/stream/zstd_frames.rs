//! Decompresses a run of zstd frames, tells a cut from damage, and goes on after damage.

use std::io::{self, BufRead, Read};

use iortop_profile::Bytes;
use memchr::memmem;
use zstd::zstd_safe::{DCtx, DParameter, InBuffer, OutBuffer, ResetDirective, get_error_name};

use super::lookahead::Input;
use super::span_frame;
use crate::error::{BadFrame, Problem, ReadError};

pub(crate) const MAGIC: &[u8; 4] = b"\x28\xb5\x2f\xfd";
/// The end of a frame is not handed out before the frame's checksum has been seen. A block holds
/// at most 128 KiB, so this covers whatever a torn block decodes to.
const HELD_BACK: usize = 256 << 10;
/// A damaged length makes the decoder take the frames that follow for a part of this one. It fails
/// within a block or two, so the search for the next frame starts at most this far back.
const LOOK_BACK: usize = 512 << 10;
/// How many times over a file may be searched. Only one that is made of false starts needs more.
const SEARCHES: u64 = 16;

/// After it has given a [`BadFrame`], it goes on with the next frame.
pub(crate) struct ZstdFrames<'a> {
    input: Input<'a>,
    decoder: DCtx<'static>,
    /// The most earlier output that the decoder may keep.
    window: Bytes,
    output: Vec<u8>,
    /// `output[given..ready]` may be handed out.
    given: usize,
    ready: usize,
    /// How much was handed out before `output`.
    content: u64,
    frame: Frame,
    /// How many bytes have been gone back over.
    searched: u64,
}

/// The frame that is being decoded.
#[derive(Default)]
struct Frame {
    /// Where it began in the file, and in the content.
    start: u64,
    content: u64,
    /// The last of its bytes that were used.
    used: Vec<u8>,
}

impl<'a> ZstdFrames<'a> {
    pub(crate) fn new(input: Input<'a>, window: Bytes) -> Self {
        let (mut decoder, output) = (DCtx::create(), Vec::with_capacity(4 * HELD_BACK));
        // A window takes memory only as it fills, so that is what `decode` limits.
        let _ = decoder.set_parameter(DParameter::WindowLogMax(31));
        let frame = Frame::default();
        Self { input, decoder, window, output, given: 0, ready: 0, content: 0, frame, searched: 0 }
    }

    /// Decodes until some output is ready, or the input has ended between two frames.
    fn decode(&mut self) -> io::Result<()> {
        self.content += self.output.drain(..self.ready).len() as u64;
        (self.given, self.ready) = (0, 0);
        while self.ready == 0 {
            let between_frames = self.input.offset() == self.frame.start;
            if between_frames && self.input.ahead(span_frame::LENGTH).starts_with(span_frame::MAGIC)
            {
                self.skip_span_frame()?;
                continue;
            }
            let ahead = self.input.fill_buf().map_err(ReadError::beyond_repair)?;
            let ahead = &ahead[..ahead.len().min(LOOK_BACK)];
            if ahead.is_empty() {
                return if between_frames { Ok(()) } else { Err(self.give_up_frame(None)) };
            }
            let filled = self.output.len();
            let mut from = InBuffer::around(ahead);
            let mut to = OutBuffer::around_pos(&mut self.output, filled);
            let to_come = match self.decoder.decompress_stream(&mut to, &mut from) {
                Ok(to_come) => to_come,
                Err(code) => return Err(self.give_up_frame(Some(get_error_name(code)))),
            };
            let (length, used) = (from.pos(), &mut self.frame.used);
            if used.len() > 2 * LOOK_BACK {
                used.drain(..used.len() - LOOK_BACK);
            }
            used.extend_from_slice(&ahead[..length]);
            self.input.consume(length);

            let decoded = self.content + self.output.len() as u64 - self.frame.content;
            if decoded.min(self.decoder.sizeof() as u64) > self.window.0 {
                return Err(Problem::LongWindow(self.window.0 >> 20).into());
            }
            if to_come == 0 {
                self.ready = self.output.len();
                self.begin_frame();
            } else if self.output.len() > 2 * HELD_BACK {
                self.ready = self.output.len() - HELD_BACK;
            }
        }
        Ok(())
    }

    /// zstd would skip it too, but by a length that nothing checks, and with it any number of frames.
    fn skip_span_frame(&mut self) -> io::Result<()> {
        let ahead = self.input.ahead(span_frame::LENGTH);
        if !span_frame::is_whole(ahead) {
            let why = (ahead.len() >= span_frame::LENGTH).then_some("its checksum is wrong");
            return Err(self.give_up_frame(why));
        }
        self.input.consume(span_frame::LENGTH);
        self.begin_frame();
        Ok(())
    }

    fn begin_frame(&mut self) {
        self.frame.used.clear();
        self.frame.start = self.input.offset();
        self.frame.content = self.content + self.output.len() as u64;
    }

    /// Moves on to the next frame, and says what is wrong with this one. `why` is what zstd has
    /// said, or `None` if the input has ended.
    fn give_up_frame(&mut self, why: Option<&str>) -> io::Error {
        let Frame { start, content, ref used } = self.frame;
        self.searched += used.len() as u64;
        if self.searched <= (self.input.offset() + LOOK_BACK as u64) * SEARCHES {
            self.input.put_back(used);
        }
        let ends_in_zeros = self.skip_to_frame(start + 1);
        let is_last = self.input.ahead(1).is_empty();
        self.output.clear();
        let _ = self.decoder.reset(ResetDirective::SessionOnly);
        self.begin_frame();
        // After a power cut, a file can be longer than what reached the disk, with zeros for the rest.
        if is_last && (why.is_none() || ends_in_zeros) {
            return Problem::Cut.into();
        }
        let why = why.unwrap_or("it has no end").to_lowercase();
        Problem::BadFrame(BadFrame { start, content: Some(content), why }).into()
    }

    /// Skips to the first magic number at or after `earliest`, or else to the end. It returns
    /// whether that end is a zero.
    fn skip_to_frame(&mut self, earliest: u64) -> bool {
        let mut ends_in_zeros = false;
        loop {
            let too_early = usize::from(self.input.offset() < earliest);
            let ahead = self.input.ahead(2 * MAGIC.len());
            let Some(&last) = ahead.last() else { return ends_in_zeros };
            ends_in_zeros = last == 0;
            let (length, is_found) = match memmem::find(&ahead[too_early..], MAGIC) {
                Some(at) => (too_early + at, true),
                None if ahead.len() < 2 * MAGIC.len() => (ahead.len(), false),
                None => (ahead.len() - (MAGIC.len() - 1), false),
            };
            self.input.consume(length);
            if is_found {
                return false;
            }
        }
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

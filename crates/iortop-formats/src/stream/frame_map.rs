//! Finds the frames of a file by their headers, with nothing decompressed.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use iortop_profile::Span;
use memchr::memmem;

use super::span_frame;
use super::zstd_frames::MAGIC;

/// A compressed frame.
pub(crate) struct MappedFrame {
    pub bytes: Range<u64>,
    /// What the span frame before it says, if it has one.
    pub span: Option<Span>,
}

/// What the next bytes of a file are.
pub(crate) enum Next {
    Frame(MappedFrame),
    End,
    /// The start of a last frame, or the zeros that a power cut leaves.
    TornTail,
    /// Something else, with more frames after it.
    Damage,
}

pub(crate) struct FrameMap<R> {
    file: BufReader<R>,
    offset: u64,
    /// As it was at the start: the file may be growing.
    length: u64,
}

impl<R: Read + Seek> FrameMap<R> {
    pub fn new(mut file: R) -> io::Result<Self> {
        let length = file.seek(SeekFrom::End(0))?;
        file.rewind()?;
        // Only a few bytes of each block are wanted.
        Ok(Self { file: BufReader::with_capacity(1024, file), offset: 0, length })
    }

    /// It must not be called again once it has given anything but a frame.
    pub fn next(&mut self) -> io::Result<Next> {
        let start = self.offset;
        if start == self.length {
            return Ok(Next::End);
        }
        let mut own_magic = start;
        match self.frame(&mut own_magic) {
            Ok(frame) => Ok(Next::Frame(frame)),
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(error),
            Err(_) if self.has_magic_after(own_magic)? => Ok(Next::Damage),
            Err(_) => Ok(Next::TornTail),
        }
    }

    /// Fails with `UnexpectedEof` where there is no whole frame. `start` becomes the place where
    /// the compressed one should begin.
    fn frame(&mut self, start: &mut u64) -> io::Result<MappedFrame> {
        let (mut magic, mut span) = (self.bytes::<4>()?, None);
        if magic == *span_frame::MAGIC {
            let rest = self.bytes::<{ span_frame::LENGTH - 4 }>()?;
            span = Some(span_frame::decode(&[&magic[..], &rest].concat()).ok_or_else(no_frame)?);
            *start = self.offset;
            magic = self.bytes()?;
        }
        if magic != *MAGIC {
            return Err(no_frame());
        }
        // RFC 8878, 3.1.1: the descriptor says which of the header's other fields there are.
        let [descriptor] = self.bytes()?;
        let is_single = u64::from(descriptor >> 5 & 1);
        let content_size = [is_single, 2, 4, 8][usize::from(descriptor >> 6)];
        let dictionary = [0, 1, 2, 4][usize::from(descriptor & 3)];
        self.skip(1 - is_single + dictionary + content_size)?;
        loop {
            let [low, middle, high] = self.bytes()?;
            let header = u32::from_le_bytes([low, middle, high, 0]);
            let (is_last, kind, size) = (header & 1 == 1, header >> 1 & 3, header >> 3);
            match kind {
                // Zeros would pass for any number of empty blocks.
                _ if header == 0 => return Err(no_frame()),
                0 | 2 => self.skip(size.into())?,
                1 => self.skip(1)?,
                _ => return Err(no_frame()),
            }
            if is_last {
                self.skip(if descriptor & 4 == 0 { 0 } else { 4 })?;
                return Ok(MappedFrame { bytes: *start..self.offset, span });
            }
        }
    }

    fn advance(&mut self, bytes: u64) -> io::Result<()> {
        self.offset += bytes;
        if self.offset <= self.length { Ok(()) } else { Err(no_frame()) }
    }

    fn bytes<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        self.advance(N as u64)?;
        let mut bytes = [0; N];
        self.file.read_exact(&mut bytes).map(|()| bytes)
    }

    fn skip(&mut self, bytes: u64) -> io::Result<()> {
        self.advance(bytes)?;
        self.file.seek_relative(bytes.cast_signed())
    }

    fn has_magic_after(&mut self, offset: u64) -> io::Result<bool> {
        self.file.seek(SeekFrom::Start(offset + 1))?;
        let mut rest = (&mut self.file).take(self.length.saturating_sub(offset + 1));
        let mut chunk = Vec::new();
        while (&mut rest).take(64 << 10).read_to_end(&mut chunk)? > 0 {
            if memmem::find(&chunk, MAGIC).is_some() {
                return Ok(true);
            }
            chunk.drain(..chunk.len().saturating_sub(MAGIC.len() - 1));
        }
        Ok(false)
    }
}

fn no_frame() -> io::Error {
    io::ErrorKind::UnexpectedEof.into()
}

//! The bytes of a file, below any format: looking ahead in them, and the frames of zstd.

mod lookahead;
pub(crate) mod span_frame;
pub(crate) mod zstd_frames;

pub(crate) use lookahead::{Input, Watched};

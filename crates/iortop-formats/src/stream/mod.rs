//! The bytes of a file, below any format: looking ahead in them, and the frames of zstd.

pub(crate) mod frame_map;
mod lookahead;
pub(crate) mod span_frame;
pub(crate) mod zstd_frames;

pub(crate) use lookahead::{Input, Watched};

//! What a capture yields.

use std::sync::Arc;

use iortop_profile::model::{Call, Segment};

/// What a capture yields, on its own thread. It is cheap to clone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// One interval: a second, or less when flushed, stopped or very full. Idle ones come too.
    Segment(Arc<Segment>),
    /// Single calls, if `Options::each_call` asks for them.
    #[non_exhaustive]
    Calls {
        /// Those since the last such event. They are in order only within each CPU.
        calls: Arc<[Call]>,
        /// How many more are counted only in the segment, because a ring was full.
        dropped: u64,
    },
    /// Follows the segment that `Capture::flush` asked for.
    Flushed,
}

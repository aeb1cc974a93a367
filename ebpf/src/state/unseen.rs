//! What `--waits-only` remembers of a thread, whose calls it does not see begin or end.

use iortop_abi::Call;

use crate::plumbing::kernel::Address;
use crate::state::waits::Holder;

#[repr(C)]
pub struct Unseen {
    /// Whether the thread's `disk_before` has been set.
    pub is_prepared: bool,
    /// Tells the read or write that the thread's `call` describes from later ones.
    pub described: u64,
    /// The call in which it last found one of the kernel's locks taken, and who had that.
    pub contended_in: u64,
    pub holder: Holder,
    pub submission: Submission,
    /// A wait for AIO that ends with its ring still here was for nothing.
    pub idle_tail: u32,
}

/// An `io_submit`.
#[repr(C)]
pub struct Submission {
    pub call: Call,
    pub generation: u64,
    /// Its context, as the caller knows it and as the kernel does.
    pub number: u64,
    pub context: Address,
    /// Where the context's ring stood.
    pub tail: u32,
}

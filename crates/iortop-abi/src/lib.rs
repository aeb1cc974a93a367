//! What iortop's probe and its loader share: settings going in, records coming out, and the memory
//! that both sides touch.
//!
//! Nothing here is stored in a file. The probe is embedded in the binary that reads these types, so
//! they are no stable interface and may change with it.

#![no_std]
#![forbid(unsafe_code)]
#![doc(hidden)]

mod call;
mod cause;
mod config;
mod filesystems;
mod layout;
mod note;
mod scope;
mod shared;
mod streak;
mod table;

pub use call::{ActorId, Call, CallIndex, Marks, PathId, Total};
pub use cause::{BlockerId, Cause, Reason, Sleeper, Split};
pub use config::{Config, Registers, Verdict, root_key};
pub use filesystems::{KERNEL_STATE, REMOTE_FILESYSTEMS};
pub use layout::{ABSENT, Layout, Member, Need, need_at};
pub use note::{
    BlockerNote, CgroupNote, MappingNote, NoteKind, OwnerNote, PathForm, PathNote, StackNote,
    TaskEvent, TaskNote, TaskSample, ViewNote,
};
pub use scope::{Anchor, ScopeHints};
pub use shared::{
    Control, Cursor, DeviceUse, DeviceUser, Lost, Request, RequestKey, Slot, TableOp, TotalKey,
    Watch, Watches, latency_bucket,
};
pub use streak::DiskStreak;
pub use table::{NO_ARG, Row, Shape, Traits};

/// Syscall numbers below this can have a row.
pub const SYSCALLS: usize = 512;
/// io_uring and AIO opcodes below this can have a row.
pub const OPCODES: usize = 64;
/// The most entries in the table of functions that threads sleep in.
pub const SLEEPERS: usize = 128;
/// The most pairs of a process and a device that are told apart in one generation.
pub const DEVICE_USERS: u32 = 2048;
/// The most bytes of one path, argument or cgroup that the probe copies.
pub const TEXT_MAX: usize = 8192;
pub const CMDLINE_MAX: usize = 256;
pub const STACK_MAX: usize = 32 * 1024;
/// The most mounts that a [`ViewNote`] lists.
pub const VIEW_MOUNTS: usize = 256;
/// Slots of a ring that stay free for producers that found room at the same moment.
pub const RING_SLACK: u64 = 256;

/// The number of a helper that does not exist. `aya-obj` cannot link calls of kernel functions, so the
/// probe calls this and the loader rewrites the instruction.
pub const CAST_PLACEHOLDER: u32 = 0x0ca5_7ca5;

/// Plus an offset in [`Config`], the constant that the loader replaces with the 32 bits there.
pub const SETTING_PLACEHOLDER: u32 = 0x0ca6_0000;

/// Plus an offset in [`Config`], the displacement of a load that the loader replaces with the value
/// there. Its lowest bit asks for a word more. No other load reaches so far back.
pub const OFFSET_PLACEHOLDER: i16 = -0x7000;

/// Defines a set of named values over an integer. An enum could not be read from raw memory.
macro_rules! codes {
    ($(#[$doc:meta])* $name:ident: $int:ty { $($(#[$about:meta])* $code:ident = $value:expr,)* }) => {
        $(#[$doc])*
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[derive(bytemuck::Pod, bytemuck::Zeroable)]
        pub struct $name(pub $int);

        impl $name {
            $($(#[$about])* pub const $code: Self = Self($value);)*
        }
    };
}
use codes;

/// Like [`codes`], for bits that combine.
macro_rules! bits {
    ($(#[$doc:meta])* $name:ident: $($rest:tt)*) => {
        crate::codes! { $(#[$doc])* $name: $($rest)* }

        impl $name {
            pub const fn has(self, bit: Self) -> bool {
                self.0 & bit.0 != 0
            }

            #[must_use]
            pub const fn union(self, bit: Self) -> Self {
                Self(self.0 | bit.0)
            }
        }
    };
}
use bits;

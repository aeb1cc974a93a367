//! Loading the probe into the kernel, and reading what it gives.

mod attached;
mod bpf;
mod code;
mod config;
mod gauges;
mod hash_keys;
mod hints;
mod hooks;
mod install;
mod kernel_btf;
mod load;
mod mapped;
mod object;
mod perf;
mod placeholders;
mod preemption;
mod programs;
mod rings;
mod shrink;
mod sizes;

pub(crate) use self::attached::Probe;
pub(crate) use self::gauges::Gauges;
pub(crate) use self::hooks::Hook;
pub(crate) use self::install::{Installed, Verified};
pub(crate) use self::load::{Loaded, survey};
pub(crate) use self::perf::may_watch_faults;
pub(crate) use self::programs::{BIO_QUEUED, FILE_CHANGED, FOLIO_DIRTIED, TASK_SWITCHED};
pub(crate) use self::rings::Rings;
pub(crate) use self::sizes::Sizes;

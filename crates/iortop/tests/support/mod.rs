//! What the test binaries share. Each takes it with `#[path = "../support/mod.rs"] mod support;`.
//!
//! ```ignore
//! needs!(Root);
//! let dir = Scratch::new();
//! let recording = dir.record(&[], &workload("write f 3 100"));
//! assert_eq!(recording.by("path").on(dir.join("f")).written(), 300);
//! ```

#![allow(dead_code, unused_imports, reason = "each test binary uses its own part of this")]

mod causes;
pub mod daemon;
mod hung;
mod isolation;
mod needs;
mod process;
mod programs;
pub mod pty;
mod recording;
mod rows;
mod scratch;
mod slow_disk;
mod waits;

pub use hung::{FrozenDisk, HungMount};
pub use isolation::{isolated, isolated_beside, mount};
pub(crate) use needs::needs;
pub use needs::{Need, cgroup_of_v1, emulated, lacks};
pub use process::{Finished, Process, run, unwrapped, wait_until};
pub use programs::{
    find_program, find_python_with_perf, iortop, iortop_path, shell, steps, workload,
    workloads_path,
};
pub use recording::{Recorder, Recording};
pub use rows::{Row, Rows};
pub use scratch::Scratch;
pub use slow_disk::{device_of, on_slow_disk, on_slow_disk_with, take_precedence};
pub use waits::Waits;

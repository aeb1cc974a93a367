//! Work that may hang, done where the caller can give it up.

mod file_jobs;
mod process;
mod timeout;

pub(crate) use self::file_jobs::{FileJobs, NoAnswer};
pub use self::process::in_worker_process;
pub(crate) use self::process::{cpu_time, pids};
pub(crate) use self::timeout::TimeoutRunner;

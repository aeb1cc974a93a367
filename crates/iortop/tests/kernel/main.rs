//! iortop against the real kernel, on workloads whose I/O is known exactly.
//!
//! `cargo xtask vm` runs these in guests too, and there also runs those marked as ignored.

#[path = "../support/mod.rs"]
mod support;

mod asynchronous;
mod buffers;
mod causes;
mod cgroup;
mod common;
mod compat;
mod containers;
mod counting;
mod device;
mod disk;
mod edges;
mod fields;
mod filesystems;
mod fio;
mod growth;
mod guest;
mod hostile;
mod ledger;
mod limits;
mod load;
mod lockdown;
mod locks;
mod many_cpus;
mod mounts;
mod namespaces;
mod naming;
mod oddities;
mod overload;
mod preemption;
mod processes;
mod refusals;
mod scope;
mod stacked;
mod stacks;
mod strace;
mod syscalls;
mod systemd;
mod throttled;
mod timing;
mod waits_only;

//! What iortop asks of the machine that it runs on, apart from the probe.

pub(crate) mod btf;
pub(crate) mod cgroup;
pub(crate) mod clock;
pub(crate) mod disks;
pub(crate) mod host;
pub(crate) mod limits;
pub(crate) mod mount_table;
pub(crate) mod mountinfo;
pub(crate) mod preflight;
pub(crate) mod priority;
pub(crate) mod space;
pub(crate) mod untrusted;
pub(crate) mod users;

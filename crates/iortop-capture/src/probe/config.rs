//! What the probe is told of the kernel, and of the capture.

use std::hash::{BuildHasher, RandomState};

use iortop_abi::{ABSENT, Config, Layout, Need};
use iortop_profile::error::Failure;

use super::install::is_withheld;
use super::{Sizes, kernel_btf};
use crate::machine::btf::KernelTypes;
use crate::machine::host::{self, Standing};
use crate::options::Options;
use crate::table::Architecture;

/// Sets the offsets. Returns the members that this kernel lacks.
pub(super) fn describe_kernel(
    config: &mut Config,
    architecture: &Architecture,
    types: &KernelTypes,
) -> Result<Vec<(Need, &'static str)>, Failure> {
    let mut missing = Vec::new();
    let modules = kernel_btf::of_filesystems();
    let modules = Vec::from_iter(modules.iter().filter_map(|btf| types.module(btf)));
    config.layout = Layout::from_fn(|member| {
        let found = [types].into_iter().chain(&modules).find_map(|it| it.offset(member.paths));
        found.filter(|_| !is_withheld(member.paths)).unwrap_or_else(|| {
            missing.push((member.need, member.paths));
            ABSENT
        })
    });
    let unfamiliar = |what: &str| {
        Failure::new(
            format!("this kernel differs from those that iortop knows, in {what}"),
            "a newer release of iortop",
        )
    };
    if let Some((_, member)) = missing.iter().find(|(need, _)| *need == Need::Core) {
        return Err(unfamiliar(member));
    }
    config.registers = architecture.registers(types).ok_or_else(|| unfamiliar("pt_regs"))?;
    Ok(missing)
}

/// Sets the types that the probe casts pointers to.
pub(super) fn allow_casts(config: &mut Config, architecture: &Architecture, types: &KernelTypes) {
    let id = |name| types.struct_id(name).unwrap_or_default();
    if types.offset("kiocb.ki_filp") == Some(0) {
        config.file_slot_type = id("kiocb");
    }
    (config.dentry_type, config.inode_type) = (id("dentry"), id("inode"));
    if architecture.guards_loads && types.offset("timespec64.tv_sec") == Some(0) {
        config.word_type = id("timespec64");
    }
}

pub(super) fn describe_capture(
    config: &mut Config,
    options: &Options,
    sizes: &Sizes,
) -> Result<(), Failure> {
    let namespace = rustix::fs::stat("/proc/self/ns/pid").map_err(|error| {
        Failure::new(
            format!("cannot tell iortop's PID namespace: /proc/self/ns/pid: {error}"),
            "mount -t proc proc /proc",
        )
    })?;
    config.seed = RandomState::new().hash_one(0);
    config.own_pid = std::process::id();
    config.own_pid_namespace = namespace.st_ino as u32;
    config.has_root_of_init = (host::standing() != Standing::OnHost).into();
    config.has_cgroups_of_init = host::other_root().is_some().into();
    config.ring_mask = sizes.rings - 1;
    config.ring_slots = sizes.ring_slots;
    config.note_bytes = sizes.note_bytes;
    config.totals_capacity = sizes.totals;
    config.requests_capacity = sizes.requests;
    config.waits_only = options.waits_only.into();
    config.stacks = options.stacks.into();
    config.cmdline = (!options.no_cmdline).into();
    Ok(())
}

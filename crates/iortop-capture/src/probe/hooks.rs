//! The three ways to have a program run at a tracepoint, and the choice among them.
//! `ebpf/src/programs/hooks.rs` has each program in a form for each.

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fmt, io};

use aya_obj::generated::bpf_attach_type::{BPF_TRACE_ITER, BPF_TRACE_RAW_TP};
use aya_obj::generated::bpf_prog_type::{
    BPF_PROG_TYPE_KPROBE, BPF_PROG_TYPE_PERF_EVENT, BPF_PROG_TYPE_RAW_TRACEPOINT,
    BPF_PROG_TYPE_TRACEPOINT,
};
use iortop_profile::error::Failure;
use rustix::mount::{self, FsMountFlags, FsOpenFlags, MountAttrFlags};

use super::bpf::{self, Kind};
use super::object::Object;
use super::perf::{KPROBE_TYPE, attach_to_faults, attach_to_function, attach_to_tracepoint};
use super::preemption::Preemption;
use crate::machine::btf::KernelTypes;
use crate::table::Architecture;

/// `btf`, `perf` or `kprobe`: the hook to try first, whatever the kernel.
const HOOKS: &str = "IORTOP_HOOKS";
/// A program that does nothing.
pub(super) const BYSTANDER: &str = "bystander";

/// The kernel calls these before it unlinks, renames or truncates a file.
const BEFORE_CHANGE: [&str; 3] =
    ["security_inode_unlink", "security_inode_rename", "notify_change"];
/// From Linux 6.13, each change to a file passes one of these as its `ctime` is set.
const CTIME_SET: [&str; 3] = ["ctime_ns_xchg", "ctime_xchg_skip", "inode_set_ctime_to_ts"];
/// A truncation sets it only at its end. These come while the file still has its blocks.
const BEFORE_CUT: [&str; 3] =
    ["ext4_mark_inode_dirty", "xfs_setattr", "btrfs_truncate_show_fi_regular"];

/// A tracepoint of the kernel.
#[derive(Debug)]
pub(super) struct Tracepoint {
    /// Each name that it has had.
    pub names: &'static [&'static str],
    /// Its directory among perf's events; `None` if perf's record of it lacks what the probe needs.
    pub group: Option<&'static str>,
    /// The mildest preemption mode in which a program can be preempted there; `None` if it never can.
    pub preempted_by: Option<Preemption>,
}

/// Where one form of a program runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hook {
    /// With the id of the tracepoint's type.
    Btf(u32),
    /// With the number of the event.
    Perf(u64),
    Kprobe(&'static str),
    /// Kprobes on the functions that come before a change to a file.
    BeforeChange,
    /// Raw tracepoints within such a change.
    DuringChange,
    /// On each CPU, at the end of every major page fault.
    MajorFaults,
    /// Over all tasks, when user space asks. With the id of the kernel's function for that.
    Iterator(u32),
    /// Once, when user space asks.
    Request,
}

impl fmt::Display for Hook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Btf(_) => "BTF tracepoint",
            Self::Perf(_) => "perf tracepoint",
            Self::Kprobe(_) | Self::BeforeChange => "kprobe",
            Self::DuringChange => "raw tracepoint",
            Self::MajorFaults => "perf event",
            Self::Iterator(_) => "task iterator",
            Self::Request => "run on request",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Choice {
    Btf,
    Perf,
    Kprobe,
}

/// What this machine offers.
pub(super) struct Hooks {
    preemption: Preemption,
    forced: Option<Choice>,
    has_static_calls: bool,
    tracefs: Option<Tracefs>,
}

impl Hooks {
    pub fn new(types: &KernelTypes, architecture: &Architecture) -> Result<Self, Failure> {
        let forced = match std::env::var_os(HOOKS).unwrap_or_default().to_str() {
            Some("") => None,
            Some("btf") => Some(Choice::Btf),
            Some("perf") => Some(Choice::Perf),
            Some("kprobe") => Some(Choice::Kprobe),
            _ => return Err(Failure::new(format!("{HOOKS} names no hook"), "btf, perf or kprobe")),
        };
        let (preemption, has_static_calls) =
            (Preemption::of_this_kernel(types), architecture.has_static_calls);
        let mut hooks = Self { preemption, forced, has_static_calls, tracefs: None };
        hooks.tracefs = hooks.may_skip().then(Tracefs::open);
        Ok(hooks)
    }

    /// Whether the kernel may skip a run, as it does with any hook if it preempts.
    pub fn may_skip(&self) -> bool {
        self.preemption != Preemption::Never || self.forced.is_some_and(|it| it != Choice::Btf)
    }

    /// Whether a program on this BTF tracepoint is skipped whenever its CPU is busy.
    pub fn preempts(&self, tracepoint: &Tracepoint) -> bool {
        tracepoint.preempted_by.is_some_and(|least| self.preemption >= least)
    }

    /// The hooks to try, the best first. There is none if the kernel lacks the tracepoint.
    pub fn on(&self, tracepoint: &Tracepoint, types: &KernelTypes) -> Vec<Hook> {
        let found = |name: &&'static str| Some((*name, types.tracepoint(name)?));
        let Some((name, id)) = tracepoint.names.iter().find_map(found) else {
            return Vec::new();
        };
        let perf = || self.tracefs.as_ref()?.id(tracepoint.group?, name).map(Hook::Perf);
        let kprobe = || (self.has_static_calls && has_kprobes()).then_some(Hook::Kprobe(name));
        let usual = if self.preempts(tracepoint) { Choice::Perf } else { Choice::Btf };
        let better =
            match self.forced.filter(|_| tracepoint.preempted_by.is_some()).unwrap_or(usual) {
                Choice::Btf => [None, None],
                Choice::Perf => [perf(), kprobe()],
                Choice::Kprobe => [kprobe(), perf()],
            };
        better.into_iter().flatten().chain([Hook::Btf(id)]).collect()
    }

    /// The same for the program that finds the files of calls by name.
    pub fn on_file_change(&self, types: &KernelTypes) -> Vec<Hook> {
        let mut hooks = [
            has_kprobes().then_some(Hook::BeforeChange),
            types.tracepoint(CTIME_SET[0]).map(|_| Hook::DuringChange),
        ];
        if self.forced == Some(Choice::Btf) {
            hooks.reverse();
        }
        hooks.into_iter().flatten().collect()
    }
}

fn has_kprobes() -> bool {
    Path::new(KPROBE_TYPE).exists()
}

/// Where the numbers of perf's events are.
struct Tracefs {
    root: PathBuf,
    _mount: Option<OwnedFd>,
}

impl Tracefs {
    /// Mounts tracefs without attaching it anywhere, so that nobody else sees it. Without the right to
    /// do that, it uses the machine's own mount, if there is one.
    fn open() -> Self {
        let detached = mount::fsopen("tracefs", FsOpenFlags::FSOPEN_CLOEXEC).and_then(|context| {
            mount::fsconfig_create(&context)?;
            mount::fsmount(
                &context,
                FsMountFlags::FSMOUNT_CLOEXEC,
                MountAttrFlags::MOUNT_ATTR_RDONLY,
            )
        });
        let root = match &detached {
            Ok(mount) => format!("/proc/self/fd/{}", mount.as_raw_fd()),
            Err(_) => "/sys/kernel/tracing".into(),
        };
        Self { root: root.into(), _mount: detached.ok() }
    }

    fn id(&self, group: &str, event: &str) -> Option<u64> {
        let file = self.root.join(format!("events/{group}/{event}/id"));
        std::fs::read_to_string(file).ok()?.trim().parse().ok()
    }
}

impl Hook {
    /// The name of the form of `program` for this hook.
    pub fn form(self, program: &str) -> String {
        match self {
            Self::Perf(_) => format!("{program}_perf"),
            Self::Kprobe(_) | Self::BeforeChange => format!("{program}_kprobe"),
            _ => program.into(),
        }
    }

    pub(super) fn kind(self) -> Kind {
        match self {
            Self::Btf(id) => Kind::Tracing(BPF_TRACE_RAW_TP, id),
            Self::Iterator(id) => Kind::Tracing(BPF_TRACE_ITER, id),
            Self::Perf(_) => Kind::Plain(BPF_PROG_TYPE_TRACEPOINT),
            Self::Kprobe(_) | Self::BeforeChange => Kind::Plain(BPF_PROG_TYPE_KPROBE),
            Self::MajorFaults => Kind::Plain(BPF_PROG_TYPE_PERF_EVENT),
            Self::Request | Self::DuringChange => Kind::Plain(BPF_PROG_TYPE_RAW_TRACEPOINT),
        }
    }

    /// The program stays attached as long as what is returned stays open.
    pub(super) fn attach(self, program: &OwnedFd, object: &Object) -> io::Result<Vec<OwnedFd>> {
        let at = |name| bpf::attach(program, Some(name));
        match self {
            Self::Btf(_) => Ok(vec![bpf::attach(program, None)?]),
            Self::Perf(id) => Ok(vec![attach_to_tracepoint(program, id)?]),
            Self::Kprobe(name) => {
                // A tracepoint goes through its `__traceiter_` function only while it has two probes.
                let bystander = object.load(BYSTANDER, Self::Request.kind());
                let bystander = bystander.map_err(io::Error::other)?;
                let stand_by = || bpf::attach(&bystander, Some(name));
                let function = format!("__traceiter_{name}");
                Ok(vec![stand_by()?, stand_by()?, attach_to_function(program, &function)?])
            }
            Self::BeforeChange => {
                BEFORE_CHANGE.iter().map(|name| attach_to_function(program, name)).collect()
            }
            // A kernel has only those of its own filesystems.
            Self::DuringChange => BEFORE_CUT
                .map(at)
                .into_iter()
                .filter(Result::is_ok)
                .chain(CTIME_SET.map(at))
                .collect(),
            Self::MajorFaults => attach_to_faults(program),
            Self::Iterator(_) | Self::Request => Ok(Vec::new()),
        }
    }
}

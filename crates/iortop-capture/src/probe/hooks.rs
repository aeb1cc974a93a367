//! The three ways to have a program run at a tracepoint, and the choice among them.
//! `ebpf/src/programs/hooks.rs` has each program in a form for each.

use std::fmt;

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use aya::programs::{
    BtfTracePoint, Iter, KProbe, PerfEvent, ProgramError, RawTracePoint, TracePoint,
};
use aya::{Btf, Ebpf};
use iortop_profile::error::Failure;

use rustix::mount::{self, FsMountFlags, FsOpenFlags, MountAttrFlags};

use super::errors::with_causes;
use super::perf::{attach_to_faults, attach_to_tracepoint};
use super::preemption::Preemption;
use crate::machine::btf::KernelTypes;

/// `btf`, `perf` or `kprobe`: the hook to try first, whatever the kernel.
const HOOKS: &str = "IORTOP_HOOKS";
const BYSTANDER: &str = "bystander";
/// Whether a tracepoint reaches its `__traceiter_` function by a static call. A plain call, as on arm64,
/// can be inlined, and a kprobe on that function then attaches and never runs.
const HAS_STATIC_CALLS: bool = cfg!(target_arch = "x86_64");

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
    Btf(&'static str),
    /// With the number of the event.
    Perf(u64),
    Kprobe(&'static str),
    /// Kprobes on the functions that come before a change to a file.
    BeforeChange,
    /// Raw tracepoints within such a change.
    DuringChange,
    /// On each CPU, at the end of every major page fault.
    MajorFaults,
    /// Over all tasks, when user space asks.
    Iterator,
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
            Self::Iterator => "task iterator",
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
    tracefs: Option<Tracefs>,
}

impl Hooks {
    pub fn new(types: &KernelTypes) -> Result<Self, Failure> {
        let forced = match std::env::var_os(HOOKS).unwrap_or_default().to_str() {
            Some("") => None,
            Some("btf") => Some(Choice::Btf),
            Some("perf") => Some(Choice::Perf),
            Some("kprobe") => Some(Choice::Kprobe),
            _ => return Err(Failure::new(format!("{HOOKS} names no hook"), "btf, perf or kprobe")),
        };
        let mut hooks =
            Self { preemption: Preemption::of_this_kernel(types), forced, tracefs: None };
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
        let Some(&name) = tracepoint.names.iter().find(|name| types.has_tracepoint(name)) else {
            return Vec::new();
        };
        let perf = || self.tracefs.as_ref()?.id(tracepoint.group?, name).map(Hook::Perf);
        let kprobe = || (HAS_STATIC_CALLS && has_kprobes()).then_some(Hook::Kprobe(name));
        let usual = if self.preempts(tracepoint) { Choice::Perf } else { Choice::Btf };
        let better =
            match self.forced.filter(|_| tracepoint.preempted_by.is_some()).unwrap_or(usual) {
                Choice::Btf => [None, None],
                Choice::Perf => [perf(), kprobe()],
                Choice::Kprobe => [kprobe(), perf()],
            };
        better.into_iter().flatten().chain([Hook::Btf(name)]).collect()
    }

    /// The same for the program that finds the files of calls by name.
    pub fn on_file_change(&self, types: &KernelTypes) -> Vec<Hook> {
        let mut hooks = [
            has_kprobes().then_some(Hook::BeforeChange),
            types.has_tracepoint(CTIME_SET[0]).then_some(Hook::DuringChange),
        ];
        if self.forced == Some(Choice::Btf) {
            hooks.reverse();
        }
        hooks.into_iter().flatten().collect()
    }
}

fn has_kprobes() -> bool {
    Path::new("/sys/bus/event_source/devices/kprobe").exists()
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

    pub(super) fn load(
        self,
        form: &mut aya::programs::Program,
        btf: &Btf,
    ) -> Result<(), ProgramError> {
        match self {
            Self::Btf(name) => <&mut BtfTracePoint>::try_from(form)?.load(name, btf),
            Self::Perf(_) => <&mut TracePoint>::try_from(form)?.load(),
            Self::Kprobe(_) | Self::BeforeChange => <&mut KProbe>::try_from(form)?.load(),
            Self::MajorFaults => <&mut PerfEvent>::try_from(form)?.load(),
            Self::Iterator => <&mut Iter>::try_from(form)?.load("task", btf),
            Self::Request | Self::DuringChange => <&mut RawTracePoint>::try_from(form)?.load(),
        }
    }

    /// The program stays attached as long as the returned perf events live or, with none, as `ebpf` does.
    pub(super) fn attach(self, ebpf: &mut Ebpf, program: &str) -> Result<Vec<OwnedFd>, String> {
        let explain = |error: ProgramError| with_causes(&error);
        if let Self::Kprobe(name) = self {
            add_bystanders(form_of(ebpf, BYSTANDER)?, name).map_err(explain)?;
        }
        let form = form_of(ebpf, &self.form(program))?;
        let linked = match self {
            Self::Btf(_) => {
                <&mut BtfTracePoint>::try_from(form).and_then(|form| form.attach().map(drop))
            }
            Self::Kprobe(name) => <&mut KProbe>::try_from(form)
                .and_then(|form| form.attach(format!("__traceiter_{name}"), 0).map(drop)),
            Self::BeforeChange => <&mut KProbe>::try_from(form).and_then(|form| {
                BEFORE_CHANGE.iter().try_for_each(|name| form.attach(name, 0).map(drop))
            }),
            Self::DuringChange => <&mut RawTracePoint>::try_from(form).and_then(|form| {
                // A kernel has only those of its own filesystems.
                BEFORE_CUT.iter().for_each(|name| _ = form.attach(name));
                CTIME_SET.iter().try_for_each(|name| form.attach(name).map(drop))
            }),
            Self::Perf(_) | Self::MajorFaults => {
                let program = form.fd().map_err(explain)?;
                let events = match self {
                    Self::Perf(id) => attach_to_tracepoint(program, id).map(|event| vec![event]),
                    _ => attach_to_faults(program),
                };
                return events.map_err(|error| format!("perf_event_open: {error}"));
            }
            Self::Iterator | Self::Request => Ok(()),
        };
        linked.map(|()| Vec::new()).map_err(explain)
    }
}

pub(super) fn form_of<'a>(
    ebpf: &'a mut Ebpf,
    name: &str,
) -> Result<&'a mut aya::programs::Program, String> {
    ebpf.program_mut(name).ok_or_else(|| format!("the probe has no program {name}"))
}

/// A tracepoint goes through its `__traceiter_` function only while it has two probes or more.
fn add_bystanders(
    bystander: &mut aya::programs::Program,
    tracepoint: &str,
) -> Result<(), ProgramError> {
    let bystander = <&mut RawTracePoint>::try_from(bystander)?;
    if bystander.fd().is_err() {
        bystander.load()?;
    }
    (0..2).try_for_each(|_| bystander.attach(tracepoint).map(drop))
}

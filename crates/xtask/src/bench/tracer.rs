//! What watches a workload. Each is given the workload's own processes and no others.

use std::process::Command;

use anyhow::{Context, Result};
use aya::programs::BtfTracePoint;
use aya::{Btf, Ebpf};
use clap::ValueEnum;

use super::rig::Rig;
use super::server::Server;
use super::workload::Workload;
use crate::shell;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Tracer {
    Bare,
    /// Two empty tracepoint programs: the least that any eBPF syscall tracer costs
    Floor,
    /// An empty program at each context switch: the least that seeing every wait costs
    SwitchFloor,
    /// iortop without its optional probes
    Core,
    Iortop,
    /// iortop --waits-only
    WaitsOnly,
    /// iortop on the hooks that it uses where the kernel preempts
    Preemptible,
    /// The iortop that --baseline names
    Baseline,
    /// iortop --stacks
    Stacks,
    Bpftrace,
    Perf,
    Strace,
}

impl Tracer {
    pub fn title(self) -> &'static str {
        match self {
            Self::Bare => "bare",
            Self::Floor => "floor",
            Self::SwitchFloor => "switch floor",
            Self::Core => "iortop without optional probes",
            Self::Iortop => "iortop",
            Self::WaitsOnly => "`--waits-only`",
            Self::Preemptible => "on the hooks for preemption",
            Self::Baseline => "the baseline",
            Self::Stacks => "iortop `--stacks`",
            Self::Bpftrace => "bpftrace",
            Self::Perf => "`perf trace -s`",
            Self::Strace => "`strace -c`",
        }
    }

    pub fn is_iortop(self) -> bool {
        (Self::Core..=Self::Stacks).contains(&self)
    }

    pub fn package(self) -> Option<&'static str> {
        match self {
            Self::Bpftrace => Some("bpftrace"),
            Self::Perf => Some("linux-perf"),
            Self::Strace => Some("strace"),
            _ => None,
        }
    }

    /// The command that runs `workloads` with these words under this tracer. Only iortop can watch a
    /// `server` as well.
    pub fn command(
        self,
        rig: &Rig,
        words: &[String],
        has_children: bool,
        server: Option<&Server>,
    ) -> Command {
        let with = |mut command: Command, flags: &[&str]| {
            command.args(server.map(|server| format!("--pid={}", server.pid)));
            command.args(flags).arg("--").arg(&rig.workloads).args(words);
            command
        };
        let with_variable = |name, value| {
            let mut iortop = with(rig.record(), &[]);
            iortop.env(name, value);
            iortop
        };
        match self {
            Self::Bare | Self::Floor | Self::SwitchFloor => {
                let mut bare = rig.command(&rig.workloads);
                bare.args(words);
                bare
            }
            Self::Core => with_variable("IORTOP_WITHOUT", "optional"),
            Self::Preemptible => with_variable("IORTOP_HOOKS", "perf"),
            Self::Baseline => with(rig.record_with_baseline(), &[]),
            Self::Iortop => with(rig.record(), &[]),
            Self::WaitsOnly => with(rig.record(), &["--waits-only"]),
            Self::Stacks => with(rig.record(), &["--stacks"]),
            Self::Bpftrace => {
                let mut bpftrace = rig.command("bpftrace");
                bpftrace.args(["-o", "/dev/null", "-e", &bpftrace_script(has_children), "-c"]);
                bpftrace.arg(format!("{} {}", rig.workloads.display(), words.join(" ")));
                bpftrace
            }
            Self::Perf => with(rig.command("perf"), &["trace", "-s", "-o", "/dev/null"]),
            Self::Strace => with(
                rig.command("strace"),
                &["-c", "-f", "--seccomp-bpf", "-e", "trace=%file,%desc", "-o", "/dev/null"],
            ),
        }
    }
}

/// A latency histogram for each syscall and the bytes for each fd. It names no files, and so does
/// less than iortop.
fn bpftrace_script(has_children: bool) -> String {
    let (scope, follow) = if has_children {
        let follow = "tracepoint:sched:sched_process_fork /pid == cpid || @child[tid]/ \
                      { @child[args->child_pid] = 1; }";
        ("(pid == cpid || @child[tid])", follow)
    } else {
        ("pid == cpid", "")
    };
    format!(
        "{follow}
        tracepoint:raw_syscalls:sys_enter /{scope}/ {{
            @start[tid] = nsecs; @fd[tid] = args->args[0];
        }}
        tracepoint:raw_syscalls:sys_exit /{scope} && @start[tid]/ {{
            @latency[args->id] = hist(nsecs - @start[tid]);
            @bytes[@fd[tid]] = sum(args->ret);
            delete(@start[tid]); delete(@fd[tid]);
        }}"
    )
}

/// The floor is attached for as long as this lives.
pub fn attach_floor(tracer: Tracer, workload: Workload) -> Result<Option<Ebpf>> {
    const ENTER: (&str, &str) = ("floor_enter", "sys_enter");
    const EXIT: (&str, &str) = ("floor_exit", "sys_exit");
    const SWITCH: (&str, &str) = ("floor_switch", "sched_switch");
    let programs: &[_] = match tracer {
        Tracer::Floor if workload == Workload::OutsideSwitch => &[ENTER, EXIT, SWITCH],
        Tracer::Floor => &[ENTER, EXIT],
        Tracer::SwitchFloor => &[SWITCH],
        _ => return Ok(None),
    };
    let mut floor = Ebpf::load_file(shell::root().join("crates/xtask/floor.bpf.o"))?;
    let btf = Btf::from_sys_fs()?;
    for (name, tracepoint) in programs {
        let program =
            floor.program_mut(name).with_context(|| format!("the floor has no {name}"))?;
        let program: &mut BtfTracePoint = program.try_into()?;
        program.load(tracepoint, &btf)?;
        program.attach()?;
    }
    Ok(Some(floor))
}

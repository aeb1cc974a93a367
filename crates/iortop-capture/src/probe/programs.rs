//! The probe's programs, and loading each.

use std::collections::HashMap;
use std::os::fd::{AsFd, AsRawFd};

use aya::programs::{BtfTracePoint, Iter, ProgramError};
use aya::{Btf, Ebpf};
use iortop_abi::Need;

use super::KernelTypes;

/// Names programs, with commas between them, that are not to be loaded. `optional` is all that see
/// beyond syscalls and processes.
const WITHOUT: &str = "IORTOP_WITHOUT";

#[derive(Debug)]
pub(crate) struct Program {
    pub name: &'static str,
    /// Its tracepoint, under each name that it has had. The task iterator has none.
    tracepoints: &'static [&'static str],
    /// What iortop cannot see without it.
    pub sees: &'static str,
    need: Need,
    /// Without this one it would give half an answer.
    partner: Option<&'static str>,
}

const fn program(
    name: &'static str,
    tracepoints: &'static [&'static str],
    sees: &'static str,
) -> Program {
    Program { name, tracepoints, sees, need: Need::Core, partner: None }
}

pub const CENSUS: &str = "census";
pub const CODE_MAPPED: &str = "code_mapped";
pub const BIO_QUEUED: &str = "bio_queued";
pub const FOLIO_DIRTIED: &str = "folio_dirtied";
const CALL_ENTERED: &str = "call_entered";
const CALL_RETURNED: &str = "call_returned";
const URING_COMPLETED: &str = "uring_completed";
const URING_SUBMITTED: &str = "uring_submitted";

/// In the order in which they are attached: what ends a thing comes before what begins it.
pub const PROGRAMS: [Program; 13] = [
    program("task_freed", &["sched_process_free"], "the last of a process's CPU time"),
    program("task_exited", &["sched_process_exit"], "when processes end"),
    program("task_execed", &["sched_process_exec"], "programs that make no counted call"),
    program("task_born", &["task_newtask"], "children whose parent ends before their first call"),
    program("signal_delivered", &["signal_deliver"], "which interrupted calls fail with EINTR"),
    program(CENSUS, &[], "calls in flight and CPU time"),
    program(CALL_RETURNED, &["sys_exit"], "the results of calls"),
    program(CALL_ENTERED, &["sys_enter"], "calls"),
    Program {
        need: Need::Disk,
        ..program(
            BIO_QUEUED,
            &["block_bio_queue"],
            "disk bytes of writeback, faults and asynchronous reads",
        )
    },
    Program {
        need: Need::Disk,
        partner: Some(BIO_QUEUED),
        ..program(FOLIO_DIRTIED, &["writeback_dirty_folio"], "whose data writeback writes")
    },
    Program {
        need: Need::Uring,
        ..program(URING_COMPLETED, &["io_uring_complete"], "the results of io_uring requests")
    },
    Program {
        need: Need::Uring,
        partner: Some(URING_COMPLETED),
        ..program(
            URING_SUBMITTED,
            &["io_uring_submit_req", "io_uring_submit_sqe"],
            "io_uring requests",
        )
    },
    Program {
        need: Need::Mappings,
        ..program(CODE_MAPPED, &["sys_exit"], "the stacks of processes that end quickly")
    },
];

/// Whether a program loaded: the instructions that the verifier went through, or the reason.
pub type Outcome = Result<u32, String>;

impl Program {
    pub fn is_required(&self) -> bool {
        matches!(self.name, CALL_ENTERED | CALL_RETURNED)
    }

    /// Whether a call is lost when the kernel skips it.
    pub fn counts_calls(&self) -> bool {
        self.is_required() || matches!(self.name, URING_SUBMITTED | URING_COMPLETED)
    }

    /// Why it should not even be tried.
    fn obstacle(&self, missing: &[(Need, &str)]) -> Option<String> {
        let without = std::env::var(WITHOUT).unwrap_or_default();
        if !self.is_required()
            && without
                .split(',')
                .any(|name| name == self.name || name == "optional" && self.need != Need::Core)
        {
            return Some(format!("{WITHOUT} names it"));
        }
        let (_, member) = missing.iter().find(|(need, _)| *need == self.need)?;
        Some(format!("this kernel has no {member}"))
    }

    pub fn lacks_partner(&self, programs: &[(&Self, Outcome)]) -> Result<(), String> {
        match self.partner {
            Some(partner) if !has_loaded(programs, partner) => Err(format!("it needs {partner}")),
            _ => Ok(()),
        }
    }

    fn load(
        &self,
        program: &mut aya::programs::Program,
        btf: &Btf,
        types: &KernelTypes,
    ) -> Outcome {
        let loaded = if self.tracepoints.is_empty() {
            <&mut Iter>::try_from(&mut *program).and_then(|iterator| iterator.load("task", btf))
        } else {
            let tracepoint = self.tracepoints.iter().find(|name| types.has_tracepoint(name));
            let tracepoint = tracepoint
                .ok_or_else(|| format!("this kernel has no tracepoint {}", self.tracepoints[0]))?;
            <&mut BtfTracePoint>::try_from(&mut *program)
                .and_then(|program| program.load(tracepoint, btf))
        };
        loaded.map_err(explain)?;
        Ok(program.info().map_err(explain)?.verified_instruction_count().unwrap_or_default())
    }

    /// The iterator is attached each time that it runs.
    pub fn attach(&self, ebpf: &mut Ebpf) -> Result<(), String> {
        match ebpf.program_mut(self.name).map(<&mut BtfTracePoint>::try_from) {
            Some(Ok(program)) => program.attach().map(drop).map_err(explain),
            _ => Ok(()),
        }
    }

    /// How often the kernel has skipped it, because it was already running on that CPU.
    pub fn skipped(&self, ebpf: &Ebpf) -> Option<u64> {
        let fd = ebpf.program(self.name)?.fd().ok()?.as_fd().as_raw_fd();
        let info = std::fs::read_to_string(format!("/proc/self/fdinfo/{fd}")).ok()?;
        info.lines().find_map(|line| line.strip_prefix("recursion_misses:")?.trim().parse().ok())
    }
}

pub fn has_loaded(programs: &[(&Program, Outcome)], name: &str) -> bool {
    programs.iter().any(|(program, outcome)| program.name == name && outcome.is_ok())
}

/// Loads the programs side by side: verifying them is the longest part of the start.
pub fn load_all(
    wanted: impl Iterator<Item = &'static Program>,
    ebpf: &mut Ebpf,
    missing: &[(Need, &str)],
    btf: &Btf,
    types: &KernelTypes,
) -> Vec<(&'static Program, Outcome)> {
    let mut objects: HashMap<_, _> = ebpf.programs_mut().collect();
    std::thread::scope(|threads| {
        let mut start = |program: &'static Program| {
            program.obstacle(missing).map_or(Ok(()), Err)?;
            let object = objects.remove(program.name).ok_or("the probe has no such program")?;
            let load = move || program.load(object, btf, types);
            std::thread::Builder::new()
                .spawn_scoped(threads, load)
                .map_err(|error| error.to_string())
        };
        let started: Vec<_> = wanted.map(|program| (program, start(program))).collect();
        let mut programs = Vec::new();
        for (program, thread) in started {
            let outcome =
                thread.and_then(|thread| thread.join().map_err(|_| "its loader failed")?);
            programs.push((program, program.lacks_partner(&programs).and(outcome)));
        }
        programs
    })
}

/// Of the verifier's long log, only the lines that give its reason.
fn explain(error: ProgramError) -> String {
    let ProgramError::LoadError { io_error, verifier_log } = error else {
        return super::with_causes(&error);
    };
    let log = verifier_log.to_string();
    if std::env::var_os("IORTOP_VERIFIER_LOG").is_some() {
        eprintln!("{log}");
    }
    let is_tally = |line: &&str| {
        ["processed ", "verification time", "stack depth", "subprog "]
            .iter()
            .any(|start| line.starts_with(start))
    };
    match log.lines().rfind(|line| !line.is_empty() && !is_tally(line)) {
        Some(reason) => format!("{io_error}: {reason}"),
        None => io_error.to_string(),
    }
}

//! Whether this machine can trace, and what would be missing from the picture.

use iortop_profile::error::Failure;
use rustix::thread::CapabilitySet;

use crate::machine::cgroup::Hierarchy;
use crate::machine::host;
use crate::machine::preflight::Machine;
use crate::probe::{Hook, Installed, Verified, may_watch_faults, survey};

/// One thing that [`doctor`] looked at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    /// What was looked at.
    pub name: String,
    /// Whether it stands in the way of tracing.
    pub verdict: Verdict,
    /// What was found and, unless it passed, what follows from that.
    pub detail: String,
    /// What to try, unless it passed.
    pub remedy: Option<String>,
}

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Nothing is missing.
    Passed,
    /// iortop traces, and sees less.
    Limited,
    /// iortop cannot trace.
    Failed,
}

impl Check {
    fn of(name: &str, outcome: Result<String, Failure>, otherwise: Verdict) -> Self {
        let (verdict, detail, remedy) = match outcome {
            Ok(detail) => (Verdict::Passed, detail, None),
            Err(Failure { cause, remedy, .. }) => (otherwise, cause, remedy),
        };
        Self { name: name.into(), verdict, detail, remedy }
    }
}

/// Capabilities that tracing does not need, and what each adds.
const FURTHER: [(&str, CapabilitySet, &str); 4] = [
    (
        "CAP_SYS_PTRACE",
        CapabilitySet::SYS_PTRACE,
        "--stacks of other users' processes that were already running",
    ),
    (
        "CAP_DAC_READ_SEARCH",
        CapabilitySet::DAC_READ_SEARCH.union(CapabilitySet::DAC_OVERRIDE),
        "container names in place of ids, and --stacks in private binaries",
    ),
    (
        "CAP_CHECKPOINT_RESTORE",
        CapabilitySet::CHECKPOINT_RESTORE.union(CapabilitySet::SYS_ADMIN),
        "--stacks in libraries that were replaced while in use",
    ),
    ("CAP_SYS_NICE", CapabilitySet::SYS_NICE, "keeping up on a machine whose CPUs are crowded"),
];

/// Checks the kernel and the privileges and, if those allow, loads each program of the probe.
pub fn doctor() -> Vec<Check> {
    let machine = Machine::observe();
    let mut checks = Vec::from(
        machine.requirements().map(|(name, outcome)| Check::of(name, outcome, Verdict::Failed)),
    );
    // Also where it cannot trace, so that a container is started again only once.
    checks.push(Check::of("processes", host::processes(), Verdict::Limited));
    checks.push(Check::of("host's root", host::files(), Verdict::Limited));
    if checks.iter().any(|check| check.verdict == Verdict::Failed) {
        return checks;
    }
    checks.extend(FURTHER.map(|(name, any_of, adds)| {
        let outcome = if machine.capabilities.intersects(any_of) {
            Ok(adds.into())
        } else {
            let remedy = match machine.in_container {
                true => host::remedy(&[host::PRIVILEGED]),
                false => format!("sudo {}, or grant {name}", machine.program),
            };
            Err(Failure::new(format!("not held; needed for {adds}"), remedy))
        };
        Check::of(name, outcome, Verdict::Limited)
    }));
    checks.push(cgroups());
    match survey() {
        Ok(loaded) => {
            checks.extend(loaded.programs.iter().map(program));
            checks.extend(loaded.blind_spots.iter().map(blind_spot));
            checks.extend(
                loaded.check().err().map(|error| Check::of("probe", Err(error), Verdict::Failed)),
            );
        }
        Err(error) => checks.push(Check::of("probe", Err(error), Verdict::Failed)),
    }
    checks
}

fn cgroups() -> Check {
    let outcome = match Hierarchy::mounted() {
        Ok(hierarchy) => Ok(format!("mounted at {}", hierarchy.mount.display())),
        Err(mut failure) => {
            failure.cause = "not mounted; needed for --cgroup and --container".into();
            Err(failure)
        }
    };
    Check::of("cgroup2", outcome, Verdict::Limited)
}

fn program(installed: &Installed) -> Check {
    let (program, sees) = (installed.program, installed.program.sees);
    let name = format!("probe {}", program.name);
    let outcome = match &installed.outcome {
        Ok(_) if installed.is_exposed() => {
            let cause = format!("sees {sees}, but this kernel skips it whenever it preempts it");
            let remedy =
                "root, on an x86-64 kernel with kprobes, which allows hooks that it cannot preempt";
            return Check::of(&name, Err(Failure::new(cause, remedy)), Verdict::Limited);
        }
        Ok(Verified { hook: Hook::MajorFaults, .. }) if let Err(why) = may_watch_faults() => {
            Err(Failure::new(
                format!("perf refuses to attach it, so iortop cannot see {sees}: {why}"),
                "CAP_SYS_ADMIN, which Debian's kernels ask for while kernel.perf_event_paranoid is 3 or more",
            ))
        }
        Ok(Verified { hook, instructions, .. }) => {
            Ok(format!("{sees} ({hook}, {instructions} instructions verified)"))
        }
        Err(why) => Err(Failure::new(
            format!("did not load, so iortop cannot see {sees}: {why}"),
            "a distribution's kernel, which has the tracepoints that iortop uses",
        )),
    };
    let otherwise = if program.is_required() { Verdict::Failed } else { Verdict::Limited };
    Check::of(&name, outcome, otherwise)
}

fn blind_spot((what, member): &(&str, &str)) -> Check {
    let cause = format!("this kernel has none, so iortop cannot see {what}");
    Check::of(member, Err(Failure::new(cause, "a newer release of iortop")), Verdict::Limited)
}

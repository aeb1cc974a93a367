//! Loading and attaching each program, on the best hook that the kernel takes.

use std::os::fd::{AsRawFd, OwnedFd};
use std::time::{Duration, Instant};

use iortop_abi::Need;
use tracing::{debug, info};

use super::hooks::{Hook, Hooks};
use super::object::Object;
use super::programs::{Program, Trigger};
use crate::machine::btf::KernelTypes;

/// Names programs, or members of the kernel's structs, that iortop is to do without, with commas
/// between them. `optional` is all programs that see beyond syscalls and processes.
const WITHOUT: &str = "IORTOP_WITHOUT";

pub(super) fn is_withheld(name: &str) -> bool {
    std::env::var(WITHOUT).is_ok_and(|names| names.split(',').any(|own| own == name))
}

/// A program, and what has become of it.
#[derive(Debug)]
pub(crate) struct Installed {
    pub program: &'static Program,
    /// The reason, if it is not in the kernel.
    pub outcome: Result<Verified, String>,
    /// The hooks that have not been tried, the best first.
    untried: Vec<Hook>,
    /// Whether the kernel would skip it on its BTF tracepoint.
    is_preemptible: bool,
    links: Vec<OwnedFd>,
}

#[derive(Debug)]
pub(crate) struct Verified {
    pub(super) code: OwnedFd,
    pub hook: Hook,
    /// How many the verifier went through.
    pub instructions: u64,
    pub took: Duration,
}

impl Installed {
    /// Not yet loaded, with the reason why it cannot be if there is no hook to try.
    pub(super) fn plan(
        program: &'static Program,
        hooks: &Hooks,
        missing: &[(Need, &str)],
        types: &KernelTypes,
    ) -> Self {
        let (mut untried, is_preemptible, mut why) = match &program.trigger {
            Trigger::At(tracepoint) => {
                let why = format!("this kernel has no tracepoint {}", tracepoint.names[0]);
                (hooks.on(tracepoint, types), hooks.preempts(tracepoint), why)
            }
            Trigger::FileChange => {
                let why = "this kernel has neither kprobes nor tracepoints for timestamps";
                (hooks.on_file_change(types), false, why.into())
            }
            Trigger::MajorFault => (vec![Hook::MajorFaults], false, String::new()),
            Trigger::EachTask => {
                let hook = types.function("bpf_iter_task").map(Hook::Iterator);
                (Vec::from_iter(hook), false, "this kernel has no iterator over tasks".into())
            }
            Trigger::Request => (vec![Hook::Request], false, String::new()),
        };
        let is_optional = matches!(
            program.need,
            Need::Disk | Need::Uring | Need::Mappings | Need::Causes | Need::Faults | Need::Space
        );
        let is_named = is_withheld(program.name) || is_optional && is_withheld("optional");
        if is_named && !program.is_required() {
            (untried, why) = (Vec::new(), format!("{WITHOUT} names it"));
        } else if let Some((_, member)) = missing.iter().find(|(need, _)| *need == program.need) {
            (untried, why) = (Vec::new(), format!("this kernel has no {member}"));
        }
        Self { program, outcome: Err(why), untried, is_preemptible, links: Vec::new() }
    }

    /// Whether it runs where the kernel skips it as a matter of course, for want of a better hook.
    pub fn is_exposed(&self) -> bool {
        self.is_preemptible && matches!(self.outcome, Ok(Verified { hook: Hook::Btf(_), .. }))
    }

    /// The names of its forms that may yet be loaded.
    pub(super) fn forms(&self) -> impl Iterator<Item = String> {
        self.untried.iter().map(|hook| hook.form(self.program.name))
    }

    /// Goes through the untried hooks until the kernel takes its form for one.
    fn load_next(&mut self, object: &Object) {
        while !self.untried.is_empty() {
            let (hook, began) = (self.untried.remove(0), Instant::now());
            self.outcome = object.load(&hook.form(self.program.name), hook.kind()).map(|code| {
                let instructions = figure(&code, "verified_insns:").unwrap_or_default();
                Verified { code, hook, instructions, took: began.elapsed() }
            });
            let Err(why) = &self.outcome else { return };
            debug!(%hook, %why, "the kernel refused a form of {}", self.program.name);
        }
    }

    /// A hook can load and then not attach, as where a seccomp filter refuses perf.
    pub(super) fn attach(&mut self, object: &Object) {
        while let Ok(Verified { hook, code, .. }) = &self.outcome {
            match hook.attach(code, object) {
                Ok(links) => return self.links = links,
                Err(why) => self.outcome = Err(format!("cannot attach its {hook}: {why}")),
            }
            self.load_next(object);
        }
    }

    pub(super) fn log(&self) {
        let name = self.program.name;
        match &self.outcome {
            Ok(Verified { hook, instructions, took, .. }) => {
                info!(%hook, instructions, ?took, "loaded the program {name}");
            }
            Err(why) => info!(%why, "did not load the program {name}"),
        }
    }

    /// How often the kernel has skipped it.
    pub(super) fn skipped(&self) -> Option<u64> {
        figure(&self.outcome.as_ref().ok()?.code, "recursion_misses:")
    }
}

/// One of the kernel's figures about a program.
fn figure(code: &OwnedFd, label: &str) -> Option<u64> {
    let info = std::fs::read_to_string(format!("/proc/self/fdinfo/{}", code.as_raw_fd())).ok()?;
    info.lines().find_map(|line| line.strip_prefix(label)?.trim().parse().ok())
}

/// The program of that name, if it is in the kernel.
pub(super) fn code_of<'a>(programs: &'a [Installed], name: &str) -> Option<&'a OwnedFd> {
    Some(&programs.iter().find(|it| it.program.name == name)?.outcome.as_ref().ok()?.code)
}

pub(super) fn has_loaded(programs: &[Installed], name: &str) -> bool {
    code_of(programs, name).is_some()
}

/// Gives up the program at `index` if its partner, which comes before it, is not there.
pub(super) fn require_partner(programs: &mut [Installed], index: usize) {
    let partner = programs[index].program.partner;
    if let Some(partner) = partner.filter(|partner| !has_loaded(programs, partner)) {
        programs[index].outcome = Err(format!("it needs {partner}"));
    }
}

/// Loads the programs side by side: verifying them is the longest part of the start.
pub(super) fn load_all(programs: &mut [Installed], object: &Object) {
    let failures: Vec<_> = std::thread::scope(|threads| {
        let spawned = programs.iter_mut().map(|installed| {
            std::thread::Builder::new().spawn_scoped(threads, || installed.load_next(object)).err()
        });
        spawned.collect()
    });
    for (index, failure) in failures.into_iter().enumerate() {
        if let Some(error) = failure {
            programs[index].outcome = Err(error.to_string());
        }
        require_partner(programs, index);
    }
}

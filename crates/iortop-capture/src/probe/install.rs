//! Loading and attaching each program, on the best hook that the kernel takes.

use std::collections::HashMap;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::time::{Duration, Instant};

use aya::programs::ProgramError;
use aya::{Btf, Ebpf};
use iortop_abi::Need;
use tracing::{debug, info};

use super::errors::with_causes;
use super::hooks::{Hook, Hooks, form_of};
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
    events: Vec<OwnedFd>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Verified {
    pub hook: Hook,
    /// How many the verifier went through.
    pub instructions: u32,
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
            Trigger::EachTask => (vec![Hook::Iterator], false, String::new()),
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
        Self { program, outcome: Err(why), untried, is_preemptible, events: Vec::new() }
    }

    /// Whether it runs where the kernel skips it as a matter of course, for want of a better hook.
    pub fn is_exposed(&self) -> bool {
        self.is_preemptible && matches!(self.outcome, Ok(Verified { hook: Hook::Btf(_), .. }))
    }

    /// Goes through the untried hooks until `load` succeeds with one. Returns whether it has.
    fn load_next(&mut self, mut load: impl FnMut(Hook) -> Result<Verified, String>) -> bool {
        while !self.untried.is_empty() {
            let hook = self.untried.remove(0);
            self.outcome = load(hook);
            let Err(why) = &self.outcome else { return true };
            debug!(%hook, %why, "the kernel refused a form of {}", self.program.name);
        }
        false
    }

    /// A hook can load and then not attach, as where a seccomp filter refuses perf.
    pub(super) fn attach(&mut self, ebpf: &mut Ebpf, btf: &Btf) {
        let name = self.program.name;
        while let Ok(Verified { hook, .. }) = self.outcome {
            match hook.attach(ebpf, name) {
                Ok(events) => return self.events = events,
                Err(why) => self.outcome = Err(why),
            }
            self.load_next(|hook| verify(hook, form_of(ebpf, &hook.form(name))?, btf));
        }
    }

    pub(super) fn log(&self) {
        let name = self.program.name;
        match &self.outcome {
            Ok(Verified { hook, instructions, took }) => {
                info!(%hook, instructions, ?took, "loaded the program {name}");
            }
            Err(why) => info!(%why, "did not load the program {name}"),
        }
    }

    /// How often the kernel has skipped it.
    pub(super) fn skipped(&self, ebpf: &Ebpf) -> Option<u64> {
        let form = self.outcome.as_ref().ok()?.hook.form(self.program.name);
        let fd = ebpf.program(&form)?.fd().ok()?.as_fd().as_raw_fd();
        let info = std::fs::read_to_string(format!("/proc/self/fdinfo/{fd}")).ok()?;
        info.lines().find_map(|line| line.strip_prefix("recursion_misses:")?.trim().parse().ok())
    }
}

pub(super) fn has_loaded(programs: &[Installed], name: &str) -> bool {
    programs.iter().any(|it| it.program.name == name && it.outcome.is_ok())
}

/// Gives up the program at `index` if its partner, which comes before it, is not there.
pub(super) fn require_partner(programs: &mut [Installed], index: usize) {
    let partner = programs[index].program.partner;
    if let Some(partner) = partner.filter(|partner| !has_loaded(programs, partner)) {
        programs[index].outcome = Err(format!("it needs {partner}"));
    }
}

/// Loads the programs side by side: verifying them is the longest part of the start.
pub(super) fn load_all(programs: &mut [Installed], ebpf: &mut Ebpf, btf: &Btf) {
    let mut all: HashMap<_, _> = ebpf.programs_mut().collect();
    let failures: Vec<_> = std::thread::scope(|threads| {
        let start = |installed: &'_ mut Installed| {
            let names = installed.untried.iter().map(|hook| hook.form(installed.program.name));
            names.filter_map(|name| all.remove_entry(&*name)).collect::<HashMap<_, _>>()
        };
        let forms: Vec<_> = programs.iter_mut().map(start).collect();
        let spawned = programs.iter_mut().zip(forms).map(|(installed, mut forms)| {
            let name = installed.program.name;
            let load = move |hook: Hook| {
                let form =
                    forms.remove(&*hook.form(name)).ok_or("the probe has no such program")?;
                verify(hook, form, btf)
            };
            std::thread::Builder::new()
                .spawn_scoped(threads, move || installed.load_next(load))
                .err()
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

fn verify(hook: Hook, form: &mut aya::programs::Program, btf: &Btf) -> Result<Verified, String> {
    let began = Instant::now();
    hook.load(form, btf).map_err(explain)?;
    let instructions = form.info().map_err(explain)?.verified_instruction_count();
    Ok(Verified { hook, instructions: instructions.unwrap_or_default(), took: began.elapsed() })
}

/// Of the verifier's long log, only the lines that give its reason.
fn explain(error: ProgramError) -> String {
    let ProgramError::LoadError { io_error, verifier_log } = error else {
        return with_causes(&error);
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

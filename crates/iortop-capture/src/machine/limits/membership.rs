//! Which cgroups of version 1 a process is in. The probe tells only that of version 2.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;
use std::{fs, thread};

use foldhash::HashMap;
use iortop_profile::ProcessKey;

use super::FRESH;
use super::files::Tree;
use crate::worker::FileJobs;

/// An answer that takes longer is used in the next sample.
const PATIENCE: Duration = Duration::from_millis(20);

type Cgroups = Vec<(Tree, PathBuf)>;

/// Reads `/proc/PID/cgroup` in the background: that takes the lock of all cgroups, whose holder may
/// be waiting for a process that is stuck on a mount.
pub(super) struct Memberships {
    /// With the sample in which each was learnt.
    known: HashMap<ProcessKey, (u64, Cgroups)>,
    questions: SyncSender<Vec<ProcessKey>>,
    answers: Receiver<Vec<(ProcessKey, Cgroups)>>,
}

impl Memberships {
    pub fn start() -> Option<Self> {
        let (questions, asked) = mpsc::sync_channel::<Vec<ProcessKey>>(1);
        let (answer, answers) = mpsc::channel();
        let serve = move || {
            let mut jobs = FileJobs::reading("/proc/PID/cgroup");
            for processes in asked {
                let read = |it: ProcessKey| {
                    (it, parse(&fs::read(format!("/proc/{}/cgroup", it.pid)).unwrap_or_default()))
                };
                let found = jobs.run((), move || processes.into_iter().map(read).collect());
                let _ = answer.send(found.unwrap_or_default());
            }
        };
        thread::Builder::new().name("iortop-files".into()).spawn(serve).ok()?;
        Some(Self { known: HashMap::default(), questions, answers })
    }

    /// Asks about those of `processes` that are new in this `sample`, or may have moved.
    pub fn refresh(&mut self, processes: &[ProcessKey], sample: u64) {
        self.known.retain(|_, (learnt_in, _)| *learnt_in + 2 * FRESH > sample);
        let is_due = |it: &ProcessKey| self.known.get(it).is_none_or(|it| it.0 + FRESH <= sample);
        let due = Vec::from_iter(processes.iter().copied().filter(is_due));
        let has_asked = !due.is_empty() && self.questions.try_send(due).is_ok();
        let first = has_asked.then(|| self.answers.recv_timeout(PATIENCE).ok()).flatten();
        let answers = first.into_iter().chain(self.answers.try_iter()).flatten();
        self.known.extend(answers.map(|(process, cgroups)| (process, (sample, cgroups))));
    }

    pub fn of(&self, process: ProcessKey) -> &[(Tree, PathBuf)] {
        self.known.get(&process).map_or(&[], |(_, cgroups)| cgroups)
    }
}

/// Each line is `NUMBER:CONTROLLER,…:PATH`.
fn parse(text: &[u8]) -> Cgroups {
    let mut cgroups = Vec::new();
    for line in text.split(|&byte| byte == b'\n') {
        let mut fields = line.splitn(3, |&byte| byte == b':').skip(1);
        let (Some(controllers), Some(path)) = (fields.next(), fields.next()) else { continue };
        let has = |name: &str| controllers.split(|&it| it == b',').any(|it| it == name.as_bytes());
        let trees = Tree::V1.into_iter().filter(|(_, name)| has(name));
        cgroups.extend(trees.map(|(tree, _)| (tree, OsStr::from_bytes(path).into())));
    }
    cgroups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_controller_is_found_among_those_that_share_its_hierarchy() {
        let text = b"9:name=systemd:/a\n4:memory:/b:c\n3:cpuset:/d\n2:cpu,cpuacct:/e\n0::/f\n";
        assert_eq!(parse(text), [(Tree::Memory, "/b:c".into()), (Tree::Cpu, "/e".into())]);
    }
}

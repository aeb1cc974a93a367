//! Recording one of `scripts/`. Each prints the pids of its processes and pauses, and then syncs once
//! each time that it is resumed.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{Process, Recorder, Recording, Scratch, iortop, wait_until};

/// A script that has started, and is being recorded.
pub struct Traced {
    recorder: Recorder,
    /// `None` if iortop has started it, and shares its streams with it.
    script: Option<Process>,
    pids: Pids,
}

/// Those of a script. Their perf maps are removed with it.
struct Pids(Vec<u32>);

impl Traced {
    /// `iortop record --stacks -- COMMAND`.
    pub fn command(dir: &Scratch, command: &Command) -> Self {
        let mut recorder = Recorder::around(dir, &["--stacks"], command);
        let pids = Pids::announced_by(&mut recorder.process);
        Self { recorder, script: None, pids }
    }

    /// `iortop record --stacks --pid PID`, once the script has started and `prepare` has had its pid.
    pub fn running(dir: &Scratch, command: &mut Command, prepare: impl FnOnce(u32)) -> Self {
        let mut script = Process::spawn(command.current_dir(dir));
        let pids = Pids::announced_by(&mut script);
        prepare(pids.0[0]);
        let recorder = Recorder::start(&["--stacks", "--pid", &pids.0[0].to_string()]);
        Self { recorder, script: Some(script), pids }
    }

    pub fn pid(&self) -> u32 {
        self.pids.0[0]
    }

    /// Makes the script sync until a sync has a stack, and returns the stacks and the recording.
    ///
    /// One sync would not do: while iortop is behind, as after a runtime's start, calls get no stack.
    pub fn finish(mut self) -> (Vec<String>, Recording) {
        let file = self.recorder.partial();
        let script = self.script.as_mut().unwrap_or(&mut self.recorder.process);
        let stacks = wait_until("a sync has a stack", || {
            script.resume();
            script.await_pause();
            Some(stacks_of_syncs(&file)).filter(|stacks| !stacks.is_empty())
        });
        let recording = match self.script {
            Some(_) => self.recorder.stop(),
            None => self.recorder.finish(),
        };
        (stacks, recording)
    }
}

impl Pids {
    fn announced_by(script: &mut Process) -> Self {
        let lines = std::iter::repeat_with(|| script.line()).take_while(|line| line != "ready");
        Self(lines.filter_map(|line| line.parse().ok()).collect())
    }
}

impl Drop for Pids {
    fn drop(&mut self) {
        for pid in &self.0 {
            let _ = fs::remove_file(format!("/tmp/perf-{pid}.map"));
        }
    }
}

/// None while the snapshot has no segment yet.
fn stacks_of_syncs(snapshot: &Path) -> Vec<String> {
    let mut export = iortop();
    export.args(["export", "--format", "folded", "--by", "stack", "--metric", "count"]);
    export.args(["--filter", "op=sync path=data"]).arg(snapshot);
    let folded = Process::spawn(&mut export).finish().stdout;
    folded.lines().filter(|line| !line.contains("[not sampled]")).map(str::to_owned).collect()
}

//! One run of one workload under one tracer.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, WaitId, WaitIdOptions};

use super::rig::{self, Rig};
use super::server::Server;
use super::tracer::{self, Tracer};
use super::workload::Workload;

pub struct Trial {
    pub nanos_per_step: f64,
    pub iortop: Option<Own>,
}

/// What iortop itself took, and whether it was right.
pub struct Own {
    /// From its start until the traced workload runs.
    pub start_up: Duration,
    /// From then until it has saved the snapshot.
    pub cpu_nanos_per_step: f64,
    /// The share of a core that it used while the workload worked.
    pub cpu_share: f64,
    pub peak_mebibytes: f64,
    pub miscount: Option<String>,
}

impl Trial {
    pub fn run(
        rig: &Rig,
        workload: Workload,
        server: Option<&Server>,
        tracer: Tracer,
        length: Duration,
    ) -> Result<Self> {
        rig.reset()?;
        let _floor = tracer::attach_floor(tracer, workload)?;
        let words = workload.words(length);
        let idle = ["pause-then".into(), "/bin/true".into()];
        let watched = if workload.is_outside() { &idle[..] } else { &words };

        let began = Instant::now();
        let command = tracer.command(rig, watched, workload.has_children(), server);
        let mut traced = Paused::start(command, rig.path("traced.log"))?;
        let start_up = began.elapsed();
        let (cpu_before, work_began) = (traced.cpu()?, Instant::now());
        let (steps, nanos_per_step) = if workload.is_outside() {
            let command = Tracer::Bare.command(rig, &words, false, None);
            let mut outside = Paused::start(command, rig.path("outside.log"))?;
            let timing = outside.work()?;
            outside.finish()?;
            timing
        } else {
            traced.work()?
        };
        let cpu_share = (traced.cpu()? - cpu_before).div_duration_f64(work_began.elapsed());
        let (cpu, peak_mebibytes) = traced.finish()?;

        let own = || {
            anyhow::Ok(Own {
                start_up,
                cpu_nanos_per_step: (cpu - cpu_before).as_nanos() as f64 / steps as f64,
                cpu_share,
                peak_mebibytes,
                miscount: miscount(rig, workload, tracer, steps)?,
            })
        };
        Ok(Self { nanos_per_step, iortop: tracer.is_iortop().then(own).transpose()? })
    }
}

fn miscount(rig: &Rig, workload: Workload, tracer: Tracer, steps: u64) -> Result<Option<String>> {
    let is_unseen =
        tracer == Tracer::WaitsOnly || tracer == Tracer::Core && workload == Workload::Uring;
    if let Some((syscall, made)) = workload.expected(steps).filter(|_| !is_unseen) {
        let counted = rig.counted(syscall)?;
        if counted != made {
            return Ok(Some(format!("{counted} calls of {syscall} counted, {made} expected")));
        }
    }
    let lost = rig.lost()?;
    Ok((lost > 0).then(|| format!("{lost} calls lost")))
}

/// A workload, or the tracer that started it, waiting at one of the workload's pauses.
struct Paused {
    child: Child,
    output: BufReader<ChildStdout>,
    /// Its standard error, shown only if it fails.
    log: PathBuf,
}

impl Paused {
    fn start(mut command: Command, log: PathBuf) -> Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(&log)?);
        let mut child = command.spawn().with_context(|| format!("cannot run {command:?}"))?;
        let output = BufReader::new(child.stdout.take().context("no pipe")?);
        let mut paused = Self { child, output, log };
        paused.line_after("ready")?;
        Ok(paused)
    }

    /// Lets it work until its next pause, and returns its steps and the nanoseconds of one.
    fn work(&mut self) -> Result<(u64, f64)> {
        self.child.stdin.as_mut().context("no pipe")?.write_all(b"\n")?;
        let line = self.line_after("timed ")?;
        let (steps, nanos) = line.split_once(' ').context("the workload's timing is cut")?;
        self.line_after("ready")?;
        Ok((steps.parse()?, nanos.parse()?))
    }

    /// Lets it end, and returns its own CPU time and peak memory, without its children's.
    fn finish(mut self) -> Result<(Duration, f64)> {
        drop(self.child.stdin.take());
        let (pid, mut peak) = (Pid::from_child(&self.child), 0.0);
        // A process that has ended keeps its CPU clock until it is reaped, but not its peak.
        let ended = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT | WaitIdOptions::NOHANG;
        while rustix::process::waitid(WaitId::Pid(pid), ended)?.is_none() {
            peak = rig::memory(self.child.id(), "VmHWM").unwrap_or(peak);
            std::thread::sleep(Duration::from_millis(2));
        }
        let cpu = self.cpu()?;
        let status = self.child.wait()?;
        ensure!(status.success(), "a trial failed ({status}):\n{}", fs::read_to_string(&self.log)?);
        Ok((cpu, peak))
    }

    fn line_after(&mut self, start: &str) -> Result<String> {
        for line in (&mut self.output).lines() {
            if let Some(rest) = line?.strip_prefix(start) {
                return Ok(rest.to_owned());
            }
        }
        bail!("a trial ended early:\n{}", fs::read_to_string(&self.log)?)
    }

    fn cpu(&self) -> Result<Duration> {
        let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
        // SAFETY: each call writes only to the local that it is given.
        let failed = unsafe {
            libc::clock_getcpuclockid(self.child.id().cast_signed(), &mut clock) != 0
                || libc::clock_gettime(clock, &mut time) != 0
        };
        ensure!(!failed, "cannot read the CPU clock of process {}", self.child.id());
        Ok(Duration::new(time.tv_sec.try_into()?, time.tv_nsec.try_into()?))
    }
}

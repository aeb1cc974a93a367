//! The soak's second phase: ever new names of up to 4,000 bytes, as fast as one process can try them.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use portable_pty::{CommandBuilder, PtySize, native_pty_system};

use super::rig::{self, Rig};
use super::soak::{ALLOWANCE_MEBIBYTES, peak_until_exit};

/// Everything since the start, and then each view in turn. The last asks for a filter.
const KEYS: [&str; 9] = ["ww", "2", "3", "4", "5", "6", "7", "1", "/name=*7\r"];

/// Measures each budget, in MiB.
pub fn run(rig: &Rig, seconds: u32, budgets: BTreeSet<u32>) -> Result<()> {
    println!("\n| `--max-memory` | names | screen | `record` | `report` | `export` as SVG |");
    println!("| ---: | ---: | ---: | ---: | ---: | ---: |");
    for budget in budgets {
        let limited = |mut command: Command, words: &[&str]| {
            command.args(["--max-memory", &format!("{budget}MiB")]).args(words);
            command
        };
        let workload = rig.workloads.to_str().context("the workload's path is not UTF-8")?;
        let flood = ["--", workload, "long-names", &seconds.to_string()];
        rig.reset()?;
        let screen = watch(&limited(rig.iortop(), &flood), Duration::from_secs(seconds.into()))?;

        let mut recorder = limited(rig.record(), &flood).stdout(Stdio::piped()).spawn()?;
        let recording = peak_until_exit(&mut recorder, |_, _| {})?;
        let mut made = String::new();
        recorder.stdout.context("no pipe")?.read_to_string(&mut made)?;
        let made: u64 = made.trim().parse()?;

        let read = |words: &[&str]| {
            let mut reader = rig.iortop();
            reader.args(words).stdout(Stdio::null());
            peak_until_exit(&mut limited(reader, &[rig::SNAPSHOT]).spawn()?, |_, _| {})
        };
        let peaks = [screen, recording, read(&["report"])?, read(&["export", "--format=svg"])?];
        let cells = peaks.map(|peak| format!("{peak:.0} MiB"));
        println!("| {budget} MiB | {made} | {} |", cells.join(" | "));

        let limit = f64::from(budget) + ALLOWANCE_MEBIBYTES;
        ensure!(peaks.iter().all(|peak| *peak <= limit), "iortop held more than {limit} MiB");
        // Under overload a call can lose its path, so this asks for none.
        let report = rig.report(&["--filter", "syscall=newfstatat errno=ENOENT"])?;
        let counted = report["totals"]["count"].as_u64().context("the report has no count")?;
        ensure!(counted >= made && report["lost"] == 0, "only {counted} calls were counted");
    }
    Ok(())
}

/// The peak of the live screen's resident MiB, as it goes through its views for `length`.
fn watch(iortop: &Command, length: Duration) -> Result<f64> {
    let mut command = CommandBuilder::new(iortop.get_program());
    command.args(iortop.get_args());
    command.cwd(iortop.get_current_dir().context("the rig has no directory")?);
    iortop.get_envs().for_each(|(removed, _)| command.env_remove(removed));
    command.env("TERM", "xterm-256color");
    let terminal =
        native_pty_system().openpty(PtySize { rows: 50, cols: 160, ..PtySize::default() })?;
    let mut screen = terminal.slave.spawn_command(command)?;
    let (mut drawn, mut keys) =
        (terminal.master.try_clone_reader()?, terminal.master.take_writer()?);
    thread::spawn(move || io::copy(&mut drawn, &mut io::sink()));

    let began = Instant::now();
    for (turn, key) in (1..).zip(KEYS) {
        thread::sleep((length * turn / KEYS.len() as u32).saturating_sub(began.elapsed()));
        keys.write_all(key.as_bytes())?;
    }
    thread::sleep(Duration::from_secs(2));
    let peak = screen.process_id().and_then(|pid| rig::memory(pid, "VmHWM"));
    keys.write_all(b"q")?;
    ensure!(screen.wait()?.success(), "the screen failed");
    peak.context("the screen ended early")
}

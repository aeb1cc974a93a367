//! `cargo xtask soak`: a long recording of files and processes that never repeat, and then a flood
//! of long, deep names.

use std::collections::BTreeSet;
use std::io::Read;
use std::process::{Child, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::names;
use super::rig::{self, Rig};

/// What iortop may hold beyond `--max-memory`.
pub(super) const ALLOWANCE_MEBIBYTES: f64 = 64.0;
const LINES: u32 = 10;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// How long to record files and processes; 0 leaves that out
    #[arg(long, default_value_t = 20)]
    minutes: u32,
    /// How long each flood of long, deep names lasts; 0 leaves them out
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    names: u32,
    /// New files in each second
    #[arg(long, default_value_t = 2000)]
    files: u32,
    /// New processes in each second
    #[arg(long, default_value_t = 50)]
    processes: u32,
    /// iortop's --max-memory. The names are also tried with 32
    #[arg(long, value_name = "MIB", default_value_t = 256)]
    max_memory: u32,
    #[command(flatten)]
    rig: rig::Args,
}

pub fn run(args: &Args) -> Result<()> {
    if !args.rig.is_inside() {
        return rig::enter(&args.rig);
    }
    let rig = Rig::new(&args.rig)?;
    if args.minutes > 0 {
        churn(&rig, args)?;
    }
    if args.names > 0 {
        names::run(&rig, args.names, BTreeSet::from([32, args.max_memory]))?;
    }
    Ok(())
}

fn churn(rig: &Rig, args: &Args) -> Result<()> {
    rig.reset()?;
    let budget = ["--max-memory".to_owned(), format!("{}MiB", args.max_memory)];
    let rates = [args.minutes * 60, args.files, args.processes].map(|number| number.to_string());

    let mut record = rig.record();
    record.args(&budget).arg("--").arg(&rig.workloads).arg("churn").args(rates);
    let mut recorder = record.stdout(Stdio::piped()).spawn()?;
    println!("| minute | resident | peak so far |\n| ---: | ---: | ---: |");
    let (began, between) = (Instant::now(), Duration::from_secs(60) * args.minutes / LINES);
    let mut due = between;
    let recording = peak_until_exit(&mut recorder, |resident, peak| {
        if began.elapsed() >= due {
            println!("| {:.1} | {resident:.0} MiB | {peak:.0} MiB |", due.as_secs_f64() / 60.0);
            due += between;
        }
    })?;
    let mut made = String::new();
    recorder.stdout.context("no pipe")?.read_to_string(&mut made)?;
    let made: u64 = made.trim().parse()?;

    let (mut report, began) = (rig.iortop(), Instant::now());
    report.args(["report", rig::SNAPSHOT]).args(&budget).stdout(Stdio::null());
    let loading = peak_until_exit(&mut report.spawn()?, |_, _| {})?;
    println!(
        "\nPeak memory: {recording:.0} MiB recording, and {loading:.0} MiB in the {:.1} s of \
         `report` on its snapshot of {} MiB.",
        began.elapsed().as_secs_f64(),
        rig.path(rig::SNAPSHOT).metadata()?.len() >> 20
    );
    let (counted, lost) = (rig.counted("write")?, rig.lost()?);
    println!("Files written: {made}; counted: {counted}; calls lost: {lost}.");

    let limit = f64::from(args.max_memory) + ALLOWANCE_MEBIBYTES;
    ensure!(recording.max(loading) <= limit, "iortop held more than {limit} MiB");
    ensure!(counted == made && lost == 0, "not every call was counted");
    Ok(())
}

/// The peak of its resident MiB. `watch` gets the present figure and the peak so far.
pub(super) fn peak_until_exit(child: &mut Child, mut watch: impl FnMut(f64, f64)) -> Result<f64> {
    let mut peak = 0.0;
    loop {
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "iortop failed ({status})");
            return Ok(peak);
        }
        if let [Some(resident), Some(most)] =
            ["VmRSS", "VmHWM"].map(|key| rig::memory(child.id(), key))
        {
            peak = most;
            watch(resident, peak);
        }
        thread::sleep(Duration::from_millis(20));
    }
}

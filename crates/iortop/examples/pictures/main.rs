//! Makes the pictures in `assets/`, by replaying its sample in a pseudo-terminal. Start it with
//! `cargo xtask pictures`.

#[path = "../../tests/support/pty.rs"]
mod pty;
mod svg;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use pty::Pty;

/// Each picture's name, the keys that lead to it, and a text that shows it has been drawn.
const PICTURES: [(&str, &str, &str); 10] = [
    ("files", "", "TOP PROCESS"),
    ("tree", "t", "TOP PROCESS"),
    ("details", "j\r", "SLOWEST"),
    ("processes", "2t", "WAIT"),
    ("syscalls", "3", "SYSCALL"),
    ("flame", "4mm\rj", "by count"),
    ("latency", "5", "p99"),
    ("calls", "6", "LATEST"),
    ("findings", "7", "try:"),
    ("devices", "8", "UTIL"),
];

fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?}: {status}");
    Ok(())
}

fn record(iortop: &Path, sample: &Path) -> Result<()> {
    // On a disk, so that syncs take their real time.
    let scratch = tempfile::tempdir_in("/var/tmp")?;
    let mut unshare = Command::new("unshare");
    unshare.args(["--uts", "--pid", "--cgroup", "--fork", "--kill-child", "--mount-proc"]);
    run(unshare.args(["sh", "-c", include_str!("sample.sh"), "sh"]).args([
        iortop,
        sample,
        scratch.path(),
    ]))
}

fn main() -> Result<()> {
    let mut args = env::args_os().skip(1).map(PathBuf::from);
    let (iortop, assets) =
        args.next().zip(args.next()).context("usage: pictures IORTOP ASSETS [--record]")?;
    let (iortop, sample) = (iortop.canonicalize()?, assets.canonicalize()?.join("sample.ior.zst"));
    if args.next().is_some() {
        record(&iortop, &sample)?;
    }
    let drawing = tempfile::NamedTempFile::with_suffix(".svg")?;
    for (name, keys, drawn) in PICTURES {
        let mut pty = Pty::spawn(Command::new(&iortop).arg("--replay").arg(&sample), 132, 30);
        let screen =
            pty.sees("PATH").press(keys).sees(drawn).settle(Duration::from_secs(1)).screen();
        for theme in &svg::THEMES {
            let picture = assets.join(format!("{name}-{}.png", theme.name));
            fs::write(&drawing, svg::render(&screen, theme))?;
            run(Command::new("rsvg-convert").arg(drawing.path()).arg("-o").arg(&picture))?;
            run(Command::new("pngquant")
                .args(["--nofs", "--force", "--ext", ".png", "96"])
                .arg(&picture))?;
        }
    }
    Ok(())
}

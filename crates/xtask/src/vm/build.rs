//! Builds the project's own programs for a guest.

use std::path::{self, PathBuf};

use anyhow::{Context, Result};

use super::Args;
use crate::shell::{self, Run};

/// A program's name in the guest, and its file here.
pub type Program = (String, PathBuf);

/// Crates that take long to optimise, and that the kernel tests hardly run.
#[rustfmt::skip]
const COLD: &[&str] = &[
    "chrono", "clap_complete", "cpp_demangle", "crossterm", "inferno", "iortop-tui", "num-bigint",
    "parquet", "quick-xml", "ratatui-core", "ratatui-widgets", "regex-automata", "regex-syntax",
    "zerocopy",
];

pub fn programs(args: &Args) -> Result<Vec<Program>> {
    let mut programs = vec![("workloads".into(), build(args, "workloads", "--bin", "workloads")?)];
    if args.command.is_empty() {
        programs.push(("kernel-tests".into(), build(args, "iortop", "--test", "kernel")?));
    }
    let iortop = match &args.binary {
        Some(given) => path::absolute(given)?,
        // Building its tests has built it too. Asking again would change the features of its
        // dependencies, and so compile them a second time.
        None if args.command.is_empty() => programs[0].1.with_file_name("iortop"),
        None => build(args, "iortop", "--bin", "iortop")?,
    };
    programs.push(("iortop".into(), iortop));
    for program in &args.with {
        let name = program.file_name().context("--with takes a program")?.to_string_lossy();
        let in_path = shell::which(&name).filter(|_| !program.exists());
        programs.push((name.into(), in_path.map_or_else(|| path::absolute(program), Ok)?));
    }
    Ok(programs)
}

fn build(args: &Args, package: &str, kind: &str, target: &str) -> Result<PathBuf> {
    let mut cargo = if args.arch.is_native() {
        let mut cargo = shell::cargo();
        cargo.arg("build");
        cargo
    } else {
        args.arch.cargo_build("gnu")?
    };
    cargo.args(["--message-format=json-render-diagnostics", "--package", package]);
    cargo.args([kind, target]).args((!args.debug).then_some("--release"));
    for package in COLD.iter().filter(|_| args.is_built_once) {
        cargo.args(["--config", &format!("profile.release.package.{package}.opt-level=0")]);
    }
    cargo
        .read()?
        .lines()
        .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok())
        .filter(|message| message["target"]["name"] == target)
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .with_context(|| format!("cargo did not say where {target} is"))
}

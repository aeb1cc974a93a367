//! Builds the project's own programs for a guest.

use std::path::{self, PathBuf};

use anyhow::{Context, Result};

use super::Args;
use crate::shell::{self, Run};

/// A program's name in the guest, and its file here.
pub type Program = (String, PathBuf);

pub fn programs(args: &Args) -> Result<Vec<Program>> {
    let mut targets = vec![["--bin", "workloads"]];
    targets.extend(args.binary.is_none().then_some(["--bin", "iortop"]));
    targets.extend(args.command.is_empty().then_some(["--test", "kernel"]));
    let messages = build(args, targets.as_flattened())?;

    let iortop = args.binary.as_ref().map(path::absolute).transpose()?;
    let mut programs = vec![
        ("workloads".into(), executable(&messages, "workloads")?),
        ("iortop".into(), iortop.map_or_else(|| executable(&messages, "iortop"), Ok)?),
    ];
    if args.command.is_empty() {
        programs.push(("kernel-tests".into(), executable(&messages, "kernel")?));
    }
    for program in &args.with {
        let name = program.file_name().context("--with takes a program")?.to_string_lossy();
        let in_path = shell::which(&name).filter(|_| !program.exists());
        programs.push((name.into(), in_path.map_or_else(|| path::absolute(program), Ok)?));
    }
    Ok(programs)
}

/// Returns cargo's messages.
fn build(args: &Args, targets: &[&str]) -> Result<String> {
    let mut cargo = if args.arch.is_native() {
        let mut cargo = shell::cargo();
        cargo.arg("build");
        cargo
    } else {
        args.arch.cargo_build("gnu")?
    };
    // `--workspace` gives the dependencies the features that `cargo test` has built them with.
    cargo.args(["--message-format=json-render-diagnostics", "--workspace"]);
    cargo.args(targets).args((!args.debug).then_some("--release")).read()
}

fn executable(messages: &str, target: &str) -> Result<PathBuf> {
    messages
        .lines()
        .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok())
        .filter(|message| message["target"]["name"] == target)
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .with_context(|| format!("cargo did not say where {target} is"))
}

//! The licences of iortop's dependencies: the check that they are permissive, and their notices.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::install::{self, Tool};
use crate::shell::{self, Run};

const DENY: Tool = Tool { name: "cargo-deny", version: "0.19.0" };
const ABOUT: Tool = Tool { name: "cargo-about", version: "0.9.3" };

/// Fails on any dependency, those of tests and tools included, that `deny.toml` does not allow.
pub fn check() -> Result<()> {
    DENY.install_from_conda_forge()?;
    shell::say("checking the dependencies' licences");
    for manifest in ["Cargo.toml", "ebpf/Cargo.toml"] {
        shell::command(DENY.name)
            .args(["--locked", "--workspace", "--manifest-path", manifest])
            .args(["check", "--config", "deny.toml", "licenses", "sources"])
            // The probe has few dependencies, and so uses few of the allowances.
            .args(["--allow", "license-not-encountered"])
            .args(["--allow", "license-exception-not-encountered"])
            .run()?;
    }
    Ok(())
}

/// iortop's licence, and the notices that the code linked into its binary asks to be passed on.
pub fn notices() -> Result<String> {
    ABOUT.build(|cargo| {
        // Matching files against the known licences is the one part that needs to be fast.
        cargo.args(["--features", "cli", "--config", "profile.release.package.spdx.opt-level=2"]);
    })?;
    install::debian(&["musl"])?;
    let read = |file| {
        fs::read_to_string(shell::root().join(file)).with_context(|| format!("cannot read {file}"))
    };
    shell::say("collecting the licences of what is linked");
    let parts = [
        ("iortop", read("LICENSE")?),
        ("The Rust standard library", include_str!("../notices/rust.txt").to_owned()),
        ("The musl C library", read("/usr/share/doc/musl/copyright")?),
        ("The crates in iortop", notices_of_crates("crates/iortop/Cargo.toml", "iortop.toml")?),
        ("The crates in its eBPF probe", notices_of_crates("ebpf/Cargo.toml", "probe.toml")?),
    ];
    Ok(parts.map(|(title, text)| format!("==== {title} ====\n\n{}\n", text.trim())).join("\n\n"))
}

fn notices_of_crates(manifest: &str, config: &str) -> Result<String> {
    let config = format!("crates/xtask/notices/{config}");
    shell::cargo().args(["fetch", "--locked", "--quiet", "--manifest-path", manifest]).run()?;
    let output = shell::command(ABOUT.name)
        .args(["generate", "--frozen", "--fail", "--manifest-path", manifest])
        .args(["--config", &config, "crates/xtask/notices/crates.hbs"])
        .output()?;
    // It only warns when it leaves out a file whose checksum has changed.
    ensure!(
        output.status.success() && output.stderr.is_empty(),
        "cargo-about cannot give all the notices:\n{}  try: correct {config}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?.replace("\r\n", "\n"))
}

//! `cargo xtask lint`: formatting and clippy, for every crate in the repository.

use anyhow::Result;

use crate::install;
use crate::shell::{self, Run};

/// The workspaces that build for this machine.
const MANIFESTS: [&str; 2] = ["Cargo.toml", "fuzz/Cargo.toml"];

pub fn run() -> Result<()> {
    format_and_clippy()?;
    // The tests' dependencies turn features on, which could hide that iortop itself lacks one.
    shell::say("checking iortop alone");
    shell::cargo().args(["check", "--locked", "--package", "iortop"]).run()
}

pub fn format_and_clippy() -> Result<()> {
    install::c_compiler()?;
    for (command, component) in [("fmt", "rustfmt"), ("clippy", "clippy")] {
        if !shell::cargo().args([command, "--version"]).output()?.status.success() {
            install::rustup_component(component)?;
        }
    }
    for manifest in MANIFESTS {
        shell::say(format!("checking the formatting of {manifest}, and running clippy"));
        shell::cargo().args(["fmt", "--all", "--check", "--manifest-path", manifest]).run()?;
        shell::cargo()
            .args(["clippy", "--locked", "--workspace", "--all-targets", "--all-features"])
            .args(["--manifest-path", manifest, "--", "--deny", "warnings"])
            // The workspaces have most dependencies in common, if their profiles agree.
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
            .env("CARGO_TARGET_DIR", shell::target())
            // clippy links nothing, so libFuzzer need not be built, which would take a C++ compiler.
            .env("CUSTOM_LIBFUZZER_PATH", "unused/libfuzzer.a")
            .run()?;
    }
    crate::probe::lint()
}

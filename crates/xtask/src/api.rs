//! Checks that programs written for the released libraries still compile.
//!
//! Left to itself, cargo-semver-checks would compile each crate's dependencies twice more. So it is
//! given rustdoc's JSON, which is made here with the dependencies that clippy has already checked.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::install::Tool;
use crate::shell::{self, Run};

/// The commit of the latest release.
const RELEASE: &str = "70b0b80";
/// `iortop-abi` promises nothing: it changes with the probe.
const CRATES: [&str; 4] = ["iortop_profile", "iortop_formats", "iortop_tui", "iortop_capture"];
/// It must know the version of the JSON that the toolchain writes.
const SEMVER_CHECKS: Tool = Tool { name: "cargo-semver-checks", version: "0.51.0" };

pub fn check() -> Result<()> {
    let work = tempfile::tempdir_in(shell::target())?;
    let [sources, released, current] =
        ["sources", "released", "current"].map(|name| work.path().join(name));
    unpack_release(&sources)?;
    SEMVER_CHECKS.build(|_| ())?;
    shell::say(format!("comparing the libraries with those of {RELEASE}"));
    describe(&sources, &released)?;
    describe(shell::root(), &current)?;

    let mut broken = Vec::new();
    for name in CRATES {
        if !is_compatible(&released.join(name), &current.join(name))? {
            broken.push(name);
        }
    }
    ensure!(
        broken.is_empty(),
        "programs written for {RELEASE} may break with {}, as shown above\n  \
         try: keep the released form, deprecated, in the crate's `compat` module",
        broken.join(", ")
    );
    Ok(())
}

fn unpack_release(sources: &Path) -> Result<()> {
    let archive = sources.with_extension("tar");
    let archived = shell::command("git").args(["archive", RELEASE, "-o"]).arg(&archive).run();
    ensure!(
        archived.is_ok(),
        "cannot read the released commit {RELEASE}: this needs a git clone with its history\n  \
         try: git fetch --unshallow"
    );
    fs::create_dir(sources)?;
    shell::command("tar").arg("-xf").arg(archive).arg("-C").arg(sources).run()?;

    // With equal versions, cargo would take the release's crates in `target/` for today's.
    let manifest = sources.join("Cargo.toml");
    let text = fs::read_to_string(&manifest)?;
    let marked = text.replacen("\nversion = \"0.1.0\"", "\nversion = \"0.1.0+released\"", 1);
    ensure!(marked != text, "the manifest of {RELEASE} has another version than 0.1.0");
    Ok(fs::write(manifest, marked)?)
}

/// Writes the JSON of each of the workspace's [`CRATES`] to a file of that name in `out`.
fn describe(workspace: &Path, out: &Path) -> Result<()> {
    shell::cargo()
        .args(["doc", "--quiet", "--workspace", "--lib", "--no-deps", "--all-features"])
        .arg("--manifest-path")
        .arg(workspace.join("Cargo.toml"))
        .env("CARGO_TARGET_DIR", shell::target())
        .env("RUSTDOC", shell::root().join("crates/xtask/src/rustdoc-json.sh"))
        .run()?;
    fs::create_dir(out)?;
    CRATES.iter().try_for_each(|name| {
        let json = shell::target().join(format!("doc/{name}.json"));
        fs::rename(&json, out.join(name)).with_context(|| format!("no {}", json.display()))
    })
}

/// Prints what is not.
fn is_compatible(released: &Path, current: &Path) -> Result<bool> {
    let mut check = shell::command(SEMVER_CHECKS.name);
    // A minor release may add and deprecate, and may not break, whatever the versions say.
    check.args(["semver-checks", "--release-type", "minor"]);
    check.arg("--baseline-rustdoc").arg(released).arg("--current-rustdoc").arg(current);
    let (status, findings) = check.read_with_status()?;
    eprint!("{findings}");
    // Some breaks are only warnings to it, such as a new order of variants that derive `Ord`.
    Ok(status.success() && findings.trim().is_empty())
}

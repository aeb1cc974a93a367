//! Checks that iortop reaches its users through cargo alone.

use std::fmt::Write;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::{env, fs};

use anyhow::{Result, ensure};

use crate::shell::{self, Run};

const UNPUBLISHED: [&str; 2] = ["workloads", "xtask"];

/// A package holds only its crate's own files, so this fails on one that embeds any other.
///
/// Cargo's own verification would generate the code of most dependencies several times more. Here the
/// packages are only checked, each with no features but its own. Installing links them.
pub fn packages_build() -> Result<()> {
    shell::say("compiling each crate from its package");
    shell::cargo()
        .args(["package", "--workspace", "--locked", "--allow-dirty", "--quiet", "--no-verify"])
        .args(UNPUBLISHED.map(|name| format!("--exclude={name}")))
        .run()?;

    let published = published()?;
    let unpacked = tempfile::tempdir_in(shell::target())?;
    let mut manifest = format!(
        "profile.dev.debug = false\n[workspace]\nresolver = '3'\nmembers = {published:?}\n[patch.crates-io]\n"
    );
    for name in &published {
        let package = format!("package/{name}-{}.crate", env!("CARGO_PKG_VERSION"));
        let directory = unpacked.path().join(name);
        fs::create_dir(&directory)?;
        // Packaged files have a fixed date, by which cargo would take them to be unchanged.
        let mut tar = shell::command("tar");
        tar.args(["--touch", "--strip-components=1", "-xf"]).arg(shell::target().join(package));
        tar.arg("-C").arg(directory).run()?;
        writeln!(manifest, "{name}.path = '{name}'")?;
    }
    fs::write(unpacked.path().join("Cargo.toml"), manifest)?;
    fs::copy(shell::root().join("Cargo.lock"), unpacked.path().join("Cargo.lock"))?;
    published.iter().try_for_each(|name| {
        let mut check = shell::cargo();
        check.args(["check", "--quiet", "--package", name, "--target-dir"]).arg(shell::target());
        check.current_dir(&unpacked).run()
    })
}

/// Each crate's directory has its name.
fn published() -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(shell::root().join("crates"))? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.retain(|name| !UNPUBLISHED.contains(&name.as_str()));
    Ok(names)
}

/// Installs the last commit as a user would, and traces a write from another directory.
pub fn installed_binary_traces() -> Result<()> {
    shell::say("installing the last commit with no bpf-linker, and tracing with it");
    let home = shell::target().join("installed");
    let _ = fs::remove_dir_all(&home);
    let (mask, elsewhere) = (home.join("mask"), home.join("elsewhere"));
    fs::create_dir_all(&mask)?;
    fs::create_dir_all(&elsewhere)?;
    // A real one may share its directory with cargo or cc, so it is hidden and not left off PATH.
    symlink("/bin/false", mask.join("bpf-linker"))?;
    let path = env::join_paths([mask].into_iter().chain(shell::search_path()))?;

    // The debug profile and the shared directory reuse the dependencies that are already built.
    let mut install = shell::cargo();
    install.args(["install", "--locked", "--debug", "--quiet", "iortop", "--git"]);
    install.arg(format!("file://{}", shell::root().display())).env("PATH", path);
    // Only the tests need these to be fast.
    for package in ["iortop-capture", "iortop-profile"] {
        install.args(["--config", &format!("profile.dev.package.{package}.opt-level=0")]);
    }
    install.arg("--target-dir").arg(shell::target()).arg("--root").arg(&home).run()?;
    traces_a_write(&home.join("bin/iortop"), &elsewhere.canonicalize()?)
}

fn traces_a_write(iortop: &Path, directory: &Path) -> Result<()> {
    let mut record = shell::as_root(iortop);
    record.args(["record", "-o", "write.ior.zst", "--", "sh", "-c", "printf 12345 > written"]);
    record.current_dir(directory).run()?;
    let mut export = shell::command(iortop);
    export.args(["export", "write.ior.zst", "--format", "folded", "--by", "name"]);
    let written = export.args(["--metric", "write"]).current_dir(directory).read()?;
    ensure!(written == "written 5", "5 bytes were written, and iortop saw: {written}");
    Ok(())
}

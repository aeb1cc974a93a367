//! The licences of iortop's dependencies: the check that they are permissive, and their notices.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::Value;

use crate::arch::Arch;
use crate::shell::{self, Run};

const PERMISSIVE: &[&str] = &[
    "0BSD",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "ISC",
    "MIT",
    "MIT-0",
    "Unicode-3.0",
    "Unicode-DFS-2016",
    "Unlicense",
    "Zlib",
];
/// Its copyleft covers only its own files, which iortop does not change.
const EXCEPTION: (&str, &str) = ("inferno", "CDDL-1.0");
/// The workspaces whose code ships: the program's, and the probe's.
const MANIFESTS: [&str; 2] = ["Cargo.toml", "ebpf/Cargo.toml"];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Dependency {
    name: String,
    version: String,
    /// An SPDX expression; empty if the crate gives none.
    licence: String,
    directory: PathBuf,
}

/// Fails on any dependency, those of tests and tools included, that has no permissive licence.
pub fn check() -> Result<()> {
    shell::say("checking the dependencies' licences");
    let mut refused = Vec::new();
    for manifest in MANIFESTS {
        for it in dependencies(manifest, &["--workspace", "--edges", "normal,build,dev"])? {
            if !is_allowed(&it.name, &it.licence) {
                refused.push(format!("{} {} ({})", it.name, it.version, it.licence));
            }
        }
    }
    ensure!(
        refused.is_empty(),
        "no permissive licence: {}\n  try: `cargo tree --workspace --invert NAME` shows what needs it",
        refused.join(", ")
    );
    Ok(())
}

fn is_allowed(name: &str, licence: &str) -> bool {
    spdx::Expression::parse_mode(licence, spdx::ParseMode::LAX).is_ok_and(|expression| {
        expression.evaluate(|required| {
            let id = required.license.id().map_or("", |id| id.name);
            PERMISSIVE.contains(&id) || (name, id) == EXCEPTION
        })
    })
}

/// iortop's licence, and the notices that the code linked into its binary asks to be passed on.
pub fn notices() -> Result<String> {
    let mut linked = BTreeSet::new();
    for manifest in MANIFESTS {
        linked.extend(dependencies(manifest, &["--edges", "normal,no-proc-macro"])?);
    }
    let mut notices = fs::read_to_string(shell::root().join("LICENSE"))?;
    notices.push_str(
        "\n\nThis binary also contains the Rust standard library (MIT OR Apache-2.0, copyright The \
         Rust\nProject Contributors), the musl C library (MIT, copyright Rich Felker and others), and \
         the\ncrates below, unchanged. The source of each is in Rust's package registry under that \
         name and\nversion.\n\n",
    );
    let mut texts = BTreeMap::<String, BTreeSet<&str>>::new();
    for Dependency { name, version, licence, directory } in &linked {
        writeln!(notices, "  {name} {version}: {licence}")?;
        for text in licence_texts(directory)? {
            texts.entry(text).or_default().insert(name);
        }
    }
    for (text, names) in texts {
        write!(notices, "\n\n---- {} ----\n\n{text}\n", Vec::from_iter(names).join(", "))?;
    }
    Ok(notices)
}

/// Those of the crate, and those of a C library that it holds in a directory.
fn licence_texts(directory: &Path) -> Result<Vec<String>> {
    let mut find = shell::command("find");
    find.arg(directory).args(["-maxdepth", "2", "-type", "f", "-not", "-name", "*.rs", "("]);
    find.args([
        "-iname",
        "licen[cs]e*",
        "-o",
        "-iname",
        "notice*",
        "-o",
        "-iname",
        "copyright*",
        ")",
    ]);
    let text = |file| Ok(String::from_utf8_lossy(&fs::read(file)?).trim().replace("\r\n", "\n"));
    find.read()?.lines().map(text).collect()
}

/// The crates from outside this repository that `cargo tree` lists with `flags`, for Linux.
fn dependencies(manifest: &str, flags: &[&str]) -> Result<Vec<Dependency>> {
    let cargo = |verb: &str, target_flag: &str| {
        let mut cargo = shell::cargo();
        cargo.args([verb, "--locked", "--quiet", "--manifest-path", manifest]);
        for arch in Arch::value_variants() {
            cargo.args([target_flag, &arch.triple("gnu")]);
        }
        cargo
    };
    // `cargo metadata` also lists optional dependencies that no feature turns on.
    let tree = cargo("tree", "--target").args(["--prefix", "none"]).args(flags).read()?;
    let used: BTreeSet<Vec<&str>> =
        tree.lines().map(|line| line.split(' ').take(2).collect()).collect();
    let metadata = cargo("metadata", "--filter-platform").arg("--format-version=1").read()?;
    let metadata: Value = serde_json::from_str(&metadata)?;

    let packages = metadata["packages"].as_array().context("cargo listed no packages")?;
    let external = packages.iter().filter(|package| !package["source"].is_null()).map(|package| {
        let text = |key: &str| package[key].as_str().unwrap_or_default().to_owned();
        let directory = Path::new(&text("manifest_path")).with_file_name("");
        Dependency {
            name: text("name"),
            version: text("version"),
            licence: text("license"),
            directory,
        }
    });
    Ok(external.filter(|it| used.contains(&vec![&*it.name, &format!("v{}", it.version)])).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_licence_passes_only_if_it_can_be_met_with_permissive_terms() {
        for licence in
            ["MIT/Apache-2.0", "MIT OR LGPL-2.1-or-later", "Apache-2.0 WITH LLVM-exception"]
        {
            assert!(is_allowed("any", licence), "{licence}");
        }
        for licence in ["", "GPL-3.0-only", "MPL-2.0", "MIT AND LGPL-2.1-only", "CDDL-1.0", "mine"]
        {
            assert!(!is_allowed("any", licence), "{licence}");
        }
        assert!(is_allowed("inferno", "CDDL-1.0"));
    }
}

//! The shared libraries of a program that is to run in another root.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::arch::Arch;
use crate::shell;

/// The files that `program` loads, which are looked for below `root` first.
pub fn of(program: &Path, root: &Path) -> Result<Vec<PathBuf>> {
    let mut ldd = shell::command("ldd");
    let libraries = format!("lib/{}-linux-gnu", Arch::default().machine());
    ldd.arg(program).env("LD_LIBRARY_PATH", root.join(libraries));
    // ldd fails on a static program, which needs nothing.
    let listing = ldd.output().context("cannot run ldd")?.stdout;
    let listing = String::from_utf8_lossy(&listing);
    Ok(listing.split_whitespace().filter(|word| word.starts_with('/')).map(PathBuf::from).collect())
}

//! The forms that iortop is shipped in. Its binary is static, so none depends on anything.

pub mod deb;
mod image;
mod rpm;
mod tree;

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::arch::Arch;
use crate::install;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// iortop's own.
pub const LICENCE: &str = include_str!("../../../../LICENSE");
const SUMMARY: &str = "top and a flame graph for file I/O";
const DESCRIPTION: &str = "\
iortop shows which processes read and write which files, how long they wait
and why, live or from a recording. Its service, which is not enabled, keeps a
week of history. Tracing uses eBPF, and needs root and Linux 6.1 or later
with BTF.";

/// What packages are made from.
pub struct Contents<'a> {
    pub arch: Arch,
    pub binary: &'a Path,
    /// The licences of all that is in the binary.
    pub notices: &'a str,
    /// An emulated guest is slow to unpack what is.
    pub is_compressed: bool,
}

#[derive(Clone, Debug)]
pub struct Packages {
    pub deb: PathBuf,
    pub rpm: PathBuf,
    pub image: PathBuf,
}

impl Packages {
    pub fn build(out: &Path, contents: &Contents) -> Result<Self> {
        install::debian(&["rpm", "umoci"])?;
        Ok(Self {
            deb: deb::build(out, contents)?,
            rpm: rpm::build(out, contents)?,
            image: image::build(out, contents)?,
        })
    }
}

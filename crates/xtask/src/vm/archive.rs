//! Debian's archive, for the guests' kernels and programs, whichever release the host runs.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::install;
use crate::shell::{self, Run};

/// A part of the archive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suite {
    /// Debian 12, with its security updates.
    Bookworm,
    /// Debian 13, with its security updates.
    Trixie,
    /// Newer packages for Debian 13.
    TrixieBackports,
}

/// apt with the host's mirrors and keys, but with lists of its own, so that it needs no root.
pub struct Archive {
    dir: PathBuf,
    architecture: &'static str,
}

impl Archive {
    /// Fetches today's lists into `dir`.
    pub fn open(dir: &Path, suite: Suite, architecture: &'static str) -> Result<Self> {
        let sources = sources(suite)?;
        fs::create_dir_all(dir.join("lists/partial"))?;
        fs::write(dir.join("sources.list"), String::from_iter(sources))?;
        fs::write(dir.join("status"), "")?;
        let archive = Self { dir: dir.to_owned(), architecture };
        archive.apt("apt-get").args(["update", "-qq"]).run()?;
        Ok(archive)
    }

    /// The names of the packages that match a regular expression.
    pub fn search(&self, pattern: &str) -> Result<Vec<String>> {
        let found = self.apt("apt-cache").args(["search", "--names-only", pattern]).read()?;
        Ok(found.lines().filter_map(|line| line.split(' ').next()).map(str::to_owned).collect())
    }

    /// Downloads a package and unpacks its files into `into`.
    pub fn unpack(&self, package: &str, into: &Path) -> Result<()> {
        let download = tempfile::tempdir_in(&self.dir)?;
        let mut apt = self.apt("apt-get");
        apt.args(["download", "-qq", package])
            .current_dir(&download)
            .stdout(Stdio::null())
            .run()?;
        let deb = fs::read_dir(&download)?.next().context("apt downloaded nothing")??;
        shell::command("dpkg-deb").arg("--extract").arg(deb.path()).arg(into).run()
    }

    /// Downloads packages and all that they depend on, and returns their files.
    pub fn download_with_dependencies(&self, packages: &[&str]) -> Result<Vec<PathBuf>> {
        fs::create_dir_all(self.dir.join("archives/partial"))?;
        let mut apt = self.apt("apt-get");
        apt.args(["install", "--download-only", "--no-install-recommends", "--yes", "-qq"]);
        apt.args(packages).stdout(Stdio::null()).run()?;
        packages_in(&self.dir.join("archives"))
    }

    fn apt(&self, program: &str) -> Command {
        let dir = self.dir.display();
        let mut apt = shell::command(program);
        for option in [
            format!("Dir::Etc::SourceList={dir}/sources.list"),
            "Dir::Etc::SourceParts=-".into(),
            format!("Dir::State::Lists={dir}/lists"),
            format!("Dir::State::status={dir}/status"),
            format!("Dir::Cache={dir}"),
            format!("Dir::Cache::Archives={dir}/archives"),
            format!("Dir::State::extended_states={dir}/extended_states"),
            format!("APT::Architecture={}", self.architecture),
            format!("APT::Architectures={}", self.architecture),
            "Acquire::Languages=none".into(),
            // apt's own unprivileged user cannot write below a private home directory.
            "APT::Sandbox::User=root".into(),
        ] {
            apt.arg("-o").arg(option);
        }
        apt
    }
}

pub fn packages_in(dir: &Path) -> Result<Vec<PathBuf>> {
    let files = fs::read_dir(dir)?.flatten().map(|file| file.path());
    Ok(files.filter(|file| file.extension().is_some_and(|ending| ending == "deb")).collect())
}

/// Unpacks packages as a guest has its files: all programs in `usr/bin`, and libraries in `usr/lib`.
pub fn unpack_merged(packages: &[PathBuf], tree: &Path) -> Result<()> {
    for (link, directory) in [("bin", "usr/bin"), ("sbin", "usr/bin"), ("lib", "usr/lib")] {
        fs::create_dir_all(tree.join(directory))?;
        symlink(directory, tree.join(link))?;
    }
    symlink("bin", tree.join("usr/sbin"))?;
    let unpack = r#"dpkg-deb --fsys-tarfile "$0" | tar -x --keep-directory-symlink --exclude=./usr/share/doc"#;
    packages.iter().try_for_each(|package| {
        shell::command("sh").args(["-c", unpack]).arg(package).current_dir(tree).run()
    })
}

/// The host's main and security mirrors, as lines of a `sources.list` for `suite`.
pub fn sources(suite: Suite) -> Result<BTreeSet<String>> {
    let mut sources = host_sources(suite)?;
    if sources.is_empty() {
        install::refresh_debian_lists()?;
        sources = host_sources(suite)?;
    }
    ensure!(
        !sources.is_empty(),
        "apt knows no mirror of Debian, where the guests' kernels are\n  try: a Debian machine"
    );
    Ok(sources)
}

fn host_sources(suite: Suite) -> Result<BTreeSet<String>> {
    let mut apt = shell::command("apt-get");
    apt.args(["indextargets", "--format", "$(LABEL)|$(REPO_URI)", "Origin: Debian"]);
    let source = |line: &str| {
        let (label, mirror) = line.split_once('|')?;
        let name = match (label, suite) {
            ("Debian", Suite::Bookworm) => "bookworm",
            ("Debian-Security", Suite::Bookworm) => "bookworm-security",
            ("Debian", Suite::Trixie) => "trixie",
            ("Debian-Security", Suite::Trixie) => "trixie-security",
            ("Debian", Suite::TrixieBackports) => "trixie-backports",
            _ => return None,
        };
        Some(format!("deb {mirror} {name} main\n"))
    };
    Ok(apt.read()?.lines().filter_map(source).collect())
}

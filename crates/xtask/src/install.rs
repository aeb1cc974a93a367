//! Fetches what a task needs. Each function does nothing when all is there, and else says what it
//! installs. Only Debian packages need root; the rest goes below [`shell::tools`] or into rustup.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::shell::{self, Run};

/// Installs those of the Debian `packages` that are missing.
pub fn debian(packages: &[&str]) -> Result<()> {
    ensure!(
        shell::which("dpkg-query").is_some(),
        "this needs Debian's {}, and there is no dpkg here\n  try: a Debian or Ubuntu machine",
        packages.join(", ")
    );
    let missing: Vec<&str> = packages.iter().copied().filter(|name| !has_package(name)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    shell::say(format!("installing Debian packages: {}", missing.join(" ")));
    refresh_debian_lists()?;
    shell::as_root("env")
        .args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "--yes", "-qq"])
        .args(["--no-install-recommends", "-o", "DPkg::Lock::Timeout=600"])
        .args(missing)
        .stdout(Stdio::null())
        .run()
}

/// Puts the `programs` of a Debian server in the tools' `PATH`. Installing it would start it. Each
/// is in the package of its own name, or else in the first one's.
pub fn debian_server(programs: &[&str]) -> Result<()> {
    if programs.iter().all(|name| shell::which(name).is_some()) {
        return Ok(());
    }
    let bin = shell::tools().join("bin");
    shell::say(format!("unpacking into {}: {}", bin.display(), programs.join(" ")));
    fs::create_dir_all(&bin)?;
    refresh_debian_lists()?;
    let tree = tempfile::tempdir_in(shell::tools())?;
    let unpack = r#"apt-get download -qq "$0" && dpkg-deb --extract "$0"_*.deb ."#;
    for name in programs {
        let program = tree.path().join("usr/bin").join(name);
        if !program.exists() {
            shell::command("sh").args(["-c", unpack, name]).current_dir(&tree).run()?;
        }
        fs::rename(program, bin.join(name)).with_context(|| format!("cannot unpack {name}"))?;
    }
    Ok(())
}

/// zstd is written in C.
pub fn c_compiler() -> Result<()> {
    if shell::which("cc").is_some() { Ok(()) } else { debian(&["gcc", "libc6-dev"]) }
}

/// Makes `apt-get download` and `apt-cache` know today's versions.
pub fn refresh_debian_lists() -> Result<()> {
    shell::as_root("apt-get").args(["update", "-qq"]).run()
}

fn has_package(name: &str) -> bool {
    let mut query = shell::command("dpkg-query");
    query.args(["--show", "--showformat=${db:Status-Status}\n", name]);
    let output = query.output().map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&output).lines().any(|status| status == "installed")
}

/// Installs Python `requirements`, such as `duckdb` or `duckdb==1.4.1`, into a virtual
/// environment. Its `python3` is the one that [`shell::command`] and its children find.
pub fn pip(requirements: &[&str]) -> Result<()> {
    let venv = shell::tools().join("venv");
    if !venv.join("bin/pip").exists() {
        debian(&["python3-venv"])?;
        shell::command("/usr/bin/python3").args(["-m", "venv"]).arg(&venv).run()?;
    }
    let pip = || {
        let mut pip = shell::command(venv.join("bin/pip"));
        pip.args(["install", "--quiet", "--disable-pip-version-check"]).args(requirements);
        pip
    };
    if pip().arg("--no-index").output().is_ok_and(|output| output.status.success()) {
        return Ok(());
    }
    shell::say(format!("installing into {}: {}", venv.display(), requirements.join(" ")));
    pip().run()
}

/// Puts a Python that has `-X perf` in the tools' `PATH`. Debian 12 has none, so it is conda-forge's.
pub fn python_with_perf() -> Result<()> {
    let has_perf = |name| {
        let tried =
            shell::command(name).args(["-c", "import sys; sys.activate_stack_trampoline"]).output();
        tried.is_ok_and(|output| output.status.success())
    };
    if ["python3.12", "python3.13", "python3.14", "python3"].into_iter().any(has_perf) {
        return Ok(());
    }
    if shell::which("micromamba").is_none() {
        shell::say(
            "the tests of Python's stacks need Python 3.12 or newer, or micromamba to fetch it",
        );
        return Ok(());
    }
    // The whole prefix stays out of `PATH`, where its `python3` would hide the virtual environment's.
    let (prefix, bin) = (shell::tools().join("python"), shell::tools().join("bin"));
    shell::say(format!("installing into {}: python 3.12", prefix.display()));
    conda_forge("python=3.12", &prefix)?;
    fs::create_dir_all(&bin)?;
    let link = bin.join("python3.12");
    let _ = fs::remove_file(&link);
    symlink(prefix.join("bin/python3.12"), &link)
        .with_context(|| format!("cannot make {}", link.display()))
}

fn conda_forge(package: &str, prefix: &Path) -> Result<()> {
    let mut create = shell::command("micromamba");
    create.args(["create", "--yes", "--quiet", "--override-channels"]);
    create.args(["--channel", "conda-forge", package]).arg("--prefix").arg(prefix).run()
}

/// Adds a component, such as `clippy` or `rust-src`, to the toolchain in use.
pub fn rustup_component(name: &str) -> Result<()> {
    rustup("component", name)
}

/// Adds the standard library of a target to the toolchain in use.
pub fn rustup_target(triple: &str) -> Result<()> {
    rustup("target", triple)
}

fn rustup(kind: &str, name: &str) -> Result<()> {
    let installed = shell::command("rustup").args([kind, "list", "--installed"]).read();
    let installed = installed.with_context(|| format!("this needs Rust's {kind} {name}"))?;
    // Most components are listed with the host's triple after their name.
    let is_it = |line: &str| {
        line.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    };
    if installed.lines().any(is_it) {
        return Ok(());
    }
    shell::say(format!("installing Rust's {kind} {name}"));
    shell::command("rustup").args([kind, "add", name]).run()
}

/// A program from Rust's package registry. One of that name and version in `PATH` will do.
pub struct Tool {
    pub name: &'static str,
    pub version: &'static str,
}

impl Tool {
    /// `adjust` may add features or variables to the `cargo install` command.
    pub fn build(&self, adjust: impl FnOnce(&mut Command)) -> Result<()> {
        if self.is_installed() {
            return Ok(());
        }
        self.announce();
        let mut install = shell::cargo();
        install.args(["install", "--locked", "--quiet", "--force"]);
        install.arg(format!("{}@{}", self.name, self.version)).arg("--root").arg(shell::tools());
        // Optimising a tool would take far longer than it ever runs.
        for setting in ["opt-level=0", "lto='off'", "debug=false", "panic='abort'"] {
            install.arg("--config").arg(format!("profile.release.{setting}"));
        }
        adjust(&mut install);
        install.run()
    }

    /// Takes conda-forge's binary if `micromamba` is here to fetch it, and else builds it.
    pub fn install_from_conda_forge(&self) -> Result<()> {
        if !self.is_installed() && shell::which("micromamba").is_some() {
            self.announce();
            let package = format!("{}={}", self.name, self.version);
            if let Err(error) = conda_forge(&package, &shell::tools().join("conda")) {
                shell::say(error);
            }
        }
        self.build(|_| ())
    }

    fn is_installed(&self) -> bool {
        let found = shell::command(self.name).arg("--version").output();
        found.is_ok_and(|output| String::from_utf8_lossy(&output.stdout).contains(self.version))
    }

    fn announce(&self) {
        let Self { name, version } = self;
        shell::say(format!("installing into {}: {name} {version}", shell::tools().display()));
    }
}

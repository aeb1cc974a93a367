//! The Debian package. Its binary is the static one, so it depends on nothing.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::VERSION;
use crate::arch::Arch;
use crate::shell::{self, Run};

const MAN_PAGE: &str = "usr/share/man/man1/iortop.1";

/// Where each output of iortop goes.
const GENERATED: [(&str, &[&str]); 4] = [
    (MAN_PAGE, &["man"]),
    ("usr/share/bash-completion/completions/iortop", &["completions", "bash"]),
    ("usr/share/zsh/vendor-completions/_iortop", &["completions", "zsh"]),
    ("usr/share/fish/vendor_completions.d/iortop.fish", &["completions", "fish"]),
];

pub fn build(out: &Path, arch: Arch, binary: &Path, notices: &str) -> Result<PathBuf> {
    let tree = tempfile::tempdir_in(out)?;
    let put = |place: &str, content: &[u8]| -> Result<()> {
        let file = tree.path().join(place);
        fs::create_dir_all(file.parent().context("a file has a directory")?)?;
        Ok(fs::write(file, content)?)
    };
    let inside =
        |words: &[&str]| shell::command(words[0]).args(&words[1..]).current_dir(&tree).read();

    put("usr/bin/iortop", &fs::read(binary)?)?;
    put("usr/share/doc/iortop/copyright", notices.as_bytes())?;
    for (place, words) in GENERATED {
        let mut iortop = shell::command(binary);
        if !arch.is_native() {
            iortop = shell::cargo();
            iortop.args(["run", "--quiet", "--package", "iortop", "--"]);
        }
        put(place, (iortop.args(words).read()? + "\n").as_bytes())?;
    }
    inside(&["gzip", "--best", "--no-name", MAN_PAGE])?;

    let sums = inside(&["find", "usr", "-type", "f", "-exec", "md5sum", "{}", "+"])?;
    put("DEBIAN/md5sums", (sums + "\n").as_bytes())?;
    let size = inside(&["du", "--summarize", "--apparent-size", "-k", "usr"])?;
    put("DEBIAN/control", control(arch, size.trim_end_matches("usr").trim()).as_bytes())?;
    inside(&["chmod", "--recursive", "u=rwX,go=rX", "."])?;
    inside(&["chmod", "755", "usr/bin/iortop"])?;

    let package = out.join(format!("iortop_{VERSION}_{}.deb", arch.debian()));
    // Older releases of dpkg cannot read zstd, which is Ubuntu's default.
    let mut dpkg = shell::command("dpkg-deb");
    dpkg.args(["--root-owner-group", "-Zxz", "--build"]).arg(tree.path()).arg(&package).read()?;
    Ok(package)
}

fn control(arch: Arch, kibibytes: &str) -> String {
    format!(
        "Package: iortop
Version: {VERSION}
Architecture: {}
Maintainer: the iortop authors
Installed-Size: {kibibytes}
Section: admin
Priority: optional
Description: top and a flame graph for file I/O
 iortop shows which processes read and write which files, and how long they
 wait, live or from a recording. Tracing uses eBPF, and needs root and Linux
 6.1 or later with BTF.
",
        arch.debian()
    )
}

/// Installs with dpkg below `root`, leaving the machine's own packages alone. Returns its `bin`.
pub fn install(package: &Path, root: &Path) -> Result<PathBuf> {
    fs::create_dir_all(root.join("var/lib/dpkg/updates"))?;
    fs::write(root.join("var/lib/dpkg/status"), "")?;
    let mut dpkg = shell::command("dpkg");
    dpkg.arg("--root").arg(root).args(["--force-not-root", "--force-architecture"]);
    dpkg.args(["--log", "/dev/null", "--install"]).arg(package).run()?;
    Ok(root.join("usr/bin"))
}

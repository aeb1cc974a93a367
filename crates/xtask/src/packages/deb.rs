//! The Debian package.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::tree::{Layout, Tree};
use super::{Contents, DESCRIPTION, LICENCE, SUMMARY, VERSION};
use crate::arch::Arch;
use crate::install;
use crate::shell::{self, Run};

const LAYOUT: Layout = Layout {
    notices: "usr/share/doc/iortop/notices",
    zsh_completions: "usr/share/zsh/vendor-completions/_iortop",
};
const CHANGELOG: &str = "usr/share/doc/iortop/changelog";
/// Debian wants an address, and the project has none. This one is reserved, and reaches nobody.
const MAINTAINER: &str = "the iortop authors <authors@iortop.invalid>";

const SCRIPTS: [(&str, &str); 3] = [
    ("DEBIAN/postinst", include_str!("deb/postinst")),
    ("DEBIAN/prerm", include_str!("deb/prerm")),
    ("DEBIAN/postrm", include_str!("deb/postrm")),
];

pub(super) fn build(out: &Path, contents: &Contents) -> Result<PathBuf> {
    let tree = Tree::whole(out, contents, &LAYOUT)?;
    tree.put("usr/share/lintian/overrides/iortop", include_str!("deb/lintian-overrides"))?;
    // Debian does not allow the text of a common licence in `copyright`, and the notices have some.
    tree.compress(LAYOUT.notices)?;
    let pointer =
        "The notices of the libraries that are linked in are in notices.gz, beside this file.";
    tree.put("usr/share/doc/iortop/copyright", format!("{LICENCE}\n{pointer}\n"))?;
    tree.put(CHANGELOG, changelog()?)?;
    tree.compress(CHANGELOG)?;

    let sums = tree.read(&["find", "usr", "-type", "f", "-exec", "md5sum", "{}", "+"])?;
    tree.put("DEBIAN/md5sums", sums + "\n")?;
    let size = tree.read(&["du", "--summarize", "--apparent-size", "-k", "usr"])?;
    tree.put("DEBIAN/control", control(contents.arch, size.trim_end_matches("usr").trim()))?;
    SCRIPTS.iter().try_for_each(|(place, script)| tree.put_program(place, script))?;

    let package = out.join(format!("iortop_{VERSION}_{}.deb", contents.arch.debian()));
    // Older releases of dpkg cannot read zstd, which is Ubuntu's default.
    let compression = if contents.is_compressed { "-Zxz" } else { "-Znone" };
    let mut dpkg = shell::command("dpkg-deb");
    dpkg.args(["--root-owner-group", compression, "--build"]);
    dpkg.arg(tree.path()).arg(&package).read()?;
    Ok(package)
}

fn control(arch: Arch, kibibytes: &str) -> String {
    format!(
        "Package: iortop
Version: {VERSION}
Architecture: {}
Maintainer: {MAINTAINER}
Installed-Size: {kibibytes}
Section: admin
Priority: optional
Description: {SUMMARY}
 {}
",
        arch.debian(),
        DESCRIPTION.replace('\n', "\n ")
    )
}

/// The project's history is in git, so the one entry names the commit.
fn changelog() -> Result<String> {
    let entry = format!(
        "iortop ({VERSION}) unstable; urgency=medium%n%n  * Built from commit %h.%n%n -- {MAINTAINER}  %cD"
    );
    Ok(shell::command("git").args(["log", "-1", &format!("--format={entry}")]).read()? + "\n")
}

/// Fails on any error or warning of lintian's, but for those in `deb/lintian-overrides`.
pub fn lint(package: &Path) -> Result<()> {
    install::debian(&["lintian"])?;
    let mut lintian = shell::command("lintian");
    lintian.args(["--no-cfg", "--allow-root", "--fail-on", "error,warning"]).arg(package).run()
}

/// Installs with dpkg below `root`, leaving the machine's own packages alone. Returns its `bin`.
pub fn install(package: &Path, root: &Path) -> Result<PathBuf> {
    fs::create_dir_all(root.join("var/lib/dpkg/updates"))?;
    fs::write(root.join("var/lib/dpkg/status"), "")?;
    let mut dpkg = shell::command("dpkg");
    dpkg.arg("--root").arg(root).args(["--force-not-root", "--force-architecture"]);
    // That root has no shell. The scripts do nothing when `DPKG_ROOT` says that it is not this one.
    dpkg.arg("--force-script-chrootless");
    dpkg.args(["--log", "/dev/null", "--install"]).arg(package).run()?;
    Ok(root.join("usr/bin"))
}

//! The RPM package.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::tree::{Layout, Tree};
use super::{Contents, DESCRIPTION, SUMMARY, VERSION};
use crate::shell::{self, Run};

const LAYOUT: Layout = Layout {
    notices: "usr/share/licenses/iortop/COPYRIGHT",
    zsh_completions: "usr/share/zsh/site-functions/_iortop",
};

pub fn build(out: &Path, contents: &Contents) -> Result<PathBuf> {
    let (tree, work) = (Tree::whole(out, contents, &LAYOUT)?, tempfile::tempdir_in(out)?);
    let spec = work.path().join("iortop.spec");
    fs::write(&spec, include_str!("iortop.spec").replace("%{iortop_description}", DESCRIPTION))?;
    let name = format!("iortop-{VERSION}-1.{}.rpm", contents.arch.machine());
    let mut rpmbuild = shell::command("rpmbuild");
    for (key, value) in [
        ("iortop_version", VERSION),
        ("iortop_summary", SUMMARY),
        ("iortop_tree", &tree.path().to_string_lossy()),
        ("_topdir", &work.path().to_string_lossy()),
        ("_dbpath", &work.path().join("db").to_string_lossy()),
        ("_rpmdir", &out.to_string_lossy()),
        ("_rpmfilename", &name),
        ("_buildhost", "localhost"),
        ("_binary_payload", if contents.is_compressed { "w6.xzdio" } else { "w0.gzdio" }),
    ] {
        rpmbuild.arg("--define").arg(format!("{key} {value}"));
    }
    rpmbuild.args(["-bb", "--quiet", "--target", &format!("{}-linux", contents.arch.machine())]);
    rpmbuild.arg(spec).read()?;
    Ok(out.join(name))
}

//! The files of a package, laid out in a scratch directory.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::Contents;
use crate::shell::{self, Run};

const MAN_PAGE: &str = "usr/share/man/man1/iortop.1";

/// The files of `contrib/` that are shipped, and their directories.
const CONTRIB: &[(&str, &str)] = &[
    ("iortop.service", "usr/lib/systemd/system"),
    ("grafana-dashboard.json", "usr/share/iortop"),
    ("prometheus-alerts.yml", "usr/share/iortop"),
];

/// The places that distributions do not agree on.
pub struct Layout {
    pub notices: &'static str,
    pub zsh_completions: &'static str,
}

pub struct Tree(TempDir);

impl Tree {
    /// Holds only the binary and its notices.
    pub fn bare(out: &Path, contents: &Contents, notices: &str) -> Result<Self> {
        let tree = Self(tempfile::tempdir_in(out)?);
        tree.put_program("usr/bin/iortop", fs::read(contents.binary)?)?;
        tree.put(notices, contents.notices)?;
        Ok(tree)
    }

    /// Holds all that a distribution's package does.
    pub fn whole(out: &Path, contents: &Contents, layout: &Layout) -> Result<Self> {
        let tree = Self::bare(out, contents, layout.notices)?;
        let generated: [(&str, &[&str]); 4] = [
            (MAN_PAGE, &["man"]),
            ("usr/share/bash-completion/completions/iortop", &["completions", "bash"]),
            (layout.zsh_completions, &["completions", "zsh"]),
            ("usr/share/fish/vendor_completions.d/iortop.fish", &["completions", "fish"]),
        ];
        for (place, words) in generated {
            let mut iortop = shell::command(contents.binary);
            if !contents.arch.is_native() {
                iortop = shell::cargo();
                iortop.args(["run", "--quiet", "--package", "iortop", "--"]);
            }
            tree.put(place, iortop.args(words).read()? + "\n")?;
        }
        tree.compress(MAN_PAGE)?;
        for (name, dir) in CONTRIB {
            let content = fs::read(shell::root().join("contrib").join(name));
            tree.put(
                Path::new(dir).join(name),
                content.with_context(|| format!("contrib/{name}"))?,
            )?;
        }
        Ok(tree)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn put(&self, place: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
        self.write(place.as_ref(), content.as_ref(), 0o644)
    }

    pub fn put_program(&self, place: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
        self.write(place.as_ref(), content.as_ref(), 0o755)
    }

    /// Modes are set outright, so that the builder's umask does not reach the package.
    fn write(&self, place: &Path, content: &[u8], mode: u32) -> Result<()> {
        let file = self.path().join(place);
        fs::create_dir_all(file.parent().context("a file has a directory")?)?;
        fs::write(&file, content)?;
        for dir in place.ancestors().skip(1) {
            fs::set_permissions(self.path().join(dir), Permissions::from_mode(0o755))?;
        }
        Ok(fs::set_permissions(file, Permissions::from_mode(mode))?)
    }

    /// Replaces a file with `PLACE.gz`.
    pub fn compress(&self, place: &str) -> Result<()> {
        self.read(&["gzip", "--best", "--no-name", place]).map(drop)
    }

    /// The output of a command that runs at the top of the tree.
    pub fn read(&self, words: &[&str]) -> Result<String> {
        shell::command(words[0]).args(&words[1..]).current_dir(self.path()).read()
    }
}

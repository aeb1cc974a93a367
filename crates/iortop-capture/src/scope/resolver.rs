//! Resolves the links of `--path`, where a mount may not answer.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use crate::machine::host;
use crate::machine::mountinfo::without_parents;
use crate::worker::{FileJobs, NoAnswer};

pub(super) struct PathResolver {
    /// What `/` means, if not iortop's own root.
    root: Option<PathBuf>,
    /// What has not answered. Asking again would only leave another worker behind.
    hung: Vec<PathBuf>,
}

impl PathResolver {
    pub fn below(root: Option<&Path>) -> Self {
        Self { root: root.map(Path::to_owned), hung: Vec::new() }
    }

    /// The number of the inode at `path`, if that is a regular file on a mount that answers.
    pub fn inode_of_file(&self, path: &Path) -> Option<u64> {
        let (root, path) = (self.root.clone(), path.to_owned());
        let look = move || {
            root.as_deref().map(host::change_root).transpose().ok()?;
            path.metadata().ok().filter(|about| about.is_file()).map(|about| about.ino())
        };
        self.hung
            .is_empty()
            .then(|| FileJobs::reading("the inode of --path").run((), look))?
            .ok()?
    }

    /// `path` without links. The part below a mount that does not answer stays as it was written,
    /// since who is stuck there is just what the user wants to know.
    pub fn real_path(&mut self, path: &Path) -> io::Result<PathBuf> {
        let path = std::path::absolute(path)?;
        if self.hung.iter().any(|hung| path.starts_with(hung)) {
            return Ok(without_parents(&path));
        }
        let (sender, steps) = mpsc::channel();
        let (root, whole) = (self.root.clone(), path.clone());
        let resolve = move || {
            root.as_deref().map(host::change_root).transpose()?;
            let mut real = PathBuf::new();
            let mut rest = whole.components();
            while let Some(component) = rest.next() {
                let report = |step: PathBuf| drop(sender.send((step, rest.as_path().to_owned())));
                real = follow(real.join(component), report)?;
            }
            Ok(real)
        };
        FileJobs::reading("the links of --path").run((), resolve).unwrap_or_else(|NoAnswer| {
            let (hung, rest) = steps.try_iter().last().unwrap_or((path, PathBuf::new()));
            let best = without_parents(&hung.join(rest));
            self.hung.push(hung);
            Ok(best)
        })
    }
}

/// Resolves `path`, of which only the last component can be a link. Before each step that may hang,
/// it reports the best name so far.
fn follow(path: PathBuf, report: impl Fn(PathBuf)) -> io::Result<PathBuf> {
    report(path.clone());
    if let (Ok(target), Some(parent)) = (path.read_link(), path.parent()) {
        report(without_parents(&parent.join(target)));
    }
    path.canonicalize()
}

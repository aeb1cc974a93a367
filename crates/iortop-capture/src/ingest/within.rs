//! Which files lie within `--path`, by whatever name they were reached.

use foldhash::HashMap;
use iortop_abi::Anchor;
use iortop_profile::Name;

use super::mounts::{Filesystem, Mounts};
use crate::machine::disks::DeviceNumber;
use crate::machine::mount_table::{below, trimmed};
use crate::scope::PathScope;

pub(super) struct Within {
    pub scope: PathScope,
    /// Its anchors in each filesystem, and the version of the mounts that they were made from.
    anchors: HashMap<DeviceNumber, Vec<Name>>,
    version: Option<u64>,
}

impl Within {
    pub fn new(scope: PathScope) -> Self {
        Self { scope, anchors: HashMap::default(), version: None }
    }

    fn follow(&mut self, mounts: &Mounts) {
        if self.version.replace(mounts.version) == Some(mounts.version) {
            return;
        }
        self.anchors.clear();
        let (host, own) = mounts.tables();
        for anchor in self.scope.anchors(host, own) {
            self.anchors.entry(anchor.filesystem).or_default().push(anchor.path);
        }
    }

    /// Whether it holds a file at `path`, whose first `label` bytes stand for its root. `is_linked` says
    /// that the file has the number of the scope's inode, and several names.
    pub fn holds(
        &mut self,
        mounts: &Mounts,
        (path, label): (&[u8], usize),
        filesystem: Option<&Filesystem>,
        is_linked: bool,
    ) -> bool {
        self.follow(mounts);
        let source = filesystem.and_then(|it| Some((it, it.source.as_ref()?)));
        // A service's private `/tmp` is spelled like the host's, and is not.
        let is_elsewhere = source.is_some_and(|(it, _)| !it.is_beside_iortop)
            && self.scope.container.is_none()
            && !self.anchors.is_empty();
        if !is_elsewhere && self.scope.spells(&path[..label], &path[label..]) {
            return true;
        }
        source.is_some_and(|(filesystem, source)| {
            let Some(anchors) = self.anchors.get(&source.filesystem) else { return false };
            let Some(rest) = below(trimmed(&filesystem.mount.point), path) else { return false };
            let path = [&source.path, rest].concat();
            is_linked || anchors.iter().any(|anchor| below(anchor, &path).is_some())
        })
    }

    /// The anchors as the probe hashes them: each component backwards, after the zero that ends it.
    pub fn hashes(&mut self, mounts: &Mounts) -> Vec<Anchor> {
        self.follow(mounts);
        let hash = |filesystem: DeviceNumber, path: &Name| {
            let names = path.split(|&byte| byte == b'/').skip(1);
            let bytes = names.flat_map(|name| name.iter().chain(&[0]).rev().copied());
            bytes.fold(Anchor::of_filesystem(filesystem.0), Anchor::then)
        };
        self.anchors
            .iter()
            .flat_map(|(&it, all)| all.iter().map(move |path| hash(it, path)))
            .collect()
    }
}

//! What the probe's path ids stand for.

use std::rc::Rc;

use foldhash::HashSet;
use iortop_abi::{PathForm, PathId, PathNote, ViewNote};
use iortop_profile::model::UNNAMED;
use iortop_profile::{FileKind, Name};
use rustix::fs::FileType;

use super::decode::{push_components, until_zero};
use super::generations::Dictionary;
use super::labels::Labels;
use super::mounts::{Filesystem, Mounts, Sighted};
use super::settings::Settings;
use super::within::Within;
use crate::container::Owner;
use crate::machine::disks::DeviceNumber;

/// About what a note takes of the ring besides its text.
const NOTE_OVERHEAD: usize = 128;

/// A file, as rows name it.
#[derive(Clone, Debug, Default)]
pub(super) struct ResolvedPath {
    pub text: Name,
    /// The length of the `[label]` that stands for a root other than the host's.
    label: u16,
    pub filesystem: Option<Rc<Filesystem>>,
    pub kind: FileKind,
    pub deleted: bool,
    /// Whether it is in scope. For a path that is a syscall's argument, only ingest can tell.
    pub counts: bool,
    /// Whether it stands for a name that was lost, wholly or in part.
    pub is_unnamed: bool,
}

impl ResolvedPath {
    pub fn below_root(&self) -> &[u8] {
        &self.text[self.label.into()..]
    }

    fn heap(&self) -> usize {
        self.text.len() + 32
    }
}

pub(super) struct Paths {
    known: Dictionary<PathId, ResolvedPath>,
    pub mounts: Mounts,
    labels: Labels,
    pub within: Option<Within>,
    all: bool,
    buffer: Vec<u8>,
    /// What the paths of one generation may take. Beyond it, long ones become `DIRECTORY/[unnamed]`.
    room: usize,
    /// Those stand-ins, so that all paths of a directory share one.
    given_up: HashSet<Name>,
    // What the reserved ids stand for.
    none: ResolvedPath,
    no_file: ResolvedPath,
    unnamed: ResolvedPath,
    unreadable: ResolvedPath,
    root: ResolvedPath,
}

impl Paths {
    pub fn new(settings: &Settings) -> Self {
        let reserved = |text: &str, counts| ResolvedPath {
            text: text.into(),
            counts,
            ..ResolvedPath::default()
        };
        let is_anywhere = settings.path.is_none();
        Self {
            known: Dictionary::new(settings.sizes.pinned),
            mounts: Mounts::new(settings.abilities.btrfs),
            labels: Labels::new(),
            within: settings.path.clone().map(Within::new),
            all: settings.all,
            buffer: Vec::new(),
            room: 2 * settings.sizes.interval,
            given_up: HashSet::default(),
            none: reserved("", false),
            no_file: reserved("", is_anywhere),
            root: reserved("/", is_anywhere),
            unnamed: ResolvedPath { is_unnamed: true, ..reserved(UNNAMED, true) },
            unreadable: reserved("[unreadable]", is_anywhere),
        }
    }

    pub fn get(&mut self, id: PathId) -> &ResolvedPath {
        match id {
            PathId::NONE => &self.none,
            PathId::NO_FILE => &self.no_file,
            PathId::UNREADABLE => &self.unreadable,
            PathId::ROOT => &self.root,
            _ => self.known.get(&id).unwrap_or(&self.unnamed),
        }
    }

    /// Marks `id` as used, so that it is not forgotten. Returns whether it is known.
    pub fn retain(&mut self, id: PathId) -> bool {
        id.0 <= PathId::ROOT.0 || self.known.get(&id).is_some()
    }

    /// Remembers `id` for its file's writeback, which can come at any time.
    pub fn pin(&mut self, id: PathId) {
        self.known.pin(id, ResolvedPath::heap);
    }

    pub fn age(&mut self) {
        self.known.age();
        self.mounts.age();
        self.given_up.clear();
        self.labels.age();
    }

    pub fn memory(&self) -> usize {
        self.known.memory()
    }

    /// `owner` is that of the process that met this path.
    pub fn define(&mut self, note: &PathNote, text: &[u8], owner: impl FnOnce() -> Option<Owner>) {
        let mut path = std::mem::take(&mut self.buffer);
        path.clear();
        let mut resolved = match note.form {
            PathForm::ARGUMENT => self.argument(note, text, &mut path),
            PathForm::DETACHED => self.detached(note, until_zero(text), &mut path),
            _ => self.walked(note, text, owner, &mut path),
        };
        if note.coarse != 0 {
            path.extend(b"/".iter().chain(UNNAMED.as_bytes()));
            resolved.is_unnamed = true;
        } else if path.len() == usize::from(resolved.label) {
            path.push(b'/');
        }
        resolved.counts = (self.all || resolved.kind != FileKind::NotStorage)
            && self.is_within(note, &resolved, &path);
        // The ring bounds the text of notes. But a short argument below a long directory makes a
        // path of many times its note, and a ringful of those would take gigabytes.
        let is_too_long = path.len() > text.len() + NOTE_OVERHEAD && self.memory() > self.room;
        let heap = if note.form == PathForm::ARGUMENT && is_too_long {
            (resolved.text, resolved.is_unnamed) = (self.unnamed_below(note.base, &path), true);
            0
        } else {
            resolved.text = path.as_slice().into();
            resolved.heap()
        };
        self.known.insert(note.id, resolved, heap);
        self.buffer = path;
    }

    /// Whether `--path`, if there is one, holds the file at `path`.
    fn is_within(&mut self, note: &PathNote, file: &ResolvedPath, path: &[u8]) -> bool {
        let Some(within) = &mut self.within else { return true };
        let label = usize::from(file.label);
        if note.form != PathForm::ARGUMENT {
            let (filesystem, is_linked) = (file.filesystem.as_deref(), note.has(PathNote::LINKED));
            return within.holds(&self.mounts, (path, label), filesystem, is_linked);
        }
        let (root, rest) = path.split_at(label);
        let path = [root, &within.scope.follow(root, rest)].concat();
        let filesystem = self.mounts.find(note.root, &path);
        rest.starts_with(b"/")
            && within.holds(&self.mounts, (&path, label), filesystem.as_deref(), false)
    }

    /// `ids` are those of the paths of the mount points.
    pub fn define_view(&mut self, note: &ViewNote, ids: &[u8]) {
        let ids = ids.chunks_exact(size_of::<PathId>()).map(bytemuck::pod_read_unaligned);
        let points = ids.map(|id| self.get(id).filesystem.clone()).collect();
        self.mounts.define_view(note, points);
    }

    /// The `[unnamed]` of the deepest directory of `base` that `path` is in.
    fn unnamed_below(&mut self, base: PathId, path: &[u8]) -> Name {
        let below_base = self.get(base).text.iter().chain(b"/");
        let shared = path.iter().zip(below_base).take_while(|(a, b)| a == b).count();
        let directory = path[..shared].iter().rposition(|&byte| byte == b'/').unwrap_or(0);
        let text = Name::from([&path[..directory], b"/", UNNAMED.as_bytes()].concat());
        self.given_up.insert(text.clone());
        self.given_up.get(&text).cloned().unwrap_or(text)
    }

    /// A file whose directories the probe has walked, up to a root.
    fn walked(
        &mut self,
        note: &PathNote,
        text: &[u8],
        owner: impl FnOnce() -> Option<Owner>,
        path: &mut Vec<u8>,
    ) -> ResolvedPath {
        if note.form == PathForm::CUT {
            path.extend_from_slice(b"[cut]");
        } else if note.root != 0 {
            path.extend_from_slice(&self.label(note.root, owner));
        }
        let label = path.len() as u16;
        let (text, source_text) =
            text.split_at(text.len().saturating_sub(note.source_len as usize));
        let mut source = Vec::new();
        push_components(&mut source, source_text);
        let (below, above) = text.split_at(text.len().min(note.below_mount as usize));
        push_components(path, above);
        let filesystem = self.mounts.learn(&Sighted {
            point: path,
            fstype: until_zero(&note.fstype),
            number: DeviceNumber(note.filesystem),
            source: note.has(PathNote::HAS_SOURCE).then_some(&source),
            is_of_host: note.has(PathNote::OF_HOST),
            is_of_iortop: note.has(PathNote::OF_IORTOP),
        });
        push_components(path, below);
        let mut filesystem = self.mounts.for_file(filesystem, path);
        if kind_of(note) == FileKind::BlockDevice {
            filesystem = self.mounts.for_device(&filesystem, DeviceNumber(note.device));
        }
        if note.has(PathNote::UNMEASURABLE) {
            filesystem = filesystem.unmeasured();
        }

        // The kernel calls an `O_TMPFILE` after its inode.
        let name = until_zero(text);
        if note.deleted != 0
            && name.starts_with(b"#")
            && *name == *format!("#{}", note.inode).as_bytes()
        {
            path.truncate(path.len() - name.len());
            path.extend_from_slice(b"[tmpfile]");
        }
        let (kind, deleted) = (kind_of(note), note.deleted != 0);
        ResolvedPath {
            label,
            filesystem: Some(filesystem),
            kind,
            deleted,
            ..ResolvedPath::default()
        }
    }

    /// A file that is in no directory, such as a pipe, a socket or a memfd.
    fn detached(&mut self, note: &PathNote, name: &[u8], path: &mut Vec<u8>) -> ResolvedPath {
        let (fstype, inode) = (until_zero(&note.fstype), note.inode);
        // A slash would make a directory of a part of the name.
        let name = || name.iter().map(|&byte| if byte == b'/' { b'_' } else { byte });
        match fstype {
            b"pipefs" => path.extend(format!("pipe:[{inode}]").bytes()),
            b"sockfs" => path.extend(format!("socket:[{inode}]").bytes()),
            b"anon_inodefs" => path.extend(b"anon_inode:".iter().copied().chain(name())),
            _ if name().all(|byte| byte == b'_') => {
                path.extend([fstype, format!(":[{inode}]").as_bytes()].concat())
            }
            _ => path.extend([b'['].into_iter().chain(name()).chain([b']'])),
        }
        let filesystem =
            Some(Rc::new(self.mounts.describe(Name::default(), fstype, DeviceNumber::default())));
        ResolvedPath { filesystem, kind: kind_of(note), ..ResolvedPath::default() }
    }

    /// A path as a program passed it to a syscall, relative to the directory `note.base`.
    fn argument(&mut self, note: &PathNote, text: &[u8], path: &mut Vec<u8>) -> ResolvedPath {
        let base = self.get(note.base);
        path.extend_from_slice(base.text.strip_suffix(b"/").unwrap_or(&base.text));
        let (label, is_unnamed) = (base.label, base.is_unnamed);
        join(path, label.into(), text);
        let filesystem = self.mounts.find(note.root, path);
        let is_storage = filesystem.as_ref().is_none_or(|filesystem| filesystem.is_storage);
        let kind = if is_storage { FileKind::Unknown } else { FileKind::NotStorage };
        ResolvedPath { label, filesystem, kind, is_unnamed, ..ResolvedPath::default() }
    }

    /// If the root gets a better label, so does all that has been defined below it.
    fn label(&mut self, root: u64, owner: impl FnOnce() -> Option<Owner>) -> Name {
        let (label, change) = self.labels.of(root, owner);
        if let Some(change) = change {
            for path in self.known.values_mut() {
                let Some(text) = change.apply(&path.text) else { continue };
                (path.text, path.label) = (text, change.new.len() as u16);
                path.filesystem = path.filesystem.as_ref().map(|it| it.relabelled(&change));
            }
            self.mounts.relabel(&change);
        }
        label
    }
}

fn kind_of(note: &PathNote) -> FileKind {
    match FileType::from_raw_mode(note.mode) {
        _ if note.storage == 0 => FileKind::NotStorage,
        FileType::Directory => FileKind::Directory,
        FileType::Symlink => FileKind::Link,
        FileType::BlockDevice => FileKind::BlockDevice,
        _ => FileKind::Regular,
    }
}

/// Appends an argument to its directory, whose first `root` bytes stand for the root.
///
/// The directory has no links in it, so a leading `..` is its parent. After any other component,
/// which may be a link, `..` stays.
fn join(path: &mut Vec<u8>, root: usize, argument: &[u8]) {
    let mut is_leading = true;
    for name in argument.split(|&byte| byte == b'/').filter(|name| !matches!(*name, b"" | b".")) {
        is_leading &= name == b"..";
        if is_leading {
            let parent = path.iter().rposition(|&byte| byte == b'/');
            path.truncate(parent.unwrap_or(path.len()).max(root));
        } else {
            path.push(b'/');
            path.extend_from_slice(name);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_is_joined_without_guessing_past_a_link() {
        for (directory, root, argument, expected) in [
            ("/a/b", 0, "f", "/a/b/f"),
            ("/a/b", 0, "./x//f/", "/a/b/x/f"),
            ("/a/b", 0, ".././../x", "/x"),
            ("/a/b", 0, "../../../..", ""),
            ("/a/b", 0, "link/../f", "/a/b/link/../f"),
            ("[web]/a", 5, "../../etc", "[web]/etc"),
            ("", 0, "/etc/.", "/etc"),
        ] {
            let mut path = directory.as_bytes().to_vec();
            join(&mut path, root, argument.as_bytes());
            assert_eq!(path, expected.as_bytes(), "{directory} and {argument}");
        }
    }
}

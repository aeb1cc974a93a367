//! What `--path` names: a file or directory of the host, or one of a container as in `[db]/vol`.

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use iortop_profile::Name;
use iortop_profile::error::Failure;

use super::resolver::PathResolver;
use crate::container::{self, Wanted};
use crate::machine::host::{self, Standing};
use crate::machine::mount_table::{Location, MountTable, below, trimmed};
use crate::machine::mountinfo;

/// A file or directory, and the links in the name by which the user gave it. No path ends in a slash.
#[derive(Clone, Debug, Default)]
pub(crate) struct PathScope {
    /// Absolute, and without links.
    pub real: Name,
    /// The container from whose root that starts, with `:` for `/` as in the label of a path.
    pub container: Option<Name>,
    /// The number of its inode, unless it is a directory.
    pub inode: Option<u64>,
    /// Where each link is and where it leads, both without further links.
    links: Vec<(Name, Name)>,
    /// What it comes to among the host's mounts, and among iortop's own where those are others.
    on_host: Vec<Name>,
    in_own: Option<Name>,
}

fn name(path: &Path) -> Name {
    trimmed(path.as_os_str().as_bytes()).into()
}

impl PathScope {
    /// `None` for `/`, which rules nothing out. With `wait`, a container need not be running.
    pub fn find(given: &Path, wait: bool) -> Result<Option<Self>, Failure> {
        let not_found = |error: io::Error| {
            let cause = format!("cannot find the path {}: {error}", Name::from(given.as_os_str()));
            Failure::new(cause, "the directory in which it will be made")
        };
        let scope = match (Self::of_host(given), split_label(given)) {
            (Ok(scope), _) => scope,
            (Err(_), Some((container, path))) => {
                let found = container::find(&container.replace(':', "/"), wait)?;
                Self::of_container(&found, &path).map_err(not_found)?
            }
            (Err(error), None) => return Err(not_found(error)),
        };
        Ok((!scope.real.is_empty() || scope.container.is_some()).then_some(scope))
    }

    /// Where iortop has other mounts than the host, a path that only it has will do too.
    fn of_host(given: &Path) -> io::Result<Self> {
        let on_host = |scope: Self| Self { on_host: vec![scope.real.clone()], ..scope };
        let in_own = |scope: Self| Self { in_own: Some(scope.real.clone()), ..scope };
        let own = || Self::below_root(given, None);
        match host::standing() {
            Standing::OnHost => own().map(on_host),
            Standing::OwnMounts => own().map(on_host).map(in_own),
            Standing::Container | Standing::Confined if given.is_relative() => own().map(in_own),
            Standing::Container => (Self::below_root(given, host::other_root()).map(on_host))
                .or_else(|error| own().map(in_own).or(Err(error))),
            Standing::Confined => Ok(on_host(Self { real: name(given), ..Self::default() })),
        }
    }

    fn of_container(found: &container::Found, path: &Path) -> io::Result<Self> {
        let container = match &found.wanted {
            Wanted::Awaited(typed) => Name::from(&**typed),
            Wanted::Named { name, .. } => name.clone(),
            Wanted::Pod(_) => return Err(io::Error::other("a pod has a root for each container")),
        };
        let container = Some(container::label_of(&container).into());
        let Some(pid) = found.process() else {
            return Ok(Self { real: name(path), container, ..Self::default() });
        };
        let scope = Self::below_root(path, Some(Path::new(&format!("/proc/{pid}/root"))))?;
        let inside = MountTable::parse(&fs::read(format!("/proc/{pid}/mountinfo"))?);
        let host = MountTable::parse(&fs::read(host::other_mounts().unwrap_or(mountinfo::OWN))?);
        let locations = inside.locations_within(&scope.real);
        let on_host = locations.iter().filter_map(|it| host.paths_of(it).next().map(Name::from));
        Ok(Self { container, on_host: on_host.collect(), ..scope })
    }

    fn below_root(given: &Path, root: Option<&Path>) -> io::Result<Self> {
        let mut resolver = PathResolver::below(root);
        let scope = Self::new(given, |path| resolver.real_path(path))?;
        Ok(Self { inode: resolver.inode_of_file(given), ..scope })
    }

    /// `resolve` gives the real path of a name.
    fn new<E>(
        given: &Path,
        mut resolve: impl FnMut(&Path) -> Result<PathBuf, E>,
    ) -> Result<Self, E> {
        let mut scope = Self { real: name(&resolve(given)?), ..Self::default() };
        let mut directory = resolve(Path::new(if given.is_absolute() { "/" } else { "." }))?;
        for component in given.components() {
            let step = directory.join(component);
            directory = resolve(&step)?;
            if matches!(component, Component::Normal(_)) && step != directory {
                scope.links.push((name(&step), name(&directory)));
            }
        }
        Ok(scope)
    }

    /// Its *anchors*: the places in filesystems at and below which all its files lie.
    pub fn anchors(&self, host: &MountTable, own: Option<&MountTable>) -> Vec<Location> {
        let on_host = self.on_host.iter().map(|path| (host, path));
        let all = on_host.chain(own.zip(self.in_own.as_ref()));
        all.flat_map(|(table, path)| table.locations_within(path)).collect()
    }

    /// Whether paths with this `[label]`, which is empty for the host, start from the same root.
    fn has_root(&self, label: &[u8]) -> bool {
        let Some(container) = &self.container else { return label.is_empty() };
        // After a restart, the label has a number too.
        let rest = label.strip_prefix(b"[").and_then(|label| label.strip_prefix(&**container));
        matches!(rest, Some([b']'] | [b':', _, _, _, _, _, _, _, _, b']']))
    }

    /// Whether a path that has neither links nor `..` is spelled as one within it.
    pub fn spells(&self, label: &[u8], path: &[u8]) -> bool {
        self.has_root(label) && below(&self.real, path).is_some()
    }

    /// A path as a program has spelled it, without `..`. Of its components, only those that the user
    /// gave too are known to be links; the others are taken to be directories.
    pub fn follow(&self, label: &[u8], path: &[u8]) -> Vec<u8> {
        let links = if self.has_root(label) { &self.links[..] } else { &[] };
        let mut real = Vec::with_capacity(path.len());
        for name in path.split(|&byte| byte == b'/').filter(|name| !name.is_empty()) {
            if name == b".." {
                real.truncate(real.iter().rposition(|&byte| byte == b'/').unwrap_or(0));
                continue;
            }
            real.push(b'/');
            real.extend_from_slice(name);
            if let Some((_, target)) = links.iter().find(|(link, _)| **link == *real) {
                real = target.to_vec();
            }
        }
        real
    }
}

/// `db` and `/vol` of `[db]/vol`.
fn split_label(given: &Path) -> Option<(&str, PathBuf)> {
    let text = given.as_os_str().as_bytes().strip_prefix(b"[")?;
    let (label, rest) = text.split_at(text.iter().position(|&byte| byte == b']')?);
    let path = Path::new(std::ffi::OsStr::from_bytes(below(b"]", rest)?));
    Some((std::str::from_utf8(label).ok()?, Path::new("/").join(path).components().collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_followed_through_the_links_that_the_user_gave() {
        let home = tempfile::tempdir().unwrap();
        let home = home.path().canonicalize().unwrap();
        std::fs::create_dir_all(home.join("app/releases/7/data")).unwrap();
        std::os::unix::fs::symlink("releases/7", home.join("app/current")).unwrap();
        std::os::unix::fs::symlink("app", home.join("srv")).unwrap();
        let scope = PathScope::new(&home.join("srv/current"), |path| path.canonicalize()).unwrap();
        let holds =
            |name| scope.spells(b"", &scope.follow(b"", home.join(name).as_os_str().as_bytes()));
        for inside in [
            "srv/current",
            "srv/current/f",
            "app/current/f",
            "srv/releases/7/f",
            "app/releases/7/data/../f",
            "app/current/../7/f",
        ] {
            assert!(holds(inside), "{inside}");
        }
        for outside in ["srv/current/../x", "app/releases/7/..", "app/releases/70", "app/currently"]
        {
            assert!(!holds(outside), "{outside}");
        }
        assert!(!scope.spells(b"[web]", &scope.real));
    }

    #[test]
    fn a_path_of_a_container_is_spelled_so_by_each_of_its_instances() {
        let (container, path) = split_label(Path::new("[db]//vol/")).unwrap();
        let scope = PathScope {
            real: name(&path),
            container: Some(container.into()),
            ..Default::default()
        };
        let spells = |label: &str| scope.spells(label.as_bytes(), b"/vol/f");
        assert!(spells("[db]") && spells("[db:5f2a91c3]"));
        assert!(!spells("") && !spells("[db2]") && !spells("[db:app:web]"));
        assert_eq!(split_label(Path::new("[db]vol")), None);
    }
}

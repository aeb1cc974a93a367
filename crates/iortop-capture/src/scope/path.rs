//! Which names lie within `--path`.

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use iortop_profile::Name;

/// A file or directory, and the links in the name by which the user gave it.
#[derive(Clone, Debug, Default)]
pub(crate) struct PathScope {
    /// Absolute, and without links.
    pub real: Name,
    /// Where each link is and where it leads, both without further links.
    links: Vec<(Name, Name)>,
}

impl PathScope {
    /// `resolve` gives the real path of a name.
    pub fn new<E>(
        given: &Path,
        mut resolve: impl FnMut(&Path) -> Result<PathBuf, E>,
    ) -> Result<Self, E> {
        let name = |path: &Path| Name::from(path.as_os_str().as_bytes());
        let mut scope = Self { real: name(&resolve(given)?), links: Vec::new() };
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

    /// Whether a path that has neither links nor `..` is within it.
    pub fn holds(&self, path: &[u8]) -> bool {
        path.strip_prefix(&*self.real).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
    }

    /// The same for a path as a program has spelled it. Of its components, only those that the user
    /// gave too are known to be links; the others are taken to be directories.
    pub fn holds_argument(&self, path: &[u8]) -> bool {
        let Some(components) = path.strip_prefix(b"/") else { return false };
        let mut real = Vec::with_capacity(path.len());
        for name in components.split(|&byte| byte == b'/') {
            if name == b".." {
                real.truncate(real.iter().rposition(|&byte| byte == b'/').unwrap_or(0));
                continue;
            }
            real.push(b'/');
            real.extend_from_slice(name);
            if let Some((_, target)) = self.links.iter().find(|(link, _)| **link == *real) {
                real = target.strip_suffix(b"/").unwrap_or(target).to_vec();
            }
        }
        self.holds(&real)
    }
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
        let holds = |name| scope.holds_argument(home.join(name).as_os_str().as_bytes());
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
        assert!(!scope.holds_argument(&[b"[web]/a/../..", &*scope.real].concat()));
    }
}

//! The `[label]` that stands for each root directory other than the host's.

use iortop_profile::Name;

use super::generations::Generations;
use crate::container::{Owner, label_of};

/// For how many generations an unused root keeps its label, which no other root can get meanwhile.
const GENERATIONS: usize = 60;

/// What a root is called after, from the worst to the best. A runtime enters a container's root to run a
/// command there before it moves to that container's cgroup, and `nsenter` never moves. So only a
/// container's name is final.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Namesake {
    Nobody,
    Unit,
    Container,
}

pub(super) struct Labels {
    of_roots: Generations<u64, (Name, Namesake)>,
    roots: Generations<Name, u64>,
}

/// A root has got a better label.
pub(super) struct Relabelling {
    old: Name,
    pub new: Name,
}

impl Relabelling {
    /// `None` for a path below another root.
    pub fn apply(&self, path: &[u8]) -> Option<Name> {
        let rest = path.strip_prefix(&*self.old).filter(|rest| matches!(rest, [] | [b'/', ..]))?;
        Some([&*self.new, rest].concat().into())
    }
}

impl Labels {
    pub fn new() -> Self {
        Self { of_roots: Generations::new(GENERATIONS), roots: Generations::new(GENERATIONS) }
    }

    /// `[NAME]` for the first root that is seen with that name, `[NAME:ID]` for another, and `[root:ID]`
    /// for one with none. `owner` is that of the process that has met it.
    pub fn of(
        &mut self,
        root: u64,
        owner: impl FnOnce() -> Option<Owner>,
    ) -> (Name, Option<Relabelling>) {
        let known = self.of_roots.get(&root).cloned();
        let (label, namesake) = match known.clone() {
            Some(last @ (_, Namesake::Container)) => last,
            known => {
                let offered = self.offer(root, owner());
                known.filter(|known| known.1 >= offered.1).unwrap_or(offered)
            }
        };
        self.of_roots.insert(root, (label.clone(), namesake), 0);
        self.roots.insert(label.clone(), root, 0);
        let old = known.map(|(old, _)| old).filter(|old| *old != label);
        (label.clone(), old.map(|old| Relabelling { old, new: label }))
    }

    fn offer(&mut self, root: u64, owner: Option<Owner>) -> (Name, Namesake) {
        let numbered = |name: &[u8]| -> Name {
            [b"[", name, format!(":{:08x}]", root >> 32).as_bytes()].concat().into()
        };
        let Some(Owner { name, is_unit }) = owner else {
            return (numbered(b"root"), Namesake::Nobody);
        };
        let name = label_of(&name);
        let plain = Name::from([b"[", &*name, b"]"].concat());
        let is_taken = self.roots.get(&plain).is_some_and(|other| *other != root);
        let namesake = if is_unit { Namesake::Unit } else { Namesake::Container };
        (if is_taken { numbered(&name) } else { plain }, namesake)
    }

    pub fn age(&mut self) {
        self.of_roots.age();
        self.roots.age();
    }
}

//! `missing-files`: searching for what is not there.

use std::hash::Hash;

use crate::basics::path;
use crate::findings::activity::{File, ProcessActivity};
use crate::findings::rule::{Evidence, Judge, Rule};
use crate::findings::suspicion::{Suspicion, Variant, is_share};
use crate::store::Map;
use crate::{Errno, Op};

const FLOOR: u64 = 1000;
/// Misses that share neither a name nor a directory this often are no search.
const PATTERN: u64 = 10;

pub(super) const RULE: Rule = Rule {
    judge: |judge, _| {
        let is_unexplained =
            |it: &Suspicion| it.figures.count > judge.syncs.saturating_mul(Judge::ALONG);
        Ok(files(judge.process).filter(is_unexplained).into_iter().collect())
    },
    message: |it @ Evidence { path, calls, share, .. }| {
        let did = match it.variant {
            Variant::ByDirectory => format!("searched {}", it.with_others(path, "other directory")),
            _ => format!("looked for {}", it.with_others(&path::name(path).into(), "other name")),
        };
        format!("{did} in vain {calls} times: {share} of its lookups")
    },
    advice: |it| match it.variant {
        Variant::ByDirectory => {
            "Take the directories that never match off the search path (-I, PATH, LD_LIBRARY_PATH, \
             sys.path), or put those that do first."
        }
        _ => "Give the file's full path, or remember that it is missing instead of looking again.",
    },
    calls: |_| format!("errno={}", Errno::NOENT),
};

fn files(process: &ProcessActivity) -> Option<Suspicion> {
    let overall = &process.overall;
    if overall.misses < FLOOR || !is_share(overall.misses, overall.lookups, 50) {
        return None;
    }
    let mut suspicion = Suspicion::new(process).of(Variant::ByName);
    let (mut names, mut directories) = (Groups::default(), Groups::default());
    for file in process.files().filter(|&file| is_sought(file)) {
        let figures = file.sum(|it| it.misses());
        suspicion.count(file, &figures, |it| it.misses());
        names.add(file.name(), file, figures.count);
        directories.add(file.directory(), file, figures.count);
    }
    let (misses, by_name, by_directory) = (
        suspicion.figures.count,
        names.largest(Suspicion::LISTED),
        directories.largest(Suspicion::LISTED),
    );
    if misses < FLOOR || names.largest(1).max(directories.largest(1)) < PATTERN {
        return None;
    }
    // They are ranked by their misses alone: the slowest lookup is only the first in a cold directory.
    if by_name >= by_directory {
        names
            .0
            .into_values()
            .for_each(|(file, misses)| suspicion.list(file.path(), (None, misses)));
    } else {
        suspicion.variant = Variant::ByDirectory;
        for (file, misses) in directories.0.into_values() {
            suspicion.list(path::dir(&file.path()).into(), (None, misses));
        }
    }
    suspicion.with_share(misses, overall.lookups, 50)
}

/// Whether the process missed the file in the hope of finding it.
fn is_sought(file: File) -> bool {
    // SQLite must look for these before every transaction, and hopes not to find them.
    let is_journal = file.name().ends_with(b"-journal") || file.name().ends_with(b"-wal");
    // Whoever goes on to create the file was making sure that the name is free.
    file.is_named()
        && !is_journal
        && file.any(|it| it.misses())
        && !file.any(|it| it.did(Op::Create))
}

/// Misses by something that they share, each with the first file that had it.
struct Groups<'s, K>(Map<K, (File<'s>, u64)>);

impl<K> Default for Groups<'_, K> {
    fn default() -> Self {
        Self(Map::default())
    }
}

impl<'s, K: Eq + Hash> Groups<'s, K> {
    fn add(&mut self, key: K, file: File<'s>, misses: u64) {
        let (_, sum) = self.0.entry(key).or_insert((file, 0));
        *sum = sum.saturating_add(misses);
    }

    /// The misses of the `groups` largest groups.
    fn largest(&self, groups: usize) -> u64 {
        let mut misses: Vec<_> = self.0.values().map(|&(_, misses)| misses).collect();
        misses.sort_unstable();
        misses.into_iter().rev().take(groups).fold(0, u64::saturating_add)
    }
}

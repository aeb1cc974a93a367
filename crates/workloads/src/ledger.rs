//! Random changes to a tree of files from several threads, with a ledger of where each write went.
//!
//! The ledger comes from a model of the tree, never from the kernel's idea of a path.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Mutex, RwLock};

use fastrand::Rng;

use crate::frame::{Args, Workload, fork, reap};

pub const WORKLOADS: &[Workload] = &[("ledger", ledger)];

const DIRS: usize = 6;

/// `SEED THREADS STEPS`: prints `BYTES PATH` for each path that was written to.
fn ledger(args: &Args) -> io::Result<()> {
    let (seed, steps) = (args.number::<u64>(0), args.number::<u32>(2));
    // Writes run side by side, but not beside a change that would leave their path in doubt.
    let tree = RwLock::new(Tree::plant()?);
    let ledger = Mutex::new(BTreeMap::<PathBuf, usize>::new());
    let work = |mut rng: Rng| {
        for _ in 0..steps {
            if rng.bool() {
                tree.write().unwrap().change(&mut rng)?;
            } else if let Some((path, bytes)) = tree.read().unwrap().write(&mut rng)? {
                *ledger.lock().unwrap().entry(path).or_default() += bytes;
            }
        }
        io::Result::Ok(())
    };
    std::thread::scope(|scope| {
        let start = |n| scope.spawn(move || work(Rng::with_seed(seed << 8 | n)));
        let threads: Vec<_> = (0..args.number::<u64>(1)).map(start).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("no thread panics"))
    })?;
    for (path, bytes) in ledger.into_inner().unwrap() {
        println!("{bytes} {}", path.display());
    }
    Ok(())
}

/// A name in a directory. An open file stays with the entry that it was opened by, which keeps its
/// last place when it is unlinked or replaced.
#[derive(Clone, PartialEq)]
struct Entry {
    parent: usize,
    name: String,
    linked: bool,
}

struct Tree {
    /// The top, then the other directories, then files.
    entries: Vec<Entry>,
    cwd: usize,
    open: Vec<(File, usize)>,
}

impl Tree {
    fn plant() -> io::Result<Self> {
        let top = std::env::current_dir()?.display().to_string();
        let names = [top].into_iter().chain((1..DIRS).map(|n| format!("d{n}")));
        let entries = Vec::from_iter(names.map(|name| Entry { parent: 0, name, linked: true }));
        entries[1..].iter().try_for_each(|dir| fs::create_dir(&dir.name))?;
        Ok(Self { entries, cwd: 0, open: Vec::new() })
    }

    fn path(&self, entry: usize) -> PathBuf {
        match &self.entries[entry] {
            top if entry == 0 => top.name.clone().into(),
            Entry { parent, name, .. } => self.path(*parent).join(name),
        }
    }

    /// How a syscall is told of a place: relative to the working directory where it is below that.
    fn spell(&self, place: &Entry) -> PathBuf {
        let path = self.path(place.parent).join(&place.name);
        path.strip_prefix(self.path(self.cwd)).map_or_else(|_| path.clone(), PathBuf::from)
    }

    /// One of a few places for a file, and the entry that is there now.
    fn place(&self, rng: &mut Rng) -> (Entry, Option<usize>) {
        let name = format!("f{}", rng.u8(..5));
        let place = Entry { parent: rng.usize(..DIRS), name, linked: true };
        let there = self.entries.iter().rposition(|entry| *entry == place);
        (place, there)
    }

    fn add(&mut self, entry: Entry) -> usize {
        self.entries.push(entry);
        self.entries.len() - 1
    }

    fn write(&self, rng: &mut Rng) -> io::Result<Option<(PathBuf, usize)>> {
        let Some((file, entry)) = rng.choice(&self.open) else { return Ok(None) };
        let (mut file, bytes): (&File, _) = (file, &[b'l'; 200][..rng.usize(1..=200)]);
        if rng.u8(..50) == 0 {
            reap(fork(|| file.write_all(bytes))?)?;
        } else {
            file.write_all(bytes)?;
        }
        Ok(Some((self.path(*entry), bytes.len())))
    }

    fn change(&mut self, rng: &mut Rng) -> io::Result<()> {
        let ((old, at_old), (new, at_new)) = (self.place(rng), self.place(rng));
        let (old_name, new_name) = (self.spell(&old), self.spell(&new));
        match (rng.u8(..12), at_old, rng.choice(0..self.open.len())) {
            (0..=2, _, _) if self.open.len() < 16 => {
                let file = File::options().append(true).create(true).open(new_name)?;
                let entry = at_new.unwrap_or_else(|| self.add(new));
                self.open.push((file, entry));
            }
            (3, _, Some(held)) if self.open.len() < 16 => {
                self.open.push((self.open[held].0.try_clone()?, self.open[held].1));
            }
            (0..=5, _, Some(held)) => drop(self.open.swap_remove(held)),
            (6 | 7, Some(entry), _) => {
                // Renaming a file to another of its own links does nothing.
                let inode = |name| fs::metadata(name).map(|file| file.ino()).ok();
                let moves = inode(&old_name) != inode(&new_name);
                fs::rename(&old_name, &new_name)?;
                if moves {
                    at_new.into_iter().for_each(|replaced| self.entries[replaced].linked = false);
                    self.entries[entry] = new;
                }
            }
            (8, Some(_), _) if at_new.is_none() => {
                fs::hard_link(old_name, new_name)?;
                self.add(new);
            }
            (9, Some(entry), _) => {
                fs::remove_file(old_name)?;
                self.entries[entry].linked = false;
            }
            (10, _, _) => {
                self.cwd = new.parent;
                std::env::set_current_dir(self.path(self.cwd))?;
            }
            (11, _, _) => self.move_dir(rng.usize(1..DIRS), new.parent, rng.u8(..9))?,
            _ => {}
        }
        Ok(())
    }

    fn move_dir(&mut self, dir: usize, parent: usize, number: u8) -> io::Result<()> {
        let place = Entry { parent, name: format!("d{number}"), linked: true };
        let into_itself = self.path(parent).starts_with(self.path(dir));
        if !into_itself && !self.entries[..DIRS].contains(&place) {
            fs::rename(self.path(dir), self.spell(&place))?;
            self.entries[dir] = place;
        }
        Ok(())
    }
}

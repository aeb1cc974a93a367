//! Reads the lists of one segment. A list's length is only a claim, so memory is counted as it
//! fills, and what finds no room is folded.

use std::io::BufRead;

use iortop_profile::compact::BoundedBuilder;
use iortop_profile::model::{Builder, InFlight, KeptCalls};
use iortop_profile::{Nanos, PathId, StackId, build};
use serde::Deserialize;

use super::ids::{IdList, Ids};
use super::items::Items;
use super::load::{self, Shared};
use super::v1;
use crate::error::ReadError;
use crate::limits::{self, Room};

type Result<T> = std::result::Result<T, ReadError>;

/// All that follows the head of a segment.
pub(super) fn read(items: &mut Items<'_>, room: Room) -> Result<Builder> {
    let builder = BoundedBuilder::new(room.limit());
    let mut parts = Parts { items, room, builder, shared: Shared::default() };
    let ids = parts.names()?;
    parts.each(|parts, stored| {
        parts.builder.process(parts.shared.process(stored));
        Ok(())
    })?;
    parts.each(|parts, stored| room.require(parts.builder.add(&load::row(stored, &ids)?)))?;
    let calls = build!(KeptCalls {
        latest: parts.calls(Shared::call)?,
        slowest: parts.calls(Shared::call)?,
        in_flight: parts.calls(|shared, v1::InFlight { call, age }| build!(InFlight {
            call: shared.call(call),
            age: Nanos(age),
        }))?,
    });
    let mut builder = parts.builder.finish();
    builder.keep(calls);
    Ok(builder)
}

/// An id of one of the two trees.
trait Node: Copy + Default + PartialEq {
    const WHAT: &str;
    fn index(self) -> usize;
    fn child(self, label: &[u8], builder: &mut BoundedBuilder) -> Self;
    fn any_other(builder: &mut BoundedBuilder) -> Self;
}

impl Node for PathId {
    const WHAT: &str = "path";

    fn index(self) -> usize {
        self.0 as usize
    }

    fn child(self, label: &[u8], builder: &mut BoundedBuilder) -> Self {
        builder.child(self, label)
    }

    fn any_other(builder: &mut BoundedBuilder) -> Self {
        builder.any_other().0
    }
}

impl Node for StackId {
    const WHAT: &str = "stack";

    fn index(self) -> usize {
        self.0 as usize
    }

    fn child(self, label: &[u8], builder: &mut BoundedBuilder) -> Self {
        builder.frame(self, label)
    }

    fn any_other(builder: &mut BoundedBuilder) -> Self {
        builder.any_other().1
    }
}

struct Parts<'a, 'b> {
    items: &'a mut Items<'b>,
    room: Room,
    builder: BoundedBuilder,
    shared: Shared,
}

impl Parts<'_, '_> {
    fn names(&mut self) -> Result<Ids> {
        let mut syscalls_held = 0;
        Ok(Ids {
            paths: self.tree()?,
            stacks: self.tree()?,
            syscalls: self.ids(|parts, v1::Text(name)| {
                syscalls_held += name.len() + 64;
                parts.room.part(4).check(syscalls_held).map(|()| parts.builder.syscall(&name))
            })?,
            mounts: self
                .ids(|parts, stored| Ok(parts.builder.mount(&parts.shared.mount(stored))))?,
            actors: self
                .ids(|parts, stored| Ok(parts.builder.actor(&parts.shared.actor(stored))))?,
        })
    }

    fn tree<Id: Node>(&mut self) -> Result<IdList<Id>> {
        // The depths are by the builder's ids.
        let (mut ids, mut depths) = (IdList::new(self.room), vec![0u16]);
        ids.push(Id::default());
        for _ in 0..self.items.next::<u64>()? {
            let (node, length) = self.items.peek::<v1::Node<'_>>()?;
            let parent = ids.get(node.parent, Id::WHAT)?;
            let depth = depths[parent.index()] + 1;
            if usize::from(depth) > limits::STORED_DEPTH {
                return Err(ReadError::damaged(format!("a {} is too deep", Id::WHAT)));
            }
            let id = match ids.is_full() {
                true => Id::any_other(&mut self.builder),
                false => parent.child(node.label, &mut self.builder),
            };
            depths.resize(depths.len().max(id.index() + 1), depth);
            ids.push(id);
            self.items.0.consume(length);
        }
        Ok(ids)
    }

    fn each<Stored: for<'de> Deserialize<'de>>(
        &mut self,
        mut load: impl FnMut(&mut Self, Stored) -> Result<()>,
    ) -> Result<()> {
        for _ in 0..self.items.next::<u64>()? {
            let stored = self.items.next()?;
            load(self, stored)?;
            self.shared.keep_within(self.room.part(8));
        }
        Ok(())
    }

    fn ids<Stored: for<'de> Deserialize<'de>, Id: Copy + PartialEq>(
        &mut self,
        mut load: impl FnMut(&mut Self, Stored) -> Result<Id>,
    ) -> Result<IdList<Id>> {
        let mut ids = IdList::new(self.room);
        self.each(|parts, stored| {
            ids.push(load(parts, stored)?);
            parts.room.require(!ids.is_full())
        })?;
        Ok(ids)
    }

    /// Single calls are in no total, so those that find no room are left out.
    fn calls<Stored: for<'de> Deserialize<'de>, T>(
        &mut self,
        load: impl Fn(&mut Shared, Stored) -> T,
    ) -> Result<Vec<T>> {
        let (mut calls, before) = (Vec::new(), self.shared.handed_out);
        self.each(|Self { shared, room, .. }, stored| {
            if calls.len() < KeptCalls::LIMIT && shared.handed_out - before < room.part(4).bytes() {
                calls.push(load(shared, stored));
            }
            Ok(())
        })?;
        Ok(calls)
    }
}

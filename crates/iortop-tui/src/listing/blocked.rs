//! Puts calls in flight on their rows.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use iortop_profile::model::{Builder, Call, Figures, Profile, RowKey, Segment, Totals};
use iortop_profile::{Cancelled, Value, build};

use super::{Listing, Pinned};
use crate::engine::Inquiry;

/// More would push every other row out of sight. The Calls view has them all.
const MOST: usize = 32;

/// A profile of this call alone, so that a query names its row just as it will once it has returned.
fn alone(call: &Call, segment: &Segment) -> Profile {
    let mut builder = Builder::default();
    let key = build!(RowKey {
        path: builder.path(&call.path),
        mount: call.mount.as_ref().map(|mount| builder.mount(mount)),
        deleted: call.deleted,
        syscall: builder.syscall(&call.syscall),
        op: call.op,
        actor: builder.actor(&call.actor)
    });
    let row = builder.row(key);
    builder.add(row, &build!(Figures { count: 1 }));
    [Arc::new(builder.seal(segment.source().clone(), segment.span()))].into_iter().collect()
}

impl Listing {
    pub(super) fn pin_blocked(&mut self, inquiry: &Inquiry) -> Result<(), Cancelled> {
        let mut sources = HashSet::new();
        let last = inquiry
            .profile
            .within(inquiry.span)
            .rev()
            .filter(|segment| sources.insert(segment.source().id));
        let mut calls: Vec<_> = last
            .flat_map(|segment| segment.calls().in_flight.iter().map(move |call| (call, segment)))
            .collect();
        calls.retain(|(blocked, segment)| inquiry.filter.keeps(&blocked.call, segment.source()));
        calls.sort_by_key(|(blocked, _)| Reverse(blocked.age));
        for (blocked, segment) in calls {
            inquiry.check()?;
            let Some((mut row, subject)) = self.rows.stand_in(&alone(&blocked.call, segment))
            else {
                continue;
            };
            row.totals = build!(Totals { uncounted: true });
            if self.pinned.len() == MOST
                || self.pinned.iter().any(|pinned| pinned.row.key == row.key)
            {
                continue;
            }
            // A tree keeps its shape, so there the pinned row is one more.
            if let Some(index) = self.rows.position(&row.key).filter(|_| !self.is_tree) {
                row = self.rows.row(index);
                self.lifted.push(index);
            }
            if let Some(process) = &mut row.process {
                let listed = segment
                    .processes()
                    .iter()
                    .find(|it| Some(it.key) == blocked.call.actor.process);
                let life =
                    segment.span().end.since(listed.and_then(|it| it.started).unwrap_or_default());
                let share =
                    (blocked.age.seconds() / life.min(inquiry.scale.elapsed).seconds()).min(1.0);
                process.load.wait = Some(process.load.wait.unwrap_or(0.0).max(share));
            }
            row.blocked = Some((blocked.call.syscall.clone(), blocked.age));
            self.pinned.push(Pinned { row, subject });
        }
        self.lifted.sort_unstable();
        if self.is_tree {
            self.pinned.iter_mut().for_each(|pinned| pinned.row.key.push(Value::Unknown));
        }
        Ok(())
    }
}

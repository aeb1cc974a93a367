//! Puts calls in flight on their rows.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use iortop_profile::model::{Builder, Call, Figures, Profile, RowKey, Segment, Totals};
use iortop_profile::{Value, build};

use super::{Pinned, TableBody};
use crate::data::{Cancellable, Context};

/// More would push every other row out of sight. The Calls view has them all.
const MOST_PINNED: usize = 32;

/// A profile of this call alone, so that a query finds the row that it will have once it returns.
fn alone(call: &Call, segment: &Segment) -> Profile {
    let mut builder = Builder::default();
    let key = build!(RowKey {
        path: builder.path(&call.path),
        mount: call.mount.as_ref().map(|mount| builder.mount(mount)),
        deleted: call.deleted,
        syscall: builder.syscall(&call.syscall),
        op: call.op,
        actor: builder.actor(&call.actor),
        cause: call.cause,
        blocker: call.blocker.as_ref().map(|blocker| builder.blocker(blocker)),
    });
    let row = builder.row(key);
    builder.add(row, &build!(Figures { count: 1 }));
    [Arc::new(builder.seal(segment.source().clone(), segment.span()))].into_iter().collect()
}

impl TableBody {
    pub(super) fn pin_in_flight(&mut self, context: &Context) -> Cancellable<()> {
        let mut sources = HashSet::new();
        // Only the last segment of each source says what is still in flight.
        let newest_first = context.profile.within(context.span).rev();
        let last = newest_first.filter(|segment| sources.insert(segment.source().id));
        let mut calls: Vec<_> = last
            .flat_map(|segment| segment.calls().in_flight.iter().map(move |call| (call, segment)))
            .collect();
        calls.retain(|(waiting, segment)| context.filter.keeps(&waiting.call, segment.source()));
        calls.sort_by_key(|(waiting, _)| Reverse(waiting.age));
        for (waiting, segment) in calls {
            context.check()?;
            let Some((mut row, topic)) = self.rows.row_of_call(&alone(&waiting.call, segment))
            else {
                continue;
            };
            row.totals = build!(Totals { uncounted: true });
            if self.pinned.len() == MOST_PINNED
                || self.pinned.iter().any(|pinned| pinned.row.id == row.id)
            {
                continue;
            }
            // A flat table moves the row up. A tree leaves it in its branch, and pins a second one.
            if let Some(index) = self.rows.position(&row.id).filter(|_| !self.is_tree) {
                row = self.rows.row(index);
                self.moved.push(index);
            }
            // The call has no figures yet, but its age already counts towards the process's WAIT.
            if let Some(process) = &mut row.process {
                let caller = waiting.call.actor.process;
                let listed = segment.processes().iter().find(|it| Some(it.key) == caller);
                let life =
                    segment.span().end.since(listed.and_then(|it| it.started).unwrap_or_default());
                let share =
                    (waiting.age.seconds() / life.min(context.scale.elapsed).seconds()).min(1.0);
                process.shares.wait = Some(process.shares.wait.unwrap_or(0.0).max(share));
            }
            row.in_flight = Some(Box::new(waiting.clone()));
            self.pinned.push(Pinned { row, topic });
        }
        self.moved.sort_unstable();
        // In a tree, a pinned row needs an id that differs from that of the row in the branch.
        if self.is_tree {
            self.pinned.iter_mut().for_each(|pinned| pinned.row.id.push(Value::Unknown));
        }
        Ok(())
    }
}

//! Puts calls in flight on their rows.

use std::sync::Arc;

use iortop_profile::model::{Builder, Call, Figures, Profile, Segment, Totals};
use iortop_profile::{Value, build};

use super::{Pinned, TableBody};
use crate::data::{Cancellable, Context};

/// More would push every other row out of sight. The Calls view has them all.
const MOST_PINNED: usize = 32;

/// A profile of this call alone, so that a query finds the row that it will have once it returns.
fn alone(call: &Call, segment: &Segment) -> Profile {
    let mut builder = Builder::default();
    let row = builder.row_in_flight(call);
    builder.add(row, &build!(Figures { count: 1 }));
    [Arc::new(builder.seal(segment.source().clone(), segment.span()))].into_iter().collect()
}

impl TableBody {
    pub(super) fn pin_in_flight(&mut self, context: &Context) -> Cancellable<()> {
        for (waiting, segment) in context.profile.in_flight(context.span, &context.filter) {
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

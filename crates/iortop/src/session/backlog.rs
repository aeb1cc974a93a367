//! The segments between the capture and the disk. The capture never waits for the disk: while that
//! is slow or hung they pile up here, are folded if they must be, and can be saved elsewhere.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use iortop_profile::model::{Profile, Segment};

use crate::budget::Budget;

#[derive(Debug)]
pub struct Backlog {
    state: Mutex<State>,
    changed: Condvar,
    budget: Budget,
}

#[derive(Debug, Default)]
struct State {
    waiting: Profile,
    /// Those that the writer has taken, in case its disk hangs: all of them while they are few, and
    /// after that only the last batch.
    taken: Profile,
    has_dropped: bool,
    is_closed: bool,
}

/// The capture's end of a [`Backlog`], which it closes when it is dropped.
#[derive(Debug)]
pub struct Producer(pub Arc<Backlog>);

impl Producer {
    pub fn push(&self, segment: Arc<Segment>) {
        let mut state = self.0.state();
        state.waiting.push(segment);
        if state.waiting.segments().len() > 2 {
            state.waiting.fit(self.0.budget.backlog());
        }
        self.0.changed.notify_one();
    }
}

impl Drop for Producer {
    fn drop(&mut self) {
        self.0.state().is_closed = true;
        self.0.changed.notify_one();
    }
}

impl Backlog {
    pub fn new(budget: Budget) -> Self {
        Self { state: Mutex::default(), changed: Condvar::new(), budget }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for more segments, once those before are written. `None` when no more can come.
    pub fn take(&self) -> Option<Profile> {
        let is_idle = |state: &mut State| state.waiting.segments().is_empty() && !state.is_closed;
        let waited = self.changed.wait_while(self.state(), is_idle);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        let next =
            Some(std::mem::take(&mut state.waiting)).filter(|it| !it.segments().is_empty())?;
        if state.has_dropped || state.taken.memory() as u64 > self.budget.backlog_written().0 {
            (state.taken, state.has_dropped) = (Profile::default(), true);
        }
        state.taken.merge(&next);
        Some(next)
    }

    /// Whether the capture has stopped.
    pub fn is_closed(&self) -> bool {
        self.state().is_closed
    }

    /// Records that all is safely stored.
    pub fn clear(&self) {
        self.state().taken = Profile::default();
    }

    /// All that may not be stored, and whether that is the whole recording.
    pub fn unsaved(&self) -> (Profile, bool) {
        let state = self.state();
        let mut unsaved = state.taken.clone();
        unsaved.merge(&state.waiting);
        (unsaved, !state.has_dropped)
    }
}

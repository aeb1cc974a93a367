//! A file spells a name out wherever it is used. In memory, equal ones are shared again.

use std::sync::Arc;

use foldhash::HashSet;
use iortop_profile::{Actor, Name};

use crate::room::Room;

/// The names and actors of one segment.
#[derive(Default)]
pub(super) struct Shared {
    names: HashSet<Name>,
    actors: HashSet<Arc<Actor>>,
    /// About how much memory all that was handed out takes.
    pub handed_out: usize,
    /// How much that was when the sets were last emptied.
    forgotten: usize,
}

impl Shared {
    /// The sets also hold what the builder had no room for. Emptying them only costs some sharing.
    pub fn keep_within(&mut self, room: Room) {
        if self.handed_out - self.forgotten > room.bytes() {
            *self =
                Self { handed_out: self.handed_out, forgotten: self.handed_out, ..Self::default() };
        }
    }

    pub fn name(&mut self, name: Name) -> Name {
        self.handed_out += size_of::<Name>();
        if let Some(known) = self.names.get(&name) {
            return known.clone();
        }
        self.handed_out += name.len() + 4 * size_of::<Name>();
        self.names.insert(name.clone());
        name
    }

    pub fn actor(&mut self, actor: &Actor) -> Arc<Actor> {
        if let Some(known) = self.actors.get(actor) {
            return known.clone();
        }
        self.handed_out += size_of::<Actor>();
        let actor = Arc::new(actor.clone());
        self.actors.insert(actor.clone());
        actor
    }
}

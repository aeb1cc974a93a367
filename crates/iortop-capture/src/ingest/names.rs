//! What the ids in the probe's calls stand for.

use std::sync::Arc;

use iortop_abi::{self as abi, Marks};
use iortop_profile::model::Call;
use iortop_profile::{Bytes, Errno, Name, Nanos, Op, build};

use super::actors::Actors;
use super::paths::Paths;
use super::processes::Processes;
use super::reasons::Reasons;
use super::settings::Settings;

/// The names of the calling functions, outermost first.
pub(super) type Stack = Arc<[Name]>;

/// All that is needed to turn the ids in a call into names.
pub(super) struct Names {
    pub settings: Settings,
    pub paths: Paths,
    pub actors: Actors,
    pub processes: Processes,
    pub reasons: Reasons,
}

impl Names {
    pub fn op(&self, index: abi::CallIndex, marks: abi::Marks) -> Op {
        if marks.has(abi::Marks::CREATED) { Op::Create } else { self.settings.kinds.get(index).op }
    }

    /// One call with all its names, for `trace` and for the few that a segment keeps whole. `None` if it
    /// is out of scope.
    pub fn resolve_call(&mut self, call: &abi::Call, stack: Option<Stack>) -> Option<Call> {
        let op = self.op(call.index, call.marks);
        let (mut own, other) =
            (self.paths.get(call.path).clone(), self.paths.get(call.other).clone());
        let moved = |is_so: bool| Bytes(if is_so { call.moved() } else { 0 });
        let read = moved(op == Op::Read || op == Op::Copy && other.counts);
        let write = moved(op == Op::Write || op == Op::Copy && own.counts);
        let mut other_path = (!other.text.is_empty()).then(|| other.text.clone());
        // A copy to a file outside the scope counts as a read of its source.
        if op == Op::Copy && !own.counts {
            (own, other_path) = (other, None);
        }
        if !own.counts || self.actors.is_outside(call.actor) {
            return None;
        }
        let settings = &self.settings;
        let channel = settings.kinds.get(call.index).channel;
        let has_result =
            settings.abilities.calls && !call.marks.has(Marks::UNTIMED.union(Marks::RESTARTED));
        Some(build!(Call {
            began: settings.clock.timestamp(call.began),
            latency: (!call.marks.has(Marks::UNTIMED))
                .then_some(Nanos(call.ended.saturating_sub(call.began))),
            actor: self.actors.get(call.actor).map(|known| known.actor.clone()).unwrap_or_default(),
            syscall: settings.kinds.get(call.index).name.clone(),
            op,
            path: own.text,
            other_path,
            mount: own.filesystem.map(|filesystem| filesystem.mount.clone()),
            deleted: own.deleted,
            flags: call
                .marks
                .has(Marks::HAS_FLAGS)
                .then(|| settings.architecture.open_flags(call.flags)),
            fd: (call.fd >= 0).then_some(call.fd),
            ret: has_result.then_some(call.ret),
            errno: (call.errno() != 0).then(|| Errno(call.errno())),
            read,
            write,
            stack: stack.unwrap_or_default(),
            cause: self.reasons.cause(call.reason, call.marks, channel),
            blocker: self.reasons.blocker(call.reason),
        }))
    }
}

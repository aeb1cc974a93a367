//! Spells out a single call, for `trace` and for the few that a segment keeps.

use iortop_abi::{self as abi, Marks};
use iortop_profile::model::Call;
use iortop_profile::{Bytes, Errno, Nanos, Op, build};

use super::{Names, Stack};

impl Names {
    /// `None` if it is out of scope.
    pub(super) fn resolve_call(&mut self, call: &abi::Call, stack: Option<Stack>) -> Option<Call> {
        let op = self.op(call.index, call.marks);
        let (mut place, other) =
            (self.paths.get(call.path).clone(), self.paths.get(call.other).clone());
        let moved = |is_so: bool| Bytes(if is_so { call.moved() } else { 0 });
        let read = moved(op == Op::Read || op == Op::Copy && other.counts);
        let write = moved(op == Op::Write || op == Op::Copy && place.counts);
        let mut other_path = (!other.text.is_empty()).then(|| other.text.clone());
        if op == Op::Copy && !place.counts {
            (place, other_path) = (other, None);
        }
        if !place.counts {
            return None;
        }
        let settings = &self.settings;
        let has_result = !call.marks.has(Marks::UNTIMED.union(Marks::RESTARTED));
        Some(build!(Call {
            began: settings.clock.timestamp(call.began),
            latency: (!call.marks.has(Marks::UNTIMED))
                .then_some(Nanos(call.ended.saturating_sub(call.began))),
            actor: self.actors.get(call.actor).map(|who| who.actor.clone()).unwrap_or_default(),
            syscall: settings.kinds.get(call.index).name.clone(),
            op,
            path: place.text,
            other_path,
            mount: place.filesystem.map(|filesystem| filesystem.mount.clone()),
            deleted: place.deleted,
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
        }))
    }
}

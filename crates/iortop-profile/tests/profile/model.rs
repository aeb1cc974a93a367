//! A profile as a plain list of calls, with the slowest and most obvious answer to each question.

use std::collections::BTreeMap;
use std::sync::Arc;

use iortop_profile::model::*;
use iortop_profile::{
    Actor, Bytes, Errno, Name, Nanos, Op, OpenFlags, Pid, ProcessKey, Value, build,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::scene::{EPOCH, Scene};

pub fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Names that collide often, and mean something to a filter, a glob or a terminal.
pub fn name() -> impl Strategy<Value = Vec<u8>> {
    #[rustfmt::skip]
    let parts: Vec<&[u8]> = vec![
        b"a", b"b", b"a", b"b", b".", b"x.c", b" ", b",", b";", b"\"", b"'", b"*", b"?", b"[a]", b"{", b"}",
        b"\\", b"\\x41", b"=", b"-", b"!", b"~", b"\n", b"\xff", "é".as_bytes(), "\u{a0}".as_bytes(),
    ];
    prop::collection::vec(prop::sample::select(parts), 0..3).prop_map(|parts| parts.concat())
}

pub fn path() -> impl Strategy<Value = Vec<u8>> {
    let component = prop_oneof![2 => Just(b"a".to_vec()), 1 => Just(b"b".to_vec()), 2 => name()];
    (prop::collection::vec(component, 1..4), 0..8).prop_map(|(components, rooted)| {
        [if rooted > 0 { &b"/"[..] } else { b"" }, &components.join(&b'/')].concat()
    })
}

prop_compose! {
    pub fn call()(
        path in path(), comm in name(), stack in prop::collection::vec(name(), 0..3),
        pid in 0..4u32, op in prop::sample::select(&[Op::Read, Op::Write, Op::Sync, Op::Stat][..]),
        errno in prop::sample::select(&[None, None, Some(2), Some(5), Some(999)][..]),
        flags in prop::option::of(prop::sample::select(&[0, 1, 0o2001, 0o4010002, 1 << 30][..])),
        latency in (0..40u32, 1..1000u64).prop_map(|(shift, value)| value << shift >> 9),
        bytes in 0..5000u64, second in 0..40u64,
    ) -> Call {
        let actor = Actor {
            process: (pid > 0).then_some(ProcessKey { pid: Pid(pid * 7), born: Nanos(1) }),
            tid: (pid > 0).then_some(Pid(pid * 7 + (bytes % 3) as u32)),
            comm: Some(comm.into()),
            ..Actor::default()
        };
        build!(Call {
            began: EPOCH + Nanos(second * Nanos::SECOND.0),
            latency: Some(Nanos(latency)),
            actor: Arc::new(actor),
            syscall: ["read", "write", "fsync", "statx"][[Op::Read, Op::Write, Op::Sync, Op::Stat].iter().position(|it| *it == op).unwrap()].into(),
            op,
            path: path.into(),
            flags: flags.map(OpenFlags),
            errno: errno.map(Errno),
            read: Bytes(if op == Op::Read { bytes } else { 0 }),
            write: Bytes(if op == Op::Write { bytes } else { 0 }),
            stack: stack.into_iter().map(Name::from).collect() })
    }
}

pub fn calls() -> impl Strategy<Value = Vec<Call>> {
    prop::collection::vec(call(), 1..60)
}

/// Enough that a query has both large groups and small ones, which it sums in different ways.
pub fn many_calls() -> impl Strategy<Value = Vec<Call>> {
    prop::collection::vec(call(), 1..200)
}

pub fn fields() -> impl Strategy<Value = Vec<Field>> {
    prop::sample::subsequence(Field::ALL, 0..4).prop_shuffle()
}

/// A segment for each of 40 seconds.
pub fn profile(calls: &[Call]) -> Profile {
    let mut scene = Scene::lasting(40);
    calls.iter().for_each(|call| scene.call(call));
    scene.profile()
}

pub fn value(call: &Call, field: Field) -> Value {
    let text = |bytes: &[u8]| Value::Text(bytes.into());
    let shown = |it: &dyn ToString| text(it.to_string().as_bytes());
    let number = |pid: Option<Pid>| pid.map_or(Value::Unknown, |pid| Value::Number(pid.0.into()));
    let slash = call.path.iter().rposition(|&byte| byte == b'/');
    let name = &call.path[slash.map_or(0, |at| at + 1)..];
    match field {
        Field::Path => text(&call.path),
        Field::Dir if slash == Some(0) => text(b"/"),
        Field::Dir => text(&call.path[..slash.unwrap_or(0)]),
        Field::Name => text(name),
        Field::Ext => match name.iter().rposition(|&byte| byte == b'.') {
            None | Some(0) => text(b""),
            Some(dot) => text(&name[dot + 1..]),
        },
        Field::Syscall => text(&call.syscall),
        Field::Op => shown(&call.op),
        Field::Comm => text(call.actor.comm.as_ref().unwrap()),
        Field::Pid => number(call.actor.process.map(|process| process.pid)),
        Field::Tid => number(call.actor.tid),
        Field::Host => text(b"db1"),
        Field::Flags => call.flags.map_or(Value::Unknown, |flags| shown(&flags)),
        Field::Errno => call.errno.map_or(text(b""), |errno| shown(&errno)),
        Field::Stack => Value::Frames(call.stack.to_vec()),
        _ => Value::Unknown,
    }
}

pub fn groups<'a>(calls: &'a [Call], fields: &[Field]) -> BTreeMap<Vec<Value>, Vec<&'a Call>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for call in calls {
        groups
            .entry(fields.iter().map(|&field| value(call, field)).collect())
            .or_default()
            .push(call);
    }
    groups
}

#[track_caller]
pub fn assert_sums_up<'a>(totals: &Totals, calls: impl IntoIterator<Item = &'a Call>) {
    let calls: Vec<_> = calls.into_iter().collect();
    let sum = |of: fn(&Call) -> u64| Some(calls.iter().map(|call| of(call)).sum::<u64>());
    assert_eq!(totals.get(Metric::Count), sum(|_| 1));
    assert_eq!(totals.get(Metric::Errors), sum(|call| call.errno.is_some().into()));
    assert_eq!(totals.misses, sum(|call| (call.errno == Some(Errno(2))).into()));
    assert_eq!(totals.get(Metric::Syncs), sum(|call| (call.op == Op::Sync).into()));
    assert_eq!(totals.get(Metric::Time), sum(|call| call.latency.unwrap().0));
    assert_eq!(totals.get(Metric::Read), sum(|call| call.read.0));
    assert_eq!(totals.get(Metric::Bytes), sum(|call| call.read.0 + call.write.0));
    let mut latencies: Vec<_> = calls.iter().map(|call| call.latency.unwrap().0).collect();
    latencies.sort();
    assert_eq!(totals.get(Metric::Max), latencies.last().copied());
    for (metric, percent) in [(Metric::P50, 50), (Metric::P99, 99)] {
        let Some(rank) = (latencies.len() * percent).div_ceil(100).checked_sub(1) else {
            return assert_eq!(totals.get(metric), None);
        };
        let (exact, given) = (latencies[rank], totals.get(metric).unwrap());
        assert!(given.abs_diff(exact) * 100 <= exact * 7, "{metric} is {exact}, not {given}");
    }
}

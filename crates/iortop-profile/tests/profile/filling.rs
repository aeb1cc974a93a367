//! Which growth raises `filling`, and which is only a burst.

use iortop_profile::findings::{Finding, FindingId};
use iortop_profile::model::*;
use iortop_profile::query::Query;
use iortop_profile::{Bytes, Cancel, Growth, Nanos, Op, Pid, build};

use crate::scene::*;

const MIB: i64 = 1 << 20;

/// One second: `app` adds `own` MiB to `path`, and the mount loses `fall`.
#[derive(Clone, Default)]
struct Second {
    path: String,
    own: i64,
    fall: i64,
    read: i64,
    /// What a deleted file gains.
    held: i64,
}

fn adding(own: i64) -> Second {
    Second { path: "/var/log".into(), own, fall: own, ..Second::default() }
}

fn scene(free: &str, length: usize, second: impl Fn(usize) -> Second) -> Scene {
    let mut scene = Scene::lasting(length);
    scene.source.scope = "--pid 100".into();
    for (at, builder) in scene.builders.iter_mut().enumerate() {
        let Second { path, own, fall, read, held } = second(at);
        let mount = build!(Mount { point: "/var".into(), device: Some("vda".into()) });
        let key = build!(RowKey {
            path: builder.path(path.as_bytes()),
            mount: Some(builder.mount(&mount)),
            syscall: builder.syscall(b"write"),
            op: Op::Write,
            actor: builder.actor(&actor("app", 100, 100)),
        });
        let (row, growth) = (builder.row(key), Some(Growth(own * MIB)));
        builder.record(row, &build!(Sample { growth, read: Bytes((read * MIB) as u64) }));
        let mounts = vec![build!(MountSpace {
            point: mount.point.clone(),
            device: "vda".into(),
            free: free.parse().unwrap(),
            growth: Growth(fall * MIB),
            time: Nanos::SECOND,
        })];
        let file = build!(HeldFile {
            path: "/var/gone".into(),
            mount: mount.point,
            growth: Growth(held * MIB),
            holders: vec![(Pid(7), "logger".into())],
        });
        let space = build!(Space { mounts, held: vec![file], held_age: Some(Nanos(0)) });
        builder.set_resources(build!(Resources { space }));
    }
    scene
}

fn filling(profile: &Profile, query: &Query) -> Option<Finding> {
    let findings = profile.findings(query, &Cancel::default()).unwrap();
    findings.into_iter().find(|it| it.id == FindingId::Filling)
}

fn message(scene: Scene) -> Option<String> {
    filling(&scene.profile(), &Query::default()).map(|it| it.message)
}

#[test]
fn a_steady_log_is_named_with_the_time_that_is_left() {
    let profile = scene("3000M", 10, |_| adding(5)).profile();
    let found = filling(&profile, &Query::default()).unwrap();
    let expected = "/var will be full in 10m00s, with 2.9GiB free and 5.0MiB/s taken: \
        app adds 5.0MiB/s to /var/log";
    assert_eq!((&*found.message, &found.pids[..]), (expected, &[Pid(100)][..]));
    assert_eq!(totals(&profile, &found.filter).figures.growth, Some(Growth(50 * MIB)));
    assert_eq!(filling(&profile, &filtered("comm=other")), None);
}

#[test]
fn the_further_away_the_end_is_the_longer_it_must_have_gone_on() {
    let is_raised = |free, length| message(scene(free, length, |_| adding(1))).is_some();
    assert_eq!(
        [is_raised("80G", 20), is_raised("80G", 60), is_raised("90G", 600)],
        [false, true, false]
    );
}

#[test]
fn a_burst_is_not_filling_however_little_is_free() {
    type Burst = (usize, fn(usize) -> Second);
    let bursts: [Burst; 5] = [
        (3, |_| adding(50)),
        (30, |at| adding(if at < 5 { 50 } else { 0 })),
        (20, |at| Second { path: format!("/var/{at}.o"), ..adding(10) }),
        (20, |_| Second { read: 100, ..adding(100) }),
        (120, |_| Second { fall: 0, ..adding(10) }),
    ];
    for (index, (length, second)) in bursts.into_iter().enumerate() {
        assert_eq!(message(scene("100M", length, second)), None, "burst {index}");
    }
}

#[test]
fn new_files_fill_it_too_if_they_keep_coming_and_a_late_start_is_seen() {
    let spool = |at| Second { path: format!("/var/{at}.eml"), ..adding(2) };
    assert!(message(scene("1G", 90, spool)).unwrap().ends_with("the rest goes to 87 other files"));
    assert!(message(scene("1G", 600, |at| adding(if at < 560 { 0 } else { 5 }))).is_some());
}

#[test]
fn a_deleted_file_that_grows_is_named_with_its_holder() {
    let found = message(scene("1G", 10, |_| Second { held: 5, fall: 5, ..adding(0) })).unwrap();
    assert!(found.ends_with("logger adds 5.0MiB/s to /var/gone (deleted)"), "{found}");
}

#[test]
fn what_no_call_explains_is_raised_only_where_the_scope_leaves_nobody_out() {
    let unexplained = || scene("1G", 60, |_| Second { fall: 5, ..adding(0) });
    assert_eq!(message(unexplained()), None);
    let mut everything = unexplained();
    everything.source.scope = "".into();
    assert!(message(everything).unwrap().ends_with("no call that was seen explains it"));
}

#[test]
fn folding_seconds_keeps_the_change_in_free_space() {
    let profile = scene("1G", 200, |at| Second { held: 1, ..adding(at as i64 % 7 - 2) }).profile();
    let space = |it: &Profile| it.space(&Query::default(), &Cancel::default()).unwrap();
    let folded = profile.compact(Bytes(0));
    assert!(folded.segments().len() < 200);
    assert_eq!(space(&folded), space(&profile));
}

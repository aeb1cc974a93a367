//! Each floor, share and exception. Real programs raise the findings in the binary's own tests.

use iortop_profile::findings::*;
use iortop_profile::model::generate::Generator;
use iortop_profile::model::*;
use iortop_profile::query::*;
use iortop_profile::{Bytes, Cancel, FileKind, Name, Nanos, Op, OpenFlags, Pid, build};

use crate::scene::*;

fn findings(profile: &Profile, filter: &str) -> Vec<Finding> {
    profile.findings(&filtered(filter), &Cancel::default()).unwrap()
}

/// The ids, once each finding's filter has been seen to lead to its calls.
fn ids(profile: &Profile) -> String {
    let ids = findings(profile, "").into_iter().map(|finding| {
        assert!(totals(profile, &finding.filter).figures.count >= finding.calls, "{finding:?}");
        finding.id.name()
    });
    ids.collect::<Vec<_>>().join(" ")
}

fn raised(calls: impl IntoIterator<Item = (u64, Call)>) -> String {
    ids(&profile_of(calls))
}

fn raised_as(calls: impl IntoIterator<Item = (u64, Call, Sample)>) -> String {
    let mut scene = Scene::lasting(1);
    calls
        .into_iter()
        .for_each(|(times, call, rest)| scene.repeat_as(times, &call, FileKind::Regular, rest));
    ids(&scene.profile())
}

#[test]
fn an_ordinary_machine_has_none() {
    assert_eq!(findings(&build!(Generator { seconds: 30 }).profile(), ""), []);
}

#[test]
fn small_calls_need_the_floor_the_size_the_share_and_an_order() {
    assert_eq!(raised([(2000, write("/log", 32))]), "small-writes");
    assert_eq!(raised([(2000, read("/in", 1)), (8000, read("/big", 4096))]), "small-reads");
    assert_eq!(raised([(1999, write("/log", 32))]), "");
    assert_eq!(raised([(2000, write("/log", 33))]), "");
    assert_eq!(raised([(2000, read("/in", 1)), (8001, read("/big", 4096))]), "");
    assert_eq!(raised([(2000, read("/followed", 0))]), "");
    assert_eq!(raised_as([(2000, read("/header", 16), Sample::default())]), "");
}

#[test]
fn a_finding_has_its_evidence_cost_processes_and_code() {
    let logging =
        build!(Call { stack: ["main", "log"].map(Name::from).into(), ..write("/a log\n", 5) });
    let profile = profile_of([
        (3000, logging.clone()),
        (2000, by("app", 7, logging)),
        (1000, read("/in", 4096)),
    ]);
    let [finding] = &findings(&profile, "")[..] else { panic!("one finding for both processes") };
    let message =
        "app (2 processes) wrote /a log\\x0a 5 bytes at a time, 5,000 times: 83% of its calls";
    assert_eq!((&*finding.message, finding.cost), (message, Some(Nanos(50_000_000))));
    assert_eq!((&*finding.pids, &*finding.path), (&[Pid(100), Pid(7)][..], &b"/a log\n"[..]));
    assert_eq!(finding.stack, ["main", "log"].map(Name::from));
    assert_eq!(totals(&profile, &finding.filter).figures.count, 5000);
}

#[test]
fn each_process_is_judged_alone_and_the_costliest_comes_first() {
    assert_eq!(raised((0..4).map(|pid| (1000, by("app", pid, write("/log", 1))))), "");
    let slow = by("other", 7, taking("1ms", read("/in", 1)));
    assert_eq!(raised([(9000, write("/log", 1)), (2000, slow)]), "small-reads small-writes");
}

#[test]
fn a_filter_chooses_among_findings_and_raises_none() {
    let profile = profile_of([
        (2000, write("/log", 1)),
        (9000, read("/big", 4096)),
        (2000, by("other", 7, read("/in", 1))),
    ]);
    assert_eq!(
        ["", "comm=other", "op=write"].map(|filter| findings(&profile, filter).len()),
        [1, 1, 0]
    );
}

#[test]
fn proc_and_sys_raise_none() {
    let mut scene = Scene::lasting(1);
    scene.repeat_as(
        2000,
        &write("/dev/pts/0", 1),
        FileKind::NotStorage,
        build!(Sample { sequential: true }),
    );
    scene.repeat(2000, &failing("ENOENT", call(Op::Open, "/proc/9/stat")));
    scene.repeat(2000, &call(Op::Stat, "[web]/sys/block"));
    assert_eq!(ids(&scene.profile()), "");
}

#[test]
fn a_sync_per_write_hides_what_comes_along_with_it() {
    let commits = |times, bytes, latency| {
        let sync = taking(latency, call(Op::Sync, "/db"));
        [(times, write("/db", bytes)), (times, sync), (times, call(Op::Open, "/db"))]
    };
    assert_eq!(raised(commits(2000, 8, "250us")), "sync-per-write");
    assert_eq!(raised(commits(500, 32 << 10, "1ms")), "sync-per-write");
    assert_eq!(raised(commits(499, 4096, "2ms")), "");
    assert_eq!(raised(commits(500, 33 << 10, "1ms")), "");
    // Under half of its life: then it depends on what else its calls take.
    let beside = |latency| {
        commits(500, 4096, "900us").into_iter().chain([(1, taking(latency, read("/data", 1)))])
    };
    assert_eq!((&*raised(beside("60ms")), &*raised(beside("80ms"))), ("sync-per-write", ""));
    assert_eq!(raised([(500, taking("2ms", call(Op::Sync, "/others")))]), "");
    let synchronous =
        build!(Call { flags: Some("O_WRONLY|O_SYNC".parse().unwrap()), ..write("/db", 512) });
    assert_eq!(raised([(500, taking("2ms", synchronous))]), "sync-per-write");
}

#[test]
fn a_servers_one_sync_of_its_log_for_each_transaction_is_no_finding() {
    let server = |log_size: u64, table_calls| {
        let log = build!(Sample { file_size: Bytes(log_size) });
        let sync = taking("1ms", call(Op::Sync, "/wal"));
        raised_as([
            (600, write("/wal", 8192), log),
            (600, sync, log),
            (table_calls, read("/table", 8192), log),
        ])
    };
    assert_eq!(server(16 << 20, 600), "");
    assert_eq!(server(16 << 20, 599), "sync-per-write");
    assert_eq!(server(600 * 8192, 600), "sync-per-write");
}

#[test]
fn missing_files_are_grouped_by_whatever_explains_more() {
    let miss = |path: String| (1, failing("ENOENT", taking("20us", call(Op::Open, &path))));
    let search = |dirs: u64, names: u64| {
        (0..dirs * names).map(move |n| miss(format!("/inc{}/h{}.h", n % dirs, n / dirs)))
    };
    let message = |calls| findings(&profile_of(calls), "").remove(0).message;
    assert_eq!(
        message(search(10, 100)),
        "app searched /inc0 and 9 other directories in vain 1,000 times: 100% of its lookups"
    );
    assert_eq!(
        message(search(1000, 1)),
        "app looked for h0.h in vain 1,000 times: 100% of its lookups"
    );
    let stray = (0..101).map(|dir| miss(format!("/lib{dir}/x86_64")));
    let finding = findings(&profile_of(search(10, 100).chain(stray)), "").remove(0);
    assert_eq!(finding.path, Name::from("/inc0"));
    assert_eq!(raised(search(9, 111)), "");
    assert_eq!(raised(search(10, 100).chain([(1001, call(Op::Stat, "/there"))])), "");
    let created = (0..2000)
        .flat_map(|n| [miss(format!("/new/{n}")), (1, call(Op::Create, &format!("/new/{n}")))]);
    assert_eq!(raised(created), "");
    assert_eq!(raised([(3000, failing("ENOENT", call(Op::Stat, "/app.db-journal")))]), "");
}

#[test]
fn reopening_hides_the_calls_of_each_opening() {
    let open = call(Op::Open, "/conf");
    assert_eq!(
        raised([(3000, open.clone()), (3000, call(Op::Stat, "/conf")), (3000, read("/conf", 9))]),
        "reopen"
    );
    assert_eq!(raised([(999, open.clone())]), "");
    assert_eq!(
        raised((0..3001).map(|n| (1, call(Op::Open, &format!("/{n}")))).chain([(1000, open)])),
        ""
    );
    assert_eq!(raised([(5000, call(Op::Open, "[unnamed]"))]), "");
}

#[test]
fn only_a_stat_by_name_is_a_restat() {
    assert_eq!(raised([(2000, call(Op::Stat, "/conf")), (6000, read("/big", 4096))]), "restat");
    assert_eq!(raised([(2000, call(Op::Stat, "/conf")), (6001, read("/big", 4096))]), "");
    assert_eq!(
        raised([(2000, build!(Call { flags: Some(OpenFlags(0)), ..call(Op::Stat, "/conf") }))]),
        ""
    );
}

#[test]
fn a_finding_costs_a_fiftieth_of_its_processs_life_unless_it_is_about_errors() {
    let stats = |latency| [(2000, taking(latency, call(Op::Stat, "/conf")))];
    assert_eq!((&*raised(stats("10us")), &*raised(stats("9us"))), ("restat", ""));
    assert_eq!(raised([(1, failing("ENOSPC", write("/log", 0)))]), "io-errors");
}

#[test]
fn waiting_for_a_cpu_does_not_make_cheap_calls_costly() {
    let stat = |latency| taking(latency, call(Op::Stat, "/conf"));
    let with_one_wait = |cause| {
        raised([(2000, stat("1us")), (1, build!(Call { cause: Some(cause), ..stat("90ms") }))])
    };
    assert_eq!((&*with_one_wait(Cause::Disk), &*with_one_wait(Cause::Runqueue)), ("restat", ""));
}

#[test]
fn a_reread_is_five_times_what_is_new() {
    let of = |mebibytes: u64| build!(Sample { file_size: Bytes(mebibytes << 20) });
    let (reading, writing) = (taking("1ms", read("/data", 1 << 20)), write("/data", 1 << 20));
    assert_eq!(raised_as([(65, reading.clone(), of(13))]), "reread");
    assert_eq!(raised_as([(65, reading.clone(), of(14))]), "");
    assert_eq!(raised_as([(63, reading.clone(), of(1))]), "");
    assert_eq!(raised_as([(65, reading, of(1)), (65, writing, of(1))]), "");
}

#[test]
fn a_cache_miss_is_scattered_buffered_and_from_disk() {
    let (cold, slow) =
        (build!(Sample { disk_read: Some(Bytes(4096)) }), taking("4ms", read("/db", 4096)));
    assert_eq!(raised_as([(300, slow.clone(), cold)]), "cache-miss");
    assert_eq!(raised_as([(200, slow.clone(), cold)]), "");
    assert_eq!(raised_as([(300, slow.clone(), build!(Sample { sequential: true, ..cold }))]), "");
    assert_eq!(raised_as([(300, slow.clone(), Sample::default()), (1, slow.clone(), cold)]), "");
    assert_eq!(
        raised_as([(300, build!(Call { flags: Some(OpenFlags::DIRECT), ..slow }), cold)]),
        ""
    );
}

#[test]
fn a_slow_tail_is_a_few_calls_with_most_of_the_time() {
    let syncs = |times, latency| (times, taking(latency, call(Op::Sync, "/db")));
    assert_eq!(raised([syncs(196, "1ms"), syncs(4, "300ms")]), "slow-tail");
    assert_eq!(raised([syncs(195, "1ms"), syncs(4, "300ms")]), "");
    assert_eq!(raised([syncs(197, "1ms"), syncs(3, "300ms")]), "");
    assert_eq!(raised([syncs(196, "9ms"), syncs(4, "300ms")]), "");
    assert_eq!(raised([syncs(200, "150ms")]), "");
}

#[test]
fn writes_to_a_deleted_file_count_unless_it_is_scratch() {
    let lost = |flags: &str| {
        (
            256,
            build!(Call {
                deleted: true,
                flags: Some(flags.parse().unwrap()),
                ..write("/f", 4096)
            }),
        )
    };
    let (create, delete) = ((1, call(Op::Create, "/f")), call(Op::Delete, "/f"));
    assert_eq!(raised([lost("O_WRONLY")]), "deleted-file-writes");
    assert_eq!(
        raised([create.clone(), (1, by("rm", 7, delete.clone())), lost("O_RDWR")]),
        "deleted-file-writes"
    );
    assert_eq!(
        raised([create.clone(), (1, write("/f", 9)), (1, delete.clone()), lost("O_WRONLY")]),
        "deleted-file-writes"
    );
    assert_eq!(raised([(257, write("/f", 4096)), lost("O_WRONLY")]), "");
    let writeback = build!(Call { syscall: "writeback".into(), flags: None, ..write("/f", 0) });
    assert_eq!(raised([lost("O_RDWR"), (1, writeback)]), "");
    assert_eq!(raised([lost("O_WRONLY|O_TMPFILE")]), "");
    let scratch = profile_of([create, (1, delete), (256, at(9, lost("O_WRONLY").1))]);
    let late = build!(Query { span: Some(seconds(9, 10)) });
    assert_eq!(scratch.findings(&late, &Cancel::default()), Ok(vec![]));
}

#[test]
fn one_grave_error_is_enough() {
    for errno in ["ENOSPC", "EDQUOT", "EIO", "EMFILE"] {
        assert_eq!(raised([(1, failing(errno, write("/f", 0)))]), "io-errors");
    }
    assert_eq!(
        [99, 100].map(|times| raised([(times, failing("EROFS", call(Op::Open, "/f")))])),
        ["", "io-errors"]
    );
    assert_eq!(raised([(500, failing("EACCES", call(Op::Open, "/f")))]), "");
}

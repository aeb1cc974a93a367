//! What the page says of known workloads.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use super::scrape::{Listening, Page};
use crate::cgroup::Cgroups;
use crate::support::daemon::{report, rows};
use crate::support::{
    Process, Scratch, isolated, mount, needs, on_slow_disk, run, steps, wait_until,
};

/// Stops the daemon, whose scope has been idle since `page`.
#[track_caller]
fn assert_sums_are_those_of_report(page: &Page, listening: Listening, history: &Scratch) {
    listening.daemon.stop();
    let report = report(history);
    let (read, write) = (&[("direction", "read")][..], &[("direction", "write")][..]);
    for (name, labels, column) in [
        ("wait_seconds_total", &[][..], "time_ns"),
        ("host_wait_seconds_total", &[], "time_ns"),
        ("call_duration_seconds_sum", &[], "time_ns"),
        ("blocked_seconds_total", &[], "blocked_ns"),
        ("calls_total", &[], "count"),
        ("bytes_total", read, "read_bytes"),
        ("bytes_total", write, "write_bytes"),
        ("disk_bytes_total", read, "disk_read_bytes"),
        ("disk_bytes_total", write, "disk_write_bytes"),
        ("growth_bytes", &[], "growth_bytes"),
    ] {
        let scale = if column.ends_with("_ns") { 1e9 } else { 1.0 };
        let sum = page.sum(name, labels).map(|sum| (sum * scale).round());
        let reported = report["totals"].get(column).expect(column).as_f64();
        // A series appears only once it has something.
        assert_eq!(sum.or(reported.map(|_| 0.0)), reported, "{name} {labels:?}");
    }
    assert_eq!(page.sum("lost_total", &[]), report["lost"].as_f64());
}

/// Once all that has happened so far is on it. A segment is late by at most one more.
fn settled_page(listening: &Listening, is_begun: impl Fn(&Page) -> bool) -> Page {
    let recorded = |page: &Page| page.sum("recorded_seconds_total", &[]).unwrap();
    let begun = recorded(&listening.page_once("the workload's end is on the page", is_begun));
    listening.page_once("two more seconds have passed", |page| recorded(page) >= begun + 2.0)
}

#[test]
fn the_sums_are_those_of_report_and_what_a_mode_cannot_know_is_absent() {
    needs!(Root, Program("promtool"));
    on_slow_disk(|dir| {
        let cgroups = Cgroups::of(&Scratch::in_memory());
        let histories = [Scratch::in_memory(), Scratch::in_memory()];
        let full = Listening::start(&histories[0], &["--cgroup", &cgroups.name]);
        let waits = Listening::start(&histories[1], &["--cgroup", &cgroups.name, "--waits-only"]);
        let mut holder = Process::paused(steps("open lock; lock; pause").current_dir(dir));
        let syncs = "write 8192; fsync; ".repeat(20);
        let work =
            format!("open f; {syncs} open f RDONLY; read 500; fail write 1; open lock; lock");
        let work = format!("{}; {work}", cgroups.enter("db.service"));
        let worker = Process::spawn(steps(&work).current_dir(dir));

        let own = [("container", "db.service"), ("mount", dir.to_str().unwrap())];
        let of = |op| [own[0], own[1], ("op", op)];
        let stalled = [own[0], own[1], ("op", "lock"), ("cause", "lock")];
        for daemon in [&full, &waits] {
            daemon.page_once("it stalls", |it| it.sum("calls_in_flight", &stalled) == Some(1.0));
        }
        holder.resume();
        worker.finish().succeeded();
        let has_waited = |page: &Page| page.sum("wait_seconds_total", &stalled) > Some(1.0);
        let pages = [&full, &waits].map(|daemon| settled_page(daemon, has_waited));
        for page in &pages {
            page.assert_promtool_accepts();
            assert_eq!(page.sum("calls_in_flight", &[]), Some(0.0));
            let quick = [own[0], ("op", "lock"), ("le", "1")];
            assert_eq!(page.sum("call_duration_seconds_bucket", &quick), Some(0.0));
            assert_eq!(page.sum("call_duration_seconds_count", &of("lock")), Some(1.0));
            // Each waits for at least one request, which takes a millisecond.
            assert!(page.sum("wait_seconds_total", &of("sync")) >= Some(0.02));
            assert!(page.sum("disk_bytes_total", &own) >= Some(20.0 * 8192.0));
            assert!(page.sum("directory_bytes", &[]) > Some(0.0));
        }
        let [of_all, of_waits] = &pages;
        assert_eq!(of_all.sum("growth_bytes", &own), Some(20.0 * 8192.0));
        assert_eq!(of_all.written(&own), Some(20.0 * 8192.0));
        assert_eq!(of_all.sum("bytes_total", &of("read")), Some(500.0));
        assert_eq!(of_all.sum("calls_total", &of("sync")), Some(20.0));
        assert_eq!(of_all.sum("call_duration_seconds_count", &of("sync")), Some(20.0));
        assert_eq!(of_all.sum("failed_calls_total", &of("write")), Some(1.0));
        for name in [
            "iortop_bytes",
            "iortop_calls_total",
            "iortop_failed",
            "iortop_growth",
            "cause=\"cpu\"",
        ] {
            assert!(of_all.text.contains(name) && !of_waits.text.contains(name), "{name}");
        }
        assert_sums_are_those_of_report(of_all, full, &histories[0]);
        assert_sums_are_those_of_report(of_waits, waits, &histories[1]);
    });
}

#[test]
fn five_thousand_cgroups_stay_within_two_thousand_lines_and_lose_nothing() {
    needs!(Root, Program("promtool"));
    let (dir, history) = (Scratch::new(), Scratch::new());
    let cgroups = Cgroups::of(&dir);
    let listening = Listening::start(&history, &["--cgroup", &cgroups.name]);
    for thousand in 0..5 {
        let unit = |number| cgroups.enter(&format!("u{thousand}-{number}.scope"));
        let work: String = (0..1000).map(|number| unit(number) + "; write 3; fsync; ").collect();
        run(steps(&format!("open f; {work}")).current_dir(&dir));
    }
    let page = settled_page(&listening, |page| page.written(&[]) == Some(15_000.0));
    assert!((1000..=2000).contains(&page.text.lines().count()), "{}", page.text);
    assert!(page.written(&[("container", "[other]")]) > Some(14_000.0));
    assert_eq!(page.sum("calls_total", &[("op", "sync")]), Some(5000.0));
    page.assert_promtool_accepts();
    assert_sums_are_those_of_report(&page, listening, &history);
    assert_eq!(rows(&history, "container,op").with("op", "write").values("container").len(), 5000);
}

#[test]
fn free_space_is_known_with_only_the_waits_too() {
    needs!(Root);
    isolated(|dir| {
        let point = dir.join("small");
        mount("tmpfs", &point, "size=64m");
        let listening = Listening::start(dir.join("history"), &["--waits-only"]);
        let (mut file, mut written) = (File::create(point.join("f")).unwrap(), 0);
        // Of many filesystems, only those that change are sure to be listed.
        let free = wait_until("the mount is on the page", || {
            written += file.write(&[1; 1 << 16]).unwrap() as u32;
            listening.page().sum("mount_free_bytes", &[("mount", point.to_str().unwrap())])
        });
        assert!((f64::from((64 << 20) - written)..f64::from(64 << 20)).contains(&free), "{free}");
    });
}

#[test]
fn hostile_names_stay_inert_and_apart() {
    needs!(Root, Program("promtool"));
    isolated(|dir| {
        let cgroups = Cgroups::of(dir);
        // LXC's cgroups name a container, with the same escapes as the label has.
        let names = [
            (r#"a"}\x201\x0aiortop_lost_total\x209"#, r#"a"} 1\x0aiortop_lost_total 9"#),
            (r"ends\\", r"ends\\"),
            (r"\x1b[2J", r"\x1b[2J"),
            (r"\xff", r"\xff"),
            (r"\xfe", r"\xfe"),
            (r"\\xfe", r"\\xfe"),
            ("[other]", r"\x5bother]"),
        ];
        let deep = dir.join(OsStr::from_bytes(&[b'\n'; 250])).join(OsStr::from_bytes(&[0xff; 250]));
        let mounts = ["a", "b"].map(|end| deep.join(end));
        mounts.iter().for_each(|point| mount("tmpfs", point, ""));
        let listening = Listening::start(dir.join("history"), &["--cgroup", &cgroups.name]);
        for (bytes, (name, _)) in (1..).zip(names) {
            let enter = cgroups.enter(&format!("lxc.payload.{name}"));
            for point in &mounts {
                run(steps(&format!("{enter}; open f; write {bytes}")).current_dir(point));
            }
        }
        let page = listening.page_once("all is written", |page| page.written(&[]) == Some(56.0));
        page.assert_promtool_accepts();
        for (bytes, (_, label)) in (1..).zip(names) {
            assert_eq!(page.written(&[("container", label)]), Some(2.0 * f64::from(bytes)));
        }
        let lines = page.text.lines().filter(|line| line.starts_with("iortop_bytes_total"));
        assert_eq!(lines.count(), names.len() * mounts.len());
        let is_tame = |line: &str| line.len() < 700 && !line.contains(char::is_control);
        assert!(page.text.split('\n').all(is_tame), "{}", page.text);
        assert_eq!(page.sum("lost_total", &[]), Some(0.0));
    });
}

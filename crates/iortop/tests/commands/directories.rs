//! Reading a directory of snapshots, as a daemon leaves it at any moment.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use iortop_profile::Op;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::fixture::{Calls, Fixture, calls, steady, with_history};
use crate::support::{Rows, Scratch};
use crate::{assert_has, attempt, fails, json, output, rows};

/// The calls and the standard error of an export.
fn counted(dir: &Scratch, arguments: &str) -> (u64, String) {
    let ended = attempt(dir, &format!("iortop export {arguments}")).succeeded();
    (Rows::parse(&ended.stdout).count(), ended.stderr)
}

#[test]
fn every_command_that_reads_takes_a_directory() {
    let dir = with_history();
    assert_eq!(rows(&dir, "history").count(), 1380);
    assert_eq!(json(&dir, "iortop report history --format json")["totals"]["count"], 1380);
    output(&dir, "iortop merge history -o all.ior.zst");
    assert_eq!(rows(&dir, "all.ior.zst").count(), 1380);
    assert_eq!(rows(&dir, "all.ior.zst history").count(), 1380);
    let diff = json(&dir, "iortop diff history history/x.ior.zst --format json");
    assert_eq!([&diff["before"]["totals"]["count"], &diff["after"]["totals"]["count"]], [1380, 60]);
    fails(&dir, "iortop history", 1, &["there is no terminal"]);
}

#[test]
fn other_names_and_the_incidents_are_left_out() {
    let dir = with_history();
    dir.dir("history/incidents");
    for name in [".hidden.ior.zst", "notes.txt", "a.ior.zst.old", "incidents/a.ior.zst"] {
        steady(9, 0..5, 1).save(dir.join("history").join(name));
    }
    output(&dir, "mkfifo history/pipe.ior.zst; mkdir history/folder.ior.zst");
    assert_eq!(rows(&dir, "history").count(), 1380);
}

#[test]
fn a_partial_file_in_any_state_gets_no_warning() {
    let dir = Scratch::new();
    steady(1, 0..3, 1).save(dir.join("whole"));
    let whole = fs::read(dir.join("whole")).unwrap();
    let mut counts = Vec::new();
    for length in (0..whole.len()).step_by(whole.len() / 25).chain([whole.len() - 1]) {
        let seen = [0, 4096].map(|zeros| {
            dir.file("history/a.ior.zst.partial", [&whole[..length], &vec![0; zeros]].concat());
            let (count, stderr) = counted(&dir, "history");
            assert_eq!(stderr, "", "at {length} bytes and {zeros} zeros");
            count
        });
        counts.push(seen[0]);
        assert!(seen[1] >= seen[0]);
    }
    counts.dedup();
    assert_eq!(counts, [0, 1, 2, 3]);
}

#[test]
fn a_damaged_file_is_a_warning_that_names_it() {
    let dir = with_history();
    let whole = fs::read(dir.join("history/x.ior.zst")).unwrap();
    // One of these falls in a frame's content, and the other takes the headers of frames.
    for (length, least) in [(1, 1379), (400, 1376)] {
        let mut damaged = whole.clone();
        damaged[whole.len() / 2..][..length].iter_mut().for_each(|byte| *byte ^= 0x55);
        dir.file("history/x.ior.zst", damaged);
        dir.file("history/junk.ior.zst", b"\x89PNG\r\n\x1a\n\0\0");
        let (count, stderr) = counted(&dir, "history");
        assert!((least..=1380).contains(&count), "{count}");
        assert_has(&stderr, &["warning: history/x.ior.zst: it is damaged", "history/junk.ior.zst"]);
    }
    dir.file("only/junk.ior.zst", b"\x89PNG\r\n\x1a\n\0\0");
    fails(&dir, "iortop report only", 1, &["cannot read only/junk.ior.zst"]);
}

#[test]
fn an_export_does_not_replace_a_file_of_its_directory() {
    let dir = with_history();
    fails(&dir, "iortop export history --format csv -o history/x.ior.zst", 2, &["both read and"]);
}

#[test]
fn a_directory_that_is_being_folded_always_has_its_total() {
    let dir = Scratch::new();
    let (history, is_done) = (dir.dir("history"), AtomicBool::new(false));
    // Each round puts the same minute in new files, alternately one and six.
    let store = |round: u64| {
        let length = if round.is_multiple_of(2) { 60 } else { 10 };
        let paths = (0..60).step_by(length as usize).map(|start| {
            let path = history.join(format!("{round}-{start}.ior.zst"));
            steady(1, start..start + length, length / 5).save(history.join(".draft"));
            fs::rename(history.join(".draft"), &path).unwrap();
            path
        });
        paths.collect::<Vec<_>>()
    };
    let mut stored = store(0);
    let counts = std::thread::scope(|scope| {
        scope.spawn(|| {
            for round in (1..).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                let old = std::mem::replace(&mut stored, store(round));
                old.iter().for_each(|path| fs::remove_file(path).unwrap());
                std::thread::sleep(std::time::Duration::from_millis(20));
            }
        });
        let ended = attempt(&dir, "for i in $(seq 20); do iortop export history; done");
        is_done.store(true, Ordering::Relaxed);
        ended
    });
    let counts = Vec::from_iter(Rows::parse(&counts.stdout).iter().map(|row| row.count));
    assert_eq!(counts, [Some(60); 20]);
}

/// Ten seconds of one source, each of which has a call on each of its `files`.
#[derive(Clone, Debug)]
struct Stretch {
    files: u64,
    /// The widths that it is stored in, each in a file of its own. None is a gap.
    widths: Vec<u64>,
    is_gzipped: bool,
}

impl Stretch {
    fn save(&self, dir: &Scratch, source: u64, start: u64) {
        let paths = Vec::from_iter((0..self.files).map(|file| format!("/data/{start}/{file}")));
        for (copy, &width) in self.widths.iter().enumerate() {
            let all: Vec<Calls> =
                paths.iter().map(|it| calls(width, "write", Op::Write, it)).collect();
            let mut fixture = Fixture::new(source.into(), "db1").at(start);
            for _ in 0..10 / width {
                fixture =
                    if width == 1 { fixture.second(&all) } else { fixture.folded(width, &all) };
            }
            // The names are in no order of time.
            let name = format!("{copy}-{}-{source}.ior.zst", start * 7 % 100);
            fixture.save(dir.join(&name));
            if self.is_gzipped && copy == 0 {
                output(dir, &format!("gzip {name}; mv {name}.gz {name}"));
            }
        }
    }
}

fn stretch() -> impl Strategy<Value = Stretch> {
    let widths = prop::collection::vec(prop::sample::select(&[1, 5, 10][..]), 0..3);
    (1..1500u64, widths, prop::bool::weighted(0.2))
        .prop_map(|(files, widths, is_gzipped)| Stretch { files, widths, is_gzipped })
}

proptest! {
    #![proptest_config(Config {
        cases: 8, rng_seed: RngSeed::Fixed(16), failure_persistence: None, max_shrink_iters: 0, ..Config::default()
    })]

    #[test]
    fn a_window_has_the_calls_of_the_segments_in_it_whatever_the_budget_and_the_copies(
        sources in prop::collection::vec(prop::collection::vec(stretch(), 6), 1..3),
        (from, to) in (0..25u64, 35..60u64),
    ) {
        let (dir, mut expected) = (Scratch::new(), 0);
        Fixture::new(9, "db1").second(&[]).at(59).second(&[]).save(dir.join("ends.ior.zst"));
        for (source, stretches) in (1..).zip(&sources) {
            for (start, stretch) in (0..).step_by(10).zip(stretches) {
                stretch.save(&dir, source, start);
                let Some(&width) = stretch.widths.iter().max() else { continue };
                let starts = (start..start + 10).step_by(width as usize);
                let touched = starts.filter(|start| *start < to && start + width > from);
                expected += touched.count() as u64 * width * stretch.files;
            }
        }
        for options in ["--max-memory 1MiB", "", "--step 7s --max-memory 1MiB"] {
            let (count, stderr) = counted(&dir, &format!(". --by comm --from {from} --to {to} {options}"));
            prop_assert_eq!(count, expected, "{}: {}", options, stderr);
        }
    }
}

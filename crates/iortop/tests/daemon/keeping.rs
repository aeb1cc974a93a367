//! What stays in the directory, and what goes.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::Value;

use crate::Writer;
use crate::old::Old;
use crate::support::daemon::{files, rows};
use crate::support::{Process, Scratch, iortop, needs, run, wait_until};

#[test]
fn it_can_be_read_while_it_runs_and_carries_on_after_a_restart() {
    needs!(Root);
    let dir = Scratch::new();
    let (history, mut writer) = (dir.join("made/history"), Writer::new(&dir));
    let daemon = writer.daemon(&history, &[]);
    writer.write();
    writer.await_count(&history, 1);

    let mut second = iortop();
    second.args(["daemon", "--pid", &writer.pid(), "--dir"]).arg(&history);
    let refused = Process::spawn(&mut second).finish();
    assert_eq!(refused.status.code(), Some(1));
    assert!(refused.stderr.contains("another daemon is recording"), "{}", refused.stderr);

    writer.write();
    daemon.stop();
    writer.write();
    let daemon = writer.daemon(&history, &[]);
    writer.write();
    daemon.stop();
    assert_eq!(writer.counted_in(&history), 1011);
    let alone = |file| rows(file, "path").on(&writer.file).written();
    assert_eq!(files(&history).iter().map(alone).sum::<u64>(), 1011);
}

#[test]
fn it_deletes_what_is_too_old_and_only_if_it_is_its_own() {
    needs!(Root);
    let dir = Scratch::new();
    let (history, writer) = (dir.join("history"), Writer::new(&dir));
    let (stale, kept) = (Old::write(&history, 1, 50), Old::write(&history, 2, 2));
    let name = |from: &str, to: &str| stale.files[0].to_str().unwrap().replace(from, to);
    let (link, target) = (name("-1-1.", "-9-9."), dir.file("target", "not the daemon's"));
    symlink(&target, &link).unwrap();
    let others =
        [name(".ior", "-copy.ior"), name(".zst", ".zst.bak"), name("-1-1.ior.zst", ".txt")];
    others.iter().for_each(|other| _ = fs::copy(&stale.files[0], other).unwrap());
    let damaged = Old::write(&history, 3, 2).files.remove(1);
    let mut bytes = fs::read(&damaged).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 0xff;
    fs::write(&damaged, &bytes).unwrap();

    let mut daemon = writer.daemon(&history, &["--keep", "2d"]);
    daemon.process.await_stderr("stays as it is");
    let are_gone = || stale.files.iter().chain(&kept.files).all(|file| !file.exists());
    wait_until("they are deleted or folded", || are_gone().then_some(()));
    daemon.stop();

    assert!(others.iter().chain([&link]).all(|other| fs::exists(other).unwrap()));
    assert_eq!(fs::read(&damaged).unwrap(), bytes);
    let is_folded = |file: &&std::path::PathBuf| file.to_str().unwrap().contains("by-10s-00000002");
    let folded =
        files(&history).iter().filter(is_folded).map(|it| rows(it, "op").count()).sum::<u64>();
    assert_eq!(folded, kept.calls);
}

#[test]
fn more_than_fits_is_read_from_summaries_with_the_same_totals() {
    needs!(Root);
    let dir = Scratch::new();
    let (history, writer) = (dir.join("history"), Writer::new(&dir));
    let old = Old::with_rows(&history, 2, 0, 1500);
    let mut daemon = writer.daemon(&history, &["-v"]);
    old.files.iter().for_each(|_| daemon.process.await_stderr("summarised"));
    daemon.stop();

    let read = |memory| {
        let words = ["report", "--format", "json", "--filter", "host=db1", "--max-memory", memory];
        let report: Value = serde_json::from_str(&run(iortop().args(words).arg(&history))).unwrap();
        assert_eq!(report["totals"]["count"], old.calls);
        report["notes"].to_string().contains("the daemon's summaries")
    };
    assert_eq!([read("256MiB"), read("8MiB")], [false, true]);

    // One that is cut short is passed over, and one whose file has gone is deleted.
    let summaries = files(history.join("summaries"));
    fs::File::options().write(true).open(&summaries[0]).unwrap().set_len(1000).unwrap();
    assert!(read("8MiB"));
    fs::remove_file(&old.files[2]).unwrap();
    writer.daemon(&history, &[]).stop();
    assert_eq!(files(history.join("summaries")), summaries[..2]);
}

#[test]
fn a_trigger_that_could_never_match_or_always_would_is_refused() {
    let dir = Scratch::new();
    for (options, cause) in [
        (&["--trigger", " "][..], "would match every call"),
        (&["--trigger", "errors", "--waits-only"], "which --waits-only does not see"),
        (&["--trigger", "latency>fast"], "not a duration"),
        (&["--max-disk", "100"], "at least 1MiB"),
        (&["--keep", "0"], "at least 1s"),
    ] {
        let mut command = iortop();
        command
            .args(["daemon", "--dir"])
            .arg(dir.join("history"))
            .args(options)
            .args(["--", "true"]);
        let refused = Process::spawn(&mut command).finish();
        assert_eq!(refused.status.code(), Some(2), "{options:?}");
        assert!(refused.stderr.contains(cause), "{}", refused.stderr);
    }
    assert!(!dir.join("history").exists());
}

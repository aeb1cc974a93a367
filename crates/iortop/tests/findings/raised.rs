//! For each finding, a program that raises it and a corrected twin that does not.

use crate::support::{
    Scratch, isolated, mount, needs, on_slow_disk, shell, steps, take_precedence, workload,
};
use crate::{assert_quiet, findings, the_finding};

/// A directory in memory. A finding must cost a share of its process's life, which waiting for a CPU would stretch.
fn unhindered() -> Scratch {
    take_precedence();
    Scratch::new()
}

/// Runs a habit both ways, and returns the message that the bad one earns.
#[track_caller]
fn habit(dir: &Scratch, name: &str, id: &str, file: &str) -> String {
    assert_quiet(dir, &workload(&format!("habit-{name} good")), 100);
    let recording = dir.record(&[], &workload(&format!("habit-{name} bad")));
    the_finding(&recording, id, dir, file)["message"].as_str().unwrap().into()
}

#[test]
fn dd_raises_small_writes_until_it_gets_a_block_size() {
    needs!(Root, Program("dd"));
    let dir = unhindered();
    dir.file("in", [b'x'; 80_000]);
    let recording = dir.record(&[], &shell("exec dd if=in of=out ibs=64k obs=16"));
    let finding = the_finding(&recording, "small-writes", &dir, "out");
    assert!(finding["message"].as_str().unwrap().contains("16 bytes at a time, 5,000 times"));
    assert_eq!(finding["comm"], "dd");
    assert_quiet(&dir, &shell("exec dd if=in of=out bs=64k"), 4);
}

#[test]
fn a_shells_read_loop_raises_small_reads_and_awk_does_not() {
    needs!(Root, Program("dash"), Program("awk"));
    let dir = unhindered();
    dir.file("in", "a line of text\n".repeat(500));
    let recording = dir.record(&[], &shell("exec dash -c 'while read line; do :; done <in'"));
    the_finding(&recording, "small-reads", &dir, "in");
    assert_quiet(&dir, &shell("exec awk '{}' in"), 4);
}

#[test]
fn a_sync_after_every_write_is_raised_and_one_at_the_end_is_not() {
    needs!(Root);
    on_slow_disk(|dir| {
        let recording = dir.record(&[], &workload("write-sync f 1000 100"));
        the_finding(&recording, "sync-per-write", dir, "f");
        assert_quiet(dir, &steps(&format!("open f; {} fsync", "write 100;".repeat(1000))), 1000);
    });
}

#[test]
fn gcc_with_forty_include_directories_raises_missing_files() {
    needs!(Root, Program("gcc"));
    let dir = unhindered();
    let includes = (0..60).map(|header| {
        dir.file(format!("right/h{header}.h"), format!("int h{header};"));
        format!("#include <h{header}.h>\n")
    });
    dir.file("main.c", includes.collect::<String>());
    let wrong: String =
        (0..40).map(|n| format!(" -I{}", dir.dir(format!("wrong{n}")).display())).collect();
    let found = findings(&dir.record(&[], &shell(&format!("gcc -c main.c {wrong} -Iright"))));
    assert!(
        found.len() == 1 && found[0]["id"] == "missing-files" && found[0]["comm"] == "cc1",
        "{found:#?}"
    );
    assert!(
        found[0]["path"].as_str().unwrap().starts_with(dir.join("wrong").to_str().unwrap()),
        "{found:#?}"
    );
    assert_quiet(&dir, &shell(&format!("gcc -c main.c -Iright {wrong}")), 200);
}

#[test]
fn opening_a_log_for_each_line_raises_reopen() {
    needs!(Root);
    assert!(habit(&unhindered(), "reopen", "reopen", "log").contains("1,501 times"));
}

#[test]
fn checking_a_file_for_each_line_raises_restat() {
    needs!(Root);
    let dir = unhindered();
    dir.file("config", "");
    assert!(habit(&dir, "restat", "restat", "config").contains("2,500 times"));
}

#[test]
fn reading_a_file_ten_times_raises_reread() {
    needs!(Root);
    let dir = unhindered();
    dir.file("data", vec![b'd'; 8 << 20]);
    assert!(habit(&dir, "reread", "reread", "data").contains("10 times over, 80MiB"));
}

#[test]
fn scattered_reads_of_a_cold_file_raise_cache_miss() {
    needs!(Root);
    on_slow_disk(|dir| {
        dir.file("data", vec![b'd'; 32 << 20]);
        habit(dir, "scatter", "cache-miss", "data");
    });
}

#[test]
fn a_lock_that_is_sometimes_held_for_long_raises_slow_tail() {
    needs!(Root);
    let dir = unhindered();
    assert_quiet(&dir, &workload("habit-contend good"), 100);
    let recording = dir.record(&[], &workload("habit-contend bad"));
    assert_eq!(recording.finding_ids(), ["lock-wait", "slow-tail"]);
    assert_eq!(
        recording.finding("slow-tail", &["lock calls"])["path"].as_str(),
        dir.join("lock").to_str()
    );
}

#[test]
fn a_log_that_is_removed_is_raised_and_one_that_is_emptied_is_not() {
    needs!(Root, Program("dd"));
    let dir = unhindered();
    let logging = |rotate| {
        shell(&format!("exec >>log; echo begun; {rotate} log; dd if=/dev/zero bs=4k count=512"))
    };
    let finding = the_finding(&dir.record(&[], &logging("rm")), "deleted-file-writes", &dir, "log");
    assert!(finding["message"].as_str().unwrap().contains("2.0MiB"));
    assert_quiet(&dir, &logging("truncate -s 0"), 512);
}

#[test]
fn scratch_files_are_meant_to_be_deleted() {
    needs!(Root);
    let writes = "write 4096;".repeat(512);
    for open in ["open f WRONLY|CREATE; unlink f", "open . WRONLY|TMPFILE", "memfd scratch"] {
        assert_quiet(&unhindered(), &steps(&format!("{open}; {writes}")), 512);
    }
}

#[test]
fn leaking_descriptors_raises_io_errors() {
    needs!(Root);
    let dir = unhindered();
    dir.file("config", "");
    assert!(habit(&dir, "leak", "io-errors", "config").contains("EMFILE"));
}

#[test]
fn a_full_disk_raises_io_errors() {
    needs!(Root, Program("dd"));
    isolated(|dir| {
        mount("tmpfs", dir.join("small"), "size=64k");
        let fill =
            |blocks| shell(&format!("dd if=/dev/zero of=small/f bs=4k count={blocks} || true"));
        let finding = the_finding(&dir.record(&[], &fill(17)), "io-errors", dir, "small/f");
        assert!(finding["message"].as_str().unwrap().contains("ENOSPC"));
        assert_quiet(dir, &fill(16), 16);
    });
}

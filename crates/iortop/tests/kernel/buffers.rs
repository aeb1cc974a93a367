//! A call's disk bytes are its own file's, wherever its buffer lies.

use std::fs;

use crate::cgroup::Cgroups;
use crate::common::{MIB, assert_within, overlay, prepare};
use crate::device::moved_by;
use crate::support::{Rows, Scratch, device_of, isolated, needs, shell};

const SIZE: u64 = 4 * MIB;

/// Asserts a file's disk bytes, in whole files. A filesystem's own records may come on top.
#[track_caller]
fn assert_moved(rows: &Rows, dir: &Scratch, name: &str, expected: [u64; 2]) {
    let file = rows.on(dir.join(name));
    let found = [file.only().disk_read_bytes, file.only().disk_write_bytes];
    let is_near =
        |way: usize| found[way].is_some_and(|it| it.abs_diff(expected[way] * SIZE) < SIZE / 20);
    assert!(is_near(0) && is_near(1), "{name}: {found:?}, not {expected:?} times {SIZE}");
}

#[test]
fn a_buffer_in_a_mapped_file_has_its_disk_bytes_on_that_file() {
    needs!(Root);
    isolated(|dir| {
        overlay(dir, "o");
        let ways = [("direct", "."), ("buffered", "."), ("buffered", "o")];
        let script = |each: &str| {
            String::from_iter(ways.map(|(how, at)| format!("(cd {at}; how={how}; {each}); ")))
        };
        let cold = "for f in source from into; do $W fill $how-$f 4; $W evict $how-$f; done";
        prepare(dir, &script(cold));
        let work = "$W write-from-map $how-source $how-to $how
                    $W read-into-map $how-into $how-from $how";
        let rows = dir.record(&[], &shell(&format!("set -e; {}", script(work)))).by("path");
        for (how, at) in ways {
            let files = [("source", [1, 0]), ("to", [0, 1]), ("from", [1, 0]), ("into", [1, 1])];
            for (file, expected) in files {
                let name = format!("{at}/{how}-{file}");
                assert_moved(&rows, dir, name.trim_start_matches("./"), expected);
            }
        }
    });
}

#[test]
fn a_direct_write_from_a_mapped_file_is_not_that_files_writeback() {
    needs!(Root);
    let dir = Scratch::new();
    let script =
        "$W fill source 4; $W steps 'open source; fsync'; $W write-from-map source to direct";
    let rows = dir.record(&[], &shell(script)).by("path");
    assert_moved(&rows, &dir, "source", [0, 1]);
    assert_moved(&rows, &dir, "to", [0, 1]);
}

#[test]
#[ignore = "turns swap on: `cargo xtask vm` runs it"]
fn a_buffer_that_is_swapped_in_is_no_read_of_the_file() {
    needs!(Guest);
    let swapped = || {
        let counts = fs::read_to_string("/proc/vmstat").unwrap();
        ["pswpin ", "pswpout "].map(|name| {
            let pages = counts.lines().find_map(|line| line.strip_prefix(name));
            pages.unwrap().parse::<u64>().unwrap() * 4096
        })
    };
    let dir = Scratch::under("/mnt/ext4");
    let cgroup = Cgroups::of(&dir);
    cgroup.limit("memory.max", "8M");
    prepare(&dir, "$W fill swap 32; chmod 600 swap; mkswap swap; sync -f .; swapon swap");
    let before = swapped();
    let (recording, [_, written]) = moved_by(&[&device_of(&dir).0], || {
        dir.record(&[], &shell(&cgroup.around("$W write-from-memory f 16")))
    });
    let after = swapped();
    let [swapped_in, swapped_out] = [0, 1].map(|way| after[way] - before[way]);
    prepare(&dir, "swapoff swap");

    assert!(swapped_in > 4 * MIB, "only {swapped_in} bytes were swapped in");
    let file = recording.by("path").on(dir.join("f"));
    assert!(file.only().disk_read_bytes.is_some_and(|read| read < MIB / 4));
    // Short of memory, the kernel writes some pages twice.
    assert_within(file.only().disk_write_bytes, &(16 * MIB..=written - swapped_out));
}

//! Each syscall that touches a file, in each ABI.

use std::collections::BTreeMap;

use crate::common::{assert_same, record_from_pause};
use crate::support::{Rows, isolated, mount, needs, workload};

/// Each row below `dir`, as `NAME SYSCALL OP ERRNO` and its calls, bytes read and bytes written.
fn table(rows: &Rows, dir: &std::path::Path) -> BTreeMap<String, [u64; 3]> {
    let rows = rows.below(dir).filter(|row| row.text("syscall") != "writeback");
    let entries = rows.iter().map(|row| {
        let name = row.text("path").replace(&format!("{}/", dir.display()), "");
        let errno = Some(row.text("errno")).filter(|errno| !errno.is_empty());
        let key = [name, row.text("syscall"), row.text("op"), errno.unwrap_or("-".into())];
        (key.join(" "), [row.count, row.read_bytes, row.write_bytes].map(Option::unwrap_or_default))
    });
    entries.collect()
}

fn each_call_has_its_row(abi: &str) {
    isolated(|dir| {
        // In memory, so that `syncfs` does not wait for the rest of the machine.
        let dir = dir.join("memory");
        mount("tmpfs", &dir, "");
        let recording = record_from_pause(&dir, &[], workload(&format!("every-syscall {abi}")));
        let mut expected = BTreeMap::new();
        for line in recording.stdout.lines() {
            let [name, syscall, op, errno, read, written] = Vec::from_iter(line.split(' '))[..]
            else {
                panic!("the workload printed {line:?}");
            };
            let (read, written) = (read.parse().unwrap(), written.parse().unwrap());
            expected.insert(format!("{name} {syscall} {op} {errno}"), [1, read, written]);
            if op == "copy" && written > 0 {
                expected.insert(format!("{name}.other {syscall} copy -"), [0, written, 0]);
            } else if op == "rename" {
                expected.insert(format!("{name}.other {syscall} create -"), [0; 3]);
            }
        }
        assert!(expected.len() > 60);
        // The kernel may have dropped pages of the workload itself.
        let rows =
            recording.by("path,syscall,op,errno").filter(|row| row.text("syscall") != "fault");
        assert_same(&table(&rows, &dir), &expected);
        assert_eq!(rows.count(), recording.stdout.lines().count() as u64);
        assert_eq!(rows.sum(|row| row.syncs), rows.with("op", "sync").count());
    });
}

#[test]
fn each_syscall_has_its_file_name_and_operation() {
    needs!(Root);
    each_call_has_its_row("native");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn each_32_bit_syscall_has_the_row_of_its_twin() {
    needs!(Root);
    each_call_has_its_row("x86");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_32_bit_program_gives_the_same_rows_as_its_64_bit_twin() {
    needs!(Root);
    let dir = crate::support::Scratch::new();
    crate::common::prepare(&dir, "mkdir 32 64; $W unpack twin32; $W unpack twin64");
    let script = crate::support::shell("cd 32 && ../twin32 && cd ../64 && ../twin64");
    let rows = dir.record(&[], &script).by("path,syscall,op,errno,comm,flags,cmdline");
    let expected = BTreeMap::from([
        ("f open create -".to_owned(), [1, 0, 0]),
        ("f write write -".to_owned(), [1, 0, 11]),
        ("f fsync sync -".to_owned(), [1, 0, 0]),
        ("f lseek other -".to_owned(), [1, 0, 0]),
        ("f read read -".to_owned(), [1, 7, 0]),
        ("f close close -".to_owned(), [1, 0, 0]),
        ("missing open open ENOENT".to_owned(), [1, 0, 0]),
    ]);
    let flags = ["32", "64"].map(|bits| {
        let twin = rows.with("comm", format!("twin{bits}")).below(dir.join(bits));
        assert_same(&table(&twin, &dir.join(bits)), &expected);
        assert_eq!(twin.values("cmdline"), [format!("../twin{bits}")]);
        twin.values("flags")
    });
    assert_eq!(flags[0], flags[1]);
}

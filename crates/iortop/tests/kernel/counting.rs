//! Calls and bytes.

use crate::support::{Scratch, needs, workload};

#[test]
fn bytes_are_those_moved_not_those_asked_for() {
    needs!(Root);
    let dir = Scratch::new();
    let file = dir.file("f", [0; 10]);
    let recording = dir.record(&[], &workload("pread f 1 131072"));
    let reads = recording.by("path,syscall").on(&file).with("syscall", "pread64");
    assert_eq!((reads.count(), reads.read()), (1, 10));
}

//! What only a machine with many CPUs shows. `cargo xtask vm --full` boots one with 64.

use crate::device::assert_agrees;
use crate::support::{Scratch, needs, shell};

#[test]
#[ignore = "needs 64 CPUs: `cargo xtask vm --full` runs it"]
fn a_thousand_files_dirtied_on_64_cpus_all_have_an_owner() {
    needs!(Guest);
    assert!(rustix::thread::sched_getaffinity(None).unwrap().count() >= 64);
    let dir = Scratch::under("/mnt/ext4");
    let script = shell("$W dirty-on-each-cpu 1000; sync");
    let rows = dir.record(&["--max-memory", "64MiB"], &script).by("path").below(&dir);
    assert_eq!(rows.written(), 1000 * 4096);
    assert_agrees("ext4, 1,000 files", "writes", Some(rows.disk_written()), 1000 * 4096, 0);
}

//! What a row says of its file and of its caller.

use crate::cgroup::Cgroups;
use crate::common::{NOBODY, record_from_pause};
use crate::support::{Scratch, needs, shell, steps, workloads_path};

#[test]
fn a_row_describes_its_file() {
    needs!(Root);
    let dir = Scratch::new();
    let script =
        "mkdir d; open d/app.tar.gz WRONLY|CREATE|APPEND; write 1; setfl DSYNC|NONBLOCK; write 2;
                  open d/.profile RDWR|CREATE|SYNC; write 4; fail open d/app.tar.gz/f; fail rmdir d;
                  open d/.profile RDONLY; fail write 8";
    let rows = dir.record(&[], &steps(script)).by("path,dir,name,ext,flags,errno,op").below(&dir);
    let of = |bytes, field| rows.filter(|row| row.write_bytes == Some(bytes)).only().text(field);
    assert_eq!(of(1, "dir"), dir.join("d").to_str().unwrap());
    assert_eq!([of(1, "name"), of(1, "ext"), of(4, "ext")], ["app.tar.gz", "gz", ""]);
    // `F_SETFL` drops O_APPEND here, and cannot add O_DSYNC.
    let flags = [1, 2, 4].map(|bytes| of(bytes, "flags"));
    assert_eq!(flags, ["O_WRONLY|O_APPEND", "O_WRONLY|O_NONBLOCK", "O_RDWR|O_SYNC"]);

    let failed = rows.filter(|row| row.errors != Some(0));
    let failures =
        failed.iter().map(|row| ["errno", "op", "name"].map(|field| row.text(field)).join(" "));
    let mut failures: Vec<_> = failures.collect();
    failures.sort();
    assert_eq!(failures, ["EBADF write .profile", "ENOTDIR open f", "ENOTEMPTY delete d"]);
    assert_eq!(rows.with("errno", "").errors(), 0);
}

#[test]
fn a_row_describes_its_caller_at_the_time_of_the_call() {
    needs!(Root);
    let dir = Scratch::new();
    let cgroups = Cgroups::of(&dir);
    let script = format!(
        "open f; pause; tid; {}; write 1; name renamed; write 2; {}; write 4;
         thread; tid; name helper; write 8; user {NOBODY}; write 16; fork; tid; write 32",
        cgroups.enter("a"),
        cgroups.enter("b/c"),
    );
    let recording = record_from_pause(&dir, &[], steps(&script));
    let [main, helper, child] = Vec::from_iter(recording.stdout.lines())[..] else { panic!() };
    let rows =
        recording.by("path,comm,thread,pid,tid,ppid,user,cgroup,host,cmdline").on(dir.join("f"));
    let who = |bytes| {
        let row = rows.filter(|row| row.write_bytes == Some(bytes));
        let fields = ["comm", "thread", "pid", "tid", "ppid", "user", "cgroup"];
        fields.map(|field| row.only().text(field)).join(" ").replace(&cgroups.name, "")
    };
    let test = std::process::id();
    assert_eq!(who(1), format!("workloads workloads {main} {main} {test} root /a"));
    assert_eq!(who(2), format!("renamed renamed {main} {main} {test} root /a"));
    assert_eq!(who(4), format!("renamed renamed {main} {main} {test} root /b/c"));
    assert_eq!(who(8), format!("renamed helper {main} {helper} {test} root /b/c"));
    assert_eq!(who(16), format!("renamed helper {main} {helper} {test} nobody /b/c"));
    assert_eq!(who(32), format!("helper helper {child} {child} {main} nobody /b/c"));
    assert_eq!(rows.values("host"), [rustix::system::uname().nodename().to_str().unwrap()]);
    let cmdlines = rows.values("cmdline");
    let start = format!("{} steps open f; pause; tid;", workloads_path().display());
    assert!(cmdlines.len() == 1 && cmdlines[0].starts_with(&start), "{cmdlines:?}");
}

#[test]
fn a_command_line_is_cut_at_256_bytes() {
    needs!(Root);
    let dir = Scratch::new();
    let tail = format!("write f 1 1 {}", "x".repeat(400));
    let rows = dir.record(&[], &shell(&format!("$W {tail}; true"))).by("path,cmdline");
    let whole = format!("{} {tail}", workloads_path().display());
    assert_eq!(rows.on(dir.join("f")).values("cmdline"), [&whole[..256]]);
}

#[test]
fn no_cmdline_keeps_arguments_out_of_the_snapshot() {
    needs!(Root);
    let dir = Scratch::new();
    let recording = dir.record(&["--no-cmdline"], &shell("$W write f 1 1 hunter2; true"));
    assert_eq!(recording.by("path,cmdline").on(dir.join("f")).values("cmdline"), [""]);
    let snapshot = zstd::decode_all(std::fs::File::open(&recording.file).unwrap()).unwrap();
    let holds = |text: &[u8]| snapshot.windows(text.len()).any(|window| window == text);
    assert!(holds(b"workloads") && !holds(b"hunter2"));
}

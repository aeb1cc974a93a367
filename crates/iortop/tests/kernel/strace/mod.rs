//! iortop and strace watch the same real programs at once, and must agree exactly.

mod log;

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use crate::common::assert_same;
use crate::support::{Scratch, needs};

/// The log cannot follow a change of directory, so all of this stays in one.
const SCRIPT: &str = "
    set -e
    git init --quiet --template=
    git add .
    git -c user.name=test -c user.email=test -c maintenance.auto=false commit --quiet -m first
    git mv src/f1.c src/moved.c
    git status --short >status
    tar --create --file all.tar src .git
    tar --extract --file all.tar --transform 's,^src,copy,' src
    sqlite3 db 'create table t(x); insert into t select randomblob(900) from generate_series(1, 300);
                delete from t where rowid % 2; vacuum; pragma journal_mode=wal; insert into t values (1)'
    gcc -c -I nowhere -I src src/f2.c
";

/// These take a descriptor or a name, and iortop's manual says that it leaves them out.
const LEFT_OUT: &[&str] =
    &["chdir", "fchdir", "getcwd", "dup", "dup2", "dup3", "pipe", "pipe2", "poll", "ppoll"];

#[test]
fn calls_and_bytes_for_each_path_and_syscall_equal_those_of_strace() {
    needs!(
        Root,
        Program("strace"),
        Program("git"),
        Program("tar"),
        Program("sqlite3"),
        Program("gcc")
    );
    let (dir, logs) = (Scratch::new(), Scratch::new());
    for n in 0..12 {
        let source = format!("#include \"common.h\"\nint f{n}(void) {{ return N; }}\n");
        dir.file(format!("src/f{n}.c"), source + &"// padding\n".repeat(n * 400));
    }
    dir.file("src/common.h", "#define N 1\n");
    std::os::unix::fs::symlink("common.h", dir.join("src/link.h")).unwrap();
    let mut strace = Command::new("strace");
    strace.args(log::OPTIONS).arg("-o").arg(logs.join("log")).args(["/bin/sh", "-c", SCRIPT]);
    strace.env("HOME", dir.as_os_str()).env("GIT_CONFIG_NOSYSTEM", "1").env("LD_LIBRARY_PATH", "");
    // `--all`, because the log does not say which paths are storage.
    let recording = dir.record(&["--all"], &strace);

    let compared = |path: &str, syscall: &str| {
        // The first `execve` begins as strace and ends as the shell. strace sees no faults.
        path.starts_with('/')
            && syscall != "fault"
            && !LEFT_OUT.contains(&syscall)
            && (path, syscall) != ("/bin/sh", "execve")
    };
    let mut expected = BTreeMap::<_, [u64; 4]>::new();
    for file in fs::read_dir(&logs).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        let lines =
            text.lines().filter(|line| !LEFT_OUT.contains(&line.split('(').next().unwrap()));
        for call in lines.filter_map(|line| log::parse(line, dir.to_str().unwrap())) {
            if compared(&call.path, &call.syscall) {
                let sums = expected.entry((call.path, call.syscall)).or_default();
                add(sums, [1, call.failed.into(), call.read, call.written]);
            }
        }
    }
    let mut found = BTreeMap::<_, [u64; 4]>::new();
    for row in recording.by("path,syscall,comm").iter() {
        let (path, syscall) = (row.text("path"), row.text("syscall"));
        if row.text("comm") != "strace" && row.count > Some(0) && compared(&path, &syscall) {
            let figures = [row.count, row.errors, row.read_bytes, row.write_bytes];
            add(found.entry((path, syscall)).or_default(), figures.map(Option::unwrap_or_default));
        }
    }
    assert!(expected.len() > 500, "strace saw only {}", expected.len());
    assert_same(&found, &expected);
}

fn add(sums: &mut [u64; 4], figures: [u64; 4]) {
    sums.iter_mut().zip(figures).for_each(|(sum, figure)| *sum += figure);
}

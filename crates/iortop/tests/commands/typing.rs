//! Command lines as people type them: with what `pidof` leaves, with iotop's flags, with odd bytes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::fixture::with_shop;
use crate::support::{Process, Scratch, needs};
use crate::{
    assert_has, assert_inert, attempt, fails, json, listing, output, rows, script, service,
};

#[test]
fn ids_may_be_listed_as_pidof_and_pgrep_print_them() {
    needs!(Root);
    let dir = Scratch::new();
    let services = ["1", "2", "3"].map(|name| service(&dir, name));
    let [a, b, c] = services.each_ref().map(Process::pid);
    for (typed, flag) in [
        (format!("-p {a} {b} {c}"), "--pid"),
        (format!("--pid='{a} {b}' -p{c}"), "--pid"),
        (format!("-p '{a}\n{b}\n{c}'"), "--pid"),
        (format!("--tid {a},{b} {c}"), "--tid"),
    ] {
        output(&dir, &format!("iortop record {typed} -d 1ms -o a"));
        let report = json(&dir, "iortop report a --format json");
        assert_eq!(report["sources"][0]["scope"], format!("{flag} {a},{b},{c}"), "{typed}");
    }
    for typed in ["-p", "record -p '' -- true", "trace -p -- true"] {
        fails(&dir, &format!("iortop {typed}"), 2, &["no process has that name", "--comm"]);
    }
}

#[test]
fn the_flags_of_iotop_point_to_the_right_command() {
    let dir = Scratch::new();
    for (typed, tip) in [
        ("-b", "iortop trace"),
        ("-b -n 3", "iortop trace"),
        ("record --batch -- true", "iortop trace"),
        ("-n 3", "iortop record -d"),
        ("-d 5", "iortop record -d"),
        ("-aoP", "the key 2"),
        ("-oPa", "the key 2"),
        ("-ao", "the key 2"),
        ("-o -P", "the key 2"),
        ("-P", "the key 2"),
        ("-x", "unexpected argument '-x'"),
    ] {
        let ended = attempt(&dir, &format!("iortop {typed}"));
        assert_eq!(ended.status.code(), Some(2), "{typed}\n{}", ended.stderr);
        assert_has(&ended.stderr, &[tip]);
        assert!(!ended.stderr.contains("-- -"), "{}", ended.stderr);
    }
    assert_eq!(listing(&dir), [""; 0]);
}

#[test]
fn an_ending_that_promises_another_format_gets_a_warning() {
    needs!(Root);
    let dir = with_shop();
    for (line, remedy) in [
        ("record -o x.svg -- true", "iortop export FILE.ior.zst -o x.svg"),
        ("record -o x.txt -- true", "iortop report"),
        ("merge shop.ior.zst -o x.csv", "iortop export"),
        ("trace -o x.ior.zst -- true", "iortop record"),
        ("diff shop.ior.zst shop.ior.zst -o x.html", "FILE.svg"),
        ("--replay shop.ior.zst -o x.html", "iortop export"),
    ] {
        assert_has(
            &attempt(&dir, &format!("iortop {line}")).stderr,
            &["whatever its ending", remedy],
        );
    }
    for line in ["merge shop.ior.zst -o y.ior.zst", "diff shop.ior.zst shop.ior.zst -o y.txt"] {
        assert_eq!(attempt(&dir, &format!("iortop {line}")).succeeded().stderr, "");
    }
}

#[test]
fn escape_sequences_in_arguments_are_inert_in_every_error() {
    let dir = with_shop();
    for line in [
        "$E",
        "--$E",
        "$E.ior.zst",
        "record $E -- true",
        "record -d $E -- true",
        "record -p $E -- true",
        "record --name $E -- true",
        "record --color $E -- true",
        "record --max-memory $E -- true",
        "record --stacks=$E -- true",
        "record -o $E/a -- true",
        "record -o /dev/null -- $E",
        "trace --format $E -- true",
        "trace --filter bytes=$E -- true",
        "trace --filter name~$E -- true",
        "report $E",
        "report shop.ior.zst --by $E",
        "report shop.ior.zst --from $E",
        "report shop.ior.zst --fail-on $E",
        "export shop.ior.zst -o a.$E",
        "export shop.ior.zst --template $E",
        "completions $E",
        "help $E",
    ] {
        let mut command = script(&dir, &format!("set -f; iortop {line}"));
        let ended = Process::spawn(command.env("E", "x\x1b]0;t\x07\x1b[2J\r\u{9b}")).finish();
        assert!(matches!(ended.status.code(), Some(1 | 2)), "{line}: {ended:?}");
        assert_has(&ended.stderr, &[r"x\x1b"]);
        assert_inert(&ended.stderr);

        // clap strips escape sequences from what it writes to a pipe, unless it is told to colour.
        command.env("E", OsStr::from_bytes(b"x\x1b]0;t\x07\xff")).env("CLICOLOR_FORCE", "1");
        assert_inert(&Process::spawn(&mut command).finish().stderr);
    }
}

#[test]
fn a_filter_takes_a_long_name_as_comm_does() {
    needs!(Root);
    let dir = Scratch::new();
    let name = "backup-scheduler-daemon";
    output(
        &dir,
        &format!("ln -s $W {name}; iortop record -o a --comm {name} -- ./{name} write f 3 100"),
    );
    assert_eq!(rows(&dir, &format!("a --filter comm={name}")).on(dir.join("f")).written(), 300);
}

//! Names that try to be more than text, on their way from the kernel to each output.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::support::{Scratch, needs, workload};

/// A file's name, and how text shows it.
const NAMES: [(&[u8], &str); 9] = [
    (b"latin\xff", r"latin\xff"),
    (b"two\nlines", r"two\x0alines"),
    (b"clear\x1b[2J", r"clear\x1b[2J"),
    (b"semi;colon 12", "semi;colon 12"),
    (b"<script>alert(1)", "<script>alert(1)"),
    (b"=1+2", "=1+2"),
    (br"back\xff", r"back\\xff"),
    (b"\"quoted\",comma", "\"quoted\",comma"),
    ("漢字🦀".as_bytes(), "漢字🦀"),
];

#[test]
fn hostile_names_are_escaped_and_inert_in_every_output() {
    needs!(Root);
    let dir = Scratch::new();
    let names = NAMES.map(|(name, _)| OsStr::from_bytes(name));
    let recording =
        dir.record(&["--path", dir.to_str().unwrap()], workload("write-each").args(names));
    let export = |format| {
        recording.ask(&["export", "--format", format, "--by", "name", "--metric", "write"])
    };

    let (rows, folded, csv) = (recording.by("path"), export("folded"), export("csv"));
    for (bytes, (_, shown)) in (1..).zip(NAMES) {
        assert_eq!(rows.on(dir.join(shown)).written(), bytes, "{shown}");
    }
    assert_eq!(folded.lines().count(), NAMES.len());
    assert!(folded.contains(r"semi\x3bcolon") && !folded.contains(';'), "{folded}");
    assert_eq!(csv.lines().count(), 1 + NAMES.len());
    assert!(csv.contains("'=1+2") && csv.contains(r#""""quoted"",comma""#), "{csv}");

    let pages = ["svg", "html"].map(export);
    for page in &pages {
        assert!(page.contains("alert(1)") && !page.contains("<script>alert"));
    }
    let texts = [recording.ask(&["report"]), recording.ask(&["report", "--touched"])];
    assert!(NAMES.iter().all(|(_, shown)| texts[1].contains(shown)), "{}", texts[1]);
    for output in texts.iter().chain(&pages).chain([&folded, &csv, &recording.stderr]) {
        // The tests' reader turns a byte that is not UTF-8 into U+FFFD.
        assert!(!output.contains(['\x1b', '\u{fffd}']) && !output.contains("two\nlines"));
    }
}

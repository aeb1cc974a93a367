//! Files that are read: missing, empty, cut, foreign, piped and large.

use std::fs;

use crate::fixture::{crowd, with_shop};
use crate::{INERT, assert_has, attempt, fails, listing, output, rows};

const READERS: [&str; 5] = [
    "iortop report FILE",
    "iortop export FILE -o out.csv",
    "iortop merge shop.ior.zst FILE -o out.ior.zst",
    "iortop diff shop.ior.zst FILE",
    "iortop --replay FILE",
];

#[test]
fn a_bad_file_gets_one_message_from_every_command_that_reads() {
    let dir = with_shop();
    dir.file("empty", "");
    dir.file("stump", &fs::read(dir.join("shop.ior.zst")).unwrap()[..9]);
    dir.file("picture", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01");
    dir.file("letter", "Dear colleague,\nthe disk is slow.\n");
    dir.dir("folder");
    let before = listing(&dir);
    for name in ["missing", "empty", "stump", "picture", "letter", "folder"] {
        for reader in READERS {
            let ended = attempt(&dir, &reader.replace("FILE", name));
            assert_eq!(ended.status.code(), Some(1), "{reader} on {name}: {}", ended.stderr);
            let [cause, remedy] = ended.stderr.lines().collect::<Vec<_>>()[..] else {
                panic!("{reader} on {name}: {}", ended.stderr)
            };
            assert!(cause.starts_with(&format!("iortop: cannot read {name}: ")), "{cause}");
            assert!(remedy.starts_with("  try: "), "{remedy}");
            assert_eq!(ended.stdout, "");
        }
    }
    assert_eq!(listing(&dir), before);
}

#[test]
fn a_cut_snapshot_opens_with_a_warning_and_merge_mends_it() {
    let dir = with_shop();
    let whole = fs::read(dir.join("shop.ior.zst")).unwrap();
    dir.file("cut", &whole[..whole.len() - 1]);
    let ended = attempt(&dir, "iortop merge cut -o mended").succeeded();
    assert_has(&ended.stderr, &["iortop: warning: cut: "]);
    assert_eq!(attempt(&dir, "iortop export mended").succeeded().stderr, "");
    assert_eq!(rows(&dir, "mended").count(), 167);
}

#[test]
fn every_command_that_reads_opens_what_damage_has_left() {
    let dir = with_shop();
    let whole = fs::read(dir.join("shop.ior.zst")).unwrap();
    dir.file("joined", [&whole[..whole.len() / 2], &whole].concat());
    for reader in &READERS[..4] {
        let ended = attempt(&dir, &reader.replace("FILE", "joined")).succeeded();
        assert_has(&ended.stderr, &["iortop: warning: joined: it is damaged at byte "]);
    }
    assert_eq!(rows(&dir, "joined").count(), 167);
}

#[test]
fn a_dash_is_standard_input() {
    let dir = with_shop();
    let expected = output(&dir, "iortop export shop.ior.zst");
    assert_eq!(output(&dir, "cat shop.ior.zst | iortop export -"), expected);
    assert_eq!(output(&dir, "iortop merge - -o - < shop.ior.zst | iortop export -"), expected);
    fails(&dir, "iortop report - < /dev/null", 1, &["cannot read standard input"]);
}

#[test]
fn a_file_is_known_by_its_content() {
    let dir = with_shop();
    output(&dir, "mv shop.ior.zst shop.txt; printf 'main;work 7\\n' | gzip > stacks.ior.zst");
    assert_eq!(rows(&dir, "shop.txt").count(), 167);
    assert_eq!(output(&dir, "iortop export stacks.ior.zst --format folded"), "main;work 7\n");
}

#[test]
fn the_name_of_a_missing_file_is_shown_inert() {
    fails("/", r#"iortop report "$(printf 'a\377\n\033[2J;\\b')""#, 1, &[INERT]);
}

#[test]
fn a_small_max_memory_folds_files_and_keeps_their_total() {
    let dir = with_shop();
    crowd(20_000).save(dir.join("crowd"));
    let folded = rows(&dir, "crowd --max-memory 1MiB");
    assert_eq!((folded.count(), folded.written()), (20_000, 60_000));
    assert!(folded.on("/data/[other]").count() > 0);
    assert_has(&output(&dir, "iortop report crowd --max-memory 1MiB"), &["[other]", "folded"]);
}

//! Folded stacks and d3's JSON.

use std::collections::BTreeMap;
use std::sync::Arc;

use iortop_formats::export::{ExportFormat, notes};
use iortop_profile::model::{Builder, Figures, Profile, RowKey};
use iortop_profile::{Name, Span, StackId, build};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use serde_json::json;

use crate::any;
use crate::support::*;

const FOLDED: &str = "\
shopd;/var;/lib;/shop;/orders.db;fsync 300
shopd;/var;/lib;/shop;/orders.db;read 1260
shopd;main;Vec<T, A>::push (inlined);write_[k] 40
";
const D3: &str = "\
shopd (4100);main 100
shopd (4100);main;vfs_fsync 300
shopd (4100);main;vfs_read 1200
";
const SAMPLES: [(&str, &str); 4] = [
    ("plain.folded", FOLDED),
    ("as-typed.folded", FOLDED),
    ("perf-self.json", D3),
    ("d3-inclusive.json", D3),
];

#[test]
fn the_samples_read_the_same_however_they_were_saved() {
    for (name, expected) in SAMPLES {
        let text = String::from_utf8(sample(name)).unwrap();
        let bare = text.trim_start_matches('\u{feff}');
        let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| -> Vec<u8> {
            text.encode_utf16().flat_map(unit).collect()
        };
        let marked = format!("\u{feff}{bare}");
        let forms = [
            text.clone().into_bytes(),
            zstd(text.as_bytes()),
            gzip(text.as_bytes()),
            marked.clone().into(),
            bare.replace('\n', "\r\n").into(),
            bare.replace('\n', "\r").into(),
            format!("\n \n# taken at 14 30\n{bare}\n\n# the end").into(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
            [utf16(&marked, u16::to_le_bytes), b"\n".into()].concat(),
            utf16(bare, u16::to_le_bytes),
            gzip(&utf16(bare, u16::to_be_bytes)),
        ];
        for (form, file) in forms.iter().enumerate() {
            assert_eq!(folded(&open(file)), expected, "{name} in form {form}");
        }
    }
}

#[test]
fn utf16_is_whole_across_the_edges_of_buffers() {
    let line = format!("a{} 1\n", "🦀".repeat(60_000));
    let file: Vec<_> =
        format!("\u{feff}b{line}{line}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(folded(&open(file)) == format!("{line}b{line}"));
}

#[test]
fn half_a_character_of_utf16_is_a_cut() {
    assert_eq!(refusal(b"a\0 \x001\x002"), "line 1: it is cut short");
}

#[test]
fn a_name_that_is_not_utf8_keeps_its_bytes_after_a_byte_order_mark() {
    assert_eq!(folded(&open(b"\xef\xbb\xbfcaf\xe9 1\n")), "caf\\xe9 1\n");
}

#[test]
fn what_a_flame_graph_lacks_is_unknown() {
    let expected = json!({
        "path": null, "pid": null, "count": 1600, "errors": null, "syncs": null, "time_ns": null,
        "gap_ns": null, "read_bytes": null, "write_bytes": null, "disk_read_bytes": null,
        "disk_write_bytes": null, "p50_ns": null, "p99_ns": null, "max_ns": null,
        "disk_read_partial": false, "disk_write_partial": false, "blocked_ns": null,
        "growth_bytes": null,
    });
    assert_eq!(rows(&open(sample("plain.folded")), "path,pid"), [expected]);
}

#[test]
fn two_files_add_up_and_one_given_twice_counts_once() {
    let mut profile = open("a 1\n");
    profile.merge(&open(gzip(b"a 1\n")));
    profile.merge(&open("a 2\n"));
    assert_eq!(folded(&profile), "a 3\n");
}

#[test]
fn two_weights_are_before_and_after() {
    let (after, extras) = try_open(b"a;b 10 4\na;gone 5 0\na;new 0 7\n").unwrap();
    assert_eq!(folded(&after), "a;b 4\na;new 7\n");
    assert_eq!(folded(&extras.before.unwrap()), "a;b 10\na;gone 5\n");
    assert!(notes(&after)[0].contains("two weights"));
}

#[test]
fn a_frame_that_ends_in_a_number_is_no_weight_unless_all_do() {
    let (profile, extras) = try_open(b"a;worker 1 40\na;main 2\n").unwrap();
    assert_eq!(folded(&profile), "a;main 2\na;worker\\x201 40\n");
    assert!(extras.before.is_none());
}

#[test]
fn stacks_that_start_with_a_brace_or_a_bracket_are_no_json() {
    for text in ["{main};App\\\\Http 3\n", "[unknown];read 3\n"] {
        assert_eq!(folded(&open(text)), text);
    }
}

#[test]
fn a_weight_alone_is_that_of_the_empty_stack() {
    assert_eq!(folded(&open(" 12\n  a;b 3\n")), "[no stack] 12\na;b 3\n");
    assert_eq!(folded(&open(" 1 12\na;b 1 3\n")), "[no stack] 12\na;b 3\n");
}

#[test]
fn fractions_are_rounded_with_a_warning_or_refused() {
    let (profile, extras) = try_open(b"a 1000.4\nb 2.5e2\n").unwrap();
    assert_eq!(folded(&profile), "a 1000\nb 250\n");
    assert_eq!(extras.warnings, ["its weights were rounded to whole numbers"]);
    assert!(refusal("a 0.25\nb 0.4\n").starts_with("its weights are fractions"));
}

#[test]
fn a_line_without_a_weight_is_named() {
    assert_eq!(refusal("a 1\r\n\r\na;b\r\n"), r#"line 3: "a;b" is not a weight"#);
    assert_eq!(refusal("a;b 1,200\n"), r#"line 1: "1,200" is not a weight"#);
    assert_eq!(refusal("Title\na;b 1\n"), r#"line 1: "Title" is not a weight"#);
    assert_eq!(refusal("a 1\nb -5\n"), r#"line 2: "-5" is not a weight"#);
    assert_eq!(refusal("a 1\nb \x1b[2J\n"), r#"line 2: "\x1b[2J" is not a weight"#);
}

#[test]
fn a_few_broken_lines_are_left_out_and_named() {
    let good = "a;b 2\n".repeat(100);
    let (profile, extras) =
        try_open(format!("Title\n{good}a;note\n\nend;stat 1\n").as_bytes()).unwrap();
    assert_eq!(folded(&profile), "a;b 200\nend;stat 1\n");
    assert_eq!(extras.warnings, ["lines 1, 102 have no weight, and were left out"]);
    let (_, extras) = try_open(b"a 1 2\nb\nc 3 4\n").unwrap();
    assert_eq!(folded(&extras.before.unwrap()), "a 1\nc 3\n");

    assert_eq!(refusal(good.clone() + &"a;b\n".repeat(12)), r#"line 101: "a;b" is not a weight"#);
    assert_eq!(refusal(good + "a;c 1,200\n"), r#"line 101: "1,200" is not a weight"#);
}

#[test]
fn json_may_have_comments_other_keys_and_any_order() {
    let text = r#"// by hand
        { "children": [ { "c": null, "v": "2", "n": "a//b", "colour": [1, {}] }, /* and * then */
                        { "children": [ { "name": "c", "value": 3.0 } ], "name": "b" } ],
          "name": "root" }"#;
    assert_eq!(folded(&open(text)), "a//b 2\nb;c 3\n");
}

#[test]
fn a_root_that_weighs_more_than_its_children_keeps_the_rest() {
    assert_eq!(folded(&open(r#"{"n":"all","v":9,"c":[{"n":"a","v":4}]}"#)), "a 4\nall 5\n");
}

#[test]
fn json_that_fits_neither_convention_is_refused() {
    let text = r#"{"n":"all","v":9,"c":[{"n":"a","v":1,"c":[{"n":"b","v":5}]}]}"#;
    assert!(refusal(text).contains(r#""a" weighs less"#));
}

#[test]
fn a_mistake_in_json_is_named_with_its_place() {
    let message = refusal("{\"n\":\"all\",\n \"c\":[{\"n\":\"a\",\"v\":-1}]}");
    assert!(message.starts_with("line 2, column "), "{message}");
    assert!(message.ends_with("expected a number that is not negative"), "{message}");
}

#[test]
fn a_cut_import_is_refused() {
    let json = sample("perf-self.json");
    let stacks = sample("plain.folded");
    for file in [json.trim_ascii_end(), &gzip(&stacks), &zstd(&stacks), &zstd(&json)] {
        for cut in 1..file.len() {
            let message = refusal(&file[..cut]);
            assert!(message.ends_with("it is cut short"), "at {cut}: {message}");
        }
    }
}

#[test]
fn a_file_of_another_kind_is_told_what_it_is() {
    let exported = |format| bytes_of(&shop("db1"), &options(format, ""));
    let cases = [
        (Vec::new(), "it is empty"),
        (b" \r\n".into(), "it is empty"),
        (zstd(b""), "it is empty"),
        (b"Dear reader,\nhello\n".into(), "it is text without stacks, not a snapshot"),
        (b"# only a comment\n".into(), "it is text without stacks"),
        (b"\x7fELF\x02\x01\x01\0\0 1\n".into(), "it is binary data"),
        (b"\xfd7zXZ\0".into(), "it is compressed with xz"),
        (exported(ExportFormat::Jsonl), "it is JSON of another shape"),
        (exported(ExportFormat::Csv), "it is text without stacks"),
        (exported(ExportFormat::Parquet), "it is a Parquet file"),
        (exported(ExportFormat::Svg), "it is a page or a picture"),
        (exported(ExportFormat::Html), "it is a page or a picture"),
        (exported(ExportFormat::Pprof), "it is binary data"),
    ];
    for (file, expected) in cases {
        let message = refusal(file);
        assert!(message.starts_with(expected), "{message}, not {expected}");
    }
}

type Stacks = BTreeMap<Vec<Name>, u64>;

fn profile_of(stacks: &Stacks) -> Profile {
    let mut builder = Builder::default();
    for (frames, &count) in stacks {
        let stack = frames.iter().fold(StackId(0), |caller, name| builder.frame(caller, name));
        let row = builder.row(build!(RowKey { stack }));
        builder.add(row, &build!(Figures { count }));
    }
    let source = open("a 1").segments()[0].source().clone();
    [Arc::new(builder.seal(source, Span::default()))].into_iter().collect()
}

fn stacks_of(profile: &Profile) -> Stacks {
    let segment = &profile.segments()[0];
    segment.rows().map(|row| (segment.stack(row.key.stack), row.figures.count)).collect()
}

proptest! {
    #![proptest_config(any::seeded(1000))]

    #[test]
    fn folded_and_d3_exports_read_back_equal_for_any_names(
        stacks in btree_map(vec(any::name(), 1..4), 1..1u64 << 60, 1..4),
    ) {
        let read_back = |format| stacks_of(&open(bytes_of(&profile_of(&stacks), &options(format, ""))));
        prop_assert_eq!(&read_back(ExportFormat::D3), &stacks);
        // A line needs something before its weight.
        let named = |(frames, count): (&Vec<Name>, &u64)| match &frames[..] {
            [only] if only.is_empty() => (vec!["[unnamed]".into()], *count),
            _ => (frames.clone(), *count),
        };
        prop_assert_eq!(read_back(ExportFormat::Folded), stacks.iter().map(named).collect());
    }
}

//! Files at the limits open, and those past them get an error that names the place and the limit.

use iortop_formats::export::ExportFormat;

use crate::support::*;

fn deep_folded(depth: usize) -> String {
    format!("{} 7\n", vec!["f"; depth].join(";"))
}

fn deep_json(depth: usize) -> String {
    let above = r#"{"n":"f","v":0,"c":["#.repeat(depth);
    format!(r#"{above}{{"n":"f","v":7}}{}"#, "]}".repeat(depth))
}

#[test]
fn the_deepest_stack_is_read_saved_and_exported() {
    let profile = open(saved(&open(deep_json(10_000))));
    assert!(folded(&profile) == deep_folded(10_000));
    assert!(folded(&open(deep_folded(10_000))) == deep_folded(10_000));
    for &format in ExportFormat::ALL {
        assert!(!bytes_of(&profile, &options(format, "")).is_empty());
    }
}

#[test]
fn a_deeper_stack_is_refused() {
    let cause = "the stack is deeper than the limit of 10000 frames";
    assert_eq!(refusal(format!("a 1\n{}", deep_folded(10_001))), format!("line 2: {cause}"));
    let message = refusal(deep_json(100_000));
    assert!(message.starts_with("line 1, column 2000") && message.ends_with(cause), "{message}");
}

#[test]
fn a_line_or_a_string_may_have_a_mebibyte() {
    let name = |length| "n".repeat(length);
    let line = format!("{} 1\n", name((1 << 20) - 2));
    assert!(folded(&open(saved(&open(&line)))) == line);
    let longer = format!("a 1\n{} 1\n", name(1 << 20));
    assert_eq!(refusal(longer), "line 2: the line is longer than the limit of 1 MiB");
    let message = refusal(format!(r#"{{"n":"{}","v":1}}"#, name(2 << 20)));
    assert!(message.ends_with("the string is longer than the limit of 1 MiB"), "{message}");
}

#[test]
fn an_item_of_a_snapshot_may_not_claim_more_than_its_limit() {
    let claim = b"IORTOP\0\0\x01\0\0\0\xff\xff\xff\xff\x0f";
    let message = refusal(zstd(&[&claim[..], &vec![b'x'; 3 << 20]].concat()));
    assert_eq!(message, "it is damaged: an item is longer than the limit of 2 MiB");
}

#[test]
fn a_compression_bomb_is_stopped() {
    let megabyte = zstd(format!("#{}\n", "-".repeat(1_000_000)).as_bytes());
    let bomb = [zstd(b"a 1\n"), megabyte.repeat(1000)].concat();
    assert_eq!(refusal(bomb), "it decompresses to over 1000 times its size");
}

#[test]
fn compression_may_be_three_layers_deep() {
    let three = gzip(&zstd(&gzip(b"a 1\n")));
    assert_eq!(folded(&open(&three)), "a 1\n");
    assert_eq!(refusal(zstd(&three)), "it is compressed more than 3 times over");
}

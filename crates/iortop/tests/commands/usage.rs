//! Help, wrong usage, and the commands that describe iortop.

use crate::fixture::with_shop;
use crate::support::{Scratch, needs};
use crate::{assert_has, attempt, fails, listing, output};

const COMMANDS: [&str; 9] =
    ["record", "trace", "report", "export", "merge", "diff", "doctor", "completions", "man"];

#[test]
fn help_lists_every_command_and_each_has_its_own() {
    let help = output("/", "iortop --help");
    assert_has(&help, &COMMANDS);
    assert_has(&help, &["--replay", "--pid", "--filter", "--max-memory", "Examples:"]);
    for command in COMMANDS {
        let help = output("/", &format!("iortop {command} --help"));
        assert_has(&help, &[&format!("Usage: iortop {command}")]);
    }
    assert_eq!(
        output("/", "iortop --version").trim(),
        concat!("iortop ", env!("CARGO_PKG_VERSION"))
    );
}

#[test]
fn wrong_usage_exits_with_2_names_the_mistake_and_makes_no_file() {
    let dir = with_shop();
    for (line, word) in [
        ("recrod", "`iortop record`"),
        ("912", "--pid 912"),
        ("record -d 1 make", "-- make"),
        ("record -d soon", "not a duration"),
        ("record -d 0", "longer than 0"),
        ("record -p nginx", "--comm"),
        ("record -p 0", "from 1 up"),
        ("record -o a --name b", "--name"),
        ("record --name a/b", "-o takes a path"),
        ("record --max-memory 256", "at least 1MiB"),
        ("record --color purple", "auto"),
        ("-p 1 record", "--pid belongs after `record`"),
        ("--replay shop.ior.zst -p 1", "--filter"),
        ("--from 5", "--replay"),
        ("-o -", "standard output"),
        ("report", "<FILE>"),
        ("report shop.ior.zst --by pth", "`path`"),
        ("report shop.ior.zst --metric tiem", "`time`"),
        ("report shop.ior.zst --top 0", "from 1 up"),
        ("report shop.ior.zst --from noon", "14:02"),
        ("report shop.ior.zst --from 2 --to 1", "not later"),
        ("report shop.ior.zst --fail-on reopn", "`reopen`"),
        ("export shop.ior.zst --format xml", "xml"),
        ("export shop.ior.zst -o out.xlsx", "--format"),
        ("export shop.ior.zst --format csv --template page.html", "--format html"),
        ("export shop.ior.zst --format csv -o shop.ior.zst", "both read and written"),
        ("export - -", "twice"),
        ("merge shop.ior.zst", "--output"),
        ("diff - -", "twice"),
        ("trace --format svg", "svg"),
        ("completions dos", "bash"),
    ] {
        fails(&dir, &format!("iortop {line}"), 2, &[word]);
    }
    assert_eq!(listing(&dir), ["shop.ior.zst"]);
}

#[test]
fn a_mistake_in_a_filter_is_pointed_at() {
    let pointer = "\n  op=read cmom=db\n          ^^^^";
    fails("/", "iortop trace --filter 'op=read cmom=db'", 2, &["comm", pointer]);
}

#[test]
fn the_screen_without_a_terminal_names_the_other_commands() {
    let dir = with_shop();
    fails(&dir, "iortop -- touch ran", 1, &["terminal", "record", "report", "trace"]);
    fails(&dir, "iortop --replay shop.ior.zst", 1, &["terminal", "report"]);
    assert_eq!(listing(&dir), ["shop.ior.zst"]);
}

#[test]
fn colour_comes_only_when_asked_for_or_on_a_terminal() {
    needs!(Program("script"));
    let dir = with_shop();
    let coloured = |line: &str| output(&dir, line).contains("\x1b[");
    let on_terminal = |line: &str| format!("TERM=xterm script -qec '{line}' /dev/null");
    assert!(!coloured("iortop report shop.ior.zst"));
    assert!(coloured("iortop report shop.ior.zst --color always"));
    assert!(coloured("iortop --color always report shop.ior.zst"));
    assert!(!coloured("iortop report shop.ior.zst --color always --format json"));
    assert!(coloured(&on_terminal("iortop report shop.ior.zst")));
    assert!(!coloured(&on_terminal("iortop report shop.ior.zst --color never")));
    assert!(!coloured(&on_terminal("NO_COLOR=1 iortop report shop.ior.zst")));
    assert!(!coloured(&on_terminal("iortop --color=never --help")));
}

#[test]
fn binary_output_is_kept_from_a_terminal() {
    needs!(Program("script"));
    let dir = with_shop();
    for line in ["export shop.ior.zst --format pprof", "merge shop.ior.zst -o -", "record -o -"] {
        let ended = attempt(&dir, &format!("script -qec 'iortop {line}' /dev/null"));
        assert_eq!(ended.status.code(), Some(2), "{line}");
        assert_has(&ended.stdout, &["not for a terminal"]);
    }
}

#[test]
fn bash_completes_commands_and_values() {
    needs!(Program("bash"));
    let dir = Scratch::new();
    let complete = r#"source <(iortop completions bash)
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _iortop iortop "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
    dir.file("complete", complete);
    assert_eq!(output(&dir, "bash complete iortop rep"), "report\n");
    assert_eq!(output(&dir, "bash complete iortop export --metric disk"), "disk-read disk-write\n");
    assert_has(&output(&dir, "iortop completions zsh"), &["#compdef iortop", "--output-dir"]);
    assert_has(&output(&dir, "iortop completions fish"), &["complete -c iortop", "output-dir"]);
}

#[test]
fn the_man_page_is_sound_and_covers_every_command() {
    needs!(Program("groff"));
    let page = attempt("/", "iortop man | groff -k -man -Tutf8 -P-cbou -ww -rLL=200n").succeeded();
    assert_eq!(page.stderr, "");
    assert_has(&page.stdout, &["--output-dir", "--fail-on", "--template", "--rate", "--cgroup"]);
    for command in COMMANDS {
        assert_has(&page.stdout, &[&format!("IORTOP {}", command.to_uppercase())]);
    }
}

#[test]
fn doctor_passes_for_root() {
    needs!(Root);
    assert_has(&output("/", "iortop doctor"), &["BTF", "iortop can trace here"]);
}

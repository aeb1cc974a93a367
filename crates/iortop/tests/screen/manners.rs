//! How iortop treats its terminal. These replay a made-up snapshot, so they need no privileges.

#[expect(dead_code, reason = "only its way out of a panic is tested from here")]
#[path = "../../src/screen/terminal.rs"]
mod terminal;

use std::fs::{self, File};
use std::process::Command;
use std::{env, thread};

use iortop_profile::model::generate::Generator;
use rustix::process::Signal;
use vt100::Color;

use crate::support::pty::{ENTER, Pty, RIGHT};
use crate::support::{Process, Scratch, iortop, iortop_path, needs, run, shell};

fn snapshot() -> Scratch {
    let dir = Scratch::new();
    let file = File::create(dir.join("a.ior.zst")).unwrap();
    iortop_formats::snapshot::write_snapshot(file, &Generator::default().profile(), &Vec::new())
        .unwrap();
    dir
}

fn replay(dir: &Scratch) -> Command {
    let mut command = iortop();
    command.args(["--replay", "a.ior.zst"]).current_dir(dir);
    command
}

fn open(command: &Command) -> Pty {
    let mut screen = Pty::spawn(command, 100, 30);
    screen
        .sees("TOP PROCESS")
        .until("it has the alternate screen", vt100::Screen::alternate_screen);
    screen
}

#[test]
fn every_view_survives_one_cell_and_comes_back() {
    let dir = snapshot();
    let mut screen = open(&replay(&dir));
    for (key, text) in [
        ("1", "TOP PROCESS"),
        ("2", "WAIT"),
        ("4", "by time"),
        ("5", "OVER TIME"),
        ("6", "LATEST"),
        ("?", "Ctrl-Z"),
    ] {
        screen
            .press(key)
            .sees(text)
            .resize(1, 1)
            .until("it is one cell", |screen| screen.contents().trim().len() <= 4);
        screen.resize(100, 30).sees(text);
    }
    screen.quit();
}

#[test]
fn the_terminal_is_restored_on_every_signal_and_on_ctrl_c() {
    let dir = snapshot();
    for signal in [Signal::TERM, Signal::HUP, Signal::INT, Signal::QUIT] {
        let mut screen = open(&replay(&dir));
        assert_eq!(screen.signal(signal).exit_code(), 0, "{signal:?}");
        screen.is_restored();
    }
    let mut screen = open(&replay(&dir));
    assert_eq!(screen.press("/half typed\x03").exit_code(), 0);
    screen.is_restored();
}

#[test]
fn ctrl_z_gives_the_shell_its_terminal_and_fg_brings_the_screen_back() {
    needs!(Program("bash"));
    let dir = snapshot();
    // With job control, but no line editor to change the terminal's modes.
    let script = r#"set -m; "$0" --replay a.ior.zst; echo "stopped by $(($? - 128))"; read _; fg"#;
    let mut screen =
        open(Command::new("bash").args(["-c", script]).arg(iortop_path()).current_dir(&dir));
    screen
        .press("3")
        .sees("ERRNOS")
        .press("\x1a")
        .sees(&format!("stopped by {}", libc::SIGTSTP))
        .is_restored();
    screen.press(ENTER).sees("ERRNOS").press("2").sees("WAIT").quit();
}

#[test]
fn a_panic_on_any_thread_restores_the_terminal_and_is_seen() {
    const INNER: &str = "IORTOP_TEST_PANIC";
    if env::var_os(INNER).is_some() {
        let mut terminal = terminal::Terminal::open().unwrap();
        terminal.draw(|frame| frame.render_widget("drawn", frame.area())).unwrap();
        let _ = thread::spawn(|| panic!("on purpose")).join();
        return;
    }
    let mut inner = Command::new(env::current_exe().unwrap());
    inner
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .env(INNER, "1")
        .env("RUST_BACKTRACE", "0");
    let mut screen = Pty::spawn(&inner, 100, 30);
    assert_eq!(screen.exit_code(), 101);
    screen.sees("on purpose").is_restored();
    assert!(String::from_utf8_lossy(&screen.bytes()).contains("drawn"));
}

#[test]
fn without_a_terminal_it_names_the_commands_that_need_none() {
    let dir = snapshot();
    let ended = Process::spawn(&mut replay(&dir)).finish();
    assert_eq!((ended.status.code(), &*ended.stdout), (Some(1), ""));
    assert!(
        ["record", "report", "trace"].iter().all(|command| ended.stderr.contains(command)),
        "{}",
        ended.stderr
    );
}

#[test]
fn a_snapshot_on_standard_input_leaves_the_keys_to_the_terminal() {
    let dir = snapshot();
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"cat a.ior.zst | "$0" --replay -"#]).arg(iortop_path()).current_dir(&dir);
    open(&shell).press(RIGHT).sees("CALLS▼").quit();
}

#[test]
fn colour_follows_the_terminal_no_color_and_the_flag() {
    let dir = snapshot();
    let richest = |command: &Command| {
        let cells = open(command).press("4").sees("by time").sees("▏all").screen();
        let cells = (0..30)
            .flat_map(|row| (0..100).map(move |col| (row, col)))
            .map(|(row, col)| cells.cell(row, col).unwrap());
        let index = |colour| if let Color::Idx(index) = colour { Some(index) } else { None };
        cells.flat_map(|cell| [cell.fgcolor(), cell.bgcolor()]).filter_map(index).max()
    };
    assert!(richest(&replay(&dir)) > Some(15));
    assert!(matches!(richest(replay(&dir).env("TERM", "linux")), Some(..16)));
    assert_eq!(richest(replay(&dir).env("NO_COLOR", "1")), None);
    assert!(richest(replay(&dir).env("NO_COLOR", "1").arg("--color=always")).is_some());
}

#[test]
fn a_terminal_of_16_colours_is_sent_only_their_codes() {
    let dir = snapshot();
    let mut screen = open(replay(&dir).env("TERM", "linux").env("COLORTERM", "truecolor"));
    screen
        .press("4")
        .sees("▏all")
        .press("5")
        .sees("OVER TIME")
        .press("7")
        .press("?")
        .sees("Ctrl-Z");
    let sent = String::from_utf8(screen.bytes()).unwrap();
    assert!(!sent.contains("8;5;") && !sent.contains("8;2;"), "{sent:?}");
    assert!((31..37).any(|colour| sent.contains(&format!("\x1b[{colour};"))), "{sent:?}");
}

#[test]
fn files_named_without_replay_are_replayed() {
    let dir = snapshot();
    fs::copy(dir.join("a.ior.zst"), dir.join("copy")).unwrap();
    for words in ["a.ior.zst", "copy a.ior.zst", "--metric count copy --top 9 a.ior.zst"] {
        open(iortop().args(words.split(' ')).current_dir(&dir)).sees("replay").quit();
    }
}

#[test]
fn s_and_e_write_through_nothing_that_another_user_has_planted() {
    needs!(Root);
    let dir = snapshot();
    let precious = dir.dir("precious");
    let plant =
        "mkdir -m 1777 tmp; mkfifo tmp/fifo.csv; ln -s ../precious tmp/link; chown -h 54321 tmp/*";
    run(shell(plant).current_dir(&dir));
    open(replay(&dir).args(["-o", "tmp/fifo.csv"]))
        .press("s")
        .sees("the FIFO fifo.csv belongs to another user");
    open(replay(&dir).args(["-o", "tmp/link/a"]))
        .press("s")
        .sees("the link link belongs to another user");
    open(&replay(&dir))
        .press("e\x15tmp/link/a.csv\r")
        .sees("the link link belongs to another user");
    open(&replay(&dir)).press("e\x15tmp/fifo.csv\r").sees("exported to tmp/fifo.2.csv").quit();
    assert_eq!(fs::read_dir(precious).unwrap().count(), 0);
}

#[test]
fn the_mouse_switches_views_and_sorts() {
    let dir = snapshot();
    open(&replay(&dir)).click("Processes").click("WAIT").sees("WAIT▼").quit();
}

#[test]
fn e_exports_what_is_on_screen_and_never_replaces_a_file() {
    let dir = snapshot();
    let earlier = dir.file("iortop-syscalls.csv", "mine");
    let mut screen = open(&replay(&dir));
    screen.press("3/op=read\re\r").sees("exported to iortop-syscalls.2.csv");
    screen
        .press("e\x15x.doc\r")
        .sees("names no format")
        .press("\x15x.txt\r")
        .sees("exported to x.txt");
    screen.press("4e\r").sees("exported to iortop-flame.svg");
    screen.press("6").sees("LATEST").press("e\r").sees("exported to iortop-calls.csv").quit();
    let read = |name: &str| fs::read_to_string(dir.join(name)).unwrap();
    assert_eq!(fs::read_to_string(earlier).unwrap(), "mine");
    for name in ["iortop-syscalls.2.csv", "iortop-flame.svg", "iortop-calls.csv"] {
        assert!(read(name).contains("pread64") && !read(name).contains("pwrite64"), "{name}");
    }
    assert!(read("x.txt").contains("filter: op=read"));
}

//! How quickly the screen answers with a million rows loaded, and what it costs when left alone.

#[path = "../tests/support/pty.rs"]
mod pty;

use std::fs::{self, File};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode};
use iortop_profile::Cancel;
use iortop_profile::model::Profile;
use iortop_profile::model::generate::unique_files;
use iortop_tui::Engine;
use iortop_tui::app::{App, Options};
use pty::Pty;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

const AREA: Rect = Rect::new(0, 0, 160, 50);

fn row(what: &str, mut times: Vec<Duration>) {
    times.sort();
    let millis = |time: &Duration| time.as_secs_f64() * 1e3;
    println!(
        "| {what} | {:.1} ms | {:.1} ms |",
        millis(&times[times.len() / 2]),
        millis(&times[times.len() - 1])
    );
}

fn timed(work: impl FnOnce()) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}

fn frames(profile: Profile) {
    let (mut app, mut engine) =
        (App::new(profile, Options::default(), AREA.as_size()), Engine::default());
    let mut times = Vec::new();
    for key in "1t234567".chars() {
        app.handle(&Event::Key(KeyCode::Char(key).into()));
        while let Some(job) = app.job() {
            engine.answer(&job, &Cancel::default(), &mut |answer| app.accept(answer));
        }
        times.extend((0..20).map(|_| timed(|| app.draw(&mut Buffer::empty(AREA)))));
    }
    row("a frame, over all views", times);
}

/// The time on a CPU of all of a process's threads.
fn cpu(pid: u32) -> Duration {
    let nanos = fs::read_dir(format!("/proc/{pid}/task")).unwrap().map(|task| {
        let text = fs::read_to_string(task.unwrap().path().join("schedstat")).unwrap();
        text.split(' ').next().unwrap().parse::<u64>().unwrap()
    });
    Duration::from_nanos(nanos.sum())
}

fn idle(screen: &mut Pty) -> f64 {
    let (before, length) = (cpu(screen.pid()), Duration::from_secs(4));
    thread::sleep(length);
    (cpu(screen.pid()) - before).as_secs_f64() / length.as_secs_f64() * 100.0
}

fn main() {
    let profile = unique_files(1_000_000);
    let dir = tempfile::tempdir().unwrap();
    let snapshot = dir.path().join("million.ior.zst");
    iortop_formats::snapshot::write_snapshot(
        File::create(&snapshot).unwrap(),
        &profile,
        &Vec::new(),
    )
    .unwrap();
    let spawn = |args: &[&str]| {
        let mut iortop = Command::new(env!("CARGO_BIN_EXE_iortop"));
        Pty::spawn(
            iortop.args(args).current_dir(&dir).env("TMPDIR", dir.path()),
            AREA.width,
            AREA.height,
        )
    };
    println!("### The screen, with a million files loaded, at 160×50\n");
    println!("| what | median | worst |\n|---|---|---|");
    frames(profile);

    let began = Instant::now();
    let mut screen = spawn(&["--replay", "million.ior.zst"]);
    screen.sees("row 1 of 1000000");
    row("from start to the first table", vec![began.elapsed()]);
    let mut press = |key: &str, text: &str| timed(|| _ = screen.press(key).sees(text));
    row(
        "a key that moves, until the terminal shows it",
        (2..200).map(|line| press("j", &format!("row {line} of"))).collect(),
    );
    let sorts = ["→", "←"]
        .repeat(3)
        .into_iter()
        .map(|key| if key == "→" { press("l", "CALLS▼") } else { press("h", "TIME▼") });
    row("a new sort, until its rows are there", sorts.collect());
    press("/", "filter:");
    let typed = "name~7.*3.*1";
    let keys = (1..=typed.len())
        .map(|end| press(&typed[end - 1..end], &format!("filter: {}", &typed[..end])));
    row("a key of a filter, while its query runs", keys.collect());
    press("\x15\r", "of 1000000");
    row("the flame graph, until it is drawn", vec![press("4", "▏all")]);

    println!(
        "\nLeft alone, it uses {:.2} % of a core.",
        idle(screen.settle(Duration::from_secs(2)))
    );
    if rustix::process::geteuid().is_root() {
        let mut live = spawn(&["--", "sleep", "60"]);
        println!(
            "A live screen on an idle command uses {:.2} %, capture included.",
            idle(live.sees("live 00:02"))
        );
        live.quit();
    }
}

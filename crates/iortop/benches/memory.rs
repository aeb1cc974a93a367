//! The resident memory of the commands that read, given far more than fits the default budget.

#[path = "common/peak.rs"]
mod peak;
#[path = "../tests/support/pty.rs"]
mod pty;

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use iortop_formats::snapshot::SnapshotWriter;
use iortop_profile::model::generate::Generator;
use iortop_profile::{Bytes, build};
use peak::{MOST, peak, run};
use pty::Pty;

/// Generated snapshots, and what they hold.
#[derive(Default)]
struct Input {
    files: Vec<String>,
    calls: u64,
    /// The memory that their segments would take unfolded.
    whole: Bytes,
}

impl Input {
    fn add(&mut self, dir: &Path, generator: &Generator) {
        let name = format!("{}.ior.zst", generator.host);
        let file = File::create(dir.join(&name)).unwrap();
        let mut snapshot = SnapshotWriter::new(file, &Vec::new()).unwrap();
        for segment in generator.segments() {
            self.calls += segment.rows().map(|row| row.figures.count).sum::<u64>();
            self.whole.0 += segment.memory() as u64;
            snapshot.append(&segment).unwrap();
        }
        snapshot.finish().unwrap();
        self.files.push(name);
    }
}

fn iortop(dir: &Path, line: &str, files: &[String]) -> Command {
    let mut iortop = Command::new(env!("CARGO_BIN_EXE_iortop"));
    iortop.args(line.split(' ')).args(files).current_dir(dir);
    iortop
}

/// Steps through time, and then opens each view on everything.
fn replay(command: &Command) -> Bytes {
    let mut screen = Pty::spawn(command, 160, 50);
    screen.sees("row 1 of");
    for keys in ["[", "[", "{", "]", "\x12", "t", "2", "3", "4", "5", "6", "7"] {
        screen.press(keys).settle(Duration::from_millis(1500));
    }
    let most = peak(screen.pid()).unwrap();
    screen.quit();
    most
}

fn measure(what: &str, generators: impl IntoIterator<Item = Generator>) {
    let (dir, mut input) = (tempfile::tempdir().unwrap(), Input::default());
    let dir = dir.path();
    generators.into_iter().for_each(|generator| input.add(dir, &generator));

    let began = Instant::now();
    let merge = run(&mut iortop(dir, "merge -o merged.ior.zst", &input.files));
    let seconds = began.elapsed().as_secs_f64();
    let merged = ["merged.ior.zst".to_owned()];
    let json = File::create(dir.join("report.json")).unwrap();
    let report = run(iortop(dir, "report --format json", &merged).stdout(json));
    let export = run(&mut iortop(dir, "export -o flame.html", &merged));
    let screen = replay(&iortop(dir, "--replay", &merged));
    let whole = input.whole;
    println!("| {what} | {whole} | {merge} in {seconds:.0} s | {report} | {export} | {screen} |");

    let json: serde_json::Value =
        serde_json::from_slice(&fs::read(dir.join("report.json")).unwrap()).unwrap();
    assert_eq!(json["totals"]["count"], input.calls, "{what}: calls went missing");
    assert!([merge, report, export, screen].iter().all(|peak| *peak <= MOST), "{what}: too much");
}

fn main() {
    println!("### Peak memory on more than fits\n");
    println!("| input | unfolded | `merge` | then `report` | `export` as HTML | `--replay` |");
    println!("|---|--:|--:|--:|--:|--:|");
    let busy = build!(Generator { files: 50_000 });
    let host = |host| {
        build!(Generator { host: format!("db{host}"), seconds: 60, rows: 500, ..busy.clone() })
    };
    measure("a minute of 200 hosts", (0..200).map(host));
    measure("a day of one host", [build!(Generator { seconds: 86_400, rows: 50, ..busy })]);
}

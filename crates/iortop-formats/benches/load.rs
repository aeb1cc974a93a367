//! How long files take to load, and that ten times the data takes at most twelve times as long.

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use iortop_formats::{Export, ExportFormat, export, read, write_snapshot};
use iortop_profile::generate::{Generator, unique_files};
use iortop_profile::{Bytes, Profile};
use rustix::time::{ClockId, clock_gettime};

const ROWS: u64 = 1_000_000;
const ROUNDS: usize = 5;
const MOST_GROWTH: f64 = 12.0;

type Make = fn(u64) -> Vec<u8>;

const FILES: [(&str, Make); 5] = [
    ("snapshot, a thousand rows a second", |rows| {
        let generator =
            Generator { seconds: rows / 1000, rows: 1100, files: 50_000, ..Generator::default() };
        snapshot(&generator.profile())
    }),
    ("snapshot, one second of distinct files", |rows| snapshot(&unique_files(rows))),
    ("folded stacks", |rows| exported(rows, ExportFormat::Folded)),
    ("d3 JSON", |rows| exported(rows, ExportFormat::D3)),
    ("I/O Riot", riot),
];

fn snapshot(profile: &Profile) -> Vec<u8> {
    let mut file = Vec::new();
    write_snapshot(&mut file, profile, &Vec::new()).unwrap();
    file
}

fn exported(rows: u64, format: ExportFormat) -> Vec<u8> {
    let mut file = Vec::new();
    export(&mut file, &unique_files(rows), &Export { format, ..Export::default() }).unwrap();
    file
}

/// The type definitions of a sample, and then a map of `rows` records.
fn riot(rows: u64) -> Vec<u8> {
    let uint = |value: u64| [&[0xfc][..], &(value as u32).to_be_bytes()].concat();
    let mut map = [&[0xff, 0x92, 0][..], &uint(rows)].concat();
    for row in 0..rows {
        let path = format!("/data/dir{:04}/file{row:08}.dat", row / 1000);
        map.extend([1, path.len() as u8]);
        write!(map, "{path}\x01\x07\x01\x02db\x01\x09\x01\x09\x00\x01\x01\x01").unwrap();
        map.extend(uint(row * 7919 % 100_000));
        map.push(0);
    }
    let sample = include_bytes!("../tests/samples/ior-headerless-flat.ior.zst");
    let definitions = &zstd::decode_all(&sample[..]).unwrap()[..0x97];
    zstd::encode_all(&*[definitions, &uint(map.len() as u64), &map].concat(), 3).unwrap()
}

/// Processor time, which other work on the machine disturbs less than the clock's.
fn load(file: &[u8]) -> (Duration, usize) {
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap();
    let (start, mut profile) = (now(), Profile::default());
    read(file, &mut profile, Bytes(1 << 30)).unwrap();
    (now() - start, profile.segments().iter().map(|segment| segment.rows().len()).sum())
}

fn main() -> ExitCode {
    println!("### Loading files\n");
    println!("Processor time, the least of {ROUNDS} rounds.\n");
    println!("| file | rows | size | load | a tenth of the rows | ratio |");
    println!("|---|--:|--:|--:|--:|--:|");
    let mut status = ExitCode::SUCCESS;
    for (name, make) in FILES {
        let (small, large) = (make(ROWS / 10), make(ROWS));
        let rounds: Vec<_> = (0..ROUNDS).map(|_| (load(&small).0, load(&large))).collect();
        let tenth = rounds.iter().map(|round| round.0).min().unwrap();
        let (whole, rows) = rounds.iter().map(|round| round.1).min().unwrap();
        let (size, ratio) = (Bytes(large.len() as u64), whole.div_duration_f64(tenth));
        println!("| {name} | {rows} | {size} | {whole:.0?} | {tenth:.0?} | {ratio:.1} |");
        if ratio > MOST_GROWTH {
            eprintln!("{name}: ten times the data took over {MOST_GROWTH} times as long");
            status = ExitCode::FAILURE;
        }
    }
    status
}

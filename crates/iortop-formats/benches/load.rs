//! How long files take to load, and whether ten times the data takes at most twelve times as long.

use std::io::Write;
use std::time::Duration;

use iortop_formats::export::{Export, ExportFormat, export};
use iortop_formats::input::read;
use iortop_formats::snapshot::write_snapshot;
use iortop_profile::model::Profile;
use iortop_profile::model::generate::{Generator, unique_files};
use iortop_profile::{Bytes, build};
use rustix::time::{ClockId, clock_gettime};

const ROWS: [u64; 3] = [10_000, 100_000, 1_000_000];
const ROUNDS: usize = 9;
const MOST_GROWTH: f64 = 12.0;

type Make = fn(u64) -> Vec<u8>;

const FILES: [(&str, Make); 5] = [
    ("snapshot, a thousand rows a second", |rows| {
        let generator = build!(Generator { seconds: rows / 1000, rows: 1360, files: 50_000 });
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
    export(&mut file, &unique_files(rows), &build!(Export { format })).unwrap();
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

/// Processor time, which other work on the machine disturbs less than the clock's. A small file is
/// loaded many times, and all of it kept, so that each size is timed for as long and needs as much.
fn load(file: &[u8], times: u32) -> Duration {
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap();
    let (mut profiles, start) = (vec![Profile::default(); times as usize], now());
    for profile in &mut profiles {
        read(file, profile, Bytes(1 << 30)).unwrap();
    }
    (now() - start) / times
}

fn main() {
    // As the binary has it. Otherwise glibc keeps the blocks of small files for their next load, and
    // only the largest file pays for fresh pages.
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes two numbers, and there is no other thread.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
    }
    println!("### Loading files\n");
    println!(
        "Processor time, the least of {ROUNDS} rounds. In brackets: against a tenth of the rows.\n"
    );
    println!("| file | 10,000 rows | 100,000 rows | a million rows | size of a million |");
    println!("|---|--:|--:|--:|--:|");
    for (name, make) in FILES {
        let (files, mut least) = (ROWS.map(make), [Duration::MAX; 3]);
        for _ in 0..ROUNDS {
            for ((least, file), times) in least.iter_mut().zip(&files).zip([100, 10, 1]) {
                *least = load(file, times).min(*least);
            }
        }
        print!("| {name} | {} ms ", least[0].as_millis());
        for step in least.windows(2) {
            let growth = step[1].div_duration_f64(step[0]);
            let miss = if growth > MOST_GROWTH { ", over the target" } else { "" };
            print!("| {} ms ({growth:.1}×{miss}) ", step[1].as_millis());
        }
        println!("| {} |", Bytes(files[2].len() as u64));
    }
}

//! History that an earlier daemon seems to have left.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use iortop_formats::snapshot::write_snapshot;
use iortop_profile::model::Profile;
use iortop_profile::model::generate::Generator;
use iortop_profile::words::utc;
use iortop_profile::{Nanos, Timestamp, build};

use crate::support::daemon::rows;

/// Three files of 20 seconds each, and the calls in them.
pub struct Old {
    pub files: Vec<PathBuf>,
    pub calls: u64,
}

impl Old {
    /// Each `run` is another source, which began about `hours` ago.
    pub fn write(dir: &Path, run: u64, hours: u64) -> Self {
        Self::with_rows(dir, run, hours, 20)
    }

    pub fn with_rows(dir: &Path, run: u64, hours: u64, rows: usize) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
        let start = Timestamp(((now - hours * 3600) / 60 - run) * 60 * Nanos::SECOND.0);
        let made = build!(Generator { seed: run, start, seconds: 60, rows, files: 5000 }).profile();
        std::fs::create_dir_all(dir).unwrap();
        let write = |(number, segments): (u64, &[_])| {
            let piece: Profile = segments.iter().cloned().collect();
            let start = utc(piece.span().unwrap().start).strftime("%Y%m%dT%H%M%SZ");
            let path = dir.join(format!("{start}-20s-by-1s-{run:08x}-{number}-{number}.ior.zst"));
            write_snapshot(File::create(&path).unwrap(), &piece, &Vec::new()).unwrap();
            path
        };
        let files = (1..).zip(made.segments().chunks(20)).map(write).collect();
        let calls =
            made.segments().iter().flat_map(|it| it.rows()).map(|it| it.figures.count).sum();
        Self { files, calls }
    }

    /// The calls of all such history in `dir`.
    #[track_caller]
    pub fn counted_in(dir: &Path) -> u64 {
        rows(dir, "host").with("host", Generator::default().host).count()
    }
}

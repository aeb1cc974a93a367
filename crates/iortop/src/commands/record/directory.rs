//! `--output-dir`: everything that a ticket needs, in one place.

use std::fs::File;
use std::path::{Path, PathBuf};

use iortop_formats::export::{Export, ExportFormat, export};
use iortop_profile::Bytes;
use iortop_profile::build;
use iortop_profile::error::Result;
use iortop_profile::model::Metric;

use crate::budget::flame_beside;
use crate::commands::report;
use crate::load::Loaded;
use crate::message::{say, shown};
use crate::output::{self, NewDirectories, Target};

const REPORT: &str = "report.txt";
const GRAPHS: [(&str, ExportFormat, Metric); 4] = [
    ("by-count.folded", ExportFormat::Folded, Metric::Count),
    ("by-time.folded", ExportFormat::Folded, Metric::Time),
    ("flamegraph.svg", ExportFormat::Svg, Metric::Time),
    ("flamegraph.html", ExportFormat::Html, Metric::Time),
];

pub fn snapshot(directory: &Path) -> PathBuf {
    directory.join("profile.ior.zst")
}

fn names() -> impl Iterator<Item = &'static str> {
    [REPORT].into_iter().chain(GRAPHS.map(|(name, ..)| name))
}

/// Makes the directory, and checks that each file can be written.
pub fn prepare(directory: &Path) -> Result<NewDirectories> {
    let made = output::make_directory(directory)?;
    names().try_for_each(|name| Target::Named(directory.join(name)).check())?;
    Ok(made)
}

/// Makes the other files from the `saved` snapshot. Reading that back spares the recording its memory.
pub fn fill(directory: &Path, saved: File, memory: Bytes) -> Result<()> {
    let loaded = Loaded::read_back(saved, &snapshot(directory), memory)?;
    report::write_plain(&Target::Named(directory.join(REPORT)), &loaded)?;
    // The graphs have the same frames. So one fit serves them all.
    let frames = build!(Export { format: ExportFormat::Svg });
    let profile = frames.fit(loaded.profile, flame_beside(memory))?;
    let mut written = vec![REPORT];
    for (name, format, metric) in GRAPHS.into_iter().filter(|it| profile.records_metric(it.2)) {
        written.push(name);
        let graph = build!(Export { format, metric: Some(metric) });
        let target = Target::Named(directory.join(name));
        output::write(&target, |out| Ok(export(out, &profile, &graph)?))?;
    }
    say(format_args!("also in {}: {}", shown(directory), written.join(", ")));
    Ok(())
}

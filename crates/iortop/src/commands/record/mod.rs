//! `iortop record`

mod backlog;
mod directory;
mod summary;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use iortop_capture::capture::Event;
use iortop_formats::{SavedView, SnapshotWriter};
use iortop_profile::Bytes;
use iortop_profile::model::Source;

use self::backlog::{Backlog, Inlet};
use self::summary::Summary;
use crate::args::{self, Common, Scope};
use crate::message::{failure, shown};
use crate::output::{self, NewDirectories, Output, Stalled, Target};
use crate::session::{Consumer, run_unattended};

const EXAMPLES: &str = "\
Examples:
  sudo iortop record -d 1m
  sudo iortop record -o build.ior.zst -- make
  sudo iortop record -p 912 -d 15 --output-dir incident";

/// With the second that a segment takes to fill, and the one until the next is appended, this
/// keeps what a power cut can take under 5 s.
const SYNC_EVERY: Duration = Duration::from_millis(1500);

/// Trace without a screen, into a snapshot
///
/// It stops at --duration, on SIGINT, SIGTERM or SIGHUP, when the last process of --pid has gone,
/// or when CMD ends, and then exits with CMD's status. A process of --pid is never signalled.
///
/// Until then the data is in FILE.partial. After a kill or a power cut that file still opens, short
/// of at most the last 5 seconds.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "iortop record [SCOPE] [OPTIONS] [-- CMD...]")]
pub struct Args {
    /// Stop after this long: 15 (seconds), 500ms, 2m, 1h30m
    #[arg(short, long, value_parser = args::duration)]
    duration: Option<Duration>,

    /// The snapshot to write; - is standard output [default: HOST-NAME-DATE_TIME.ior.zst]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The NAME in the generated file name [default: default]
    #[arg(long, conflicts_with = "output", value_parser = name)]
    name: Option<String>,

    /// Write profile.ior.zst, report.txt, folded stacks and flame graphs into this directory
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    output_dir: Option<PathBuf>,

    #[command(flatten)]
    scope: Scope,
}

fn name(text: &str) -> Result<String, &'static str> {
    if text.is_empty() || text.contains(|c: char| c == '/' || c.is_control()) {
        return Err("it is a word for a file's name; -o takes a path");
    }
    Ok(text.into())
}

impl Args {
    /// The snapshot in `--output-dir`, then the one that `-o` or `--name` asks for.
    fn targets(&self) -> Vec<Target> {
        let inside = self.output_dir.as_deref().map(directory::snapshot).map(Target::Named);
        let own = match (&self.output, &self.name) {
            (Some(path), _) => Some(Target::of(Some(path))),
            (None, None) if inside.is_some() => None,
            (None, name) => Some(Target::Fresh(output::snapshot_name(name.as_deref()))),
        };
        let mut targets: Vec<_> = inside.into_iter().chain(own).collect();
        targets.dedup();
        targets
    }
}

pub fn run(args: &Args, common: Common) -> Result<ExitCode> {
    let (targets, directory) = (args.targets(), args.output_dir.clone());
    targets.iter().try_for_each(|target| target.require_binary("a snapshot"))?;
    targets.iter().for_each(Target::warn_unless_snapshot);
    let memory = common.profile_memory();
    let backlog = Arc::new(Backlog::within(memory));
    let (inlet, its_backlog) = (Inlet(backlog.clone()), backlog.clone());
    let open = move || {
        let _made = directory.as_deref().map(directory::prepare).transpose()?;
        let outputs = targets.iter().map(Output::create_partial).collect::<Result<_>>()?;
        anyhow::Ok(Recorder { outputs, backlog: its_backlog, directory, memory, _made })
    };
    let recorder = output::open_in_time(args.duration, open)?;

    let sink = move |event| {
        if let Event::Segment(segment) = event {
            inlet.push(segment);
        }
    };
    let outcome = run_unattended(&args.scope.plan(common), args.duration, sink, recorder);
    outcome.map_err(|error| match error.downcast::<Stalled>() {
        Ok(stalled) => save_elsewhere(stalled, &backlog),
        Err(error) => error,
    })
}

fn save_elsewhere(stalled: Stalled, backlog: &Backlog) -> anyhow::Error {
    let (unsaved, is_whole) = backlog.unsaved();
    if unsaved.segments().is_empty() {
        return stalled.into();
    }
    let error = failure(&stalled, stalled.remedy());
    match output::rescue(&stalled, unsaved) {
        Ok(path) if is_whole => anyhow!("{error}\n  the recording is in {} instead", shown(&path)),
        Ok(path) => anyhow!(
            "{error}\n  the rest is in {}; `iortop merge` joins it to what was written before",
            shown(&path)
        ),
        Err(also) => anyhow!("{error}\n  nor can the rest be saved elsewhere: {also}"),
    }
}

struct Recorder {
    outputs: Vec<Output>,
    backlog: Arc<Backlog>,
    directory: Option<PathBuf>,
    memory: Bytes,
    /// After the outputs, so that it is dropped when their drafts have gone.
    _made: Option<NewDirectories>,
}

impl Consumer for Recorder {
    fn consume(mut self, _: Arc<Source>) -> Result<()> {
        self.outputs.iter_mut().for_each(Output::keep_draft);
        let summary = match self.append_all() {
            Ok(summary) => summary,
            Err((output, _)) if output.reader_left() => return Ok(()),
            Err((output, error)) => return Err(output.abandon(&error)),
        };
        let saved = self.outputs[0].duplicate()?;
        let mut files = Vec::new();
        for output in self.outputs {
            let is_file = output.is_file();
            files.extend(Some(output.finish()?).filter(|_| is_file));
        }
        self.backlog.clear();
        summary.tell(&files);
        self.directory.map_or(Ok(()), |dir| directory::fill(&dir, saved, self.memory))
    }
}

impl Recorder {
    fn append_all(&self) -> Result<Summary, (&Output, io::Error)> {
        let mut writers = Vec::new();
        for output in &self.outputs {
            let out = BufWriter::with_capacity(1 << 16, output);
            let writer = SnapshotWriter::new(out, &SavedView::new());
            writers.push((output, writer.map_err(|error| (output, error))?));
        }
        let (mut summary, mut due) = (Summary::within(self.memory), Instant::now());
        let batches = std::iter::from_fn(|| self.backlog.take());
        for segment in batches.flat_map(|batch| batch.segments().to_vec()) {
            let sync = Instant::now() >= due;
            if sync {
                due = Instant::now() + SYNC_EVERY;
            }
            for (output, writer) in &mut writers {
                let synced = |()| if sync { output.sync() } else { Ok(()) };
                writer.append(&segment).and_then(synced).map_err(|error| (*output, error))?;
            }
            summary.add(segment);
        }
        for (output, writer) in writers {
            writer.finish().and_then(|mut out| out.flush()).map_err(|error| (output, error))?;
        }
        Ok(summary)
    }
}

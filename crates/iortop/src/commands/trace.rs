//! `iortop trace`

use std::io;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;
use iortop_capture::capture::Event;
use iortop_formats::{TraceFormat, TraceWriter};
use iortop_profile::model::{Call, Source};
use iortop_profile::query::Filter;
use iortop_profile::words::counted;
use iortop_profile::{Bytes, Pid};

use crate::args::{self, Choice, Common, FilterText, Scope};
use crate::caller::ownership_note;
use crate::message::{say, warn};
use crate::output::{self, Output, Target};
use crate::session::{Consumer, Readers, run_unattended};

const EXAMPLES: &str = "\
Examples:
  sudo iortop trace -- git status
  sudo iortop trace -p 912 --filter 'op=sync latency>10ms'
  sudo iortop trace --path /etc --filter errors -d 1m -o etc.csv";

const LINES_PER_WRITE: usize = 64;

/// What waits is still printed after Ctrl-C, which must not take minutes.
const TERMINAL_BACKLOG: Bytes = Bytes(8 << 20);

/// Print a line for each call as it returns
///
/// It never makes the traced program wait. When lines come faster than they can be written, some
/// are dropped, and iortop says how many. It stops as record does.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "iortop trace [SCOPE] [OPTIONS] [-- CMD...]")]
pub struct Args {
    /// Keep only the calls that match, as in 'op=write bytes<64' or 'latency>10ms'
    #[arg(long, value_name = "EXPR")]
    filter: Option<FilterText>,

    /// Stop after this long: 15 (seconds), 500ms, 2m, 1h30m
    #[arg(short, long, value_parser = args::duration)]
    duration: Option<Duration>,

    /// What to write [default: by the ending of -o, or else text]
    #[arg(long, value_parser = Choice::<TraceFormat>::of(TraceFormat::ALL.iter().map(|f| f.name())))]
    format: Option<TraceFormat>,

    /// Where to write; until the end, the lines are in FILE.partial [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    scope: Scope,
}

pub fn run(args: &Args, common: Common) -> Result<ExitCode> {
    let target = Target::of(args.output.as_deref());
    let format = args.format.or_else(|| TraceFormat::of_path(target.path())).unwrap_or_else(|| {
        target.warn_unless_text(
            "--format jsonl, csv or parquet; a snapshot or a graph takes `iortop record`",
        );
        TraceFormat::default()
    });
    if format.is_binary() {
        target.require_binary(format.name())?;
    }
    let output = output::open_in_time(args.duration, move || Output::create_partial(&target))?;
    let filter = args.filter.as_ref().map(|given| given.filter.clone()).unwrap_or_default();
    let mut plan = args.scope.plan(common);
    plan.options.each_call = true;

    let (sender, batches) = mpsc::channel();
    let most = if output.is_terminal() { TERMINAL_BACKLOG } else { Bytes(u64::MAX) };
    let queue = Arc::new(Queue::within(common.profile_memory().min(most)));
    let scope = plan.options.scope.clone();
    let names_processes =
        !(scope.pids.is_empty() && scope.tids.is_empty() && plan.command.is_empty());
    let printer = Printer {
        output,
        format,
        filter,
        pids: scope.pids,
        names_processes,
        batches,
        queue: queue.clone(),
    };
    let sink = move |event| match event {
        Event::Calls { calls, dropped, .. } => {
            let mut calls = calls.to_vec();
            queue.admit(&mut calls);
            queue.dropped.fetch_add(dropped, Relaxed);
            if !calls.is_empty() {
                let _ = sender.send(calls);
            }
        }
        Event::Segment(segment) => _ = queue.dropped.fetch_add(segment.lost(), Relaxed),
        _ => {}
    };
    run_unattended(&plan, args.duration, sink, printer)
}

/// The books of the calls that wait for their line. The ingest thread never waits for the printer.
#[derive(Debug, Default)]
struct Queue {
    /// In bytes, like `waiting`.
    room: usize,
    waiting: AtomicUsize,
    dropped: AtomicU64,
}

impl Queue {
    fn within(memory: Bytes) -> Self {
        Self { room: usize::try_from(memory.0).unwrap_or(usize::MAX), ..Self::default() }
    }

    /// Names are counted for each call, though most calls share theirs.
    fn weight(call: &Call) -> usize {
        size_of::<Call>() + call.path.len() + call.other_path.as_ref().map_or(0, |path| path.len())
    }

    /// Cuts `calls` down to those that fit, and counts the others as dropped.
    fn admit(&self, calls: &mut Vec<Call>) {
        let free = self.room.saturating_sub(self.waiting.load(Relaxed));
        let sums = calls.iter().scan(0, |sum, call| {
            *sum += Self::weight(call);
            Some(*sum)
        });
        let (fit, weight) =
            (1..).zip(sums).take_while(|(_, sum)| *sum <= free).last().unwrap_or((0, 0));
        self.waiting.fetch_add(weight, Relaxed);
        self.dropped.fetch_add((calls.len() - fit) as u64, Relaxed);
        calls.truncate(fit);
        calls.shrink_to_fit();
    }

    fn release(&self, calls: &[Call]) {
        self.waiting.fetch_sub(calls.iter().map(Self::weight).sum(), Relaxed);
    }
}

struct Printer {
    output: Output,
    format: TraceFormat,
    filter: Filter,
    /// Those of `--pid`.
    pids: Vec<Pid>,
    names_processes: bool,
    batches: mpsc::Receiver<Vec<Call>>,
    queue: Arc<Queue>,
}

impl Consumer for Printer {
    fn consume(mut self, source: Arc<Source>) -> Result<()> {
        self.output.keep_draft();
        match self.print(&source) {
            Ok(0) => {}
            Ok(dropped) => warn(format_args!(
                "dropped {} in all, before any filter\n  try: a narrower scope, -o FILE, a larger \
                 --max-memory, or `iortop record`, which counts every call",
                counted(dropped, "line")
            )),
            Err(_) if self.output.reader_left() => return Ok(()),
            Err(error) => return Err(self.output.abandon(&error)),
        }
        let is_file = self.output.is_file();
        self.output.finish()?;
        ownership_note().filter(|_| is_file).into_iter().for_each(say);
        Ok(())
    }
}

impl Printer {
    /// Returns how many calls got no line.
    fn print(&self, source: &Source) -> io::Result<u64> {
        let mut readers = Readers::of(self.output.as_fd()).without(&self.pids);
        if let Some(list) = readers.list().filter(|_| !self.names_processes) {
            say(format_args!("leaving out the readers of these lines: {list}"));
        }
        let mut writer = TraceWriter::new(&self.output, self.format, source)?;
        writer.flush()?;
        let (mut told, mut due) = (0, Instant::now());
        for calls in &self.batches {
            let mut kept: Vec<_> = calls
                .iter()
                .filter(|call| !readers.include(&call.actor) && self.filter.keeps(call, source))
                .collect();
            // They come by CPU.
            kept.sort_by_key(|call| call.ended());
            // Each write ends with a whole line, so that the command's output cannot split one.
            let mut print = || {
                kept.chunks(LINES_PER_WRITE).try_for_each(|lines| {
                    lines.iter().try_for_each(|call| writer.write(call))?;
                    writer.flush()
                })
            };
            if kept.len() > LINES_PER_WRITE { self.output.batch(print) } else { print() }?;
            self.queue.release(&calls);
            let dropped = self.queue.dropped.load(Relaxed);
            if dropped > told && Instant::now() >= due {
                warn(format_args!("dropped {}", counted(dropped - told, "line")));
                (told, due) = (dropped, Instant::now() + Duration::from_secs(1));
            }
        }
        let dropped = self.queue.dropped.load(Relaxed);
        writer.finish(dropped)?;
        Ok(dropped)
    }
}

//! The sink that prints a line for each call.

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use iortop_capture::capture::Event;
use iortop_formats::trace::{TraceFormat, TraceWriter};
use iortop_profile::error::{Failure, Result};
use iortop_profile::model::{Call, Source};
use iortop_profile::query::Filter;
use iortop_profile::{Bytes, Pid};

use super::queue::QueueLimit;
use crate::caller::ownership_note;
use crate::message::{say, warn};
use crate::output::Output;
use crate::session::{Inlet, Link, Readers, Sink, Task};
use iortop_profile::words::counted;

const LINES_PER_WRITE: usize = 64;

type Batches = Receiver<Arc<[Call]>>;

pub struct Printer {
    pub output: Output,
    pub format: TraceFormat,
    pub filter: Filter,
    /// For the calls that wait for their line.
    pub memory: Bytes,
    /// Those of `--pid`.
    pub pids: Vec<Pid>,
    /// Whether the scope is a list of processes, which the readers of the lines would not be in anyway.
    pub names_processes: bool,
}

impl Sink for Printer {
    fn open(self: Box<Self>, link: Link) -> (Inlet, Task) {
        let ((sender, batches), limit) = (mpsc::channel(), Arc::new(QueueLimit::new(self.memory)));
        let its_limit = Arc::clone(&limit);
        let inlet = move |event: &Event| match event {
            Event::Calls { calls, dropped, .. } => {
                limit.add_dropped(*dropped);
                limit.admit(calls).into_iter().for_each(|calls| _ = sender.send(calls));
            }
            Event::Segment(segment) => limit.add_dropped(segment.lost()),
            _ => {}
        };
        let print = async move {
            let source = Arc::clone(&link.start().source);
            link.write(move || self.run(&source, batches, &its_limit)).await?
        };
        (Box::new(inlet), Box::pin(print))
    }
}

impl Printer {
    fn run(mut self, source: &Source, batches: Batches, limit: &QueueLimit) -> Result<()> {
        self.output.keep_draft();
        match self.print(source, batches, limit) {
            Ok(0) => {}
            Ok(dropped) => warn(Failure::new(
                format_args!("dropped {} in all, before any filter", counted(dropped, "line")),
                "a narrower scope, -o FILE, a larger --max-memory, or `iortop record`, which counts every call",
            )),
            Err(_) if self.output.reader_left() => return Ok(()),
            Err(error) => return Err(self.output.abandon(&error)),
        }
        let is_file = self.output.is_file();
        self.output.finish()?;
        ownership_note().filter(|_| is_file).into_iter().for_each(say);
        Ok(())
    }

    /// Returns how many calls got no line.
    fn print(&self, source: &Source, batches: Batches, limit: &QueueLimit) -> io::Result<u64> {
        let mut readers = Readers::of(self.output.as_fd()).without(&self.pids);
        if let Some(list) = readers.list().filter(|_| !self.names_processes) {
            say(format_args!("leaving out the readers of these lines: {list}"));
        }
        let mut writer = TraceWriter::new(&self.output, self.format, source)?;
        writer.flush()?;
        let (mut told, mut due) = (0, Instant::now());
        for calls in batches {
            let mut kept: Vec<_> = calls
                .iter()
                .filter(|call| !readers.include(&call.actor) && self.filter.keeps(call, source))
                .collect();
            // They come in order only within each CPU.
            kept.sort_by_key(|call| call.ended());
            // Each write ends with a whole line, so that the command's output cannot split one.
            let mut print = || {
                kept.chunks(LINES_PER_WRITE).try_for_each(|lines| {
                    lines.iter().try_for_each(|call| writer.write(call))?;
                    writer.flush()
                })
            };
            if kept.len() > LINES_PER_WRITE { self.output.batch(print) } else { print() }?;
            limit.release(&calls);
            let dropped = limit.dropped();
            if dropped > told && Instant::now() >= due {
                warn(format_args!("dropped {}", counted(dropped - told, "line")));
                (told, due) = (dropped, Instant::now() + Duration::from_secs(1));
            }
        }
        let dropped = limit.dropped();
        writer.finish(dropped)?;
        Ok(dropped)
    }
}

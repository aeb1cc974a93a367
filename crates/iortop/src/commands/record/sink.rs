//! The sink that appends each segment to snapshot files.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use iortop_capture::capture::Event;
use iortop_formats::snapshot::{SavedView, SnapshotWriter};
use iortop_profile::error::{Failure, Result};
use tracing::debug;

use super::directory;
use super::summary::Summary;
use crate::budget::Budget;
use crate::message::shown;
use crate::output::{self, NewDirectories, Output, Stalled, Target};
use crate::session::{Backlog, Inlet, Link, Producer, Sink, Task, blocking};

/// With the second that a segment takes to fill, and the one until the next is appended, this
/// keeps what a power cut can take under 5 s.
const SYNC_EVERY: Duration = Duration::from_millis(1500);

pub struct Recorder {
    outputs: Vec<Output>,
    directory: Option<PathBuf>,
    budget: Budget,
    /// After the outputs, so that it is dropped when their drafts have gone.
    _made: Option<NewDirectories>,
}

impl Sink for Recorder {
    fn open(self: Box<Self>, link: Link) -> (Inlet, Task) {
        let backlog = Arc::new(Backlog::new(self.budget));
        let (producer, its_backlog) = (Producer(Arc::clone(&backlog)), Arc::clone(&backlog));
        let inlet = move |event: &Event| {
            if let Event::Segment(segment) = event {
                producer.push(Arc::clone(segment));
            }
        };
        let record = async move {
            let written = link.write(move || self.record(&its_backlog)).await;
            let stalled = match written {
                Ok(outcome) => return outcome,
                Err(stalled) => stalled,
            };
            Err(blocking(move || save_elsewhere(&stalled, &backlog)).await)
        };
        (Box::new(inlet), Box::pin(record))
    }
}

fn save_elsewhere(stalled: &Stalled, backlog: &Backlog) -> Failure {
    let (failure, (unsaved, is_whole)) = (Failure::from(stalled), backlog.unsaved());
    if unsaved.segments().is_empty() {
        return failure;
    }
    failure.with_aftermath(match output::rescue(stalled, unsaved).map(|path| shown(&path)) {
        Ok(path) if is_whole => format!("the recording is in {path} instead"),
        Ok(path) => {
            format!("the rest is in {path}; `iortop merge` joins it to what was written before")
        }
        Err(also) => format!("nor can the rest be saved elsewhere: {}", also.cause),
    })
}

impl Recorder {
    /// Opens the files, so that a bad place is known before the capture starts.
    pub fn create(targets: &[Target], directory: Option<PathBuf>, budget: Budget) -> Result<Self> {
        let _made = directory.as_deref().map(directory::prepare).transpose()?;
        let outputs = targets.iter().map(Output::create_partial).collect::<Result<_>>()?;
        Ok(Self { outputs, directory, budget, _made })
    }

    fn record(mut self, backlog: &Backlog) -> Result<()> {
        self.outputs.iter_mut().for_each(Output::keep_draft);
        let summary = match self.append_all(backlog) {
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
        backlog.clear();
        summary.tell(&files);
        self.directory.map_or(Ok(()), |dir| directory::fill(&dir, saved, self.budget.profile()))
    }

    fn append_all(&self, backlog: &Backlog) -> Result<Summary, (&Output, io::Error)> {
        let mut writers = Vec::new();
        for output in &self.outputs {
            let out = BufWriter::with_capacity(1 << 16, output);
            let writer = SnapshotWriter::new(out, &SavedView::new());
            writers.push((output, writer.map_err(|error| (output, error))?));
        }
        let (mut summary, mut due) = (Summary::within(self.budget.summary()), Instant::now());
        let batches = std::iter::from_fn(|| backlog.take());
        for segment in batches.flat_map(|batch| batch.segments().to_vec()) {
            let sync = Instant::now() >= due;
            if sync {
                due = Instant::now() + SYNC_EVERY;
            }
            for (output, writer) in &mut writers {
                let synced = |()| if sync { output.sync() } else { Ok(()) };
                writer.append(&segment).and_then(synced).map_err(|error| (*output, error))?;
            }
            debug!(rows = segment.rows().len(), synced = sync, "appended a segment");
            summary.add(segment);
        }
        for (output, writer) in writers {
            writer.finish().and_then(|mut out| out.flush()).map_err(|error| (output, error))?;
        }
        Ok(summary)
    }
}

//! Starting a capture, and what it yields.
//!
//! ```no_run
//! use iortop_capture::capture::{Capture, Event, Options};
//!
//! let mut options = Options::default();
//! options.scope.comm = Some("postgres".into());
//! let capture = Capture::start(&options, |event| {
//!     if let Event::Segment(segment) = event {
//!         println!("{} rows", segment.rows().len());
//!     }
//! })?;
//! std::thread::sleep(std::time::Duration::from_secs(5));
//! capture.stop()?;
//! # Ok::<(), iortop_profile::error::Failure>(())
//! ```

use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use iortop_profile::error::Failure;
use iortop_profile::model::{Field, Metric, Source};
use iortop_profile::{Name, Origin, build};
use tracing::info;

pub use crate::event::Event;
use crate::ingest::{Abilities, Ingest, Pump, PumpControl, Settings, new_source_id};
use crate::machine::clock::Clock;
use crate::machine::priority::INGEST_THREAD;
pub use crate::machine::priority::reserve_cpu;
use crate::machine::{host, preflight};
pub use crate::options::{Options, Scope};
use crate::probe::{BIO_QUEUED, FILE_CHANGED, FOLIO_DIRTIED, Installed, Loaded, TASK_SWITCHED};
use crate::scope::ResolvedScope;

/// The attached probe and its ingest thread. Dropping it detaches the probe.
#[derive(Debug)]
pub struct Capture {
    source: Arc<Source>,
    is_waiting: bool,
    control: Arc<PumpControl>,
    thread: Option<JoinHandle<()>>,
}

impl Capture {
    /// Returns once every later call will be counted. `sink` runs on the ingest thread: while it
    /// blocks, calls go to the kernel's totals and lose their own lines.
    pub fn start(
        options: &Options,
        sink: impl FnMut(Event) + Send + 'static,
    ) -> Result<Self, Failure> {
        let began = Instant::now();
        if options.waits_only && options.stacks {
            let cause = "stacks need the hooks on syscalls that --waits-only leaves out";
            return Err(Failure::new(cause, "one of --stacks and --waits-only"));
        }
        preflight::check()?;
        let mut scope = ResolvedScope::new(&options.scope)?;
        let clock = Clock::new();
        let mut loaded = Loaded::new(options, &scope)?;
        loaded.attach()?;
        // Attaching can wait a second for another tracer, and nothing is counted meanwhile.
        let start = clock.now();
        let first_second = if options.follows_clock { clock.whole_second(start) } else { start };

        let source = Arc::new(describe(options, &loaded));
        let is_waiting = scope.cgroups.as_ref().is_some_and(|it| it.is_waiting());
        let outside = scope.cgroups.as_mut().map(|it| std::mem::take(&mut it.outside));
        let settings = Settings {
            source: Arc::clone(&source),
            clock,
            start,
            first_second,
            architecture: loaded.architecture,
            kinds: loaded.kinds.clone(),
            sizes: loaded.sizes,
            abilities: Abilities {
                disk_reads: loaded.counts_disk_reads,
                bios: loaded.has(BIO_QUEUED),
                disk_writes: loaded.has(FOLIO_DIRTIED),
                btrfs: loaded.knows_btrfs,
                cpu: loaded.counts_cpu,
                causes: loaded.has(TASK_SWITCHED),
                growth: loaded.has(FILE_CHANGED).then_some(loaded.gauges),
                calls: !options.waits_only,
            },
            path: scope.path,
            cgroups: scope.cgroups,
            command: options.scope.command,
            all: scope.all,
            picks_callers: options.scope.picks_callers(),
            lists_idle: scope.is_by_process,
            cmdline: !options.no_cmdline,
            stacks: options.stacks,
            each_call: options.each_call.then_some(options.least_latency),
            follows_clock: options.follows_clock,
        };
        let probe = loaded.into_probe(first_second, outside.unwrap_or_default())?;

        let no_thread =
            |error| Failure::new(format!("cannot start the ingest thread: {error}"), "ulimit -a");
        let control = Arc::new(PumpControl::new().map_err(no_thread)?);
        let (ready, is_ready) = mpsc::channel();
        let pump = {
            let control = Arc::clone(&control);
            move || {
                let pump = Pump::new(probe, Ingest::new(settings), sink);
                let _ = ready.send(());
                pump.run(&control);
            }
        };
        let thread =
            thread::Builder::new().name(INGEST_THREAD.into()).spawn(pump).map_err(no_thread)?;
        // If the thread has failed instead, `stop` will say so.
        let _ = is_ready.recv();
        info!(took = ?began.elapsed(), "started the capture");
        Ok(Self { source, is_waiting, control, thread: Some(thread) })
    }

    /// The machine and the scope, and what the probe cannot see there.
    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// Whether the cgroup or container of the scope had yet to start when the capture did.
    pub fn is_waiting(&self) -> bool {
        self.is_waiting
    }

    /// Asks for the current interval to be sealed now.
    pub fn flush(&self) {
        self.control.flush();
    }

    /// Detaches the probe, and returns after the last segment has gone to the sink.
    pub fn stop(mut self) -> Result<(), Failure> {
        self.control.stop();
        match self.thread.take().map(JoinHandle::join) {
            Some(Err(_)) => Err(Failure::new(
                "the ingest thread failed, and the capture ends early",
                "report this as a bug",
            )),
            _ => Ok(()),
        }
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        // The sink may be waiting for whoever drops this, so the thread is not joined.
        self.control.stop();
    }
}

fn describe(options: &Options, loaded: &Loaded) -> Source {
    let machine = rustix::system::uname();
    let boot_id = std::fs::read("/proc/sys/kernel/random/boot_id").ok();
    let has_causes = loaded.has(TASK_SWITCHED);
    let lacks_fields = [
        (Field::Stack, options.stacks),
        (Field::Cmdline, !options.no_cmdline),
        (Field::Cause, has_causes),
        (Field::Holder, has_causes),
        (Field::Wchan, has_causes),
        (Field::Errno, !options.waits_only),
    ];
    let lacks_metrics = [
        (Metric::DiskRead, loaded.counts_disk_reads),
        (Metric::DiskWrite, loaded.has(FOLIO_DIRTIED)),
        (Metric::Blocked, has_causes),
        (Metric::Growth, options.waits_only || loaded.has(FILE_CHANGED)),
    ];
    let of_calls = Metric::OF_CALLS.iter().map(|&metric| (metric, !options.waits_only));
    let notes = loaded.programs.iter().filter_map(|Installed { program, outcome, .. }| {
        let why = outcome.as_ref().err()?;
        Some(format!("cannot see {}: {} did not load: {why}", program.sees, program.name))
    });
    let blind_spots = loaded.blind_spots.iter();
    let notes = notes.chain(
        blind_spots.map(|(what, member)| format!("cannot see {what}: this kernel has no {member}")),
    );
    let notes = notes.chain(confinement(&options.scope));
    build!(Source {
        id: new_source_id(),
        origin: Origin::Capture,
        host: Some(host::name()),
        boot_id: boot_id.map(|id| id.trim_ascii().into()),
        kernel: Some(machine.release().to_bytes().into()),
        scope: options.scope_text.clone(),
        lacks_fields: lacking(lacks_fields),
        lacks_metrics: lacking(of_calls.chain(lacks_metrics)),
        notes: notes.map(|note| Name::from(&*note)).collect(),
    })
}

/// What iortop's own container keeps it from seeing.
fn confinement(scope: &Scope) -> impl Iterator<Item = String> {
    // Processes that were given by their ids are in sight.
    let is_open = scope.pids.is_empty() && scope.tids.is_empty() && scope.command.is_none();
    let processes = (is_open && host::is_in_container()).then(host::processes);
    let failures = processes.into_iter().chain([host::files()]).filter_map(Result::err);
    failures.map(|Failure { cause, remedy, .. }| format!("{cause}: {}", remedy.unwrap_or_default()))
}

fn lacking<T>(all: impl IntoIterator<Item = (T, bool)>) -> Vec<T> {
    all.into_iter().filter_map(|(thing, has)| (!has).then_some(thing)).collect()
}

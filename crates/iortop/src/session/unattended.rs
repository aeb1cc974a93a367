//! A capture with no screen, as `record` and `trace` run it.
//!
//! ```text
//! ingest thread ── Event ──▶ writer thread ──┐
//! signals, the end of the watched processes ─┴─ Stop ──▶ main thread
//! ```

use std::cell::LazyCell;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context, Result};
use iortop_capture::capture::Event;
use iortop_profile::model::Source;
use rustix::process::Signal;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use super::{Attached, Plan, Readers, Running, Session};
use crate::message::{relay, say, warn};
use crate::output::Writer;
use crate::signals::Ignored;

/// Takes in what a capture yields, on a thread of its own.
pub trait Consumer: Send + 'static {
    /// Runs until the capture has stopped, or gives up earlier, which stops the capture.
    fn consume(self, source: Arc<Source>) -> Result<()>;
}

enum Stop {
    Timeout,
    Ended,
    WriterQuit,
    Signal { number: i32, from_terminal: bool },
}

/// Traces until `duration` is over, a signal comes, the processes have gone or `consumer` quits.
/// `sink` must feed `consumer`, and dropping it must tell `consumer` that no more will come. It
/// must never wait for `consumer`, whose output may hang.
pub fn run_unattended(
    plan: &Plan,
    duration: Option<Duration>,
    sink: impl FnMut(Event) + Send + 'static,
    consumer: impl Consumer,
) -> Result<ExitCode> {
    let (stops, stop) = mpsc::channel();
    forward_signals(stops.clone())?;
    relay::start();
    let attached = Attached::new(plan, None, sink)?;
    let source = attached.source();
    source.notes.iter().for_each(warn);
    say("recording");
    let Session { capture, mut command, watched, .. } = attached.run()?;

    let quit = SendOnDrop(stops.clone());
    let writer = Writer::spawn(move || {
        let _quit = quit;
        consumer.consume(source)
    });
    if !watched.is_empty() {
        thread::spawn(move || {
            if watched.iter().all(|process| process.ends_within(Duration::MAX)) {
                let _ = stops.send(Stop::Ended);
            }
        });
    }

    let (began, duration) = (Instant::now(), duration.unwrap_or(Duration::MAX));
    let reason = stop.recv_timeout(duration).unwrap_or(Stop::Timeout);
    let signalled = Arc::new(AtomicBool::new(matches!(reason, Stop::Signal { .. })));
    let flag = signalled.clone();
    thread::spawn(move || give_up_at_second_signal(stop, &flag));
    let stopped = capture.stop();

    // The command does not wait for the output, which may never be done.
    let own_status = command.as_mut().and_then(Running::status);
    let signal = match reason {
        Stop::Ended => None,
        Stop::Timeout | Stop::WriterQuit => Some(Signal::TERM),
        // The terminal has sent it to the command too, and a second Ctrl-C means more to some.
        Stop::Signal { number, from_terminal } => {
            Signal::from_named_raw(number).filter(|_| !from_terminal)
        }
    };
    command.iter_mut().for_each(|command| command.ask_to_end(signal));
    let is_paged = LazyCell::new(|| Readers::of(io::stdout().as_fd()).has_pager());
    let is_urgent =
        || signalled.load(Ordering::Relaxed) || began.elapsed() >= duration && !*is_paged;
    let written = writer.wait_until(is_urgent);
    stopped?;
    written??;

    let Some(command) = &mut command else { return Ok(ExitCode::SUCCESS) };
    Ok(match reason {
        Stop::Ended => command.await_end().map_or(ExitCode::FAILURE, exit_code),
        // iortop cut it short as it was told to, so the status of that is no news.
        Stop::Timeout | Stop::WriterQuit => own_status.map_or(ExitCode::SUCCESS, exit_code),
        Stop::Signal { number, .. } => {
            exit_code(command.await_end().unwrap_or(ExitStatus::from_raw(number)))
        }
    })
}

/// The status as a shell gives it.
fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

struct SendOnDrop(Sender<Stop>);

impl Drop for SendOnDrop {
    fn drop(&mut self) {
        let _ = self.0.send(Stop::WriterQuit);
    }
}

fn forward_signals(stops: Sender<Stop>) -> Result<()> {
    let under_nohup = Ignored::at_start().includes(SIGHUP);
    let wanted = [SIGINT, SIGTERM].into_iter().chain((!under_nohup).then_some(SIGHUP));
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(wanted).context("cannot catch signals")?;
    thread::spawn(move || {
        for signal in signals.forever() {
            let from_terminal = signal.si_signo == SIGINT && signal.si_code == libc::SI_KERNEL;
            let _ = stops.send(Stop::Signal { number: signal.si_signo, from_terminal });
        }
    });
    Ok(())
}

/// A slow reader can make the last lines take very long. Signals in the first seconds do not count
/// as a second one: `sudo`, `timeout` and a closing terminal each deliver one twice.
fn give_up_at_second_signal(stops: mpsc::Receiver<Stop>, signalled: &AtomicBool) {
    let mut first = signalled.load(Ordering::Relaxed).then(Instant::now);
    for stop in stops {
        if let Stop::Signal { number, .. } = stop {
            signalled.store(true, Ordering::Relaxed);
            if first.get_or_insert_with(Instant::now).elapsed() > Duration::from_secs(3) {
                let _ = signal_hook::low_level::emulate_default_handler(number);
            }
        }
    }
}

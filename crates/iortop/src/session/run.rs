//! The session's runtime and its loop.

use std::cell::OnceCell;
use std::os::unix::process::ExitStatusExt;
use std::panic;
use std::process::{ExitCode, ExitStatus};
use std::rc::Rc;
use std::time::{Duration, Instant};

use iortop_capture::capture::{Capture, Event};
use iortop_profile::error::Result;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::{LocalSet, spawn_local};
use tokio::time::sleep;
use tracing::info;

use super::command::Running;
use super::signals::{self, Signal};
use super::sink::{Link, Notice, Request, Requests, Sink, blocking};
use super::tracee::{Plan, Start, Tracee};
use crate::message::{relay, say};

/// How often the processes of `--pid` are looked for. The end of the command comes as a signal.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug)]
enum StopReason {
    /// `--duration` is over.
    Duration,
    /// There is nothing more to trace.
    Ended,
    /// A sink has asked, or has failed.
    Sink,
    Signal {
        number: i32,
        from_terminal: bool,
    },
}

/// Traces into `sinks` until a signal comes, the duration is over, the traced processes have gone or a
/// sink stops it. Returns the exit status that the command gives iortop.
pub fn run(plan: &Plan, sinks: Vec<Box<dyn Sink>>) -> Result<ExitCode> {
    block_on(async {
        // From here on no signal can end iortop and leave its command behind.
        let mut session = Session::new(sinks.len(), plan.has_screen)?;
        let halves = sinks.into_iter().zip(session.links.drain(..));
        let (mut inlets, tasks): (Vec<_>, Vec<_>) = halves.map(|(sink, it)| sink.open(it)).unzip();
        let to_all = move |event: Event| inlets.iter_mut().for_each(|inlet| inlet(&event));
        let (capture, mut tracee, start) = Tracee::start(plan, to_all)?;
        session.start.get_or_init(|| start);
        let tasks: Vec<_> = tasks.into_iter().map(spawn_local).collect();

        let deadline = plan.duration.and_then(|duration| Instant::now().checked_add(duration));
        let reason = session.until_stop(plan, &capture, &mut tracee).await;
        info!(?reason, "stopping the capture");
        let mut outcome = blocking(|| capture.stop()).await;

        // The command does not wait for the outputs, which may never be done.
        let own_status = tracee.command.as_mut().and_then(Running::status);
        tracee
            .command
            .iter_mut()
            .for_each(|command| command.ask_to_end(signal_for_command(reason)));
        tell(&session.sinks, Notice::Stopped { deadline });
        for task in tasks {
            let finished = task.await.unwrap_or_else(|it| panic::resume_unwind(it.into_panic()));
            // Each failure may say where its data is, so none is left out.
            if let Err(failure) = finished {
                std::mem::replace(&mut outcome, Err(failure)).unwrap_or_else(say);
            }
        }
        outcome?;

        let Some(command) = &mut tracee.command else { return Ok(ExitCode::SUCCESS) };
        Ok(match reason {
            StopReason::Signal { number, .. } => {
                exit_code(command.await_end().unwrap_or(ExitStatus::from_raw(number)))
            }
            // If iortop has cut the command short as it was told to, the status of that is no news.
            _ => own_status.map_or(ExitCode::SUCCESS, exit_code),
        })
    })
}

/// Runs a screen on saved data. Its inlet gets no event.
pub fn run_without_capture(screen: Box<dyn Sink>) -> Result<()> {
    block_on(async {
        let mut session = Session::new(1, true)?;
        session.start.get_or_init(Start::default);
        screen.open(session.links.remove(0)).1.await
    })
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    relay::start();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let outcome = LocalSet::new().block_on(&runtime, work);
    // A compaction is of no more use, and a write that is still running has been given up.
    runtime.shutdown_background();
    outcome
}

/// The channels between the signals, the loop and the sinks.
struct Session {
    requests: UnboundedReceiver<Request>,
    sinks: Vec<UnboundedSender<Notice>>,
    /// The other ends, until they are handed to the sinks.
    links: Vec<Link>,
    start: Rc<OnceCell<Start>>,
}

impl Session {
    fn new(sinks: usize, has_screen: bool) -> Result<Self> {
        let ((to_loop, requests), start) = (unbounded_channel(), Rc::default());
        let connect = |_| {
            let (to_sink, notices) = unbounded_channel();
            (
                to_sink,
                Link { start: Rc::clone(&start), requests: Requests(to_loop.clone()), notices },
            )
        };
        let (sinks, links): (Vec<_>, _) = (0..sinks).map(connect).unzip();
        let listeners = sinks.clone();
        signals::listen(has_screen, move |signal| {
            // The sinks come first, so that they know why their events end.
            tell(&listeners, Notice::Signal(signal));
            let _ = to_loop.send(Request::Signal(signal));
        })?;
        Ok(Self { requests, sinks, links, start })
    }

    async fn until_stop(
        &mut self,
        plan: &Plan,
        capture: &Capture,
        tracee: &mut Tracee,
    ) -> StopReason {
        let mut duration = std::pin::pin!(sleep(plan.duration.unwrap_or(Duration::MAX)));
        let mut is_watching = tracee.can_end();
        loop {
            tokio::select! {
                biased;
                Some(request) = self.requests.recv() => match request {
                    // A screen stops the session itself, and its command always gets SIGTERM.
                    Request::Signal(Signal::Stop { .. }) if plan.has_screen => {}
                    Request::Signal(Signal::Stop { number, from_terminal }) => {
                        return StopReason::Signal { number, from_terminal };
                    }
                    Request::Signal(_) => {}
                    Request::Flush => capture.flush(),
                    Request::Stop => return StopReason::Sink,
                },
                () = &mut duration => return StopReason::Duration,
                () = sleep(WATCH_INTERVAL), if is_watching => {}
            }
            if is_watching && let Some(ended) = tracee.ended() {
                if !plan.has_screen {
                    return StopReason::Ended;
                }
                is_watching = false;
                tell(&self.sinks, Notice::Ended(ended));
            }
        }
    }
}

fn tell(sinks: &[UnboundedSender<Notice>], notice: Notice) {
    // A sink that has finished no longer listens.
    sinks.iter().for_each(|sink| _ = sink.send(notice));
}

fn signal_for_command(reason: StopReason) -> Option<rustix::process::Signal> {
    match reason {
        // The terminal has sent it to the command too, and a second Ctrl-C means more to some.
        StopReason::Signal { from_terminal: true, .. } => None,
        StopReason::Signal { number, .. } => rustix::process::Signal::from_named_raw(number),
        _ => Some(rustix::process::Signal::TERM),
    }
}

/// The status as a shell gives it.
fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

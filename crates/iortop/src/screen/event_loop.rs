//! The loop: it only passes messages and draws. Queries, compaction and files have their own threads.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::time::Duration;

use iortop_profile::error::{Failure, Result};
use iortop_profile::model::Profile;
use iortop_tui::app::{App, Options};
use iortop_tui::effect::{Content, Effect, Load, WriteRequest};
use iortop_tui::{Answer, Worker};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::files::{self, Unsaved};
use super::input;
use super::recording::{Outcome, Recording};
use super::terminal::Terminal;
use crate::message::{log, say};
use crate::session::signals::Signal;
use crate::session::{Ended, Link, LiveProfile, Notice, Update};

/// How long a frame waits for the answer to a key, so that a quick one causes no flicker.
const FOR_AN_ANSWER: Duration = Duration::from_millis(25);
/// How long it waits for the next part of an answer.
const FOR_THE_REST: Duration = Duration::from_millis(8);
/// How long it waits for a terminal that has not taken the last frame yet.
const FOR_THE_TERMINAL: Duration = Duration::from_millis(20);
const PLAYING_STEP: Duration = Duration::from_secs(1);

/// What waits until the profile has every call that was made so far.
enum AfterFlush {
    Save(Box<WriteRequest>),
    End(Ended),
}

/// A replay's way to the thread that reads its files, and the way back.
type Loader = (Sender<Load>, mpsc::UnboundedReceiver<(Load, Outcome)>);

pub struct Screen {
    app: App,
    worker: Worker,
    answers: mpsc::UnboundedReceiver<Answer>,
    live: Option<LiveProfile>,
    loader: Option<Loader>,
    after_flush: VecDeque<AfterFlush>,
    output: Option<PathBuf>,
    /// A live screen that was given `-o` leaves a snapshot even if `s` is never pressed.
    owes_snapshot: bool,
    writing: JoinSet<Result<String, Box<Unsaved>>>,
    /// What was written, to say again once the screen has gone.
    written: Vec<String>,
    next_frame: Option<Instant>,
}

impl Screen {
    pub fn new(
        profile: Profile,
        options: Options,
        live: Option<LiveProfile>,
        output: Option<PathBuf>,
    ) -> Result<Self> {
        let (sender, answers) = mpsc::unbounded_channel();
        Ok(Self {
            app: App::new(profile, options, crossterm::terminal::size()?.into()),
            worker: Worker::spawn(move |answer| drop(sender.send(answer)))?,
            answers,
            owes_snapshot: live.is_some() && output.is_some(),
            live,
            loader: None,
            after_flush: VecDeque::new(),
            output,
            writing: JoinSet::new(),
            written: Vec::new(),
            next_frame: None,
        })
    }

    /// Lets a replay load more from `recording`.
    pub fn with_files(mut self, recording: Recording) -> Result<Self> {
        let (sender, answers) = mpsc::unbounded_channel();
        self.loader = Some((recording.serve(sender)?, answers));
        Ok(self)
    }

    fn loaded(&mut self, load: Load, outcome: Outcome) {
        let warnings =
            outcome.as_ref().map(|(_, warnings)| warnings.join("\n")).unwrap_or_default();
        self.app.loaded(load, outcome.map(|(profile, _)| profile).map_err(|failure| failure.cause));
        if !warnings.is_empty() {
            self.app.show_error(warnings);
        }
        self.draw_within(FOR_AN_ANSWER);
    }

    pub async fn run(mut self, mut link: Link) -> Result<()> {
        let mut outcome = self
            .show(&mut link)
            .await
            .map_err(|error| Failure::from(error).context("cannot use the terminal"));
        link.stop();
        if let Some(live) = self.live.take() {
            let profile = live.finish().await;
            while let Some(waiting) = self.after_flush.pop_front() {
                if let AfterFlush::Save(request) = waiting {
                    self.write(*request, &profile);
                }
            }
            if self.owes_snapshot {
                let content = Content::Snapshot { frozen: None, view: self.app.saved_view() };
                self.write(content.into(), &profile);
            }
        }
        self.written.iter().for_each(say);
        // One signal is often delivered twice, and its echo should not cost a snapshot.
        link.discard_notices();
        loop {
            let written = tokio::select! {
                biased;
                written = self.writing.join_next() => written,
                () = link.interrupt() => return Err(Failure::new("interrupted while a file was being written", "letting it finish")),
            };
            let Some(written) = written else { return outcome };
            match written.map_err(Failure::without_remedy)? {
                Ok(message) => say(message),
                Err(failed) => outcome = outcome.and(Err(failed.give_up())),
            }
        }
    }

    fn draw_within(&mut self, delay: Duration) {
        let due = Instant::now() + delay;
        self.next_frame = Some(self.next_frame.map_or(due, |earlier| earlier.min(due)));
    }

    fn write(&mut self, request: WriteRequest, whole: &Profile) {
        self.owes_snapshot &= !matches!(request.content, Content::Snapshot { .. });
        let (whole, output) = (whole.clone(), self.output.clone());
        self.writing.spawn_blocking(move || files::write(request, whole, output));
    }

    fn write_now(&mut self, request: WriteRequest) {
        let whole = self.live.as_ref().map(LiveProfile::profile).cloned().unwrap_or_default();
        self.write(request, &whole);
    }

    /// A snapshot of a running capture waits for the second that is under way.
    fn write_when_complete(&mut self, request: Box<WriteRequest>, link: &Link) {
        let is_running = self.live.as_ref().is_some_and(|live| !live.is_closed());
        if is_running && matches!(request.content, Content::Snapshot { frozen: None, .. }) {
            self.flush_then(AfterFlush::Save(request), link);
        } else {
            self.write_now(*request);
        }
    }

    fn flush_then(&mut self, next: AfterFlush, link: &Link) {
        self.after_flush.push_back(next);
        link.flush();
    }

    fn apply(&mut self, update: Update) {
        let Some(live) = &mut self.live else { return };
        match update {
            Update::Changed => {}
            Update::Flushed => match self.after_flush.pop_front() {
                Some(AfterFlush::Save(request)) => return self.write_now(*request),
                Some(AfterFlush::End(ended)) => {
                    live.skip_idle();
                    self.app.end(ended.to_string());
                }
                None => return,
            },
            Update::Closed => {
                self.app.end("capture failed".to_owned());
                self.app.show_error(
                    "the capture has failed: s saves what there is, and q says why".to_owned(),
                );
            }
        }
        self.app.update(live.profile().clone());
    }

    async fn show(&mut self, link: &mut Link) -> io::Result<()> {
        let _log_held = log::Hold::begin();
        let mut terminal = Terminal::open()?;
        let mut events = input::events()?;
        let mut next_step = Instant::now();
        self.draw_within(FOR_AN_ANSWER);
        loop {
            if let Some(job) = self.app.job() {
                self.worker.submit(job);
            }
            if let (Some((loader, _)), Some(load)) = (&self.loader, self.app.next_load()) {
                let _ = loader.send(load);
            }
            let (mut effect, frozen_at) = (None, self.app.frozen_at());
            tokio::select! {
                biased;
                notice = link.next_notice() => match notice {
                    Notice::Signal(Signal::Stop { .. }) | Notice::Stopped { .. } => return Ok(()),
                    Notice::Signal(Signal::Suspend) => effect = Some(Effect::Suspend),
                    Notice::Signal(Signal::Continued) => effect = Some(Effect::Redraw),
                    Notice::Signal(Signal::ChildChanged) => {}
                    Notice::Ended(ended) => self.flush_then(AfterFlush::End(ended), link),
                },
                () = sleep_until(self.next_frame.unwrap_or(next_step)), if self.next_frame.is_some() => {
                    self.next_frame = None;
                    if terminal.is_behind() {
                        self.draw_within(FOR_THE_TERMINAL);
                    } else {
                        terminal.draw(|frame| self.app.draw(frame.buffer_mut()))?;
                    }
                }
                Some(answer) = self.answers.recv() => {
                    self.app.accept(answer);
                    self.draw_within(FOR_THE_REST);
                }
                event = events.recv() => {
                    let Some(event) = event.flatten() else { return Ok(()) };
                    if event.is_resize() {
                        terminal.resized()?;
                    }
                    let was_playing = self.app.is_playing();
                    effect = self.app.handle(&event);
                    if !was_playing {
                        next_step = Instant::now() + PLAYING_STEP;
                    }
                    self.draw_within(if self.app.is_waiting() { FOR_AN_ANSWER } else { Duration::ZERO });
                }
                Some(update) = async { Some(self.live.as_mut()?.next(frozen_at).await) } => {
                    self.apply(update);
                }
                Some((load, outcome)) = async { self.loader.as_mut()?.1.recv().await } => {
                    self.loaded(load, outcome);
                }
                Some(written) = self.writing.join_next() => {
                    match written? {
                        Ok(message) => {
                            self.app.write_succeeded(message.clone());
                            self.written.push(message);
                        }
                        Err(failed) => self.app.write_failed(failed.asked, &failed.why, failed.elsewhere),
                    }
                    self.draw_within(Duration::ZERO);
                }
                () = sleep_until(next_step), if self.app.is_playing() => {
                    next_step = Instant::now() + PLAYING_STEP;
                    self.app.tick();
                    self.draw_within(FOR_AN_ANSWER);
                }
            }
            match effect {
                Some(Effect::Quit) => return Ok(()),
                Some(Effect::Write(request)) => self.write_when_complete(request, link),
                Some(Effect::Redraw) => terminal.retake()?,
                Some(Effect::Suspend) => terminal.suspend()?,
                _ => continue,
            }
            self.draw_within(Duration::ZERO);
        }
    }
}

//! The loop: it only passes messages and draws. Queries, compaction and files have their own threads.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use iortop_profile::model::Profile;
use iortop_tui::{Answer, App, Content, Effect, Keep, Options, Worker};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::feed::Feed;
use super::files::{self, Failure};
use super::input::{self, Request, Signals};
use super::terminal::Terminal;
use crate::message::{failure, say};

/// How long a frame waits for the answer to a key, so that a quick one causes no flicker.
const FOR_AN_ANSWER: Duration = Duration::from_millis(25);
/// How long it waits for the next part of an answer.
const FOR_THE_REST: Duration = Duration::from_millis(8);
/// How long it waits for a terminal that has not taken the last frame yet.
const FOR_THE_TERMINAL: Duration = Duration::from_millis(20);
const PLAYING_STEP: Duration = Duration::from_secs(1);

pub struct Screen {
    app: App,
    worker: Worker,
    answers: mpsc::UnboundedReceiver<Answer>,
    feed: Option<Feed>,
    output: Option<PathBuf>,
    /// A live screen that was given `-o` leaves a snapshot even if `s` is never pressed.
    owes_snapshot: bool,
    writing: JoinSet<Result<String, Box<Failure>>>,
    /// What was written, to say again once the screen has gone.
    written: Vec<String>,
    next_frame: Option<Instant>,
}

impl Screen {
    pub fn new(
        profile: Profile,
        options: Options,
        feed: Option<Feed>,
        output: Option<PathBuf>,
    ) -> Result<Self> {
        let (sender, answers) = mpsc::unbounded_channel();
        Ok(Self {
            app: App::new(profile, options, crossterm::terminal::size()?.into()),
            worker: Worker::spawn(move |answer| drop(sender.send(answer)))?,
            answers,
            owes_snapshot: feed.is_some() && output.is_some(),
            feed,
            output,
            writing: JoinSet::new(),
            written: Vec::new(),
            next_frame: None,
        })
    }

    pub async fn run(mut self, mut signals: Signals) -> Result<()> {
        let mut outcome = self.show(&mut signals).await.context("cannot use the terminal");
        if let Some(feed) = self.feed.take() {
            let (profile, saves, stopped) = feed.stop();
            saves.into_iter().for_each(|keep| self.write(keep, &profile));
            if self.owes_snapshot {
                let content = Content::Snapshot { frozen: None, view: self.app.view() };
                self.write(Keep { path: None, content }, &profile);
            }
            outcome = outcome.and(stopped);
        }
        self.written.iter().for_each(say);
        loop {
            let written = tokio::select! {
                biased;
                written = self.writing.join_next() => written,
                () = signals.interrupt() => return Err(failure("interrupted while a file was being written", "letting it finish")),
            };
            let Some(written) = written else { return outcome };
            match written? {
                Ok(message) => say(message),
                Err(failed) => outcome = outcome.and(Err(failed.give_up())),
            }
        }
    }

    fn draw_within(&mut self, delay: Duration) {
        let due = Instant::now() + delay;
        self.next_frame = Some(self.next_frame.map_or(due, |earlier| earlier.min(due)));
    }

    fn write(&mut self, keep: Keep, whole: &Profile) {
        self.owes_snapshot &= !matches!(keep.content, Content::Snapshot { .. });
        let (whole, output) = (whole.clone(), self.output.clone());
        self.writing.spawn_blocking(move || files::write(keep, whole, output));
    }

    fn write_now(&mut self, keep: Option<Box<Keep>>) {
        if let Some(keep) = keep {
            let whole = self.feed.as_ref().map(Feed::profile).cloned().unwrap_or_default();
            self.write(*keep, &whole);
        }
    }

    fn keep(&mut self, keep: Box<Keep>) {
        let ready = match (&mut self.feed, &keep.content) {
            (Some(feed), Content::Snapshot { frozen: None, .. }) => feed.complete(keep),
            _ => Some(keep),
        };
        self.write_now(ready);
    }

    async fn show(&mut self, signals: &mut Signals) -> io::Result<()> {
        let mut terminal = Terminal::open()?;
        let mut events = input::events()?;
        let mut next_step = Instant::now();
        self.draw_within(FOR_AN_ANSWER);
        loop {
            if let Some(job) = self.app.job() {
                self.worker.submit(job);
            }
            let mut effect = None;
            tokio::select! {
                biased;
                request = signals.next() => match request {
                    Request::End | Request::Interrupt => return Ok(()),
                    Request::Suspend => effect = Some(Effect::Suspend),
                    Request::Continued => effect = Some(Effect::Redraw),
                    Request::ChildChanged => self.feed.iter_mut().for_each(Feed::check_for_end),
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
                Some(news) = async { Some(self.feed.as_mut()?.next().await) } => {
                    let ready = self.feed.as_mut().and_then(|feed| feed.take(news, &mut self.app));
                    self.write_now(ready);
                }
                Some(written) = self.writing.join_next() => {
                    match written? {
                        Ok(message) => {
                            self.app.kept(message.clone());
                            self.written.push(message);
                        }
                        Err(failed) => self.app.not_kept(failed.asked, &failed.why, failed.elsewhere),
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
                None => continue,
                Some(Effect::Quit) => return Ok(()),
                Some(Effect::Keep(keep)) => self.keep(keep),
                Some(Effect::Redraw) => terminal.retake()?,
                Some(Effect::Suspend) => terminal.suspend()?,
            }
            self.draw_within(Duration::ZERO);
        }
    }
}

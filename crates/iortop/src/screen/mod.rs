//! The live screen and replay: the terminal, the capture and the files around `iortop_tui`.

mod event_loop;
mod feed;
mod files;
mod input;
mod terminal;

use std::env;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Result;
use iortop_capture::capture::Event;
use iortop_profile::model::{Field, Metric, Profile};
use iortop_profile::{Bytes, Span};
use iortop_tui::{Mode, Options, Palette};

use self::event_loop::Screen;
use self::feed::Feed;
use self::input::Signals;
use crate::message::{failure, relay, say, shown};
use crate::session::Session;

/// What the command line says about the screen.
pub struct Settings {
    /// Empty if not given.
    pub by: Vec<Field>,
    pub metric: Option<Metric>,
    pub filter: Option<String>,
    pub span: Option<Span>,
    pub top: Option<usize>,
    pub output: Option<PathBuf>,
    /// The share of `--max-memory` for segments.
    pub max_memory: Bytes,
    pub color: bool,
}

impl Settings {
    fn options(&self, mode: Mode) -> Options {
        let term = env::var("TERM").unwrap_or_default();
        let rich = ["256", "direct", "kitty", "alacritty", "foot", "ghostty", "wezterm"];
        let rich = rich.iter().any(|word| term.contains(word))
            || env::var_os("COLORTERM").is_some() && term != "linux";
        // crossterm heeds NO_COLOR by itself, which would overrule `--color always`.
        crossterm::style::force_color_output(true);
        Options {
            mode,
            palette: match (self.color, rich) {
                (false, _) => Palette::Mono,
                (true, false) => Palette::Ansi16,
                (true, true) => Palette::Ansi256,
            },
            zone: Some(jiff::tz::TimeZone::system()),
            by: self.by.clone(),
            metric: self.metric,
            filter: self.filter.clone(),
            span: self.span,
            top: self.top,
            ..Options::default()
        }
    }
}

pub fn require_terminal() -> Result<()> {
    let has_keys = io::stdin().is_terminal() || File::open("/dev/tty").is_ok();
    let why = if !io::stdout().is_terminal() || !has_keys {
        "there is no terminal"
    } else if env::var_os("TERM").is_some_and(|term| term == "dumb") {
        "TERM says that the terminal is dumb"
    } else {
        return Ok(());
    };
    Err(failure(
        format!("cannot show the screen: {why}"),
        "`iortop record` to capture, `iortop report FILE` to read, or `iortop trace` for a line per call",
    ))
}

fn block_on(work: impl Future<Output = Result<()>>) -> Result<()> {
    relay::start();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(work);
    // A compaction is of no more use, and a write that is still running has been given up.
    runtime.shutdown_background();
    outcome
}

/// `warnings` are what was wrong with the files, which the screen would otherwise cover.
pub fn replay(
    profile: Profile,
    saved_view: Vec<(String, String)>,
    warnings: Vec<String>,
    settings: Settings,
) -> Result<()> {
    let options = Options { saved_view, notes: warnings, ..settings.options(Mode::Replay) };
    block_on(async {
        Screen::new(profile, options, None, settings.output)?.run(Signals::new()?).await
    })
}

pub fn live(
    start: impl FnOnce(Box<dyn FnMut(Event) + Send>) -> Result<Session>,
    settings: Settings,
) -> Result<()> {
    block_on(async {
        // From here on no signal can end iortop and leave its command behind.
        let signals = Signals::new()?;
        let feed = Feed::start(start, settings.max_memory)?;
        let log = feed.log().map(|log| format!("the command's output is in {}", shown(log)));
        let options =
            Options { notes: log.iter().cloned().collect(), ..settings.options(Mode::Live) };
        let outcome = Screen::new(Profile::default(), options, Some(feed), settings.output)?
            .run(signals)
            .await;
        log.inspect(|log| say(log));
        outcome
    })
}

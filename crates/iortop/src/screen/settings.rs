//! What the command line and the environment say about the screen.

use std::env;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use iortop_profile::build;
use iortop_profile::error::{Failure, Result};
use iortop_profile::model::{Field, Metric};
use iortop_profile::query::Filter;
use iortop_tui::app::Options;
use iortop_tui::{Mode, Palette};

pub struct Settings {
    /// Empty if not given.
    pub by: Vec<Field>,
    pub metric: Option<Metric>,
    pub filter: Option<Filter>,
    pub top: Option<usize>,
    pub output: Option<PathBuf>,
    pub color: bool,
}

impl Settings {
    pub(super) fn options(&self, mode: Mode) -> Options {
        let term = env::var("TERM").unwrap_or_default();
        let rich = ["256", "direct", "kitty", "alacritty", "foot", "ghostty", "wezterm"];
        let rich = rich.iter().any(|word| term.contains(word))
            || env::var_os("COLORTERM").is_some() && term != "linux";
        // crossterm heeds NO_COLOR by itself, which would overrule `--color always`.
        crossterm::style::force_color_output(true);
        build!(Options {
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
            top: self.top
        })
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
    Err(Failure::new(
        format!("cannot show the screen: {why}"),
        "`iortop record` to capture, `iortop report FILE` to read, or `iortop trace` for a line per call",
    ))
}

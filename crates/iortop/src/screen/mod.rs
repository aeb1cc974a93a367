//! The loop of the live screen and of replay.
#![expect(unused_variables, dead_code, clippy::todo, reason = "only the signatures have landed")]

use std::path::PathBuf;

use anyhow::Result;
use iortop_capture::Event;
use iortop_profile::{Bytes, Field, Metric, Profile, Span};

use crate::session::Session;

pub struct Settings {
    pub by: Vec<Field>,
    pub metric: Option<Metric>,
    pub filter: Option<String>,
    pub span: Option<Span>,
    pub top: Option<usize>,
    pub output: Option<PathBuf>,
    pub max_memory: Bytes,
    pub color: bool,
}

pub fn require_terminal() -> Result<()> {
    todo!()
}

pub fn replay(profile: Profile, view: Vec<(String, String)>, settings: Settings) -> Result<()> {
    todo!()
}

pub fn live(
    start: impl FnOnce(Box<dyn FnMut(Event) + Send>) -> Result<Session>,
    settings: Settings,
) -> Result<()> {
    todo!()
}

//! The live screen and replay: the terminal and the files around `iortop_tui`, as a sink of a session.

mod event_loop;
mod files;
mod input;
mod recording;
mod settings;
mod sink;
mod terminal;

pub use self::recording::Recording;
pub use self::settings::{Settings, require_terminal};
pub use self::sink::{Live, Replay};

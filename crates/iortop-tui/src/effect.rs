//! What the screen asks of the program around it.

use std::path::PathBuf;
use std::sync::Arc;

use iortop_profile::Span;
use iortop_profile::model::{Call, Metric, Profile};
use iortop_profile::query::Query;

/// Something that the screen cannot do itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Effect {
    /// Write a file, and report with [`App::write_succeeded`](crate::app::App::write_succeeded) or
    /// [`App::write_failed`](crate::app::App::write_failed).
    Write(Box<WriteRequest>),
    /// Clear the terminal and draw all of it again.
    Redraw,
    /// Stop, as Ctrl-Z does in a shell.
    Suspend,
    /// Close the screen.
    Quit,
}

/// What a replay needs read from its files. See [`App::next_load`](crate::app::App::next_load).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Load {
    /// Everything, folded to fit.
    Whole,
    /// This time and some segments on each side of it, in all the detail that is stored.
    Around(Span),
    /// The incident with this place among [`Options::incidents`](crate::app::Options::incidents).
    Incident(usize),
}

/// A file to write.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WriteRequest {
    /// What the user typed; `None` for the usual place.
    pub path: Option<PathBuf>,
    /// What goes into it.
    pub content: Content,
}

/// A request to write to the usual place.
impl From<Content> for WriteRequest {
    fn from(content: Content) -> Self {
        Self { path: None, content }
    }
}

/// What a file is to hold.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Content {
    /// The profile, for a replay.
    Snapshot {
        /// `None` is everything captured until now.
        frozen: Option<Arc<Profile>>,
        /// See [`App::saved_view`](crate::app::App::saved_view).
        view: Vec<(String, String)>,
    },
    /// What is on screen.
    Export(Export),
}

/// What is on screen, in each of the forms that the extension of a file's name can ask for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Export {
    /// The profile that is shown.
    pub profile: Arc<Profile>,
    /// The view's grouping, filter and window.
    pub query: Query,
    /// What the view is sorted or weighed by.
    pub metric: Metric,
    /// The most groups to write.
    pub top: Option<usize>,
    /// The single calls of a view that lists them. A table has these instead of the query's groups.
    pub calls: Option<Vec<Call>>,
    /// The screen itself, as plain text.
    pub text: String,
}

//! What the screen asks of the program around it.

use std::path::PathBuf;
use std::sync::Arc;

use iortop_profile::model::{Call, Metric, Profile};
use iortop_profile::query::Query;

#[derive(Clone, Debug)]
pub enum Effect {
    /// Write a file, and report with [`App::kept`](crate::App::kept) or
    /// [`App::not_kept`](crate::App::not_kept).
    Keep(Box<Keep>),
    /// Clear the terminal and draw all of it again.
    Redraw,
    Suspend,
    Quit,
}

/// A file to write.
#[derive(Clone, Debug)]
pub struct Keep {
    /// What the user typed; `None` for the usual place.
    pub path: Option<PathBuf>,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub enum Content {
    Snapshot {
        /// `None` is everything captured until now.
        frozen: Option<Arc<Profile>>,
        view: Vec<(String, String)>,
    },
    Export(Export),
}

/// What is on screen, in each of the forms that the ending of a file's name can ask for.
#[derive(Clone, Debug)]
pub struct Export {
    pub profile: Arc<Profile>,
    pub query: Query,
    pub metric: Metric,
    pub top: Option<usize>,
    /// The lines of the Calls view, which stand in for the query's groups.
    pub calls: Option<Vec<Call>>,
    /// The screen itself.
    pub text: String,
}

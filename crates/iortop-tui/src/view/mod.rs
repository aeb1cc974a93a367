//! What a view is to the rest of the screen.
//!
//! A [`View`] is the little state that the user has chosen, and lives in the app. The worker gets a
//! copy, and builds a [`Body`] from it: the items to select and to draw.

mod body;
mod cursor;
mod setting;

use std::any::Any;
use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Debug;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use iortop_profile::model::{Call, Field, Metric, Profile};
use iortop_profile::query::Filter;

pub use self::body::{
    Annotation, Annotations, Body, Destination, DrawState, ItemId, Topic, digest,
};
pub use self::cursor::Cursor;
pub use self::setting::{Choices, TypedSetting};
use crate::action::{Action, Binding, ViewId};
use crate::data::{Cache, Cancellable, Context};

/// A key that the footer suggests: its rank (the highest is dropped first when the line is short),
/// its action, and a word for it.
pub type Hint = (u8, Action, &'static str);

/// The branches of a tree that the user has expanded (true) or collapsed.
pub type Branches = BTreeMap<ItemId, bool>;

/// What the app has to do after a view has taken an action.
pub enum Response {
    Done,
    /// The items are grouped another way, so the selection goes to the first line.
    Regrouped,
    /// The ids of the items have lost their meaning, so the selection and the way back are dropped.
    Restarted,
    Menu(Choices),
    Prompt(TypedSetting),
}

/// A view's part of an [`Export`](crate::effect::Export).
pub struct ExportPlan {
    pub by: Vec<Field>,
    pub metric: Metric,
    /// Terms to add to the filter.
    pub filter: Filter,
    pub calls: Option<Vec<Call>>,
    /// That of the name to suggest.
    pub extension: &'static str,
}

impl Default for ExportPlan {
    fn default() -> Self {
        let by = vec![Field::Comm, Field::Path, Field::Syscall];
        Self { by, metric: Metric::Time, filter: Filter::default(), calls: None, extension: "txt" }
    }
}

/// One tab of the screen, or the details of an item.
pub trait View: ViewState {
    fn id(&self) -> ViewId;

    /// Runs its queries. This is on the worker.
    fn build(&self, context: &Context, cache: &mut Cache) -> Cancellable<Arc<dyn Body>>;

    fn hints(&self) -> Vec<Hint>;

    /// What to say and what to suggest when the window has calls, and yet the body is blank.
    fn empty_text(&self) -> Option<(String, &'static str)> {
        None
    }

    /// The keys that it adds to those of the app. The help lists them.
    fn keys(&self) -> Vec<Binding> {
        Vec::new()
    }

    /// The headings that only it has, each with its meaning for the help.
    fn glossary(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// It gets each action before the app does, and returns `None` to pass it on.
    fn handle(&mut self, _action: Action, _profile: &Profile) -> Option<Response> {
        None
    }

    /// Whether the app switches to it for an action that the view on screen has passed on.
    fn is_opened_by(&self, _action: Action) -> bool {
        false
    }

    /// The settings that a snapshot saves, by name.
    fn settings(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// Changes a setting to a value from a snapshot, a menu or a prompt.
    fn set(&mut self, _name: &str, _value: &str) -> Result<Response, Box<dyn Error>> {
        Ok(Response::Done)
    }

    /// Applies `--by`, and says whether it is the view made for that grouping.
    fn group_by(&mut self, _by: &[Field]) -> bool {
        false
    }

    /// Applies `--metric`.
    fn weigh_by(&mut self, _metric: Metric) {}

    /// Makes sure that it shows `field`, for a link that promised so.
    fn include(&mut self, _field: Field) {}

    /// The terms that it adds to the user's filter.
    fn own_filter(&self) -> Filter {
        Filter::default()
    }

    /// The item that it is zoomed to, if it is a view that zooms.
    fn zoom(&mut self) -> Option<&mut ItemId> {
        None
    }

    /// `None` unless it can be a tree.
    fn branches(&mut self) -> Option<&mut Branches> {
        None
    }

    /// Whether the body of `earlier` may stay on screen until its own is ready.
    fn resembles(&self, earlier: &dyn View) -> bool {
        self.id() == earlier.id()
    }

    fn export(&self, _body: Option<&dyn Body>) -> ExportPlan {
        ExportPlan::default()
    }
}

/// `Clone` and `PartialEq` for a `dyn View`. A view gets it by deriving those.
pub trait ViewState: Any + Debug + Send + Sync + RefUnwindSafe {
    fn to_shared(&self) -> Arc<dyn View>;

    fn equals(&self, other: &dyn View) -> bool;
}

impl<T: View + Clone + PartialEq> ViewState for T {
    fn to_shared(&self) -> Arc<dyn View> {
        Arc::new(self.clone())
    }

    fn equals(&self, other: &dyn View) -> bool {
        (other as &dyn Any).downcast_ref() == Some(self)
    }
}

impl PartialEq for dyn View {
    fn eq(&self, other: &Self) -> bool {
        self.equals(other)
    }
}

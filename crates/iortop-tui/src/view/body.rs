//! What the worker builds for a view: items that can be selected, opened and drawn.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::Range;

use iortop_profile::Value;
use iortop_profile::model::{Call, Field};
use iortop_profile::query::Filter;
use jiff::tz::TimeZone;

use super::Cursor;
use crate::action::{Move, ViewId};
use crate::data::{Cancellable, Context};
use crate::draw::Canvas;

/// Identifies an item, so that it is found again when the figures change.
pub type ItemId = Vec<Value>;

/// The cells of a row that are too costly to work out for rows that are out of sight.
#[derive(Clone, Debug, Default)]
pub struct Annotation {
    pub trend: Vec<f64>,
    /// The process that spent the most time on it, and its pid or how many others there were.
    pub top_process: (String, String),
    /// Each errno with its count, and whether it is routine.
    pub errnos: Vec<(String, bool)>,
}

pub type Annotations = HashMap<ItemId, Annotation>;

/// What a page of details is about.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Topic {
    pub title: String,
    /// Matches its calls.
    pub filter: Filter,
    /// The fields that the filter fixes to one value, so that a table of them would say nothing.
    pub fixed: Vec<Field>,
    /// The one call that was opened.
    pub call: Option<Box<Call>>,
}

/// Where Enter leads.
#[derive(Clone)]
pub enum Destination {
    Details(Topic),
    /// Another view, with terms to add to the filter, and a field that it has to show.
    View(ViewId, Filter, Option<Field>),
    Zoom(ItemId),
    Expand,
}

/// What drawing needs besides the body itself.
pub struct DrawState<'a> {
    pub cursor: &'a mut Cursor<ItemId>,
    pub annotations: &'a Annotations,
    pub zone: &'a TimeZone,
}

/// Only `annotate` runs on the worker. The other methods hold up the screen, so their cost should
/// depend on what is in sight, and not on the size of the profile.
pub trait Body: Send + Sync {
    fn len(&self) -> usize;

    fn id(&self, index: usize) -> ItemId;

    fn position(&self, id: &ItemId) -> Option<usize>;

    /// The filter that matches the item's calls.
    fn filter(&self, index: usize) -> Option<Filter>;

    fn open(&self, index: usize) -> Option<Destination>;

    fn draw(&self, canvas: &mut Canvas, state: &mut DrawState);

    /// The item at or near `index` that can be selected.
    fn nearest(&self, index: usize) -> usize {
        index
    }

    /// The item that `step` leads to.
    fn walk(&self, cursor: &Cursor<ItemId>, step: Move) -> usize {
        cursor.after(step, self.len())
    }

    /// The item to the left or right.
    fn beside(&self, _index: usize, _by: isize) -> Option<usize> {
        None
    }

    /// The next or previous item that the search found.
    fn next_match(&self, _index: usize, _by: isize) -> Option<usize> {
        None
    }

    /// The branch of a tree that holds the item, and whether it is expanded.
    fn branch(&self, _index: usize) -> Option<(ItemId, bool)> {
        None
    }

    /// The single calls that it lists.
    fn calls(&self) -> Option<Vec<Call>> {
        None
    }

    fn annotate(&self, _context: &Context, _rows: Range<usize>) -> Cancellable<Annotations> {
        Ok(Annotations::new())
    }
}

/// A hash to store in place of an id, where the ids would take too much memory.
pub fn digest(id: &impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(id)
}

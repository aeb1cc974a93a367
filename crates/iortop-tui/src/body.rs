//! What every view is to the rest of the screen: things that can be selected, opened and drawn.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::Range;

use iortop_profile::model::{Call, Field};
use iortop_profile::{Cancelled, Value};
use jiff::tz::TimeZone;

use crate::canvas::Canvas;
use crate::cursor::Cursor;
use crate::engine::Inquiry;
use crate::keys::Move;
use crate::row::Note;
use crate::view::View;

/// Names an item, so that it is found again when the figures change.
pub type Key = Vec<Value>;

pub type Notes = HashMap<Key, Note>;

/// What a page of details is about.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subject {
    pub title: String,
    /// The filter terms that keep its calls.
    pub terms: String,
    /// The fields that those pin to one value, so that listing them would say nothing.
    pub settled: Vec<Field>,
    /// The one call that was opened.
    pub call: Option<Box<Call>>,
}

/// Where Enter leads.
#[derive(Clone)]
pub enum Opening {
    Details(Subject),
    /// Another view, with these terms added to the filter.
    Rows(View, String),
    Zoom(Key),
    Unfold,
}

/// What drawing needs besides the body itself.
pub struct Scene<'a> {
    pub cursor: &'a mut Cursor<Key>,
    pub notes: &'a Notes,
    pub zone: &'a TimeZone,
}

/// A view, worked out. It is made on the worker; all but `annotate` must cost only what is visible.
pub trait Body: Send + Sync {
    fn len(&self) -> usize;

    fn key(&self, index: usize) -> Key;

    fn position(&self, key: &Key) -> Option<usize> {
        (0..self.len()).find(|index| self.key(*index) == *key)
    }

    /// The filter terms that keep the item's calls.
    fn terms(&self, index: usize) -> Option<String>;

    fn open(&self, index: usize) -> Option<Opening>;

    fn draw(&self, canvas: &mut Canvas, scene: &mut Scene);

    /// Whether there is nothing to draw, so that the screen should say why.
    fn is_blank(&self) -> bool {
        self.len() == 0
    }

    /// The item at or near `index` that can be selected.
    fn nearest(&self, index: usize) -> usize {
        index
    }

    fn walk(&self, cursor: &Cursor<Key>, step: Move) -> usize {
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

    /// The branch of a tree that holds the item, and whether all of it is unfolded.
    fn branch(&self, _index: usize) -> Option<(Key, bool)> {
        None
    }

    /// The single calls that it lists.
    fn calls(&self) -> Option<Vec<Call>> {
        None
    }

    /// Works out what is too dear to know of every item.
    fn annotate(&self, _inquiry: &Inquiry, _visible: Range<usize>) -> Result<Notes, Cancelled> {
        Ok(Notes::new())
    }
}

/// Two lists of filter terms as one.
pub fn both(terms: &str, more: &str) -> String {
    format!("{terms} {more}").trim().to_owned()
}

/// Stands for a key where there are too many to keep.
pub fn digest(key: &impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(key)
}

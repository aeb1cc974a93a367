//! A table as a view: any number of rows, of which only those in sight are ever spelled out.

mod blocked;
mod groups;
mod notes;

use std::ops::Range;
use std::sync::Arc;

use iortop_profile::Cancelled;
use iortop_profile::model::{Field, Profile};

pub use self::groups::Groups;
use crate::body::{Body, Key, Notes, Opening, Scene, Subject};
use crate::canvas::Canvas;
use crate::columns::Column;
use crate::engine::Inquiry;
use crate::keys::Action;
use crate::row::Row;
use crate::table::Shape;
use crate::text;

/// Rows in their order.
pub trait Rows: Send + Sync {
    fn len(&self) -> usize;

    fn row(&self, index: usize) -> Row;

    fn position(&self, key: &Key) -> Option<usize>;

    /// `None` for a line that stands for folded ones.
    fn subject(&self, index: usize) -> Option<Subject>;

    /// See [`Body::branch`].
    fn branch(&self, _index: usize) -> Option<(Key, bool)> {
        None
    }

    /// The row, with no figures, on which the one call of this profile would count.
    fn stand_in(&self, call: &Profile) -> Option<(Row, Subject)>;
}

/// A row with a call in flight. Such rows come first, even those that have no figures yet.
struct Pinned {
    row: Row,
    subject: Subject,
}

pub struct Listing {
    shape: Shape,
    /// The fields that a row's notes are asked by, which start its key.
    fields: Vec<Field>,
    is_tree: bool,
    rows: Box<dyn Rows>,
    pinned: Vec<Pinned>,
    /// The indexes in `rows` of those that are pinned instead, in rising order.
    lifted: Vec<usize>,
    /// The order of the first rows, when the table is sorted by one of their notes.
    shuffled: Vec<usize>,
    limit: usize,
    /// What stands beside the count of its rows.
    pub footnote: Arc<str>,
}

impl Listing {
    pub fn new(
        inquiry: &Inquiry,
        shape: Shape,
        fields: &[Field],
        is_tree: bool,
        rows: impl Rows + 'static,
    ) -> Result<Self, Cancelled> {
        let mut listing = Self {
            shape,
            fields: fields.to_vec(),
            is_tree,
            rows: Box::new(rows),
            pinned: Vec::new(),
            lifted: Vec::new(),
            shuffled: Vec::new(),
            limit: inquiry.job.question.top.unwrap_or(usize::MAX),
            footnote: Arc::default(),
        };
        listing.pin_blocked(inquiry)?;
        if let Some(sort) =
            listing.shape.sort.filter(|sort| matches!(sort.column, Column::Trend | Column::Who))
        {
            listing.sort_by_note(inquiry, sort)?;
        }
        Ok(listing)
    }

    /// The index in `rows` of a line, or its pinned row.
    fn locate(&self, index: usize) -> Result<usize, &Pinned> {
        let Some(index) = index.checked_sub(self.pinned.len()) else {
            return Err(&self.pinned[index]);
        };
        let index = self.shuffled.get(index).copied().unwrap_or(index);
        Ok(self.lifted.iter().fold(index, |index, lifted| index + usize::from(*lifted <= index)))
    }

    fn row(&self, index: usize) -> Row {
        self.locate(index).map_or_else(|pinned| pinned.row.clone(), |index| self.rows.row(index))
    }

    fn subject(&self, index: usize) -> Option<Subject> {
        self.locate(index)
            .map_or_else(|pinned| Some(pinned.subject.clone()), |index| self.rows.subject(index))
    }
}

impl Body for Listing {
    fn len(&self) -> usize {
        self.pinned.len() + (self.rows.len() - self.lifted.len()).min(self.limit)
    }

    fn key(&self, index: usize) -> Key {
        self.row(index).key
    }

    fn position(&self, key: &Key) -> Option<usize> {
        self.pinned.iter().position(|pinned| pinned.row.key == *key).or_else(|| {
            let index = self.rows.position(key)?;
            let index = index - self.lifted.partition_point(|lifted| *lifted < index);
            Some(
                self.pinned.len()
                    + self.shuffled.iter().position(|at| *at == index).unwrap_or(index),
            )
        })
    }

    fn terms(&self, index: usize) -> Option<String> {
        self.subject(index).map(|subject| subject.terms)
    }

    fn open(&self, index: usize) -> Option<Opening> {
        Some(self.subject(index).map_or(Opening::Unfold, Opening::Details))
    }

    fn branch(&self, index: usize) -> Option<(Key, bool)> {
        self.rows.branch(self.locate(index).ok()?)
    }

    fn annotate(&self, inquiry: &Inquiry, visible: Range<usize>) -> Result<Notes, Cancelled> {
        let rows: Vec<_> =
            (visible.start..visible.end.min(self.len())).map(|index| self.row(index)).collect();
        let notes = self.notes(inquiry, &rows)?;
        Ok(rows
            .into_iter()
            .zip(notes)
            .filter(|(row, _)| !row.is_rest)
            .map(|(row, note)| (row.key, note))
            .collect())
    }

    fn draw(&self, canvas: &mut Canvas, scene: &mut Scene) {
        let grid = self.shape.fit(canvas.width());
        grid.draw_heading(canvas, 0);
        let (len, page) = (self.len(), canvas.height().saturating_sub(1));
        // A table that goes on gives its last line to saying how far.
        let counted = len > page && page > 3;
        for (y, index) in (1..).zip(scene.cursor.scroll(len, page - usize::from(counted))) {
            let row = self.row(index);
            grid.draw_row(canvas, y, index, &row, scene.notes.get(&row.key));
            if index == scene.cursor.index {
                canvas.select(y);
            }
        }
        if counted {
            let place = format!("row {} of {len}", scene.cursor.index + 1);
            let end = canvas.put(1, page, &place, canvas.palette.faint());
            canvas.put_cut(end + 3, page, &self.footnote, canvas.palette.accent());
            canvas.on_click(end + 3, end + 3 + text::width(&self.footnote), page, Action::Tree);
        }
    }
}

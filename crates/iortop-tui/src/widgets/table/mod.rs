//! The body of a table. It can have millions of rows, so only those in sight are ever built.

mod annotations;
mod groups;
mod in_flight;

use std::ops::Range;
use std::sync::Arc;

use iortop_profile::model::{Field, Profile};
use iortop_profile::query::Filter;

pub use self::groups::Groups;
use super::{TableLayout, TableRow};
use crate::action::Action;
use crate::column::{Column, Sort};
use crate::data::{Cancellable, Context};
use crate::draw::{Canvas, text};
use crate::view::{Annotations, Body, Destination, DrawState, ItemId, Topic};

/// A table's rows, in their order.
pub trait RowSource: Send + Sync {
    fn len(&self) -> usize;

    fn row(&self, index: usize) -> TableRow;

    fn position(&self, id: &ItemId) -> Option<usize>;

    /// `None` for a row that stands for several hidden ones.
    fn topic(&self, index: usize) -> Option<Topic>;

    /// See [`Body::branch`].
    fn branch(&self, _index: usize) -> Option<(ItemId, bool)> {
        None
    }

    /// The row on which the one call in this profile would count.
    fn row_of_call(&self, call: &Profile) -> Option<(TableRow, Topic)>;
}

/// A row with a call in flight. Such rows come first, even those that have no figures yet.
struct Pinned {
    row: TableRow,
    topic: Topic,
}

pub struct TableBody {
    layout: TableLayout,
    /// The fields to annotate by. The id of each row starts with its values of these.
    fields: Vec<Field>,
    is_tree: bool,
    rows: Box<dyn RowSource>,
    pinned: Vec<Pinned>,
    /// The indexes in `rows` of those that have moved to `pinned`, in rising order.
    moved: Vec<usize>,
    /// The order of the first rows, when the table is sorted by an annotation.
    reordered: Vec<usize>,
    limit: usize,
    /// What stands beside the count of its rows, and what a click on that does.
    pub footnote: Option<(Arc<str>, Action)>,
}

impl TableBody {
    pub fn new(
        context: &Context,
        layout: TableLayout,
        fields: &[Field],
        is_tree: bool,
        rows: impl RowSource + 'static,
    ) -> Cancellable<Self> {
        let mut table = Self {
            layout,
            fields: fields.to_vec(),
            is_tree,
            rows: Box::new(rows),
            pinned: Vec::new(),
            moved: Vec::new(),
            reordered: Vec::new(),
            limit: context.top,
            footnote: None,
        };
        table.pin_in_flight(context)?;
        if let Some(sort @ Sort { column: Column::Trend | Column::TopProcess, .. }) =
            table.layout.sort
        {
            table.sort_by_annotation(context, sort)?;
        }
        Ok(table)
    }

    /// The index in `rows` of the row at `index` on screen, or else its pinned row.
    fn locate(&self, index: usize) -> Result<usize, &Pinned> {
        let Some(index) = index.checked_sub(self.pinned.len()) else {
            return Err(&self.pinned[index]);
        };
        let index = self.reordered.get(index).copied().unwrap_or(index);
        Ok(self.moved.iter().fold(index, |index, moved| index + usize::from(*moved <= index)))
    }

    fn row(&self, index: usize) -> TableRow {
        self.locate(index).map_or_else(|pinned| pinned.row.clone(), |index| self.rows.row(index))
    }

    fn topic(&self, index: usize) -> Option<Topic> {
        self.locate(index)
            .map_or_else(|pinned| Some(pinned.topic.clone()), |index| self.rows.topic(index))
    }
}

impl Body for TableBody {
    fn len(&self) -> usize {
        self.pinned.len() + (self.rows.len() - self.moved.len()).min(self.limit)
    }

    fn id(&self, index: usize) -> ItemId {
        self.row(index).id
    }

    fn position(&self, id: &ItemId) -> Option<usize> {
        self.pinned.iter().position(|pinned| pinned.row.id == *id).or_else(|| {
            let index = self.rows.position(id)?;
            let index = index - self.moved.partition_point(|moved| *moved < index);
            let reordered = self.reordered.iter().position(|at| *at == index);
            Some(self.pinned.len() + reordered.unwrap_or(index))
        })
    }

    fn filter(&self, index: usize) -> Option<Filter> {
        self.topic(index).map(|topic| topic.filter)
    }

    fn open(&self, index: usize) -> Option<Destination> {
        Some(self.topic(index).map_or(Destination::Expand, Destination::Details))
    }

    fn branch(&self, index: usize) -> Option<(ItemId, bool)> {
        self.rows.branch(self.locate(index).ok()?)
    }

    fn annotate(&self, context: &Context, visible: Range<usize>) -> Cancellable<Annotations> {
        let rows: Vec<_> =
            (visible.start..visible.end.min(self.len())).map(|index| self.row(index)).collect();
        let annotations = self.annotations(context, &rows)?;
        let annotated = rows.into_iter().zip(annotations).filter(|(row, _)| !row.is_rest);
        Ok(annotated.map(|(row, annotation)| (row.id, annotation)).collect())
    }

    fn draw(&self, canvas: &mut Canvas, state: &mut DrawState) {
        let grid = self.layout.fit(canvas.width());
        grid.draw_heading(canvas, 0);
        let (len, page) = (self.len(), canvas.height().saturating_sub(1));
        // If the rows do not all fit, the last line says how many there are.
        let counted = len > page && page > 3;
        for (y, index) in (1..).zip(state.cursor.scroll(len, page - usize::from(counted))) {
            let row = self.row(index);
            grid.draw_row(canvas, y, index, &row, state.annotations.get(&row.id));
            if index == state.cursor.index {
                canvas.select(y);
            }
        }
        if counted {
            let place = format!("row {} of {len}", state.cursor.index + 1);
            let end = canvas.put(1, page, &place, canvas.palette.faint());
            if let Some((footnote, action)) = &self.footnote {
                canvas.put_cut(end + 3, page, footnote, canvas.palette.accent());
                canvas.on_click(end + 3, end + 3 + text::width(footnote), page, *action);
            }
        }
    }
}

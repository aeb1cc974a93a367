//! A page of mixed lines: text, short tables and single calls. The cursor skips what leads nowhere.

use iortop_profile::Nanos;
use iortop_profile::model::Call;
use ratatui::style::Style;

use crate::body::{Body, Key, Opening, Scene};
use crate::canvas::Canvas;
use crate::cursor::Cursor;
use crate::keys::{Action, Move};
use crate::row::Row;
use crate::table::Shape;
use crate::text;
use crate::views::calls;

pub enum Content {
    Words(Vec<(String, Style)>),
    /// The title of a list of calls, over a rule.
    Title(String, Style),
    /// These have the index of their table's shape.
    Heading(usize),
    Row(usize, Box<Row>),
    CallHeading,
    /// With its age, if it is still in flight.
    Call(Box<Call>, Option<Nanos>),
}

/// What makes a line one that can be selected.
pub struct Link {
    pub key: Key,
    pub terms: String,
    pub opening: Opening,
}

#[derive(Default)]
pub struct Sheet {
    lines: Vec<(Content, Option<Link>)>,
    shapes: Vec<Shape>,
}

impl Sheet {
    pub fn push(&mut self, content: Content) {
        self.lines.push((content, None));
    }

    pub fn link(&mut self, content: Content, link: Link) {
        self.lines.push((content, Some(link)));
    }

    pub fn gap(&mut self) {
        self.push(Content::Words(Vec::new()));
    }

    /// Adds `text` after `lead`, on as many lines as it needs on a screen of this `width`.
    pub fn paragraph(&mut self, lead: (&str, Style), text: &str, style: Style, width: usize) {
        let indent = text::width(lead.0);
        for (at, line) in
            text::wrap(text, width.saturating_sub(indent + 2).max(8)).into_iter().enumerate()
        {
            let start = if at == 0 { lead.0.to_owned() } else { " ".repeat(indent) };
            self.push(Content::Words(vec![(start, lead.1), (line.to_owned(), style)]));
        }
    }

    /// Starts a table, and returns what its rows name it by.
    pub fn table(&mut self, shape: Shape) -> usize {
        self.push(Content::Heading(self.shapes.len()));
        self.shapes.push(shape);
        self.shapes.len() - 1
    }

    fn is_link(&self, index: &usize) -> bool {
        self.lines[*index].1.is_some()
    }

    fn link_at(&self, index: usize) -> Option<&Link> {
        self.lines[index].1.as_ref()
    }

    fn at_or_after(&self, index: usize) -> Option<usize> {
        (index..self.len()).find(|at| self.is_link(at))
    }

    fn before(&self, index: usize) -> Option<usize> {
        (0..index.min(self.len())).rfind(|at| self.is_link(at))
    }
}

impl Body for Sheet {
    fn len(&self) -> usize {
        self.lines.len()
    }

    fn key(&self, index: usize) -> Key {
        self.link_at(index).map(|link| link.key.clone()).unwrap_or_default()
    }

    fn position(&self, key: &Key) -> Option<usize> {
        (0..self.len()).find(|index| self.link_at(*index).is_some_and(|link| link.key == *key))
    }

    fn terms(&self, index: usize) -> Option<String> {
        self.link_at(index).map(|link| link.terms.clone())
    }

    fn open(&self, index: usize) -> Option<Opening> {
        self.link_at(index).map(|link| link.opening.clone())
    }

    fn nearest(&self, index: usize) -> usize {
        self.at_or_after(index).or_else(|| self.before(index)).unwrap_or(0)
    }

    fn walk(&self, cursor: &Cursor<Key>, step: Move) -> usize {
        let index = cursor.after(step, self.len());
        let upwards = self.before(index + 1).filter(|_| index < cursor.index);
        upwards.unwrap_or_else(|| self.nearest(index))
    }

    fn calls(&self) -> Option<Vec<Call>> {
        let call = |(content, _): &(Content, _)| match content {
            Content::Call(call, _) => Some((**call).clone()),
            _ => None,
        };
        // A call can be among both the slowest and the latest.
        let mut calls: Vec<_> = self.lines.iter().filter_map(call).collect();
        calls.sort_by_key(|call| (call.began, call.actor.tid));
        calls.dedup();
        Some(calls)
    }

    fn draw(&self, canvas: &mut Canvas, scene: &mut Scene) {
        let selected = scene.cursor.index;
        // What stands between the selection and its neighbours belongs to it, so that shows too.
        let above = self.before(selected).map_or(0, |index| index + 1);
        let below = self.at_or_after(selected + 1).unwrap_or(self.len()).saturating_sub(1);
        let lines = match above {
            0 => [below, above, selected],
            _ => [above, below, selected],
        };
        for (y, index) in scene.cursor.reveal(&lines, self.len(), canvas.height()).enumerate() {
            let (content, link) = &self.lines[index];
            match content {
                Content::Words(words) => drop(
                    words.iter().fold(1, |x, (text, style)| canvas.put_cut(x, y, text, *style)),
                ),
                Content::Title(title, style) => {
                    let end = canvas.put(1, y, title, *style);
                    canvas.rule(end + 1, y);
                }
                Content::Heading(shape) => {
                    self.shapes[*shape].fit(canvas.width()).draw_heading(canvas, y)
                }
                Content::Row(shape, row) => {
                    self.shapes[*shape].fit(canvas.width()).draw_row(canvas, y, index, row, None)
                }
                Content::CallHeading => calls::draw_heading(&mut canvas.rows(y, 1)),
                Content::Call(call, age) => {
                    calls::draw(&mut canvas.rows(y, 1), call, *age, scene.zone)
                }
            }
            if link.is_some() {
                canvas.on_click(0, usize::MAX, y, Action::Select(index));
                if index == selected {
                    canvas.select(y);
                }
            }
        }
    }
}

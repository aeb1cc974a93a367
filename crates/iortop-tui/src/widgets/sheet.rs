//! A page of mixed lines: text, short tables and single calls. The cursor skips what leads nowhere.

use iortop_profile::model::{Call, InFlight};
use iortop_profile::query::Filter;
use iortop_profile::{Nanos, Value};
use ratatui::style::Style;

use super::{TableLayout, TableRow, call_line};
use crate::action::{Action, Move};
use crate::draw::{BOLD, Canvas, Palette, text};
use crate::view::{Body, Cursor, Destination, DrawState, ItemId, Topic};

pub enum Line {
    Text(Vec<(String, Style)>),
    /// The title of a list of calls, over a rule.
    Title(String, Style),
    /// These have the index of their table's layout.
    Heading(usize),
    Row(usize, Box<TableRow>),
    CallHeading,
    /// With its age, if it is still in flight.
    Call(Box<Call>, Option<Nanos>),
}

/// What makes a line one that can be selected.
struct Link {
    id: ItemId,
    /// `None` for a call. There can be many of those, so theirs is made when it is needed.
    destination: Option<Destination>,
}

#[derive(Default)]
pub struct Sheet {
    lines: Vec<(Line, Option<Link>)>,
    layouts: Vec<TableLayout>,
    /// Whether any of its calls has a cause, for which all get a column.
    has_causes: bool,
}

impl Sheet {
    pub fn push(&mut self, line: Line) {
        self.lines.push((line, None));
    }

    /// Adds a line that can be selected.
    pub fn link(&mut self, line: Line, id: ItemId, destination: Destination) {
        self.lines.push((line, Some(Link { id, destination: Some(destination) })));
    }

    pub fn gap(&mut self) {
        self.push(Line::Text(Vec::new()));
    }

    /// Adds `text` after `lead`, on as many lines as it needs on a screen of this `width`.
    pub fn paragraph(&mut self, lead: (&str, Style), text: &str, style: Style, width: usize) {
        let indent = text::width(lead.0);
        for (at, line) in
            text::wrap(text, width.saturating_sub(indent + 2).max(8)).into_iter().enumerate()
        {
            let start = if at == 0 { lead.0.to_owned() } else { " ".repeat(indent) };
            self.push(Line::Text(vec![(start, lead.1), (line.to_owned(), style)]));
        }
    }

    /// Starts a table, and returns the index of its layout.
    pub fn table(&mut self, layout: TableLayout) -> usize {
        self.push(Line::Heading(self.layouts.len()));
        self.layouts.push(layout);
        self.layouts.len() - 1
    }

    pub fn in_flight(&mut self, calls: &[InFlight], palette: Palette) {
        let calls = calls.iter().map(|it| (&it.call, Some(it.age)));
        self.call_list(("IN FLIGHT", palette.bad()), calls, usize::MAX);
    }

    pub fn slowest(&mut self, calls: &[Call], most: usize) {
        self.call_list(("SLOWEST", BOLD), calls.iter().map(|call| (call, None)), most);
    }

    /// Adds the first `most` of `calls` under a title. Those in flight come with their age.
    pub fn call_list<'a>(
        &mut self,
        (title, style): (&str, Style),
        calls: impl ExactSizeIterator<Item = (&'a Call, Option<Nanos>)>,
        most: usize,
    ) {
        let heading = match (calls.len(), most) {
            (0, _) | (_, 0) => return,
            (all, _) if all > most => format!("{title} {most} of {all} kept"),
            (all, _) => format!("{title} {all}"),
        };
        self.push(Line::Title(heading, style));
        for (call, age) in calls.take(most) {
            let tid = Value::Number(call.actor.tid.map_or(0, |tid| tid.0.into()));
            let id = vec![title.into(), Value::Number(call.began.0), tid];
            let link = Link { id, destination: None };
            self.has_causes |= call.cause.is_some();
            self.lines.push((Line::Call(Box::new(call.clone()), age), Some(link)));
        }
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

    fn id(&self, index: usize) -> ItemId {
        self.link_at(index).map(|link| link.id.clone()).unwrap_or_default()
    }

    fn position(&self, id: &ItemId) -> Option<usize> {
        (0..self.len()).find(|index| self.link_at(*index).is_some_and(|link| link.id == *id))
    }

    fn filter(&self, index: usize) -> Option<Filter> {
        match self.open(index)? {
            Destination::Details(Topic { filter, .. }) | Destination::View(_, filter, _) => {
                Some(filter)
            }
            Destination::Zoom(_) | Destination::Expand => None,
        }
    }

    fn open(&self, index: usize) -> Option<Destination> {
        match &self.lines[index] {
            (Line::Call(call, _), _) => Some(Destination::Details(call_line::topic(call))),
            (_, link) => link.as_ref()?.destination.clone(),
        }
    }

    fn nearest(&self, index: usize) -> usize {
        self.at_or_after(index).or_else(|| self.before(index)).unwrap_or(0)
    }

    fn walk(&self, cursor: &Cursor<ItemId>, step: Move) -> usize {
        let index = cursor.after(step, self.len());
        let upwards = self.before(index + 1).filter(|_| index < cursor.index);
        upwards.unwrap_or_else(|| self.nearest(index))
    }

    fn calls(&self) -> Option<Vec<Call>> {
        let call = |(line, _): &(Line, _)| match line {
            Line::Call(call, _) => Some((**call).clone()),
            _ => None,
        };
        // A call can be among both the slowest and the latest.
        let mut calls: Vec<_> = self.lines.iter().filter_map(call).collect();
        calls.sort_by_key(|call| (call.began, call.actor.tid));
        calls.dedup();
        Some(calls)
    }

    fn draw(&self, canvas: &mut Canvas, state: &mut DrawState) {
        let selected = state.cursor.index;
        // The lines around the selection that cannot be selected are scrolled into sight with it.
        let above = self.before(selected).map_or(0, |index| index + 1);
        let below = self.at_or_after(selected + 1).unwrap_or(self.len()).saturating_sub(1);
        let lines = match above {
            0 => [below, above, selected],
            _ => [above, below, selected],
        };
        for (y, index) in state.cursor.reveal(&lines, self.len(), canvas.height()).enumerate() {
            let (line, link) = &self.lines[index];
            match line {
                Line::Text(words) => drop(
                    words.iter().fold(1, |x, (text, style)| canvas.put_cut(x, y, text, *style)),
                ),
                Line::Title(title, style) => {
                    let end = canvas.put(1, y, title, *style);
                    canvas.rule(end + 1, y);
                }
                Line::Heading(layout) => {
                    self.layouts[*layout].fit(canvas.width()).draw_heading(canvas, y)
                }
                Line::Row(layout, row) => {
                    self.layouts[*layout].fit(canvas.width()).draw_row(canvas, y, index, row, None)
                }
                Line::CallHeading => {
                    call_line::draw_heading(&mut canvas.rows(y, 1), self.has_causes)
                }
                Line::Call(call, age) => {
                    call_line::draw(&mut canvas.rows(y, 1), call, *age, self.has_causes, state.zone)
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

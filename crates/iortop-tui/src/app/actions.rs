//! What each action does.

use std::mem;

use iortop_profile::model::Field;
use iortop_profile::query::Filter;

use super::menu::Menu;
use super::prompt::Purpose;
use super::{App, Overlay, Place, Tone};
use crate::body::{Body, Opening, both};
use crate::columns::{Column, Sort};
use crate::cursor::Cursor;
use crate::effect::Effect;
use crate::keys::Action;
use crate::view::{CallLists, Tabulation, View};
use crate::views;

/// The item `by` places after `current`, going round.
fn cycle<T: Copy + PartialEq>(items: &[T], current: T, by: isize) -> T {
    let at = items.iter().position(|item| *item == current).unwrap_or(0);
    items[(at as isize + by).rem_euclid(items.len() as isize) as usize]
}

impl App {
    /// Whether this view is on screen, and not the details of one of its rows.
    pub(super) fn is_on(&self, view: View) -> bool {
        self.arrangement.view == view && self.subject.is_none()
    }

    fn table(&mut self) -> Option<&mut Tabulation> {
        self.arrangement.table_mut().filter(|_| self.subject.is_none())
    }

    pub(super) fn act(&mut self, action: Action) -> Option<Effect> {
        use Action as A;
        let on_rows =
            matches!(action, A::Move(_) | A::Open | A::Unfold(_) | A::Match(_) | A::Narrow)
                || matches!(action, A::Select(_) | A::ToggleFold(_))
                || matches!(action, A::Sideways(_)) && self.is_on(View::Flame);
        if on_rows {
            self.act_on_rows(action);
            return None;
        }
        self.early.clear();
        let view = self.arrangement.view;
        match action {
            A::Show(view) => self.show(view),
            A::CycleView(by) => self.show(cycle(&View::ALL, view, by)),
            A::Back => self.back(),
            A::Sideways(by) if self.is_on(View::Calls) => self.cycle_calls(by),
            A::Group if self.is_on(View::Calls) => self.cycle_calls(1),
            A::Group | A::Metric if self.is_on(View::Latency) => self.arrangement.gaps ^= true,
            A::Sideways(_) | A::SortBy(_) | A::Reverse | A::Tree | A::Group => self.arrange(action),
            A::Metric | A::Order => {
                if !self.is_on(View::Flame) {
                    self.show(View::Flame);
                }
                self.overlay =
                    Some(Overlay::Menu(Menu::new(action, &self.arrangement, &self.picture)));
            }
            A::Edit if self.is_on(View::Flame) => self.prompt(Purpose::Search, self.search.clone()),
            A::Edit => self.prompt(Purpose::Filter, self.arrangement.filter.clone()),
            A::Widen => self.widen(),
            A::Freeze => self.toggle_pause(),
            A::Step(steps) => self.step(steps),
            A::GoTo(moment) => self.go_to(moment),
            A::Window => self.next_window(),
            A::Baseline => self.mark_baseline(),
            A::Save => return Some(self.save()),
            A::Export => self.export(),
            A::Help => self.overlay = Some(Overlay::Help { scroll: 0 }),
            A::Reset => self.reset(),
            A::Redraw => return Some(Effect::Redraw),
            A::Suspend => return Some(Effect::Suspend),
            A::Quit => return Some(Effect::Quit),
            _ => {}
        }
        None
    }

    /// Acts on the selection. A key that was typed ahead waits for the rows that it was meant for;
    /// a move or a click acts on those that are in sight.
    pub(super) fn act_on_rows(&mut self, action: Action) {
        let page = self.question().page;
        let in_sight = self.asked.as_ref().is_some_and(|job| job.question.page.resembles(&page));
        let at_once = matches!(action, Action::Move(_) | Action::Select(_) | Action::ToggleFold(_));
        let ready = !self.is_waiting() || at_once && in_sight && self.early.is_empty();
        let Some(body) = self.shown.body.clone().filter(|_| ready) else {
            return self.early.push_back(action);
        };
        let (body, index) = (&*body, self.cursor.index);
        if index >= body.len() {
            return;
        }
        match action {
            Action::Move(step) => self.select(body, Some(body.walk(&self.cursor, step))),
            Action::Sideways(by) => self.select(body, body.beside(index, by)),
            Action::Select(clicked) if clicked == index && self.cursor.key.is_some() => {
                self.open(body)
            }
            Action::Select(clicked) => self.select(body, Some(clicked)),
            Action::Open => self.open(body),
            Action::Unfold(open) => self.fold(body, index, Some(open)),
            Action::ToggleFold(clicked) if clicked < body.len() => self.fold(body, clicked, None),
            Action::Match(by) => match body.next_match(index, by) {
                None => self.say(Tone::Plain, "no match here; / searches in Flame"),
                found => self.select(body, found),
            },
            Action::Narrow => match body.terms(index).filter(|terms| !terms.is_empty()) {
                Some(terms) => self.narrow(&terms),
                None => self.say(Tone::Plain, "no filter can pick this out"),
            },
            _ => {}
        }
    }

    fn select(&mut self, body: &dyn Body, index: Option<usize>) {
        if let Some(index) = index.filter(|index| *index < body.len()) {
            self.cursor.select(index, body.key(index));
        }
    }

    fn fold(&mut self, body: &dyn Body, index: usize, open: Option<bool>) {
        let folds = self.folds.get_mut(self.arrangement.view as usize);
        if let Some(((key, is_open), folds)) = body.branch(index).zip(folds) {
            folds.insert(key.clone(), open.unwrap_or(!is_open));
            self.cursor.select(index, key);
        }
    }

    fn open(&mut self, body: &dyn Body) {
        let index = self.cursor.index;
        self.select(body, Some(index));
        let mut here = Place {
            view: self.arrangement.view,
            filter: None,
            subject: self.subject.clone(),
            zoom: self.zoom.clone(),
            cursor: self.cursor.clone(),
        };
        match body.open(index) {
            None => return,
            Some(Opening::Unfold) => return self.fold(body, index, Some(true)),
            Some(Opening::Zoom(frame)) => self.zoom = frame,
            Some(Opening::Details(subject)) => {
                (self.subject, self.cursor) = (Some(subject), Cursor::default())
            }
            Some(Opening::Rows(view, terms)) => {
                here.filter = Some(self.arrangement.filter.clone());
                self.narrow(&terms);
                // Only a list of calling code leads to Flame.
                if view == View::Flame && !self.arrangement.order.contains(&Field::Stack) {
                    (self.arrangement.order, self.zoom) =
                        (vec![Field::Stack, Field::Syscall], Vec::new());
                }
                (self.arrangement.view, self.subject, self.cursor) =
                    (view, None, Cursor::default());
            }
        }
        self.trail.push(here);
    }

    fn back(&mut self) {
        match self.trail.pop() {
            Some(place) => {
                (self.arrangement.view, self.subject) = (place.view, place.subject);
                (self.zoom, self.cursor) = (place.zoom, place.cursor);
                if let Some(filter) = place.filter {
                    self.arrangement.filter = filter;
                }
            }
            None if self.is_on(View::Flame) && !self.search.is_empty() => self.search.clear(),
            None if self.is_on(View::Flame) && !self.zoom.is_empty() => self.zoom.clear(),
            None => self.cursor = Cursor::default(),
        }
    }

    fn show(&mut self, view: View) {
        let cursor = mem::take(&mut self.cursor);
        let first =
            mem::take(&mut self.trail).into_iter().next().filter(|_| !self.is_on(View::Flame));
        let (left, cursor) =
            first.map_or((self.arrangement.view, cursor), |place| (place.view, place.cursor));
        self.parked[left as usize] = cursor;
        self.cursor = mem::take(&mut self.parked[view as usize]);
        (self.arrangement.view, self.subject) = (view, None);
    }

    fn cycle_calls(&mut self, by: isize) {
        let lists = [CallLists::Both, CallLists::Slowest, CallLists::Latest];
        self.arrangement.calls = cycle(&lists, self.arrangement.calls, by);
    }

    fn arrange(&mut self, action: Action) {
        let view = self.arrangement.view;
        let Some(table) = self.table() else { return };
        let before = (table.group, table.tree);
        match action {
            Action::Sideways(by) => {
                table.sort = Sort::by(cycle(&views::sortable(view, table), table.sort.column, by))
            }
            Action::SortBy(column) if column != table.sort.column => table.sort = Sort::by(column),
            Action::SortBy(_) | Action::Reverse => table.sort.reversed ^= true,
            Action::Tree if view != View::Syscalls => {
                (table.tree, table.group) = (!table.tree, view.groupings()[0])
            }
            Action::Group => {
                (table.tree, table.group) = (false, cycle(view.groupings(), table.group, 1))
            }
            _ => {}
        }
        if before != (table.group, table.tree) {
            if !views::sortable(view, table).contains(&table.sort.column) {
                table.sort = Sort::by(Column::Time);
            }
            self.cursor.index = 0;
        }
    }

    fn narrow(&mut self, terms: &str) {
        let filter = &mut self.arrangement.filter;
        for term in Filter::term_ranges(terms).into_iter().map(|at| &terms[at]) {
            if !Filter::term_ranges(filter).into_iter().any(|at| filter[at] == *term) {
                *filter = both(filter, term);
            }
        }
    }

    fn widen(&mut self) {
        let filter = &mut self.arrangement.filter;
        match Filter::term_ranges(filter).last() {
            Some(last) => filter.truncate(filter[..last.start].trim_end().len()),
            None => self.say(Tone::Plain, "the filter is empty"),
        }
    }
}

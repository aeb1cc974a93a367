//! What each action does.

use std::mem;

use super::menu::Menu;
use super::navigation::Navigation;
use super::playback::{Destination, Playback};
use super::prompt::Prompt;
use super::{App, Overlay, Tone};
use crate::action::Action;
use crate::effect::Effect;
use crate::view::{Cursor, Response};

impl App {
    pub(super) fn act(&mut self, action: Action) -> Option<Effect> {
        // What was typed ahead is for this screen, so an action that may change the screen drops it.
        let typed_ahead = mem::take(&mut self.typed_ahead);
        if action == Action::Back && self.navigation.can_go_back() {
            self.navigation.go_back();
            return None;
        }
        if let Some(response) = self.offer_to_views(action) {
            self.respond(response, action);
            return None;
        }
        match action {
            Action::Move(_)
            | Action::Sideways(_)
            | Action::Open
            | Action::Expand(_)
            | Action::NextMatch(_)
            | Action::AddTerms
            | Action::Select(_)
            | Action::ToggleBranch(_) => {
                self.typed_ahead = typed_ahead;
                self.act_on_items(action);
            }
            Action::Show(id) => self.navigation.show(id),
            Action::CycleView(by) => self.navigation.cycle_tabs(by),
            Action::Back => self.navigation.cursor = Cursor::default(),
            Action::Find => self.prompt(Prompt::filter(&self.navigation.filter)),
            Action::RemoveTerm if self.navigation.filter.is_empty() => {
                self.say(Tone::Plain, "the filter is empty")
            }
            Action::RemoveTerm => self.navigation.filter.pop(),
            Action::Pause => self.move_in_time(Playback::toggle_pause),
            Action::Step(steps) => self.go_to(Destination::Steps(steps)),
            Action::Window => self.move_in_time(Playback::next_window),
            Action::GoTo(moment) => self.go_to(Destination::moment(moment)),
            Action::TypeTime => match self.playback.whole() {
                Ok(_) => self.prompt(Prompt::time()),
                Err(refusal) => self.say(Tone::Plain, refusal),
            },
            Action::Worst => self.seek_worst(),
            Action::NextIncident(by) => match self.playback.next_incident(by) {
                Ok(number) => self.go_to_incident(number),
                Err(refusal) => self.say(Tone::Plain, refusal),
            },
            Action::Incident(number) => self.go_to_incident(number),
            Action::Baseline => {
                let (Ok(message) | Err(message)) = self.playback.toggle_baseline();
                self.say(Tone::Plain, message);
            }
            Action::Save => return Some(self.save()),
            Action::Export => self.export(),
            Action::Help => self.overlay = Some(Overlay::Help { scroll: 0 }),
            Action::Reset => {
                self.seeks_worst_in = None;
                self.playback.reset();
                self.navigation = Navigation::new(&self.playback.visible);
            }
            Action::Redraw => return Some(Effect::Redraw),
            Action::Suspend => return Some(Effect::Suspend),
            Action::Quit => return Some(Effect::Quit),
            // These mean something only to a view or a menu.
            Action::Own(_) | Action::Group | Action::Metric => {}
            Action::SortBy(_) | Action::Choose(_) => {}
        }
        None
    }

    /// Offers an action to the view on screen, and then to a view that the action opens.
    fn offer_to_views(&mut self, action: Action) -> Option<Response> {
        let (navigation, profile) = (&mut self.navigation, &self.playback.visible);
        navigation.view_mut().handle(action, profile).or_else(|| {
            let opened = navigation.tabs().find(|view| view.is_opened_by(action))?.id();
            navigation.show(opened);
            navigation.view_mut().handle(action, profile)
        })
    }

    /// Does what a view has asked for on `action`.
    pub(super) fn respond(&mut self, response: Response, action: Action) {
        match response {
            Response::Done => {}
            Response::Regrouped => self.navigation.cursor.index = 0,
            Response::Restarted => self.navigation.restart(),
            Response::Menu(choices) => {
                self.overlay = Some(Overlay::Menu(Menu::new(action, choices)))
            }
            Response::Prompt(setting) => self.prompt(Prompt::setting(setting)),
        }
    }

    pub(super) fn move_in_time(
        &mut self,
        change: impl FnOnce(&mut Playback) -> Result<(), &'static str>,
    ) {
        self.seeks_worst_in = None;
        if let Err(refusal) = change(&mut self.playback) {
            self.say(Tone::Plain, refusal);
        }
    }

    /// Acts on the selected item. If the worker has yet to deliver the items that the action is meant
    /// for, it waits for them; but a move or a click acts at once on similar ones that are in sight.
    pub(super) fn act_on_items(&mut self, action: Action) {
        let at_once =
            matches!(action, Action::Move(_) | Action::Select(_) | Action::ToggleBranch(_))
                && self.answers.resembles(self.navigation.view())
                && self.typed_ahead.is_empty();
        let Some(body) = self.answers.body.clone().filter(|_| at_once || !self.is_waiting()) else {
            return self.typed_ahead.push(action);
        };
        let (body, navigation) = (&*body, &mut self.navigation);
        let index = navigation.cursor.index;
        if index >= body.len() {
            return;
        }
        match action {
            Action::Move(step) => {
                navigation.select(body, Some(body.walk(&navigation.cursor, step)))
            }
            Action::Sideways(by) => navigation.select(body, body.beside(index, by)),
            Action::Select(clicked) if clicked == index && navigation.cursor.id.is_some() => {
                navigation.open(body)
            }
            Action::Select(clicked) => navigation.select(body, Some(clicked)),
            Action::Open => navigation.open(body),
            Action::Expand(expand) => navigation.expand(body, index, Some(expand)),
            Action::ToggleBranch(clicked) if clicked < body.len() => {
                navigation.expand(body, clicked, None)
            }
            Action::NextMatch(by) => match body.next_match(index, by) {
                None => self.say(Tone::Plain, "no match here; / searches in Flame"),
                found => navigation.select(body, found),
            },
            Action::AddTerms => match body.filter(index).filter(|terms| !terms.is_empty()) {
                Some(terms) => navigation.filter.add(&terms),
                None => self.say(Tone::Plain, "no filter can pick this out"),
            },
            _ => {}
        }
    }
}

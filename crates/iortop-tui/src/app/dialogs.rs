//! What the keys do in a menu and at a prompt. Each change applies at once, and Esc takes it back.

use crossterm::event::{Event, KeyCode, KeyEvent};
use iortop_profile::query::Filter;
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

use super::menu::Menu;
use super::prompt::{Mistake, Prompt, Purpose};
use super::{App, Overlay};
use crate::action::Action;
use crate::effect::{Effect, WriteRequest};

/// The most characters that one paste adds.
const LONGEST_PASTE: usize = 8192;

impl App {
    fn set(&mut self, name: &str, value: &str) -> Result<(), Mistake> {
        let response = self.navigation.view_mut().set(name, value).map_err(Mistake::general)?;
        self.respond(response, Action::Open);
        Ok(())
    }

    pub(super) fn act_in_menu(&mut self, mut menu: Menu, action: Action) -> Option<Effect> {
        if action != Action::Back && !menu.handle(action) {
            return self.act(action);
        }
        let closes = matches!(action, Action::Back | Action::Open | Action::Choose(_));
        let selected = menu.selected().filter(|_| action != Action::Back);
        // The view itself has offered these values, so it accepts them.
        if let Some(value) = selected.or(closes.then_some(&menu.choices.current)) {
            let _ = self.set(menu.choices.name, value);
        }
        if !closes {
            self.overlay = Some(Overlay::Menu(menu));
        } else if action != Action::Back && selected.is_none() {
            self.overlay = menu.choices.other.map(Prompt::setting).map(Overlay::Prompt);
        }
        None
    }

    pub(super) fn prompt(&mut self, prompt: Prompt) {
        self.overlay = Some(Overlay::Prompt(prompt));
    }

    /// Applies as much of the prompt's text as is right.
    fn apply(&mut self, prompt: &Prompt) -> Result<(), Mistake> {
        let text = prompt.input.value();
        match &prompt.purpose {
            Purpose::Filter { .. } => {
                let (filter, error) = Filter::parse_prefix(text);
                self.navigation.filter = filter;
                error.map_or(Ok(()), |error| Err(Mistake { at: error.at, message: error.message }))
            }
            Purpose::Setting(setting) => self.set(setting.name, text),
            Purpose::FileName(_) if text.trim().is_empty() => Err(Mistake::general("name a file")),
            // Half a time is no mistake yet.
            Purpose::FileName(_) | Purpose::Time => Ok(()),
        }
    }

    fn edit(&mut self, mut prompt: Prompt, change: impl FnOnce(&mut Input)) {
        change(&mut prompt.input);
        prompt.mistake = self.apply(&prompt).err();
        self.prompt(prompt);
    }

    fn take_prompt(&mut self) -> Option<Prompt> {
        match self.overlay.take_if(|overlay| matches!(overlay, Overlay::Prompt(_))) {
            Some(Overlay::Prompt(prompt)) => Some(prompt),
            _ => None,
        }
    }

    pub(super) fn paste(&mut self, text: &str) {
        let Some(prompt) = self.take_prompt() else { return };
        self.edit(prompt, |input| {
            for c in text.trim_end().chars().take(LONGEST_PASTE) {
                input.handle(InputRequest::InsertChar(if c.is_control() { ' ' } else { c }));
            }
        });
    }

    pub(super) fn type_key(&mut self, key: KeyEvent) -> Option<Effect> {
        let prompt = self.take_prompt()?;
        match key.code {
            KeyCode::Esc => match prompt.purpose {
                Purpose::Filter { before } => self.navigation.filter = before,
                // That value was in force before, so the view accepts it.
                Purpose::Setting(setting) => drop(self.set(setting.name, &setting.current)),
                Purpose::FileName(_) | Purpose::Time => {}
            },
            KeyCode::Enter if matches!(prompt.purpose, Purpose::Time) => {
                if let Err(why) = self.go_to_typed(prompt.input.value()) {
                    self.prompt(Prompt { mistake: Some(Mistake::general(why)), ..prompt });
                }
            }
            KeyCode::Enter if self.apply(&prompt).is_ok() => {
                if let Purpose::FileName(content) = prompt.purpose {
                    let path = Some(prompt.input.value().trim().into());
                    return Some(self.write(WriteRequest { path, content: *content }));
                }
            }
            _ => self.edit(prompt, |input| {
                input.handle_event(&Event::Key(key));
            }),
        }
        None
    }
}

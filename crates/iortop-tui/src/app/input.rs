//! From the terminal's events to actions.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::{Position, Size};

use super::{App, Overlay, keymap};
use crate::action::{Action, Move};
use crate::effect::Effect;

impl App {
    /// Takes a key, a click, a paste or a new size.
    pub fn handle(&mut self, event: &Event) -> Option<Effect> {
        match event {
            Event::Resize(width, height) => self.appearance.size = Size::new(*width, *height),
            Event::Key(key) if key.kind != KeyEventKind::Release => return self.key(*key),
            Event::Mouse(mouse) => return self.mouse(*mouse),
            Event::Paste(text) => self.paste(text),
            _ => {}
        }
        None
    }

    fn key(&mut self, mut key: KeyEvent) -> Option<Effect> {
        self.status = None;
        let typing = matches!(self.overlay, Some(Overlay::Prompt(_)));
        // Esc and the next key arrive as Alt when they come close together, as over a slow link.
        if key.modifiers == KeyModifiers::ALT && !(typing && key.code == KeyCode::Backspace) {
            self.key(KeyCode::Esc.into());
            key.modifiers = KeyModifiers::NONE;
            return self.key(key);
        }
        let action = keymap::action_of(key);
        match action {
            Some(action @ (Action::Quit | Action::Suspend | Action::Redraw))
                if key.modifiers.contains(KeyModifiers::CONTROL) =>
            {
                self.act(action)
            }
            _ if typing => self.type_key(key),
            _ => self.route(action?),
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) -> Option<Effect> {
        let place = Position::new(mouse.column, mouse.row);
        let action = match mouse.kind {
            _ if matches!(self.overlay, Some(Overlay::Prompt(_))) => return None,
            MouseEventKind::ScrollUp => Action::Move(Move::Up),
            MouseEventKind::ScrollDown => Action::Move(Move::Down),
            MouseEventKind::Down(MouseButton::Right) => Action::Back,
            MouseEventKind::Down(MouseButton::Left) => {
                let target = self.targets.iter().rfind(|(area, _)| area.contains(place));
                target.map(|(_, action)| *action).or(self.overlay.as_ref().map(|_| Action::Back))?
            }
            _ => return None,
        };
        self.status = None;
        self.route(action)
    }

    /// Gives an action to the help or the menu if one is open.
    fn route(&mut self, action: Action) -> Option<Effect> {
        match (self.overlay.take(), action) {
            (Some(Overlay::Help { scroll }), Action::Move(step)) => {
                let scroll = match step {
                    Move::Up => scroll.saturating_sub(1),
                    Move::Down => scroll + 1,
                    Move::PageUp | Move::First => 0,
                    Move::PageDown | Move::Last => {
                        scroll + usize::from(self.appearance.size.height)
                    }
                };
                self.overlay = Some(Overlay::Help { scroll });
            }
            (Some(Overlay::Help { .. }), Action::Help | Action::Back | Action::Open) => {}
            (Some(Overlay::Menu(menu)), _) => return self.act_in_menu(menu, action),
            _ => return self.act(action),
        }
        None
    }
}

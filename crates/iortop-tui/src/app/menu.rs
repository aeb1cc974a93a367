//! The box in which the user chooses the value of a view's setting.

use crate::action::Action;
use crate::draw::{Canvas, PLAIN};
use crate::view::{Choices, Cursor};

const WIDTH: usize = 36;

pub struct Menu {
    /// The action that opened it, which also goes to the next line.
    opener: Action,
    pub choices: Choices,
    cursor: Cursor<()>,
}

impl Menu {
    pub fn new(opener: Action, mut choices: Choices) -> Self {
        let mut cursor = Cursor::default();
        match choices.values.iter().position(|(value, _)| *value == choices.current) {
            Some(index) => cursor.index = index,
            None => choices.values.insert(0, (choices.current.clone(), "")),
        }
        Self { opener, choices, cursor }
    }

    fn len(&self) -> usize {
        self.choices.values.len() + usize::from(self.choices.other.is_some())
    }

    /// `None` on the line that leads to the prompt.
    pub fn selected(&self) -> Option<&str> {
        self.choices.values.get(self.cursor.index).map(|(value, _)| &**value)
    }

    /// Moves the selection, and says whether the action is one for a menu.
    pub fn handle(&mut self, action: Action) -> bool {
        self.cursor.index = match action {
            Action::Move(step) => self.cursor.after(step, self.len()),
            Action::Choose(index) => index.min(self.len() - 1),
            Action::Open => self.cursor.index,
            _ if action == self.opener => (self.cursor.index + 1) % self.len(),
            _ => return false,
        };
        true
    }

    pub fn draw(&mut self, canvas: &mut Canvas) {
        let (x, len) = (canvas.width().saturating_sub(WIDTH + 1), self.len());
        let mut inside = canvas.boxed(x, 1, WIDTH, len + 2, self.choices.title);
        for (y, index) in self.cursor.scroll(len, inside.height()).enumerate() {
            match self.choices.values.get(index) {
                Some((value, description)) => {
                    inside.put_cut(1, y, value, PLAIN);
                    inside.put(13, y, description, inside.palette.faint())
                }
                None => inside.put(1, y, "type another…", PLAIN),
            };
            inside.on_click(0, WIDTH, y, Action::Choose(index));
            if index == self.cursor.index {
                inside.select(y);
            }
        }
    }
}

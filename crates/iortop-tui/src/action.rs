//! What a key or a click asks for.

use crossterm::event::KeyCode;
use iortop_profile::Timestamp;

use crate::column::Column;

/// Names a view, by the title of its tab.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ViewId(pub &'static str);

impl ViewId {
    pub fn title(self) -> &'static str {
        self.0
    }

    /// As in a saved view, and in the name of an export.
    pub fn name(self) -> String {
        self.0.to_lowercase()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Up,
    Down,
    PageUp,
    PageDown,
    First,
    Last,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// A key that a view defines for itself, with [`Binding::own`].
    Own(char),
    Show(ViewId),
    CycleView(isize),
    Move(Move),
    Sideways(isize),
    Open,
    Back,
    Group,
    Metric,
    Expand(bool),
    Find,
    NextMatch(isize),
    AddTerms,
    RemoveTerm,
    Pause,
    Step(isize),
    Window,
    TypeTime,
    Worst,
    NextIncident(isize),
    Baseline,
    Save,
    Export,
    Help,
    Reset,
    Redraw,
    Suspend,
    Quit,
    // Only the mouse has these.
    Select(usize),
    ToggleBranch(usize),
    SortBy(Column),
    Choose(usize),
    GoTo(Timestamp),
    Incident(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Char(char),
    Ctrl(char),
    Code(KeyCode),
}

/// Some keys with their actions, and their line of the help.
#[derive(PartialEq)]
pub struct Binding {
    /// Its first word names the key in a hint.
    pub label: String,
    pub help: &'static str,
    pub keys: Vec<(Key, Action)>,
}

impl Binding {
    pub fn new(label: &str, help: &'static str, keys: &[(Key, Action)]) -> Self {
        Self { label: label.to_owned(), help, keys: keys.to_vec() }
    }

    pub fn char(key: char, help: &'static str, action: Action) -> Self {
        Self::new(&key.to_string(), help, &[(Key::Char(key), action)])
    }

    pub fn own(key: char, help: &'static str) -> Self {
        Self::char(key, help, Action::Own(key))
    }
}

/// The item `by` places after `current`, wrapping around.
pub fn cycle<T: Copy + PartialEq>(items: &[T], current: T, by: isize) -> T {
    let at = items.iter().position(|item| *item == current).unwrap_or(0);
    items[(at as isize + by).rem_euclid(items.len() as isize) as usize]
}

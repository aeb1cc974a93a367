//! The one key table. Input, the help and the hints of the last line all come from it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use iortop_profile::Timestamp;

use crate::columns::Column;
use crate::view::View;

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
    Show(View),
    CycleView(isize),
    Move(Move),
    Sideways(isize),
    Reverse,
    Open,
    Back,
    Tree,
    Group,
    Unfold(bool),
    Edit,
    Match(isize),
    Narrow,
    Widen,
    Metric,
    Order,
    Freeze,
    Step(isize),
    Window,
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
    ToggleFold(usize),
    SortBy(Column),
    Choose(usize),
    GoTo(Timestamp),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Key {
    Char(char),
    Ctrl(char),
    Code(KeyCode),
}

/// A line of the help.
pub struct Binding {
    pub label: &'static str,
    pub help: &'static str,
    keys: &'static [(Key, Action)],
}

const fn bind(label: &'static str, help: &'static str, keys: &'static [(Key, Action)]) -> Binding {
    Binding { label, help, keys }
}

#[rustfmt::skip]
pub const BINDINGS: &[(&str, &[Binding])] = {
    use Action as A;
    use Key::{Char, Code, Ctrl};
    use KeyCode as K;
    &[
        ("Move", &[
            bind("1-7 Tab", "switch view", &[
                (Char('1'), A::Show(View::Files)), (Char('2'), A::Show(View::Processes)),
                (Char('3'), A::Show(View::Syscalls)), (Char('4'), A::Show(View::Flame)),
                (Char('5'), A::Show(View::Latency)), (Char('6'), A::Show(View::Calls)),
                (Char('7'), A::Show(View::Findings)),
                (Code(K::Tab), A::CycleView(1)), (Code(K::BackTab), A::CycleView(-1)),
            ]),
            bind("↑↓ kj", "move; PgUp PgDn Home End", &[
                (Code(K::Up), A::Move(Move::Up)), (Char('k'), A::Move(Move::Up)),
                (Code(K::Down), A::Move(Move::Down)), (Char('j'), A::Move(Move::Down)),
                (Code(K::PageUp), A::Move(Move::PageUp)), (Code(K::PageDown), A::Move(Move::PageDown)),
                (Code(K::Home), A::Move(Move::First)), (Code(K::End), A::Move(Move::Last)),
            ]),
            bind("←→ hl", "sort column, or next frame", &[
                (Code(K::Left), A::Sideways(-1)), (Char('h'), A::Sideways(-1)),
                (Code(K::Right), A::Sideways(1)), (Char('l'), A::Sideways(1)),
            ]),
            bind("⏎ Enter", "open details, or zoom", &[(Code(K::Enter), A::Open)]),
            bind("Esc", "go back", &[(Code(K::Esc), A::Back), (Code(K::Backspace), A::Back)]),
        ]),
        ("Arrange", &[
            bind("r", "reverse the sort", &[(Char('r'), A::Reverse)]),
            bind("t", "tree or flat list", &[(Char('t'), A::Tree)]),
            bind("+ -", "unfold, fold a branch", &[
                (Char('+'), A::Unfold(true)), (Char('='), A::Unfold(true)), (Char('-'), A::Unfold(false)),
            ]),
            bind("g", "group by something else", &[(Char('g'), A::Group)]),
            bind("m", "metric of Flame or Latency", &[(Char('m'), A::Metric)]),
            bind("o", "order of fields in Flame", &[(Char('o'), A::Order)]),
        ]),
        ("Find", &[
            bind("/", "filter; in Flame, search", &[(Char('/'), A::Edit)]),
            bind("n N", "next, previous match", &[(Char('n'), A::Match(1)), (Char('N'), A::Match(-1))]),
            bind("f", "filter on the selection", &[(Char('f'), A::Narrow)]),
            bind("F", "take the last term off", &[(Char('F'), A::Widen)]),
        ]),
        ("Time", &[
            bind("Space", "freeze; in replay, play", &[(Char(' '), A::Freeze)]),
            bind("[]", "step one interval", &[(Char('['), A::Step(-1)), (Char(']'), A::Step(1))]),
            bind("{}", "step ten", &[(Char('{'), A::Step(-10)), (Char('}'), A::Step(10))]),
            bind("w", "1 s, 5 s, 1 min, everything", &[(Char('w'), A::Window)]),
            bind("b", "compare with this window", &[(Char('b'), A::Baseline)]),
        ]),
        ("Keep and leave", &[
            bind("s", "save a snapshot", &[(Char('s'), A::Save)]),
            bind("e", "export what is on screen", &[(Char('e'), A::Export)]),
            bind("?", "this help", &[(Char('?'), A::Help), (Code(K::F(1)), A::Help)]),
            bind("Ctrl-R", "reset the view", &[(Ctrl('r'), A::Reset)]),
            bind("Ctrl-L", "draw the screen again", &[(Ctrl('l'), A::Redraw)]),
            bind("Ctrl-Z", "suspend", &[(Ctrl('z'), A::Suspend)]),
            bind("q Ctrl-C", "quit", &[(Char('q'), A::Quit), (Ctrl('c'), A::Quit)]),
        ]),
    ]
};

fn bindings() -> impl Iterator<Item = &'static Binding> {
    BINDINGS.iter().flat_map(|(_, bindings)| *bindings)
}

impl Action {
    pub fn of(event: KeyEvent) -> Option<Self> {
        let key = match event.code {
            KeyCode::Char(c) if event.modifiers.contains(KeyModifiers::CONTROL) => Key::Ctrl(c),
            KeyCode::Char(c) => Key::Char(c),
            code => Key::Code(code),
        };
        bindings()
            .flat_map(|binding| binding.keys)
            .find(|(k, _)| *k == key)
            .map(|(_, action)| *action)
    }

    /// The key that does it, for a hint.
    pub fn label(self) -> &'static str {
        let does_it = |binding: &&Binding| binding.keys.iter().any(|(_, action)| *action == self);
        bindings().find(does_it).and_then(|binding| binding.label.split(' ').next()).unwrap_or("")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_key_does_two_things() {
        let keys: Vec<Key> =
            bindings().flat_map(|binding| binding.keys).map(|(key, _)| *key).collect();
        assert!(keys.iter().enumerate().all(|(at, key)| !keys[..at].contains(key)));
    }
}

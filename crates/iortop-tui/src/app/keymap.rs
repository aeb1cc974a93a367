//! The one table of keys. Input, the help and the footer's hints all come from it.

use std::sync::LazyLock;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use iortop_profile::model::Profile;

use crate::action::{Action, Binding, Key, Move};
use crate::views;

/// The sections of the help, each with its title.
pub static KEYMAP: LazyLock<Vec<(&str, Vec<Binding>)>> = LazyLock::new(|| {
    let views = views::all(&Profile::default());
    let numbers =
        ('1'..='9').zip(&views).map(|(key, view)| (Key::Char(key), Action::Show(view.id())));
    let tab = [(KeyCode::Tab, 1), (KeyCode::BackTab, -1)];
    let tab = tab.map(|(code, by)| (Key::Code(code), Action::CycleView(by)));
    let keys = numbers.chain(tab).collect();
    let switch = Binding { label: format!("1-{} Tab", views.len()), help: "switch view", keys };
    let mut of_views = Vec::new();
    for binding in views.iter().flat_map(|view| view.keys()) {
        if !of_views.contains(&binding) {
            of_views.push(binding);
        }
    }
    sections(switch, of_views)
});

#[rustfmt::skip]
fn sections(switch_view: Binding, of_views: Vec<Binding>) -> Vec<(&'static str, Vec<Binding>)> {
    use Action as A;
    use Key::{Char, Code, Ctrl};
    use KeyCode as K;
    let (bind, letter) = (Binding::new, Binding::char);
    vec![
        ("Move", vec![
            switch_view,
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
        ("Arrange", of_views),
        ("Find", vec![
            letter('/', "filter; in Flame, search", A::Find),
            bind("n N", "next, previous match", &[(Char('n'), A::NextMatch(1)), (Char('N'), A::NextMatch(-1))]),
            letter('f', "filter on the selection", A::AddTerms),
            letter('F', "take the last term off", A::RemoveTerm),
        ]),
        ("Time", vec![
            bind("Space", "freeze; in replay, play", &[(Char(' '), A::Pause)]),
            bind("[]", "step one interval", &[(Char('['), A::Step(-1)), (Char(']'), A::Step(1))]),
            bind("{}", "step ten", &[(Char('{'), A::Step(-10)), (Char('}'), A::Step(10))]),
            letter('T', "go to a time", A::TypeTime),
            letter('W', "go to the worst interval", A::Worst),
            bind("i I", "next, previous incident", &[(Char('i'), A::NextIncident(1)), (Char('I'), A::NextIncident(-1))]),
            letter('w', "1 s, 5 s, 1 min, everything", A::Window),
            letter('b', "compare with this window", A::Baseline),
        ]),
        ("Keep and leave", vec![
            letter('s', "save a snapshot", A::Save),
            letter('e', "export what is on screen", A::Export),
            bind("?", "this help", &[(Char('?'), A::Help), (Code(K::F(1)), A::Help)]),
            bind("Ctrl-R", "reset the view", &[(Ctrl('r'), A::Reset)]),
            bind("Ctrl-L", "draw the screen again", &[(Ctrl('l'), A::Redraw)]),
            bind("Ctrl-Z", "suspend", &[(Ctrl('z'), A::Suspend)]),
            bind("q Ctrl-C", "quit", &[(Char('q'), A::Quit), (Ctrl('c'), A::Quit)]),
        ]),
    ]
}

fn bindings() -> impl Iterator<Item = &'static Binding> {
    KEYMAP.iter().flat_map(|(_, bindings)| bindings)
}

pub fn action_of(event: KeyEvent) -> Option<Action> {
    let key = match event.code {
        KeyCode::Char(c) if event.modifiers.contains(KeyModifiers::CONTROL) => Key::Ctrl(c),
        KeyCode::Char(c) => Key::Char(c),
        code => Key::Code(code),
    };
    let mut keys = bindings().flat_map(|binding| &binding.keys);
    keys.find(|(bound, _)| *bound == key).map(|(_, action)| *action)
}

/// The key that does `action`, as a hint names it.
pub fn label_of(action: Action) -> &'static str {
    let does_it = |binding: &&Binding| binding.keys.iter().any(|(_, bound)| *bound == action);
    bindings().find(does_it).and_then(|binding| binding.label.split(' ').next()).unwrap_or("")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_key_does_two_things() {
        let keys: Vec<_> = bindings().flat_map(|binding| &binding.keys).collect();
        for (key, action) in &keys {
            assert!(keys.iter().all(|(other, its)| other != key || its == action), "{key:?}");
        }
    }

    #[test]
    fn every_hint_of_a_view_names_a_key() {
        for view in views::all(&Profile::default()) {
            for (_, action, word) in view.hints() {
                assert_ne!(label_of(action), "", "{word} in {:?}", view.id());
            }
        }
    }
}

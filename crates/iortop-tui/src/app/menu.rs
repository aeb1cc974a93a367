//! The menus of the flame graph. The graph behind one changes as its choice moves.

use iortop_profile::model::{Field, Metric, Profile};

use super::prompt::Purpose;
use super::{App, Overlay};
use crate::canvas::Canvas;
use crate::cursor::Cursor;
use crate::effect::Effect;
use crate::keys::Action;
use crate::theme::PLAIN;
use crate::view::{Arrangement, has_stacks, order_text};

#[derive(Clone, PartialEq)]
enum Choice {
    Metric(Metric),
    Order(Vec<Field>),
    TypeAnOrder,
}

pub struct Menu {
    /// The action that opened it, which also goes to the next choice.
    opener: Action,
    choices: Vec<Choice>,
    before: Choice,
    cursor: Cursor<()>,
}

fn orders(profile: &Profile) -> Vec<Vec<Field>> {
    use Field::{Comm, Container, Dir, Errno, Ext, Mount, Op, Path, Pid, Stack, Syscall, User};
    let mut orders = vec![
        vec![Comm, Path, Syscall],
        vec![Path, Syscall, Comm],
        vec![Syscall, Comm, Path],
        vec![Dir, Syscall],
        vec![Comm, Pid, Syscall, Errno],
        vec![Mount, Op, Ext],
        vec![Container, User, Comm, Path],
    ];
    if has_stacks(profile) {
        orders.splice(1..1, [vec![Comm, Stack, Syscall], vec![Stack, Path], vec![Path, Stack]]);
    }
    orders
}

impl Menu {
    pub fn new(opener: Action, arrangement: &Arrangement, profile: &Profile) -> Self {
        let (before, mut choices): (_, Vec<_>) = if opener == Action::Metric {
            let first = [Metric::Time, Metric::Count, Metric::Bytes];
            let rest = Metric::ALL.iter().copied().filter(|metric| !first.contains(metric));
            (
                Choice::Metric(arrangement.metric),
                first.into_iter().chain(rest).map(Choice::Metric).collect(),
            )
        } else {
            let orders = orders(profile).into_iter().map(Choice::Order);
            (
                Choice::Order(arrangement.order.clone()),
                orders.chain([Choice::TypeAnOrder]).collect(),
            )
        };
        if !choices.contains(&before) {
            choices.insert(0, before.clone());
        }
        let mut cursor = Cursor::default();
        cursor.index = choices.iter().position(|choice| *choice == before).unwrap_or(0);
        Self { opener, choices, before, cursor }
    }

    pub fn draw(&mut self, canvas: &mut Canvas) {
        let title = if self.opener == Action::Metric { "Metric" } else { "Order of fields" };
        let width = 36;
        let mut inside = canvas.boxed(
            canvas.width().saturating_sub(width + 1),
            1,
            width,
            self.choices.len() + 2,
            title,
        );
        for (y, index) in self.cursor.scroll(self.choices.len(), inside.height()).enumerate() {
            match &self.choices[index] {
                Choice::Metric(metric) => {
                    inside.put(1, y, metric.name(), PLAIN);
                    inside.put(13, y, metric.description(), inside.palette.faint())
                }
                Choice::Order(order) => inside.put_cut(1, y, &order_text(order), PLAIN),
                Choice::TypeAnOrder => inside.put(1, y, "type another…", PLAIN),
            };
            inside.on_click(0, width, y, Action::Choose(index));
            if index == self.cursor.index {
                inside.select(y);
            }
        }
    }
}

impl App {
    fn choose(&mut self, choice: &Choice) {
        match choice {
            Choice::Metric(metric) => self.arrangement.metric = *metric,
            Choice::Order(order) => self.reorder(order.clone()),
            Choice::TypeAnOrder => {}
        }
    }

    pub(super) fn reorder(&mut self, order: Vec<Field>) {
        if order != self.arrangement.order {
            self.arrangement.order = order;
            (self.zoom, self.cursor, self.trail) = Default::default();
        }
    }

    pub(super) fn steer(&mut self, mut menu: Menu, action: Action) -> Option<Effect> {
        let count = menu.choices.len();
        menu.cursor.index = match action {
            Action::Move(step) => menu.cursor.after(step, count),
            Action::Choose(index) => index.min(count - 1),
            Action::Open => menu.cursor.index,
            _ if action == menu.opener => (menu.cursor.index + 1) % count,
            Action::Back => {
                self.choose(&menu.before);
                return None;
            }
            _ => return self.act(action),
        };
        let choice = &menu.choices[menu.cursor.index];
        self.choose(choice);
        if !matches!(action, Action::Open | Action::Choose(_)) {
            self.overlay = Some(Overlay::Menu(menu));
        } else if *choice == Choice::TypeAnOrder {
            self.choose(&menu.before);
            self.prompt(Purpose::Order, order_text(&self.arrangement.order));
        }
        None
    }
}

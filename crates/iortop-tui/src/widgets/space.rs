//! How full the mounts are, and which deleted files still take space.
//!
//! ```text
//!  MOUNT           GROWTH  IN-ALL    FREE   FREE%    SIZE FULL-IN
//!  /var             +2.2G   +2.2G     49G     19%    252G   3m43s
//!
//!  DELETED, KEPT OPEN      SPACE  GROWTH  HELD BY
//!  /var/log/app.log         1.2G    +50M  app 912
//! ```

use iortop_profile::model::Field;
use iortop_profile::query::{MountRow, SpaceUse};
use iortop_profile::{Name, Value};

use super::{Line, Sheet, group_topic};
use crate::data::Context;
use crate::draw::{BOLD, PLAIN, text};
use crate::view::{Body, Destination};

const CELLS: usize = 8;

fn line(name: &str, room: usize, cells: &[impl AsRef<str>]) -> String {
    let name = text::cut_middle(name, room);
    let figures = cells.iter().map(|cell| format!("{:>CELLS$}", cell.as_ref()));
    format!("{name}{}{}", " ".repeat(room - text::width(&name)), String::from_iter(figures))
}

fn on_host(name: &Name, host: Option<&Name>, context: &Context) -> String {
    let hosts = || context.profile.segments().iter().map(|it| &it.source().host);
    let host = host.filter(|&host| hosts().any(|other| other.as_ref() != Some(host)));
    text::show(name) + &host.map(|host| format!("@{}", text::show(host))).unwrap_or_default()
}

impl Sheet {
    pub fn mounts(&mut self, context: &Context, space: &SpaceUse) {
        let room = context.width().saturating_sub(6 * CELLS + 2).clamp(12, 40);
        for (index, row) in space.mounts.iter().take(context.top).enumerate() {
            if index == 0 {
                self.begin_table(line("MOUNT", room, &MountRow::HEADINGS));
            }
            let (field, value) = match &row.space.device {
                device if device.is_empty() => (Field::Mount, &row.space.point),
                device => (Field::Device, device),
            };
            let topic = group_topic(&[field], &[Value::Text(value.clone())]);
            let id = [row.space.point.clone()].into_iter().chain(row.host.clone());
            let name = on_host(&row.space.point, row.host.as_ref(), context);
            let words = vec![(line(&name, room, &row.cells()), PLAIN)];
            self.link(
                Line::Text(words),
                id.map(Value::Text).collect(),
                Destination::Details(topic),
            );
        }
    }

    pub fn held_files(&mut self, context: &Context, space: &SpaceUse, most: usize) {
        let room = context.width().saturating_sub(2 * CELLS + 24).clamp(19, 64);
        for (index, (host, file)) in space.held.iter().flatten().take(most).enumerate() {
            if index == 0 {
                self.begin_table(
                    line("DELETED, KEPT OPEN", room, &["SPACE", "GROWTH"]) + "  HELD BY",
                );
            }
            let (name, figures) = (
                on_host(&file.path, host.as_ref(), context),
                [file.space.to_string(), file.growth.to_string()],
            );
            let words = format!("{}  {}", line(&name, room, &figures), file.held_by());
            let style = if file.is_closed { context.palette.faint() } else { PLAIN };
            self.push(Line::Text(vec![(words, style)]));
        }
    }

    fn begin_table(&mut self, heading: String) {
        if self.len() > 0 {
            self.gap();
        }
        self.push(Line::Text(vec![(heading, BOLD)]));
    }
}

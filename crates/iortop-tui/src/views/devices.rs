//! Devices: how busy each is, as `iostat` shows it, and who uses it, in the scope or not. Below them,
//! how full the mounts are.
//!
//! ```text
//!  DEVICE          UTIL  QUEUE  AWAIT   IOPS READ/s WRITE/s NO-FILE  WHY
//!  vda              98%   31.2  4.2ms   2.1k      0    1.9G      1%  journal 71%
//!    backup 4102                        2.0k      0    1.9G
//! ```

use std::sync::Arc;

use iortop_profile::Value;
use iortop_profile::model::Field;
use iortop_profile::query::DeviceRow;
use iortop_profile::words::known;

use crate::action::{Action, ViewId};
use crate::data::{Cache, Cancellable, Context};
use crate::draw::{BOLD, PLAIN, text};
use crate::view::{Body, Destination, ExportPlan, Hint, View};
use crate::widgets::{Line, Sheet, group_topic};

/// The cells of each figure, and those of the main cause with the gap before it.
const WIDTHS: [usize; 7] = [5, 6, 6, 6, 7, 8, 8];
const WHY: usize = 15;

#[derive(Clone, Debug, PartialEq)]
pub struct Devices;

impl View for Devices {
    fn id(&self) -> ViewId {
        ViewId("Devices")
    }

    fn build(&self, context: &Context, _: &mut Cache) -> Cancellable<Arc<dyn Body>> {
        let devices = context.profile.devices(&context.query(&[]), context.cancel)?;
        let space = context.profile.space(&context.query(&[]), context.cancel)?;
        let tables = [space.mounts.len(), space.held.as_ref().map_or(0, Vec::len)];
        let below: usize = tables.into_iter().filter(|&rows| rows > 0).map(|rows| rows + 2).sum();
        let height = context.height().saturating_sub(below);
        let mut sheet = list(context, &devices[..devices.len().min(context.top)], height);
        sheet.mounts(context, &space);
        sheet.held_files(context, &space, context.top);
        Ok(Arc::new(sheet))
    }

    fn hints(&self) -> Vec<Hint> {
        vec![(2, Action::Open, "details"), (7, Action::AddTerms, "focus")]
    }

    fn empty_text(&self) -> Option<(String, &'static str)> {
        let why = "These calls were on files in memory, or their recording does not have devices.";
        Some(("No device was in use.".into(), why))
    }

    fn glossary(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("UTIL", "share of the time that a device had a request; an SSD can take more at 100%"),
            ("QUEUE", "how many it had on average; AWAIT is how long one took"),
            ("NO-FILE", "share of its bytes that were metadata, the journal or swap"),
            ("IN-ALL", "a mount's growth by anyone; GROWTH is that by the calls in the scope"),
        ]
    }

    fn export(&self, _: Option<&dyn Body>) -> ExportPlan {
        ExportPlan {
            by: vec![Field::Device, Field::Cause],
            extension: "csv",
            ..ExportPlan::default()
        }
    }
}

fn list(context: &Context, devices: &[DeviceRow], height: usize) -> Sheet {
    let (mut sheet, palette) = (Sheet::default(), context.palette);
    if devices.is_empty() {
        return sheet;
    }
    let room = context.width().saturating_sub(WIDTHS.iter().sum::<usize>() + WHY + 1).clamp(12, 40);
    let line = |name: &str, cells: [String; 7], why: &str| {
        let name = text::cut_middle(name, room);
        let figures = cells.iter().zip(WIDTHS).map(|(cell, width)| format!("{cell:>width$}"));
        format!(
            "{name}{}{}  {why}",
            " ".repeat(room - text::width(&name)),
            String::from_iter(figures)
        )
    };
    let heading = line("DEVICE", DeviceRow::HEADINGS.map(String::from), "WHY");
    sheet.push(Line::Text(vec![(heading, BOLD)]));
    let has_hosts = devices.windows(2).any(|pair| pair[0].host != pair[1].host);
    let users = (height.saturating_sub(1) / devices.len()).saturating_sub(1).max(3);
    for device in devices {
        let host = device.host.clone().filter(|_| has_hosts);
        let at_host =
            host.as_ref().map(|host| format!("@{}", text::show(host))).unwrap_or_default();
        let row = line(
            &(text::show(&device.name) + &at_host),
            device.cells(),
            &known(device.totals.causes.main()),
        );
        let style = if device.utilisation() >= Some(0.8) { palette.warning() } else { PLAIN };
        let key: Vec<_> = [device.name.clone()].into_iter().chain(host).map(Value::Text).collect();
        let topic = group_topic(&[Field::Device, Field::Host][..key.len()], &key);
        sheet.link(Line::Text(vec![(row, style)]), key, Destination::Details(topic));
        for user in device.users.iter().take(users) {
            let row = line(&format!("  {}", user.title()), device.cells_of(user), "");
            sheet.push(Line::Text(vec![(
                row,
                if user.is_kernel { palette.faint() } else { PLAIN },
            )]));
        }
    }
    sheet
}

//! `report --touched`: what was read, written, created and deleted.

use std::io::{self, Write};

use iortop_profile::Cancelled;
use iortop_profile::model::Profile;
use iortop_profile::query::{Column, Table, Touched};
use iortop_profile::words::grouped;
use iortop_profile::{Cancel, Direction};
use serde::{Serialize, Serializer};

use super::gather::ReportOptions;
use crate::json;
use crate::text::{Ink, Tone};

/// The paths of a table: all in their own order, or with `--top` the largest.
#[derive(Debug)]
struct Paths {
    table: Table,
    order: Vec<u32>,
}

impl Paths {
    fn iter(&self) -> impl Iterator<Item = String> {
        self.order.iter().map(|&at| self.table.key(at as usize)[0].to_string())
    }
}

impl Serialize for Paths {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

/// Every file that was read, written, created or deleted.
#[derive(Debug)]
pub struct TouchedFiles {
    lists: Lists,
}

#[derive(Debug, Serialize)]
struct Lists {
    read: Paths,
    written: Paths,
    created: Paths,
    deleted: Paths,
}

impl TouchedFiles {
    /// Runs the queries.
    pub fn new(
        profile: &Profile,
        options: &ReportOptions,
        cancel: &Cancel,
    ) -> Result<Self, Cancelled> {
        let Touched { read, written, created, deleted, .. } =
            profile.touched(&options.query, cancel)?;
        let [read, written, created, deleted] = [read, written, created, deleted].map(|table| {
            let mut order = match options.top {
                Some(_) => {
                    table.order(Column::Metric(options.metric_for(profile)), Direction::Falling)
                }
                None => (0..).take(table.len()).collect(),
            };
            order.truncate(options.top.unwrap_or(usize::MAX));
            Paths { table, order }
        });
        Ok(Self { lists: Lists { read, written, created, deleted } })
    }

    /// Writes each list under its heading, a path to a line.
    pub fn write_text(&self, mut out: impl Write, ink: Ink) -> io::Result<()> {
        let Lists { read, written, created, deleted } = &self.lists;
        for (gap, title, paths) in [
            ("", "Read", read),
            ("\n", "Written", written),
            ("\n", "Created", created),
            ("\n", "Deleted", deleted),
        ] {
            let title = format!("{title} ({})", grouped(paths.table.len() as u64));
            writeln!(out, "{gap}{}", ink.paint(Tone::Strong, title))?;
            paths.iter().try_for_each(|path| writeln!(out, "  {path}"))?;
        }
        Ok(())
    }

    /// Writes the lists as one JSON object.
    pub fn write_json(&self, out: impl Write) -> io::Result<()> {
        json::write(out, &self.lists)
    }
}

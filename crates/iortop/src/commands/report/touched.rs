//! `report --touched`: what was read, written, created and deleted.

use std::io::Write;

use anyhow::Result;
use iortop_profile::model::{Field, Profile};
use iortop_profile::query::{Column, Table, Touched};
use iortop_profile::{Cancel, Direction};
use serde::{Serialize, Serializer};

use super::Format;
use crate::args::View;
use crate::json;
use crate::message::failure;
use crate::output::{self, Target};
use crate::text::{Ink, Tone, grouped};

/// The paths of a table: all in their own order, or with `--top` the largest.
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

#[derive(Serialize)]
struct Lists {
    read: Paths,
    written: Paths,
    created: Paths,
    deleted: Paths,
}

pub fn write(profile: &Profile, view: &View, format: Format, ink: Ink) -> Result<()> {
    if !profile.records_field(Field::Path) {
        return Err(failure("--touched needs paths, and this data has none", "leaving it out"));
    }
    let (query, metric) = (view.query(profile)?, view.metric_for(profile)?);
    let Touched { read, written, created, deleted, .. } =
        profile.touched(&query, &Cancel::default())?;
    let [read, written, created, deleted] = [read, written, created, deleted].map(|table| {
        let mut order = match view.top {
            Some(_) => table.order(Column::Metric(metric), Direction::Falling),
            None => (0..).take(table.len()).collect(),
        };
        order.truncate(view.top.unwrap_or(usize::MAX));
        Paths { table, order }
    });
    let lists = Lists { read, written, created, deleted };
    output::write(&Target::Stdout, |out| match format {
        Format::Text => text(out, &lists, ink),
        Format::Json => json::write(out, &lists),
    })?;
    Ok(())
}

fn text(out: &mut dyn Write, lists: &Lists, ink: Ink) -> Result<()> {
    let Lists { read, written, created, deleted } = lists;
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

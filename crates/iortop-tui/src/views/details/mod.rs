//! The details of a row: its figures, and who, which files, which calls and which errors make them
//! up. Each of those lines opens in turn.

mod facts;

use std::sync::Arc;

use iortop_profile::model::{Field, Metric, Profile, Totals};
use iortop_profile::{Cancelled, Errno, Value};

use super::calls;
use super::processes::{Family, name};
use crate::body::{Body, Opening, Subject, both};
use crate::columns::{Column, Sort};
use crate::engine::Inquiry;
use crate::intervals::{IntervalCache, sum};
use crate::listing::{Groups, Rows};
use crate::row::Row;
use crate::sheet::{Content, Link, Sheet};
use crate::table::{Columns, Shape};
use crate::theme::BOLD;
use crate::view::{View, has_stacks};

/// Every part has the same columns, so that they line up.
const COLUMNS: Columns = &[
    (Column::Time, 0),
    (Column::Spent, 8),
    (Column::Calls, 1),
    (Column::Read, 2),
    (Column::Write, 2),
    (Column::P99, 3),
    (Column::Max, 7),
    (Column::Errors, 4),
    (Column::Misses, 5),
];

/// One short table.
struct Part {
    heading: &'static str,
    /// The view that lists all of its rows, and how many those are.
    view: View,
    count: usize,
    rows: Vec<(Row, Subject)>,
}

fn callers(inquiry: &Inquiry, family: &Family, sort: Sort) -> Part {
    let callers = family.callers(sort, inquiry.scale);
    let line = |at: &usize| {
        let (mut row, subject) = (family.row(*at, false), family.subject(*at, false));
        let parents = family.ancestors(*at).take(6).map(name);
        row.label =
            [subject.title.clone()].into_iter().chain(parents).collect::<Vec<_>>().join(" ← ");
        (row, subject)
    };
    let rows = callers.iter().take(inquiry.height().max(3)).map(line).collect();
    Part { heading: "PROCESS ← STARTED BY", view: View::Processes, count: callers.len(), rows }
}

fn groups(inquiry: &Inquiry, field: Field, sort: Sort) -> Result<Part, Cancelled> {
    let (heading, view, sort) = match field {
        Field::Path => ("FILE", View::Files, sort),
        Field::Syscall => ("SYSCALL", View::Syscalls, sort),
        Field::Errno => ("ERROR", View::Syscalls, Sort::by(Column::Errors)),
        _ => ("CODE ← CALLED BY", View::Flame, sort),
    };
    let groups = Groups::new(inquiry, Arc::new(inquiry.twice(&[field], Profile::table)?), sort)?;
    let lines =
        (0..groups.len()).filter_map(|index| Some((groups.row(index), groups.subject(index)?)));
    let is_success = |row: &Row| field == Field::Errno && row.totals.errors.unwrap_or(0) == 0;
    let mut rows: Vec<_> =
        lines.filter(|(row, _)| !is_success(row)).take(inquiry.height().max(3)).collect();
    for (row, _) in rows.iter_mut().filter(|_| field == Field::Errno) {
        let meaning = row.label.parse().ok().and_then(Errno::description);
        row.label.extend(meaning.map(|meaning| format!(": {meaning}")));
    }
    Ok(Part {
        heading,
        view,
        count: if field == Field::Errno { rows.len() } else { groups.len() },
        rows,
    })
}

impl Part {
    fn add_to(
        self,
        sheet: &mut Sheet,
        inquiry: &Inquiry,
        subject: &Subject,
        all: &Totals,
        most: usize,
    ) {
        let table = sheet.table(Shape {
            heading: self.heading.to_owned(),
            label_width: 64,
            columns: COLUMNS.to_vec(),
            sort: None,
            scale: inquiry.scale,
            time: all.get(Metric::Time),
        });
        let shown = if self.count > most { most - 1 } else { most }.min(self.rows.len());
        for (row, own) in self.rows.into_iter().take(shown) {
            let inner = Subject {
                title: format!("{} › {}", subject.title, own.title),
                terms: both(&subject.terms, &own.terms),
                settled: [&subject.settled[..], &own.settled].concat(),
                call: None,
            };
            let key = [&[self.heading.into()], &row.key[..]].concat();
            sheet.link(
                Content::Row(table, Box::new(row)),
                Link { key, terms: inner.terms.clone(), opening: Opening::Details(inner) },
            );
        }
        if self.count > shown {
            let words = vec![(
                format!("… all {} in {}", self.count, self.view.title()),
                inquiry.job.palette.faint(),
            )];
            let opening = Opening::Rows(self.view, subject.terms.clone());
            sheet.link(
                Content::Words(words),
                Link {
                    key: vec![Value::from(self.heading)],
                    terms: subject.terms.clone(),
                    opening,
                },
            );
        }
    }
}

pub fn build(
    inquiry: &Inquiry,
    cache: &mut IntervalCache,
    subject: &Subject,
) -> Result<Sheet, Cancelled> {
    let terms = inquiry.job.question.terms();
    let all = sum(&cache.of(inquiry, &terms, inquiry.span)?);
    let family = Family::new(inquiry.twice(&[], Profile::processes)?);
    let is_open = |field: &Field| !subject.settled.contains(field);

    let mut sheet = Sheet::default();
    facts::title(&mut sheet, inquiry, subject, &all);
    subject.call.iter().for_each(|call| facts::call(&mut sheet, inquiry, call));
    facts::process(&mut sheet, inquiry, &family, !is_open(&Field::Pid));
    facts::figures(&mut sheet, inquiry, &all, &cache.of(inquiry, &terms, None)?);

    let sort = Sort::by(if all.get(Metric::Time).is_some() { Column::Time } else { Column::Calls });
    let mut parts = Vec::from_iter(is_open(&Field::Pid).then(|| callers(inquiry, &family, sort)));
    let known = [
        (Field::Path, true),
        (Field::Syscall, true),
        (Field::Errno, all.errors > Some(0)),
        (Field::Stack, has_stacks(inquiry.profile)),
    ];
    for (field, _) in known.into_iter().filter(|(field, known)| *known && is_open(field)) {
        parts.push(groups(inquiry, field, sort)?);
    }
    parts.retain(|part| !part.rows.is_empty());
    let kept = inquiry.profile.calls(&inquiry.query(&[]), inquiry.cancel)?;

    // Short parts leave their room to long ones, so that all of them are in sight if they can be.
    let gap = usize::from(inquiry.height() >= 26);
    let fixed = sheet.len() + (parts.len() + 1) * (1 + gap) + 2 * kept.in_flight.len().min(2);
    let counts: Vec<_> = parts.iter().map(|part| part.count).chain([kept.slowest.len()]).collect();
    let fits = |most: &usize| {
        fixed + counts.iter().map(|count| count.min(most)).sum::<usize>() <= inquiry.height()
    };
    let most = (3..inquiry.height()).take_while(fits).last().unwrap_or(3);

    calls::add_in_flight(
        &mut sheet,
        inquiry,
        kept.in_flight.iter().map(|blocked| (&blocked.call, blocked.age)),
    );
    for part in parts {
        (0..gap).for_each(|_| sheet.gap());
        part.add_to(&mut sheet, inquiry, subject, &all, most);
    }
    (0..gap).for_each(|_| sheet.gap());
    calls::add_list(
        &mut sheet,
        "SLOWEST",
        BOLD,
        kept.slowest.iter().map(|call| (call, None)),
        most,
    );
    Ok(sheet)
}

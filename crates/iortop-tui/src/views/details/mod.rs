//! The details of a row: its figures, and who, why, which files, which calls and which errors make them
//! up. Each of those lines opens in turn.

mod overview;

use std::sync::Arc;

use iortop_profile::model::{Blocker, Cause, Field, Metric, Profile, Totals};
use iortop_profile::query::Filter;
use iortop_profile::{Errno, Value, build};

use super::{files, flame, processes, syscalls};
use crate::action::{Action, ViewId};
use crate::column::{Column, Sort};
use crate::data::{Cache, Cancellable, Context, has_stacks};
use crate::view::{Body, Destination, Hint, Topic, View, ViewState};
use crate::widgets::{
    Columns, Groups, Line, ProcessList, RowSource, Sheet, TableLayout, TableRow, process_name,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Details(pub Topic);

impl View for Details {
    fn id(&self) -> ViewId {
        ViewId("Details")
    }

    fn build(&self, context: &Context, cache: &mut Cache) -> Cancellable<Arc<dyn Body>> {
        Ok(Arc::new(page(context, cache, &self.0)?))
    }

    fn hints(&self) -> Vec<Hint> {
        vec![(2, Action::Open, "go on"), (4, Action::AddTerms, "focus")]
    }

    fn own_filter(&self) -> Filter {
        self.0.filter.clone()
    }

    fn resembles(&self, earlier: &dyn View) -> bool {
        self.equals(earlier)
    }
}

/// Every section has the same columns, so that they line up.
const COLUMNS: Columns = &[
    (Column::TIME, 0),
    (Column::Spent, 8),
    (Column::CALLS, 1),
    (Column::READ, 2),
    (Column::WRITE, 2),
    (Column::P99, 3),
    (Column::MAX, 7),
    (Column::ERRORS, 4),
    (Column::MISSES, 5),
];

/// One short table.
struct Section {
    heading: &'static str,
    field: Field,
    /// The view that lists all of its rows, and how many those are.
    view: ViewId,
    count: usize,
    rows: Vec<(TableRow, Topic)>,
}

fn callers(context: &Context, list: &ProcessList, sort: Sort) -> Section {
    let callers = list.callers(sort, context.scale);
    let line = |at: &usize| {
        let (mut row, topic) = (list.row(*at, false), list.topic(*at, false));
        let parents = list.ancestors(*at).take(6).map(process_name);
        row.label =
            [topic.title.clone()].into_iter().chain(parents).collect::<Vec<_>>().join(" ← ");
        (row, topic)
    };
    let rows = callers.iter().take(context.height().max(3)).map(line).collect();
    let (heading, count) = ("PROCESS ← STARTED BY", callers.len());
    Section { heading, field: Field::Pid, view: processes::ID, count, rows }
}

fn groups(context: &Context, field: Field, sort: Sort) -> Cancellable<Section> {
    let (heading, view, sort) = match field {
        Field::Path => ("FILE", files::ID, sort),
        Field::Syscall => ("SYSCALL", syscalls::ID, sort),
        Field::Cause => ("WHY", flame::ID, sort),
        Field::Errno => ("ERROR", syscalls::ID, Sort::by(Column::ERRORS)),
        _ => ("CODE ← CALLED BY", flame::ID, sort),
    };
    let by: &[Field] =
        if field == Field::Cause { &[field, Field::Holder, Field::Wchan] } else { &[field] };
    let groups = Groups::new(context, Arc::new(context.compare(by, Profile::table)?), sort)?;
    let lines =
        (0..groups.len()).filter_map(|index| Some((groups.row(index), groups.topic(index)?)));
    let is_success = |row: &TableRow| field == Field::Errno && row.totals.errors.unwrap_or(0) == 0;
    let mut rows: Vec<_> =
        lines.filter(|(row, _)| !is_success(row)).take(context.height().max(3)).collect();
    for (row, _) in rows.iter_mut().filter(|_| field == Field::Errno) {
        let meaning = row.label.parse().ok().and_then(Errno::description);
        row.label.extend(meaning.map(|meaning| format!(": {meaning}")));
    }
    for (row, topic) in rows.iter_mut().filter(|_| field == Field::Cause) {
        (topic.title, row.label) = why(&row.id);
        row.keeps_start = true;
    }
    let count = if field == Field::Errno { rows.len() } else { groups.len() };
    Ok(Section { heading, field, view, count, rows })
}

/// A cause with its holder and its function, as a title and as a label.
fn why(key: &[Value]) -> (String, String) {
    let [Value::Text(cause), Value::Text(holder), Value::Text(wchan)] = key else {
        return ("unknown".into(), "unknown".into());
    };
    let blocker = build!(Blocker { holder: holder.clone(), wchan: wchan.clone() });
    let about = cause.to_string().parse().map_or("", Cause::description);
    match blocker == Blocker::default() {
        true => (cause.to_string(), format!("{cause}: {about}")),
        false => (format!("{cause} {}", blocker.phrase()), format!("{cause} {}", blocker.phrase())),
    }
}

impl Section {
    fn add_to(
        self,
        sheet: &mut Sheet,
        context: &Context,
        topic: &Topic,
        all: &Totals,
        most: usize,
    ) {
        let is_known = |(column, _): &(Column, u8)| !column.is_hidden_by_waits(all);
        let table = sheet.table(TableLayout {
            heading: self.heading.to_owned(),
            label_width: 64,
            columns: COLUMNS.iter().copied().filter(is_known).collect(),
            sort: None,
            scale: context.scale,
            time: all.get(Metric::Time),
        });
        let shown = if self.count > most { most - 1 } else { most }.min(self.rows.len());
        for (row, own) in self.rows.into_iter().take(shown) {
            let inner = Topic {
                title: format!("{} › {}", topic.title, own.title),
                filter: topic.filter.and(&own.filter),
                fixed: [&topic.fixed[..], &own.fixed].concat(),
                call: None,
            };
            let id = [&[self.heading.into()], &row.id[..]].concat();
            sheet.link(Line::Row(table, Box::new(row)), id, Destination::Details(inner));
        }
        if self.count > shown {
            let more = format!("… all {} in {}", self.count, self.view.title());
            let destination = Destination::View(self.view, topic.filter.clone(), Some(self.field));
            let line = Line::Text(vec![(more, context.palette.faint())]);
            sheet.link(line, vec![self.heading.into()], destination);
        }
    }
}

fn page(context: &Context, cache: &mut Cache, topic: &Topic) -> Cancellable<Sheet> {
    let all = cache.totals(context, &context.filter)?.now;
    let list = ProcessList::new(context.compare(&[], Profile::processes)?);
    let varies = |field: &Field| !topic.fixed.contains(field);

    let mut sheet = Sheet::default();
    overview::title(&mut sheet, context, topic, &all);
    topic.call.iter().for_each(|call| overview::call(&mut sheet, context, call));
    if !varies(&Field::Path) {
        overview::on_host(&mut sheet, context)?;
    }
    if !varies(&Field::Pid) {
        overview::process(&mut sheet, context, &list);
    }
    let intervals = cache.intervals(context, &context.filter, None)?;
    overview::figures(&mut sheet, context, &all, &intervals);
    let space = context.profile.space(&context.query(&[]), context.cancel)?;
    let size = overview::latest_size(context, &intervals).filter(|_| !varies(&Field::Path));
    overview::space(&mut sheet, context, &all, size, &space);
    sheet.held_files(context, &space, 3);

    let sort = Sort::by(if all.get(Metric::Time).is_some() { Column::TIME } else { Column::CALLS });
    let mut sections = Vec::from_iter(varies(&Field::Pid).then(|| callers(context, &list, sort)));
    let known = [
        (Field::Cause, all.causes.main().is_some()),
        (Field::Path, true),
        (Field::Syscall, true),
        (Field::Errno, all.errors > Some(0)),
        (Field::Stack, has_stacks(context.profile)),
    ];
    for (field, _) in known.into_iter().filter(|(field, known)| *known && varies(field)) {
        sections.push(groups(context, field, sort)?);
    }
    sections.retain(|section| !section.rows.is_empty());
    let kept = context.profile.calls(&context.query(&[]), context.cancel)?;

    // Short sections leave their room to long ones, so that all of them are in sight if they can be.
    let gap = usize::from(context.height() >= 26);
    let taken = sheet.len() + (sections.len() + 1) * (1 + gap) + 2 * kept.in_flight.len().min(2);
    let counts: Vec<_> =
        sections.iter().map(|section| section.count).chain([kept.slowest.len()]).collect();
    let fits = |most: &usize| {
        taken + counts.iter().map(|count| count.min(most)).sum::<usize>() <= context.height()
    };
    let most = (3..context.height()).take_while(fits).last().unwrap_or(3);

    sheet.in_flight(&kept.in_flight, context.palette);
    for section in sections {
        (0..gap).for_each(|_| sheet.gap());
        section.add_to(&mut sheet, context, topic, &all, most);
    }
    (0..gap).for_each(|_| sheet.gap());
    sheet.slowest(&kept.slowest, most);
    Ok(sheet)
}

//! The lines at the top of the details.

use iortop_profile::model::{Call, Field, Totals};
use iortop_profile::{Histogram, Nanos, Timestamp};

use crate::body::Subject;
use crate::clock::time_of_day;
use crate::columns::{Column, Facts, Scale, percent};
use crate::engine::Inquiry;
use crate::intervals::IntervalTotals;
use crate::sheet::{Content, Sheet};
use crate::text;
use crate::theme::{BOLD, PLAIN};
use crate::views::calls::result;
use crate::views::processes::{Family, name};

/// A pause longer than this ends a stretch of activity.
const PAUSE: Nanos = Nanos(5 * Nanos::SECOND.0);

fn line(
    sheet: &mut Sheet,
    inquiry: &Inquiry,
    lead: &str,
    parts: impl IntoIterator<Item = Option<String>>,
) {
    let text = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    sheet.paragraph(
        (&format!("{lead:9}"), inquiry.job.palette.faint()),
        &text,
        PLAIN,
        inquiry.width(),
    );
}

pub fn title(sheet: &mut Sheet, inquiry: &Inquiry, subject: &Subject, all: &Totals) {
    let deleted = all.deleted && subject.settled.contains(&Field::Path);
    let title = text::cut_middle(&subject.title, 3 * inquiry.width().saturating_sub(10))
        + if deleted { " (deleted)" } else { "" };
    sheet.paragraph(("", PLAIN), &title, inquiry.job.palette.key(), inquiry.width());
}

pub fn call(sheet: &mut Sheet, inquiry: &Inquiry, call: &Call) {
    let began = time_of_day(call.began, &inquiry.job.zone, "%F %T%.6f");
    let returned = call
        .ret
        .filter(|_| call.errno.is_none())
        .map_or_else(|| result(call), |ret| ret.to_string());
    let parts = [
        Some(format!("{} = {returned} at {began}", text::show(&call.syscall))),
        call.latency.map(|latency| format!("took {latency}")),
        call.actor.tid.map(|tid| format!("thread {tid}")),
        call.fd.map(|fd| format!("fd {fd}")),
        call.flags.map(|flags| flags.to_string()),
        call.other_path.as_ref().map(|path| format!("with {}", text::show(path))),
    ];
    line(sheet, inquiry, "call", parts);
    let stack: Vec<_> = call.stack.iter().rev().take(12).map(|frame| text::show(frame)).collect();
    line(sheet, inquiry, "from", [Some(stack.join(" ← "))]);
}

/// Says who the one process is, and who started it.
pub fn process(sheet: &mut Sheet, inquiry: &Inquiry, family: &Family, is_settled: bool) {
    let Some(at) = family.all.iter().rposition(|process| process.has_rows).filter(|_| is_settled)
    else {
        return;
    };
    let process = &family.all[at];
    let clock = |moment: Timestamp| time_of_day(moment, &inquiry.job.zone, "%T");
    line(sheet, inquiry, "command", [process.cmdline.as_ref().map(|cmdline| text::show(cmdline))]);
    for (index, parent) in family.ancestors(at).take(3).enumerate() {
        let command =
            parent.cmdline.as_ref().map_or_else(|| name(parent), |cmdline| text::show(cmdline));
        let pid = parent.key.map(|key| format!("{} ", key.pid)).unwrap_or_default();
        let lead = format!("{:9}", if index == 0 { "parents" } else { "" });
        sheet.push(Content::Words(vec![
            (lead + &pid, inquiry.job.palette.faint()),
            (command, PLAIN),
        ]));
    }
    let parts = [
        process.wait.map(|wait| format!("WAIT {}", percent(wait))),
        process.cpu_share().map(|cpu| format!("CPU {}", percent(cpu))),
        process.user.as_ref().map(|user| format!("user {}", text::show(user))),
        process
            .container
            .as_ref()
            .filter(|name| !name.is_empty())
            .map(|name| format!("in {}", text::show(name))),
        process.started.map(|moment| format!("started {}", clock(moment))),
        process.exited.map(|moment| format!("exited {}", clock(moment))),
    ];
    line(sheet, inquiry, "process", parts);
}

/// When the latest stretch of activity in the window began, and when it ended if it has.
fn activity(inquiry: &Inquiry, intervals: &[IntervalTotals]) -> Option<String> {
    let window = inquiry.span.or(inquiry.profile.span())?;
    let mut active = intervals.iter().rev().filter(|(span, totals)| {
        span.start < window.end && span.length().0 > 0 && totals.figures.count > 0
    });
    let mut stretch = active.next()?.0;
    while let Some((earlier, _)) =
        active.next().filter(|(earlier, _)| stretch.start.since(earlier.end) <= PAUSE)
    {
        stretch = stretch.union(*earlier);
    }
    let [start, end] =
        [stretch.start, stretch.end].map(|moment| time_of_day(moment, &inquiry.job.zone, "%T"));
    Some(match window.end.since(stretch.end) <= PAUSE {
        true if Some(stretch.start) == inquiry.profile.span().map(|whole| whole.start) => {
            format!("since the capture began at {start}")
        }
        true => format!("since {start}"),
        false => format!("last active {start} to {end}"),
    })
}

pub fn figures(sheet: &mut Sheet, inquiry: &Inquiry, all: &Totals, intervals: &[IntervalTotals]) {
    let facts = Facts { totals: all, before: None, process: None };
    let figure = |column: Column, before: &str, after: &str| {
        let is_news = column
            .value(facts, Scale::default())
            .is_some_and(|value| value > 0.0 || !column.is_sum());
        is_news.then(|| format!("{before}{}{after}", column.text(facts, Scale::default())))
    };
    let calls = [
        Some(Column::Calls.text(facts, Scale::default())),
        figure(Column::Time, "taking ", ""),
        figure(Column::Syncs, "", " syncs"),
        activity(inquiry, intervals),
    ];
    line(sheet, inquiry, "calls", calls);
    let data = [
        figure(Column::Read, "read ", ""),
        figure(Column::Cached, "", " cached"),
        figure(Column::DiskRead, "", " from disk"),
        figure(Column::Write, "written ", ""),
        figure(Column::DiskWrite, "", " to disk"),
        figure(Column::Size, "", " a call"),
        figure(Column::Sequential, "", " sequential"),
    ];
    line(sheet, inquiry, "data", data);
    let levels = [(Column::P50, "  p50 "), (Column::P99, "  p99 "), (Column::Max, "  max ")];
    histogram(
        sheet,
        inquiry,
        &all.figures.latencies,
        levels.into_iter().filter_map(|(column, name)| figure(column, name, "")).collect(),
    );
}

/// The latencies on one line, each cell the same factor above the last.
fn histogram(sheet: &mut Sheet, inquiry: &Inquiry, latencies: &Histogram, levels: String) {
    let (Some((first, _)), Some((last, _))) =
        (latencies.buckets().next(), latencies.buckets().last())
    else {
        return;
    };
    let room = inquiry.width().saturating_sub(text::width(&levels) + 25).clamp(1, 64);
    let step = usize::from(last - first) / room + 1;
    let mut counts = vec![0.0; usize::from(last - first) / step + 1];
    latencies
        .buckets()
        .for_each(|(bucket, count)| counts[usize::from(bucket - first) / step] += count as f64);
    let (peak, palette) = (counts.iter().copied().fold(0.0, f64::max), inquiry.job.palette);
    sheet.push(Content::Words(vec![
        (format!("latency  {} ", Histogram::bounds(first).start()), palette.faint()),
        (counts.iter().map(|count| text::spark(*count, peak)).collect(), palette.accent()),
        (format!(" {}", Histogram::bounds(last).end()), palette.faint()),
        (levels, BOLD),
    ]));
}

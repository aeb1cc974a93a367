//! The lines at the top of the details.

use iortop_profile::model::{Call, Field, Totals};
use iortop_profile::query::{IntervalTotals, SpaceUse};
use iortop_profile::words::{self, Percent};
use iortop_profile::{Bytes, Histogram, Nanos, Timestamp, Value};

use crate::column::Column;
use crate::data::{Cancellable, Context, time_of_day};
use crate::draw::{BOLD, PLAIN, text};
use crate::view::Topic;
use crate::widgets::{Line, ProcessList, Sheet, call_line, process_name};

/// A pause longer than this ends a stretch of activity.
const PAUSE: Nanos = Nanos(5 * Nanos::SECOND.0);

/// Adds the `parts` that are known, after `lead`.
fn line(sheet: &mut Sheet, context: &Context, lead: &str, parts: &[Option<String>]) {
    let text = parts.iter().flatten().cloned().collect::<Vec<_>>().join(", ");
    sheet.paragraph((&format!("{lead:9}"), context.palette.faint()), &text, PLAIN, context.width());
}

pub fn title(sheet: &mut Sheet, context: &Context, topic: &Topic, all: &Totals) {
    let deleted = all.deleted && topic.fixed.contains(&Field::Path);
    let title = text::cut_middle(&topic.title, 3 * context.width().saturating_sub(10))
        + if deleted { " (deleted)" } else { "" };
    sheet.paragraph(("", PLAIN), &title, context.palette.key(), context.width());
}

pub fn call(sheet: &mut Sheet, context: &Context, call: &Call) {
    let began = words::zoned(call.began, context.zone).strftime("%F %T%.6f");
    let returned = call.ret.filter(|_| call.errno.is_none());
    let returned = returned.map_or_else(|| call_line::result(call), |ret| ret.to_string());
    let parts = [
        Some(format!("{} = {returned} at {began}", text::show(&call.syscall))),
        call.latency.map(|latency| format!("took {latency}")),
        call.why(),
        call.actor.tid.map(|tid| format!("thread {tid}")),
        call.fd.map(|fd| format!("fd {fd}")),
        call.flags.map(|flags| flags.to_string()),
        call.other_path.as_ref().map(|path| format!("with {}", text::show(path))),
    ];
    line(sheet, context, "call", &parts);
    line(sheet, context, "from", &[Some(text::stack(&call.stack, 12))]);
}

/// Says where the host has the one file, if that is somewhere else. Files that share a path, as those
/// in private `/tmp`s do, get a line each.
pub fn on_host(sheet: &mut Sheet, context: &Context) -> Cancellable<()> {
    let query = context.query(&[Field::Path, Field::Hostpath, Field::Volume]);
    let places = context.profile.table(&query, context.cancel)?;
    let elsewhere = places.groups().filter_map(|group| match &group.key[..] {
        [Value::Text(path), Value::Text(host), volume] if !host.is_empty() && host != path => {
            let volume = match volume {
                Value::Text(name) if !name.is_empty() => {
                    Some(format!("volume {}", text::show(name)))
                }
                _ => None,
            };
            Some([Some(text::show(host)), volume])
        }
        _ => None,
    });
    elsewhere.take(3).for_each(|parts| line(sheet, context, "hostpath", &parts));
    Ok(())
}

/// Says who the one process is, and who started it.
pub fn process(sheet: &mut Sheet, context: &Context, list: &ProcessList) {
    let Some(at) = list.all.iter().rposition(|process| process.has_rows) else { return };
    let process = &list.all[at];
    let clock = |moment: Timestamp| time_of_day(moment, context.zone);
    line(sheet, context, "command", &[process.cmdline.as_deref().map(text::show)]);
    for (index, parent) in list.ancestors(at).take(3).enumerate() {
        let command = parent.cmdline.as_deref().map_or_else(|| process_name(parent), text::show);
        let pid = parent.key.map(|key| format!("{} ", key.pid)).unwrap_or_default();
        let lead = format!("{:9}", if index == 0 { "parents" } else { "" });
        sheet.push(Line::Text(vec![(lead + &pid, context.palette.faint()), (command, PLAIN)]));
    }
    let container = process.container.as_ref().filter(|name| !name.is_empty());
    let parts = [
        process.wait.map(|wait| format!("WAIT {}", Percent(wait))),
        process.cpu_share().map(|cpu| format!("CPU {}", Percent(cpu))),
        process.user.as_ref().map(|user| format!("user {}", text::show(user))),
        container.map(|name| format!("in {}", text::show(name))),
        process.started.map(|moment| format!("started {}", clock(moment))),
        process.exited.map(|moment| format!("exited {}", clock(moment))),
    ];
    line(sheet, context, "process", &parts);
    for limits in context.profile.limits(process, context.span) {
        let text = format!("{}: {}", text::show(&limits.cgroup), limits.phrases().join(", "));
        line(sheet, context, "limits", &[Some(text)]);
    }
}

/// When the latest stretch of activity in the window began, and when it ended if it has.
fn activity(context: &Context, intervals: &[IntervalTotals]) -> Option<String> {
    let window = context.span.or(context.profile.span())?;
    let mut active = intervals.iter().rev().filter(|(span, totals)| {
        span.start < window.end && span.length().0 > 0 && totals.has_calls()
    });
    let mut stretch = active.next()?.0;
    while let Some((earlier, _)) =
        active.next().filter(|(earlier, _)| stretch.start.since(earlier.end) <= PAUSE)
    {
        stretch = stretch.union(*earlier);
    }
    let [start, end] = [stretch.start, stretch.end].map(|moment| time_of_day(moment, context.zone));
    Some(match window.end.since(stretch.end) <= PAUSE {
        true if Some(stretch.start) == context.profile.span().map(|whole| whole.start) => {
            format!("since the capture began at {start}")
        }
        true => format!("since {start}"),
        false => format!("last active {start} to {end}"),
    })
}

pub fn figures(sheet: &mut Sheet, context: &Context, all: &Totals, intervals: &[IntervalTotals]) {
    let figure = |column: Column, before: &str, after: &str| {
        let figure = column.figure()?;
        // A sum of 0 is left out, where a share of 0 % says something.
        figure.value(all).filter(|value| *value > 0.0 || !column.is_sum())?;
        Some(format!("{before}{}{after}", figure.text(all)))
    };
    let calls = [
        Column::CALLS.figure().map(|calls| calls.text(all)),
        figure(Column::TIME, "taking ", ""),
        figure(Column::BLOCKED, "", " off the CPU"),
        figure(Column::SYNCS, "", " syncs"),
        activity(context, intervals),
    ];
    if all.has_only_waits() {
        let waits = words::counted(all.figures.latencies.count(), "sleep");
        let parts =
            [Some(waits), figure(Column::TIME, "taking ", ""), activity(context, intervals)];
        line(sheet, context, "waits", &parts);
    } else {
        line(sheet, context, "calls", &calls);
    }
    let data = [
        figure(Column::READ, "read ", ""),
        figure(Column::CACHED, "", " cached"),
        figure(Column::DISK_READ, "", " from disk"),
        figure(Column::WRITE, "written ", ""),
        figure(Column::DISK_WRITE, "", " to disk"),
        figure(Column::SIZE, "", " a call"),
        figure(Column::SEQUENTIAL, "", " sequential"),
    ];
    line(sheet, context, "data", &data);
    let levels = [(Column::P50, "  p50 "), (Column::P99, "  p99 "), (Column::MAX, "  max ")];
    let levels = levels.into_iter().filter_map(|(column, name)| figure(column, name, ""));
    histogram(sheet, context, &all.figures.latencies, levels.collect());
}

/// The size that the file had when it was last seen in the window.
pub fn latest_size(context: &Context, intervals: &[IntervalTotals]) -> Option<Bytes> {
    let earlier =
        intervals.iter().filter(|it| context.span.is_none_or(|span| it.0.start < span.end));
    earlier.map(|(_, totals)| totals.figures.file_size).rfind(|size| size.0 > 0)
}

/// Gives a file's size, the growth, and the free space of the mounts that the calls were on.
pub fn space(
    sheet: &mut Sheet,
    context: &Context,
    all: &Totals,
    size: Option<Bytes>,
    space: &SpaceUse,
) {
    let growth = all.figures.growth.filter(|growth| growth.0 != 0);
    let mut parts =
        vec![size.map(|size| format!("size {size}")), growth.map(|it| format!("growth {it}"))];
    parts.extend(space.mounts.iter().take(3).map(|row| {
        let (free, size) = (row.space.free, row.space.size);
        Some(format!("{free} of {size} free on {}", text::show(&row.space.point)))
    }));
    line(sheet, context, "space", &parts);
}

/// The latencies on one line, each cell the same factor above the last.
fn histogram(sheet: &mut Sheet, context: &Context, latencies: &Histogram, levels: String) {
    let used = || latencies.buckets().map(|(bucket, _)| bucket);
    let Some((first, last)) = used().next().zip(used().last()) else { return };
    let room = context.width().saturating_sub(text::width(&levels) + 25).clamp(1, 64);
    let step = usize::from(last - first) / room + 1;
    let mut counts = vec![0.0; usize::from(last - first) / step + 1];
    latencies
        .buckets()
        .for_each(|(bucket, count)| counts[usize::from(bucket - first) / step] += count as f64);
    let (peak, palette) = (counts.iter().copied().fold(0.0, f64::max), context.palette);
    sheet.push(Line::Text(vec![
        (format!("latency  {} ", Histogram::bounds(first).start()), palette.faint()),
        (counts.iter().map(|count| text::spark(*count, peak)).collect(), palette.accent()),
        (format!(" {}", Histogram::bounds(last).end()), palette.faint()),
        (levels, BOLD),
    ]));
}

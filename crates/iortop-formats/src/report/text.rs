//! A report as text: the head, the totals and the findings. The tables are in [`super::tables`].

use std::collections::BTreeSet;
use std::io::{self, Write};

use iortop_profile::model::{Metric, Source};
use iortop_profile::words::{Percent, counted, date_and_time, grouped, known};
use iortop_profile::{Bytes, Nanos, Origin};
use jiff::tz::TimeZone;

use super::gather::Report;
use super::tables;
use crate::text::{self, Ink, Tone, paragraph};

impl Report {
    /// Writes it for people to read.
    pub fn write_text(&self, mut out: impl Write, ink: Ink) -> io::Result<()> {
        write(&mut out, self, ink)
    }
}

fn write(out: &mut dyn Write, report: &Report, ink: Ink) -> io::Result<()> {
    let mut line = |label: &str, parts: Vec<Option<String>>| {
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        if parts.is_empty() {
            return Ok(());
        }
        let text = paragraph(&format!("{label:10}"), &parts.join(", "));
        writeln!(out, "{}{}", ink.paint(Tone::Strong, label), &text[label.len()..])
    };
    let verdict = report.diagnosis.verdict.as_ref().map(ToString::to_string);
    line("Verdict", vec![verdict])?;
    head(report)
        .into_iter()
        .chain(totals(report))
        .try_for_each(|(label, parts)| line(label, parts))?;
    report.notes.iter().try_for_each(|note| line("Note", vec![Some(note.clone())]))?;

    tables::write(out, report, ink)?;
    let is_waits_only = report.overview.is_waits_only();
    if (report.totals.get(Metric::Count) == Some(0) || is_waits_only)
        && report.tables.iter().all(|it| it.groups.of == 0)
        && report.in_flight.of == 0
    {
        let why = if report.filter.is_empty() { "was counted" } else { "matches the filter" };
        return writeln!(out, "\nNo {} {why}.", if is_waits_only { "wait" } else { "call" });
    }
    if report.findings().is_empty() {
        // Findings need what only iortop's probe records, so an import must not read as healthy.
        let is_judged = report.overview.sources.iter().any(|it| it.origin == Origin::Capture);
        return if is_judged {
            writeln!(out, "\n{}", paragraph("", &report.diagnosis.without_findings()))
        } else {
            Ok(())
        };
    }
    writeln!(out, "\n{}", ink.paint(Tone::Strong, "Findings"))?;
    for (index, finding) in report.findings().iter().enumerate() {
        write!(out, "{}", if index > 0 { "\n" } else { "" })?;
        writeln!(out, "  {}", ink.paint(Tone::Caution, text::finding_title(finding)))?;
        writeln!(out, "{}", paragraph("    ", &finding.message))?;
        if !finding.stack.is_empty() {
            writeln!(out, "    in:  {}", text::innermost(&finding.stack))?;
        }
        writeln!(out, "{}", paragraph("    try: ", &finding.advice))?;
    }
    Ok(())
}

/// A label, and the parts that follow it. A part that is unknown is left out.
type Line = (&'static str, Vec<Option<String>>);

/// The hosts, the time, the scope and the filter.
fn head(Report { overview, filter, .. }: &Report) -> [Line; 4] {
    let distinct = |of: fn(&Source) -> Option<String>, noun: &str| {
        let all: BTreeSet<_> = overview.sources.iter().filter_map(|source| of(source)).collect();
        match all.len() {
            0..=3 => all.into_iter().map(Some).collect(),
            many => vec![Some(counted(many as u64, noun))],
        }
    };
    let hosts = distinct(|source| Some(source.host.as_ref()?.to_string()), "host");
    let kernels = distinct(|source| Some(format!("Linux {}", source.kernel.as_ref()?)), "kernel");
    let scope = |source: &Source| {
        Some(match source.origin {
            Origin::Capture if source.scope.is_empty() => "every process".into(),
            // It was escaped when it was recorded, unless the file is forged.
            Origin::Capture => iortop_profile::Name::unescape(&source.scope).to_string(),
            Origin::IoRiot => "an I/O Riot recording".into(),
            Origin::FlameGraph => "an imported flame graph".into(),
        })
    };
    let zone = TimeZone::system();
    let when = overview.span.zip(overview.elapsed).map(|(span, elapsed)| {
        let start = date_and_time(span.start, &zone);
        match span.length().0 - elapsed.0.min(span.length().0) < Nanos::SECOND.0 {
            true => format!("{elapsed} from {start}"),
            false => format!("{elapsed} between {start} and {}", date_and_time(span.end, &zone)),
        }
    });
    [
        ("Host", [hosts, kernels].concat()),
        ("Recorded", vec![when]),
        ("Scope", distinct(scope, "scope")),
        (
            "Filter",
            vec![(!filter.is_empty()).then(|| filter.to_string().replace(char::is_control, " "))],
        ),
    ]
}

fn totals(Report { overview, totals, diagnosis, .. }: &Report) -> [Line; 7] {
    let figure = |metric: Metric| totals.get(metric).map(|value| metric.unit().format(value));
    let with_rate = |metric: Metric, text: String| match (totals.get(metric), overview.elapsed) {
        (Some(value @ 1..), Some(elapsed)) => {
            format!("{text} ({}/s)", metric.unit().format_rate(value, elapsed))
        }
        _ => text,
    };
    let bytes = |metric| figure(metric).map(|text| with_rate(metric, text));
    let if_partial = |metric, words| if totals.is_partial(metric) { words } else { "" };
    let disk = |metric, way| {
        Some(format!(
            "{}{} {way} disk",
            if_partial(metric, "at least "),
            Bytes(totals.get(metric)?)
        ))
    };
    let about = if_partial(Metric::DiskRead, "about ");
    let latency = |metric: Metric| figure(metric).map(|text| format!("{metric} {text}"));
    let calls = totals.get(Metric::Count).map(grouped);
    let has_only_waits = totals.has_only_waits();
    let calls = if has_only_waits { "not counted with --waits-only".into() } else { known(calls) };
    let asleep = if has_only_waits { "asleep " } else { "" };
    [
        (
            "Calls",
            vec![
                Some(with_rate(Metric::Count, calls)),
                totals.syncs.map(|syncs| counted(syncs, "sync")),
                totals.failures().map(|errors| counted(errors, "error")),
                totals.misses.map(|misses| counted(misses, "miss")),
                Some(format!("{} lost", grouped(overview.lost))),
            ],
        ),
        (
            "Time",
            vec![
                figure(Metric::Time).map(|time| format!("{time} {asleep}in calls")),
                latency(Metric::P50),
                latency(Metric::P99),
                latency(Metric::Max),
            ],
        ),
        ("Why", totals.causes.ranked().iter().map(|it| Some(it.to_string())).collect()),
        (
            "Read",
            vec![
                bytes(Metric::Read),
                disk(Metric::DiskRead, "from"),
                totals.cached().map(|share| format!("{about}{} cached", Percent(share))),
            ],
        ),
        ("Written", vec![bytes(Metric::Write), disk(Metric::DiskWrite, "to")]),
        ("Growth", vec![totals.figures.growth.filter(|it| it.0 != 0).map(|it| it.to_string())]),
        (
            "Findings",
            diagnosis
                .findings
                .iter()
                .map(|it| it.id)
                .collect::<BTreeSet<_>>()
                .iter()
                .map(|id| Some(id.to_string()))
                .collect(),
        ),
    ]
}

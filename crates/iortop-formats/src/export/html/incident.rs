//! The part of the page that tells what happened: the verdict, the findings, the timeline, and tables
//! of causes, processes and devices. It does not change with the metric, so its figures go in as text.

use std::cmp::Reverse;

use iortop_profile::findings::Finding;
use iortop_profile::model::{Cause, Causes, InFlight, Metric, Totals};
use iortop_profile::query::{Column, DeviceRow, IntervalCache, ProcessRow};
use iortop_profile::words::{Percent, known, zoned};
use iortop_profile::{Cancel, Cancelled, Nanos, Span};
use jiff::tz::TimeZone;
use serde::Serialize;

use crate::export::resolved::ResolvedExport;
use crate::flame::colour::{hex, of_cause};
use crate::text::{finding_title, innermost};

/// The most bars in the timeline.
const BARS: u64 = 120;
const USERS: usize = 4;

#[derive(Serialize)]
pub(super) struct Incident {
    verdict: Option<String>,
    is_waiting: bool,
    findings: Vec<PageFinding>,
    /// What to say where there are none; nothing for a source that cannot be judged.
    no_findings: Option<String>,
    timeline: Option<Timeline>,
    listings: Vec<Listing>,
}

#[derive(Serialize)]
struct PageFinding {
    title: String,
    message: String,
    code: String,
    advice: String,
}

#[derive(Serialize)]
struct Timeline {
    /// The name and the colour of each cause that has any time.
    causes: Vec<(&'static str, String)>,
    /// When each begins, and the seconds in calls per second for each of `causes`.
    bars: Vec<(String, Vec<f64>)>,
    end: String,
}

/// A table of text. Its first column has names, and a row can have a colour for a bar behind that.
#[derive(Serialize)]
struct Listing {
    headings: Vec<&'static str>,
    rows: Vec<ListingRow>,
}

#[derive(Default, Serialize)]
struct ListingRow {
    cells: Vec<String>,
    bar: Option<(f64, String)>,
    /// It belongs to the row above.
    is_minor: bool,
}

impl ListingRow {
    fn of(cells: impl IntoIterator<Item = String>) -> Self {
        Self { cells: cells.into_iter().collect(), ..Self::default() }
    }
}

impl Incident {
    pub fn new(
        export: &ResolvedExport<'_>,
        totals: &Totals,
        rows: usize,
    ) -> Result<Self, Cancelled> {
        let (profile, query, cancel) = (export.profile, export.query(&[]), Cancel::default());
        let diagnosis = profile.diagnosis(&query, &cancel)?;
        let finding = |it: &Finding| PageFinding {
            title: finding_title(it),
            message: it.message.clone(),
            code: innermost(&it.stack),
            advice: it.advice.clone(),
        };
        let times = IntervalCache::default().times(profile, &query.filter, query.span, &cancel)?;
        let mut listings = vec![
            in_flight(&profile.calls(&query, &cancel)?.in_flight, rows),
            causes(&totals.causes),
            processes(profile.processes(&query, &cancel)?, rows),
            devices(&profile.devices(&query, &cancel)?, rows),
        ];
        listings.retain(|listing| !listing.rows.is_empty());
        Ok(Self {
            verdict: diagnosis.verdict.as_ref().map(ToString::to_string),
            is_waiting: diagnosis.verdict.as_ref().is_some_and(|verdict| verdict.is_waiting),
            findings: diagnosis.findings.iter().take(rows).map(finding).collect(),
            no_findings: export.span().map(|_| diagnosis.without_findings()),
            timeline: export.span().and_then(|span| timeline(span, &times)),
            listings,
        })
    }
}

fn timeline(whole: Span, times: &[(Span, Causes)]) -> Option<Timeline> {
    let count = (whole.length().seconds().round() as u64).min(BARS);
    let edge = |at: u64| {
        whole.start
            + Nanos((u128::from(whole.length().0) * u128::from(at) / u128::from(count)) as u64)
    };
    let time_of = |causes: &Causes, cause: Option<Cause>| {
        let unknown = || {
            Cause::ALL
                .iter()
                .fold(causes.total().0, |rest, it| rest.saturating_sub(causes.get(*it).0))
        };
        cause.map_or_else(unknown, |cause| causes.get(cause).0) as f64
    };
    let mut shown: Vec<_> = Cause::ALL.iter().copied().map(Some).chain([None]).collect();
    shown.retain(|cause| times.iter().any(|(_, causes)| time_of(causes, *cause) > 0.0));
    let clock = |at| zoned(edge(at), &TimeZone::UTC).strftime("%T").to_string();
    let bar = |at: u64| {
        let own = Span { start: edge(at), end: edge(at + 1) };
        let within: Vec<_> = times.iter().filter(|(span, _)| span.overlap(own).0 > 0).collect();
        let rate = |&cause: &Option<Cause>| {
            let part = |(span, causes): &&(Span, Causes)| {
                time_of(causes, cause) * span.overlap(own).seconds() / span.length().seconds()
            };
            within.iter().map(part).sum::<f64>() / own.length().0 as f64
        };
        (clock(at), shown.iter().map(rate).collect())
    };
    let legend =
        |cause: &Option<Cause>| (cause.map_or("unknown", Cause::name), hex(of_cause(*cause)));
    (count >= 2 && !shown.is_empty()).then(|| Timeline {
        causes: shown.iter().map(legend).collect(),
        bars: (0..count).map(bar).collect(),
        end: clock(count),
    })
}

fn in_flight(calls: &[InFlight], most: usize) -> Listing {
    let row = |InFlight { call, age, .. }: &InFlight| {
        let pid = known(call.actor.process.map(|key| key.pid));
        let who = format!("{} {pid}", known(call.actor.comm.as_ref()));
        ListingRow::of([
            call.path.to_string(),
            call.syscall.to_string(),
            who,
            age.to_string(),
            known(call.why()),
        ])
    };
    let headings = vec!["Calls that had not returned", "SYSCALL", "PROCESS", "AGE", "WHY"];
    Listing { headings, rows: calls.iter().take(most).map(row).collect() }
}

fn causes(causes: &Causes) -> Listing {
    let rows = causes.ranked().into_iter().map(|it| {
        let name = format!("{}: {}", it.cause, it.cause.description());
        let cells = [name, it.time.to_string(), Percent(it.share).to_string()];
        ListingRow { bar: Some((it.share, hex(of_cause(Some(it.cause))))), ..ListingRow::of(cells) }
    });
    Listing { headings: vec!["Causes", "TIME", "SHARE"], rows: rows.collect() }
}

fn processes(mut all: Vec<ProcessRow>, most: usize) -> Listing {
    all.retain(|process| process.has_rows && process.wait.is_some());
    all.sort_by_key(|process| Reverse(process.totals.get(Metric::Time)));
    let row = |it: &ProcessRow| {
        ListingRow::of([
            format!("{} {}", known(it.comm.as_ref()), known(it.key.map(|key| key.pid))),
            known(it.wait.map(Percent)),
            known(it.cpu_share().map(Percent)),
            Column::Metric(Metric::Time).text(&it.totals),
            known(it.totals.causes.main()),
        ])
    };
    let headings = vec!["Who waits", "WAIT", "CPU", "TIME", "WHY"];
    Listing { headings, rows: all.iter().take(most).map(row).collect() }
}

fn devices(all: &[DeviceRow], most: usize) -> Listing {
    let has_hosts = all.windows(2).any(|pair| pair[0].host != pair[1].host);
    let mut rows = Vec::new();
    for device in all.iter().filter(|it| it.counters.is_some()).take(most) {
        let host = device.host.as_ref().filter(|_| has_hosts).map(|host| format!("@{host}"));
        let name = format!("{}{}", device.name, host.unwrap_or_default());
        rows.push(ListingRow::of([name].into_iter().chain(device.cells())));
        rows.extend(device.users.iter().take(USERS).map(|user| ListingRow {
            is_minor: true,
            ..ListingRow::of([user.title()].into_iter().chain(device.cells_of(user)))
        }));
    }
    Listing { headings: ["Devices"].into_iter().chain(DeviceRow::HEADINGS).collect(), rows }
}

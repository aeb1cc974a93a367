//! Latency: a histogram of the window, and on the same bands a heat map over time.
//!
//! ```text
//!   FROM  CALLS                  TIME      │
//!  4.2ms     12 ▏           <1%   38% p99  │    ░  ░░      ░
//!  262µs   9.1k ██████████  81%   60% p50  │▓▓██▓▓▒▒▓███▓▓▓█
//! ```

use std::error::Error;
use std::ops::Range;
use std::sync::Arc;

use iortop_profile::model::{Metric, Profile, Totals};
use iortop_profile::query::Filter;
use iortop_profile::words::Percent;
use iortop_profile::{Count, Histogram, Nanos, Span, Unit, Value, words};

use super::calls;
use crate::action::{Action, ViewId};
use crate::data::{Cache, Cancellable, Compared, Context, TimeSeries, time_of_day};
use crate::draw::{BOLD, Canvas, PLAIN, text};
use crate::view::{Body, Destination, DrawState, Hint, ItemId, Response, View};

/// The cells of a line's figures, which leaves the rest to its bar and its heat.
const FIGURES: usize = 31;

pub const ID: ViewId = ViewId("Latency");

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Latency {
    /// It shows the gaps between calls instead.
    gaps: bool,
}

impl View for Latency {
    fn id(&self) -> ViewId {
        ID
    }

    fn build(&self, context: &Context, cache: &mut Cache) -> Cancellable<Arc<dyn Body>> {
        Ok(Arc::new(Bands::new(context, cache, self.gaps)?))
    }

    fn hints(&self) -> Vec<Hint> {
        match self.gaps {
            true => vec![(2, Action::Metric, "latency")],
            false => vec![(2, Action::Open, "these calls"), (4, Action::Metric, "gaps")],
        }
    }

    fn empty_text(&self) -> Option<(String, &'static str)> {
        Some(("These calls were not timed one by one.".into(), ""))
    }

    fn handle(&mut self, action: Action, _: &Profile) -> Option<Response> {
        let toggles = matches!(action, Action::Group | Action::Metric);
        self.gaps ^= toggles;
        toggles.then_some(Response::Done)
    }

    fn settings(&self) -> Vec<(&'static str, String)> {
        vec![("gaps", self.gaps.to_string())]
    }

    fn set(&mut self, _: &str, value: &str) -> Result<Response, Box<dyn Error>> {
        self.gaps = value.parse()?;
        Ok(Response::Done)
    }

    fn weigh_by(&mut self, metric: Metric) {
        self.gaps = metric == Metric::Gap;
    }
}

/// One line: neighbouring buckets of the histogram.
struct Band {
    buckets: Range<u16>,
    calls: u64,
    /// From the middle of each bucket, so within 7 %.
    time: f64,
    /// In calls per second, from the baseline.
    change: Option<f64>,
    heat: Option<TimeSeries>,
}

struct Bands {
    gaps: bool,
    /// What each latency is of.
    noun: &'static str,
    /// The slowest first.
    bands: Vec<Band>,
    marks: Vec<(&'static str, Nanos)>,
    bar: usize,
    window: Option<Span>,
}

fn within<'a>(
    histogram: &'a Histogram,
    buckets: &'a Range<u16>,
) -> impl Iterator<Item = (u16, u64)> + 'a {
    histogram.buckets().filter(|(bucket, _)| buckets.contains(bucket))
}

fn count(histogram: &Histogram, buckets: &Range<u16>) -> u64 {
    within(histogram, buckets).fold(0, |sum, (_, count)| sum.saturating_add(count))
}

impl Bands {
    fn new(context: &Context, cache: &mut Cache, gaps: bool) -> Cancellable<Self> {
        let of: fn(&Totals) -> &Histogram =
            if gaps { |it| &it.figures.gaps } else { |it| &it.figures.latencies };
        let bar = (context.width().saturating_sub(FIGURES) / 4).min(30);
        let cells = context.width().saturating_sub(FIGURES + bar + 3);
        let whole = context.profile.span().filter(|_| cells >= 8);
        let series = whole.map(|whole| TimeSeries::around(whole, context.span, cells));
        let Compared { now, before } = cache.totals(context, &context.filter)?;
        let history = match &series {
            Some(series) => cache.intervals(context, &context.filter, Some(series.range))?,
            None => Vec::new(),
        };

        let all = history.iter().map(|(_, totals)| &**totals).chain([&now]).chain(&before);
        let used = || all.clone().flat_map(|totals| of(totals).buckets()).map(|(bucket, _)| bucket);
        let mut bands = Vec::new();
        if let Some((first, last)) = used().min().zip(used().max()) {
            // Eight buckets are a doubling.
            let fits = |step: &u16| usize::from(last / step - first / step) + 4 < context.height();
            let step = [2, 4, 8, 12, 16, 24].into_iter().find(fits).unwrap_or(32);
            for band in (first / step..=last / step).rev() {
                context.check()?;
                let buckets = band * step..(band + 1) * step;
                let mut heat = series.clone();
                if let Some(heat) = &mut heat {
                    history.iter().for_each(|(span, totals)| {
                        heat.add(*span, count(of(totals), &buckets) as f64)
                    });
                }
                let calls = count(of(&now), &buckets);
                let time = within(of(&now), &buckets)
                    .map(|(bucket, count)| Histogram::middle(bucket).0 as f64 * count as f64)
                    .sum();
                let change = before.as_ref().zip(context.scale.baseline).map(|(before, length)| {
                    let earlier = count(of(before), &buckets) as f64 / length.seconds();
                    calls as f64 / context.scale.elapsed.seconds() - earlier
                });
                bands.push(Band { buckets, calls, time, change, heat });
            }
        }
        let level =
            |percent| if gaps { of(&now).percentile(percent) } else { now.percentile(percent) };
        let marks = [
            ("p50", level(50)),
            ("p90", level(90)),
            ("p99", level(99)),
            ("max", now.figures.max.filter(|_| !gaps)),
        ];
        let marks = marks.into_iter().filter_map(|(name, level)| Some((name, level?))).collect();
        let noun = if now.has_only_waits() { "sleeps" } else { "calls" };
        Ok(Self { gaps, noun, bands, marks, bar, window: context.span })
    }

    fn draw_heat(&self, canvas: &mut Canvas, state: &DrawState, bands: Range<usize>) {
        let Some(series) = self.bands.first().and_then(|band| band.heat.as_ref()) else { return };
        let (palette, cells) = (canvas.palette, series.rates().len());
        let heats = self.bands.iter().flat_map(|band| &band.heat);
        let peak = heats.map(TimeSeries::peak).fold(0.0, f64::max);
        let x = canvas.put(1, 0, "OVER TIME  ", BOLD);
        let x = canvas.put(x, 0, "few ", palette.faint());
        let x = (0..4)
            .map(|level| palette.heat(level))
            .fold(x, |x, (symbol, style)| canvas.put(x, 0, symbol, style));
        canvas.put(x, 0, &format!(" many {}", self.noun), palette.faint());
        let axis = bands.len() + 1;
        for (y, band) in (1..).zip(&self.bands[bands]) {
            canvas.put(0, y, "│", palette.faint());
            let rates = band.heat.iter().flat_map(|heat| heat.rates().enumerate());
            for (cell, calls) in rates.filter(|(_, calls)| *calls > 0.0) {
                // On a log scale, or the slow few that matter would not show beside the fast many.
                let (symbol, style) =
                    palette.heat(((calls.ln_1p() / peak.ln_1p() * 4.0) as usize).min(3));
                canvas.put(1 + cell, y, symbol, style);
                canvas.on_click(1 + cell, 2 + cell, y, Action::GoTo(series.moment(cell)));
            }
        }
        canvas.put(0, axis, &format!("└{}", "─".repeat(cells)), palette.faint());
        let window = self.window.map(|window| series.cells_of(window)).unwrap_or_default();
        canvas.put(1 + window.start, axis, &"━".repeat(window.len()), palette.accent());
        let time = |moment| time_of_day(moment, state.zone);
        canvas.put(1, axis + 1, &time(series.range.start), palette.faint());
        if cells > 17 {
            canvas.put_right(1 + cells, axis + 1, &time(series.range.end), palette.faint());
        }
    }
}

impl Body for Bands {
    fn len(&self) -> usize {
        self.bands.len()
    }

    fn id(&self, index: usize) -> ItemId {
        vec![Value::Number(self.bands[index].buckets.start.into())]
    }

    fn position(&self, id: &ItemId) -> Option<usize> {
        let [Value::Number(bucket)] = id[..] else { return None };
        self.bands.iter().position(|band| band.buckets.contains(&(bucket as u16)))
    }

    fn filter(&self, index: usize) -> Option<Filter> {
        let buckets = &self.bands[index].buckets;
        let bounds = |bucket: u16| Histogram::bounds(bucket.min(Histogram::BUCKETS - 1));
        let (least, most) = (*bounds(buckets.start).start(), *bounds(buckets.end - 1).end());
        (!self.gaps).then(|| Filter::latency_between(least, most))
    }

    fn open(&self, index: usize) -> Option<Destination> {
        self.filter(index).map(|filter| Destination::View(calls::ID, filter, None))
    }

    fn draw(&self, canvas: &mut Canvas, state: &mut DrawState) {
        let palette = canvas.palette;
        let (latency, noun) = (format!("Latency of {}", self.noun), self.noun.to_uppercase());
        let title = if self.gaps { "Gap between a thread's calls" } else { &latency };
        let mut x = canvas.put(1, 0, title, BOLD);
        for (name, level) in &self.marks {
            x = canvas.put(x + 3, 0, name, palette.faint());
            x = canvas.put(x + 1, 0, &level.to_string(), PLAIN);
        }
        let shown = state.cursor.scroll(self.len(), canvas.height().saturating_sub(4).max(1));
        let calls: f64 = self.bands.iter().map(|band| band.calls as f64).sum();
        let time = self.bands.iter().map(|band| band.time).sum::<f64>().max(1.0);
        let most = self.bands.iter().map(|band| band.calls).max().unwrap_or(0) as f64;
        let after_bar = 16 + self.bar;
        let mut left = canvas.part(0, 1, FIGURES + self.bar, usize::MAX);
        let compared = self.bands.iter().any(|band| band.change.is_some());
        for (end, heading) in [
            (7, "FROM"),
            (15, &*if compared { noun + "/s" } else { noun }),
            (after_bar + 5, "SHARE"),
            (after_bar + 10, "TIME"),
        ] {
            left.put_right(end, 0, heading, BOLD);
        }
        for (y, index) in (1..).zip(shown.clone()) {
            let band = &self.bands[index];
            left.put_right(7, y, &Histogram::bounds(band.buckets.start).start().to_string(), PLAIN);
            let (text, style) = match band.change {
                Some(change) => (
                    format!("{}{}", words::sign(change), words::figure(Unit::Calls, change.abs())),
                    palette.change(change),
                ),
                None => (Count(band.calls).to_string(), PLAIN),
            };
            left.put_right(15, y, if text == "0" { "" } else { &text }, style);
            if band.calls > 0 {
                let sliver = 1.0 / 8.0 / self.bar.max(1) as f64;
                let bar = text::bar((band.calls as f64 / most).max(sliver), self.bar);
                left.put(16, y, &bar, palette.accent());
                let share = Percent(band.calls as f64 / calls).to_string();
                left.put_right(after_bar + 5, y, &share, palette.faint());
                left.put_right(after_bar + 10, y, &Percent(band.time / time).to_string(), PLAIN);
            }
            let holds = |level: Nanos| band.buckets.contains(&Histogram::bucket_of(level));
            let mark = self.marks.iter().find(|(_, level)| holds(*level));
            left.put(after_bar + 11, y, mark.map_or("", |(name, _)| name), palette.key());
            left.on_click(0, usize::MAX, y, Action::Select(index));
            if index == state.cursor.index {
                left.select(y);
            }
        }
        let mut right = canvas.part(FIGURES + self.bar, 1, usize::MAX, usize::MAX);
        self.draw_heat(&mut right, state, shown);
    }
}

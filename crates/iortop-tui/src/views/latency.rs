//! Latency: a histogram of the window, and on the same bands a heat map over time.
//!
//! ```text
//!   FROM  CALLS                  TIME      │
//!  4.2ms     12 ▏           <1%   38% p99  │    ░  ░░      ░
//!  262µs   9.1k ██████████  81%   60% p50  │▓▓██▓▓▒▒▓███▓▓▓█
//! ```

use std::ops::Range;

use iortop_profile::model::Totals;
use iortop_profile::{Cancelled, Count, Histogram, Nanos, Span, Unit, Value};

use crate::body::{Body, Key, Opening, Scene};
use crate::canvas::Canvas;
use crate::clock::time_of_day;
use crate::columns::{figure_text, percent, sign};
use crate::engine::Inquiry;
use crate::intervals::{IntervalCache, Strip, sum};
use crate::keys::Action;
use crate::text;
use crate::theme::{BOLD, PLAIN};
use crate::view::View;

/// The cells of a line's figures, which leaves the rest to its bar and its heat.
const FIGURES: usize = 31;

struct Band {
    buckets: Range<u16>,
    calls: u64,
    /// From the middle of each bucket, so within 7 %.
    time: f64,
    /// In calls per second, from the baseline.
    change: Option<f64>,
    heat: Option<Strip>,
}

pub struct Latency {
    gaps: bool,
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

impl Latency {
    pub fn new(
        inquiry: &Inquiry,
        cache: &mut IntervalCache,
        gaps: bool,
    ) -> Result<Self, Cancelled> {
        let of: fn(&Totals) -> &Histogram =
            if gaps { |it| &it.figures.gaps } else { |it| &it.figures.latencies };
        let mut intervals = |span| cache.of(inquiry, &inquiry.job.question.filter, span);
        let bar = (inquiry.width().saturating_sub(FIGURES) / 4).min(30);
        let cells = inquiry.width().saturating_sub(FIGURES + bar + 3);
        let strip = inquiry
            .profile
            .span()
            .filter(|_| cells >= 8)
            .map(|whole| Strip::around(whole, inquiry.span, cells));
        let now = sum(&intervals(inquiry.span)?);
        let before = inquiry
            .baseline
            .map(|span| intervals(Some(span)))
            .transpose()?
            .map(|intervals| sum(&intervals));
        let history = strip
            .as_ref()
            .map(|strip| intervals(Some(strip.range)))
            .transpose()?
            .unwrap_or_default();

        let all = history.iter().map(|(_, totals)| &**totals).chain([&now]).chain(&before);
        let used = || all.clone().flat_map(|totals| of(totals).buckets()).map(|(bucket, _)| bucket);
        let mut bands = Vec::new();
        if let Some((first, last)) = used().min().zip(used().max()) {
            // Eight buckets are a doubling.
            let fits = |step: &u16| usize::from(last / step - first / step) + 4 < inquiry.height();
            let step = [2, 4, 8, 12, 16, 24].into_iter().find(fits).unwrap_or(32);
            for band in (first / step..=last / step).rev() {
                inquiry.check()?;
                let buckets = band * step..(band + 1) * step;
                let mut heat = strip.clone();
                if let Some(heat) = &mut heat {
                    history.iter().for_each(|(span, totals)| {
                        heat.add(*span, count(of(totals), &buckets) as f64)
                    });
                }
                let calls = count(of(&now), &buckets);
                let time = within(of(&now), &buckets)
                    .map(|(bucket, count)| Histogram::middle(bucket).0 as f64 * count as f64)
                    .sum();
                let earlier = before
                    .as_ref()
                    .zip(inquiry.scale.baseline)
                    .map(|(before, length)| count(of(before), &buckets) as f64 / length.seconds());
                let change =
                    earlier.map(|earlier| calls as f64 / inquiry.scale.elapsed.seconds() - earlier);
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
        Ok(Self { gaps, bands, marks, bar, window: inquiry.span })
    }

    fn draw_heat(&self, canvas: &mut Canvas, scene: &Scene, bands: Range<usize>) {
        let Some(strip) = self.bands.first().and_then(|band| band.heat.as_ref()) else { return };
        let (palette, cells) = (canvas.palette, strip.rates().len());
        let peak = self
            .bands
            .iter()
            .flat_map(|band| &band.heat)
            .flat_map(Strip::rates)
            .fold(0.0, f64::max);
        let x = canvas.put(1, 0, "OVER TIME  ", BOLD);
        let x = canvas.put(x, 0, "few ", palette.faint());
        let x = (0..4)
            .map(|level| palette.heat(level))
            .fold(x, |x, (symbol, style)| canvas.put(x, 0, symbol, style));
        canvas.put(x, 0, " many calls", palette.faint());
        let axis = bands.len() + 1;
        for (y, band) in (1..).zip(&self.bands[bands]) {
            canvas.put(0, y, "│", palette.faint());
            for (cell, calls) in band
                .heat
                .iter()
                .flat_map(|heat| heat.rates().enumerate())
                .filter(|(_, calls)| *calls > 0.0)
            {
                // On a log scale, or the slow few that matter would not show beside the fast many.
                let (symbol, style) =
                    palette.heat(((calls.ln_1p() / peak.ln_1p() * 4.0) as usize).min(3));
                canvas.put(1 + cell, y, symbol, style);
                canvas.on_click(1 + cell, 2 + cell, y, Action::GoTo(strip.moment(cell)));
            }
        }
        canvas.put(0, axis, &format!("└{}", "─".repeat(cells)), palette.faint());
        let window = self.window.map(|window| strip.cells_of(window)).unwrap_or_default();
        canvas.put(1 + window.start, axis, &"━".repeat(window.len()), palette.accent());
        canvas.put(1, axis + 1, &time_of_day(strip.range.start, scene.zone, "%T"), palette.faint());
        if cells > 17 {
            canvas.put_right(
                1 + cells,
                axis + 1,
                &time_of_day(strip.range.end, scene.zone, "%T"),
                palette.faint(),
            );
        }
    }
}

impl Body for Latency {
    fn len(&self) -> usize {
        self.bands.len()
    }

    fn key(&self, index: usize) -> Key {
        vec![Value::Number(self.bands[index].buckets.start.into())]
    }

    fn position(&self, key: &Key) -> Option<usize> {
        let [Value::Number(bucket)] = key[..] else { return None };
        self.bands.iter().position(|band| band.buckets.contains(&(bucket as u16)))
    }

    fn terms(&self, index: usize) -> Option<String> {
        let buckets = &self.bands[index].buckets;
        let bounds = |bucket: u16| Histogram::bounds(bucket.min(Histogram::BUCKETS - 1));
        (!self.gaps).then(|| {
            format!(
                "latency>={}ns latency<={}ns",
                bounds(buckets.start).start().0,
                bounds(buckets.end - 1).end().0
            )
        })
    }

    fn open(&self, index: usize) -> Option<Opening> {
        self.terms(index).map(|terms| Opening::Rows(View::Calls, terms))
    }

    fn draw(&self, canvas: &mut Canvas, scene: &mut Scene) {
        let palette = canvas.palette;
        let mut x = canvas.put(
            1,
            0,
            if self.gaps { "Gap between a thread's calls" } else { "Latency of calls" },
            BOLD,
        );
        for (name, level) in &self.marks {
            x = canvas.put(x + 3, 0, name, palette.faint());
            x = canvas.put(x + 1, 0, &level.to_string(), PLAIN);
        }
        let shown = scene.cursor.scroll(self.len(), canvas.height().saturating_sub(4).max(1));
        let (calls, time) = self
            .bands
            .iter()
            .fold((0.0, 0.0), |(calls, time), band| (calls + band.calls as f64, time + band.time));
        let most = self.bands.iter().map(|band| band.calls).max().unwrap_or(0) as f64;
        let after_bar = 16 + self.bar;
        let mut left = canvas.part(0, 1, FIGURES + self.bar, usize::MAX);
        let compared = self.bands.iter().any(|band| band.change.is_some());
        for (end, heading) in [
            (7, "FROM"),
            (15, if compared { "CALLS/s" } else { "CALLS" }),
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
                    format!("{}{}", sign(change), figure_text(Unit::Calls, change.abs())),
                    palette.change(change),
                ),
                None => (Count(band.calls).to_string(), PLAIN),
            };
            left.put_right(15, y, if text == "0" { "" } else { &text }, style);
            if band.calls > 0 {
                let sliver = 1.0 / 8.0 / self.bar.max(1) as f64;
                left.put(
                    16,
                    y,
                    &text::bar((band.calls as f64 / most).max(sliver), self.bar),
                    palette.accent(),
                );
                left.put_right(
                    after_bar + 5,
                    y,
                    &percent(band.calls as f64 / calls),
                    palette.faint(),
                );
                left.put_right(after_bar + 10, y, &percent(band.time / f64::max(time, 1.0)), PLAIN);
            }
            let mark = self
                .marks
                .iter()
                .find(|(_, level)| band.buckets.contains(&Histogram::bucket_of(*level)));
            left.put(after_bar + 11, y, mark.map_or("", |(name, _)| name), palette.key());
            left.on_click(0, usize::MAX, y, Action::Select(index));
            if index == scene.cursor.index {
                left.select(y);
            }
        }
        self.draw_heat(
            &mut canvas.part(FIGURES + self.bar, 1, usize::MAX, usize::MAX),
            scene,
            shown,
        );
    }
}

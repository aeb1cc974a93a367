//! What to say where the stored segments cover less than the time that was asked for, or more.

use iortop_profile::words::from_and_to;
use iortop_profile::{Nanos, Span};
use jiff::tz::TimeZone;

/// `spans` are in the order of their starts. Differences of up to a second are the rule, and pass.
pub fn caveats(spans: impl Iterator<Item = Span>, window: Span, zone: &TimeZone) -> Vec<String> {
    let (mut covered, mut gaps, mut widest_cut) = (None::<Span>, Vec::new(), Nanos(0));
    for span in spans.filter(|span| window.touches(*span)) {
        gaps.push(Span { start: covered.map_or(window.start, |it| it.end), end: span.start });
        covered = Some(covered.map_or(span, |it| it.union(span)));
        gaps.pop_if(|gap| gap.length() < Nanos::SECOND);
        if window.start.since(span.start).max(span.end.since(window.end)) > Nanos::SECOND {
            widest_cut = widest_cut.max(span.length());
        }
    }
    let Some(covered) = covered else {
        return vec![format!("nothing was recorded from {}", from_and_to(window, zone))];
    };
    let last = Span { start: covered.end, end: window.end };
    gaps.extend((last.length() >= Nanos::SECOND).then_some(last));

    let missing = gaps.iter().fold(Nanos(0), |sum, gap| sum + gap.length());
    let gap = gaps.iter().max_by_key(|gap| gap.length()).map(|longest| {
        let longest = from_and_to(*longest, zone);
        let place = match gaps.len() {
            1 => format!("a gap from {longest}"),
            count => format!("{count} gaps, the longest from {longest}"),
        };
        format!("{missing} was not recorded, and is in no rate: {place}")
    });
    let wider = (widest_cut > Nanos(0)).then(|| {
        format!(
            "this time is stored in intervals of up to {widest_cut}, which count whole: the figures \
             are of {}",
            from_and_to(covered, zone)
        )
    });
    gap.into_iter().chain(wider).collect()
}

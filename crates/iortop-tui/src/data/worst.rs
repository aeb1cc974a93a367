//! Finds the interval with the most time in calls.

use iortop_profile::{Nanos, Span};

/// `times` are in the order of their starts.
///
/// A single second easily beats the average of ten minutes that hide a far worse one. So stretches as
/// long as the longest interval are compared first, and then the intervals of the worst stretch.
pub fn worst(times: &[(Span, Nanos)]) -> Option<Span> {
    let longest = times.iter().map(|(span, _)| span.length()).max()?;
    let time = |at: usize| u128::from(times[at].1.0);
    let (mut end, mut sum, mut most) = (0, 0, (0, 0..0));
    for (start, (first, _)) in times.iter().enumerate() {
        while times.get(end).is_some_and(|(span, _)| span.end <= first.start + longest) {
            (sum, end) = (sum + time(end), end + 1);
        }
        if sum > most.0 {
            most = (sum, start..end);
        }
        sum -= time(start);
    }
    let rate = |at: &usize| time(*at) as f64 / times[*at].0.length().max(Nanos::SECOND).seconds();
    most.1.rev().max_by(|a, b| rate(a).total_cmp(&rate(b))).map(|at| times[at].0)
}

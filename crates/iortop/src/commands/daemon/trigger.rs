//! Tells a new stall from one that goes on.

use iortop_profile::Nanos;
use iortop_profile::model::{Call, Source};
use iortop_profile::query::Filter;

use super::retention::seconds;

/// After an incident, a trigger must not match for this long before it can begin another. In a storm
/// that doubles each time, up to the calm that ends the storm.
const FIRST_CALM: Nanos = seconds(10);
const LONGEST_CALM: Nanos = seconds(600);

#[derive(Debug)]
pub struct Trigger {
    pub filter: Filter,
    /// The recorded time since it last matched.
    calm: Nanos,
    /// How many incidents its storm has had.
    incidents: u32,
}

impl Trigger {
    pub fn new(filter: Filter) -> Self {
        Self { filter, calm: LONGEST_CALM, incidents: 0 }
    }

    pub fn matches(&self, call: &Call, source: &Source) -> bool {
        self.filter.keeps(call, source)
    }

    /// Takes a stretch of time. If that begins an incident, it returns its place in the storm.
    pub fn advance(&mut self, length: Nanos, has_matched: bool) -> Option<u32> {
        if !has_matched {
            self.calm += length;
            return None;
        }
        let calm = std::mem::take(&mut self.calm);
        if calm >= LONGEST_CALM {
            self.incidents = 0;
        } else if calm.0 < FIRST_CALM.0 << (self.incidents - 1) {
            return None;
        }
        self.incidents += 1;
        Some(self.incidents)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds of a day at which incidents begin, with their places.
    fn incidents(matches: impl Fn(u64) -> bool) -> Vec<(u64, u32)> {
        let mut trigger = Trigger::new(Filter::default());
        let step = |second| Some((second, trigger.advance(Nanos::SECOND, matches(second))?));
        (0..86_400).filter_map(step).collect()
    }

    #[test]
    fn one_long_stall_is_one_incident() {
        assert_eq!(incidents(|second| second >= 100), [(100, 1)]);
        assert_eq!(incidents(|second| second % 5 == 0), [(0, 1)]);
    }

    #[test]
    fn a_storm_gives_few_and_a_calm_ends_it() {
        let found = incidents(|second| second % 30 == 0 && !(3000..4000).contains(&second));
        assert_eq!(found, [(0, 1), (30, 2), (60, 3), (4020, 1), (4050, 2), (4080, 3)]);
    }
}

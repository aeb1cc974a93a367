//! Sinks with no screen and no file. `tests/commands` and `tests/screen` have the real ones.

use std::cell::Cell;
use std::io::{self, Write};
use std::rc::Rc;
use std::thread;

use iortop_capture::capture::{Event, Options};
use iortop_profile::Bytes;
use iortop_profile::error::Failure;
use iortop_profile::model::Profile;
use iortop_profile::model::generate::Generator;
use iortop_profile::query::Filter;

use super::*;
use crate::budget::Budget;

fn calls(profile: &Profile) -> u64 {
    profile.segments().iter().map(|it| it.totals(&Filter::default()).figures.count).sum()
}

#[tokio::test]
async fn a_live_profile_keeps_its_totals_within_its_budget() {
    let whole = iortop_profile::build!(Generator { seconds: 200, rows: 300 }).profile();
    let budget = Budget(Bytes(8 << 20));
    assert!(whole.memory() as u64 > budget.screen().0);
    let (mut inlet, mut live) = LiveProfile::new(budget);
    let segments = whole.segments().to_vec();
    thread::spawn(move || segments.into_iter().for_each(|it| inlet(&Event::Segment(it))));
    while live.next(None).await != Update::Closed {
        assert!(live.profile().memory() as u64 <= budget.screen().0);
    }
    assert_eq!(calls(&live.finish().await), calls(&whole));
}

/// Counts the calls that it is given, and fails as soon as it has some if it `gives_up`.
struct Counter {
    count: Rc<Cell<u64>>,
    gives_up: bool,
}

impl Sink for Counter {
    fn open(self: Box<Self>, link: Link) -> (Inlet, Task) {
        let (inlet, mut live) = LiveProfile::new(Budget(Bytes(64 << 20)));
        let task = async move {
            let _link = link;
            while live.next(None).await != Update::Closed {
                self.count.set(calls(live.profile()));
                if self.gives_up && self.count.get() > 0 {
                    return Err(Failure::without_remedy("on purpose"));
                }
            }
            Ok(())
        };
        (inlet, Box::pin(task))
    }
}

#[test]
fn a_sink_that_fails_stops_the_session_and_the_others_get_all_that_it_did() {
    if !rustix::process::geteuid().is_root() {
        return writeln!(io::stderr(), "SKIPPED: a session needs root; try: cargo xtask test")
            .unwrap();
    }
    signals::prepare().unwrap();
    let command = vec!["sleep".into(), "3600".into()];
    let plan = Plan { options: Options::default(), command, duration: None, has_screen: false };
    let (failing, healthy) = (Rc::new(Cell::new(0)), Rc::new(Cell::new(0)));
    let sinks: Vec<Box<dyn Sink>> = vec![
        Box::new(Counter { count: Rc::clone(&failing), gives_up: true }),
        Box::new(Counter { count: Rc::clone(&healthy), gives_up: false }),
    ];
    assert_eq!(run(&plan, sinks).unwrap_err().cause, "on purpose");
    assert!(healthy.get() >= failing.get() && failing.get() > 0);
}

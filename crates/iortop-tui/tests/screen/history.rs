//! Going to a time, the worst interval or an incident, also where that has to be loaded first.

use std::ops::Range;
use std::sync::Arc;

use iortop_profile::model::{Builder, Profile, RowKey, Sample, Segment, Source};
use iortop_profile::{Detail, Nanos, Op, Span, Timestamp, build};
use iortop_tui::Mode;
use iortop_tui::app::Options;
use iortop_tui::effect::{Content, Effect, Load};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::driver::{Driver, key};

const HOUR: u64 = 3600;
const DAY: u64 = 24 * HOUR;
/// The second in which a call on `/stall` took long: 03:12:05 on the second day.
const STALL: u64 = DAY + 3 * HOUR + 725;
const GAP: Range<u64> = 12 * HOUR..18 * HOUR;
const END: u64 = 2 * DAY + 2 * HOUR;

/// From midnight on 2026-12-25, in UTC.
fn at(second: u64) -> Timestamp {
    Timestamp((1_798_156_800 + second) * Nanos::SECOND.0)
}

/// A call of a millisecond in each second, and twice as many on the last day.
fn segment(seconds: Range<u64>) -> Arc<Segment> {
    let mut builder = Builder::default();
    let mut add = |path: &[u8], count: u64, time: u64| {
        let key = build!(RowKey {
            path: builder.path(path),
            syscall: builder.syscall(b"fsync"),
            actor: builder.actor(&Arc::default()),
            op: Op::Sync
        });
        let (row, sample) = (builder.row(key), build!(Sample { latency: Some(Nanos(time)) }));
        (0..count).for_each(|_| builder.record(row, &sample));
    };
    let length = seconds.end - seconds.start;
    add(b"/wal", length * if seconds.start < 2 * DAY { 1 } else { 2 }, 1_000_000);
    if seconds.contains(&STALL) {
        add(b"/stall", 1, 50 * Nanos::SECOND.0);
    }
    builder.set_detail(if length > 1 { Detail::TimeFolded } else { Detail::Whole });
    let span = Span { start: at(seconds.start), end: at(seconds.end) };
    Arc::new(builder.seal(Arc::new(Source::default()), span))
}

fn profile(seconds: Range<u64>, width: u64) -> Profile {
    let starts = seconds.step_by(width as usize).filter(|start| !GAP.contains(start));
    starts.map(|start| segment(start..start + width)).collect()
}

/// A replay that holds hours, of files that hold segments of `width` seconds.
struct Replay {
    screen: Driver,
    width: u64,
    incidents: Vec<u64>,
    loads: Vec<Load>,
}

impl Replay {
    fn new(width: u64, incidents: &[u64], part: Option<Range<u64>>) -> Self {
        let options = build!(Options {
            stored: Some(Span { start: at(0), end: at(END) }),
            incidents: incidents.iter().copied().map(at).collect(),
            span: part.clone().map(|part| Span { start: at(part.start), end: at(part.end) }),
            is_excerpt: part.is_some()
        });
        let held = part.map_or_else(|| profile(0..END, HOUR), |part| profile(part, width));
        let screen = Driver::new(held, options, 120, 24);
        Self { screen, width, incidents: incidents.to_vec(), loads: Vec::new() }
    }

    fn answer(&mut self, load: Load) {
        let second = |moment: Timestamp| moment.since(at(0)).0 / Nanos::SECOND.0 / self.width;
        let loaded = match load {
            Load::Around(span) => {
                let start = second(span.start).saturating_sub(3) * self.width;
                profile(start..((second(span.end) + 4) * self.width).min(END), self.width)
            }
            Load::Incident(number) => {
                profile(self.incidents[number] - 60..self.incidents[number] + 10, 1)
            }
            _ => profile(0..END, HOUR),
        };
        self.loads.push(load);
        self.screen.app.loaded(load, Ok(loaded));
    }

    fn press(&mut self, keys: &str) -> &mut Driver {
        for c in keys.chars() {
            self.screen.press(&c.to_string());
            while let Some(load) = self.screen.answer().app.next_load() {
                self.answer(load);
            }
        }
        &mut self.screen
    }
}

#[test]
fn a_typed_time_shows_the_second_that_is_on_disk() {
    let mut replay = Replay::new(1, &[], None);
    replay.press("T03:12:05\n").shows("1 s to Dec 26 03:12:06").shows("/stall").lacks("folded");
    replay.press("T2026-12-25 03:12:05\n").shows("1 s to Dec 25 03:12:06").lacks("/stall");
    replay.press("T03:12..03:13\n").shows("Dec 26 03:12:00 to 03:13:00").shows("61 calls");
    replay.press("w").shows("everything").shows("166k calls");
}

#[test]
fn a_time_that_is_wrong_or_was_not_recorded_is_said_to_be() {
    let mut replay = Replay::new(600, &[], None);
    replay.press("Tnoon").lacks("write a duration");
    replay.press("\n").shows("write a duration").shows("go to: noon");
    replay.press("\x1bT2026-01-01 10:00\n").shows("the recording is from 2026-12-25 00:00:00 to");
    replay.press("\x1bT2026-12-25 13:00\n").shows("nothing was recorded at that time");
    replay.press("T2026-12-25 13:00..14:00\n").shows("Nothing was recorded in this window");
}

#[test]
fn the_window_says_how_long_a_folded_interval_is() {
    let mut replay = Replay::new(600, &[], None);
    replay.press("T03:12\n").shows("10m00s to Dec 26 03:20:00");
    replay.press("T03:12..03:25\n").shows("Dec 26 03:10:00 to 03:30:00");
}

#[test]
fn steps_go_on_beyond_what_was_loaded_and_skip_nothing() {
    let mut replay = Replay::new(1, &[], None);
    replay.press("T03:12:05\n");
    for second in 7..20 {
        replay.press("]").shows(&format!("1 s to Dec 26 03:12:{second:02}"));
    }
    for second in (0..19).rev() {
        replay.press("[").shows(&format!("1 s to Dec 26 03:12:{second:02}"));
    }
    assert!(replay.loads.len() < 15, "{:?}", replay.loads);
}

#[test]
fn the_worst_interval_is_found_within_the_worst_hour() {
    Replay::new(1, &[], None).press("W").shows("1 s to Dec 26 03:12:06").shows("/stall");
    Replay::new(600, &[], None).press("W").shows("10m00s to Dec 26 03:20:00");
    Replay::new(600, &[HOUR, STALL], None).press("W").shows("incident 2 of 2").shows("/stall");
    Replay::new(600, &[], None).press("/path=/wal\nW").shows("to Dec 27 00:10:00");
}

#[test]
fn without_files_the_keys_move_through_what_is_in_memory() {
    for mode in [Mode::Replay, Mode::Live] {
        let mut screen =
            Driver::new(profile(STALL - 20..STALL + 20, 1), build!(Options { mode }), 120, 24);
        screen.press("W").shows("s to 03:12:06").shows("/stall");
        screen.press("T03:11:50\n").shows("s to 03:11:51").lacks("/stall");
        screen.press("i").shows("there is no incident");
        assert_eq!(screen.app.next_load(), None);
    }
}

#[test]
fn the_timeline_marks_incidents_and_gaps() {
    let mut replay = Replay::new(600, &[HOUR, STALL], None);
    let timeline = replay.press("").line("12-25 00h");
    assert_eq!(timeline.matches('!').count(), 2, "{timeline}");
    // Six hours of fifty, in 88 cells.
    assert!((9..=11).contains(&timeline.matches('·').count()), "{timeline}");
    replay.screen.click("!");
    assert_eq!(replay.screen.app.next_load(), Some(Load::Incident(0)));
}

#[test]
fn i_goes_through_the_incidents_and_shows_their_seconds() {
    let mut replay = Replay::new(600, &[HOUR, STALL], None);
    replay.press("i").shows("incident 1 of 2, at 2026-12-25 01:00:00").shows("15 calls");
    replay.press("i").shows("Dec 26 03:12:00 to 03:12:15").shows("/stall").shows("16 calls");
    replay.press("i").shows("there is no later incident");
    replay.press("I").shows("incident 1 of 2");
    replay.press("T03:11:30\n").shows("1 s to Dec 26 03:11:31");
    // The incident's seconds are neither added to the history nor missing from it.
    replay.press("s\x12").shows("166k calls");
    let [Effect::Write(request)] = &replay.screen.effects[..] else { panic!("s saves") };
    let Content::Snapshot { frozen: Some(saved), .. } = &request.content else { panic!() };
    assert_eq!(**saved, profile(0..END, HOUR));
}

#[test]
fn a_baseline_keeps_its_detail_when_another_time_is_loaded() {
    let mut replay = Replay::new(1, &[], None);
    replay.press("T03:12:05\nbT2026-12-25 09:00\n").shows("baseline 1.0s to Dec 26 03:12:06");
    replay.press("").shows("-1 call");
}

#[test]
fn a_screen_that_opened_on_a_part_loads_the_rest_when_it_is_asked_for() {
    let mut replay = Replay::new(1, &[], Some(STALL..STALL + 5));
    replay.press("").shows("6 calls");
    replay.press("][[").shows("1 s to Dec 26 03:12:04");
    assert!(!replay.loads.contains(&Load::Whole));
    replay.screen.press("\x12").shows("loading…").lacks("everything");
    replay.press("1").shows("everything").shows("166k calls");
}

#[test]
fn a_load_that_fails_leaves_the_window_where_it_was() {
    let mut screen = Replay::new(1, &[HOUR], None).screen;
    let load = screen.press("i").app.next_load().unwrap();
    screen.app.loaded(load, Err("cannot read it".into()));
    screen.shows("cannot read it").shows("everything").lacks("loading…");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12, rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn whatever_keys_meet_late_loads_everything_keeps_its_total(
        keys in prop::collection::vec(prop::sample::select(Vec::from_iter("[]{} wbWiI\x12LLLL".chars())), 40),
        opens_on_a_part: bool,
    ) {
        let mut replay = Replay::new(600, &[HOUR, STALL], opens_on_a_part.then_some(0..HOUR));
        let mut asked = None;
        for c in keys {
            match c {
                'L' => asked.take().into_iter().for_each(|load| replay.answer(load)),
                c => replay.screen.send(&key(c)),
            }
            asked = asked.or(replay.screen.answer().app.next_load());
        }
        asked.into_iter().for_each(|load| replay.answer(load));
        replay.press("\x12").shows("everything").shows("166k calls");
    }
}

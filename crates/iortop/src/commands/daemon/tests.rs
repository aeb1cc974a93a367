//! Days of history in moments: the daemon's time is that of its segments.

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use iortop_profile::model::generate::Generator;
use iortop_profile::model::{Call, Profile, Segment};
use iortop_profile::query::Filter;
use iortop_profile::{Bytes, Nanos, SourceId, Span, Timestamp, build};

use super::appender::Appender;
use super::inventory::{Chore, Inventory};
use super::keeper::{Delivery, Keeper};
use super::retention::{Retention, TIERS, on_disk, seconds};
use super::watch::{Watch, Watcher};
use crate::budget::Budget;
use crate::history::{IncidentName, PieceName};
use crate::session::{Backlog, Producer};

const HOUR: u64 = 3600;
const DAY: u64 = 24 * HOUR;
/// A midnight.
const START: Timestamp = Timestamp(20_800 * DAY * Nanos::SECOND.0);

fn retention(max_disk: u64) -> Retention {
    Retention { keep: seconds(7 * DAY), max_disk: Bytes(max_disk), budget: Budget(Bytes(1 << 30)) }
}

/// An inventory whose folds halve a piece, and the names that are on its disk.
struct Model {
    inventory: Inventory,
    pieces: Vec<PieceName>,
    incidents: Vec<IncidentName>,
    now: Timestamp,
}

impl Model {
    fn new(retention: Retention) -> Self {
        let inventory = Inventory::new(retention, START, Vec::new(), Vec::new());
        Self { inventory, pieces: Vec::new(), incidents: Vec::new(), now: START }
    }

    fn record(&mut self, size: Bytes) {
        let (span, source) = (Span { start: self.now, end: self.now + TIERS[0].slot }, SourceId(1));
        let number = self.now.since(START).0 / TIERS[0].slot.0;
        let (first, last, grain) = (number, number, TIERS[0].grain);
        let name = PieceName { span, grain, source: source.into(), first, last, is_partial: false };
        self.inventory.add_newest(name, size);
        self.pieces.push(name);
        self.now = span.end;
        self.settle(Bytes(0));
    }

    fn save_incident(&mut self, ordinal: u32, size: Bytes) -> IncidentName {
        let name = IncidentName { at: self.now, source: SourceId(1).into(), ordinal };
        self.settle(size);
        self.inventory.add_incident(name, size);
        self.incidents.push(name);
        name
    }

    fn settle(&mut self, incoming: Bytes) {
        while let Some(chore) =
            self.inventory.next_deletion(incoming).or_else(|| self.inventory.next_fold())
        {
            match chore {
                Chore::Delete(name) => self.delete(name),
                Chore::DeleteIncident(name) => {
                    self.inventory.remove_incident(name);
                    self.incidents.retain(|other| *other != name);
                }
                Chore::Summarise(..) => unreachable!("it is not asked for"),
                Chore::Fold(run, tier) => {
                    let [oldest, newest] = [run[0], run[run.len() - 1]];
                    let (span, last) = (oldest.name.span.union(newest.name.span), newest.name.last);
                    let name = PieceName { span, last, grain: tier.grain, ..oldest.name };
                    let size = on_disk(run.iter().map(|piece| piece.size.0).sum::<u64>() / 4);
                    self.inventory.add(name, size, newest.age);
                    self.pieces.push(name);
                    while let Some(old) = self.inventory.superseded() {
                        self.delete(old);
                    }
                }
            }
        }
    }

    fn delete(&mut self, name: PieceName) {
        self.inventory.remove(name);
        self.pieces.retain(|other| *other != name);
    }

    /// How far back it reaches. There must be no gap and no overlap.
    fn reach(&mut self) -> Nanos {
        self.pieces.sort_by_key(|name| name.span.start);
        assert!(self.pieces.windows(2).all(|pair| pair[0].span.end == pair[1].span.start));
        assert_eq!(self.pieces.last().unwrap().span.end, self.now);
        self.now.since(self.pieces[0].span.start)
    }

    fn grain_at(&self, age: u64) -> Nanos {
        let is_then = |name: &&PieceName| self.now.since(name.span.start) > seconds(age);
        self.pieces.iter().rfind(is_then).unwrap().grain
    }
}

#[test]
fn history_gets_coarser_with_age_and_goes_after_a_week() {
    let mut model = Model::new(retention(1 << 30));
    (0..9 * DAY / 300).for_each(|_| model.record(Bytes(1 << 20)));
    assert!((seconds(7 * DAY)..=seconds(7 * DAY + 12 * HOUR)).contains(&model.reach()));
    let grains = [HOUR - 1, 2 * HOUR, 12 * HOUR, 6 * DAY].map(|age| model.grain_at(age));
    assert_eq!(grains, [1, 10, 60, 300].map(seconds));
    assert!(model.pieces.len() < 60, "{}", model.pieces.len());
}

#[test]
fn a_flood_loses_its_own_detail_before_the_week_is_deleted() {
    let retention = retention(256 << 20);
    let mut model = Model::new(retention);
    (0..3 * DAY / 300).for_each(|_| model.record(Bytes(1 << 20)));
    for _ in 0..2 * HOUR / 300 {
        model.record(retention.piece());
        assert!(model.inventory.size() <= retention.room());
    }
    assert_eq!(model.reach(), seconds(3 * DAY + 2 * HOUR));
}

#[test]
fn a_storm_keeps_its_first_incident_and_leaves_room_for_history() {
    let retention = retention(64 << 20);
    let mut model = Model::new(retention);
    let first = model.save_incident(1, Bytes(4 << 20));
    for ordinal in 2..300 {
        model.record(Bytes(256 << 10));
        let last = model.save_incident(ordinal, Bytes(4 << 20));
        assert_eq!([model.incidents[0], *model.incidents.last().unwrap()], [first, last]);
        assert!(model.inventory.size() <= retention.room());
    }
    assert_eq!(model.reach(), seconds(298 * 300));
}

fn calls(segments: &[Arc<Segment>]) -> u64 {
    segments.iter().flat_map(|segment| segment.rows()).map(|row| row.figures.count).sum()
}

/// The segments of each piece in `dir`, with nothing left out for being there twice.
fn stored(dir: &Path) -> Vec<Arc<Segment>> {
    let mut segments = Vec::new();
    for file in dir.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|it| it.is_file())
    {
        let (mut profile, file) = (Profile::default(), std::fs::File::open(file).unwrap());
        let extras = iortop_formats::input::read(file, &mut profile, Bytes(u64::MAX)).unwrap();
        assert_eq!(extras.warnings, [""; 0]);
        segments.extend_from_slice(profile.segments());
    }
    segments.sort_by_key(|segment| segment.span().start);
    segments
}

#[test]
fn on_a_small_disk_what_is_kept_has_exact_totals_at_any_grain() {
    for seed in 0..2 {
        let (dir, retention) = (tempfile::tempdir_in("/dev/shm").unwrap(), retention(1 << 20));
        let start = START + seconds(seed * 1237);
        let made = build!(Generator { seed, start, seconds: 900, rows: 12 }).profile();
        let (health, (keeper, deliveries)) = (Arc::default(), mpsc::channel());
        let mut tidier = Keeper::open(dir.path(), retention, Arc::default(), deliveries).unwrap();
        let backlog = Arc::new(Backlog::new(retention.budget));
        let producer = Producer(Arc::clone(&backlog));
        made.segments().iter().for_each(|segment| producer.push(Arc::clone(segment)));
        drop(producer);

        // Each piece is tidied up before the next one comes.
        let (sender, finished) = mpsc::channel();
        let appender =
            Appender { directory: tidier.directory(), retention, health, keeper: sender };
        appender.append_all(&backlog).unwrap();
        for piece in finished.try_iter() {
            keeper.send(piece).unwrap();
            tidier.receive(Duration::ZERO);
            while tidier.work().unwrap() {}
        }

        let kept = stored(dir.path());
        assert!(kept.windows(2).all(|pair| pair[0].span().end == pair[1].span().start));
        assert_eq!(calls(&kept), calls(made.segments()));
        assert!(kept[0].span().length() > Nanos::SECOND, "nothing was folded");
        assert_eq!(kept.last().unwrap().span().length(), Nanos::SECOND);
        for segment in &kept {
            let parts: Vec<_> = made.within(Some(segment.span())).cloned().collect();
            assert_eq!(calls(std::slice::from_ref(segment)), calls(&parts));
        }
    }
}

#[test]
fn an_incident_has_the_minute_before_the_ten_seconds_after_and_the_calls_that_led_up() {
    let made = build!(Generator { start: START, seconds: 200, rows: 5 }).profile();
    let (keeper, deliveries) = mpsc::channel();
    let triggers = vec![Filter::parse("latency>500ms").unwrap()];
    let watch = Watch { triggers, retention: retention(1 << 30), health: Arc::default(), keeper };
    let mut watcher = Watcher::new(watch, Arc::clone(made.segments()[0].source()));
    let call = |path: &str, began: u64, latency: u64| {
        let (began, latency) = (START + Nanos(began * 1_000_000), Some(Nanos(latency * 1_000_000)));
        build!(Call { path: path.into(), syscall: "fsync".into(), began, latency })
    };
    for (second, segment) in (0..).zip(made.segments()) {
        match second {
            100 => watcher.see_calls(&[call("/quick", 100_000, 1), call("/slow", 99_700, 800)]),
            101..130 => watcher.see_calls(&[call("/later", second * 1000, 600)]),
            _ => {}
        }
        watcher.see_segment(Arc::clone(segment)).unwrap();
    }

    let [Delivery::Incident(name, bytes)] = &Vec::from_iter(deliveries.try_iter())[..] else {
        panic!("not one incident");
    };
    assert_eq!(name.at, START + Nanos(100_500_000_000));
    let mut saved = Profile::default();
    iortop_formats::input::read(&bytes[..], &mut saved, Bytes(u64::MAX)).unwrap();
    assert_eq!(saved.span(), Some(Span { start: START + seconds(40), end: START + seconds(111) }));
    assert_eq!(calls(saved.segments()), calls(&made.segments()[40..111]));
    let kept = &saved.segments()[60].calls().latest;
    assert!(["/quick", "/slow"].iter().all(|path| kept.iter().any(|it| it.path == (*path).into())));
    let notes = saved.overview(None).notes.join("\n");
    assert!(notes.contains("fsync of /slow") && notes.contains("800ms"), "{notes}");
}

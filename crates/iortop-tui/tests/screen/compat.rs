//! A program written for version 0.1: it builds structs whole, and matches enums without a wildcard.

#![allow(deprecated, reason = "the deprecated interface is what is tested")]

use std::panic::{RefUnwindSafe, UnwindSafe};

use iortop_profile::{Cancel, Field, Metric};
use iortop_tui::{App, Content, Effect, Engine, Export, Job, Keep, Mode, Options, Palette};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::driver::key;
use crate::shop;

const AREA: Rect = Rect::new(0, 0, 100, 24);

fn open(filter: &str) -> App {
    let options = Options {
        mode: Mode::Replay,
        palette: Palette::Mono,
        zone: None,
        saved_view: Vec::new(),
        by: vec![Field::Comm],
        metric: Some(Metric::Write),
        filter: Some(filter.to_owned()),
        span: None,
        top: None,
        notes: Vec::new(),
    };
    App::new(shop::until(26).into(), options, AREA.as_size())
}

fn text(app: &mut App) -> String {
    fn sendable(job: impl Send + Sync + UnwindSafe + RefUnwindSafe + Into<Job>) -> Job {
        job.into()
    }
    while let Some(job) = app.job().map(sendable) {
        Engine::default().answer(&job, &Cancel::default(), &mut |answer| app.accept(answer));
    }
    let mut buffer = Buffer::empty(AREA);
    app.draw(&mut buffer);
    buffer.content.iter().map(|cell| cell.symbol()).collect()
}

fn press(app: &mut App, keys: &str) -> Keep {
    match keys.chars().find_map(|c| app.handle(&key(c))).unwrap() {
        Effect::Keep(keep) => *keep,
        Effect::Redraw | Effect::Suspend | Effect::Quit => panic!("{keys:?} writes no file"),
    }
}

#[test]
fn an_export_that_failed_is_offered_again_elsewhere() {
    let mut app = open("tar");
    assert!(text(&mut app).contains("WRITE▼"));
    let Keep { path, content } = press(&mut app, "e\n");
    assert_eq!(path, Some("iortop-processes.csv".into()));
    app.not_kept(content, "the disk is full", "/tmp/a.csv".into());
    assert!(text(&mut app).contains("the disk is full"));

    let Keep { path, content } = press(&mut app, "\n");
    assert_eq!(path, Some("/tmp/a.csv".into()));
    let Export { profile, query, metric, top: _, calls: _, text: _ } = match content {
        Content::Export(export) => export,
        Content::Snapshot { frozen: _, view: _ } => panic!("an export became a snapshot"),
    };
    assert_eq!((profile.segments().len(), metric), (26, Metric::Write));
    assert_eq!((query.by, query.filter.to_string()), (vec![Field::Comm], "tar".into()));
}

#[test]
fn a_filter_with_a_mistake_is_left_off() {
    let screen = text(&mut open("pth=/srv"));
    assert!(screen.contains("did you mean `path`?") && screen.contains("postgres"), "{screen}");
}

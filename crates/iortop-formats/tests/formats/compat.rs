//! The crate's root, used as a program written for version 0.1 uses it.

#![allow(deprecated, reason = "the deprecated interface is what is tested")]

use iortop_formats::{
    Export, ExportError, ExportFormat, Extras, SavedView, SnapshotWriter, TraceFormat, TraceWriter,
    diff_svg, export, notes, read, write_snapshot,
};
use iortop_profile::{
    Call, Cancel, Diff, DiffOptions, Field, Filter, Metric, Profile, Query, Source,
};

use crate::support::{BUDGET, sample, written};

fn open(file: &[u8]) -> (Profile, Extras) {
    let mut profile = Profile::default();
    let extras = read(file, &mut profile, BUDGET).unwrap();
    (profile, extras)
}

fn folded(profile: &Profile) -> String {
    let options = Export {
        format: ExportFormat::Folded,
        by: vec![Field::Stack],
        metric: Some(Metric::Count),
        filter: Filter::default(),
        span: None,
        top: None,
        template: None,
    };
    written(|out| export(out, profile, &options))
}

#[test]
fn a_file_is_read_saved_and_exported() {
    let (mut profile, _) = open(b"a;b 3\n");
    read(&b"c 4\n"[..], &mut profile, BUDGET).unwrap();
    read(&b""[..], &mut profile, BUDGET).unwrap_err();
    let view: SavedView = vec![("view".into(), "flame".into())];
    let mut at_once = Vec::new();
    write_snapshot(&mut at_once, &profile, &view).unwrap();
    let mut writer = SnapshotWriter::new(Vec::new(), &view).unwrap();
    profile.segments().iter().for_each(|segment| writer.append(segment).unwrap());
    for file in [at_once, writer.finish().unwrap()] {
        let (again, Extras { view: saved, warnings, before }) = open(&file);
        assert_eq!(folded(&again), "a;b 3\nc 4\n");
        assert_eq!((&saved, warnings, before), (&view, vec![], None));
    }
    assert!(notes(&open(&sample("ior-v2-sampled.ior.zst")).0).concat().contains("sampled"));
}

#[test]
fn two_weights_are_drawn_as_a_diff() {
    let (after, Extras { before, .. }) = open(b"a 90 5\n");
    let (before, query) = (before.unwrap(), Query::by(&[Field::Stack]));
    let options = DiffOptions { metric: Metric::Count, rate: false };
    let diff = Diff::new((&before, &query), (&after, &query), options, &Cancel::default()).unwrap();
    assert!(written(|out| diff_svg(out, &diff, options, &[])).contains("count by stack: 90 → 5"));
}

#[test]
fn an_export_that_fails_has_the_released_error() {
    let options =
        Export { format: ExportFormat::Svg, metric: Some(Metric::Time), ..Export::default() };
    let error = export(Vec::new(), &open(b"a 1\n").0, &options).unwrap_err();
    assert_eq!(error.remedy().unwrap(), "--metric with count");
    let ExportError::UnknownMetric { metric, known } = error else { panic!("{error}") };
    assert_eq!((metric, known), (Metric::Time, vec![Metric::Count]));
}

#[test]
fn a_call_is_traced() {
    let source = Source { host: Some("db1".into()), ..Source::default() };
    let mut writer = TraceWriter::new(Vec::new(), TraceFormat::Jsonl, &source).unwrap();
    writer.write(&Call { path: "/a".into(), ..Call::default() }).unwrap();
    let line: serde_json::Value = serde_json::from_slice(&writer.finish(0).unwrap()).unwrap();
    assert_eq!([&line["host"], &line["path"]], ["db1", "/a"]);
}

//! A program written for version 0.1: it builds structs whole, and matches enums without a wildcard.

#![allow(deprecated, reason = "the deprecated interface is what is tested")]

use std::sync::Arc;

use iortop_profile::{
    Builder, Bytes, Cancel, Column, Diff, DiffOptions, Direction, Field, Filter, Metric, Nanos, Op,
    Profile, Query, RowKey, Sample, Source, Span, Timestamp, Value, model,
};

/// One second in which each file gets one write of so many bytes.
fn second(at: u64, writes: &[(&str, u64)]) -> Profile {
    let mut builder = Builder::default();
    for &(path, bytes) in writes {
        let (path, syscall) = (builder.path(path.as_bytes()), builder.syscall(b"write"));
        let row = builder.row(RowKey { path, syscall, op: Op::Write, ..RowKey::default() });
        let sample = Sample {
            latency: Some(Nanos(10)),
            gap: None,
            read: Bytes(0),
            write: Bytes(bytes),
            disk_read: None,
            disk_write: None,
            sequential: true,
            file_size: Bytes(bytes),
        };
        builder.record(row, &sample);
    }
    let source = Source { lacks_metrics: vec![Metric::Gap], ..Source::default() };
    let start = Timestamp(at * Nanos::SECOND.0);
    let segment = builder.seal(Arc::new(source), Span { start, end: start + Nanos::SECOND });
    [Arc::new(segment)].into_iter().collect()
}

#[test]
fn a_profile_is_built_and_queried_as_in_the_first_release() {
    let (mut profile, cancel) = (second(2, &[("/a", 5), ("/b", 7)]), Cancel::default());
    profile.merge(&second(1, &[("/a", 4), ("/c", 1)]));
    let starts: Vec<_> = profile.segments().iter().map(|it| it.span().start.0).collect();
    assert_eq!(starts, [1_000_000_000, 2_000_000_000]);
    assert_eq!(profile.segments()[0].source().lacks_metrics, [Metric::Gap]);

    let query = Query { by: vec![Field::Path], filter: Filter::parse("!c").unwrap(), span: None };
    let mut table = profile.table(&query, &cancel).unwrap();
    table.sort_by(Column::Key(0), Direction::Falling);
    let written: Vec<_> = table.groups().map(|it| (it.key, it.totals.figures.write)).collect();
    let expected =
        [("/b", 7), ("/a", 9)].map(|(path, n)| (vec![Value::from(path)], Some(Bytes(n))));
    assert_eq!(written, expected);
    assert_eq!([Metric::Count, Metric::Gap].map(|it| table.totals().get(it)), [Some(3), None]);

    let tree = profile.tree(&query, &cancel).unwrap();
    assert_eq!(tree.find(&[(Field::Path, "/a".into())]).value(Metric::Write), Some(9));
}

#[test]
fn two_runs_are_compared_as_in_the_first_release() {
    let (before, after) = (second(1, &[("/a", 5)]), second(1, &[("/a", 8)]));
    let (query, options) =
        (Query::by(&[Field::Path]), DiffOptions { metric: Metric::Write, rate: false });
    let diff = Diff::new((&before, &query), (&after, &query), options, &Cancel::default()).unwrap();
    assert_eq!((&diff.fields[..], diff.rows[0].delta), (&[Field::Path][..], Some(3.0)));
}

#[test]
fn each_deprecated_name_converts_to_its_successor_and_back() {
    for field in Field::ALL {
        assert_eq!(Field::try_from(model::Field::from(field)), Ok(field));
    }
    for (metric, column) in Metric::COLUMNS {
        assert_eq!(model::Metric::from(metric).column(), Some(column));
    }
    let profile = second(1, &[("/a", 5)]);
    assert_eq!(Profile::from(model::Profile::from(profile.clone())), profile);
}

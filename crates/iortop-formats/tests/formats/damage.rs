//! Damage to a snapshot costs only the frames that it touches.

use std::ops::Range;
use std::sync::Arc;

use iortop_formats::export::notes;
use iortop_formats::snapshot::SnapshotWriter;
use iortop_profile::model::generate::Generator;
use iortop_profile::model::{Builder, Call, KeptCalls, Profile, RowKey, Segment};
use iortop_profile::{Name, Nanos, Span, build};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::*;
use crate::{any, version_1};

/// A snapshot, and where the frame of each of its segments is.
struct Recording {
    profile: Profile,
    file: Vec<u8>,
    frames: Vec<Range<usize>>,
}

impl Recording {
    fn of(profile: Profile) -> Self {
        let mut writer = SnapshotWriter::new(Vec::new(), &Vec::new()).unwrap();
        let append = |segment: &Arc<_>| {
            let start = writer.get_ref().len();
            writer.append(segment).unwrap();
            start..writer.get_ref().len()
        };
        let frames = profile.segments().iter().map(append).collect();
        Self { profile, file: writer.finish().unwrap(), frames }
    }

    fn seconds(host: &str, seconds: u64) -> Self {
        Self::of(build!(Generator { host: host.into(), seconds, rows: 4 }).profile())
    }

    /// The same in version 1, which states a source only where that changes.
    fn into_version_1(self) -> Self {
        let (mut file, mut frames) = (Vec::new(), Vec::new());
        for frame in version_1::frames(&self.profile, &[]) {
            frames.push(file.len()..file.len() + frame.len());
            file.extend(frame);
        }
        // It has no causes, so what there is to lose is what it holds while it is whole.
        Self { profile: open(&file), file, frames: frames[1..frames.len() - 1].to_vec() }
    }

    fn in_both_versions(host: &str, seconds: u64) -> [Self; 2] {
        [Self::seconds(host, seconds).into_version_1(), Self::seconds(host, seconds)]
    }

    /// Where the zstd frame of a segment starts, which in version 2 is after that of its span.
    fn compressed(&self, segment: usize) -> usize {
        let start = self.frames[segment].start;
        start + memchr::memmem::find(&self.file[start..], b"\x28\xb5\x2f\xfd").unwrap()
    }

    /// Opens the file with `new` in the place of the bytes `at`. Every segment whose frame that
    /// does not touch must be there, and nothing that was not recorded.
    #[track_caller]
    fn damaged(&self, at: Range<usize>, new: &[u8]) -> (Profile, Vec<String>) {
        let file = [&self.file[..at.start], new, &self.file[at.end..]].concat();
        let (loaded, extras) = try_open(&file).unwrap_or_else(|error| panic!("{at:?}: {error}"));
        let same = |a: &Segment, b: &Segment| {
            a.span() == b.span() && a.rows().eq(b.rows()) && a.paths().eq(b.paths())
        };
        let has =
            |profile: &Profile, segment| profile.segments().iter().any(|it| same(it, segment));
        for (segment, frame) in self.profile.segments().iter().zip(&self.frames) {
            let is_touched = frame.start < at.end && at.start < frame.end;
            assert!(is_touched || has(&loaded, segment), "{at:?} cost the frame at {frame:?}");
        }
        assert!(loaded.segments().iter().all(|it| has(&self.profile, it)), "{at:?}");
        assert!(loaded == self.profile || !extras.warnings.is_empty(), "{at:?}");
        (loaded, extras.warnings)
    }

    #[track_caller]
    fn flipped(&self, at: usize, bit: usize) -> (Profile, Vec<String>) {
        self.damaged(at..at + 1, &[self.file[at] ^ 1 << bit])
    }
}

proptest! {
    #![proptest_config(any::seeded(300))]

    #[test]
    fn damage_anywhere_loses_only_the_frames_that_it_touches(
        is_version_1: bool, start: Index, length in 0..700usize,
        new in prop_oneof![vec(any::<u8>(), 0..700), vec(Just(0u8), 0..700), vec(Just(255u8), 1..9)],
    ) {
        let recording = Recording::seconds("db1", 5);
        let recording = if is_version_1 { recording.into_version_1() } else { recording };
        let start = start.index(recording.file.len());
        recording.damaged(start..recording.file.len().min(start + length), &new);
    }
}

#[test]
fn a_flipped_bit_in_any_byte_loses_at_most_its_frame() {
    for recording in Recording::in_both_versions("db1", 2) {
        for at in 0..recording.file.len() {
            recording.flipped(at, at % 8);
        }
        // Every bit of the headers of a frame and its first block, which say how long they are.
        for start in [0, recording.frames[0].start, recording.compressed(0)] {
            (0..9 * 8).for_each(|bit| _ = recording.flipped(start + bit / 8, bit % 8));
        }
    }
}

#[test]
fn damage_to_the_frame_of_a_span_costs_no_segment() {
    let recording = Recording::seconds("db1", 3);
    for at in recording.frames[1].start + 4..recording.compressed(1) {
        let (loaded, warnings) = recording.flipped(at, 7);
        assert!(loaded == recording.profile && warnings.len() == 1, "at {at}");
    }
}

#[test]
fn one_bad_second_of_ten_is_named_and_the_other_nine_are_whole() {
    for recording in Recording::in_both_versions("db1", 10) {
        let second = recording.compressed(1);
        let (loaded, warnings) = recording.flipped(second + 99, 3);
        let mut expected = recording.profile.segments().to_vec();
        expected.remove(1);
        assert_eq!(loaded.segments(), expected);
        let warning = format!(
            "it is damaged at byte {second}, and what was stored there is left out; 1 segment was lost; \
             9 whole segments were read"
        );
        assert_eq!(warnings, [warning]);
    }
}

#[test]
fn a_source_that_went_with_its_frame_is_unknown_and_never_another() {
    let (first, mut later) = (Recording::seconds("db1", 2).profile, Generator::default());
    later.start = later.start + Nanos(60_000_000_123);
    let mut both = build!(Generator { host: "db2".into(), seconds: 3, rows: 4, ..later }).profile();
    both.merge(&first);
    let hosts = |recording: &Recording| {
        let (loaded, _) = recording.flipped(recording.frames[2].start + 99, 0);
        let host =
            |it: &Arc<Segment>| it.source().host.as_ref().map_or("-".into(), Name::to_string);
        (loaded.segments().iter().map(host).collect::<Vec<_>>().join(" "), notes(&loaded).len())
    };
    let recording = Recording::of(both);
    assert_eq!(hosts(&recording), ("db1 db1 db2 db2".into(), 0));
    assert_eq!(hosts(&recording.into_version_1()), ("db1 db1 - -".into(), 1));
}

#[test]
fn damage_in_a_frame_larger_than_any_buffer_loses_only_that_frame() {
    let mut profile = Recording::seconds("db1", 3).profile;
    let (source, span) = (profile.segments()[1].source().clone(), profile.segments()[1].span());
    let (mut builder, mut random) = (Builder::default(), 1u64);
    for _ in 0..3000 {
        random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let path = builder.path(format!("/{random:01000x}").as_bytes());
        let row = builder.row(build!(RowKey { path }));
        builder.add(row, &build!(iortop_profile::model::Figures { count: 99 }));
    }
    profile.push(Arc::new(builder.seal(source, span)));
    for recording in [Recording::of(profile.clone()).into_version_1(), Recording::of(profile)] {
        assert!(recording.frames[1].len() > 20_000);
        for at in (recording.compressed(1)..recording.frames[1].end).step_by(1999) {
            assert_eq!(recording.flipped(at, at % 8).0.segments().len(), 2);
        }
    }
}

#[test]
fn an_unfinished_snapshot_and_a_whole_one_open_together() {
    let [old, new] = Recording::in_both_versions("db1", 3);
    let [whole_old, whole_new] = Recording::in_both_versions("db2", 2);
    for (partial, whole) in
        [(&old, &whole_old), (&old, &whole_new), (&new, &whole_old), (&new, &whole_new)]
    {
        let ends = partial.frames.iter().map(|it| it.end);
        for cut in (1..partial.file.len()).step_by(13).chain(ends) {
            let (loaded, extras) = try_open(&[&partial.file[..cut], &whole.file].concat()).unwrap();
            let kept = partial.frames.partition_point(|frame| frame.end <= cut);
            let mut expected = whole.profile.clone();
            expected.extend(partial.profile.segments()[..kept].iter().cloned());
            assert!(loaded == expected && extras.warnings.len() == 1, "cut at {cut}");
        }
    }
}

#[test]
fn a_missing_frame_is_noticed() {
    for recording in Recording::in_both_versions("db1", 3) {
        let (_, warnings) = recording.damaged(recording.frames[1].clone(), &[]);
        assert_eq!(warnings, ["1 segment was lost; 2 whole segments were read"]);
    }
}

#[test]
fn a_file_with_nothing_whole_in_it_is_refused() {
    let recording = Recording::seconds("db1", 1);
    let (mut file, frame) = (recording.file.clone(), &recording.frames[0]);
    file[frame.end - 1] ^= 1;
    assert!(
        refusal(file).contains(&format!("the zstd frame at byte {} ", recording.compressed(0)))
    );
    // One checksum covers all of a snapshot that was compressed again.
    let mut encoder = zstd::Encoder::new(Vec::new(), 0).unwrap();
    encoder.include_checksum(true).unwrap();
    zstd::stream::copy_decode(&*recording.file, &mut encoder).unwrap();
    let mut file = encoder.finish().unwrap();
    *file.last_mut().unwrap() ^= 0x80;
    assert!(refusal(file).contains("the zstd frame at byte 0 "));
}

#[test]
fn a_recording_opens_however_well_it_compresses() {
    let source = shop("db1").segments()[0].source().clone();
    let call = build!(Call { stack: [Name::from(vec![b'f'; 1 << 20])].into() });
    let second = |second: u64| {
        let mut builder = Builder::default();
        builder.keep(build!(KeptCalls { latest: vec![call.clone(); 64] }));
        let start = START + Nanos(second * Nanos::SECOND.0);
        Arc::new(builder.seal(source.clone(), Span { start, end: start + Nanos::SECOND }))
    };
    // The same frame over and over, since compressing takes most of a test's time.
    let Recording { file, frames, .. } = Recording::of([second(0)].into_iter().collect());
    let long = [&file[..frames[0].start], &file[frames[0].clone()].repeat(5)].concat();
    assert!(long.len() * 1000 + (256 << 20) < 5 * (64 << 20));
    assert!(try_open(&long).unwrap().1.warnings[0].ends_with("5 whole segments were read"));
}

//! Sums of disk bytes of which a part is unknown, or was compressed.

use iortop_profile::model::*;
use iortop_profile::{Bytes, FileKind, Op, build};

use crate::scene::*;

fn with_disk(scene: &mut Scene, call: &Call, kind: FileKind, disk: Option<[u64; 2]>) {
    let [disk_read, disk_write] = [0, 1].map(|way| disk.map(|bytes| Bytes(bytes[way])));
    scene.repeat_as(1, call, kind, build!(Sample { disk_read, disk_write }));
}

/// The disk bytes read and written, each with whether it is partial.
fn disk(totals: &Totals) -> [(Option<u64>, bool); 2] {
    [Metric::DiskRead, Metric::DiskWrite].map(|it| (totals.get(it), totals.is_partial(it)))
}

#[test]
fn a_total_is_partial_only_in_the_direction_in_which_unknown_bytes_moved() {
    let mut scene = Scene::lasting(1);
    with_disk(&mut scene, &read("/cold", 400), FileKind::Regular, Some([100, 0]));
    with_disk(&mut scene, &read("/warm", 400), FileKind::Regular, Some([0, 0]));
    with_disk(&mut scene, &write("/log", 50), FileKind::Regular, Some([0, 70]));
    with_disk(&mut scene, &read("/nfs/read", 900), FileKind::Regular, None);
    with_disk(&mut scene, &call(Op::Stat, "/nfs/seen"), FileKind::Unknown, None);
    with_disk(&mut scene, &write("pipe:[7]", 900), FileKind::NotStorage, None);
    let profile = scene.profile();

    let all = totals(&profile, "");
    assert_eq!(disk(&all), [(Some(100), true), (Some(70), false)]);
    assert_eq!(all.cached(), Some(0.875));
    assert_eq!(disk(table(&profile, &[Field::Path]).totals()), disk(&all));
    assert_eq!(disk(&totals(&profile, "path!=/nfs/read")), [(Some(100), false), (Some(70), false)]);
    // Beside an unknown part, a known 0 says nothing.
    let rest = totals(&profile, "path!=/cold");
    assert_eq!((disk(&rest)[0], rest.cached()), ((None, false), None));
}

#[test]
fn merging_seconds_does_not_pass_a_part_off_as_the_whole() {
    let compacted = |unknown_second: Option<u64>| {
        let mut scene = Scene::lasting(200);
        for second in 0..200 {
            let known = (Some(second) != unknown_second).then_some([10, 0]);
            with_disk(&mut scene, &at(second, read("/f", 10)), FileKind::Regular, known);
        }
        let compact = scene.profile().compact(Bytes(0));
        assert!(compact.segments().len() < 100);
        disk(&totals(&compact, ""))[0]
    };
    assert_eq!(compacted(None), (Some(2000), false));
    let (sum, is_partial) = compacted(Some(7));
    assert!(sum.is_none() || is_partial, "{sum:?} is given as the whole");
}

#[test]
fn what_came_from_compressed_data_has_no_cached_share() {
    let mut scene = Scene::lasting(1);
    scene.source.note_compressed(b"squashfs");
    let builder = &mut scene.builders[0];
    for (path, fstype, fetched) in
        [("/cold", "squashfs", 25), ("/warm", "squashfs", 0), ("/plain", "ext4", 25)]
    {
        let mount =
            Some(builder.mount(&build!(Mount { point: "/".into(), fstype: fstype.into() })));
        let path = builder.path(path.as_bytes());
        let row = builder.row(build!(RowKey { path, mount, op: Op::Read }));
        let (read, disk_read) = (Bytes(100), Some(Bytes(fetched)));
        builder.record(row, &build!(Sample { read, disk_read }));
    }
    let profile = scene.profile();
    let cached =
        ["path=/cold", "path=/warm", "path=/plain", ""].map(|it| totals(&profile, it).cached());
    assert_eq!(cached, [None, Some(1.0), Some(0.75), None]);
    assert_eq!(disk(&totals(&profile, ""))[0], (Some(50), false));
}

use iortop_profile::model::*;
use iortop_profile::{Bytes, Count, Errno, Histogram, Name, Nanos, OpenFlags, Unit};
use proptest::prelude::*;

use crate::model;

#[test]
fn figures_are_short() {
    let counts =
        [0, 999, 1_000, 1_940, 48_200, 99_960, 999_600, u64::MAX].map(|n| Count(n).to_string());
    assert_eq!(counts, ["0", "999", "1.0k", "1.9k", "48.2k", "100k", "1.0M", "18.4E"]);
    let sizes = [0, 512, 1000, 4096, 4_300_000, 312 << 20].map(|n| Bytes(n).to_string());
    assert_eq!(sizes, ["0B", "512B", "1.0K", "4.0K", "4.1M", "312M"]);
    for text in ["0", "920ns", "38µs", "4.2ms", "12s", "2m14s", "1h30m", "3d04h"] {
        assert_eq!(text.parse::<Nanos>().unwrap().to_string(), text);
    }
    let rates =
        [0, 1, 30, 300, 600_000].map(|calls| Unit::Calls.format_rate(calls, "1m".parse().unwrap()));
    assert_eq!(rates, ["0", "<0.1", "0.5", "5", "10.0k"]);
}

#[test]
fn durations_and_sizes_are_read_exactly_or_refused() {
    for (text, millis) in
        [("15", 15_000), ("0.1", 100), ("500ms", 500), ("2m", 120_000), ("1h30m", 5_400_000)]
    {
        assert_eq!(text.parse(), Ok(Nanos(millis * 1_000_000)));
    }
    for (text, bytes) in [("4096", 4096), ("4k", 4096), ("256MiB", 256 << 20), ("1.5 GB", 3 << 29)]
    {
        assert_eq!(text.parse(), Ok(Bytes(bytes)));
    }
    for text in ["", ".", "-1", "ms", "1h30", "1.2.3", "5 parsecs", "1e3", "99999999999999999999"] {
        assert!(text.parse::<Nanos>().is_err() && text.parse::<Bytes>().is_err(), "{text}");
    }
}

#[test]
fn a_wrong_name_gets_the_nearest_or_the_list() {
    assert_eq!("tracepoint".parse(), Ok(Field::Syscall));
    let error = |text: &str| text.parse::<Metric>().unwrap_err().to_string();
    assert_eq!(error("disk_read"), "unknown metric `disk_read`; did you mean `disk-read`?");
    assert!(
        error("\x1b[2Jspeed")
            .starts_with("unknown metric `\\x1b[2Jspeed`; choose from count, errors,")
    );
}

#[test]
fn flags_and_errnos_have_their_names() {
    let flags = [0, 0o2001, 0o4010002, 0o20200002, 1 << 30].map(|bits| OpenFlags(bits).to_string());
    assert_eq!(
        flags,
        [
            "O_RDONLY",
            "O_WRONLY|O_APPEND",
            "O_RDWR|O_SYNC",
            "O_RDWR|O_TMPFILE",
            "O_RDONLY|0x40000000"
        ]
    );
    assert_eq!(
        [2, 95, 999].map(|number| Errno(number).to_string()),
        ["ENOENT", "EOPNOTSUPP", "E999"]
    );
}

#[test]
fn whether_an_error_is_routine_depends_on_the_call() {
    let routine =
        |errno: &str, syscall: &str| errno.parse::<Errno>().unwrap().is_routine(syscall.as_bytes());
    assert!(
        routine("ENOENT", "openat")
            && routine("EINVAL", "readlinkat")
            && routine("EACCES", "access")
    );
    assert!(
        !routine("ENOSPC", "write")
            && !routine("EINVAL", "pread64")
            && !routine("EACCES", "openat")
    );
}

#[test]
fn buckets_cover_every_value_once() {
    let mut next = Some(0);
    for bucket in 0..Histogram::BUCKETS {
        let (low, high) = Histogram::bounds(bucket).into_inner();
        assert_eq!(
            (Some(low.0), Histogram::bucket_of(low), Histogram::bucket_of(high)),
            (next, bucket, bucket)
        );
        next = high.0.checked_add(1);
    }
    assert_eq!(next, None);
}

proptest! {
    #![proptest_config(model::config(500))]

    #[test]
    fn a_histogram_counts_like_a_map(adds in prop::collection::vec((0..60u16, prop_oneof![0..3u64, Just(3 << 30)]), 0..12)) {
        let (mut histogram, mut map) = (Histogram::default(), std::collections::BTreeMap::new());
        for (bucket, count) in adds {
            histogram.add(bucket * bucket / 8, count);
            *map.entry(bucket * bucket / 8).or_insert(0) += count;
        }
        prop_assert!(histogram.buckets().eq(map.into_iter().filter(|(_, count)| *count > 0)));
    }

    #[test]
    fn an_escaped_name_is_inert_and_reads_back(bytes in prop_oneof![model::path(), any::<Vec<u8>>()]) {
        let text = Name::from(&bytes[..]).to_string();
        prop_assert!(!text.contains(char::is_control));
        prop_assert_eq!(&*Name::unescape(text.as_bytes()), bytes);
    }

    #[test]
    fn flags_read_back(bits: u32) {
        prop_assert_eq!(OpenFlags(bits).to_string().parse(), Ok(OpenFlags(bits)));
    }
}

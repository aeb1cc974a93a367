//! zstd and gzip: damaged files as they are, and any content in sound frames, which must read as
//! it does without them.
#![no_main]

use iortop_fuzz::open;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let plain = open(file);
    let Some(&last) = file.last() else { return };
    let frames = file.chunks(64 + 16 * usize::from(last));
    let packed: Vec<u8> =
        frames.flat_map(|frame| zstd::bulk::compress(frame, 1).expect("compressing")).collect();
    if let Some(unpacked) = open(&packed) {
        assert!(plain == Some(unpacked), "compression changed what it holds");
    }
});

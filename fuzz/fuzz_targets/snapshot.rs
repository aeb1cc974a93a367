//! The content of a snapshot of either version, after its first magic. It is not compressed, which
//! iortop accepts, so no checksum stands between a mutation and the reader.
#![no_main]

libfuzzer_sys::fuzz_target!(|content: &[u8]| {
    iortop_fuzz::check(&[b"IORTOP\0\0", content].concat());
});

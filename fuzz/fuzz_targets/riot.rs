//! The gob stream of an I/O Riot recording, with or without its header, and not compressed.
#![no_main]

libfuzzer_sys::fuzz_target!(|content: &[u8]| {
    if content.starts_with(b"IORREC\0\0") || matches!(content, [_, 0xff, _, 4, 1, ..]) {
        iortop_fuzz::check(content);
    }
});

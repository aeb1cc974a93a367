//! d3-flame-graph's JSON, after the two characters that it is known by.
#![no_main]

libfuzzer_sys::fuzz_target!(|rest: &[u8]| iortop_fuzz::check(&[b"{\"", rest].concat()));

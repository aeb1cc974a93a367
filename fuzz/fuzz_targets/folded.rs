//! Folded stacks, in any encoding: whatever is of no other kind is tried as these.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| iortop_fuzz::check(text));

//! iortop's probe: pairs each call's entry and exit, names its file, and emits one record.

#![no_std]
#![no_main]
#![feature(asm_experimental_arch, core_intrinsics)]
#![expect(internal_features, reason = "core offers no atomic arithmetic on this target")]

#[macro_use]
mod plumbing;

mod naming;
mod programs;
mod state;

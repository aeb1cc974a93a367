//! iortop's probe: pairs each call's entry and exit, names its file, and emits one record.

#![no_std]
#![no_main]
#![feature(asm_experimental_arch, core_intrinsics)]
#![expect(internal_features, reason = "core offers no atomic arithmetic on this target")]

#[macro_use]
mod config;
#[macro_use]
mod global;

mod actor;
mod aio;
mod argument;
mod census;
mod disk;
mod earlier;
mod emit;
mod enter;
mod errand;
mod exit;
mod file;
mod hash;
mod hooks;
mod kernel;
mod lifecycle;
mod mapped;
mod maps;
mod object;
mod offset;
mod pairing;
mod positions;
mod request;
mod scope;
mod scratch;
mod share;
mod stack;
mod syscall;
mod thread;
mod uring;
mod walk;

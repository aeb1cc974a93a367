//! Programs that do nothing: the least that any tracer of syscalls or of switches can cost. For the benchmark.

#![no_std]
#![no_main]

use aya_ebpf::macros::btf_tracepoint;
use aya_ebpf::programs::BtfTracePointContext;

#[path = "../plumbing/object.rs"]
mod object;

#[btf_tracepoint(function = "sys_enter")]
pub fn floor_enter(_: BtfTracePointContext) -> u32 {
    0
}

#[btf_tracepoint(function = "sys_exit")]
pub fn floor_exit(_: BtfTracePointContext) -> u32 {
    0
}

#[btf_tracepoint(function = "sched_switch")]
pub fn floor_switch(_: BtfTracePointContext) -> u32 {
    0
}

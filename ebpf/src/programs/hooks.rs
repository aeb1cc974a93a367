//! Where the kernel runs the probe. Each program exists in up to three forms, of which the loader
//! takes one:
//!
//! - `NAME`, on the BTF tracepoint, is the cheapest. But a kernel that can preempt it skips it for
//!   every other task on that CPU meanwhile.
//! - `NAME_perf` runs with preemption off, and is given only perf's record of the event.
//! - `NAME_kprobe` runs with preemption off too, on the function that calls the tracepoint's probes.

use core::ffi::c_void;

use crate::plumbing::kernel::{Address, Pointer, Typed};
use crate::programs::{
    causes, disk, enter, exit, fault, growth, lifecycle, stack, uring, waits_only,
};

/// The first three arguments of a tracepoint.
trait Arguments: Copy {
    fn word(self, index: u32) -> u64;
    fn address(self, index: u32) -> Address;
    /// The first argument of the tracepoints of syscalls.
    fn registers(self) -> Typed;
}

/// An array of them, whose types the verifier knows.
#[derive(Clone, Copy)]
struct Listed(Typed);

impl Arguments for Listed {
    #[inline(always)]
    fn word(self, index: u32) -> u64 {
        self.0.get(8 * index)
    }

    #[inline(always)]
    fn address(self, index: u32) -> Address {
        self.0.follow(8 * index).address()
    }

    #[inline(always)]
    fn registers(self) -> Typed {
        self.0.follow(0)
    }
}

/// The registers at the start of `__traceiter_NAME`, whose own first argument comes before them.
#[derive(Clone, Copy)]
struct Passed(Typed);

impl Arguments for Passed {
    #[inline(always)]
    fn word(self, index: u32) -> u64 {
        match index {
            0 => self.0.get(parameter_at!(0)),
            1 => self.0.get(parameter_at!(1)),
            _ => self.0.get(parameter_at!(2)),
        }
    }

    #[inline(always)]
    fn address(self, index: u32) -> Address {
        Address(self.word(index))
    }

    #[inline(always)]
    fn registers(self) -> Typed {
        own_registers()
    }
}

#[inline(always)]
fn own_registers() -> Typed {
    Typed::current_task().saved_registers()
}

macro_rules! program {
    ($section:literal, $name:expr, $result:literal, |$context:pat_param| $body:expr) => {
        const _: () = {
            #[unsafe(export_name = $name)]
            #[unsafe(link_section = concat!($section, "/", $name))]
            extern "C" fn program(context: *const c_void) -> u32 {
                let $context = Typed::new(context);
                $body;
                $result
            }
        };
    };
}

/// A program on a perf tracepoint returns 1: with 0 it would hide the event from other tools.
macro_rules! hooks {
    ($($name:literal: |$arguments:ident| $body:expr $(, |$record:pat_param| $from_record:expr)?;)*) => {$(
        program!("tp_btf", $name, 0, |context| { let $arguments = Listed(context); $body });
        program!("kprobe", concat!($name, "_kprobe"), 0, |context| { let $arguments = Passed(context); $body });
        $(program!("tracepoint", concat!($name, "_perf"), 1, |$record| $from_record);)?
    )*};
}

hooks! {
    "call_entered":
        |arguments| enter::enter(arguments.registers(), arguments.word(1)),
        |record| enter::enter(own_registers(), record.get(at!(entered_number)));
    "call_returned":
        |arguments| exit::exit(arguments.registers(), arguments.word(1) as i64),
        |record| exit::exit(own_registers(), record.get(at!(returned_result)));
    "code_mapped":
        |arguments| stack::code_mapped(arguments.registers(), arguments.word(1) as i64),
        |record| stack::code_mapped(own_registers(), record.get(at!(returned_result)));
    "uring_submitted":
        |arguments| uring::submitted(arguments.address(0)),
        |record| uring::submitted(Address(record.get(at!(submitted_request))));
    // Its arguments differ between kernels, but the request is always the second.
    "uring_completed":
        |arguments| uring::completed(arguments.address(1)),
        |record| uring::completed(Address(record.get(at!(completed_request))));
    "task_born":
        |arguments| lifecycle::born(arguments.address(0), arguments.word(1));
    "task_execed":
        |arguments| lifecycle::execed(arguments.word(1) as u32),
        |record| lifecycle::execed(record.get(at!(execed_old_tid)));
    "task_exited":
        |_arguments| lifecycle::exited(),
        |_| lifecycle::exited();
    "signal_delivered":
        |arguments| lifecycle::signalled_with(arguments.address(2)),
        |record| lifecycle::signalled(record.get(at!(delivered_handler)), record.get(at!(delivered_flags)));
    "bio_queued":
        |arguments| disk::queued(arguments.address(0));
    "folio_added":
        |arguments| disk::added(arguments.address(0));
    "folio_dirtied":
        |arguments| disk::dirtied(arguments.address(1));
    "reclaim_began":
        |_arguments| causes::set_reclaiming(true),
        |_| causes::set_reclaiming(true);
    "reclaim_ended":
        |_arguments| causes::set_reclaiming(false),
        |_| causes::set_reclaiming(false);
    "cgroup_reclaim_began":
        |_arguments| causes::set_reclaiming(true),
        |_| causes::set_reclaiming(true);
    "cgroup_reclaim_ended":
        |_arguments| causes::set_reclaiming(false),
        |_| causes::set_reclaiming(false);
}

// The scheduler runs this with interrupts off, so it is not skipped.
program!("tp_btf", "task_switched", 0, |arguments| {
    causes::switched(arguments.get::<u64>(0) != 0, arguments.follow(8), arguments.follow(16))
});

program!("tp_btf", "task_moved", 0, |arguments| causes::moved(arguments.follow(0)));

program!("tp_btf", "lock_contended", 0, |arguments| {
    causes::contended(Address(arguments.get(0)), arguments.get::<u64>(8) as u32)
});

// Only here does the verifier know that the child is a task.
program!("tp_btf", "task_prepared", 0, |arguments| waits_only::born(arguments.follow(0)));

program!("kprobe", "file_changed_kprobe", 0, |registers| {
    growth::before_change(Passed(registers).address(0), Passed(registers).address(2))
});

// A raw tracepoint's arguments have no types, so one program serves several.
program!("raw_tp", "file_changed", 0, |arguments| growth::during_change(Address(arguments.get(0))));

// With 0, perf writes no sample.
program!("perf_event", "page_faulted", 0, |sample| fault::ended(sample.get(at!(fault_address))));

// RCU's callbacks run one at a time on a CPU, so this is not skipped.
program!("tp_btf", "task_freed", 0, |arguments| lifecycle::freed(arguments.follow(0)));

// A tracepoint with one probe calls it directly, and skips the `__traceiter_` function that the kprobe
// is on. The loader attaches this empty program twice, so that the tracepoint always has several.
program!("raw_tp", "bystander", 0, |_| {});

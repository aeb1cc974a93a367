//! An iterator over all threads, which user space runs once a segment: how much CPU has each used,
//! and which call is it in?

use core::ffi::c_void;

use aya_ebpf::helpers::generated as helper;
use iortop_abi::{PathId, TaskSample};

use crate::naming::actor::thread_key;
use crate::plumbing::kernel::{PF_EXITING, Pointer, Typed};
use crate::programs::{earlier, in_flight, syscall, waits_only};
use crate::state::maps;
use crate::state::scope::{self, pid_of};
use crate::state::scratch::Lane;
use crate::state::thread::{Phase, Thread};

/// The context is `{ meta, task }`, and `meta` starts with the file to write to.
#[unsafe(no_mangle)]
#[unsafe(link_section = "iter/task")]
pub extern "C" fn sample_tasks(context: *const c_void) -> u32 {
    let context = Typed::new(context);
    let task = context.follow(8);
    if task.is_null()
        || task.get::<u32>(at!(task_flags)) & PF_EXITING != 0
        || !scope::is_in(scope::first_verdict(task))
    {
        return 0;
    }
    let Some(scratch) = Lane::TASK_ITER.scratch() else { return 0 };
    scratch.subject = task.address();
    if maps::control().generation == 0 {
        earlier::adopt(task);
    }
    if on!(waits_only) {
        waits_only::prepare(task);
    }
    let leader = task.follow(at!(task_leader));
    let parent = leader.address().follow(at!(task_parent)).follow(at!(task_leader));
    let sample = &mut scratch.sample;
    // A whole new one would be put together on the stack.
    *sample = TaskSample::default();
    (sample.thread, sample.cpu) = (thread_key(task.address()), task.get(at!(task_runtime)));
    (sample.born, sample.parent_born) = (leader.get(at!(task_born)), parent.get(at!(task_born)));
    (sample.pid, sample.ppid) = (pid_of(leader.address()), pid_of(parent));
    leader.address().plus(at!(task_comm)).copy_string(&mut sample.comm);
    if let Some(thread) = Thread::find(task) {
        // If the exit of its call was skipped, it may have moved on to another.
        let is_there =
            || syscall::counted_row(task).is_some_and(|row| row.index == thread.call.index);
        let is_calling = thread.phase == Phase::CALLING && (!on!(may_skip) || is_there());
        let is_faulting = thread.phase == Phase::FAULTING && thread.waits.off_since != 0;
        if is_calling || is_faulting || thread.phase == Phase::INTERRUPTED {
            sample.call = thread.call;
            if sample.call.path == PathId::DEFERRED {
                sample.call.path = earlier::named(task, thread.opens.0, thread.opens.1);
            }
        } else if earlier::is_unfinished(task, thread) {
            sample.call = thread.earlier;
        }
        in_flight::explain(task, thread, &mut sample.call);
    }
    let (file, size) = (context.follow(0).follow(0).as_ptr(), size_of::<TaskSample>() as u32);
    // SAFETY: the size is that of `sample`.
    unsafe { helper::bpf_seq_write(file, (&raw const *sample).cast(), size) };
    0
}

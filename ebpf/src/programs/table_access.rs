//! Reads and empties the hash tables for user space, which runs this program for each key.
//!
//! The syscalls for that would do as well, but while a task is in one, even preempted, the kernel
//! skips every program on a perf tracepoint or a kprobe on its CPU.

use core::ffi::c_void;

use iortop_abi::{DeviceUser, RequestKey, TableOp, TotalKey};

use crate::plumbing::kernel::{Pointer, Typed};
use crate::programs::request;
use crate::state::maps::{self, DEVICE_USES, REQUESTS, TOTALS};

/// Returns whether the key was there. Its value is then in the control block.
#[unsafe(no_mangle)]
#[unsafe(link_section = "raw_tp/table_access")]
pub extern "C" fn table_access(arguments: *const c_void) -> u32 {
    run(Typed::new(arguments)).is_some().into()
}

#[expect(clippy::needless_borrows_for_generic_args, reason = "a copy would take stack")]
#[inline(always)]
fn run(arguments: Typed) -> Option<()> {
    let (operation, control) = (TableOp(arguments.get(0)), maps::control());
    let word = |index: u32| arguments.get::<u64>(8 * index);
    if operation == TableOp::TAKE_TOTAL {
        let key: TotalKey = bytemuck::cast([word(1), word(2), word(3), word(4), word(5), word(6)]);
        control.total = *maps::value(TOTALS.get_ptr_mut(&key))?;
        return TOTALS.remove(&key).ok();
    }
    if operation == TableOp::TAKE_DEVICE_USE {
        let key: DeviceUser = bytemuck::cast([word(1), word(2)]);
        control.device_use = *maps::value(DEVICE_USES.get_ptr_mut(key))?;
        return DEVICE_USES.remove(key).ok();
    }
    let key = RequestKey { address: word(1), owner: word(2) };
    control.request = *maps::value(REQUESTS.get_ptr_mut(key))?;
    (operation == TableOp::READ_REQUEST || request::remove(key, &control.request)).then_some(())
}

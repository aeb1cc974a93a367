//! `--stacks`: copies the top of the caller's stack for user space to unwind, and tells it where
//! code is mapped, since the process may be gone before it could look.

use aya_ebpf::btf_maps::Array;
use aya_ebpf::macros::btf_map;
use iortop_abi::{MappingNote, NoteKind, STACK_MAX, StackNote, Traits};

use crate::naming::file;
use crate::naming::walk::Purpose;
use crate::plumbing::compiler::mask_index;
use crate::plumbing::kernel::{Address, Pointer, Typed, User, find_vma};
use crate::programs::syscall;
use crate::state::scope::{self, pid_of};
use crate::state::scratch::Lane;
use crate::state::thread::Thread;
use crate::state::{emit, maps};

const PAGE: usize = 4096;
const PROT_EXEC: u64 = 4;
/// Stacks are taken at one in this many nanoseconds, after a burst of `BURST` of them.
const INTERVAL: u64 = 100_000;
const BURST: u64 = 5_000;
/// A call that took this long gets its stack whatever the rate: it is where the time goes.
const SLOW: u64 = 200_000;

#[repr(C)]
pub struct StackScratch {
    note: StackNote,
    bytes: [u8; STACK_MAX + PAGE],
}

/// Two for each CPU, for calls and for faults: it is larger than a per-CPU map's values can be.
#[btf_map]
static STACK_SCRATCH: Array<StackScratch, 1> = Array::new();

global!(
    /// Sends the thread's call with its parts and its stack, unless the rate does not allow it.
    pub fn send(registers: Address, thread: &Thread, lane: Lane) -> bool {
        let (task, call) = (Typed::current_task(), &thread.call);
        let place = 2 * task.cpu() + u32::from(lane.0 == Lane::FAULT.0);
        let Some(scratch) = maps::value(STACK_SCRATCH.get_ptr_mut(place)) else { return false };
        let control = maps::control();
        let is_slow = call.ended.wrapping_sub(call.began) >= SLOW;
        // The rest of the ring is for names.
        let room = u64::from(setting!(note_bytes) / 8) * if is_slow { 5 } else { 4 };
        if !is_slow && call.ended < control.next_stack || maps::unread_notes() > room {
            return false;
        }
        if !is_slow {
            control.next_stack =
                control.next_stack.max(call.ended.saturating_sub(BURST * INTERVAL)) + INTERVAL;
        }

        let sp = registers.get(register!(sp));
        scratch.note.kind = NoteKind::STACK;
        scratch.note.pid = pid_of(task.follow(at!(task_leader)).address());
        scratch.note.ip = registers.get(register!(ip));
        scratch.note.sp = sp;
        scratch.note.fp = registers.get(register!(fp));
        scratch.note.lr = registers.get(register!(lr));
        scratch.note.call = *call;
        if call.apart != 0 {
            scratch.note.split = thread.waits.split;
        }

        // A copy fails whole where a page is missing, as one is in a large buffer that was never
        // touched, so go page by page.
        let depth = depth_of_stack(sp);
        let (mut from, mut len) = (0, 0);
        for _ in 0..STACK_MAX / PAGE {
            let size = PAGE - mask_index::<PAGE>(sp.wrapping_add(from as u64));
            let start = mask_index::<STACK_MAX>(from as u64);
            if start as u64 >= depth {
                break;
            }
            from += size;
            // SAFETY: there is a spare page after any `start`.
            let to = unsafe { scratch.bytes.get_unchecked_mut(start..start + size) };
            if User(sp.wrapping_add(start as u64)).copy(to) {
                len = from;
            }
        }
        let len = size_of::<StackNote>() + mask_index::<STACK_MAX>((len as u64).min(depth));
        emit::note(scratch, len)
    }
);

global!(
    /// How much of the stack to copy. Above the main thread's first frame lies the environment, and
    /// above another thread's stack some other mapping.
    fn depth_of_stack(sp: u64) -> u64 {
        let first_frame: u64 =
            Typed::current_task().follow(at!(task_mm)).address().get(at!(mm_start_stack));
        let mapping_end: u64 = find_vma(sp).get(at!(vma_end));
        // An end that is unknown, or below `sp`, wraps to a great distance.
        let depth = first_frame.wrapping_add(64).wrapping_sub(sp).min(mapping_end.wrapping_sub(sp));
        depth.min(STACK_MAX as u64 - 8)
    }
);

#[inline(always)]
pub fn code_mapped(registers: Typed, ret: i64) -> Option<()> {
    let task = Typed::current_task();
    if ret < 0 || !scope::is_in(scope::known_verdict(task)) || syscall::is_32_bit(task) {
        return None;
    }
    let row = syscall::row_of(task, registers.get(register!(number)))?;
    if row.traits.has(Traits::EXEC) {
        // The kernel has mapped the program and its interpreter, which is about to run.
        send_mapping(task.follow(at!(task_mm)).address().get(at!(mm_start_code)));
        send_mapping(registers.get(register!(ip)));
    } else if row.traits.has(Traits::MMAP)
        && registers.get::<u64>(argument_at!(0, 2)) & PROT_EXEC != 0
    {
        send_mapping(ret as u64);
    }
    Some(())
}

global!(
    fn send_mapping(address: u64) {
        let vma = find_vma(address);
        let file = vma.follow(at!(vma_file));
        if file.is_null() {
            return;
        }
        let path = file::path_of_mapped(file, Purpose::Base, Lane::MAPPINGS);
        let note = MappingNote {
            kind: NoteKind::MAPPING,
            pid: pid_of(Typed::current_task().follow(at!(task_leader)).address()),
            start: vma.get(at!(vma_start)),
            end: vma.get(at!(vma_end)),
            page_offset: vma.get(at!(vma_page_offset)),
            inode: file.follow(at!(file_inode)).get(at!(inode_number)),
            path,
        };
        emit::note(&note, size_of::<MappingNote>());
    }
);

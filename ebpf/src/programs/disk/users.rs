//! Who sends how much to each block device. This counts every process on the machine, in the scope or
//! not, because the one that makes a device slow is seldom the one that is being watched.

use aya_ebpf::bindings::BPF_NOEXIST;
use iortop_abi::{DeviceUse, DeviceUser};

use crate::naming::inode::{S_IFREG, file_type};
use crate::plumbing::compiler::{mask_index, read_once};
use crate::plumbing::kernel::{Address, PF_KTHREAD, PF_WQ_WORKER, Pointer, Typed, fetch_add};
use crate::state::maps::{self, DEVICE_USES};
use crate::state::scope::{name_of, pid_of};

const DIRTIERS_MAX: usize = 1 << 14;

/// The process that last dirtied a file. Its writeback is that process's, whichever thread sends it.
#[repr(C)]
#[derive(Clone, Copy)]
struct Dirtier {
    mapping: u64,
    /// Its pid on the machine, and in iortop's namespace.
    process: u32,
    pid: u32,
    comm: [u64; 2],
}

/// By a hash of the mapping. A file that has lost its place is written by the kernel's workers.
#[unsafe(no_mangle)]
static mut DIRTIERS: [Dirtier; DIRTIERS_MAX] =
    [Dirtier { mapping: 0, process: 0, pid: 0, comm: [0; 2] }; DIRTIERS_MAX];

#[inline(always)]
fn dirtier_of(mapping: Address) -> &'static mut Dirtier {
    let hash = mapping.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48;
    // SAFETY: CPUs that race for one entry can misplace a file's writeback, and do no other harm.
    unsafe { &mut DIRTIERS[mask_index::<DIRTIERS_MAX>(hash)] }
}

#[inline(always)]
fn describe(task: Typed, mapping: Address) -> Dirtier {
    let leader = task.follow(at!(task_leader));
    let (process, pid, comm) =
        (task.get(at!(task_tgid)), pid_of(leader.address()), name_of(leader));
    Dirtier { mapping: mapping.0, process, pid, comm }
}

global!(
    /// The current task, which is not the kernel's, dirties a page of `mapping`.
    pub fn note_dirtier(mapping: Address) {
        let (task, known) = (Typed::current_task(), dirtier_of(mapping));
        if known.mapping != mapping.0 || known.process != task.get::<u32>(at!(task_tgid)) {
            *known = describe(task, mapping);
        }
    }
);

global!(
    /// Counts a read or a write. `pages` is the mapping that a write comes from, if any.
    pub fn count(bio: Address, pages: Address, is_write: bool, is_metadata: bool) {
        let (task, control) = (Typed::current_task(), maps::control());
        // Within a driver, this is a bio that was seen already, on its way to a lower device.
        if !has!(device_number) || task.address().get::<u64>(at!(task_bios)) != 0 {
            return;
        }
        let flags: u32 = task.get(at!(task_flags));
        let is_data = !pages.is_null() && !is_metadata && file_type(pages) == S_IFREG;
        let dirtier = Some(dirtier_of(pages)).filter(|it| is_data && it.mapping == pages.0);
        let key = DeviceUser {
            device: bio.follow(at!(bio_device)).get(at!(device_number)),
            process: match &dirtier {
                Some(dirtier) => dirtier.process,
                None if flags & PF_WQ_WORKER != 0 => 0,
                None => task.get(at!(task_tgid)),
            },
            generation: read_once(&control.generation) as u32,
            padding: 0,
        };
        let (is_dirtier, is_kernel) = (dirtier.is_some(), flags & PF_KTHREAD != 0);
        let found = DEVICE_USES.get_ptr_mut(key).or_else(|| {
            add_user(&key, if is_dirtier { pages } else { Address::NULL });
            DEVICE_USES.get_ptr_mut(key)
        });
        let Some(used) = maps::value(found) else { return };
        if !is_dirtier && !is_kernel {
            // Its first request may have been for the program that it was about to become.
            used.comm = name_of(task.follow(at!(task_leader)));
        }
        let size = bio.get::<u32>(at!(bio_size)).into();
        fetch_add(&mut used.requests, 1);
        fetch_add(if is_write { &mut used.write } else { &mut used.read }, size);
        if is_dirtier {
            fetch_add(&mut used.dirtied, size);
        } else if is_metadata
            || is_kernel && !is_data && (!pages.is_null() || flags & PF_WQ_WORKER == 0)
        {
            // A worker's other bios are those that it sends on for a process.
            fetch_add(&mut used.no_file, size);
        }
    }
);

global!(
    /// Gives `key` an entry, under the name of who dirtied `pages` or, for null, of the current task.
    fn add_user(key: &DeviceUser, pages: Address) {
        let task = Typed::current_task();
        let is_kernel = pages.is_null() && task.get::<u32>(at!(task_flags)) & PF_KTHREAD != 0;
        let Dirtier { pid, comm, .. } =
            if pages.is_null() { describe(task, pages) } else { *dirtier_of(pages) };
        let used = DeviceUse { pid, comm, is_kernel: is_kernel.into(), ..DeviceUse::default() };
        // If the table is full, these bytes have no user. Linux 6.1 wants the key on the stack.
        let _ = DEVICE_USES.insert(read_once(key), used, BPF_NOEXIST.into());
    }
);

//! The two main programs, at the entry and the exit of every syscall on the machine.

use aya_ebpf::macros::btf_tracepoint;
use aya_ebpf::programs::BtfTracePointContext;
use iortop_abi::{Call, Control, Marks, NO_ARG, PathId, Row, SYSCALLS, Shape, Traits, Verdict};

use crate::argument::{Memory, name_argument};
use crate::config::{self, CONFIG, fresh};
use crate::file::{self, ANY_MAPPING, AT_FDCWD, Purpose};
use crate::kernel::{Address, Pointer, Typed, User, fetch_add, find_vma, now};
use crate::scratch::Lane;
use crate::thread::{Phase, Thread};
use crate::{actor, aio, emit, maps, scope, stack};

const O_APPEND: u32 = 0o2000;
const O_TMPFILE: u32 = 0o2000_0000;
const FMODE_CREATED: u32 = 0x10_0000;
const MAP_ANONYMOUS: u64 = 0x20;
const AT_REMOVEDIR: u64 = 0x200;

#[btf_tracepoint(function = "sys_enter")]
pub fn call_entered(context: BtfTracePointContext) -> u32 {
    let arguments = Typed::arguments(&context);
    enter(arguments.follow(0), arguments.get(8));
    0
}

#[btf_tracepoint(function = "sys_exit")]
pub fn call_returned(context: BtfTracePointContext) -> u32 {
    let arguments = Typed::arguments(&context);
    exit(arguments.follow(0), arguments.get(8));
    0
}

#[inline(always)]
pub fn is_32_bit(task: Typed) -> bool {
    task.get::<u32>(setting!(registers.compat_word)) & setting!(registers.compat_bit) != 0
}

#[inline(always)]
pub fn row_of(task: Typed, number: u32) -> Option<&'static Row> {
    let table = if is_32_bit(task) { SYSCALLS as u64 } else { 0 };
    (number < SYSCALLS as u32).then(|| config::row(&CONFIG.syscalls, table + u64::from(number)))
}

#[inline(always)]
fn enter(registers: Typed, number: u64) -> Option<()> {
    let task = Typed::current_task();
    let verdict = scope::verdict(task);
    if verdict.0 <= Verdict::OUT.0 {
        return None;
    }
    let row = row_of(task, number as u32).filter(|row| row.shape != Shape::NONE)?;
    if verdict == Verdict::WAITING {
        if !row.traits.has(Traits::EXEC) {
            return None;
        }
        *scope::place(task.get(at!(task_tid)))? = Verdict::IN;
    }
    // An exec is judged when it returns, under the name that it gives.
    if !scope::matches_now(task) && !row.traits.has(Traits::EXEC) {
        return None;
    }
    let Some(thread) = Thread::find_or_add(task) else {
        emit::lose();
        return None;
    };
    thread.settle(false);
    thread.phase = Phase::IDLE;
    read_arguments(task, registers, &mut thread.args);
    thread.call = Call { index: row.index, fd: -1, ..Call::default() };

    let control = maps::control()?;
    if row.shape == Shape::FD {
        begin_on_fd(task, thread, row, control)?;
    } else if matches!(row.shape, Shape::AIO_SUBMIT | Shape::AIO_REAP) {
        thread.phase = Phase::ASYNCHRONOUS;
        if row.shape == Shape::AIO_SUBMIT {
            aio::submit(thread);
        }
        return None;
    } else if !begin_otherwise(thread, &config::copy(row)) {
        return None;
    }
    if has!(task_disk_read) {
        thread.disk_before = task.get(at!(task_disk_read));
    }
    thread.call.began = now();
    thread.phase = Phase::CALLING;
    Some(())
}

#[inline(always)]
pub fn read_arguments(task: Typed, registers: Typed, args: &mut [u64; 8]) {
    // Each offset must be a constant to the verifier, so the two ABIs cannot share these loads.
    if is_32_bit(task) {
        for (i, arg) in args[..6].iter_mut().enumerate() {
            *arg = registers.get::<u32>(setting!(registers.args[1][i])).into();
        }
    } else {
        for (i, arg) in args[..6].iter_mut().enumerate() {
            *arg = registers.get(setting!(registers.args[0][i]));
        }
    }
    args[NO_ARG as usize] = AT_FDCWD as u64;
}

/// The hot path: a call on an open file.
#[inline(always)]
fn begin_on_fd(task: Typed, thread: &mut Thread, row: &Row, control: &Control) -> Option<()> {
    if is_left_out(row, thread.arg(row.extra)) {
        return None;
    }
    thread.call.fd = thread.arg(row.fd) as i32;
    let file = file::of_fd(task, thread.call.fd);
    thread.file = file;
    if file.is_null() {
        thread.call.actor = actor::current_actor(thread, Lane::ENTER);
        thread.call.path = PathId::NO_FILE;
        return (!on!(path_len)).then_some(());
    }
    match setting!(file_type) {
        0 => begin_on_file(task, thread, row, control, file),
        type_id => begin_on_file(task, thread, row, control, file.cast(type_id)),
    }
}

#[inline(always)]
fn begin_on_file(
    task: Typed,
    thread: &mut Thread,
    row: &Row,
    control: &Control,
    file: impl Pointer,
) -> Option<()> {
    let inode = file.follow(at!(file_inode));
    if !file::may_count(inode) {
        return None;
    }
    thread.call.actor = actor::identify(task, thread, fresh(&control.generation), Lane::ENTER);
    let path = file::path_id(task, control, file, Lane::ENTER);
    if path == PathId::NONE {
        return None;
    }
    thread.call.path = path;
    thread.call.flags = file.get(at!(file_flags));
    thread.call.file_size = inode.get(at!(inode_size));
    thread.call.marks = Marks::HAS_FLAGS;

    if row.traits.has(Traits::TRANSFERS) {
        let appends = row.traits.has(Traits::WRITES) && thread.call.flags & O_APPEND != 0;
        // Both `NO_ARG` and the -1 that `preadv2` takes for "no offset" are negative.
        let (offset, first) = match thread.arg(row.extra) as i64 {
            _ if appends => (thread.call.file_size, 0),
            offset @ 0.. => (offset as u64, 0),
            _ => {
                let position = file.get(at!(file_position));
                (position, position)
            }
        };
        thread.offset = offset;
        if appends || thread.continues(path, offset, first) {
            thread.call.marks = Marks::HAS_FLAGS.and(Marks::SEQUENTIAL);
        }
    }
    Some(())
}

/// Whether it maps no file, or is an `fcntl` that has nothing to do with locks.
#[inline(always)]
pub fn is_left_out(row: &Row, extra: u64) -> bool {
    row.traits.has(Traits::MMAP) && extra & MAP_ANONYMOUS != 0
        || row.traits.has(Traits::FCNTL) && !is_lock_command(extra as u32)
}

/// `F_GETLK`, `F_SETLK` and `F_SETLKW`; their 64-bit forms; and their `F_OFD_` forms.
#[inline(always)]
fn is_lock_command(command: u32) -> bool {
    const COMMANDS: u64 = 7 << 5 | 7 << 12 | 7 << 36;
    command < 64 && COMMANDS >> command & 1 != 0
}

global!(
    /// Begins a call of any other shape. Returns whether it counts.
    fn begin_otherwise(thread: &mut Thread, row: &Row) -> bool {
        let task = Typed::current_task();
        thread.file = Address::NULL;
        thread.call.actor = actor::current_actor(thread, Lane::ENTER);
        match row.shape {
            Shape::NAME => read_names(thread, row, Lane::ENTER),
            Shape::OPEN => {
                let extra = thread.arg(row.extra);
                let flags = if row.traits.has(Traits::OPEN_HOW) {
                    User(extra).get::<u32>(0)
                } else {
                    (row.extra != NO_ARG).then_some(extra as u32)
                };
                if let Some(flags) = flags {
                    thread.call.flags = flags;
                    thread.call.marks = Marks::HAS_FLAGS;
                }
                // Most opens succeed and take their file's path, so the name is read only if needed.
                let has_name = row.name != NO_ARG;
                thread.call.path = if has_name { PathId::DEFERRED } else { PathId::NO_FILE };
                thread.opens = (thread.arg(row.fd) as i32, thread.arg(row.name));
                true
            }
            Shape::COPY => {
                let (to, from) = (thread.arg(row.fd) as i32, thread.arg(row.fd2) as i32);
                let (target, source) = (file::of_fd(task, to), file::of_fd(task, from));
                thread.call.path = file::path_of(target, Purpose::File, Lane::ENTER);
                thread.call.other = file::path_of(source, Purpose::File, Lane::ENTER);
                let (fd, file) =
                    if thread.call.path == PathId::NONE { (from, source) } else { (to, target) };
                thread.file = file;
                thread.call.fd = fd;
                thread.call.flags = file.get(at!(file_flags));
                thread.call.marks = Marks::HAS_FLAGS;
                thread.call.path != PathId::NONE || thread.call.other != PathId::NONE
            }
            Shape::ADDRESS => {
                let file = find_vma(thread.args[0]).follow(at!(vma_file));
                thread.call.path = file::path_of_mapped(file, Purpose::File, Lane::ENTER);
                thread.call.path != PathId::NONE
            }
            _ => {
                thread.call.path = PathId::NO_FILE;
                !on!(path_len)
            }
        }
    }
);

/// Names the files that a call gives as strings. Returns whether any of them counts.
#[inline(always)]
fn read_names(thread: &mut Thread, row: &Row, lane: Lane) -> bool {
    if row.name != NO_ARG {
        let dirfd = thread.arg(row.fd) as i32;
        thread.call.path = name_argument(dirfd, thread.arg(row.name), Memory::User, lane);
    }
    if row.name2 != NO_ARG {
        let dirfd = thread.arg(row.fd2) as i32;
        thread.call.other = name_argument(dirfd, thread.arg(row.name2), Memory::User, lane);
    }
    thread.call.path != PathId::NONE
}

#[inline(always)]
fn exit(registers: Typed, ret: i64) -> Option<()> {
    let task = Typed::current_task();
    let row = row_of(task, registers.get(setting!(registers.number)))?;
    if row.traits.has(Traits::MOVES_PATHS) && ret >= 0 {
        paths_moved(task, registers, row);
    }
    if !scope::is_in(scope::known_verdict(task)) || row.shape == Shape::NONE {
        return None;
    }
    let thread = Thread::find(task)?;
    if thread.phase != Phase::CALLING {
        if thread.phase == Phase::ASYNCHRONOUS {
            thread.phase = Phase::IDLE;
            aio::finish(thread, row.shape, ret);
        }
        return None;
    }
    thread.call.ended = now();
    thread.phase = Phase::IDLE;
    // A successful exec returns as the `execve` of the new program's ABI.
    if thread.call.index != row.index && !row.traits.has(Traits::EXEC) {
        return None;
    }
    thread.call.ret = ret;
    if row.traits.has(Traits::TRANSFERS) {
        let end = thread.offset.wrapping_add(thread.call.moved());
        thread.note_position(thread.call.path, end);
        if row.traits.has(Traits::WRITES) && ret > 0 {
            thread.call.file_size = thread.call.file_size.max(end);
        }
    } else if row.shape != Shape::FD && !finish_otherwise(thread, &config::copy(row)) {
        return None;
    }
    if has!(task_disk_read) {
        thread.call.disk = task.get::<u64>(at!(task_disk_read)).wrapping_sub(thread.disk_before);
    }
    if thread.last_ended != 0 {
        thread.call.gap = thread.call.began.saturating_sub(thread.last_ended);
        thread.call.marks = thread.call.marks.and(Marks::HAS_GAP);
    }
    thread.last_ended = thread.call.ended;

    if (-516..=-512).contains(&ret) && ret != -515 {
        thread.phase = Phase::INTERRUPTED;
        return None;
    }
    if on!(stacks) && !is_32_bit(task) {
        if stack::send(registers.address(), &thread.call) {
            return None;
        }
        thread.call.marks = thread.call.marks.and(Marks::UNSAMPLED);
    }
    emit::call_of(task, &thread.call)
}

/// Any process can move the files of those in scope, so this runs for all of them.
#[inline(always)]
fn paths_moved(task: Typed, registers: Typed, row: &Row) {
    if row.traits.has(Traits::UNLINKAT) {
        let third = if is_32_bit(task) {
            setting!(registers.args[1][2])
        } else {
            setting!(registers.args[0][2])
        };
        if registers.address().get::<u64>(third) & AT_REMOVEDIR == 0 {
            return;
        }
    }
    advance_epoch();
}

#[inline(always)]
pub fn advance_epoch() {
    if let Some(control) = maps::control() {
        fetch_add(&mut control.epoch, 1);
    }
}

global!(
    /// Finishes a call that is not on one fd. Returns whether it counts.
    fn finish_otherwise(thread: &mut Thread, row: &Row) -> bool {
        let task = Typed::current_task();
        if row.shape == Shape::OPEN && thread.call.ret >= 0 {
            let fd = thread.call.ret as i32;
            opened(&mut thread.call, file::of_fd(task, fd), Lane::EXIT);
        }
        if row.traits.has(Traits::EXEC) {
            if !scope::matches_now(task) {
                return false;
            }
            thread.call.actor = actor::current_actor(thread, Lane::EXIT);
            if thread.call.ret == 0 {
                return true;
            }
        }
        // By now the kernel has brought the string's page into memory.
        if matches!(thread.call.path, PathId::DEFERRED | PathId::UNREADABLE)
            || thread.call.other == PathId::UNREADABLE
        {
            read_names(thread, row, Lane::EXIT);
        }
        row.shape == Shape::COPY || thread.call.path != PathId::NONE
    }
);

global!(
    /// Moves a successful open to the path of the file that it returned, which its reads will have.
    /// Returns whether that counts.
    pub fn opened(call: &mut Call, file: Address, lane: Lane) -> bool {
        // Another thread may have closed it already.
        if !file.is_null() {
            call.path = file::path_of(file, Purpose::File, lane);
            call.fd = call.ret as i32;
            call.file_size = file.follow(at!(file_inode)).get(at!(inode_size));
            let flags: u32 = file.get(at!(file_flags));
            if !call.marks.has(Marks::HAS_FLAGS) {
                call.flags = flags;
                call.marks = call.marks.and(Marks::HAS_FLAGS);
            }
            if file.get::<u32>(at!(file_mode)) & FMODE_CREATED != 0 || flags & O_TMPFILE != 0 {
                call.marks = call.marks.and(Marks::CREATED);
            }
        }
        call.path != PathId::NONE
    }
);

/// The pages that the current call may dirty.
#[inline(always)]
pub fn mapping_of_call(thread: &Thread) -> u64 {
    if thread.file.is_null() {
        ANY_MAPPING
    } else {
        file::mapping_of(thread.file, thread.call.path)
    }
}

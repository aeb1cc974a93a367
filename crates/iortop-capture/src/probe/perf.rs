//! Running a program at one of perf's events. It stays attached for as long as the descriptor is open.

use std::ffi::CString;
use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};

use perf_event_open_sys::bindings::{
    PERF_COUNT_SW_PAGE_FAULTS_MAJ, PERF_FLAG_FD_CLOEXEC, PERF_TYPE_SOFTWARE, PERF_TYPE_TRACEPOINT,
    perf_event_attr,
};
use perf_event_open_sys::{ioctls, perf_event_open};

/// Holds the number that perf has given to kprobes, if the kernel has them.
pub(super) const KPROBE_TYPE: &str = "/sys/bus/event_source/devices/kprobe/type";

/// The program runs for every task and CPU. The event stays disabled, so perf itself does no work.
pub(super) fn attach_to_tracepoint(program: impl AsFd, id: u64) -> io::Result<OwnedFd> {
    attach(program, disabled(PERF_TYPE_TRACEPOINT, id), (0, -1))
}

/// The same, at the start of one of the kernel's functions.
pub(super) fn attach_to_function(program: impl AsFd, name: &str) -> io::Result<OwnedFd> {
    let number = std::fs::read_to_string(KPROBE_TYPE)?.trim().parse().map_err(io::Error::other)?;
    let (mut kind, name) = (disabled(number, 0), CString::new(name)?);
    kind.__bindgen_anon_3.kprobe_func = name.as_ptr() as u64;
    attach(program, kind, (-1, 0))
}

/// The program runs at each major fault on the CPUs that are online now.
pub(super) fn attach_to_faults(program: impl AsFd) -> io::Result<Vec<OwnedFd>> {
    let on_cpu = |cpu: u32| {
        let event = attach(&program, each_major_fault(), (-1, cpu as i32))?;
        // SAFETY: it takes no pointer.
        checked(unsafe { ioctls::ENABLE(event.as_raw_fd(), 0) })?;
        Ok(event)
    };
    aya::util::online_cpus().map_err(|(_, error)| error)?.into_iter().map(on_cpu).collect()
}

/// Whether perf lets this process in. Debian's kernels ask more than the `CAP_PERFMON` that loads a program.
pub(crate) fn may_watch_faults() -> io::Result<()> {
    open(each_major_fault(), (0, -1)).map(drop)
}

fn each_major_fault() -> perf_event_attr {
    let mut kind = disabled(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ.into());
    kind.__bindgen_anon_1.sample_period = 1;
    kind
}

fn disabled(type_: u32, config: u64) -> perf_event_attr {
    let size = size_of::<perf_event_attr>() as u32;
    let mut kind = perf_event_attr { type_, size, config, ..Default::default() };
    kind.set_disabled(1);
    kind
}

fn open(mut kind: perf_event_attr, (pid, cpu): (i32, i32)) -> io::Result<OwnedFd> {
    // SAFETY: `kind` is whole, and the descriptor that comes back is new.
    unsafe {
        let fd = perf_event_open(&mut kind, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC.into());
        Ok(OwnedFd::from_raw_fd(checked(fd)?))
    }
}

fn attach(program: impl AsFd, kind: perf_event_attr, place: (i32, i32)) -> io::Result<OwnedFd> {
    let event = open(kind, place)?;
    // SAFETY: it takes no pointer.
    checked(unsafe { ioctls::SET_BPF(event.as_raw_fd(), program.as_fd().as_raw_fd() as u32) })?;
    Ok(event)
}

fn checked(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

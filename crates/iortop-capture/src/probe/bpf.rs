//! The commands of the `bpf` syscall.
//!
//! aya's own loader parses all of the kernel's types twice, which takes 40 ms, and loads each program
//! as the object has it. So iortop takes only its parser and linker.

use std::ffi::{CStr, CString, c_char};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use aya_obj::Map;
use aya_obj::generated::bpf_cmd::{self, *};
use aya_obj::generated::bpf_map_type::BPF_MAP_TYPE_TASK_STORAGE;
use aya_obj::generated::{bpf_attach_type, bpf_attr, bpf_func_info, bpf_insn, bpf_prog_type};

/// What a program is verified for.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Plain(bpf_prog_type),
    /// With the id, in the kernel's BTF, of the type that describes its arguments.
    Tracing(bpf_attach_type, u32),
}

/// # Safety
/// Each address that `fill` sets must be valid for what `command` does with it.
unsafe fn call(command: bpf_cmd, fill: impl FnOnce(&mut bpf_attr)) -> io::Result<(i32, bpf_attr)> {
    // SAFETY: it is plain data, and the kernel wants zeros in all that is not set.
    let mut attributes: bpf_attr = unsafe { std::mem::zeroed() };
    fill(&mut attributes);
    let size = size_of::<bpf_attr>();
    // SAFETY: the caller vouches for the addresses.
    match unsafe { libc::syscall(libc::SYS_bpf, command as i32, &raw mut attributes, size) } {
        ..0 => Err(io::Error::last_os_error()),
        result => Ok((result as i32, attributes)),
    }
}

/// # Safety
/// As for [`call`], and `command` must return a descriptor.
unsafe fn open(command: bpf_cmd, fill: impl FnOnce(&mut bpf_attr)) -> io::Result<OwnedFd> {
    // SAFETY: the descriptor is new.
    unsafe { call(command, fill).map(|(fd, _)| OwnedFd::from_raw_fd(fd)) }
}

fn number(fd: &OwnedFd) -> u32 {
    fd.as_raw_fd().cast_unsigned()
}

/// As much of a name as `bpftool` can show.
fn short(name: &str) -> [c_char; 16] {
    std::array::from_fn(|at| name.as_bytes().get(at).filter(|_| at < 15).map_or(0, |it| *it as _))
}

pub(super) fn load_types(btf: &[u8]) -> io::Result<OwnedFd> {
    // SAFETY: the size is that of `btf`.
    unsafe {
        open(BPF_BTF_LOAD, |it| {
            let it = &mut it.__bindgen_anon_7;
            (it.btf, it.btf_size) = (btf.as_ptr() as u64, btf.len() as u32);
        })
    }
}

pub(super) fn create_map(
    name: &str,
    map: &Map,
    flags: u32,
    types: &OwnedFd,
) -> io::Result<OwnedFd> {
    // SAFETY: it takes no address.
    unsafe {
        open(BPF_MAP_CREATE, |it| {
            let it = &mut it.__bindgen_anon_1;
            (it.map_name, it.map_type, it.map_flags) = (short(name), map.map_type(), flags);
            (it.key_size, it.value_size) = (map.key_size(), map.value_size());
            it.max_entries = map.max_entries();
            if let (Map::Btf(map), true) = (map, it.map_type == BPF_MAP_TYPE_TASK_STORAGE as u32) {
                it.btf_fd = number(types);
                it.btf_key_type_id = map.def.btf_key_type_id;
                it.btf_value_type_id = map.def.btf_value_type_id;
            }
        })
    }
}

/// # Safety
/// The map's keys must be `u32`s, and its values as long as `value`.
pub(super) unsafe fn insert(map: &OwnedFd, key: u32, value: &[u8]) -> io::Result<()> {
    // SAFETY: the caller vouches for the sizes.
    unsafe { on_entry(BPF_MAP_UPDATE_ELEM, map, &raw const key as u64, value.as_ptr() as u64) }
}

/// Sets `next` to the key after `key`, or to the first.
///
/// # Safety
/// The map's keys must be as long as `K`, for which any bytes must be valid.
pub(super) unsafe fn next_key<K>(map: &OwnedFd, key: Option<&K>, next: &mut K) -> io::Result<()> {
    let key = key.map_or(0, |key| std::ptr::from_ref(key) as u64);
    // SAFETY: the caller vouches for the sizes.
    unsafe { on_entry(BPF_MAP_GET_NEXT_KEY, map, key, std::ptr::from_mut(next) as u64) }
}

/// From now on, the verifier takes what the map holds for constants.
pub(super) fn freeze(map: &OwnedFd) -> io::Result<()> {
    // SAFETY: it takes no address.
    unsafe { on_entry(BPF_MAP_FREEZE, map, 0, 0) }
}

/// # Safety
/// As for [`call`].
unsafe fn on_entry(command: bpf_cmd, map: &OwnedFd, key: u64, value: u64) -> io::Result<()> {
    // SAFETY: the caller vouches for the addresses.
    unsafe {
        call(command, |it| {
            let it = &mut it.__bindgen_anon_2;
            (it.map_fd, it.key, it.__bindgen_anon_1.value) = (number(map), key, value);
        })
        .map(drop)
    }
}

/// A program with all the functions that it calls.
pub(super) struct Code {
    pub instructions: Vec<bpf_insn>,
    /// Where each function starts, and its type, in order.
    pub functions: Vec<bpf_func_info>,
}

/// Unless `log` is empty, the verifier writes into it what it does.
pub(super) fn load_program(
    name: &str,
    Code { instructions, functions }: &Code,
    kind: Kind,
    (types, license): (&OwnedFd, &CStr),
    log: &mut [u8],
) -> io::Result<OwnedFd> {
    // SAFETY: each size is that of its slice.
    unsafe {
        open(BPF_PROG_LOAD, |it| {
            let it = &mut it.__bindgen_anon_3;
            (it.prog_type, it.expected_attach_type, it.attach_btf_id) = match kind {
                Kind::Plain(kind) => (kind as u32, 0, 0),
                Kind::Tracing(to, id) => {
                    (bpf_prog_type::BPF_PROG_TYPE_TRACING as u32, to as u32, id)
                }
            };
            (it.prog_name, it.license) = (short(name), license.as_ptr() as u64);
            (it.insns, it.insn_cnt) = (instructions.as_ptr() as u64, instructions.len() as u32);
            it.prog_btf_fd = number(types);
            (it.func_info, it.func_info_cnt) = (functions.as_ptr() as u64, functions.len() as u32);
            it.func_info_rec_size = size_of::<bpf_func_info>() as u32;
            if !log.is_empty() {
                (it.log_level, it.log_buf) = (1, log.as_mut_ptr() as u64);
                it.log_size = log.len() as u32;
            }
        })
    }
}

/// The program runs at a raw tracepoint until the result is closed. One that was verified for a BTF
/// tracepoint needs no name.
pub(super) fn attach(program: &OwnedFd, tracepoint: Option<&str>) -> io::Result<OwnedFd> {
    let name = tracepoint.map(CString::new).transpose()?;
    // SAFETY: the name ends with a zero.
    unsafe {
        open(BPF_RAW_TRACEPOINT_OPEN, |it| {
            it.raw_tracepoint.prog_fd = number(program);
            it.raw_tracepoint.name = name.as_ref().map_or(0, |name| name.as_ptr() as u64);
        })
    }
}

/// A file that runs an iterator as it is read.
pub(super) fn iterate(program: &OwnedFd) -> io::Result<OwnedFd> {
    // SAFETY: they take no address.
    unsafe {
        let link = open(BPF_LINK_CREATE, |it| {
            it.link_create.__bindgen_anon_1.prog_fd = number(program);
            it.link_create.attach_type = bpf_attach_type::BPF_TRACE_ITER as u32;
        })?;
        open(BPF_ITER_CREATE, |it| it.iter_create.link_fd = number(&link))
    }
}

/// Runs a program for raw tracepoints once, and gives its result.
pub(super) fn run(program: &OwnedFd, arguments: &[u64]) -> io::Result<u32> {
    // SAFETY: the size is that of `arguments`, and all members of the attributes are integers.
    unsafe {
        let (_, after) = call(BPF_PROG_TEST_RUN, |it| {
            it.test.prog_fd = number(program);
            it.test.ctx_in = arguments.as_ptr() as u64;
            it.test.ctx_size_in = size_of_val(arguments) as u32;
        })?;
        Ok(after.test.retval)
    }
}

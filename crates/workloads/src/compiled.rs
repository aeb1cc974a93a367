//! Workloads that are about how a program was compiled.

use std::fs::File;
use std::hint::black_box;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;

use crate::frame::{Args, Workload};

pub const WORKLOADS: &[Workload] = &[("unpack", unpack), ("rust-chain", rust_chain)];

/// `NAME`: writes that program of `c/` to the current directory.
fn unpack(args: &Args) -> io::Result<()> {
    let program: &[u8] = match args.text(0) {
        "chain" => include_bytes!(concat!(env!("OUT_DIR"), "/chain")),
        #[cfg(target_arch = "x86_64")]
        "twin32" => include_bytes!(concat!(env!("OUT_DIR"), "/twin32")),
        #[cfg(target_arch = "x86_64")]
        "twin64" => include_bytes!(concat!(env!("OUT_DIR"), "/twin64")),
        other => return Err(io::Error::other(format!("there is no program `{other}`"))),
    };
    File::options().write(true).create_new(true).mode(0o755).open(args.path(0))?.write_all(program)
}

/// `COUNT`: writes 3 bytes to `f` from `outer` > `middle` > `inner`, COUNT times. On x86-64, rustc
/// leaves frame pointers out unless it is asked for them.
fn rust_chain(args: &Args) -> io::Result<()> {
    let file = File::create("f")?;
    (0..args.number::<u32>(0)).try_for_each(|_| outer(&file))
}

// `black_box` keeps each call from becoming a jump, which would leave no frame.
#[inline(never)]
fn outer(file: &File) -> io::Result<()> {
    black_box(middle(file))
}

#[inline(never)]
fn middle(file: &File) -> io::Result<()> {
    black_box(inner(file, &black_box([0; 300])))
}

#[inline(never)]
fn inner(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    black_box(file.write_all(&bytes[..3]))
}

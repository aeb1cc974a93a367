//! Every syscall that touches a file, once, each on a file that is named after it.

pub mod abi;
mod table;

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::fd::IntoRawFd;

use crate::frame::{Args, Workload, pause};
use abi::{Abi, LowMemory};
use table::{Arg, CALLS, Call, Moves};

pub const WORKLOADS: &[Workload] = &[("every-syscall", every_syscall)];

/// `native|x86`: prepares the files, pauses, and makes each call that this ABI has. For each it
/// prints `NAME SYSCALL OP ERRNO READ WRITTEN`, where SYSCALL is the name of the 64-bit twin.
fn every_syscall(args: &Args) -> io::Result<()> {
    let abi = Abi::named(args.text(0));
    let mut memory = LowMemory::new()?;
    let (mut prepared, mut seen) = (Vec::new(), HashSet::new());
    for call in CALLS {
        for name in call.names.split(' ').filter(|name| seen.insert(*name)) {
            if let Some(number) = abi.number(name) {
                let words = call.args.iter().map(|arg| prepare(arg, name, abi, &mut memory));
                prepared.push((call, name, number, words.collect::<io::Result<Vec<_>>>()?));
            }
        }
    }
    pause()?;
    for (call, name, number, words) in prepared {
        report(call, name, abi.call(number, &words));
    }
    Ok(())
}

fn prepare(arg: &Arg, name: &str, abi: Abi, memory: &mut LowMemory) -> io::Result<u64> {
    // The descriptors stay open until the process ends, so that no `close` is added.
    let open = |name: &str| {
        fs::write(name, [b'x'; 100])?;
        io::Result::Ok(File::options().read(true).write(true).open(name)?.into_raw_fd() as u64)
    };
    let text = |memory: &mut LowMemory, text: &str| memory.put(format!("{text}\0").as_bytes());
    Ok(match *arg {
        Arg::Int(value) => value as u64,
        Arg::Fd => open(name)?,
        Arg::SourceFd => open(&format!("{name}.other"))?,
        Arg::DirFd => fs::create_dir(name).and_then(|()| File::open(name))?.into_raw_fd() as u64,
        Arg::Pipe => {
            let (reader, writer) = rustix::pipe::pipe()?;
            let _ = reader.into_raw_fd();
            writer.into_raw_fd() as u64
        }
        // Names are then relative to a directory that is not the working one.
        Arg::At => fs::create_dir_all("at").and_then(|()| File::open("at"))?.into_raw_fd() as u64,
        Arg::File => open(name).map(|_| text(memory, name))?,
        Arg::FileAt => open(name).map(|_| text(memory, &format!("../{name}")))?,
        Arg::Dir => fs::create_dir(name).map(|()| text(memory, name))?,
        Arg::Link => std::os::unix::fs::symlink("x", name).map(|()| text(memory, name))?,
        Arg::New => text(memory, name),
        Arg::NewAt => text(memory, &format!("../{name}")),
        Arg::OtherFile => {
            open(&format!("{name}.other")).map(|_| text(memory, &format!("{name}.other")))?
        }
        Arg::OtherNew => text(memory, &format!("{name}.other")),
        Arg::Text(value) => text(memory, value),
        Arg::Zeroes => memory.put(&[0; 1024]),
        Arg::Vector => {
            let words = [memory.put(&[0; 3]), 3, memory.put(&[0; 4]), 4];
            memory.put(&abi.pack(&words))
        }
        Arg::Mapping => memory.map(open(name)? as i32)?,
    })
}

fn report(call: &Call, name: &str, result: i64) {
    let twin = call.names.split(' ').next().unwrap_or(name);
    let (errno, bytes) = match result {
        -4095..0 => (syscalls::Errno::new(-result as i32).name().unwrap_or("?"), 0),
        _ => ("-", result),
    };
    let (read, written) = match call.moves {
        Moves::Nothing => (0, 0),
        Moves::In => (bytes, 0),
        Moves::Out => (0, bytes),
    };
    println!("{name} {twin} {} {errno} {read} {written}", call.op);
}

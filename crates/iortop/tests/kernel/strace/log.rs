//! Reads strace's lines, and gives each call the path that iortop's manual promises.

/// A log for each process. Descriptors come with their paths, and all text is in hex, so that no
/// name can look like punctuation.
pub const OPTIONS: [&str; 8] =
    ["-ff", "-qq", "-y", "-xx", "-s0", "-everbose=none", "-esignal=none", "-etrace=%file,%desc"];

pub struct Call {
    pub syscall: String,
    pub path: String,
    pub failed: bool,
    pub read: u64,
    pub written: u64,
}

/// `None` for a call that is about no file.
pub fn parse(line: &str, cwd: &str) -> Option<Call> {
    let (syscall, rest) = line.split_once('(').unwrap_or_else(|| panic!("strace wrote {line:?}"));
    let (args, result) = rest.rsplit_once(" = ").unwrap_or_else(|| panic!("strace wrote {line:?}"));
    let args: Vec<_> = args.trim_end().strip_suffix(')').unwrap().split(", ").collect();
    let named = |index: usize| Some(join(cwd, &text(args[index])?));
    let at = |index: usize| {
        let dir = descriptor(args[index]).unwrap_or(cwd.into());
        Some(join(&dir, &text(args[index + 1]).unwrap_or_default()))
    };
    let path = match syscall {
        "open" | "openat" | "openat2" | "creat" if !result.starts_with('-') => descriptor(result),
        "fcntl" if !args[1].contains("LK") => None,
        "mmap" => descriptor(args[4]),
        // A link is counted on the name that it makes.
        "link" | "symlink" => named(1),
        "linkat" => at(2),
        "symlinkat" => at(1),
        "fstat" => descriptor(args[0]),
        _ if args[0].starts_with('"') => named(0),
        _ if syscall.ends_with("at") || syscall.ends_with("at2") || syscall == "statx" => at(0),
        _ => descriptor(args[0]),
    }?;
    let bytes = |calls: [&str; 3]| result.parse().ok().filter(|_| calls.contains(&syscall));
    Some(Call {
        syscall: syscall.into(),
        path,
        failed: result.starts_with('-'),
        read: bytes(["read", "pread64", "readv"]).unwrap_or(0),
        written: bytes(["write", "pwrite64", "writev"]).unwrap_or(0),
    })
}

/// The path in `3<…>`.
fn descriptor(word: &str) -> Option<String> {
    let path = unhex(word.split_once('<')?.1.split_once('>')?.0);
    Some(path.trim_end_matches(" (deleted)").into())
}

fn text(word: &str) -> Option<String> {
    Some(unhex(word.strip_prefix('"')?.strip_suffix('"')?))
}

fn unhex(hex: &str) -> String {
    let bytes = hex.split(r"\x").skip(1).map(|byte| u8::from_str_radix(byte, 16).unwrap());
    String::from_utf8(bytes.collect()).unwrap()
}

/// Drops `.` and empty components, and resolves each `..` that comes before any name.
fn join(dir: &str, name: &str) -> String {
    if !dir.starts_with('/') && name.is_empty() {
        return dir.into();
    }
    let base = if name.starts_with('/') { "" } else { dir };
    let mut parts: Vec<_> = base.split('/').filter(|part| !part.is_empty()).collect();
    let mut names = name.split('/').filter(|part| !matches!(*part, "" | ".")).peekable();
    while names.next_if_eq(&"..").is_some() {
        parts.pop();
    }
    parts.extend(names);
    format!("/{}", parts.join("/"))
}
